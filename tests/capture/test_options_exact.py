"""Values, quantities, customers, times, groups and categories against brute force, as everything changes."""

import random
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from tests import oracle

NOW = datetime.now(UTC)
KINDS = {"kind": ["k1", "k2", "k3", "k4", None], "aisle": ["A", "B", None]}
SALE = {
    "basket": [*range(12), None],
    "item": [*"abcdefg", None],
    "quantity": [1, 1, 1, 2, 3, 0, -1, -2, None],
    "price": [*map(Decimal, ("0.10", "1.99", "250", "-3.5", "NaN", "Infinity")), None],
    "customer": [9, 10, 11, None],
    "sold_at": [*(NOW - timedelta(days=days) for days in (1, 2, 3, 40)), None],
    "store": ["north", "south", None],
    **KINDS,
}
TABLES = {"sales": SALE, "products": {"item": SALE["item"], **KINDS}}
CHOICES = {
    "value": ["price", "quantity * price"],
    "quantity": ["quantity"],
    "customer": ["customer"],
    "group": ["store"],
    "window": ["30 days"],
    "where": ["price IS DISTINCT FROM 250"],
    "max_basket_size": [3],
    "categories": ["products(item, kind, aisle)", "shelves(item, aisle)", "sales(item, kind, aisle)"],
}
SCHEMA = """
    CREATE TABLE sales (
        id serial, basket int, item text, quantity int, price numeric, customer int, sold_at timestamptz,
        store text, kind text, aisle text
    );
    CREATE INDEX ON sales (basket);
    CREATE TABLE products (id serial, item text, kind text, aisle text);
    CREATE VIEW shelves AS SELECT item, aisle FROM products
"""


def rows(shop, table):
    cursor = shop.execute(f"SELECT * FROM {table}")
    return [dict(zip([column.name for column in cursor.description], row, strict=True)) for row in cursor]


def write(shop, rng, table, action):
    columns = TABLES[table]
    row = rng.choice([None, *(row["id"] for row in rows(shop, table))])
    if action == "insert":
        values = [rng.choice(choices) for choices in columns.values()]
        marks = ", ".join(["%s"] * len(values))
        shop.execute(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})", values)
    elif action == "update":
        column = rng.choice(list(columns))
        shop.execute(f"UPDATE {table} SET {column} = %s WHERE id = %s", [rng.choice(columns[column]), row])
    else:
        shop.execute(f"DELETE FROM {table} WHERE id = %s", [row])


def amount(line, value):
    factor = line["quantity"] if value == "quantity * price" else 1
    return factor * line["price"] if factor and line["price"] and line["price"].is_finite() else 0


def true_baskets(shop, options):
    """Each basket's amounts by item; and its customer, time and group."""
    grouped = defaultdict(list)
    for line in rows(shop, "sales"):
        aged = "window" in options and (not line["sold_at"] or line["sold_at"] < NOW - timedelta(days=30))
        filtered = "where" in options and line["price"] == 250
        if line["basket"] is not None and line["item"] and not aged and not filtered:
            grouped[str(line["basket"])].append(line)

    baskets, details = {}, {}
    for key, lines in grouped.items():
        quantities, amounts = Counter(), Counter()
        for line in lines:
            counted = "quantity" in options and line["quantity"] is not None
            quantities[line["item"]] += line["quantity"] if counted else 1
            amounts[line["item"]] += amount(line, options.get("value"))
        kept = {item: amounts[item] for item in +quantities}
        if 0 < len(kept) <= options.get("max_basket_size", len(kept)):
            customer, time, group = (
                min((line[column] for line in lines if line.get(column) is not None), default=None)
                for column in (options.get("customer"), "sold_at", options.get("group"))
            )
            baskets[key], details[key] = kept, (customer and str(customer), time, group)
    return baskets, details


def true_levels(shop, options, baskets):
    """The baskets of each level, by its name."""
    levels = {None: baskets}
    if "categories" in options:
        table, columns = options["categories"].rstrip(")").split("(")
        names = columns.split(", ")[1:]
        votes = Counter((row["item"], tuple(row[name] for name in names)) for row in rows(shop, table))
        # The fullest row, then the most common, then the first. The best comes last, and stays.
        order = sorted(
            votes, key=lambda vote: (vote[1].count(None), -votes[vote], [name or "~" for name in vote[1]])
        )
        chosen = dict(reversed(order))
        for place, level in enumerate(names):
            category = {item: row[place] for item, row in chosen.items() if row[place]}
            levels[level] = defaultdict(Counter)
            for key, amounts in baskets.items():
                for item in amounts.keys() & category.keys():
                    levels[level][key][category[item]] += amounts[item]
    return levels


def assert_exact(shop, options):
    baskets, details = true_baskets(shop, options)
    stored = "SELECT basket, customer, sold_at, group_name FROM incdb.basket WHERE items <> '{}'"
    assert {key: tuple(rest) for key, *rest in shop.execute(stored)} == details
    listed = shop.execute("SELECT basket, items FROM incdb.baskets")
    assert dict(listed.fetchall()) == {key: sorted(items) for key, items in baskets.items()}

    levels = true_levels(shop, options, baskets)
    [(keep,)] = shop.execute("SELECT keep FROM incdb.model")
    found = shop.execute(
        "SELECT level, name, baskets, stored_floors FROM incdb.level ORDER BY level"
    ).fetchall()
    assert [(name, size) for _, name, size, _ in found] == [
        (name, len(each)) for name, each in levels.items()
    ]
    for number, name, _, floors in found:
        level = levels[name]
        kept = oracle.closed(level, floors[0]) if keep == "closed" else oracle.frequent(level, floors)
        expected = [
            (list(items), len(keys), sum(level[key][item] for key in keys for item in items))
            for items, keys in oracle.covers(level).items()
            if len(items) == 1 or items in kept
        ]
        itemsets = shop.execute(
            "SELECT items, count, amount / 1e6 FROM incdb.stored WHERE level = %s", [number]
        )
        width = 3 if "value" in options else 2
        assert sorted(row[:width] for row in itemsets) == sorted(row[:width] for row in expected)


@pytest.mark.parametrize(("seed", "keep"), [(0, "all"), (1, "closed"), (2, "all")])
def test_every_option_stays_exact_under_writes_and_sets(shop, model, seed, keep):
    rng = random.Random(seed)
    shop.execute(SCHEMA)
    for table in ["sales"] * 60 + ["products"] * 10:
        write(shop, rng, table, "insert")
    options = {name: CHOICES[name][-1] for name in ("value", "quantity", "customer", "group")}
    options["categories"] = CHOICES["categories"][seed % 3]
    model.attach("sales", "basket", "item", time="sold_at", min_count=2, keep=keep, **options)
    assert_exact(shop, options)

    for step in range(1, 25):
        for _ in range(rng.randint(1, 8)):
            table = rng.choice(["sales", "sales", "products"])
            write(shop, rng, table, rng.choice(["insert", "update", "update", "update", "delete"]))
        if step % 6 == 0:
            assert model.verify() == []
            changed = {name: rng.choice([*CHOICES[name], "none"]) for name in rng.sample(list(CHOICES), 4)}
            options = {name: value for name, value in (options | changed).items() if value != "none"}
            model.set(**changed)
        if step % 6 == 0 or rng.random() < 0.9:
            assert model.refresh().reason is None
            assert_exact(shop, options)
    assert model.verify() == []


def test_verify_notices_damage_to_what_each_option_stores(shop, model):
    shop.execute(SCHEMA)
    shop.execute(
        "INSERT INTO sales (basket, item, price, customer, sold_at, store)"
        " VALUES (1, 'a', 1, 7, now(), 'north'), (1, 'b', 2, 7, now(), 'north');"
        " INSERT INTO products (item, kind) VALUES ('a', 'k1'), ('b', 'k2'), ('unsold', 'k3')"
    )
    options = {"value": "price", "customer": "customer", "time": "sold_at", "group": "store"}
    model.attach("sales", "basket", "item", categories="products(item, kind)", min_count=1, **options)
    for damage in (
        "UPDATE incdb.basket SET amounts[1] = 5",
        "UPDATE incdb.basket SET customer = '8'",
        "UPDATE incdb.basket SET sold_at = sold_at + '1 s'",
        "UPDATE incdb.basket SET group_name = NULL",
        "UPDATE incdb.tally SET amounts[2] = amounts[2] + 1 WHERE level = 0",
        "UPDATE incdb.tally SET amounts[2] = amounts[2] + 1 WHERE level = 1",
        "UPDATE incdb.category_basket SET amounts[1] = 5",
        "UPDATE incdb.category SET names = '{k1}' WHERE code = 'unsold'",
        "UPDATE incdb.category_vote SET votes = 2",
    ):
        assert model.verify() == []
        shop.execute(damage)
        assert model.verify(), damage
        model.refresh(full=True)
    assert model.verify() == []
