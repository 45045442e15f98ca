"""What the source options cost and what they answer, on Ta-Feng: `python -m benchmarks.analysis`."""

import gzip
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import psycopg

import incdb
from benchmarks import datasets
from benchmarks.harness import database, heading, row, seconds, timed, times
from benchmarks.recompute import mine

Connection = psycopg.Connection[Any]

BATCH, BATCHES = 100, 7
OPTIONS: dict[str, Any] = {
    "value": "price",
    "quantity": "quantity",
    "customer": "customer",
    "time": "day",
    "group": "district",
    "categories": "products(product,subclass)",
}
CREATE = """
    CREATE TABLE sales (
        day date, customer text, district text, subclass text, product text, quantity int, price numeric
    )
"""
# The newest baskets wait in `later`, to arrive in batches.
PREPARE = f"""
    CREATE TABLE products AS
        SELECT product, mode() WITHIN GROUP (ORDER BY subclass) AS subclass FROM sales GROUP BY 1;
    CREATE TABLE later AS SELECT * FROM (
        SELECT (dense_rank() OVER (ORDER BY day DESC, customer) - 1) / {BATCH} AS batch, * FROM sales
    ) AS numbered WHERE batch < {BATCHES};
    ALTER TABLE products ADD PRIMARY KEY (product);
    CREATE INDEX ON sales (day, customer);
    CREATE INDEX ON sales (customer, day);
    CREATE INDEX ON sales (product);
"""
TAKE_BACK = "DELETE FROM sales WHERE (day, customer) IN (SELECT day, customer FROM later)"
SELL = """
    INSERT INTO sales
    SELECT day, customer, district, subclass, product, quantity, price FROM later WHERE batch = %s
"""

# A product has one line in a basket, and no quantity is negative, so plain SQL need not add up lines.
PLAIN_VALUABLE = """
    SELECT value FROM (
        SELECT sum(a.price + b.price) AS value FROM sales AS a JOIN sales AS b USING (day, customer)
        WHERE a.product < b.product GROUP BY a.product, b.product
        HAVING count(*) >= (SELECT min(min_count) FROM incdb.floors) ORDER BY value DESC LIMIT 10
    ) AS pairs, generate_series(1, 2) ORDER BY value DESC
"""
TREND = "SELECT period, baskets, count FROM incdb.trend(ARRAY[%(item)s])"
PLAIN_TREND = """
    SELECT period, baskets, coalesce(count, 0)
    FROM (
        SELECT date_trunc('week', day::timestamp)::date AS period, sum(baskets) AS baskets
        FROM (
            SELECT day, count(*) AS baskets FROM (SELECT DISTINCT day, customer FROM sales) AS b GROUP BY day
        ) AS days
        GROUP BY 1
    ) AS weeks LEFT JOIN (
        SELECT date_trunc('week', day::timestamp)::date AS period, count(*)
        FROM sales WHERE product = %(item)s GROUP BY 1
    ) AS sold USING (period)
    ORDER BY period
"""
NEXT = "SELECT item, count FROM incdb.next_purchases(ARRAY[%(item)s])"
PLAIN_NEXT = """
    WITH following AS MATERIALIZED (
        SELECT customer, next.day FROM sales AS s, LATERAL (
            SELECT day FROM sales WHERE customer = s.customer AND day > s.day ORDER BY day LIMIT 1
        ) AS next
        WHERE product = %(item)s
    )
    SELECT product, count(*) FROM following JOIN sales USING (day, customer) GROUP BY 1
"""
READ = {
    None: "SELECT array_agg(product) FROM sales GROUP BY day, customer",
    "subclass": """
        SELECT array_agg(p.subclass) FROM sales JOIN products AS p USING (product) GROUP BY day, customer
    """,
}


def main() -> None:
    with (
        database() as url,
        psycopg.connect(url, autocommit=True) as shop,
        incdb.connect(url, "incdb") as model,
    ):
        shop.execute(CREATE)
        with shop.cursor().copy("COPY sales FROM STDIN (FORMAT csv, HEADER)") as copy:
            copy.write(gzip.decompress((datasets.folder() / "shops" / "ta-feng.csv.gz").read_bytes()))
        shop.execute(PREPARE)

        heading(
            "What each option costs on Ta-Feng", "Options", "First build", f"{BATCH} new baskets", "On disk"
        )
        for title, options in {
            "None": {},
            **{f"`--{name}`": {name: OPTIONS[name]} for name in OPTIONS},
        }.items():
            costs(shop, model, title, options)
            model.detach()
        refresh = costs(shop, model, "All six", OPTIONS)
        shop.execute("VACUUM ANALYZE")

        heading("Ta-Feng with all six options", "Work", "incdb", "From the source", "Faster by")
        again = min(timed(partial(recompute, shop)) for _ in range(2))
        check(shop, model)
        row(f"Refresh {BATCH} new baskets", seconds(refresh), seconds(again), times(again / refresh))
        compare(
            "The 20 most valuable rules", partial(most_valuable, model), partial(ask, shop, PLAIN_VALUABLE)
        )
        products = [product for product in model.item_counts() if product.count >= 100]
        for product in (products[len(products) // 2], products[0]):
            which = f"a product in {product.count:,} baskets"
            for title, (ours, plain) in {
                "weekly trend": (TREND, PLAIN_TREND),
                "next purchases": (NEXT, PLAIN_NEXT),
            }.items():
                compare(
                    f"The {title} of {which}",
                    partial(ask, shop, ours, item=product.item),
                    partial(ask, shop, plain, item=product.item),
                    whole=ours is TREND,
                )
    print(
        "\nThe products are the median of those in 100 baskets or more, and the best-seller. The source has"
        " indexes by day, by customer and by product. The recompute mines both levels with pyfim and writes"
        " them back, but adds up no values, and the plain SQL for the most valuable rules tries pairs only."
        " That for next purchases only counts them, and tests no evidence."
    )


def costs(shop: Connection, model: incdb.Model, title: str, options: dict[str, Any]) -> float:
    """Build a model, print its row, and return the median time of a refresh in a running worker."""
    shop.execute(TAKE_BACK)
    shop.execute("VACUUM ANALYZE sales")
    build = timed(partial(model.attach, "sales", ["day", "customer"], "product", **options))
    size = model.status().disk_bytes or 0
    refreshes = []
    for batch in reversed(range(BATCHES)):
        shop.execute(SELL, [batch])
        refreshes.append(timed(model.refresh))
    row(title, seconds(build), seconds(median(refreshes)), f"{size / 1e6:,.0f} MB")
    return median(refreshes)


def recompute(shop: Connection) -> None:
    """Read the baskets of each level, mine them at the model's floors, and write the itemsets back."""
    with shop.transaction(), shop.cursor() as cursor:
        cursor.execute(
            "DROP TABLE IF EXISTS recomputed; CREATE TABLE recomputed (level text, items text[], count int)"
        )
        for level, floors in shop.execute("SELECT name, floors FROM incdb.levels").fetchall():
            baskets = [items for (items,) in shop.execute(READ[level], binary=True)]
            with cursor.copy("COPY recomputed FROM STDIN (FORMAT binary)") as copy:
                copy.set_types(["text", "text[]", "int4"])
                for items, count in mine(baskets, floors):
                    copy.write_row((level, sorted(items), count))
        cursor.execute("CREATE INDEX ON recomputed (items)")


def check(shop: Connection, model: incdb.Model) -> None:
    for level in READ:
        theirs = shop.execute(
            "SELECT items, count FROM recomputed WHERE level IS NOT DISTINCT FROM %s", [level]
        )
        if sorted(theirs) != sorted((found.items, found.count) for found in model.itemsets(level=level)):
            raise AssertionError(f"The itemsets of the level {level} differ from pyfim's.")


def most_valuable(model: incdb.Model) -> list[Any]:
    return [(rule.value,) for rule in model.rules(order_by="value", top=20)]


def ask(shop: Connection, query: str, **params: str) -> list[Any]:
    return shop.execute(query, params, prepare=False).fetchall()


def compare(
    title: str, ours: Callable[[], list[Any]], plain: Callable[[], list[Any]], whole: bool = True
) -> None:
    """Unless our answer is `whole`, it is a choice among the plain one's rows."""
    answers: list[list[Any]] = []
    fast = median(timed(lambda: answers.append(ours())) for _ in range(7))
    slow = min(timed(lambda: answers.append(plain())) for _ in range(2))
    if not (answers[0] == answers[-1] if whole else set() < {*answers[0]} <= {*answers[-1]}):
        raise AssertionError(f"{title}: incdb and plain SQL differ.")
    row(title, seconds(fast), seconds(slow), times(slow / fast))


if __name__ == "__main__":
    main()
