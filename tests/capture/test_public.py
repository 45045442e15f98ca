"""Views, keys and windows on public data, against pyfim."""

import gzip

import pytest

fim = pytest.importorskip("fim", reason="needs pyfim, from the bench extra")


def load(shop, table, path):
    """A table of text columns, named as in the file's header."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        columns = ", ".join(f"{name} text" for name in file.readline().strip().split(","))
        shop.execute(f"CREATE TABLE {table} ({columns})")
        with shop.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv)") as copy:
            copy.write(file.read())


def assert_equals_pyfim(shop, baskets, floor):
    rows = [items for (items,) in shop.execute(baskets, binary=True)]
    # pyfim leaves out what is in every basket, unless one basket is empty.
    mined = {tuple(sorted(items)): count for items, count in fim.eclat([*rows, []], supp=-floor, report="a")}
    stored = shop.execute("SELECT items, count FROM incdb.frequent_itemsets")
    assert {tuple(items): count for items, count in stored} == mined
    assert shop.execute("SELECT baskets FROM incdb.status").fetchone() == (len(rows),)
    assert max(map(len, mined)) > 2


def test_foodmart_by_category(shop, model, data):
    load(shop, "sales", data / "shops/foodmart-sales.csv.gz")
    load(shop, "products", data / "shops/foodmart-products.csv.gz")
    load(shop, "classes", data / "shops/foodmart-classes.csv")
    shop.execute("""
        ANALYZE;
        CREATE VIEW sold AS SELECT customer_id, time_id, product_category
        FROM sales JOIN products USING (product_id) JOIN classes USING (product_class_id)
    """)
    key = "customer_id,time_id"
    assert model.attach("sold", key, "product_category", key=f"sales.{key}", min_count=20).baskets == 20_522
    for change, slow in [
        ("UPDATE sales SET product_id = '1' WHERE time_id = '371' AND unit_sales > '3'", None),
        ("DELETE FROM sales WHERE customer_id = '6280'; UPDATE products SET srp = '1'", None),
        ("UPDATE products SET product_class_id = '1' WHERE product_id = '337'", "products"),
        ("UPDATE classes SET product_category = 'Greens' WHERE product_category = 'Vegetables'", "classes"),
    ]:
        shop.execute(change)
        done = model.refresh()
        assert done.updated + done.deleted > 0
        assert done.reason is None if slow is None else slow in done.reason
        assert_equals_pyfim(shop, f"SELECT array_agg(DISTINCT product_category) FROM sold GROUP BY {key}", 20)


def test_online_retail_with_cancellations_and_a_sliding_window(shop, model, data):
    load(shop, "invoices", data / "shops/online-retail.csv.gz")
    # The year is squeezed to fifty orders a second, so that they leave the window as the test runs.
    shop.execute("""
        CREATE TABLE lines AS SELECT invoiceno, stockcode, quantity::int FROM invoices;
        CREATE TABLE orders AS
        SELECT invoiceno, 'paid' AS status,
            now() - interval '20 ms' * rank() OVER (ORDER BY min(invoicedate) DESC) AS placed
        FROM invoices GROUP BY invoiceno;
        CREATE INDEX ON lines (invoiceno);
        ANALYZE lines, orders;
        CREATE VIEW sold AS SELECT * FROM lines JOIN orders USING (invoiceno) WHERE status = 'paid'
    """)
    model.attach(
        "sold",
        basket="invoiceno",
        item="stockcode",
        where="quantity > 0",
        key=["lines.invoiceno", "orders.invoiceno"],
        time="placed",
        window="5 minutes",
        max_basket_size=100,
        min_count=50,
    )
    baskets = """
        SELECT array_agg(DISTINCT stockcode) FROM sold, incdb.status
        WHERE quantity > 0 AND placed > knowledge_date - interval '5 minutes'
        GROUP BY invoiceno HAVING count(DISTINCT stockcode) <= 100
    """
    assert_equals_pyfim(shop, baskets, 50)
    for change in (
        "UPDATE orders SET status = 'cancelled' WHERE invoiceno LIKE '%10'",
        "SELECT pg_sleep(0.5)",
        "UPDATE orders SET placed = placed - interval '1 hour' WHERE invoiceno LIKE '%20'",
    ):
        shop.execute(change)
        done = model.refresh()
        assert (done.reason, done.added) == (None, 0)
        assert done.deleted > 0
        assert_equals_pyfim(shop, baskets, 50)
