"""After mixed changes, each level of a real shop equals pyfim, and its values equal plain SQL."""

import gzip

import pytest

from incdb.mining.batch import Size
from incdb.refresh import floor
from tests.questions import counts, select

LINES_READ = 20_000

CHANGES = """
    DELETE FROM sales WHERE hashtext(basket) % 50 = 0;
    UPDATE sales SET price = price + 0.37 WHERE hashtext(basket) % 40 = 1;
    INSERT INTO sales SELECT basket || '+', item, price FROM sales WHERE hashtext(basket) % 30 = 2;
    UPDATE products SET fine = (SELECT min(fine) FROM products) WHERE hashtext(item) % 60 = 3;
    DELETE FROM products WHERE hashtext(item) % 90 = 4
"""
LINES = """
    DROP TABLE IF EXISTS line;
    CREATE TABLE line AS SELECT basket, {0} AS item, sum(price) AS amount
    FROM sales LEFT JOIN products USING (item)
    WHERE {0} IS NOT NULL GROUP BY 1, 2;
    CREATE INDEX ON line (item);
    ANALYZE line
"""
VALUE = """
    SELECT sum(amount) FROM (
        SELECT sum(amount) AS amount FROM line WHERE item = ANY (%s) GROUP BY basket HAVING count(*) = %s
    ) AS holders
"""


def copy(shop, table, path):
    text = (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).splitlines()
    shop.execute(f"CREATE TABLE {table} ({text[0].decode().replace(',', ' text,')} text)")
    with shop.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv)") as rows:
        rows.write(b"\n".join(text[1:LINES_READ]))


def ta_feng(shop, folder):
    copy(shop, "file", folder / "ta-feng.csv.gz")
    shop.execute("""
        CREATE TABLE sales AS
        SELECT transaction_dt || customer_id AS basket, product_id AS item, sales_price::numeric AS price
        FROM file;
        CREATE TABLE products AS
        SELECT product_id AS item, min(product_subclass) AS fine, left(min(product_subclass), 4) AS coarse
        FROM file GROUP BY 1
    """)


def foodmart(shop, folder):
    for table, name in (("file", "sales.csv.gz"), ("goods", "products.csv.gz"), ("classes", "classes.csv")):
        copy(shop, table, folder / f"foodmart-{name}")
    shop.execute("""
        CREATE TABLE sales AS
        SELECT time_id || ' ' || customer_id AS basket, product_id AS item, store_sales::numeric AS price
        FROM file;
        CREATE TABLE products AS
        SELECT product_id AS item, product_subcategory AS fine, product_department AS coarse
        FROM goods JOIN classes USING (product_class_id)
    """)


@pytest.mark.parametrize("fill", [ta_feng, foodmart])
def test_each_level_equals_pyfim_and_its_values_plain_sql(data, shop, model, monkeypatch, fill):
    fim = pytest.importorskip("fim")
    # A small budget keeps the test quick, and makes the floors differ by length.
    monkeypatch.setattr(floor, "budget", lambda lines: Size(10_000, 10**7))
    fill(shop, data / "shops")
    model.attach(
        "sales", basket="basket", item="item", value="price", categories="products(item, fine, coarse)"
    )
    shop.execute(CHANGES)
    model.refresh()
    for level in (None, "fine", "coarse"):
        shop.execute(LINES.format(level or "item"))
        baskets = [items for (items,) in shop.execute("SELECT array_agg(item) FROM line GROUP BY basket")]
        ((floors,),) = select(model, "SELECT floors FROM levels WHERE name IS NOT DISTINCT FROM $1", level)
        expected = {}
        for length, lowest in enumerate(floors, 2):
            lengths = {"zmin": length - (length == 2), **({"zmax": length} if length <= len(floors) else {})}
            found = fim.eclat([*baskets, []], supp=-lowest, report="a", **lengths)
            expected |= {tuple(sorted(items)): count for items, count in found}
        rows = model.itemsets(level=level, order_by="value")
        assert counts(rows) == expected
        for row in rows[:5] + rows[:: len(rows) // 25]:
            assert shop.execute(VALUE, [row.items, row.length]).fetchone() == (row.value.exact,)
