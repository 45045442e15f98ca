"""No migration waits for a long read or a frozen worker, and the read still gets done."""

import psycopg
import pytest

import incdb
from incdb.capture import Capture, locks
from incdb.postgres.database import Limits
from tests.conftest import create_sales
from tests.shops import (
    PARTITIONED,
    also_on_a_query,
    assert_exact,
    at_each_read,
    follows,
    in_background,
    sell,
    until,
)

# A read that takes for as long as the test holds an advisory lock.
GATE = """
    CREATE FUNCTION gate(int) RETURNS bool IMMUTABLE LANGUAGE plpgsql
    AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN true; END';
    SET lock_timeout = '30s'
"""
HERE = "database = (SELECT oid FROM pg_database WHERE datname = current_database())"
AT_THE_GATE = f"""
    SELECT FROM pg_locks WHERE locktype = 'advisory' AND NOT granted AND {HERE}
        AND waitstart > %s AND waitstart < clock_timestamp() - interval '0.1 s'
"""
SOURCE_IS_FREE = (
    f"SELECT WHERE NOT EXISTS (SELECT FROM pg_locks WHERE relation = 'sales'::regclass AND {HERE})"
)
LARGE_BASKET = "INSERT INTO sales SELECT 9, repeat('x', 1000) FROM generate_series(1, 20000)"


def migrate_during(shop, job, migrations):
    """Run each migration while the job is stuck in a read that it could not finish by itself."""
    shop.execute("SELECT pg_advisory_lock(1)")
    since = "-infinity"
    running = in_background(job)
    for migration in migrations:
        until(shop, AT_THE_GATE % f"'{since}'")
        [(since,)] = shop.execute("SELECT now()")
        shop.execute(migration)
    shop.execute("SELECT pg_advisory_unlock(1)")
    return running.result()


@pytest.mark.parametrize("source", ["sales", "sold", "(TABLE sales)"])
def test_every_long_read_gives_way_and_finishes(shop, model, source):
    create_sales(shop, "ab a")
    shop.execute(f"{GATE}; CREATE VIEW sold AS TABLE sales")
    twice = ["ALTER TABLE sales ADD note text", "ALTER TABLE sales DROP note"]

    def attach():
        return model.attach(source, basket="basket", item="item", where="gate(basket)", key="sales.basket")

    assert migrate_during(shop, attach, twice[:1]).baskets == 2
    shop.execute(twice[1])
    sell(shop, "c", first=3)
    assert (
        migrate_during(shop, model.refresh, ["ALTER TABLE sales ALTER item SET DEFAULT 'x'"]).reason is None
    )
    assert migrate_during(shop, model.verify, twice) == []
    sell(shop, "d", first=4)
    with at_each_read(lambda _: None) as reads:
        assert migrate_during(shop, lambda: model.refresh(full=True), twice).added == 1
    assert ["in_slices" in read for read in reads] == [False, False, source == "sales"]
    assert_exact(shop)


def test_a_table_is_read_in_slices_while_migrations_go_on(shop, model):
    model.db.limits = Limits(slices_after=0, slice_pages=1)
    shop.execute(
        f"{PARTITIONED}; INSERT INTO sales SELECT 1 + n % 2, n / 250 FROM generate_series(1, 999) AS n"
    )
    shop.execute("SET lock_timeout = '30s'")
    model.attach("sales", basket="basket", item="item", where="sales.item <> '3'")
    lines = "SELECT basket, item FROM sales WHERE item <> '3'"
    for migration, tries in [
        ("ALTER TABLE sales ADD other text DEFAULT 'o', ALTER item SET DEFAULT 'x'", 1),
        ("CREATE TABLE three PARTITION OF sales FOR VALUES FROM (3) TO (4)", 1),
        ("VACUUM FULL one", 2),
        ("ALTER TABLE sales ALTER item TYPE varchar", 2),
        ("ALTER TABLE sales DETACH PARTITION two", 2),
        ("ALTER TABLE sales RENAME item TO old; ALTER TABLE sales RENAME other TO item", 2),
    ]:
        with at_each_read(lambda number, now=migration: number == 0 and shop.execute(now)) as reads:
            model.refresh(full=True)
        assert [("in_slices" in read) for read in reads] == [True] * tries, migration
        assert_exact(shop, lines)
    follows(model, shop, "INSERT INTO sales (basket, item) VALUES (3, 'a')", lines)
    assert model.verify() == []


@also_on_a_query
def test_a_brief_read_sends_no_more_than_a_socket_takes(shop, mined):
    model = mined("ab a")
    with at_each_read(lambda _: None) as reads:
        follows(model, shop, LARGE_BASKET.replace("20000", "100"))
    assert "cancel_read" not in reads[-1]


@pytest.mark.parametrize("waiter", [False, True])
@also_on_a_query
def test_the_server_takes_the_source_from_a_worker_that_stops_reading(shop, mined, waiter):
    model = mined("ab a")
    model.db.limits = Limits(frozen_seconds=60 if waiter else 0.5, copy_chunk_bytes=1)
    shop.execute("ALTER TABLE sales SET (autovacuum_enabled = off)")  # Its lock would pass for the worker's.
    shop.execute(f"{LARGE_BASKET}; SET lock_timeout = '30s'")
    backends = []

    def take(chunks, _):
        backends.append(model.db.connection.info.backend_pid)
        next(chunks)
        if len(backends) == 1:
            until(shop, "SELECT FROM pg_stat_activity WHERE wait_event = 'ClientWrite'")
            shop.execute("ALTER TABLE sales ADD note text") if waiter else until(shop, SOURCE_IS_FREE)
        list(chunks)

    with pytest.raises(InterruptedError), Capture(model.db).turn(True, take):
        shop.execute("BEGIN; LOCK sales NOWAIT; COMMIT")
        raise InterruptedError
    assert backends[0] != backends[-1]


def test_the_server_takes_the_source_from_a_worker_that_stops_between_statements(shop, mined, monkeypatch):
    model = mined("ab a")
    sell(shop, "c", first=3)
    model.db.limits = Limits(frozen_seconds=0.2)
    with at_each_read(lambda _: until(shop, SOURCE_IS_FREE)), pytest.raises(incdb.ConnectionLost):
        model.refresh()
    model.db.limits = Limits()

    def stop_writes_and_freeze(*args, stop_writes=locks.stop_writes, **options):
        stop_writes(*args, **options)
        sell(shop, "d", first=4)

    shop.execute("SET lock_timeout = '30s'; ALTER TABLE sales DISABLE TRIGGER USER")
    with monkeypatch.context() as patch, pytest.raises(incdb.ConnectionLost):
        patch.setattr(locks, "stop_writes", stop_writes_and_freeze)
        model.refresh()
    assert follows(model, shop, "", because="disabled").added == 2


def test_the_build_of_the_index_gives_way_and_outlasts_the_databases_timeouts(url, shop, model):
    create_sales(shop, "ab a")
    shop.execute(f"ALTER DATABASE {shop.info.dbname} SET lock_timeout = '20ms'")
    shop.execute("SET lock_timeout = '30s'")
    building = """
        SELECT FROM pg_locks JOIN pg_stat_progress_create_index USING (pid)
        WHERE NOT granted AND datname = current_database()
    """
    with psycopg.connect(url) as report:
        report.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        attaching = in_background(model.attach, "sales", basket="basket", item="item")
        until(shop, f"{building} AND waitstart < now() - interval '0.1 s'")
        shop.execute("ALTER TABLE sales ADD note text")
    assert attaching.result().baskets == 2
    assert shop.execute("SELECT indisvalid FROM pg_index WHERE indrelid = 'sales'::regclass").fetchall() == [
        (True,)
    ]
