"""`watch` keeps a model current, sits out trouble that passes, and stops when told."""

import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

import incdb
from incdb.postgres.database import Limits
from tests.conftest import create_sales
from tests.processes import Process, eventually
from tests.shops import also_on_a_query, in_background, until


@contextmanager
def watching(url, **limits):
    """Yields the list of the refreshes reported so far. The watcher's error, if any, is raised at the end."""
    seen, stop = [], threading.Event()
    with incdb.connect(url) as model, ThreadPoolExecutor(1) as thread:
        model.db.limits = Limits(idle_refresh_seconds=0.1, **limits)
        running = thread.submit(model.watch, seen.append, stop)
        try:
            yield seen
        finally:
            stop.set()
            running.result()


def status(shop, column):
    return shop.execute(f"SELECT {column} FROM incdb.status").fetchone()[0]


def test_each_change_is_reported_once_and_idling_leaves_no_history(shop, url, mined):
    mined("ab a")
    with watching(url) as seen:
        shop.execute("INSERT INTO sales VALUES (3, 'a'), (2, 'b')")
        eventually(lambda: seen)
        for _ in range(2):
            date = status(shop, "knowledge_date")
            eventually(lambda date=date: status(shop, "knowledge_date") > date)
    assert [(done.added, done.updated) for done in seen] == [(1, 1)]
    assert shop.execute("SELECT added FROM incdb.refreshes ORDER BY id").fetchall() == [(2,), (1,)]


def test_a_change_that_fires_no_trigger_is_noticed(shop, url, mined):
    mined("ab a")
    with watching(url) as seen:
        shop.execute("""
            ALTER TABLE sales DISABLE TRIGGER ALL;
            DELETE FROM sales WHERE basket = 1;
            ALTER TABLE sales ENABLE TRIGGER ALL
        """)
        eventually(lambda: seen)
    assert seen[0].deleted == 1 and seen[0].reason


def test_baskets_age_with_an_empty_log(shop, url, model):
    shop.execute("CREATE TABLE sales (basket int, item text, at timestamptz)")
    model.attach("sales", "basket", "item", time="at", window="1 day")
    shop.execute("INSERT INTO sales VALUES (1, 'a', now()), (2, 'b', now() - interval '23 hours')")
    assert model.refresh().baskets == 2
    with watching(url) as seen:
        # Two hours pass for the second basket, and nothing is logged.
        shop.execute("""
            LOCK incdb.turn;
            UPDATE sales SET at = at - interval '2 hours' WHERE basket = 2;
            UPDATE incdb.basket SET oldest = oldest - interval '2 hours' WHERE basket = '2';
            DELETE FROM incdb.change
        """)
        eventually(lambda: seen)
    assert (seen[0].deleted, seen[0].reason, status(shop, "baskets")) == (1, None, 1)


def test_an_open_sale_that_holds_up_a_repair_does_not_end_the_watch(shop, url, mined, caplog):
    mined("ab")
    shop.execute("ALTER TABLE sales DISABLE TRIGGER ALL")
    with psycopg.connect(url) as checkout:
        checkout.execute("INSERT INTO sales VALUES (2, 'a')")
        with watching(url, lock_wait_seconds=0) as seen:
            eventually(lambda: "Trying again" in caplog.text)
            checkout.commit()
            eventually(lambda: seen)
    assert seen[0].added == 1


@also_on_a_query
def test_watch_waits_while_a_migration_has_the_source_away(shop, url, model, source, caplog):
    create_sales(shop, "ab")
    model.attach(source, "basket", "item")
    with watching(url) as seen:
        for away, back, cause in (
            ("RENAME TO old", "CREATE TABLE sales AS TABLE old", "public.sales no longer exists"),
            ("DROP item", "ALTER TABLE sales ADD item text", "column item of public.sales"),
        ):
            shop.execute(f"ALTER TABLE sales {away}")
            eventually(lambda cause=cause: cause in caplog.text)
            assert model.status().health == "broken"
            seen.clear()
            shop.execute(f"{back}; INSERT INTO sales VALUES (2, 'a')")
            eventually(lambda: seen)
            assert (model.status().health, model.verify()) == ("ok", [])


def test_a_detached_model_ends_the_watch(url, mined, caplog):
    model = mined("ab")
    with incdb.connect(url) as other, caplog.at_level("INFO", "incdb"):
        running = in_background(other.watch)
        eventually(lambda: "Watching" in caplog.text)
        model.detach()
        with pytest.raises(incdb.Error, match="There is no model"):
            running.result(60)


def test_a_second_watcher_stands_by_and_takes_over(shop, url, mined):
    mined("a")
    with watching(url) as second:
        with watching(url) as first:
            for basket in range(2, 8):
                shop.execute("INSERT INTO sales VALUES (%s, 'a')", [basket])
                eventually(lambda basket=basket: status(shop, "baskets") == basket)
        shop.execute("INSERT INTO sales VALUES (8, 'a')")
        eventually(lambda: status(shop, "baskets") == 8)
    assert sum(done.added for done in first + second) == 7


def test_watch_sits_out_a_dropped_connection_a_restart_and_a_crash(own_server, caplog):
    server = own_server()

    def sell_and_see(basket, first=""):
        with psycopg.connect(server.url, autocommit=True) as shop:
            shop.execute(f"{first}; INSERT INTO sales VALUES ({basket}, 'a'), ({basket}, 'b')")
            eventually(lambda: status(shop, "baskets") == basket)

    with psycopg.connect(server.url, autocommit=True) as shop, incdb.connect(server.url) as model:
        create_sales(shop, "ab")
        model.attach("sales", "basket", "item")
    with watching(server.url):
        sell_and_see(2)
        sell_and_see(
            3, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'incdb'"
        )
        for basket, go_down in ((4, server.stop), (5, server.crash)):
            caplog.clear()
            go_down()
            eventually(lambda: len(re.findall("Trying again", caplog.text)) >= 3)
            server.start()
            sell_and_see(basket)
            assert re.findall(r"Trying again in (\S+) s", caplog.text)[:3] == ["0.1", "0.2", "0.4"]
    with incdb.connect(server.url) as model:
        assert model.verify() == []


def test_the_command_logs_a_line_per_refresh_and_stops_on_sigterm(shop, url, mined):
    mined("ab")
    secret = shop.info.password or "hunter2"
    with Process(make_conninfo(url, password=secret), "watch") as worker:
        shop.execute("INSERT INTO sales VALUES (2, 'a')")
        eventually(lambda: worker.out or worker.check_running())
        assert worker.end(signal.SIGTERM) == 0
    [line] = worker.out
    assert re.match(r"\d{4}-\d\d-\d\d \S+ 1 baskets? added", line)
    assert secret not in line + "".join(worker.err)


def test_sigterm_does_not_wait_for_a_stuck_refresh(shop, url, mined):
    model = mined("ab")
    shop.execute("INSERT INTO sales VALUES (2, 'a')")
    with psycopg.connect(url) as migration:
        migration.execute("LOCK sales")
        with Process(url, "watch") as worker:
            eventually(lambda: "turn" in worker.locks(shop) or worker.check_running())
            assert worker.end(signal.SIGTERM) == 0
    assert model.refresh().added == 1


@pytest.mark.parametrize("command", ["watch", "status", "verify", "upgrade", "grant public"])
def test_no_failure_shows_the_password(command_line, tmp_path, command):
    for url in (
        f"postgresql://me:hunter2@/shop?host={tmp_path}",
        f"host={tmp_path} password=hunter2",
        f"host={tmp_path} password='hunter2",
        f"postgresql://me:hunter2%zz@/shop?host={tmp_path}",
    ):
        result = command_line("--db", url, *command.split())
        assert result.code and result.err and "hunter2" not in result.out + result.err


@also_on_a_query
def test_a_standby_can_be_checked_and_is_watched_once_promoted(own_server, caplog, source):
    server = own_server()
    with psycopg.connect(server.url, autocommit=True) as shop, incdb.connect(server.url) as model:
        create_sales(shop, "ab")
        model.attach(source, "basket", "item")
        shop.execute("INSERT INTO sales VALUES (2, 'a'); ALTER TABLE sales ADD note text")
    server.stop()
    (server.folder / "standby.signal").touch()
    server.start()
    with watching(server.url), psycopg.connect(server.url, autocommit=True) as shop:
        with incdb.connect(server.url) as model:
            assert (model.verify(), model.status().pending, len(model.rules())) == ([], 1, 2)
        eventually(lambda: "Trying again" in caplog.text)
        shop.execute("SELECT pg_promote(false)")
        eventually(lambda: status(shop, "baskets") == 2)


def test_no_serializable_sale_fails_for_a_watcher(shop, url, mined):
    mined("ab")
    shop.execute("CREATE TABLE products AS SELECT 0 AS stock")
    shop.execute(f"ALTER DATABASE {shop.info.dbname} SET default_transaction_isolation = serializable")
    with watching(url), psycopg.connect(url) as till, psycopg.connect(url, autocommit=True) as warehouse:
        for basket in range(2, 8):
            till.execute("TABLE products")
            warehouse.execute("UPDATE products SET stock = stock + 1")
            till.execute("INSERT INTO sales VALUES (%s, 'a')", [basket])
            till.execute("SELECT pg_sleep(0.12)")
            till.commit()
        eventually(lambda: status(shop, "baskets") == 7)


def test_attach_takes_no_predicate_lock_on_the_shop(shop, url, model):
    create_sales(shop, "ab a")
    shop.execute(f"ALTER DATABASE {shop.info.dbname} SET default_transaction_isolation = serializable")
    with psycopg.connect(url) as report:
        # Such locks last for as long as a serializable transaction that overlaps them.
        report.execute("SELECT 1")
        attaching = in_background(model.attach, "sales", "basket", "item")
        until(
            shop,
            "SELECT FROM pg_stat_progress_create_index WHERE phase ~ 'old' AND datname = current_database()",
        )
        locks = shop.execute(
            "SELECT FROM pg_locks WHERE mode = 'SIReadLock' AND relation = 'sales'::regclass"
        )
    assert (locks.rowcount, attaching.result().baskets) == (0, 2)


def test_watch_waits_for_a_bad_row_to_be_corrected(shop, url, mined, caplog):
    model = mined("ab a", value="12 / basket")
    with watching(url) as seen:
        shop.execute("INSERT INTO sales VALUES (0, 'a'), (3, 'a')")
        eventually(lambda: "basket '0'" in caplog.text)
        assert model.status().health == "broken"
        shop.execute("DELETE FROM sales WHERE basket = 0")
        eventually(lambda: seen)
    assert (seen[0].added, model.value_of(["a"]), model.status().health) == (1, 22, "ok")
