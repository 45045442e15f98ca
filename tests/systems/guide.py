"""Runs the code blocks of a guide as they stand, on a server that has only that shop."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from tests.processes import Process, eventually
from tests.servers import throwaway_server

ROOT = Path(__file__).resolve().parents[2]


def block(page, text):
    """The one code block of the page that holds this text."""
    blocks = re.findall(r"^```\w+\n(.*?)^```", (ROOT / "docs" / page).read_text(), flags=re.S | re.M)
    [found] = [code for code in blocks if text in code]
    return found


def save(page, name, folder):
    """Write the block that is headed by this file name."""
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(block(page, f"# {name}\n"))


def shell(script):
    done = subprocess.run(["sh", "-ec", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextmanager
def empty_shop(folder):
    """The owner's connection. libpq's variables lead to its server, and Python's path to the folder."""
    with throwaway_server() as server, pytest.MonkeyPatch.context() as patch:
        with psycopg.connect(server.url, autocommit=True) as admin:
            for role in ("shop", "incdb_worker", "storefront"):
                admin.execute(f"CREATE ROLE {role} LOGIN")
            admin.execute("CREATE DATABASE shop OWNER shop")
        for name in ("PGHOSTADDR", "PGSERVICE", "INCDB_MODEL"):
            patch.delenv(name, raising=False)
        address = conninfo_to_dict(server.url)
        patch.setenv("PGHOST", address["host"])
        patch.setenv("PGPORT", address["port"])
        patch.setenv("PGUSER", "shop")
        patch.setenv("INCDB_URL", "postgresql:///shop")
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
        patch.syspath_prepend(folder)
        with psycopg.connect(dbname="shop", autocommit=True) as connection:
            yield connection


class Watch(Process):
    """The guide's `watch`, and the baskets that it has brought into the model."""

    def __init__(self, page, connection):
        user, _, *arguments = shlex.split(block(page, "incdb watch"))
        super().__init__(f"dbname=shop user={user.removeprefix('PGUSER=')}", *arguments)
        self.connection = connection

    def baskets(self):
        """Once it has seen all that was committed until now."""
        [(now,)] = self.connection.execute("SELECT now()")
        fresh = "SELECT FROM incdb.status WHERE knowledge_date > %s"
        eventually(lambda: self.check_running() or self.connection.execute(fresh, [now]).rowcount, pause=0.1)
        rows = self.connection.execute("SELECT basket::bigint, items::bigint[] FROM incdb.baskets")
        return {key: set(items) for key, items in rows}

    def verify(self):
        self.baskets()
        shell("PGUSER=incdb_worker incdb --db postgresql:///shop verify")
        self.check_running()
