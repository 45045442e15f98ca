"""The shops that the page is tried on."""

import gzip
import random
from datetime import date, timedelta

GIN = "4710011401128"
NAMES = {
    GIN: "London dry gin",
    "tonic": "Tonic  water",
    "p1": "Tonic water with lime",
    "p2": "DOORMAT UNION FLAG",
    "p3": "PAPER CHAIN KIT 50'S CHRISTMAS",
    "p4": "Crème brûlée",
    "p5": "Søren's strawberry",
}


def grocer(connection, model):
    """Eight weeks and two days in two branches and a kiosk, among 40 products that sell at random.

    Gin and tonic earn most, though bread and jam are in more baskets. Who buys soap buys a towel next time.
    Ice sells in the last four weeks, when tea comes to go with cake. In the north, fish goes with chips and
    scarves sell. Some customers take cola or lemonade in turns. At the kiosk, one customer buys caviar and
    truffles every day. One basket holds a ring and a rose, and another returns a bottle of gin.
    """
    dice, lines, wants_towel = random.Random(1), [], set()
    for basket in range(2320):
        day, customer = basket // 40, dice.randrange(150)
        late, branch = day >= 30, ("north", "south")[customer % 2]
        items = {f"p{dice.randrange(40)}" for _ in range(2)}
        habits = {f"{GIN} tonic": 0.05, "bread jam": 0.15, "soap": 0.05, "ice": 0.15 * late}
        habits |= {"tea cake": 0.08} if late else {"tea": 0.08, "cake": 0.08}
        habits |= {"fish chips": 0.1, "scarf": 0.1} if branch == "north" else {"fish": 0.08, "chips": 0.08}
        habits |= {dice.choice(["cola", "lemonade"]): 0.7 * (customer < 20)}
        items.update(*(habit.split() for habit, chance in habits.items() if dice.random() < chance))
        if customer in wants_towel:
            items.add("towel")
        wants_towel = wants_towel | {customer} if "soap" in items else wants_towel - {customer}
        if basket % 40 == 0:
            items, customer, branch = {"caviar", "truffles"}, 1000, "kiosk"
        if basket == 1001:
            items = {"ring", "rose"}
        sold = date(2026, 1, 5) + timedelta(days=day)
        lines += [
            (basket, item, 1, {GIN: 20, "caviar": 90}.get(item, 1), customer, sold, branch) for item in items
        ]
    lines.append((9000, GIN, -1, -20, 2, date(2026, 2, 1), "north"))
    connection.execute(
        "CREATE TABLE sales (basket int, item text, quantity int, price int, customer int, day date,"
        " branch text)"
    )
    with connection.cursor().copy("COPY sales FROM STDIN") as copy:
        for line in lines:
            copy.write_row(line)
    aisles = {GIN: "spirits", "tonic": "mixers", "bread": "bakery", "cake": "bakery", "jam": "preserves"}
    aisles |= {"cola": "soft drinks", "lemonade": "soft drinks"}
    connection.execute("CREATE TABLE products (item text, name text, aisle text)")
    connection.cursor().executemany(
        "INSERT INTO products VALUES (%s, %s, %s)",
        [(item, NAMES.get(item, item), aisles.get(item, "other")) for item in {line[1] for line in lines}],
    )
    options = {
        "quantity": "quantity",
        "value": "price",
        "customer": "customer",
        "time": "day",
        "group": "branch",
    }
    model.attach(
        "sales", "basket", "item", names="products(item, name)", categories="products(item, aisle)", **options
    )


def retail(connection, model, data):
    """Online Retail's smaller invoices from October on. The whole shop would take a minute."""
    connection.execute(
        "CREATE TABLE sales (basket text, code text, name text, quantity int, sold_at timestamp,"
        " price numeric, customer text, country text)"
    )
    with connection.cursor().copy(
        "COPY sales FROM STDIN (FORMAT csv, HEADER) WHERE sold_at >= '2011-10-01'"
    ) as copy:
        copy.write(gzip.decompress((data / "shops/online-retail.csv.gz").read_bytes()))
    connection.execute("CREATE TABLE products AS SELECT code, max(name) AS name FROM sales GROUP BY code")
    options = {"quantity": "quantity", "value": "quantity * price", "customer": "customer", "time": "sold_at"}
    model.attach("sales", "basket", "code", names="products(code, name)", max_basket_size=16, **options)
