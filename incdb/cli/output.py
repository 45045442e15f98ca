"""Writes rows to stdout or to a file, as they arrive. Users' text stays text in every format."""

import logging
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from incdb.cli import table
from incdb.formats.cells import Row
from incdb.formats.cells import printable as printable
from incdb.formats.cells import to_json as to_json
from incdb.formats.text import write_csv, write_json
from incdb.words import plural

log = logging.getLogger("incdb")

SUFFIXES = (".csv", ".json", ".xlsx")


def say(line: object = "") -> None:
    """Print one line of a result, at once."""
    print(printable(str(line)), flush=True)


def format_of(args: Namespace) -> str:
    """What --format or --output asks for: table, csv, json or xlsx."""
    return str(args.output.suffix[1:].lower() if args.output else args.format)


def show(columns: Sequence[str], rows: Iterable[Row], args: Namespace) -> int:
    """Write the rows where --format or --output says, and return their number."""
    count = 0

    def counted() -> Iterator[Row]:
        nonlocal count
        for row in rows:
            count += 1
            yield row

    if args.output:
        _save(columns, counted(), format_of(args), args.output)
        log.info(f"Wrote {plural(count, 'row')} to {args.output}.")
    else:
        write(columns, counted(), args.format)
    return count


def write(columns: Sequence[str], rows: Iterable[Row], format: str = "table") -> None:
    """Print the rows on stdout. If getting the first one fails, nothing is printed."""
    rows = iter(rows)
    WRITERS[format](columns, chain(list(islice(rows, 1)), rows), sys.stdout)
    sys.stdout.flush()  # A notice about the rows comes after them.


def _save(columns: Sequence[str], rows: Iterator[Row], format: str, target: Path) -> None:
    """An answer that fails halfway leaves an earlier file as it was."""
    with TemporaryDirectory(prefix="incdb-") as folder:
        draft = Path(folder, "draft")
        if format == "xlsx":
            from incdb.formats import workbook

            workbook.write(columns, rows, draft)
        else:
            with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
                WRITERS[format](columns, rows, file)
        shutil.copyfile(draft, target)  # Unlike a rename, this keeps who may read the file.


WRITERS = {"table": table.write, "csv": write_csv, "json": write_json}
