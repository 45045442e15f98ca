"""The connection."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import pytest

import incdb
from incdb.admin import schema, verify
from incdb.load.table import Table
from incdb.postgres.database import Limits
from incdb.refresh import update
from tests.shops import in_background, sell


@pytest.mark.parametrize("password", ["p@ssword", "pa/ssword", "pa%zzssword"])
def test_a_url_whose_password_is_not_escaped_is_refused_without_quoting_it(password):
    with pytest.raises(incdb.UsageError, match="percent-encoded") as refusal:
        incdb.connect(f"postgresql://shop:{password}@localhost/shop")
    assert "ssword" not in str(refusal.value).replace("password", "")


def test_sqlalchemys_spelling_and_an_escaped_password_are_taken():
    assert incdb.connect("postgresql+psycopg://shop:p%40ss@localhost/shop").db.url.startswith("postgresql://")


@pytest.mark.parametrize(
    ("owner", "step", "job"),
    [
        (Table, "copy", lambda model, file: model.load(file)),
        (update.Update, "reshape", lambda model, file: model.set(min_count=2)),
        (schema, "install", lambda model, file: model.upgrade()),
        (verify, "_check_store", lambda model, file: model.verify()),
    ],
)
def test_long_work_is_free_of_the_roles_timeouts(model, tmp_path, monkeypatch, owner, step, job):
    file = tmp_path / "sales.dat"
    file.write_text("1 2\n")
    model.load(file)
    file.write_text("1 3\n")
    timeouts = (
        "FROM pg_settings WHERE name ~ '^(statement|lock|transaction|idle_in_transaction_session)_timeout'"
    )
    model.db.execute(f"SELECT set_config(name, '1h', false) {timeouts}")
    seen, original = set(), getattr(owner, step)

    def watched(*args, **options):
        seen.update(row.setting for row in model.db.execute(f"SELECT setting {timeouts}"))
        return original(*args, **options)

    if step == "install":
        model.db.execute("UPDATE incdb.incdb_version SET scripts = 'older'")
    monkeypatch.setattr(owner, step, watched)
    job(model, file)
    assert seen == ({"0", "40"} if step == "install" else {"0"})  # An upgrade sets its own short lock wait.


def test_a_savepoint_is_undone_by_an_exception_or_when_it_is_not_kept(model):
    db = model.db
    with db.transaction():
        db.execute("CREATE TEMP TABLE seen (n int) ON COMMIT DROP")
        with db.savepoint():
            db.execute("INSERT INTO seen VALUES (1)")
            with pytest.raises(psycopg.DataError), db.savepoint():
                db.execute("INSERT INTO seen VALUES (2); SELECT 1 / 0")
            with db.savepoint(keep=False):
                db.execute("INSERT INTO seen VALUES (3)")
        assert db.execute("TABLE seen").fetchall() == [(1,)]


def test_a_parameter_that_libpq_lacks_is_dropped_or_named():
    for query, rest in [("pgbouncer=true", ""), ("pgbouncer=true&sslmode=require", "?sslmode=require")]:
        assert incdb.connect(f"postgresql://u:p@host/shop?{query}").db.url.endswith(f"/shop{rest}")
    with pytest.raises(incdb.UsageError, match="'schema' in the database URL"):
        incdb.connect("postgresql://u:p@host/shop?sslmode=require&schema=public")


def test_nothing_ends_a_snapshot_in_silence(shop, url, mined):
    model = mined("ab a")
    with incdb.connect(url) as worker, pytest.raises(incdb.ConnectionLost), model.snapshot():
        sell(shop, "ab", first=3)
        worker.refresh()
        assert model.status().baskets == 2
        for job in (model.verify, model.refresh, model.detach, model.upgrade, lambda: model.set(min_count=2)):
            with pytest.raises(incdb.UsageError, match=r"inside snapshot\(\)"):
                job()
            assert model.status().baskets == 2
        shop.execute("SELECT pg_terminate_backend(%s, 60000)", [model.db.connection.info.backend_pid])
        for _ in range(2):
            with pytest.raises(incdb.ConnectionLost):
                model.status()
    assert model.status().baskets == 3


@pytest.mark.filterwarnings("ignore:.*fork", "ignore::ResourceWarning")
def test_threads_and_the_children_of_a_fork_get_their_own_answers(mined):
    model = mined("ab a")

    def is_answered(item):
        return all(model.names([item]) == [item] and model.status().baskets == 2 for _ in range(10))

    with ThreadPoolExecutor(3) as threads:
        assert all(threads.map(is_answered, "xyz"))
        model.db.limits = Limits(thread_wait_seconds=0.01)
        with model.snapshot(), pytest.raises(incdb.UsageError, match="Another thread"):
            threads.submit(model.status).result()

    def child(item):
        with model:
            assert is_answered(item)

    backend = model.db.connection.info.backend_pid
    children = [multiprocessing.get_context("fork").Process(target=child, args=item) for item in "xy"]
    for each in children:
        each.start()
    assert is_answered("z")
    for each in children:
        each.join()
    assert [each.exitcode for each in children] == [0, 0]
    assert is_answered("z")
    assert model.db.connection.info.backend_pid == backend


@pytest.mark.parametrize("ending", ["well", "in a bad row", "in the client"])
def test_a_copy_ends_although_each_row_raises_a_notice(shop, model, ending):
    shop.execute("""
        CREATE TABLE noisy (n int, filler text);
        CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN RAISE INFO '%', repeat(NEW.filler, 10); RETURN NEW; END $$;
        CREATE TRIGGER tell BEFORE INSERT ON noisy FOR EACH ROW EXECUTE FUNCTION tell()
    """)

    def chunks():
        yield (b"1\t" + b"x" * 2000 + b"\n") * 4000
        if ending == "in a bad row":
            yield b"one\tx\n"
        if ending == "in the client":
            raise KeyError

    def copy():
        with model.db.transaction():
            with suppress(KeyError, psycopg.DataError), model.db.savepoint():
                model.db.copy_in("COPY public.noisy FROM STDIN", chunks())
            return model.db.execute("SELECT FROM public.noisy").rowcount

    assert in_background(copy).result(timeout=60) == (4000 if ending == "well" else 0)


def test_both_ends_give_up_on_data_that_is_not_acknowledged(mined):
    db = mined("ab").db
    assert db.connection.info.get_parameters()["tcp_user_timeout"] == "60000"
    with db.turn():
        # Over a Unix socket the setting reads as zero, so this asks who has set it.
        [(source,)] = db.execute("SELECT source FROM pg_settings WHERE name = 'tcp_user_timeout'")
    assert source == "session"


def test_an_impossible_host_name_is_a_mistake_of_usage(command_line):
    done = command_line("--db", "host=.", "status")
    assert done.code == 2 and "not a host name" in done.err
