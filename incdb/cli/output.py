"""Writes rows to stdout or to a file, as they arrive. Users' text stays text in every format."""

import csv
import logging
import re
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

from incdb.cli import table
from incdb.cli.cells import Row, is_number, to_text
from incdb.cli.cells import printable as printable
from incdb.cli.cells import to_json as to_json
from incdb.words import plural

log = logging.getLogger("incdb")

SUFFIXES = (".csv", ".json", ".xlsx")
FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n]")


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
            from incdb.cli import workbook

            workbook.write(columns, rows, draft)
        else:
            with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
                WRITERS[format](columns, rows, file)
        shutil.copyfile(draft, target)  # Unlike a rename, this keeps who may read the file.


def _write_json(columns: Sequence[str], rows: Iterator[Row], file: TextIO) -> None:
    keys: list[str] = []
    for column in columns:  # A query can name two columns alike, and an object cannot.
        while column in keys:
            column += "_"
        keys.append(column)
    separator = "[\n"
    for row in rows:
        file.write(separator + to_json(dict(zip(keys, row, strict=True))))
        separator = ",\n"
    file.write("[]\n" if separator == "[\n" else "\n]\n")


def _write_csv(columns: Sequence[str], rows: Iterator[Row], file: TextIO) -> None:
    on_terminal = file.isatty()

    def cell(value: object) -> object:
        text = to_text(value)
        text = f"'{text}" if FORMULA.match(text) else text
        return printable(text) if on_terminal else text

    csv.writer(file).writerows(
        [value if is_number(value) else cell(value) for value in row] for row in chain([columns], rows)
    )


WRITERS = {"table": table.write, "csv": _write_csv, "json": _write_json}
