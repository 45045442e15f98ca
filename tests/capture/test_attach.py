"""Attaching and detaching: keys, names, the index, and leaving no trace."""

import logging
import subprocess
import sys

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

import incdb
from incdb.postgres.database import Limits
from tests.shops import assert_exact, at_each_read, baskets, follows, in_background, sell, until_someone_waits

OBJECTS = """
    SELECT oid::regclass::text FROM pg_class WHERE oid > 16383
    UNION ALL SELECT oid::regprocedure::text FROM pg_proc WHERE oid > 16383
    UNION ALL SELECT oid::regtype::text FROM pg_type WHERE oid > 16383
    UNION ALL SELECT tgname FROM pg_trigger UNION ALL SELECT nspname FROM pg_namespace ORDER BY 1
"""
INDEXES = "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'"

KEYS = {
    "bigint": ["9000000000", "-1"],
    "uuid": ["00000000-0000-0000-0000-00000000000a", "ffffffff-0000-0000-0000-000000000000"],
    "text": ['NULL "x", {y}\\', ""],
    "char(4)": ["a", "a b"],
    "float8": ["0.30000000000000004", "0.3"],
    "date": ["2024-03-04", "2024-04-03"],
    "timestamptz": ["2024-03-04 05:06:07.89+05:30", "infinity"],
    "interval": ["-1 day -2 hours", "-1 day +2 hours"],
    "bytea": ["\\x00ff", "\\x"],
    "bit(3)": ["101", "010"],
    "int[]": ["{1,2}", "{}"],
    "size": ["small", "large"],
    "code": ["1", "2"],
}


def test_keys_of_any_type_survive_a_checkout_with_odd_settings(url, shop, model):
    shop.execute("CREATE TYPE size AS ENUM ('small', 'large'); CREATE DOMAIN code AS int CHECK (VALUE > 0)")
    names = [f"k{number}" for number in range(len(KEYS))]
    shop.execute(f"CREATE TABLE sales ({', '.join(map('{} {}'.format, names, KEYS))}, item text)")
    model.attach("sales", basket=names, item="item")
    with psycopg.connect(url, autocommit=True) as checkout:
        checkout.execute(
            "SET DateStyle = 'SQL, DMY'; SET IntervalStyle = sql_standard; SET extra_float_digits = -3"
        )
        checkout.execute("SET TimeZone = 'Asia/Kolkata'; SET bytea_output = escape")
        for item in "ab":
            for row in zip(*KEYS.values(), strict=True):
                checkout.execute(f"INSERT INTO sales VALUES ({'%s, ' * len(KEYS)}%s)", (*row, item))
            pending = {basket for (basket,) in shop.execute("SELECT basket FROM incdb.changes")}
            done = model.refresh()
            assert (done.reason, done.baskets) == (None, 2)
            assert pending == set(baskets(shop))
    assert_exact(shop, f"SELECT ROW({', '.join(names)}), item FROM sales")
    assert (done.added, done.updated) == (0, 2)


@pytest.mark.parametrize(
    ("kind", "one", "same"),
    [("numeric", "1.0", "1.00"), ("text COLLATE blind", "Ab", "aB"), ("citext", "Ab", "aB")],
)
def test_keys_are_equal_when_their_type_says_so(shop, model, kind, one, same):
    try:
        if "blind" in kind:
            shop.execute(
                "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
            )
        elif kind == "citext":
            shop.execute("CREATE EXTENSION citext")
    except psycopg.Error:
        pytest.skip(f"this server has no {kind}")
    shop.execute(f"CREATE TABLE sales (basket {kind}, item text); INSERT INTO sales VALUES ('{same}', 'a')")
    model.attach("sales", basket="basket", item="item")
    shop.execute(f"INSERT INTO sales VALUES ('{one}', 'b')")
    assert (model.refresh().updated, baskets(shop)) == (1, {one: {"a", "b"}})
    done = model.refresh(full=True)
    assert (done.added, done.updated, done.deleted) == (0, 0, 0)
    shop.execute("DELETE FROM sales WHERE item = 'b'")
    assert (model.refresh().updated, baskets(shop)) == (1, {same: {"a"}})


def test_nulls_and_repeats_count_for_nothing(shop, model):
    shop.execute("CREATE TABLE sales (store int, receipt text, item int)")
    rows = "(1, 'a', 7), (1, 'a', 7), (1, 'a', NULL), (1, NULL, 8), (NULL, 'a', 8), (2, 'a', NULL)"
    shop.execute(f"INSERT INTO sales VALUES {rows}")
    model.attach("sales", basket="store,receipt", item="item")
    assert baskets(shop) == {"(1,a)": {"7"}}
    lines = "SELECT ROW(store, receipt), item FROM sales"
    assert follows(model, shop, f"INSERT INTO sales VALUES {rows}", lines).updated == 0
    assert follows(model, shop, "UPDATE sales SET receipt = NULL", lines).deleted == 1


@pytest.mark.parametrize("encoding", ["UTF8", "LATIN1"])
def test_odd_names_stay_text(url, shop, encoding):
    odd = 'é %s "{0}"; $1 \' \\ $$'
    quoted = '"' + odd.replace('"', '""') + '"'
    name = f"{shop.info.dbname}_{encoding.lower()}"
    shop.execute(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING {encoding} LOCALE 'C'")
    try:
        url = make_conninfo(url, dbname=name)
        with psycopg.connect(url, autocommit=True) as checkout, incdb.connect(url, odd + "m") as model:
            checkout.execute(f'CREATE SCHEMA {quoted} CREATE TABLE {quoted} ({quoted} text, "ItemID" text)')
            table, lines = f"{quoted}.{quoted}", f"TABLE {quoted}.{quoted}"
            checkout.execute(f"CREATE VIEW change AS {lines}")
            model.attach(
                "change",
                basket=odd,
                item="ItemID",
                where=f"{quoted} NOT LIKE '%{{é}}$1' -- why",
                key=f"{table}.{quoted}",
                names=f'{table}("ItemID",{quoted})',
            )
            follows(model, checkout, f"INSERT INTO {table} VALUES ('é''\\', 'thé'), ('é''\\', '%s')", lines)
            assert checkout.execute(f"SELECT {quoted[:-1]}m\".names('{{thé}}')").fetchone() == (["é'\\"],)
            model.detach()
    finally:
        shop.execute(f"DROP DATABASE {name} WITH (FORCE)")


def test_the_tables_owner_attaches_and_a_reader_gets_names(shop, role):
    owner, reader = role("owner"), role("reader")
    shop.execute(f"GRANT CREATE ON DATABASE {shop.info.dbname} TO {owner.name}")
    with psycopg.connect(owner.url, autocommit=True) as own, incdb.connect(owner.url) as model:
        own.execute(f"CREATE SCHEMA {owner.name}; CREATE TABLE sales (basket int, item text)")
        own.execute("CREATE TABLE products (id int, name text)")
        own.execute("INSERT INTO products VALUES (7, 'Tea'), (8, NULL), (9, '?'), (9, 'Jam'), (9, 'Jam')")
        model.attach("Sales", basket="BASKET", item="item", names="products(id, name)")
        follows(model, own, "INSERT INTO sales VALUES (1, '7')")
        model.grant(reader.name)
        with psycopg.connect(reader.url, autocommit=True) as other:

            def names(*items):
                return other.execute("SELECT incdb.names(%s)", [list(items)]).fetchone()[0]

            assert names("9", "8", "007", "7", "9") == ["Jam", "8", "007", "Tea", "Jam"]
            assert names("x", "7", None) == ["x", "Tea", None]
            assert names() == []
            own.execute("ALTER TABLE products ALTER id TYPE text")
            assert names("7") == ["Tea"]
            own.execute("DROP TABLE products")
            assert names("7") == ["7"]
        model.detach()


def test_bad_options_are_refused_and_leave_nothing(shop, model, role):
    shop.execute("CREATE TABLE sales (basket int, item text, note json, day date); CREATE SEQUENCE counter")
    before = shop.execute(OBJECTS).fetchall()
    for options, complaint in [
        ({"source": "nowhere"}, "no table or view 'nowhere'"),
        ({"source": 'a.b."c'}, "no table or view"),
        ({"source": "counter", "basket": "log_cnt", "item": "last_value"}, "not one of the shop's"),
        ({"item": "sku"}, "choose from basket, item, note, day"),
        ({"basket": "basket,basket"}, "each named once"),
        ({"basket": []}, "one or more columns"),
        ({"basket": "note"}, "cannot be read from public.sales.*json"),
        ({"names": "sales"}, r"SOURCE\(ID_COL,NAME_COL\)"),
        ({"key": "basket"}, "TABLE.COL"),
        ({"key": "sales.item"}, "Use --key public.sales.basket"),
        ({"window": "1 day"}, "needs --time"),
        ({"time": "item", "window": "1 day"}, "date or a timestamp"),
        *(
            ({"time": "day", "window": bad}, "length of time")
            for bad in ("90", "-1 day", "soon", "9000 years")
        ),
        ({"max_basket_size": 0}, "whole number"),
        ({"where": "quantity > 0"}, "not a condition"),
        ({"where": "true); DROP TABLE sales; SELECT (1"}, "not a condition"),
        ({"where": "sales IS NOT NULL"}, "uses the whole row"),
    ]:
        with pytest.raises(incdb.Error, match=complaint):
            model.attach(**{"source": "sales", "basket": "basket", "item": "item"} | options)
    guest = role("guest")
    shop.execute(f"GRANT CREATE ON DATABASE {shop.info.dbname} TO {guest.name}")
    for complaint in ("may not read", "Only the owner of public.sales"):
        with incdb.connect(guest.url) as other, pytest.raises(incdb.Error, match=complaint):
            other.attach("sales", basket="basket", item="item")
        shop.execute(f"GRANT ALL ON sales TO {guest.name}")
    assert shop.execute(OBJECTS).fetchall() == before


def test_attach_waits_for_an_open_sale_and_lets_others_through(url, shop, model):
    shop.execute("CREATE TABLE sales (basket int, item text); INSERT INTO sales VALUES (1, 'a')")
    with psycopg.connect(url) as slow:
        sell(slow, "ab", first=2)
        attaching = in_background(model.attach, "sales", basket="basket", item="item")
        until_someone_waits(shop)
        sell(shop, "c", first=3)
        assert not attaching.done()
    assert attaching.result().baskets == 3
    assert_exact(shop)


def test_attach_gives_up_on_a_sale_that_never_ends(url, shop, model):
    model.db.limits = Limits(lock_wait_seconds=0)
    shop.execute("CREATE TABLE sales (basket int, item text)")
    before = shop.execute(OBJECTS).fetchall()
    with psycopg.connect(url) as slow:
        sell(slow, "a")
        with pytest.raises(incdb.Error, match="pg_stat_activity"):
            model.attach("sales", basket="basket", item="item")
    assert shop.execute(OBJECTS).fetchall() == before


def test_models_share_the_index_and_the_last_takes_it_away(url, shop, model, caplog):
    shop.execute(
        "CREATE TABLE sales (basket text, item text); CREATE INDEX ON sales (basket) WHERE item > ''"
    )
    before = shop.execute(OBJECTS).fetchall()
    with caplog.at_level(logging.INFO, "incdb"), incdb.connect(url, "second") as second:
        model.attach("sales", basket="basket", item="item")
        second.attach("sales", basket="basket", item="item")
        assert caplog.text.count("Created the index") == 1
        # Too long for a B-tree.
        key = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 500) AS n)"
        follows(model, shop, f"INSERT INTO sales VALUES ({key}, NULL)")
        model.detach()
        assert len(shop.execute(INDEXES).fetchall()) == 2
        follows(second, shop, "INSERT INTO sales VALUES ('x', 'a')")
        second.detach()
    assert shop.execute(OBJECTS).fetchall() == before


@pytest.mark.parametrize(
    "key", ["a text, b int", "a varchar(600), b varchar(600)", "a bytea", "a text[], b money"]
)
def test_no_key_is_too_long_for_the_index(shop, model, key):
    shop.execute(f"CREATE TABLE sales ({key}, item text) PARTITION BY LIST (item)")
    shop.execute("CREATE TABLE every PARTITION OF sales DEFAULT")
    names = [column.split()[0] for column in key.split(",")]
    model.attach("sales", basket=names, item="item")
    noise = "string_agg(chr(20000 + abs(hashint4(n)) % 20000), '')"
    values = {
        "a text, b int": f"{noise} || reverse({noise}), 1",
        "a varchar(600), b varchar(600)": f"{noise}, reverse({noise})",
        "a bytea": f"convert_to({noise} || reverse({noise}), 'UTF8')",
        "a text[], b money": f"ARRAY[{noise}, reverse({noise})], 1",
    }[key]
    for item in "ab":
        shop.execute(f"INSERT INTO sales SELECT {values}, '{item}' FROM generate_series(1, 600) AS n")
        with at_each_read(lambda _: None) as reads:
            assert model.refresh().baskets == 1
    assert "CROSS JOIN LATERAL" in reads[0], "the basket is looked up, with no scan"
    assert (model.status().warnings, model.verify()) == ([], [])


def test_an_index_that_a_retyped_key_could_outgrow_is_replaced(shop, mined):
    model = mined("ab a")
    follows(model, shop, "ALTER TABLE sales ALTER basket TYPE text", because="altered")
    assert "`incdb upgrade` replaces it" in model.status().warnings[0]
    model.upgrade()
    key = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 500) AS n)"
    follows(model, shop, f"INSERT INTO sales VALUES ({key}, 'a')")
    assert (model.status().warnings, len(shop.execute(INDEXES).fetchall())) == ([], 1)


def test_partitions_are_indexed_without_adopting_the_shops_indexes(shop, model):
    shop.execute("""
        CREATE TABLE sales (basket int, item text) PARTITION BY RANGE (basket);
        CREATE TABLE early PARTITION OF sales FOR VALUES FROM (0) TO (10);
        CREATE TABLE late PARTITION OF sales DEFAULT PARTITION BY HASH (item);
        CREATE TABLE late_0 PARTITION OF late FOR VALUES WITH (MODULUS 1, REMAINDER 0);
        CREATE INDEX own ON early (basket);
        CREATE SCHEMA incdb
    """)
    before = shop.execute(OBJECTS).fetchall()
    model.attach("sales", basket="basket", item="item")
    assert shop.execute("SELECT indisvalid FROM pg_index WHERE indrelid = 'sales'::regclass").fetchone() == (
        True,
    )
    model.detach()
    assert shop.execute(OBJECTS).fetchall() == before


def test_detach_names_what_stands_in_its_way(shop, mined):
    model = mined("ab a")
    for create, name, drop in [
        ("CREATE VIEW best AS TABLE incdb.rules", "view public.best", "DROP VIEW best"),
        ("CREATE VIEW incdb.mine AS SELECT 1", "view incdb.mine", "DROP VIEW incdb.mine"),
        ("CREATE TABLE incdb.notes ()", "table incdb.notes", "DROP TABLE incdb.notes"),
        ("CREATE TABLE kept (rule incdb.rules[])", "table public.kept", "DROP TABLE kept"),
        ("CREATE TABLE kept (n text[] DEFAULT incdb.names('{}'))", "table public.kept", "DROP TABLE kept"),
        ("CREATE TABLE kept () INHERITS (incdb.basket)", "table public.kept", "DROP TABLE kept"),
    ]:
        shop.execute(create)
        with pytest.raises(incdb.Error, match=name):
            model.detach()
        shop.execute(drop)
    follows(model, shop, "INSERT INTO sales VALUES (3, 'c')")
    shop.execute("ALTER TABLE sales RENAME TO archive")
    model.detach()
    assert [name for (name,) in shop.execute(OBJECTS) if "incdb" in name] == []
    assert shop.execute("SELECT count(*) FROM archive").fetchone() == (4,)
    with pytest.raises(incdb.NoModel):
        model.detach()


def test_an_idle_refresh_imports_no_inspection():
    code = "import sys, incdb.capture; sys.exit('incdb.capture.inspection' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
