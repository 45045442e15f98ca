"""What the server's tests share."""

from datetime import date, timedelta

from incdb.server.reader import SERVED

READER, STOREFRONT = "the-readers-secret", "the-storefronts-secret"
AS_STOREFRONT = {"Authorization": f"Bearer {STOREFRONT}"}
NO_TOKEN = {"Authorization": ""}

OPEN = [name for name, question in SERVED.items() if not question.needs_baskets]
REQUIRED = {
    "items": ["gin"],
    "antecedent": ["gin"],
    "cart": ["gin"],
    "itemsets": '[["gin", "tonic"]]',
    "kind": "page",
}
PRODUCTS = ["gin", "tonic", "lime", "bread", "jam", "milk", "tea", "soap"]


def required(name):
    return {each.name: REQUIRED[each.name] for each in SERVED[name].arguments if each.required}


def open_shop(shop, model, dice):
    """Gin goes with tonic, and in the north bread with jam."""
    shop.execute(
        "CREATE TABLE sales (basket int, item text, price numeric, customer int, day date, store text)"
    )
    shop.execute("CREATE TABLE products (item text, name text, aisle text)")
    for place, item in enumerate(PRODUCTS):
        shop.execute("INSERT INTO products VALUES (%s, %s, %s)", [item, item.title(), "xyz"[place // 3]])
    with shop.cursor().copy("COPY sales FROM STDIN") as copy:
        for basket in range(600):
            store, items = dice.choice(["north", "south"]), set(dice.sample(PRODUCTS, 2))
            items |= {"tonic"} if "gin" in items else set()
            items |= {"jam"} if "bread" in items and store == "north" else set()
            facts = dice.randrange(40), date(2026, 1, 1) + timedelta(basket // 10), store
            for item in sorted(items):
                copy.write_row((basket, item, len(item) / 4, *facts))
    model.attach(
        "sales",
        "basket",
        "item",
        value="price",
        customer="customer",
        time="day",
        group="store",
        names="products(item, name)",
        categories="products(item, aisle)",
    )


def refusal(response):
    """The status and the sentence."""
    assert response.headers["content-type"] == "application/json"
    [(key, sentence)] = response.json().items()
    assert key == "error"
    return response.status_code, sentence
