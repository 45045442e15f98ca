"""Rows as CSV and as JSON, written as they arrive."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TextIO

from incdb.formats.cells import Row, is_number, printable, to_json, to_text

FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n]")
"""What a spreadsheet would run, were it not for an apostrophe in front."""


def write_json(columns: Sequence[str], rows: Iterator[Row], file: TextIO) -> None:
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


def write_csv(columns: Sequence[str], rows: Iterator[Row], file: TextIO) -> None:
    on_terminal = file.isatty()

    def cell(value: object) -> object:
        text = to_text(value)
        text = f"'{text}" if FORMULA.match(text) else text
        return printable(text) if on_terminal else text

    csv.writer(file).writerows(
        [value if is_number(value) else cell(value) for value in row] for row in chain([columns], rows)
    )
