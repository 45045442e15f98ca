"""The private server: who creates it, who can reach it, and where it can live."""

import os
import signal
import stat
import subprocess
import sys
import threading
import time

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

import incdb
from incdb.postgres import cluster, server


@pytest.fixture
def private(own_server):
    """Skips where there are no server programs, and stops the server afterwards."""
    yield
    server.stop()


def ask(url, query):
    with psycopg.connect(url) as connection:
        return connection.execute(query).fetchone()[0]


def test_other_commands_do_not_create_it(command_line):
    done = command_line("refresh")
    assert done.code == 1
    assert "--db" in done.err and "incdb demo" in done.err
    assert "not running" in command_line("stop").out
    assert not server.home().exists()


def test_it_is_reachable_only_through_its_users_folder(private):
    url = server.url(create=True)
    assert ask(url, "SHOW listen_addresses") == ""
    assert ask(url, "SHOW fsync") == "on"
    for folder in (server.home(), server.cluster().folder):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert (server.cluster().folder / ".s.PGSQL.5432").is_socket()


def test_it_keeps_its_data_through_a_stop_and_a_crash(private, command_line):
    server.url(create=True)
    made = command_line("sql", "CREATE TABLE kept AS SELECT 42 AS answer")
    assert "Using the private server" in made.err
    assert "Stopped" in command_line("stop").out
    assert not server.cluster().answers()

    assert "42" in command_line("sql", "TABLE kept").out
    server.cluster().stop("immediate")
    with incdb.connect() as model:
        assert ask(model.db.url, "TABLE kept") == 42


def test_any_home_will_do_whatever_libpq_is_told(private, monkeypatch, tmp_path):
    monkeypatch.setenv("INCDB_HOME", str(tmp_path / ("long" * 30) / "it's é, & 100% {x}"))
    for name, value in {"PGPORT": "1", "PGUSER": "x", "PGHOSTADDR": "none", "PGDATA": "/nowhere"}.items():
        monkeypatch.setenv(name, value)
    url = server.url(create=True)
    assert ask(url, "SELECT 1") == 1
    server.stop()
    assert not os.path.lexists(conninfo_to_dict(url)["host"])


def test_processes_that_start_it_at_once_share_one_server(private):
    leftover = server.home() / "postgres.incomplete"
    leftover.mkdir(parents=True)
    (leftover / "PG_VERSION").write_text("15")

    script = "from incdb.postgres import server; print(server.url(create=True))"
    starters = [
        subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) for _ in "abc"
    ]
    [url] = {starter.communicate()[0].strip() for starter in starters}
    assert ask(url, "SELECT 1") == 1
    assert not leftover.exists()


def test_a_server_on_its_way_down_is_waited_for_and_started_again(private):
    with psycopg.connect(server.url(create=True)) as last_client:
        pid_file = server.cluster().folder / "postmaster.pid"
        os.kill(int(pid_file.read_text().split()[0]), signal.SIGTERM)
        while "stopping" not in pid_file.read_text():
            time.sleep(0.01)
        threading.Timer(0.3, last_client.close).start()
        assert ask(server.url(), "SELECT 1") == 1


def test_a_server_that_cannot_start_says_why(own_server):
    with pytest.raises(incdb.Error, match="no_such_setting"):
        own_server(no_such_setting=1)


def test_missing_programs_are_named_with_the_remedy(monkeypatch, tmp_path):
    monkeypatch.setenv("INCDB_PG_BIN", str(tmp_path))
    with pytest.raises(incdb.Error, match="INCDB_PG_BIN"):
        server.url(create=True)
    assert not server.cluster().exists()

    monkeypatch.delenv("INCDB_PG_BIN")
    with pytest.raises(incdb.Error, match=r"needs PostgreSQL 99.*apt install"):
        cluster.binaries(99)
