"""`status`, and the views `status`, `changes` and `refreshes`."""

import json
from datetime import timedelta

import pytest


def rows(shop, query):
    return shop.execute(query).fetchall()


def test_the_views_show_a_change_waiting_and_then_folded_in(shop, mined):
    model = mined("abc ab c d", min_count=2)
    shop.execute("INSERT INTO sales VALUES (5, 'a')")
    shop.execute("UPDATE sales SET item = 'a' WHERE basket = 3")
    shop.execute("DELETE FROM sales WHERE basket = 4")
    log = rows(shop, "SELECT basket, action FROM incdb.changes ORDER BY changed_at")
    assert log == [("5", "insert"), ("3", "update"), ("4", "delete")]
    sizes = "SELECT baskets, items, itemsets, min_count, min_support, pending FROM incdb.status"
    assert rows(shop, sizes) == [(4, 4, 5, 2, 0.5, 3)]
    done = model.refresh()
    assert rows(shop, sizes) == [(4, 3, 4, 2, 0.5, 0)]
    assert rows(shop, "SELECT * FROM incdb.changes") == []
    assert rows(shop, "SELECT * FROM incdb.refreshes ORDER BY id")[1] == (
        (2, done.knowledge_date, 1, 1, 1, done.duration, None)
    )
    assert model.status().knowledge_date == done.knowledge_date


def test_a_compound_key_reads_the_same_in_the_log_and_in_baskets(shop, model):
    shop.execute("CREATE TABLE sales (store text, receipt int, item text)")
    model.attach("sales", ["store", "receipt"], "item")
    shop.execute("""INSERT INTO sales VALUES ('the "big", one', 7, 'a')""")
    logged = rows(shop, "SELECT basket FROM incdb.changes")
    model.refresh()
    assert logged == rows(shop, "SELECT basket FROM incdb.baskets") == [('("the ""big"", one",7)',)]


def test_slack_below_the_floor_is_not_counted(shop, mined):
    model = mined("ab " * 19 + "a " * 21, min_support=0.5)
    assert rows(shop, "SELECT count(*) FROM incdb.itemset") == [(3,)]
    found = model.status()
    assert (found.itemsets, found.min_count, found.floor) == (2, 20, "min_support")


def test_an_empty_model_has_a_status(mined, cli):
    mined("")
    assert json.loads(cli("status", "--json").out)["min_support"] is None
    assert cli("status", "--max-lag", "0").code == 0


def test_lag_is_the_age_of_the_oldest_change_and_not_of_the_last_refresh(shop, mined, cli):
    model = mined("ab")
    shop.execute("UPDATE incdb.model SET knowledge_date = now() - interval '1 day'")
    assert model.status().lag == timedelta(0)
    shop.execute("INSERT INTO sales VALUES (2, 'a')")
    shop.execute("UPDATE incdb.change SET changed_at = now() - interval '1 hour'")
    shop.execute("INSERT INTO sales VALUES (3, 'a')")
    late = cli("status", "--json", "--max-lag", "5min")
    assert (late.code, "more than 5min" in late.err) == (1, True)
    assert 3600 <= json.loads(late.out)["lag"] < 7200
    assert cli("status", "--max-lag", "2 hours").code == 0
    model.refresh()
    assert cli("status", "--max-lag", "5min").code == 0


def test_a_basket_that_has_left_the_window_counts_as_lag(shop, model):
    shop.execute("CREATE TABLE sales AS SELECT 1 AS basket, 'a' AS item, now() AS at")
    shop.execute("INSERT INTO sales VALUES (2, 'a', 'infinity')")
    model.attach("sales", "basket", "item", time="at", window="24 hours")
    shop.execute("UPDATE incdb.model SET knowledge_date = now() - interval '5 hours'")
    assert model.status().lag == timedelta(0)
    shop.execute("UPDATE incdb.basket SET oldest = oldest - interval '26 hours'")
    assert timedelta(hours=2) <= model.status().lag < timedelta(hours=3)
    shop.execute("DELETE FROM sales WHERE basket = 1")
    model.refresh()
    assert model.status().lag == timedelta(0)


@pytest.mark.parametrize("lag", ["soon", "-5min", "", "99999999999 years", "170000000 years"])
def test_a_lag_that_is_no_length_of_time_is_wrong_usage(cli, lag):
    result = cli("status", f"--max-lag={lag}")
    assert (result.code, result.out, "such as 30s" in result.err) == (2, "", True)


def test_health_goes_from_ok_to_stale_to_broken(shop, mined, cli):
    model = mined("ab")
    assert model.status().health == "ok"
    shop.execute("UPDATE incdb.model SET knowledge_date = now() - interval '1 hour'")
    shop.execute("ALTER TABLE sales DISABLE TRIGGER ALL")
    assert "stale; the next refresh compares the whole source" in cli("status").out
    assert cli("status", "--max-lag", "5min").code == 1
    model.refresh()
    assert model.status().health == "ok"
    shop.execute("ALTER TABLE sales RENAME item TO sku")
    broken = cli("status", "--json")
    assert (broken.code, json.loads(broken.out)["health"]) == (1, "broken")
    assert "incdb attach" in broken.err


def test_status_names_slow_tables_and_counts_baskets_left_out(shop, model, cli):
    shop.execute("""
        CREATE TABLE lines AS SELECT * FROM (VALUES (1, 1), (1, 2), (2, 1)) AS line (basket, sku);
        CREATE TABLE products AS SELECT * FROM (VALUES (1, 'a'), (2, 'b')) AS product (sku, class);
        CREATE VIEW sales AS SELECT basket, class FROM lines JOIN products USING (sku)
    """)
    model.attach("sales", "basket", "class", key="lines.basket", max_basket_size=1)
    found = model.status()
    assert (found.baskets, found.left_out, found.slow_tables) == (1, 1, ["public.products"])
    shown = cli("status").out
    assert "1 more, larger than --max-basket-size" in shown and "public.products" in shown


def test_a_pinned_floor_that_no_longer_fits_is_broken_until_it_is_raised(
    shop, mined, cli, role, command_line
):
    model, worker, reader = mined("ab", min_count=1), role("worker"), role("reader")
    model.grant(worker.name, worker=True)
    model.grant(reader.name)
    assert command_line("--db", reader.url, "refresh").code == 1
    assert model.status().health == "ok"
    shop.execute("INSERT INTO sales SELECT 2, n FROM generate_series(1, 40) AS n")
    failed = command_line("--db", worker.url, "refresh")
    shown = cli("status", "--json")
    assert (failed.code, shown.code, json.loads(shown.out)["health"]) == (1, 1, "broken")
    assert "incdb set" in failed.err and failed.err in shown.err
    model.set(min_count=2)
    assert model.status().health == "ok"
    assert model.refresh().added == 1


@pytest.mark.parametrize("command", ["refresh", "watch"])
def test_a_publication_of_all_tables_is_broken_until_a_refresh_succeeds(shop, mined, cli, command):
    model = mined("ab")
    shop.execute("INSERT INTO sales VALUES (2, 'a'); CREATE PUBLICATION everything FOR ALL TABLES")
    for done in (cli(command), cli("status")):
        assert (done.code, "lists the shop's tables by name" in done.err) == (1, True)
        assert "REPLICA IDENTITY" not in done.err
    shop.execute("DROP PUBLICATION everything")
    model.refresh()
    assert model.status().health == "ok"


def test_the_output_settings_change_nothing(shop, mined, cli):
    mined("ab")
    shop.execute(
        "INSERT INTO sales VALUES (2, 'a'); UPDATE incdb.change SET changed_at = now() - interval '1 day'"
    )
    usual = json.loads(cli("status", "--json").out)
    for setting in ("IntervalStyle = iso_8601", "IntervalStyle = sql_standard", "DateStyle = 'SQL, DMY'"):
        shop.execute(f"ALTER DATABASE {shop.info.dbname} SET {setting}")
        done = cli("status", "--json", "--max-lag", "2 days")
        assert json.loads(done.out) == usual | {"lag": pytest.approx(86_400, rel=0.01)}
        assert done.code == 0


def test_status_shows_the_definition_and_each_lengths_floor(shop, mined, cli):
    model = mined("abcd abcd ab", where="item <> 'x'")
    assert "incdb attach public.sales --basket basket --item item --where" in cli("status").out
    assert (model.status().floors, "by length" in cli("status").out) == ({1: 1}, False)
    shop.execute("UPDATE incdb.level SET floors = '{1,1,2,3}'")
    assert model.status().floors == {1: 1, 2: 1, 3: 1, 4: 2, 5: 3}
    assert "1 up to 3 items, 2 up to 4 items, 3 for longer itemsets" in cli("status").out


def test_a_window_that_leaves_no_basket_says_when_the_newest_sale_was(shop, model, cli):
    shop.execute("CREATE TABLE sales AS SELECT 1 AS basket, 'a' AS item, timestamp '2011-12-09 12:50' AS at")
    shop.execute("INSERT INTO sales VALUES (2, 'test', now())")
    model.attach("sales", "basket", "item", where="item <> 'test'", time="at", window="90 days")
    shown = cli("status")
    assert (shown.code, "the newest is from 2011-12-09 12:50:00" in shown.err) == (0, True)
    shop.execute("INSERT INTO sales VALUES (3, 'a', now())")
    assert model.status().warnings == []


def test_status_lists_the_levels(shop, mined, cli):
    shop.execute("CREATE TABLE kinds AS SELECT 'a' AS item, 'fruit' AS aisle")
    model = mined("ab b", categories="kinds(item, aisle)")
    assert [vars(level) for level in model.status().levels] == [
        {"name": "aisle", "baskets": 1, "categories": 1, "min_count": 1}
    ]
    assert "aisle: 1 category in 1 basket, floor 1" in cli("status").out
    shop.execute("INSERT INTO kinds VALUES ('b', 'bread'); UPDATE incdb.incdb_version SET scripts = ''")
    assert rows(shop, "SELECT basket, action FROM incdb.changes") == [(None, "category")]
    assert model.upgrade()
    model.refresh()
    model.create_view("aisles", level="aisle", materialized=True)
    assert (rows(shop, "SELECT count(*) FROM incdb.aisles"), model.verify()) == ([(2,)], [])
    model.detach()
    assert rows(shop, "SELECT FROM pg_trigger WHERE NOT tgisinternal") == []


@pytest.fixture
def read_status(shop, model, role, command_line):
    """`status --max-lag` as a plain reader: its exit code, the health, and all that it printed."""
    shop.execute("""
        CREATE TABLE sales AS SELECT 'secret' AS basket, 'a' AS item, 1 AS price;
        CREATE TABLE kinds AS SELECT 'a' AS item, 'fruit' AS aisle
    """)
    reader = role("reader")
    model.attach("sales", "basket", "item", value="1 / price", categories="kinds(item, aisle)")
    model.grant(reader.name)

    def read():
        done = command_line("--db", reader.url, "status", "--json", "--max-lag", "5min")
        assert "secret" not in done.out + done.err and "sales" not in done.out + done.err
        return done.code, json.loads(done.out)["health"]

    return read


def test_a_plain_reader_sees_at_once_that_the_source_is_gone(shop, model, read_status):
    assert read_status() == (0, "ok")
    for there in ("sales RENAME", "sales RENAME item", "sales RENAME price", "kinds RENAME aisle"):
        table, _, column = there.partition(" RENAME")
        shop.execute(f"ALTER TABLE {there} TO away")
        assert read_status() == (1, "broken"), there
        shop.execute(
            f"ALTER TABLE {table} RENAME away TO {column}" if column else "ALTER TABLE away RENAME TO sales"
        )
        assert read_status() == (0, "unknown")
        model.refresh()
        assert read_status() == (0, "ok")
    shop.execute("DROP TABLE sales")
    assert read_status() == (1, "broken")


@pytest.mark.parametrize("fault", ["UPDATE sales SET price = 0", "ALTER TABLE sales SET UNLOGGED"])
def test_a_plain_reader_sees_that_a_refresh_failed_but_not_why(shop, cli, read_status, fault):
    shop.execute(fault)
    assert (cli("refresh").code, read_status()) == (1, (1, "broken"))


def test_a_plain_readers_lag_counts_what_no_trigger_logged(shop, read_status):
    shop.execute("UPDATE incdb.model SET knowledge_date = now() - interval '1 hour'")
    assert read_status() == (0, "ok")
    shop.execute("SELECT nextval('incdb.missed')")
    assert read_status() == (1, "stale")
    shop.execute("ALTER TABLE sales DISABLE TRIGGER ALL")
    assert read_status() == (1, "unknown")


def test_health_needs_no_right_but_to_call_it(shop, mined, role):
    mined("ab")
    name = role("monitor").name
    shop.execute(f"GRANT USAGE ON SCHEMA incdb TO {name}; GRANT EXECUTE ON FUNCTION incdb._health TO {name}")
    shop.execute(f"SET ROLE {name}")
    assert rows(shop, "SELECT health FROM incdb._health()") == [("ok",)]
