"""Prints rows as a table, CSV or JSON, as they arrive. Users' text stays text in each."""

import csv
import json
import math
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from functools import lru_cache
from itertools import chain, islice

Row = Sequence[object]

# What a terminal would obey and not show: control characters, line separators and overrides of direction.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n]")
NEEDS_QUOTES = re.compile(r'[{},;"\\]|[^\S ]|^ | $|^$|^null$', re.IGNORECASE)
JSON = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False)
NUMBERS = {int, float, Decimal}
ROWS_MEASURED = 1000
MAX_PADDED_WIDTH = 60


def write(columns: Sequence[str], rows: Iterable[Row], format: str = "table") -> None:
    """Print the rows on stdout. If getting the first one fails, nothing is printed."""
    rows = iter(rows)
    rows = chain(list(islice(rows, 1)), rows)
    {"table": _write_table, "csv": _write_csv, "json": _write_json}[format](columns, rows)


def say(line: object = "") -> None:
    """Print one line of a result, at once."""
    print(printable(str(line)), flush=True)


def printable(text: str) -> str:
    return text if text.isprintable() else UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def to_json(value: object) -> str:
    """Strict JSON on one line. As in PostgreSQL's to_json, infinity is the string "Infinity"."""
    text = JSON.encode(_jsonable(value))
    return UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _jsonable(value: object) -> object:
    match value:
        case None | str() | int():
            return value
        case float():
            return value if math.isfinite(value) else json.dumps(value)
        case Decimal():
            return int(value) if value.as_tuple().exponent == 0 else _jsonable(float(value))
        case list() | tuple():
            return [_jsonable(element) for element in value]
        case dict():
            return {key: _jsonable(element) for key, element in value.items()}
        case timedelta():
            return value.total_seconds()
        case date() | time():
            return value.isoformat()
    return str(value)


def _write_json(columns: Sequence[str], rows: Iterator[Row]) -> None:
    keys: list[str] = []
    for column in columns:  # A query can name two columns alike, and an object cannot.
        while column in keys:
            column += "_"
        keys.append(column)
    separator = "[\n"
    for row in rows:
        sys.stdout.write(separator + to_json(dict(zip(keys, row, strict=True))))
        separator = ",\n"
    print("[]" if separator == "[\n" else "\n]")


def _write_csv(columns: Sequence[str], rows: Iterator[Row]) -> None:
    on_terminal = sys.stdout.isatty()

    def cell(value: object) -> object:
        text = _text(value)
        text = f"'{text}" if FORMULA.match(text) else text
        return printable(text) if on_terminal else text

    csv.writer(sys.stdout).writerows(
        [value if _is_number(value) else cell(value) for value in row] for row in chain([columns], rows)
    )


def _write_table(columns: Sequence[str], rows: Iterator[Row]) -> None:
    """The first rows settle the columns' widths. A wider cell pushes the rest of its line aside."""
    first = list(islice(rows, ROWS_MEASURED))
    by_column = [[row[index] for row in first] for index in range(len(columns))]
    numeric = [any(map(_is_number, values)) for values in by_column]
    widths = [
        min(MAX_PADDED_WIDTH, max(_width(_shown(value)) for value in [name, *values]))
        for name, values in zip(columns, by_column, strict=True)
    ]
    for row in chain([columns, ["-" * width for width in widths]], first, rows):
        cells = []
        for text, width, to_the_right in zip(map(_shown, row), widths, numeric, strict=True):
            padding = " " * (width - _width(text))
            cells.append(padding + text if to_the_right else text + padding)
        print("  ".join(cells).rstrip(" "))


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}" if value == 0 or 1e-3 <= abs(value) < 1e12 else f"{value:.2e}"
    return printable(_text(value))


def _text(value: object) -> str:
    """An array is written as PostgreSQL reads it, so it can be pasted into a query."""
    match value:
        case list() | tuple():
            return "{" + ",".join(map(_element, value)) + "}"
        case None:
            return ""
        case bool():
            return str(value).lower()
        case dict():
            return to_json(value)
    return str(value)


def _element(value: object) -> str:
    if isinstance(value, str):
        return _quoted(value)
    return "NULL" if value is None else _text(value)


@lru_cache(100_000)
def _quoted(text: str) -> str:
    """Cached, since an export names the same items again and again."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"' if NEEDS_QUOTES.search(text) else text


def _is_number(value: object) -> bool:
    return type(value) in NUMBERS


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    visible = (letter for letter in text if unicodedata.category(letter) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in visible)
