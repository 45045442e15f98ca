"""What every benchmark needs: a database, a clock and a table to print."""

import gc
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from time import perf_counter

import psycopg
from psycopg import sql
from psycopg.conninfo import make_conninfo

from incdb.postgres import server
from incdb.postgres.cluster import Cluster

MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@contextmanager
def database() -> Iterator[str]:
    """A fresh database at INCDB_TEST_URL, or on a server like the private one. Commits are durable."""
    given = os.environ.get("INCDB_TEST_URL")
    name = f"incdb_bench_{secrets.token_hex(4)}"
    with (
        nullcontext(given) if given else _own_server() as url,
        psycopg.connect(url, autocommit=True) as admin,
    ):
        admin.execute(sql.SQL("CREATE DATABASE {} TEMPLATE template0").format(sql.Identifier(name)))
        try:
            yield make_conninfo(url, dbname=name)
        finally:
            admin.execute(sql.SQL("DROP DATABASE {} WITH (FORCE)").format(sql.Identifier(name)))


@contextmanager
def _own_server() -> Iterator[str]:
    parent = Path(tempfile.mkdtemp(prefix="incdb-bench-"))
    parent.chmod(0o711)
    cluster = Cluster(parent / "postgres")
    try:
        cluster.create(server.SETTINGS)
        cluster.start()
        try:
            yield cluster.url
        finally:
            cluster.stop("immediate")
    finally:
        shutil.rmtree(parent)


def timed(work: Callable[[], object]) -> float:
    """Seconds. The collector is off, or it would charge one side for the other's millions of lists."""
    gc.disable()
    try:
        started = perf_counter()
        work()
        return perf_counter() - started
    finally:
        gc.enable()


def seconds(value: float) -> str:
    return f"{value:,.2f} s" if value >= 1 else f"{value * 1000:,.{int(value < 0.1)}f} ms"


def times(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio:.2f}x"


def heading(title: str, *columns: str) -> None:
    """Start a Markdown table."""
    print(f"\n### {title}\n")
    row(*columns)
    row("---", *["--:"] * (len(columns) - 1))


def row(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def run(*command: str, url: str = "") -> tuple[float, int]:
    """Run this Python with these arguments, and return its seconds and its peak memory in bytes."""
    # A fork would count this process's memory as the child's, so a small process starts it and reports.
    result = subprocess.run(
        [sys.executable, "-S", "-c", MEASURE, *command],
        env=os.environ | {"INCDB_URL": url, "INCDB_MODEL": "incdb"},
        stdout=subprocess.PIPE,
        check=True,
    )
    took, peak = result.stdout.split()
    return float(took), int(peak) * (1 if sys.platform == "darwin" else 1024)
