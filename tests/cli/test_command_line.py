"""What every command shares (options, exit codes, errors), and the commands that make and remove a model."""

import io
import json
import os
import signal
import subprocess
import sys
import time

import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

INCDB = [sys.executable, "-m", "incdb"]


def answer(cli, query, *options):
    done = cli("sql", query, "--format", "json", *options)
    assert done.code == 0, done.err
    return json.loads(done.out)


def test_a_model_is_attached_refreshed_set_and_detached(cli, shop):
    shop.execute("CREATE TABLE sales (basket int, item text)")
    shop.execute("INSERT INTO sales VALUES (1, 'a'), (1, 'b'), (2, 'a'), (2, 'b'), (3, 'a'), (3, 'c')")
    assert "3 baskets added" in cli("attach", "sales", "--basket", "basket", "--item", "item").out
    shop.execute("INSERT INTO sales VALUES (3, 'b')")
    assert "1 updated" in cli("refresh").out
    assert "--full" in cli("refresh", "--full").out
    assert "floor 3" in cli("set", "--min-count", "3").out
    assert answer(cli, "SELECT items, count FROM frequent_itemsets WHERE length > 1") == [
        {"items": ["a", "b"], "count": 3}
    ]
    assert cli("detach", "--yes").code == 0
    assert shop.execute("SELECT to_regnamespace('incdb'), count(*) FROM sales").fetchone() == (None, 7)


@pytest.mark.parametrize(("typed", "code"), [(None, 2), ("\n", 1), ("no\n", 1), ("y\n", 0)])
def test_detach_needs_a_yes(cli, shop, mined, monkeypatch, typed, code):
    mined("ab")
    monkeypatch.setattr("sys.stdin", io.StringIO(typed or "y\n"))
    monkeypatch.setattr("sys.stdin.isatty", lambda: typed is not None)
    assert cli("detach").code == code
    assert shop.execute("SELECT to_regnamespace('incdb') IS NULL").fetchone() == (code == 0,)


def test_db_and_model_stand_before_or_after_the_command_or_in_the_environment(command_line, url, monkeypatch):
    query = "SHOW search_path"
    assert "public,one" in command_line("--db", url, "--model", "one", "sql", query).out
    assert "public,two" in command_line("sql", query, "--db", url, "--model", "two").out
    monkeypatch.setenv("INCDB_URL", url)
    monkeypatch.setenv("INCDB_MODEL", "three")
    assert "public,three" in command_line("sql", query).out
    assert "public,four" in command_line("--model", "four", "sql", query).out


@pytest.mark.parametrize(
    ("args", "remedy"),
    [
        ([], "incdb demo"),
        (["mine"], "incdb --help"),
        (["attach", "sales"], "--basket"),
        (["set"], "incdb set --help"),
        (["set", "--min-count", "0.1"], "--min-support"),
        (["set", "--min-support", "20"], "--min-count"),
        (["refresh", "--model", ""], "--model is empty"),
        (["stop"], "private server"),
    ],
)
def test_wrong_usage_exits_2_with_the_remedy(command_line, args, remedy):
    done = command_line("--db", "host=/nowhere", *args)
    assert (done.code, done.out) == (2, "")
    assert remedy in done.err


def test_a_failure_exits_1_with_one_line(cli):
    for args in (
        ["refresh"],
        ["sql", "SELECT nonsense"],
        ["sql", "SELECT '\udcff'"],
        ["--db", "host=/nowhere", "refresh"],
    ):
        done = cli(*args)
        assert (done.code, done.out, done.err.count("\n")) == (1, "", 1)


def test_a_missing_model_is_answered_with_those_that_exist(cli, mined):
    mined("a")
    assert "The database has 'incdb'." in cli("--model", "other", "rules").err


def test_a_fault_of_incdb_shows_no_traceback(cli, monkeypatch):
    monkeypatch.delenv("INCDB_DEBUG")
    monkeypatch.setattr("incdb.Model.refresh", lambda *args, **options: 1 / 0)
    done = cli("refresh")
    assert (done.code, done.err.count("\n")) == (1, 1)
    assert "INCDB_DEBUG" in done.err


@pytest.mark.parametrize(
    "args",
    [
        ["--db", "postgresql://me:hunter2@/shop?host=/nowhere", "refresh"],
        ["--db", "postgresql://me:hunter2%zz@/shop?host=/nowhere", "refresh"],
        ["--db", "password=hunter2 nonsense", "refresh"],
        ["postgresql://me:hunter2@/shop", "refresh"],
        ["refresh", "--url", "postgresql://me:a@hunter2@/shop"],
        ["refresh", "host=/nowhere password='a hunter2'"],
        ["host=/nowhere password='a hunter2'", "refresh"],
        ["refresh", "postgresql:///shop?password=hunter2"],
    ],
)
def test_no_password_is_printed(command_line, args):
    done = command_line(*args)
    assert done.code != 0
    assert "hunter2" not in done.out + done.err


def test_help_and_version_succeed(command_line):
    assert "refresh" in command_line("--help").out
    assert command_line("--version").out.startswith("incdb 0.")


def test_sql_makes_tables_outside_the_model(cli, shop):
    shop.execute('CREATE SCHEMA "my model" CREATE VIEW rules AS SELECT 1 AS one')
    assert answer(cli, "CREATE TABLE copied AS TABLE rules; TABLE copied", "--model", "my model") == [
        {"one": 1}
    ]
    assert shop.execute("TABLE public.copied").fetchall() == [(1,)]


def test_sql_runs_all_of_its_statements_or_none(cli, shop):
    assert cli("sql", "CREATE TABLE half (); SELECT 1 / 0").code == 1
    assert "COMMIT" in cli("sql", "BEGIN; CREATE TABLE half ()").err
    assert "--format csv" in cli("sql", "COPY pg_am TO STDOUT").err
    assert shop.execute("SELECT to_regclass('half')").fetchone() == (None,)
    assert cli("sql", "VACUUM pg_am;").out == "VACUUM\n"


def test_sql_takes_any_text_and_any_value(cli):
    query = "SELECT '100% {}' AS text, 'infinity'::date AS day, '1 month'::interval AS span -- note"
    assert answer(cli, query) == [{"text": "100% {}", "day": "infinity", "span": "1 mon"}]


def test_psql_opens_on_the_model_with_no_password_in_its_arguments(url, shop, pg_bin):
    shop.execute('CREATE SCHEMA "my model" CREATE VIEW rules AS SELECT 42')
    password = conninfo_to_dict(url).get("password", "hunter2")
    done = subprocess.run(
        [*INCDB, "sql", "--model", "my model"],
        env=os.environ | {"INCDB_URL": make_conninfo(url, password=password)},
        input="TABLE rules;\n\\! ps -ww -o args= -p $PPID\n",
        capture_output=True,
        text=True,
    )
    assert "42" in done.stdout
    assert "psql --dbname" in done.stdout
    assert password not in done.stdout + done.stderr


def test_a_closed_pipe_ends_the_command_quietly(url):
    command = [*INCDB, "--db", url, "sql", "SELECT generate_series(1, 100000)"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_ctrl_c_cancels_the_query_and_shows_no_traceback(url, shop):
    sleepers = "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
    with subprocess.Popen(
        [*INCDB, "--db", url, "sql", "SELECT pg_sleep(60)"],
        stderr=subprocess.PIPE,
        # A test run in the background of a shell inherits SIGINT as ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not shop.execute(sleepers).rowcount:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"Interrupted.\n", 130)
    assert not shop.execute(sleepers).rowcount


def test_an_idle_refresh_imports_nothing_heavy(url, mined):
    mined("ab a")
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *INCDB[1:], "--db", url, "refresh"],
        capture_output=True,
        text=True,
    )
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "psycopg" in imported
    assert not imported & {"numpy", "numba", "sqlalchemy", "alembic", "plotly", "tqdm", "pyarrow"}
