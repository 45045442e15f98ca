"""Filters, views and keys, and the recipes of docs/sources.md."""

import logging
import re
import shlex
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

import incdb
from incdb.admin import schema
from incdb.capture.catalog.expressions import Uses
from incdb.capture.definition import Columns, Definition, Name
from incdb.capture.inspection import inspect_source
from incdb.capture.read.source_lock import locked
from tests.shops import follows

SHOP = """
    CREATE TABLE products (sku text PRIMARY KEY, category text, stock int);
    CREATE TABLE orders (id int PRIMARY KEY, customer int, status text, placed timestamptz, day date);
    CREATE TABLE lines (order_id int, sku text, quantity int);
    INSERT INTO products VALUES ('a', 'x', 5), ('b', 'x', 5), ('c', 'y', 5);
    INSERT INTO orders VALUES (1, 1, 'paid', now()), (2, 1, 'paid', now()), (3, 2, 'open', now());
    INSERT INTO lines VALUES (1, 'a', 1), (1, 'c', 1), (2, 'b', 1), (2, 'c', -1), (3, 'a', 1)
"""
JOINED = "lines JOIN orders ON id = order_id"


def inspected(shop, model, view, *keys):
    """Whether a view can be followed is settled by inspecting it, which is quicker than attaching it."""
    if shop.execute("SELECT to_regnamespace('incdb')").fetchone() == (None,):
        with model.db.transaction():
            schema.create(model.db)
    shop.execute(f"DROP VIEW IF EXISTS v; CREATE VIEW v (basket, item) AS {view}")
    columns = [Columns(Name("public", table), [name]) for table, name in (key.split(".") for key in keys)]
    definition = Definition(Name("public", "v"), ["basket"], "item", "UTC", keys=columns)
    with locked(model.db, definition, model.db.transaction):
        return inspect_source(model.db, definition)


def test_the_recipes_work_as_written(shop, cli):
    page = (Path(__file__).parents[2] / "docs" / "sources.md").read_text()
    checked = 0
    for language, block in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        if language == "sh":
            done = cli(*shlex.split(block.replace("\\\n", ""))[1:])
            assert done.code == 0, done.err
            continue
        result = shop.execute(block).pgresult
        if expected := re.findall(r"^-- (.*)", block, re.MULTILINE):
            rows = [
                [result.get_value(row, n).decode() for n in range(result.nfields)]
                for row in range(result.ntuples)
            ]
            assert list(map(" | ".join, rows)) == expected
            checked += 1
    assert checked == page.count("\n### ")


def test_rows_move_in_and_out_of_the_filter(url, shop):
    shop.execute(f"""{SHOP};
        ALTER TABLE lines ADD day date DEFAULT '2024-03-04', ADD state text DEFAULT 'sold';
        CREATE FUNCTION least_quantity() RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 1';
        CREATE FUNCTION counts(int) RETURNS bool IMMUTABLE LANGUAGE sql
            AS 'SELECT $1 >= public.least_quantity()'
    """)
    where = "counts(lines.quantity) AND day < '01/04/2024' AND state = 'sold'"
    with incdb.connect(make_conninfo(url, options="-c DateStyle=ISO,DMY")) as model:
        model.attach("lines", basket="order_id", item="sku", where=where)
    lines = "SELECT order_id, sku FROM lines WHERE counts(quantity) AND day < '2024-04-01' AND state = 'sold'"
    with incdb.connect(url) as model:
        assert (
            follows(model, shop, "UPDATE lines SET quantity = -quantity WHERE sku = 'c'", lines).updated == 2
        )
        assert (
            follows(model, shop, "UPDATE lines SET day = '2024-04-02' WHERE order_id = 3", lines).deleted == 1
        )
        lower = (
            "CREATE OR REPLACE FUNCTION least_quantity() RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT -5'"
        )
        assert follows(model, shop, lower, lines, because="least_quantity() was redefined").updated == 1
        shop.execute("ALTER FUNCTION counts STABLE")
        with pytest.raises(incdb.Error, match="not IMMUTABLE"):
            model.refresh()


def test_a_filter_outlives_the_retyping_of_its_column(shop, mined):
    model = mined("ab b", where="item <> 'a'")
    retype = "CREATE TYPE sku AS ENUM ('a', 'b'); ALTER TABLE sales ALTER item TYPE sku USING item::sku"
    follows(model, shop, retype, "SELECT * FROM sales WHERE item <> 'a'", because="altered")


def test_every_table_under_a_view_is_captured(shop, model, caplog):
    shop.execute(f"""{SHOP};
        CREATE VIEW inner_view AS SELECT *, now() - placed AS age FROM {JOINED} JOIN products USING (sku);
        CREATE VIEW v AS SELECT order_id, category, stock FROM inner_view WHERE status = 'paid'
    """)
    with caplog.at_level(logging.INFO, "incdb"):
        model.attach("v", basket="order_id", item="category")
    assert "public.products takes the slow way" in caplog.text
    assert model.status().slow_tables == ["public.products"]

    def after(change, because=None):
        return follows(model, shop, change, "SELECT order_id, category FROM v", because=because)

    assert after("DELETE FROM lines WHERE sku = 'b'").updated == 1
    after("UPDATE products SET stock = 0; UPDATE orders SET placed = NULL, status = status")
    assert after("UPDATE orders SET status = 'paid'").added == 1
    assert after("UPDATE products SET category = 'z' WHERE sku = 'c'", "public.products changed").updated == 2
    in_stock = "CREATE OR REPLACE VIEW v AS SELECT order_id, category, stock FROM inner_view WHERE stock > 0"
    assert after(in_stock, "the view public.v was redefined").deleted == 3
    assert after("UPDATE products SET stock = 1", "public.products changed").added == 3
    after("ALTER TABLE products RENAME stock TO level; ALTER TABLE orders RENAME TO receipts", "renamed")
    assert after("UPDATE products SET level = 0", "public.products changed").deleted == 3
    after("CREATE OR REPLACE VIEW v AS SELECT order_id, sku AS category, 1 AS stock FROM lines", "")
    after("UPDATE products SET level = 9")
    assert shop.execute("SELECT DISTINCT tgrelid::regclass::text FROM pg_trigger").fetchall() == [("lines",)]


def test_keys_of_several_columns_and_wider_types(shop, model):
    shop.execute("""
        CREATE TABLE orders (receipt bigint, store varchar(5), paid bool);
        CREATE TABLE lines (store text, receipt int, sku text);
        CREATE VIEW v AS SELECT lines.* FROM lines JOIN orders USING (store, receipt) WHERE paid
    """)
    keys = ["lines.store", "lines.receipt", "orders.receipt,store"]
    model.attach("v", basket="store,receipt", item="sku", key=keys)
    lines = "SELECT ROW(store, receipt), sku FROM v"
    follows(model, shop, "INSERT INTO lines VALUES ('n', 1, 'a'), ('s', 1, 'b')", lines)
    assert follows(model, shop, "INSERT INTO orders VALUES (1, 'n', true)", lines).added == 1
    follows(model, shop, "INSERT INTO orders VALUES (9000000000, 'n', true)", lines, because="does not fit")
    assert follows(model, shop, "UPDATE orders SET store = 's' WHERE receipt = 1", lines).deleted == 1


def test_a_key_is_accepted_only_where_the_planner_proves_it(shop, model):
    shop.execute(f"{SHOP}; CREATE TABLE refunds (order_id int)")
    both = ("lines.order_id", "orders.id")
    sold = "SELECT order_id, sku FROM lines"
    for view, keys in [
        (f"SELECT id, sku FROM {JOINED}", both),
        ("SELECT order_id, coalesce(status, sku) FROM lines LEFT JOIN orders ON id = order_id", both),
        (f"{sold} WHERE order_id IN (SELECT id FROM orders WHERE status = 'paid')", both),
        (f"{sold} WHERE (SELECT status FROM orders WHERE id = order_id) = 'paid'", both),
        (
            f"{sold} AS l WHERE NOT EXISTS (SELECT FROM refunds AS r WHERE r.order_id = l.order_id)",
            ["refunds.order_id"],
        ),
        (f"{sold} UNION ALL SELECT id, status FROM orders", both),
        (f"{sold} GROUP BY 1, 2 HAVING sum(quantity) > 0", both[:1]),
        ("SELECT order_id::text, sku FROM lines", both[:1]),
        ("SELECT order_id, rank() OVER (PARTITION BY order_id ORDER BY sku) FROM lines", both[:1]),
    ]:
        keyed = {
            f"{table.name.name}.{table.key[0]}"
            for table in inspected(shop, model, view, *keys).tables
            if table.key
        }
        assert keyed == set(keys), view
    for view, key in [
        ("SELECT order_id, rank() OVER (ORDER BY sku) FROM lines", "lines.order_id"),
        (f"{sold} ORDER BY 1, 2 LIMIT 3", "lines.order_id"),
        ("SELECT DISTINCT ON (sku) order_id, sku FROM lines ORDER BY sku, order_id", "lines.order_id"),
        (f"{sold} WHERE sku IN (SELECT sku FROM lines GROUP BY sku HAVING count(*) > 1)", "lines.order_id"),
        ("SELECT a.order_id, b.sku FROM lines AS a JOIN lines AS b USING (quantity)", "lines.order_id"),
        (f"{sold} WHERE EXISTS (SELECT FROM orders WHERE id = order_id OR status = 'all')", "orders.id"),
        (f"{sold} WHERE (SELECT max(status) FROM orders WHERE id = order_id OR id = 0) > ''", "orders.id"),
        ("SELECT order_id / 10, sku FROM lines", "lines.order_id"),
        (f"SELECT customer, sku FROM {JOINED}", "lines.order_id"),
        (f"SELECT id, sku FROM {JOINED}", "orders.customer"),
        (sold, "orders.id"),
    ]:
        with pytest.raises(incdb.Error, match="--key"):
            inspected(shop, model, view, key)
        assert not any(table.key for table in inspected(shop, model, view).tables)


def test_the_columns_in_use_are_found_wherever_they_are(shop, model):
    shop.execute(SHOP)
    for view, expected in [
        (
            "SELECT order_id, category, stock FROM lines NATURAL FULL JOIN products",
            "order_id sku sku category",
        ),
        ("SELECT order_id, sku, quantity FROM lines ORDER BY quantity LIMIT 1", "order_id sku quantity"),
        ("SELECT order_id, sku, generate_series(1, quantity) FROM lines", "order_id sku quantity"),
        ("SELECT order_id, p::text FROM lines, products AS p", "order_id sku category stock"),
        ("SELECT order_id, sku FROM lines WHERE EXISTS (SELECT FROM orders)", "order_id sku"),
        ("WITH w AS (SELECT id, status FROM orders) SELECT w.* FROM w GROUP BY 1, 2", "id status"),
        ('SELECT id, x FROM orders, LATERAL (SELECT (SELECT status) AS x) AS ":y (z)"', "id status"),
        (
            "SELECT customer || '-' || day, concat(day, to_char(day::timestamp, 'MM')) FROM orders",
            "customer day",
        ),
    ]:
        tables = inspected(shop, model, view).tables
        used = [column.name for table in tables for column in table.used_columns]
        assert sorted(used) == sorted(expected.split()), view
        assert {table.name.name for table in tables} == set(re.findall("lines|orders|products", view))


def test_a_source_that_changes_with_no_write_is_refused(shop, model):
    shop.execute(f"""{SHOP};
        CREATE MATERIALIZED VIEW frozen AS TABLE orders;
        CREATE FUNCTION category(text) RETURNS text STABLE
            RETURN (SELECT category FROM products WHERE sku = $1)
    """)
    for condition, cause in [
        ("placed > now() - interval '90 days'", "reads the clock.*--window"),
        ("day > CURRENT_DATE - 90", "reads the clock.*--window"),
        ("customer = current_setting('app.customer', true)::int", "connection's settings"),
        ("status = CURRENT_USER", "connection's settings"),
        ("placed::date = day", "connection's settings"),
        ("placed::text LIKE '2024%'", "connection's settings"),
        ("status::date = day", "connection's settings"),
        ("to_char(placed, 'D') = '1'", "connection's settings"),
        ("random() < 0.5", "from call to call"),
        ("category(status) = 'x'", r"category\(text\), which is not IMMUTABLE"),
    ]:
        with pytest.raises(incdb.Error, match=cause):
            inspected(shop, model, f"SELECT id, status FROM orders WHERE {condition}")
    for view, cause in [
        ("SELECT id, status FROM frozen", "materialized view"),
        ("SELECT id, status FROM orders TABLESAMPLE SYSTEM (50)", "TABLESAMPLE"),
        ("SELECT id, status FROM orders FOR SHARE", "locks the rows"),
        ("SELECT id, ctid FROM orders", "system column"),
        ("SELECT oid, relname FROM pg_class", "not one of the shop's"),
    ]:
        with pytest.raises(incdb.Error, match=cause):
            inspected(shop, model, view)
    shop.execute("DROP SCHEMA incdb CASCADE")
    for where in ("placed > now()", "day >= 'Yesterday'"):
        with pytest.raises(incdb.Error, match=r"--where reads the clock.*--window"):
            model.attach("orders", basket="id", item="status", where=where)
    with pytest.raises(incdb.Error, match="materialized view"):
        model.attach("frozen", basket="id", item="status")


def test_the_parser_knows_ordinary_sql_and_refuses_what_it_does_not_know(shop, model):
    shop.execute(f"{SHOP}; CREATE DOMAIN code AS text; CREATE TYPE pair AS (a int, b text)")
    expressions = [
        "CASE id WHEN 1 THEN coalesce(nullif(status, ''), greatest('a', status)) END COLLATE \"C\"",
        "(ARRAY[id]::bigint[])[1] IS NULL OR (id > 0) IS TRUE OR id IN (1, 2) OR id IS DISTINCT FROM 3",
        "(id, customer) < (1, 2) AND (ROW(id, status)::pair).b::code::varchar = '' AND id = ANY (SELECT 1)",
        "make_interval(days => id) > '0' AND (sum(id) OVER (PARTITION BY id)) > 0",
        "(SELECT grouping(sku) + count(*) FILTER (WHERE true) FROM lines GROUP BY ROLLUP (sku) LIMIT 1)",
        "(SELECT max(n) FROM (VALUES (1) UNION SELECT * FROM generate_series(1, id)) AS each (n))",
        "(WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n FROM r) SEARCH DEPTH FIRST BY n SET place"
        " CYCLE n SET again USING path SELECT count(*) FROM r)",
        "(SELECT x FROM xmltable('/a' PASSING xmlelement(NAME a, status) COLUMNS x text PATH '.'))",
    ]
    if shop.info.server_version >= 170000:
        expressions += [
            "JSON_VALUE(JSON_OBJECT('a': status), '$.a' DEFAULT 'x' ON EMPTY) IS JSON",
            "(SELECT max(x) FROM JSON_TABLE(status::jsonb, '$' COLUMNS"
            " (NESTED '$.a' COLUMNS (x int PATH '$'), NESTED '$.b' COLUMNS (y int PATH '$'))))",
        ]
        with pytest.raises(incdb.Error, match="connection's settings"):
            inspected(shop, model, "SELECT id, JSON_VALUE(status::jsonb, '$.day' RETURNING date) FROM orders")
    inspected(shop, model, f"SELECT id, concat({', '.join(expressions)}) FROM orders")

    [(tree,)] = shop.execute("SELECT ev_action::text FROM pg_rewrite WHERE ev_class = 'v'::regclass")
    with pytest.raises(incdb.Error, match=r"does not understand.*NOVELTY"):
        Uses("The view").add_view(tree.replace("{NULLTEST", "{NOVELTY"), {1, 2})


def test_a_virtual_key_takes_the_slow_way_with_no_advice_to_index_it(shop, model, caplog):
    if shop.info.server_version < 180000:
        pytest.skip("needs PostgreSQL 18")
    shop.execute("""
        CREATE TABLE sales (
            line int, item text, day date DEFAULT now(), basket int GENERATED ALWAYS AS (line / 10) VIRTUAL
        )
    """)
    with caplog.at_level(logging.INFO, "incdb"):
        model.attach("sales", basket="basket", item="item", time="day", window="9 days")
    follows(model, shop, "INSERT INTO sales VALUES (11, 'a'), (12, 'b')", because="no basket key")
    assert "--key" not in caplog.text
    assert model.status().warnings == []


def test_a_virtual_column_is_followed(shop, model):
    if shop.info.server_version < 180000:
        pytest.skip("needs PostgreSQL 18")
    shop.execute(
        "CREATE TABLE sales (basket int, sku text, item text GENERATED ALWAYS AS (upper(sku)) VIRTUAL)"
    )
    model.attach("sales", basket="basket", item="item")
    follows(model, shop, "INSERT INTO sales VALUES (1, 'a')")
    assert follows(model, shop, "UPDATE sales SET sku = 'b'").updated == 1
    follows(model, shop, "ALTER TABLE sales ALTER item SET EXPRESSION AS (sku || sku)", because="altered")


def test_a_worker_reads_through_a_view_with_the_rights_it_was_granted(shop, model, role):
    invoker = "WITH (security_invoker)" if shop.info.server_version >= 150000 else ""
    shop.execute(
        f"{SHOP}; CREATE VIEW v {invoker} AS SELECT order_id, sku FROM {JOINED} WHERE status = 'paid'"
    )
    model.attach("v", basket="order_id", item="sku", key=["lines.order_id", "orders.id"])
    worker = role("worker")
    model.grant(worker.name, worker=True)
    with incdb.connect(worker.url) as working:
        assert follows(working, shop, "UPDATE orders SET status = 'paid'", "TABLE v").added == 1
        follows(working, shop, "TRUNCATE orders", "TABLE v", because="truncated")
    with psycopg.connect(worker.url) as other, pytest.raises(psycopg.errors.InsufficientPrivilege):
        other.execute("TABLE products")
