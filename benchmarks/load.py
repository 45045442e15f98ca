"""`incdb load` beside a bare COPY of the same lines: `python -m benchmarks.load`.

The time of `load` has all that comes before the model is attached: unpacking, checking, typing, creating the
table, COPY, the index on the basket key, and the items' names. The bare COPY reads clean rows into a table
that has the same columns and no index.
"""

from pathlib import Path
from time import perf_counter
from typing import Any

import psycopg

import incdb
from benchmarks import datasets
from benchmarks.harness import database, heading, row, seconds, timed, times
from incdb.postgres.database import Database

ROUNDS = 3
FILES: dict[str, dict[str, Any]] = {
    "fimi/retail.dat": {},
    "shops/ta-feng.csv": {"basket": "TRANSACTION_DT,CUSTOMER_ID"},
    "shops/online-retail.csv": {},
    "shops/bakery-75000-lines.csv": {"basket": 1, "item": 3},
    "shops/groceries.csv": {},
    "shops/bakery-5000-matrix.csv": {"layout": "matrix", "basket": 1},
}


class Stopwatch(incdb.Model):
    """Notes when the lines are committed, which is when `load` turns to the model."""

    loaded_at: float

    def attach(self, *args: Any, **options: Any) -> incdb.Refresh:
        self.loaded_at = perf_counter()
        return super().attach(*args, **options)


def copy_again(url: str) -> float:
    """Seconds for a bare COPY of what was loaded."""
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE TABLE bare (LIKE sales)")
        with connection.cursor().copy("COPY sales TO STDOUT") as copy:
            lines = b"".join(copy)

        def write() -> None:
            with connection.cursor().copy("COPY bare FROM STDIN") as copy:
                copy.write(lines)

        return timed(write)


def measure(file: Path, options: dict[str, Any]) -> tuple[int, float, float]:
    """The lines, the seconds for `load`, and the seconds for the bare COPY."""
    with database() as url, Stopwatch(Database(url, "incdb")) as model:
        started = perf_counter()
        loaded = model.load(file, max_length=1, **options)
        return loaded.lines, model.loaded_at - started, copy_again(url)


def main() -> None:
    heading(f"Loading, best of {ROUNDS}", "File", "Lines", "incdb load", "Bare COPY", "Ratio")
    for name, options in FILES.items():
        rounds = [measure(datasets.folder() / f"{name}.gz", options) for _ in range(ROUNDS)]
        lines, load, bare = map(min, zip(*rounds, strict=True))
        row(Path(name).stem, lines, seconds(load), seconds(bare), times(load / bare))


if __name__ == "__main__":
    main()
