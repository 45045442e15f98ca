"""What a change under a query costs: `python -m benchmarks.sources`."""

import argparse
from statistics import median

import psycopg

import incdb
from benchmarks.harness import database, heading, row, seconds, timed

SHOP = """
    CREATE TABLE products AS SELECT sku, sku / 10 AS category, 0 AS stock
    FROM generate_series(0, 9999) AS sku;
    CREATE TABLE orders (id int PRIMARY KEY, paid bool);
    CREATE TABLE lines (order_id int, sku int);
    ALTER TABLE products ADD PRIMARY KEY (sku);
    CREATE INDEX ON lines (order_id);
    SELECT setseed(0)
"""
SOLD = """(
    SELECT order_id, category FROM lines JOIN orders ON id = order_id JOIN products USING (sku) WHERE paid
)"""
SELL = """
    WITH sold AS (INSERT INTO orders SELECT generate_series(%(first)s::int, %(last)s), true RETURNING id)
    INSERT INTO lines SELECT id, random() * random() * 9999 FROM sold, generate_series(1, 5) ORDER BY id
"""
CHANGES = [
    ("Add an order", SELL, 50),
    ("Cancel an order", "UPDATE orders SET paid = false WHERE id = %(number)s", 50),
    ("Change a stock level", "UPDATE products SET stock = 1 WHERE sku = %(number)s", 50),
    ("Move a product: the slow way", "UPDATE products SET category = 999 WHERE sku = %(number)s", 1),
]


def run(orders: int = 1_000_000) -> None:
    with database() as url, psycopg.connect(url, autocommit=True) as shop, incdb.connect(url) as model:
        shop.execute(SHOP)
        shop.execute(SELL, {"first": 1, "last": orders})
        shop.execute("VACUUM ANALYZE")
        model.attach(SOLD, basket="order_id", item="category", min_count=50)
        heading(f"One change under a query of {orders:,} orders", "Change", "Median refresh")
        for label, change, repeats in CHANGES:
            samples = []
            for number in range(1, repeats + 1):
                shop.execute(change, {"number": number, "first": orders + number, "last": orders + number})
                samples.append(timed(model.refresh))
            row(label, seconds(median(samples)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--orders", type=int, default=1_000_000)
    run(**vars(parser.parse_args()))
