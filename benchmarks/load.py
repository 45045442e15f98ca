"""`incdb load` beside a bare COPY of the same lines: `python -m benchmarks.load`.

The time of `load` has all that comes before the model is attached: unpacking, checking, typing, creating the
table, COPY, the index on the basket key, and the items' names. The bare COPY reads clean rows into a table
that has the same columns and no index.
"""

from pathlib import Path
from time import perf_counter
from typing import Any
from unittest.mock import patch

import psycopg

import incdb
from benchmarks import datasets
from benchmarks.harness import database, heading, row, seconds, timed, times
from incdb.load.target import Target

ROUNDS = 3
FILES: dict[str, dict[str, Any]] = {
    "fimi/retail.dat": {},
    "shops/ta-feng.csv": {"basket": "TRANSACTION_DT,CUSTOMER_ID"},
    "shops/online-retail.csv": {},
    "shops/bakery-75000-lines.csv": {"basket": 1, "item": 3},
    "shops/groceries.csv": {},
    "shops/bakery-5000-matrix.csv": {"layout": "matrix", "basket": 1},
}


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
    attach, committed = Target.attach, []

    def note_time(*args: Any) -> incdb.Refresh:
        """The lines are committed when `load` turns to the model."""
        committed.append(perf_counter())
        return attach(*args)

    with database() as url, incdb.connect(url) as model, patch.object(Target, "attach", note_time):
        started = perf_counter()
        loaded = model.load(file, max_length=1, **options)
        return loaded.lines, committed[0] - started, copy_again(url)


def main() -> None:
    heading(f"Loading, best of {ROUNDS}", "File", "Lines", "incdb load", "Bare COPY", "Ratio")
    for name, options in FILES.items():
        rounds = [measure(datasets.folder() / f"{name}.gz", options) for _ in range(ROUNDS)]
        lines, load, bare = map(min, zip(*rounds, strict=True))
        row(Path(name).stem, lines, seconds(load), seconds(bare), times(load / bare))


if __name__ == "__main__":
    main()
