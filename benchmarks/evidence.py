"""Whether the lists stay empty where there is nothing to find: in real shops that have been shuffled."""

from typing import Any

import numpy as np
import psycopg

import incdb
from benchmarks import datasets
from benchmarks.harness import database, heading, row
from incdb.mining.compiled import Array

SEEDS = 20
SHOPS: dict[str, tuple[str, dict[str, Any]]] = {
    "Groceries": ("groceries", {"layout": "baskets"}),
    "Online Retail": (
        "online-retail",
        {
            "customer": "CustomerID",
            "time": "InvoiceDate",
            "group": "Country",
            "where": "stockcode ~ '^[0-9]'",
        },
    ),
    "Ta-Feng": (
        "ta-feng",
        {"basket": "TRANSACTION_DT,CUSTOMER_ID", "item": "PRODUCT_ID", "customer": "CUSTOMER_ID"}
        | {"time": "TRANSACTION_DT", "group": "PIN_CODE"},
    ),
}
CATEGORIES = {
    "Groceries": "SELECT code, left(code, 1) AS initial FROM incdb.item",
    "Online Retail": "SELECT code, left(code, 4) AS range, left(code, 3) AS series FROM incdb.item",
    "Ta-Feng": "SELECT product_id AS code, min(product_subclass::text) AS subclass,"
    " left(min(product_subclass::text), 4) AS class, left(min(product_subclass::text), 2) AS department"
    " FROM sales GROUP BY 1",
}
"""Only Ta-Feng has categories of its own."""
FACTS = """
    CREATE TABLE facts AS
    SELECT tid, coalesce(customer, CASE WHEN sold_at IS NULL THEN (tid * 31 % 1999)::text END) AS customer,
        coalesce(sold_at, date '2024-01-01' + tid % 90) AS at, coalesce(group_name, (tid % 5)::text) AS store
    FROM incdb.basket WHERE cardinality(items) > 0
"""
"""Groceries has no customers, times or groups, so it is dealt some."""
DEAL = """
    CREATE OR REPLACE TEMPORARY VIEW dealt AS
    SELECT * FROM (SELECT tid, row_number() OVER (ORDER BY random()) FROM facts) AS baskets
        JOIN (SELECT at, store, row_number() OVER () FROM facts) AS drawn USING (row_number);
    UPDATE real.basket SET sold_at = at, group_name = store FROM dealt WHERE basket = dealt.tid::text
"""
"""Straight into the model's own table, which spares a full refresh for each seed."""


def shuffled(baskets: Array, items: Array, seed: int, rounds: int = 30) -> Array:
    """Swaps items between baskets, and keeps each basket's size and each item's count."""
    dice, items = np.random.default_rng(seed), items.copy()
    width = items.max() + 1
    for _ in range(rounds):
        one, other = dice.permutation(len(items))[: len(items) // 2 * 2].reshape(2, -1)
        new = np.array([baskets[one] * width + items[other], baskets[other] * width + items[one]])
        lines = np.append(new, baskets * width + items)
        _, places, times = np.unique(lines, return_inverse=True, return_counts=True)
        free = (times[places[: new.size]] == 1).reshape(new.shape).all(axis=0)
        items[one[free]], items[other[free]] = items[other[free]], items[one[free]]
    return items


def _model(url: str, shop: psycopg.Connection[Any], name: str, lines: Array, **options: Any) -> incdb.Model:
    """Of these lines, with each basket's own customer, time and group."""
    shop.execute(f"CREATE TABLE {name}_lines (tid int, id int)")
    with shop.cursor().copy(f"COPY {name}_lines FROM STDIN") as copy:
        copy.write("".join(f"{tid}\t{item}\n" for tid, item in lines.tolist()))
    shop.execute(
        f"CREATE TABLE {name}_sales AS SELECT facts.*, code"
        f" FROM {name}_lines JOIN facts USING (tid) JOIN incdb.item USING (id)"
    )
    model = incdb.connect(url, name)
    options |= {"customer": "customer", "time": "at", "group": "store"}
    model.attach(f"public.{name}_sales", "tid", "code", max_length=2, **options)
    shop.execute("VACUUM ANALYZE")
    return model


def measure(title: str) -> None:
    file, options = SHOPS[title]
    with (
        database() as url,
        psycopg.connect(url, autocommit=True) as shop,
        incdb.connect(url, "incdb") as model,
    ):
        model.load(datasets.folder() / "shops" / f"{file}.csv.gz", max_length=1, **options)
        shop.execute(f"{FACTS}; CREATE TABLE categories AS {CATEGORIES[title]}")
        _, *levels = (column.name for column in shop.execute("TABLE categories").description or ())
        lines: Array = np.array(shop.execute("SELECT tid, unnest(items) FROM incdb.basket").fetchall())
        mixed = np.column_stack([lines[:, 0], shuffled(lines[:, 0], lines[:, 1], 1)])

        with _model(url, shop, "noise", mixed, categories=f"categories(code, {', '.join(levels)})") as noise:
            pairs = [len(noise.best_rules(level=level)) for level in (None, *levels)]
            lists = noise.companions(top=1), noise.ask("all_next_purchases", top=1)
            strong = [sum(not found.weak for found in rows) / len(noise.item_counts()) for rows in lists]

        with _model(url, shop, "real", lines) as real:
            calm = np.zeros(2, int)
            for seed in range(SEEDS):
                shop.execute(f"SELECT setseed({seed / SEEDS}); {DEAL}")
                shop.execute("VACUUM real.basket")
                calm += [not (real.rising() or real.rising_pairs()), not real.group_differences()]
        row(title, ", ".join(map(str, pairs)), *(f"{share:.2%}" for share in strong), *calm.tolist())


if __name__ == "__main__":
    heading(
        "Shuffled shops",
        "Shop",
        "Best rules at each level",
        "Products with a companion that is not weak",
        "The same for next purchases",
        f"Of {SEEDS} dealings, nothing rose",
        "No group differed",
    )
    for title in SHOPS:
        measure(title)
