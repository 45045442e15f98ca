"""What the triggers cost a checkout: `python -m benchmarks.checkout`.

Two equal tables, one of them attached, take turns under pgbench. The ratio is the median over those pairs.
"""

import argparse
import re
import shutil
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median

import psycopg
from psycopg import sql
from psycopg.conninfo import make_conninfo

import incdb
from benchmarks import harness
from benchmarks.harness import database, heading, row, timed, times
from incdb.postgres import cluster

LINES = 10
TABLE = """
    CREATE TABLE {table} (
        basket bigint, item int, quantity int, price numeric, sold_at timestamptz DEFAULT now()
    );
    CREATE INDEX ON {table} (basket)
"""


def checkouts(url: str, clients: int, seconds: int, table: str) -> float:
    """Baskets a second, each a transaction of single-row inserts."""
    insert = f"\\set item random(1, 10000)\nINSERT INTO {table} VALUES (:basket, :item, 1, 2.50);\n"
    script = f"\\set basket random(1, 1000000000)\nBEGIN;\n{insert * LINES}COMMIT;\n"
    pgbench = shutil.which("pgbench") or cluster.binaries() / "pgbench"
    options = ["--no-vacuum", "--file=-", f"--client={clients}", f"--time={seconds}"]
    report = subprocess.run(
        [pgbench, *options, url], input=script, capture_output=True, text=True, check=True
    )
    return float(re.findall(r"tps = ([\d.]+)", report.stdout)[0])


def copies(shop: psycopg.Connection, lines: str, table: str) -> float:
    """Baskets a second, by one COPY."""

    def copy() -> None:
        command = sql.SQL("COPY {} (basket, item, quantity, price) FROM STDIN").format(sql.Identifier(table))
        with shop.cursor().copy(command) as stream:
            stream.write(lines)

    return lines.count("\n") / LINES / timed(copy)


def compare(shop: psycopg.Connection, label: str, rounds: int, rate: Callable[[str], float]) -> None:
    pairs = []
    for number in range(rounds):
        shop.execute("TRUNCATE plain, watched, incdb.change")
        rates = {table: rate(table) for table in sorted(["plain", "watched"], reverse=number % 2 == 1)}
        pairs.append((rates["plain"], rates["watched"]))
    plain, watched = (round(median(side)) for side in zip(*pairs, strict=True))
    ratios = sorted(with_triggers / without for without, with_triggers in pairs)
    row(label, plain, watched, times(median(ratios)), f"{times(ratios[0])} to {times(ratios[-1])}")


def longest_sale(url: str, job: Callable[[], object]) -> float:
    """Seconds that the slowest sale takes while `job` is kept waiting for a second by an open one."""
    sale = "INSERT INTO watched VALUES (1, 1)"
    hurried = make_conninfo(url, options="-c synchronous_commit=off")
    with (
        psycopg.connect(url) as slow,
        psycopg.connect(hurried, autocommit=True) as checkout,
        ThreadPoolExecutor() as pool,
    ):
        slow.execute(sale)
        running, started, longest = pool.submit(job), time.monotonic(), 0.0
        while not running.done():
            longest = max(longest, timed(lambda: checkout.execute(sale)))
            time.sleep(0.002)
            if time.monotonic() > started + 1:
                slow.commit()
        running.result()
    return longest


def run(rounds: int = 9, seconds: int = 3) -> None:
    with database() as url, psycopg.connect(url, autocommit=True) as shop, incdb.connect(url) as model:
        for table in ("plain", "watched"):
            shop.execute(sql.SQL(TABLE).format(table=sql.Identifier(table)))
        model.attach("watched", basket="basket", item="item")
        heading(
            f"Checkout: baskets of {LINES} lines a second",
            "Writes",
            "No triggers",
            "Triggers",
            "Ratio",
            "Range",
        )
        # A commit that waits for the disk hides some of the cost.
        hurried = make_conninfo(url, options="-c synchronous_commit=off")
        for label, conninfo, clients in [
            ("1 client", url, 1),
            ("8 clients", url, 8),
            ("8 clients, synchronous_commit off", hurried, 8),
        ]:
            compare(shop, label, rounds, partial(checkouts, conninfo, clients, seconds))
        lines = "".join(f"{number // LINES}\t{number % 9973}\t1\t2.50\n" for number in range(200_000))
        compare(shop, "COPY", rounds, partial(copies, shop, lines))

        heading("The slowest sale while triggers wait for their lock", "Job", "Time")
        shop.execute("TRUNCATE watched; ALTER TABLE watched DISABLE TRIGGER USER")
        jobs: dict[str, Callable[[], object]] = {
            "Repairing": model.refresh,
            "Removing": model.detach,
            "Installing": partial(model.attach, "watched", basket="basket", item="item"),
        }
        for label, job in jobs.items():
            row(label, harness.seconds(longest_sale(url, job)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9, help="pairs of runs for each row")
    parser.add_argument("--seconds", type=int, default=3, help="length of one pgbench run")
    run(**vars(parser.parse_args()))
