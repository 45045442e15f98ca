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
from time import perf_counter, sleep

import psycopg
from psycopg import sql
from psycopg.conninfo import make_conninfo

from benchmarks.backend import own_memory
from incdb.postgres import server
from incdb.postgres.cluster import Cluster


@contextmanager
def database() -> Iterator[str]:
    """A fresh database at INCDB_TEST_URL, or on a server like the private one. Commits are durable."""
    given = os.environ.get("INCDB_TEST_URL")
    name = f"incdb_bench_{secrets.token_hex(4)}"
    with (
        nullcontext(given) if given else _own_server() as url,
        psycopg.connect(url, autocommit=True) as admin,
        tempfile.TemporaryDirectory(prefix="incdb-bench-") as os.environ["INCDB_CACHE"],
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


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.{int(size < 1e8)}f} MB"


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


def run(*command: str, url: str = "", folder: Path | None = None) -> tuple[float, int]:
    """Run this Python with these arguments. Returns its seconds, and the peak of its own memory in bytes.

    That leaves out mapped files, which the system can drop at will. It is sampled, and only on Linux.
    """
    environment = os.environ | {"INCDB_URL": url, "INCDB_MODEL": "incdb"}
    started, peak = perf_counter(), 0
    with subprocess.Popen(
        [sys.executable, *command], env=environment, stdout=subprocess.DEVNULL, cwd=folder
    ) as process:
        while process.poll() is None:
            peak = max(peak, own_memory(process.pid))
            sleep(0.005)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return perf_counter() - started, peak
