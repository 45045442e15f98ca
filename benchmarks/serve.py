"""Offers over HTTP on Ta-Feng, beside pgbench on the same SQL: `python -m benchmarks.serve`.

The two take turns, with the same requests and as many clients. The ratio is the median over those pairs.
"""

import argparse
import gzip
import os
import random
import re
import secrets
import shutil
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from threading import Event
from time import perf_counter
from typing import Any, NamedTuple
from urllib.parse import urlencode

import psycopg
from psycopg import sql

import incdb
from benchmarks import analysis, datasets
from benchmarks.backend import own_memory
from benchmarks.harness import database, heading, megabytes, row, seconds
from incdb.postgres import cluster

CLIENTS, HEAVY_CLIENTS, DRAWN = 4, 8, 100
HEAVY = ["substitutes_by_item", "companions", "group_differences", "item_trends?names=true"]
CARTS = "SELECT array_agg(product) FROM sales GROUP BY day, customer ORDER BY md5(day || customer) LIMIT %s"


class Served(NamedTuple):
    port: int
    token: str
    pid: int


@contextmanager
def served(url: str) -> Iterator[Served]:
    token = secrets.token_hex()
    command = [sys.executable, "-m", "incdb", "--db", url, "--model", "incdb", "serve", "--port", "0"]
    environment = os.environ | {"INCDB_TOKEN": token}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield Served(int(re.findall(r":(\d+)/", process.stdout.readline())[0]), token, process.pid)
        finally:
            process.terminate()


def client(server: Served, addresses: list[str], goes_on: Callable[[], bool], *allowed: bytes) -> list[float]:
    """The seconds of each request. A bare socket, since a library would compete for the cores."""
    taken, dice = [], random.Random()
    headers = f"Host: localhost\r\nAuthorization: Bearer {server.token}\r\n"
    with (
        socket.create_connection(("127.0.0.1", server.port)) as connection,
        connection.makefile("rb") as reply,
    ):
        while goes_on():
            started = perf_counter()
            connection.sendall(f"GET /api/{dice.choice(addresses)} HTTP/1.1\r\n{headers}\r\n".encode())
            head = b"".join(iter(lambda: reply.readline().rstrip(), b""))
            body = reply.read(int(re.findall(rb"content-length: (\d+)", head)[0]))
            assert head.split()[1] in (b"200", *allowed), body
            taken.append(perf_counter() - started)
    return taken


def clients(server: Served, addresses: list[str], goes_on: Callable[[], bool]) -> list[float]:
    with ThreadPoolExecutor(CLIENTS) as threads:
        running = [threads.submit(client, server, addresses, goes_on) for _ in range(CLIENTS)]
    return [taken for each in running for taken in each.result()]


def during(length: float) -> Callable[[], bool]:
    end = perf_counter() + length
    return lambda: perf_counter() < end


def pgbench(url: str, statements: list[str], length: int) -> float:
    program = shutil.which("pgbench") or cluster.binaries() / "pgbench"
    with TemporaryDirectory() as folder:
        options = ["--no-vacuum", f"--client={CLIENTS}", f"--time={length}"]
        for number, statement in enumerate(statements):
            Path(folder, str(number)).write_text(statement)
            options.append(f"--file={folder}/{number}")
        environment = os.environ | {"PGOPTIONS": "-c incdb.plain_reader=on"}
        report = subprocess.check_output([program, *options, url], text=True, env=environment)
    return float(re.findall(r"tps = ([\d.]+)", report)[0])


def rates(url: str, server: Served, kind: str, carts: list[list[str]], options: Any) -> None:
    call = sql.SQL("SELECT * FROM incdb.offers({}, {})")
    statements = [call.format(kind, items).as_string() for items in carts]
    pairs = []
    for _ in range(options.rounds):
        theirs, started = pgbench(url, statements, options.seconds), perf_counter()
        answered = len(clients(server, addresses_of(kind, carts), during(options.seconds)))
        pairs.append((theirs, answered / (perf_counter() - started)))
    direct, over_http = (round(median(side)) for side in zip(*pairs, strict=True))
    row(f"`{kind}`", direct, over_http, f"{median(ours / theirs for theirs, ours in pairs):.0%}")


def addresses_of(kind: str, carts: list[list[str]]) -> list[str]:
    return [f"offers?{urlencode({'kind': kind, 'items': items}, doseq=True)}" for items in carts]


def latency(title: str, server: Served, addresses: list[str], length: int) -> None:
    taken = clients(server, addresses, during(length))
    slow = quantiles(taken, n=100, method="inclusive")[-1]
    row(title, len(taken), seconds(median(taken)), seconds(slow), seconds(max(taken)))


def beside_heavy_questions(server: Served, addresses: list[str], length: int) -> None:
    heading(f"Offers to {CLIENTS} clients", "Beside", "Requests", "Median", "99th percentile", "Longest")
    latency("Nothing", server, addresses, length)
    done = Event()
    with ThreadPoolExecutor(HEAVY_CLIENTS) as threads:
        # A heavy question may run out of time or rows. It has kept the server busy all the same.
        heavy = [
            threads.submit(client, server, HEAVY, lambda: not done.is_set(), b"422", b"503")
            for _ in range(HEAVY_CLIENTS)
        ]
        try:
            latency(f"{HEAVY_CLIENTS} heavy questions", server, addresses, 3 * length)
        finally:
            done.set()
    for each in heavy:
        each.result()


def memory(server: Served, addresses: list[str], requests: int) -> None:
    heading("The server's memory", "After requests", "Memory")
    for part in range(1, 6):
        sent = count()
        clients(server, addresses, lambda: next(sent) < requests // 5)  # noqa: B023
        row(part * (requests // 5), megabytes(own_memory(server.pid)))


def main(options: Any) -> None:
    with database() as url, psycopg.connect(url, autocommit=True) as shop:
        shop.execute(analysis.CREATE)
        with shop.cursor().copy("COPY sales FROM STDIN (FORMAT csv, HEADER)") as copy:
            copy.write(gzip.decompress((datasets.folder() / "shops" / "ta-feng.csv.gz").read_bytes()))
        shop.execute(analysis.PREPARE)
        with incdb.connect(url, "incdb") as model:
            model.attach("sales", ["day", "customer"], "product", **analysis.OPTIONS)
        shop.execute("VACUUM ANALYZE")
        measure(url, [items[:10] for (items,) in shop.execute(CARTS, [DRAWN])], options)


def measure(url: str, carts: list[list[str]], options: Any) -> None:
    pages = [items[:1] for items in carts]
    addresses = addresses_of("page", pages) + addresses_of("cart", carts)
    with served(url) as server:
        heading(f"Offers a second, to {CLIENTS} clients", "Kind", "pgbench", "HTTP", "Kept")
        rates(url, server, "page", pages, options)
        rates(url, server, "cart", carts, options)
        beside_heavy_questions(server, addresses, options.seconds)
    # Mostly a cheap question, since the server's part in a request is the same.
    counts = [f"count_of?{urlencode({'items': items}, doseq=True)}" for items in pages]
    with served(url) as server:
        memory(server, addresses + 18 * counts, options.requests)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.serve", description=__doc__)
    parser.add_argument("--seconds", type=int, default=5, help="length of one run")
    parser.add_argument("--rounds", type=int, default=5, help="pairs of runs")
    parser.add_argument("--requests", type=int, default=100_000, help="for the memory")
    main(parser.parse_args())
