"""One PostgreSQL for the whole run, and a fresh database for each test."""

import io
import os
import secrets
import subprocess
import sys
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest
from psycopg import sql
from psycopg.conninfo import make_conninfo

import incdb
from incdb.cli import main
from incdb.postgres import cluster
from tests import oracle
from tests.servers import container_server, docker_runs, throwaway_server


@contextmanager
def database():
    server, name = os.environ["INCDB_TEST_URL"], f"incdb_test_{secrets.token_hex(6)}"
    administer("CREATE DATABASE {} TEMPLATE template0", name)
    try:
        yield make_conninfo(server, dbname=name)
    finally:
        administer("DROP DATABASE IF EXISTS {} WITH (FORCE)", name)


def administer(command, name, *literals):
    with psycopg.connect(os.environ["INCDB_TEST_URL"], autocommit=True) as connection:
        connection.execute(sql.SQL(command).format(sql.Identifier(name), *literals))


def create_sales(connection, text):
    connection.execute("CREATE TABLE sales (basket int, item text)")
    with connection.cursor().copy("COPY sales FROM STDIN") as copy:
        for key, items in oracle.parse(text).items():
            for item in sorted(items):
                copy.write_row((key, item))


def pytest_sessionstart(session):
    """Runs before xdist starts its workers, which inherit the server's URL and the compiled kernels."""
    config = session.config
    if hasattr(config, "workerinput") or config.option.collectonly:
        return
    if not os.environ.get("INCDB_TEST_URL"):
        stack = ExitStack()
        config.add_cleanup(stack.close)
        in_docker = not os.environ.get("INCDB_PG_BIN") and docker_runs()
        try:
            server = stack.enter_context(container_server() if in_docker else throwaway_server())
        except incdb.Error as error:
            pytest.exit(str(error), 1)
        os.environ["INCDB_TEST_URL"] = server.url
    if (config.getoption("numprocesses", None) or 0) > 1:
        compile_kernels()


def compile_kernels():
    """Fill Numba's disk cache once, and not in every worker at once. The tests report any failure."""
    with database() as url, psycopg.connect(url, autocommit=True) as shop:
        create_sales(shop, "abc ab a")
        for command in ("attach sales --basket basket --item item", "set --keep closed"):
            subprocess.run(
                [sys.executable, "-m", "incdb", "--db", url, *command.split()], capture_output=True
            )


def pytest_report_header():
    if url := os.environ.get("INCDB_TEST_URL"):
        with psycopg.connect(url) as connection:
            return f"PostgreSQL {connection.info.parameter_status('server_version')}"
    return None


@pytest.fixture(autouse=True)
def _away_from_the_users_own(monkeypatch, tmp_path):
    monkeypatch.delenv("INCDB_URL", raising=False)
    monkeypatch.delenv("INCDB_MODEL", raising=False)
    monkeypatch.setenv("INCDB_HOME", str(tmp_path / "incdb-home"))
    monkeypatch.setenv("INCDB_CACHE", str(tmp_path / "incdb-cache"))


@pytest.fixture(autouse=True)
def _no_repair_unasked(request, caplog):
    """A refresh that writes the model anew would hide the fault that made it do so."""
    yield
    repaired = any("afresh, with new keys" in record.getMessage() for record in caplog.get_records("call"))
    assert repaired == bool(request.node.get_closest_marker("repairs"))


@pytest.fixture
def _roles():
    """Set up before `url`, so that roles are dropped after the database that holds their objects."""
    names = []
    yield names
    for name in names:
        administer("DROP ROLE IF EXISTS {}", name)


@pytest.fixture
def url(_roles):
    with database() as url:
        yield url


@pytest.fixture
def shop(url):
    connection = psycopg.connect(url, autocommit=True)
    yield connection
    connection.close()


@pytest.fixture
def model(url):
    with incdb.connect(url) as model:
        yield model


@pytest.fixture
def mined(shop, model):
    def mined(text, **options):
        create_sales(shop, text)
        model.attach("sales", basket="basket", item="item", **options)
        return model

    return mined


@pytest.fixture
def command_line(monkeypatch):
    """Runs the command line in this process, on no database in particular. A bug raises its exception."""
    monkeypatch.setenv("INCDB_DEBUG", "1")

    def run(*args):
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
            code = main([str(arg) for arg in args])
        return SimpleNamespace(code=code, out=out.getvalue(), err=err.getvalue())

    return run


@pytest.fixture
def cli(command_line, url):
    return lambda *args: command_line("--db", url, *args)


@pytest.fixture
def role(url, _roles):
    def role(name):
        # Roles belong to the whole server, which tests share.
        name, password = f"{name}_{secrets.token_hex(4)}", secrets.token_hex()
        administer("CREATE ROLE {} LOGIN PASSWORD {}", name, password)
        _roles.append(name)
        return SimpleNamespace(name=name, url=make_conninfo(url, user=name, password=password))

    return role


@pytest.fixture
def own_server():
    try:
        cluster.binaries()
    except incdb.Error:
        pytest.skip("needs PostgreSQL's server programs on this machine")
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(throwaway_server(**settings))


@pytest.fixture(scope="session")
def pg_bin():
    with psycopg.connect(os.environ["INCDB_TEST_URL"]) as connection:
        major = connection.info.server_version // 10_000
    try:
        return cluster.binaries(major)
    except incdb.Error:
        pytest.skip(f"needs the programs of PostgreSQL {major}; name their folder in INCDB_PG_BIN")


@pytest.fixture(scope="session")
def data():
    """Once a folder is named, a test fails, and does not skip, if that or a file in it is missing."""
    if not os.environ.get("INCDB_DATA"):
        pytest.skip("needs the public data sets; name their folder in INCDB_DATA")
    return Path(os.environ["INCDB_DATA"]).resolve(strict=True)
