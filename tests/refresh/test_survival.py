"""Each refresh is applied whole or not at all, beside other workers, readers and a pooler."""

import os
import shutil
import signal
import subprocess
import tempfile
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

import incdb
from tests import oracle
from tests.conftest import create_sales
from tests.processes import Process, eventually
from tests.refresh.test_watch import status, watching

CHANGE = "INSERT INTO sales VALUES (4, 'a'), (4, 'c'), (3, 'b'); DELETE FROM sales WHERE basket = 1"
VIEWS = ("complete_itemsets", "baskets", "rules", "closed_itemsets", "changes", "refreshes")
WAITING = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"

# Holds a worker at its COMMIT, with everything written, for as long as someone holds the advisory lock.
GATE = """
    CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
    CREATE CONSTRAINT TRIGGER gate AFTER UPDATE ON incdb.model INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION gate()
"""


def everything(connection):
    return [sorted(map(str, connection.execute(f"SELECT * FROM incdb.{view}"))) for view in VIEWS]


def assert_exact(shop):
    baskets = dict(shop.execute("SELECT basket, array_agg(DISTINCT item) FROM sales GROUP BY 1"))
    found = shop.execute("SELECT items, count FROM incdb.frequent_itemsets")
    assert {tuple(items): count for items, count in found} == oracle.frequent(
        baskets, status(shop, "min_count")
    )


def test_a_connection_dropped_at_any_write_leaves_no_trace_even_in_the_workers_memory(shop, url, mined):
    model = mined("abc ab c")
    for number, table in enumerate(("change", "basket", "tally", "itemset", "history", "model")):
        shop.execute(
            "INSERT INTO sales VALUES (%(n)s, 'a'), (%(n)s, %(item)s), (1, %(item)s)",
            {"n": 10 + number, "item": table},
        )
        before = everything(shop)
        with ThreadPoolExecutor(1) as thread, psycopg.connect(url) as obstacle:
            obstacle.execute(f"LOCK incdb.{table} IN SHARE MODE")
            refresh = thread.submit(model.refresh)
            shop.execute(
                "SELECT pg_terminate_backend(%s)", eventually(lambda: shop.execute(WAITING).fetchone())
            )
            assert isinstance(refresh.exception(), incdb.ConnectionLost), table
        assert everything(shop) == before, table
        assert model.refresh().added == 1
        assert_exact(shop)
    assert model.verify() == []


def test_sigkill_just_before_the_commit_leaves_no_trace(shop, url, mined):
    model = mined("abc ab c")
    shop.execute(CHANGE)
    before = everything(shop)
    with psycopg.connect(url) as obstacle, Process(url, "refresh") as worker:
        obstacle.execute("LOCK incdb.history IN SHARE MODE")
        eventually(lambda: shop.execute(WAITING).fetchone() or worker.check_running())
        assert "tally" in worker.locks(shop)
        worker.end(signal.SIGKILL)
    assert everything(shop) == before
    done = model.refresh()
    assert (done.added, done.updated, done.deleted) == (1, 1, 1)
    assert_exact(shop)


@pytest.mark.parametrize(
    "command", ["refresh", "refresh --full", "set --min-count 1", "set --min-count 3", "set --keep closed"]
)
def test_readers_and_sales_do_not_wait_and_see_no_half_written_model(shop, url, mined, cli, command):
    model = mined("abc ab abc", min_count=2)
    shop.execute(f"{CHANGE}; {GATE}; SET lock_timeout = '1ms'")
    before = everything(shop)
    with psycopg.connect(url) as long_reader, ThreadPoolExecutor(1) as thread:
        long_reader.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        assert everything(long_reader) == before
        with psycopg.connect(url) as gatekeeper:
            gatekeeper.execute("SELECT pg_advisory_xact_lock(1)")
            worker = thread.submit(cli, *command.split())
            eventually(lambda: shop.execute(WAITING).fetchone() or worker.done())
            assert everything(shop) == before
            assert model.verify() == []
            assert model.status().baskets == 3
            shop.execute("INSERT INTO sales VALUES (5, 'a')")
        assert worker.result().code == 0
        assert everything(long_reader) == before
    model.refresh()
    assert_exact(shop)


def sell_beside_workers(shop, url):
    """Three scheduled workers and two watchers, which must count each new basket once between them."""

    def work(checkout):
        added = 0
        with (
            incdb.connect(url) as model,
            psycopg.connect(url, autocommit=True, prepare_threshold=None) as own,
        ):
            for round in range(8):
                own.execute(
                    "INSERT INTO sales SELECT %s, unnest(%s::text[])",
                    [10 * checkout + round, list("abcd"[round % 3 :])],
                )
                added += model.refresh(full=round == checkout).added
        return added

    with watching(url) as first, watching(url) as second, ThreadPoolExecutor(3) as threads:
        added = sum(threads.map(work, (1, 2, 3)))
    assert added + sum(done.added for done in first + second) == 24
    assert_exact(shop)


def test_workers_overlap_and_none_fails_because_of_another(shop, url, mined):
    mined("ab")
    shop.execute(f"ALTER DATABASE {shop.info.dbname} SET default_transaction_isolation = serializable")
    sell_beside_workers(shop, url)


@pytest.fixture
def pooled(shop):
    """The test's database through a PgBouncer in transaction mode, with fewer connections than clients."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        pytest.skip("needs pgbouncer")
    info = shop.info
    with tempfile.TemporaryDirectory(prefix="incdb-pool-") as folder:
        password = f"password={info.password}" if info.password else ""
        settings = Path(folder, "pgbouncer.ini")
        settings.write_text(
            f"[databases]\nshop = host={info.host} port={info.port} dbname={info.dbname}"
            f" user={info.user} {password}\n"
            f"[pgbouncer]\nunix_socket_dir = {folder}\nlisten_port = 6432\nauth_type = any\n"
            "pool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n"
            "server_reset_query_always = 1\n"
        )
        # PgBouncer will not run as root. The owner of the server's socket can reach it.
        user = None
        if os.geteuid() == 0:
            user = Path(info.host, f".s.PGSQL.{info.port}").owner() if info.host.startswith("/") else "nobody"
            shutil.chown(folder, user)
        with subprocess.Popen([program, "-q", settings], user=user) as pooler:
            try:
                eventually(lambda: Path(folder, ".s.PGSQL.6432").exists() or pooler.poll() is not None)
                yield make_conninfo(host=folder, port=6432, dbname="shop", user=info.user)
            finally:
                pooler.kill()


def test_everything_works_behind_pgbouncer(shop, pooled, command_line):
    create_sales(shop, "ab")
    assert command_line("--db", pooled, "attach", "sales", "--basket=basket", "--item=item").code == 0
    sell_beside_workers(shop, pooled)
    for command in (
        "set --keep closed",
        "verify",
        "status",
        "rules",
        "upgrade",
        "grant public",
        "detach --yes",
    ):
        result = command_line("--db", pooled, *command.split())
        assert result.code == 0, (command, result.err)


def test_memory_does_not_grow_with_the_backlog(shop, mined):
    model = mined("ab ab")

    def peak_for(entries):
        shop.execute("INSERT INTO sales SELECT n %% 50, n %% 7 FROM generate_series(1, %s) AS n", [entries])
        shop.execute("DELETE FROM sales WHERE item > '2' AND item < 'a'")
        tracemalloc.start()
        try:
            model.refresh()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
            shop.execute("DELETE FROM sales WHERE item < 'a'")
            model.refresh()

    peak_for(500)
    assert peak_for(30_000) < peak_for(500) + 200_000
    assert status(shop, "pending") == 0


def test_steady_change_does_not_bloat_the_model(own_server):
    """On a server of its own, where no other test's snapshot holds vacuum back."""
    server = own_server(autovacuum="off")
    with psycopg.connect(server.url, autocommit=True) as shop, incdb.connect(server.url) as model:
        shop.execute("CREATE TABLE sales (basket int, item text)")
        model.attach("sales", "basket", "item", min_count=2)
        sizes = []
        for step in range(120):
            shop.execute(f"""
                INSERT INTO sales SELECT n, hashint4(n * 5 + line) % 7
                FROM generate_series({step} * 30, {step} * 30 + 29) AS n, generate_series(1, 4) AS line;
                DELETE FROM sales WHERE basket < ({step} - 10) * 30
            """)
            model.refresh()
            if step % 10 == 9:
                shop.execute("VACUUM")
                sizes.append(model.status().disk_bytes)
        assert sizes[-1] < 1.25 * sizes[len(sizes) // 2 - 1], sizes
        assert_exact(shop)


def test_the_history_keeps_the_last_thousand_refreshes(shop, mined):
    model = mined("ab")
    shop.execute("""
        INSERT INTO incdb.history SELECT n, knowledge_date, added, updated, deleted, duration
        FROM incdb.history, generate_series(2, 1000) AS n
    """)
    model.refresh()
    assert shop.execute("SELECT count(*), max(id) FROM incdb.refreshes").fetchone() == (1000, 1001)
