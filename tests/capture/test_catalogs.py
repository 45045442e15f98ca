"""Changes that fire no trigger: the next refresh notices, repairs itself and says why."""

import subprocess

import psycopg
import pytest

import incdb
from tests.shops import (
    AS_REPLICA,
    PARTITIONED,
    also_on_a_query,
    assert_exact,
    at_each_read,
    follows,
    health_of,
    sell,
)


@also_on_a_query
def test_writes_behind_the_triggers_back_are_found(shop, mined):
    model = mined("ab a")
    (trigger,) = shop.execute("SELECT min(tgname::text) FROM pg_trigger").fetchone()
    off, write = "ALTER TABLE sales DISABLE TRIGGER USER", "UPDATE sales SET item = item || 'x'"
    renames = ("item TO aside", "sku TO item", "aside TO sku")
    swap = "; ".join(f"ALTER TABLE sales RENAME {each}" for each in renames)
    for change, reason in [
        (f"{off}; {write}", "triggers on public.sales were disabled"),
        (f"{off}; {write}; ALTER TABLE sales ENABLE TRIGGER USER", "disabled"),
        (f"{off}; {write}; ALTER TABLE sales ENABLE ALWAYS TRIGGER {trigger}", "disabled"),
        (f"DROP TRIGGER {trigger} ON sales; {write}", "disabled or replaced"),
        ("ALTER TABLE sales ALTER item TYPE text USING upper(item)", "public.sales.item was altered"),
        ("ALTER TABLE sales DROP item, ADD item text DEFAULT 'k'", "public.sales.item was altered"),
        (f"ALTER TABLE sales ADD sku text; {swap}; UPDATE sales SET sku = 's'; {swap}", "item was altered"),
        ("TRUNCATE sales", "public.sales was truncated"),
    ]:
        shop.execute(change)
        assert reason in health_of(model).reason
        follows(model, shop, "", because=reason)
        assert health_of(model).reason is None
        follows(
            model,
            shop,
            f"{AS_REPLICA}; INSERT INTO sales VALUES (3, md5(now()::text))",
        )


@also_on_a_query
def test_harmless_migrations_cost_nothing(shop, mined):
    model = mined("ab a")
    for change in (
        "ALTER TABLE sales ADD note text DEFAULT 'x'",
        "ALTER TABLE sales RENAME note TO remark",
        "GRANT SELECT ON sales TO PUBLIC; CREATE INDEX ON sales (item)",
        "VACUUM ANALYZE",
        "ALTER TABLE sales ALTER item SET DEFAULT 'x'",
        "ALTER TABLE sales ALTER item SET DEFAULT 'y', ALTER basket SET NOT NULL, ADD price numeric",
        "ALTER TABLE sales ALTER item DROP DEFAULT, ALTER basket SET STATISTICS 500",
        "GRANT UPDATE (item) ON sales TO PUBLIC",
        "ALTER TABLE sales DROP remark",
    ):
        follows(model, shop, change)


@also_on_a_query
def test_a_table_swapped_by_rename_takes_the_triggers_over(shop, mined):
    model = mined("ab a")
    swap = """
        CREATE TABLE rebuilt AS SELECT 'c' AS item, 7 AS basket;
        ALTER TABLE sales RENAME TO old; ALTER TABLE rebuilt RENAME TO sales
    """
    follows(model, shop, swap, because="public.sales was replaced")
    follows(model, shop, "INSERT INTO sales VALUES ('d', 7), ('d', 8)")
    assert shop.execute("SELECT DISTINCT tgrelid::regclass::text FROM pg_trigger").fetchall() == [("sales",)]


def test_a_repair_gives_up_on_what_undoes_it(shop, mined):
    model = mined("ab a")
    shop.execute("""
        CREATE FUNCTION undo() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
            IF EXISTS (SELECT FROM pg_trigger WHERE tgenabled = 'A') THEN
                ALTER TABLE public.sales DISABLE TRIGGER USER;
            END IF;
        END $$;
        CREATE EVENT TRIGGER undo ON ddl_command_end WHEN TAG IN ('ALTER TABLE') EXECUTE FUNCTION undo();
        ALTER TABLE sales DISABLE TRIGGER USER
    """)
    with pytest.raises(incdb.Error, match="keeps disabling"):
        model.refresh()


@also_on_a_query
def test_a_retyped_key_is_followed_in_connections_that_stay_open(shop, mined, role):
    model, worker = mined("ab a"), role("worker")
    model.grant(worker.name, worker=True)
    follows(model, shop, "INSERT INTO sales VALUES (3, 'a'); UPDATE sales SET item = 'c' WHERE basket = 3")
    tids = "SELECT basket, tid FROM incdb.baskets WHERE basket IN ('1', '2') ORDER BY 1"
    before = shop.execute(tids).fetchall()
    with incdb.connect(worker.url) as working:
        for kind, key in [("bigint", 2**40), ("numeric", 2.5), ("text", "'x'")]:
            retype = f"ALTER TABLE sales ALTER basket TYPE {kind}; INSERT INTO sales VALUES ({key}, 'a')"
            follows(working, shop, retype, because="public.sales.basket was altered")
            follows(working, shop, f"INSERT INTO sales VALUES ({key}, 'b'), ('1', '{kind}')")
            follows(working, shop, f"UPDATE sales SET item = 'e' WHERE basket = {key}")
    assert shop.execute(tids).fetchall() == before
    retype = "ALTER TABLE sales ALTER basket TYPE date USING date '2024-01-02' + length(basket)"
    follows(model, shop, f"DELETE FROM sales WHERE item = 'c'; {retype}", because="altered")
    shop.execute(
        "BEGIN; SET LOCAL DateStyle = 'SQL, DMY'; INSERT INTO sales VALUES ('2024-01-03', 'z'); COMMIT"
    )
    follows(model, shop, "")


@also_on_a_query
def test_a_renamed_or_dropped_column_fails_no_sale_and_is_explained(shop, mined, source):
    model = mined("ab a", where="item <> 'x y'")
    shown = "public.sales" if source == "sales" else f"'{source}'"
    again = f"incdb attach {shown} --basket basket --item item --where 'item <> "
    for change, undo, cause in [
        ("RENAME basket TO receipt", "RENAME receipt TO basket", "column basket of public.sales was renamed"),
        ("DROP item", "ADD item text DEFAULT 'k'", "column item of public.sales was renamed or dropped"),
    ]:
        shop.execute(f"INSERT INTO sales VALUES (3); ALTER TABLE sales {change}")
        shop.execute("INSERT INTO sales VALUES (4)")
        shop.execute("DELETE FROM sales WHERE ctid = (SELECT min(ctid) FROM sales)")
        with pytest.raises(incdb.Error, match=cause) as refusal:
            model.refresh()
        assert again in str(refusal.value)
        assert health_of(model).problem == str(refusal.value)
        follows(model, shop, f"ALTER TABLE sales {undo}", because="column")
    shop.execute("DROP TABLE sales")
    with pytest.raises(incdb.Error, match=r"public\.sales no longer exists"):
        model.refresh()
    assert "no longer exists" in health_of(model).problem


def test_a_renamed_or_damaged_model_fails_no_sale(url, shop, mined):
    mined("ab a")
    with incdb.connect(url, "renamed") as model:
        shop.execute("ALTER SCHEMA incdb RENAME TO renamed; INSERT INTO sales VALUES (3, 'a')")
        model.upgrade()
        follows(model, shop, "", because="")
        follows(model, shop, "INSERT INTO sales VALUES (4, 'a')")
    shop.execute("DROP TABLE renamed.change CASCADE")
    assert shop.execute("DELETE FROM sales").rowcount == 5


@also_on_a_query
def test_a_worker_without_the_rights_to_repair_names_the_owners_command(shop, mined, role, command_line):
    model, worker = mined("ab a"), role("worker")
    model.grant(worker.name, worker=True)
    shop.execute("ALTER TABLE sales DISABLE TRIGGER USER; DELETE FROM sales WHERE item = 'b'")
    refused = command_line("--db", worker.url, "refresh")
    assert refused.code == 1
    assert "Run `incdb refresh` once as the owner" in refused.err
    follows(model, shop, "", because="disabled")
    with incdb.connect(worker.url) as working:
        follows(working, shop, "TRUNCATE sales", because="truncated")


@pytest.mark.parametrize("key", ["word", "product"])
@also_on_a_query
def test_renamed_labels_are_followed(shop, model, key, source):
    shop.execute(f"""
        CREATE TYPE word AS ENUM ('a', 'b');
        CREATE DOMAIN product AS word;
        CREATE TABLE sales (basket {key}, item product);
        INSERT INTO sales VALUES ('a', 'a'), ('a', 'b'), ('b', 'a')
    """)
    model.attach(source, basket="basket", item="item")
    follows(model, shop, "ALTER TYPE word ADD VALUE 'c'")
    with at_each_read(lambda _: None) as reads:
        follows(model, shop, "INSERT INTO sales VALUES ('b', 'b')")
    assert "CROSS JOIN LATERAL" in reads[0], "the basket is looked up, with no scan"
    with psycopg.connect(shop.info.dsn, password=shop.info.password) as slow:
        slow.execute("INSERT INTO sales VALUES ('a', 'c')")
        follows(model, shop, "ALTER TYPE word RENAME VALUE 'a' TO 'z'", because="label 'a' of public.word")
    follows(model, shop, "", because="a logged key does not fit")
    follows(model, shop, "ALTER TYPE word RENAME TO term; INSERT INTO sales VALUES ('c', 'c')", because="")


@pytest.mark.parametrize("in_parts", [False, True])
@also_on_a_query
def test_a_restored_model_keeps_its_backlog(url, shop, mined, pg_bin, tmp_path, in_parts):
    model = mined("ab", names="sales(item,item)")
    sell(shop, "c", first=2)
    dump = tmp_path / "dump"
    subprocess.run([pg_bin / "pg_dump", "--format=custom", "--file", dump, url], check=True)
    shop.execute("DROP SCHEMA incdb CASCADE; DROP TABLE sales")
    for options in [["--schema-only"], ["--data-only", "--disable-triggers"]] if in_parts else [[]]:
        subprocess.run(
            [pg_bin / "pg_restore", "--exit-on-error", "--dbname", url, *options, dump], check=True
        )
    follows(model, shop, "INSERT INTO sales VALUES (3, 'a')", because="restored")
    follows(model, shop, f"{AS_REPLICA}; INSERT INTO sales VALUES (4, 'a')")
    assert shop.execute("SELECT support FROM incdb.frequent_itemsets WHERE items = '{a,b}'").fetchone() == (
        0.25,
    )


def test_what_cannot_be_followed_is_an_error_at_attach_and_later(shop, model):
    shop.execute(
        f"{PARTITIONED}; CREATE FOREIGN DATA WRAPPER none; CREATE SERVER far FOREIGN DATA WRAPPER none"
    )
    shop.execute(
        "CREATE TABLE plain AS TABLE sales; CREATE INDEX ON plain (basket); CREATE INDEX ON sales (basket)"
    )
    for source, change, undo, cause in [
        ("plain", "CREATE TABLE kid () INHERITS (plain)", "DROP TABLE kid", "inheritance child public.kid"),
        ("plain", "ALTER TABLE plain SET UNLOGGED", "ALTER TABLE plain SET LOGGED", "unlogged"),
        (
            "sales",
            "CREATE FOREIGN TABLE away PARTITION OF sales DEFAULT SERVER far",
            "DROP FOREIGN TABLE away",
            "public.away is a foreign table",
        ),
    ]:
        shop.execute(change)
        with pytest.raises(incdb.Error, match=cause):
            model.attach(source, basket="basket", item="item")
        shop.execute(undo)
        model.attach(source, basket="basket", item="item")
        shop.execute(change)
        with pytest.raises(incdb.Error, match=cause):
            model.refresh()
        shop.execute(undo)
        model.refresh()
        assert_exact(shop)
        model.detach()


@also_on_a_query
def test_rows_hidden_by_row_level_security_are_an_error(shop, mined, role):
    model, worker = mined("ab a"), role("worker")
    model.grant(worker.name, worker=True)
    shop.execute(
        "ALTER TABLE sales ENABLE ROW LEVEL SECURITY; CREATE POLICY some_rows ON sales USING (item = 'a')"
    )
    with incdb.connect(worker.url) as working:
        for key in (1, 2):
            sell(shop, "c", first=key)
            with pytest.raises(incdb.Error, match="row-level security"):
                working.refresh()
            follows(model, shop, "")


def test_a_worker_follows_a_model_that_was_attached_anew(url, shop, mined):
    model = mined("ab a")
    with incdb.connect(url) as other:
        other.detach()
        shop.execute("ALTER TABLE sales RENAME TO lines")
        other.attach("lines", basket="item", item="basket")
    follows(model, shop, "INSERT INTO lines VALUES (3, 'b')", "SELECT item, basket FROM lines")


@also_on_a_query
def test_a_new_icu_has_the_keys_hashed_again(shop, model, source):
    """Another ICU is staged: the digests, the recorded version and the stamp are all from before it."""
    try:
        shop.execute(
            "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
        )
    except psycopg.Error:
        pytest.skip("this server has no ICU")
    shop.execute("CREATE TABLE sales (basket text COLLATE blind, item text)")
    shop.execute("INSERT INTO sales VALUES ('x', 'a'), ('y', 'a')")
    model.attach(source, basket="basket", item="item")
    other_digests = "UPDATE incdb.basket SET digest = digest + 1"
    shop.execute(f"""{other_digests};
        UPDATE incdb.source
        SET fingerprint = replace(fingerprint::text, collversion, 'old')::jsonb || '{{"stamp": ""}}'
        FROM pg_collation WHERE collname = 'blind'
    """)
    assert follows(model, shop, "INSERT INTO sales VALUES ('x', 'b')", because="ICU").updated == 1
    assert follows(model, shop, "INSERT INTO sales VALUES ('x', 'c')").updated == 1

    # What format 0001 could be left with.
    shop.execute(f"{other_digests}; INSERT INTO sales VALUES ('y', 'b')")
    assert model.refresh().baskets == 3
    assert model.verify()
    model.refresh(full=True)
    assert_exact(shop)
    assert model.verify() == []


def test_an_upgrade_replaces_the_triggers_function_without_comparing_the_source(shop, mined):
    model = mined("ab a")
    function = "SELECT pg_get_functiondef(tgfoid) FROM pg_trigger LIMIT 1"
    [(current,)] = shop.execute(function)
    shop.execute(current.replace("DECLARE", "DECLARE older int;", 1))
    model.upgrade()
    assert shop.execute(function).fetchone() == (current,)
    follows(model, shop, "INSERT INTO sales VALUES (3, 'a')")


def test_a_triggers_function_that_differs_only_in_layout_needs_no_repair(shop, mined, role):
    model, worker = mined("ab a"), role("worker")
    model.grant(worker.name, worker=True)
    [(current,)] = shop.execute("SELECT pg_get_functiondef(tgfoid) FROM pg_trigger LIMIT 1")
    with incdb.connect(worker.url) as working:
        follows(working, shop, current.replace("DECLARE", "-- An older comment.\n  DECLARE", 1))
