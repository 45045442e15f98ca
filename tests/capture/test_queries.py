"""A query in place of a table, a subquery in --where, and the keys that attach proves."""

import shlex

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

import incdb
from tests.capture.test_sources import JOINED, SHOP
from tests.shops import assert_exact, follows

PAID = f"SELECT order_id, sku FROM {JOINED} WHERE status IN ('paid', 'sent') AND status <> 'it''s'"
DEPENDENTS = """
    SELECT FROM pg_depend WHERE deptype = 'n' AND classid <> 'pg_constraint'::regclass
        AND refobjid IN (SELECT oid FROM pg_class WHERE relnamespace = 'public'::regnamespace)
"""
AISLES = "(SELECT sku, upper(category) AS aisle, stock FROM products)"


@pytest.fixture(autouse=True)
def _shop(shop):
    shop.execute(SHOP)


def test_a_query_is_followed_through_migrations_that_a_view_would_refuse(shop, model, role):
    model.attach(f"({PAID} -- 100% {{paid}} $1\n)", "order_id", "sku", names=f"{AISLES}(sku,aisle)")
    worker = role("worker")
    model.grant(worker.name, worker=True)
    shop.execute(f"REVOKE TEMPORARY ON DATABASE {shop.info.dbname} FROM PUBLIC")
    assert (shop.execute(DEPENDENTS).rowcount, model.status().slow_tables) == (0, [])
    lines = "SELECT order_id, l.sku FROM lines AS l JOIN orders AS o ON id = order_id WHERE o.status = 'paid'"
    to_enum = "CREATE TYPE state AS ENUM ('open', 'paid', 'sent', 'it''s'); ALTER TABLE orders ALTER status"
    with incdb.connect(worker.url) as working:
        for number, (migration, because) in enumerate(
            [
                ("ALTER TABLE orders ALTER day TYPE date, DROP placed, ADD sku text", None),
                ("ALTER TABLE lines ADD status text", None),
                ("ALTER TABLE orders ALTER status TYPE varchar(99)", "orders.status was altered"),
                (f"{to_enum} TYPE state USING status::state", "orders.status was altered"),
                ("ALTER TABLE orders ALTER id TYPE bigint", "orders.id was altered"),
                ("ALTER TABLE lines ALTER order_id TYPE bigint", "lines.order_id was altered"),
            ],
            start=10,
        ):
            shop.execute(migration)
            assert working.status().health == ("stale" if because else "ok")
            follows(working, shop, f"INSERT INTO lines VALUES ({number}, 'a')", lines, because=because)
            assert follows(working, shop, f"INSERT INTO orders VALUES ({number}, 1, 'paid')", lines).added
        sale = f"INSERT INTO orders VALUES ({2**40}, 1, 'paid'); INSERT INTO lines VALUES ({2**40}, 'b')"
        assert follows(working, shop, sale, lines).added == 1
        assert (working.verify(), working.status().warnings, working.names(["c"])) == ([], [], ["Y"])
    shop.execute("UPDATE orders SET customer = 9")
    assert model.status().pending == 0


def test_names_are_resolved_at_attach_and_never_mean_the_models_own(url, shop):
    shop.execute("""
        CREATE SCHEMA till;
        CREATE TABLE till.basket AS SELECT order_id AS tid, sku AS items FROM lines;
        CREATE TABLE till.category AS SELECT 'c' AS code
    """)
    with incdb.connect(make_conninfo(url, options="-c search_path=till")) as model:
        where = "source.items NOT IN (SELECT code FROM category)"
        names = "(SELECT items, items || '!' AS codes FROM basket)(items,codes)"
        model.attach("(SELECT * FROM basket)", "tid", "items", where=where, names=names)
    with incdb.connect(url) as model:
        lines = "SELECT * FROM till.basket WHERE items <> 'c'"
        follows(model, shop, "INSERT INTO till.basket VALUES (7, 'a'), (7, 'c')", lines)
        assert model.names(["a"]) == ["a!"]


def test_what_is_missing_is_named_to_a_worker_and_shows_to_a_reader(shop, model):
    model.attach(
        f"({PAID})", "order_id", "sku", categories=f"{AISLES}(sku,aisle)", names=f"{AISLES}(sku,aisle)"
    )
    for table, change, undo, cause in [
        ("orders", "RENAME TO away", "away RENAME TO orders", "source. public.orders no longer exists"),
        (
            "orders",
            "RENAME status TO state",
            "orders RENAME state TO status",
            "column status of public.orders",
        ),
        ("products", "RENAME TO away", "away RENAME TO products", "source. public.products no longer exists"),
        ("products", "RENAME category TO kind", "products RENAME kind TO category", "column category of"),
    ]:
        shop.execute(f"ALTER TABLE {table} {change}")
        assert shop.execute("SELECT health FROM incdb.health").fetchone() == ("broken",)
        with pytest.raises(incdb.Error, match=cause) as refusal:
            model.refresh()
        status = model.status()
        assert status.problem == str(refusal.value)
        assert (model.names(["a"]) == ["a"]) == (table == "products") == bool(status.warnings)
        shop.execute(f"ALTER TABLE {undo}")
        model.refresh()
        assert shop.execute("SELECT health FROM incdb.health").fetchone() == ("ok",)
    shop.execute("ALTER TABLE products DROP stock")
    with pytest.raises(incdb.Error, match=r"Categories cannot be read from the query: column.*stock"):
        model.refresh()
    model.set(categories="(TABLE products)(sku,category)")
    assert model.verify() == []


def test_categories_stock_and_pins_can_be_queries(shop, model, cli):
    stock = "(SELECT sku FROM products WHERE stock > 0 AND now() > '2000-01-01' AND sku LIKE '%')(sku)"
    pins = """(SELECT 'a' AS "a (b)", sku, -ascii(sku) AS place FROM products)("a (b)", sku, place)"""
    model.attach("lines", "order_id", "sku", categories=f"{AISLES}(sku,aisle)", sellable=stock, pins=pins)
    shop.execute("UPDATE products SET stock = 0 WHERE sku = 'a'")
    assert (shop.execute("SELECT incdb._sellable('{a,b}', NULL)").fetchall(), model.status().pending) == (
        [("b",)],
        0,
    )
    assert shop.execute("SELECT other FROM incdb._pins('a')").fetchall() == [("c",), ("b",), ("a",)]
    shop.execute("UPDATE products SET category = 'z' WHERE sku = 'c'")
    assert model.verify() == []
    model.refresh()
    assert {row[0] for row in model.item_counts("aisle")} == {"X", "Z"}
    assert (shop.execute(DEPENDENTS).rowcount, model.verify()) == (0, [])

    again = shlex.split(model.status().definition)[1:]
    assert cli("--model", "copy", *again).code == 0
    assert (
        shop.execute("SELECT definition FROM copy.source UNION SELECT definition FROM incdb.source").rowcount
        == 1
    )


def test_the_tables_of_a_subquery_in_where_are_followed(shop, model):
    where = (
        "sku NOT IN (SELECT sku FROM products WHERE category = 'y')"
        " AND EXISTS (SELECT FROM orders WHERE id = order_id AND status = 'paid')"
    )
    lines = f"SELECT order_id, sku FROM lines WHERE {where}"
    model.attach("lines", "order_id", "sku", where=where)
    assert (model.status().slow_tables, shop.execute(DEPENDENTS).rowcount) == (["public.products"], 0)
    assert follows(
        model, shop, "UPDATE orders SET status = 'paid'; UPDATE products SET stock = 0", lines
    ).added
    follows(model, shop, "UPDATE products SET category = 'x'", lines, because="public.products changed")

    # Now a line depends on other baskets of its own table.
    where = "sku IN (SELECT sku FROM lines GROUP BY sku HAVING count(*) > 1)"
    model.set(where=where)
    lines = f"SELECT order_id, sku FROM lines WHERE {where}"
    done = follows(model, shop, "INSERT INTO lines VALUES (9, 'b')", lines, because="public.lines changed")
    assert (done.added, done.updated) == (1, 1)
    assert shop.execute("SELECT DISTINCT tgrelid::regclass::text FROM pg_trigger").fetchall() == [("lines",)]


def test_a_key_that_attach_proved_is_dropped_with_its_proof(shop, model):
    shop.execute(f"CREATE VIEW v AS {PAID}")
    model.attach("v", "order_id", "sku", key="none")
    assert len(model.status().slow_tables) == 2 and "--key none" in model.status().definition
    model.set(key="lines.order_id")
    assert model.status().slow_tables == []
    model.set(source="v")
    follows(model, shop, f"CREATE OR REPLACE VIEW v AS {PAID} ORDER BY 2, 1 LIMIT 2", "TABLE v", because="")
    follows(model, shop, "DELETE FROM lines WHERE sku = 'a'", "TABLE v", because="public.lines changed")


def test_set_changes_the_source_the_basket_and_the_item(shop, model, role, cli):
    shop.execute("CREATE VIEW v AS SELECT order_id, sku, quantity FROM lines")
    model.attach("v", "order_id", "sku", value="v.quantity * 2", where="quantity > 0")
    worker = role("worker")
    model.grant(worker.name, worker=True)
    query = (
        f"(SELECT order_id, customer, day, sku, category, quantity FROM {JOINED} JOIN products USING (sku))"
    )
    for options, complaint in (
        ({"source": query}, "--value is not an amount of the query"),
        ({"source": "orders"}, "public.orders has no column 'order_id'. For --basket"),
        ({"item": "none"}, "has no column 'none'"),
    ):
        with pytest.raises(incdb.Error, match=complaint):
            model.set(**options)
    with incdb.connect(worker.url) as working:
        working.refresh()
        model.set(source=query, value="quantity * 2")
        shop.execute("DROP VIEW v")
        lines = f"SELECT order_id, sku FROM {query} AS q WHERE quantity > 0"
        follows(working, shop, "DELETE FROM orders WHERE id = 3", lines)

        assert cli("set", "--basket", "customer", "--item", "category").code == 0
        lines = lines.replace("order_id, sku", "customer, category", 1)
        assert_exact(shop, lines)
        assert follows(working, shop, "INSERT INTO orders VALUES (3, 5)", lines).added == 1
        assert (working.verify(), working.value_of(["x"])) == ([], 6)
    model.set(source="orders", item="status", value="none", where="none")
    assert shop.execute("SELECT DISTINCT tgrelid::regclass::text FROM pg_trigger").fetchall() == [("orders",)]
    assert not shop.execute("SELECT FROM pg_indexes WHERE tablename = 'lines'").rowcount


def test_a_query_that_cannot_be_followed_is_refused_and_leaves_nothing(shop, model):
    shop.execute("""
        CREATE EXTENSION citext;
        CREATE TABLE words (order_id int, sku citext);
        CREATE MATERIALIZED VIEW frozen AS TABLE lines
    """)
    sold = "SELECT order_id, sku FROM lines"
    for query, complaint in [
        (sold, "goes in parentheses"),
        (f"({sold}); DROP TABLE orders; (SELECT 1)", "not a query that PostgreSQL can run"),
        ("(WITH gone AS (DELETE FROM lines RETURNING *) TABLE gone)", "not a query that"),
        ("(SELECT order_id FROM lines)", "the query has no column 'sku'. For --item"),
        ("(SELECT 1 AS order_id, 2 AS sku)", "reads no table"),
        (f"({PAID} AND placed > now())", "The query reads the clock"),
        (f"({PAID} AND day > 'yesterday')", "reads the clock"),
        (f"({sold} FOR UPDATE)", "locks the rows"),
        ("(TABLE frozen)", "materialized view"),
        (
            "(SELECT a.order_id, sku FROM words AS a JOIN words AS b USING (sku))",
            "Write the comparison with =",
        ),
    ]:
        with pytest.raises(incdb.Error, match=complaint):
            model.attach(query, "order_id", "sku")
    assert shop.execute("SELECT to_regnamespace('incdb'), count(*) FROM orders").fetchone() == (None, 3)

    model.attach(f"(SELECT order_id, sku, now() AS seen FROM {JOINED})", "order_id", "sku")
    with pytest.raises(incdb.Error, match="reads the clock"):
        model.set(time="seen")


def test_a_new_worker_waits_for_a_migration_of_the_querys_tables(url, shop, model):
    model.attach(f"({PAID})", "order_id", "sku")
    with psycopg.connect(url) as migration, incdb.connect(url) as fresh:
        migration.execute("LOCK orders")
        fresh.db.limits = fresh.db.limits._replace(lock_wait_seconds=0.1)
        with pytest.raises(incdb.Error, match="Other transactions have kept"):
            fresh.refresh()
        assert fresh.status().health == "ok"


def test_a_product_in_several_categories_takes_one_whole_row(shop, model, caplog):
    shop.execute("""
        CREATE TABLE shelves (sku text, shelf text, aisle text);
        INSERT INTO shelves VALUES ('a', 'apples', 'produce'), ('a', 'snacks', 'checkout'),
            ('b', 'x', 'y'), ('b', 'z', 'a'), ('b', 'z', 'a'),
            ('b', NULL, 'n'), ('b', NULL, 'n'), ('b', NULL, 'n'),
            ('c', NULL, 'only'), ('c', NULL, 'only'), ('c', NULL, NULL)
    """)
    model.attach("lines", "order_id", "sku", categories="shelves(sku,shelf,aisle)")
    assert "several different rows for 2 products, such as 'a'" in caplog.text
    chosen = "SELECT names FROM incdb.category ORDER BY code"
    assert shop.execute(chosen).fetchall() == [(["apples", "produce"],), (["z", "a"],), ([None, "only"],)]
    shop.execute("INSERT INTO shelves VALUES ('a', 'snacks', 'checkout')")
    model.refresh()
    assert (shop.execute(chosen).fetchone(), model.verify()) == ((["snacks", "checkout"],), [])
