"""`incdb load` beside a bare COPY of the same lines: `python -m benchmarks.load [--lines N]`.

The bare COPY reads clean CSV into a table that has the same columns, and no index. The time of `load` has all
that comes before attaching the model: connecting, unpacking, checking, typing, creating the table, COPY, and
the index on the basket key. A file that is appended also pays for the triggers, and for an index that is kept
up line by line.
"""

import argparse
import gzip
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import psycopg
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

import incdb
from benchmarks import datasets
from benchmarks.harness import database, heading, row, run, seconds, timed, times
from incdb.postgres.database import Database

Options = dict[str, Any]

ROUNDS = 5
PUBLIC: dict[str, Options] = {
    "fimi/T10I4D100K.dat": {},
    "fimi/retail.dat": {},
    "shops/online-retail.csv": {},
    "shops/bakery-75000-lines.csv": {"basket": 1, "item": 3},
    "fimi/mushroom.dat": {},
    "shops/foodmart-sales.csv": {"basket": "customer_id,time_id"},
    "shops/groceries.csv": {},
    "shops/groceries-by-member.csv": {"basket": "Member_number,Date"},
    "fimi/connect.dat": {},
    "shops/bakery-5000-lines.csv": {"basket": 1, "item": 3},
    "shops/bakery-5000-baskets.csv": {"layout": "baskets", "basket": 1},
    "shops/bakery-5000-matrix.csv": {"layout": "matrix", "basket": 1, "first_item": 0},
    "fimi/pumsb_star.dat": {},
    "fimi/pumsb.dat": {},
}
LOAD_COMMAND = """
import os, sys, incdb.cli
class NoPandas:  # Arrow imports it if it can, and it comes with the benchmarks' peers, not with incdb.
    def find_spec(name, *args):
        if name == "pandas":
            raise ImportError
sys.meta_path.insert(0, NoPandas)
incdb.Model.attach = lambda *args, **options: os._exit(0)
incdb.cli.script()
"""
COPY_COMMAND = """
import os, sys, psycopg
connection = psycopg.connect(sys.argv[1], autocommit=True)
with connection.cursor().copy("COPY bare FROM STDIN (FORMAT csv)") as copy, open(sys.argv[2], "rb") as file:
    copy.write(file.read())
os._exit(0)
"""


def sales(lines: int) -> pa.Table:
    """Synthetic: ten lines a receipt, a receipt a minute, and a few items that sell most."""
    generator = np.random.default_rng(0)
    receipts, items = np.arange(lines) // 10, generator.zipf(1.3, lines) % 4000
    return pa.table(
        {
            "receipt": 500_000 + receipts,
            "item": items,
            "description": pc.binary_join_element_wise(
                "Product number", pa.array(items).cast(pa.string()), " "
            ),
            "quantity": generator.integers(1, 13, lines),
            "sold_at": np.datetime64("2024-01-01T08:00:00") + 60 * receipts,
            "price": (items % 900 + 50) / 100,
        }
    )


def write_files(lines: int, folder: Path) -> dict[str, Path]:
    table = sales(lines)
    files = {
        "CSV, 6 columns": folder / "wide.csv",
        "The same, gzipped": folder / "wide.csv.gz",
        "The same, as Parquet": folder / "wide.parquet",
        "CSV, 2 columns": folder / "narrow.csv",
        "A basket per line": folder / "baskets.dat",
    }
    wide, packed, parquet, narrow, baskets = files.values()
    pa.csv.write_csv(table, wide)
    packed.write_bytes(gzip.compress(wide.read_bytes(), 1))
    pa.parquet.write_table(table, parquet)
    pa.csv.write_csv(table.select(["receipt", "item"]), narrow)
    np.savetxt(baskets, table["item"].to_numpy()[: lines // 10 * 10].reshape(-1, 10), "%d")
    return files


class Stopwatch(incdb.Model):
    """Notes when the lines are committed, which is when `load` turns to the model."""

    loaded_at: float

    def attach(self, *args: Any, **options: Any) -> incdb.Refresh:
        loaded_at = perf_counter()
        refresh = super().attach(*args, **options)
        self.loaded_at = loaded_at
        return refresh

    def refresh(self, *args: Any, **options: Any) -> incdb.Refresh:
        self.loaded_at = perf_counter()
        return super().refresh(*args, **options)


def copy_bare(url: str, lines: bytes) -> float:
    with psycopg.connect(url, autocommit=True) as connection:

        def bare() -> None:
            with connection.cursor().copy("COPY bare FROM STDIN (FORMAT csv)") as copy:
                copy.write(lines)

        return timed(bare)


def clean_lines(url: str) -> bytes:
    """What was loaded, as CSV, and an empty table `bare` for it."""
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE TABLE bare (LIKE sales); ALTER TABLE bare DROP load_id")
        with connection.cursor().copy("COPY sales TO STDOUT (FORMAT csv)") as copy:
            return b"".join(bytes(line).rpartition(b",")[0] + b"\n" for line in copy)


def in_process(file: Path, options: Options, earlier: Path | None = None) -> tuple[float, float, int]:
    """Seconds for `load` before it turns to the model, seconds for the bare COPY, and the lines."""
    with database() as url, Stopwatch(Database(url, "incdb")) as model:
        if earlier:
            model.load(earlier, max_length=1)
        started = perf_counter()
        loaded = model.load(file, max_length=None if earlier else 1, **options)
        return model.loaded_at - started, copy_bare(url, clean_lines(url)), loaded.lines


def as_commands(file: Path, options: Options) -> tuple[float, float]:
    """The same two, each from the start of a new Python."""
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    with database() as url, tempfile.NamedTemporaryFile() as clean:
        load, _ = run("-c", LOAD_COMMAND, "load", str(file), *flags, url=url)
        Path(clean.name).write_bytes(clean_lines(url))
        return load, run("-c", COPY_COMMAND, url, clean.name)[0]


def best(measure: Callable[[], tuple[float, ...]]) -> list[float]:
    return [min(each) for each in zip(*(measure() for _ in range(ROUNDS)), strict=True)]


def beside(load: float, bare: float) -> list[str]:
    return [seconds(load), seconds(bare), times(load / bare)]


def public_files() -> None:
    columns = ("incdb load", "Bare COPY", "Ratio")
    heading("Loading the public files", "File", "Lines", *columns, "As a command", "COPY as one", "Ratio")
    for name, options in PUBLIC.items():
        file = datasets.folder() / f"{name}.gz"
        load, bare, lines = best(partial(in_process, file, options))
        commands = best(partial(as_commands, file, options))
        row(Path(name).stem, int(lines), *beside(load, bare), *beside(*commands))


def synthetic_files(lines: int) -> None:
    heading(f"Loading {lines:,} synthetic lines", "File", "incdb load", "Bare COPY", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        files = write_files(lines, Path(folder))
        earlier = Path(folder, "earlier.csv")
        pa.csv.write_csv(sales(10).set_column(0, "receipt", pa.repeat(1, 10)), earlier)
        for label, file in files.items():
            row(label, *beside(*best(partial(in_process, file, {}))[:2]))
        appended = best(partial(in_process, files["CSV, 6 columns"], {}, earlier))
        row("CSV, 6 columns, appended", *beside(*appended[:2]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=1_000_000, help="in each synthetic file")
    lines = parser.parse_args().lines
    public_files()
    synthetic_files(lines)


if __name__ == "__main__":
    main()
