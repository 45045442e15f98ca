"""Excel workbooks, read a row at a time."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import openpyxl

from incdb.errors import Error, LimitError
from incdb.load.grid import Grid, Row, check_inflation, unreadable

MAX_SHARED_BYTES = 128 << 20
"""Of the parts that are held in memory: all but the sheets, and mostly the workbook's distinct texts."""


class Sheet(Grid):
    def __init__(self, name: str, sheet: Any, packed: int) -> None:
        super().__init__(name)
        self.sheet, self.packed = sheet, packed
        sheet.reset_dimensions()  # Some programs state a wrong size, and rows beyond it would be lost.

    def rows(self, start: int = 0) -> Iterator[Row]:
        start, size = max(start, 1), 0
        with unreadable(self.name, "an Excel workbook"):
            for line, row in enumerate(self.sheet.iter_rows(min_row=start), start):
                cells = list(map(_text, row))
                size += sum(map(len, cells))
                check_inflation(self.name, self.packed, size)
                if any(map(str.strip, cells)):
                    yield Row(line, cells)


@contextmanager
def open_sheet(name: str, path: Path, title: str | None) -> Iterator[Sheet]:
    """The sheet with that title, or else the only one that holds a table."""
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # About styles and extensions that it skips.
        with unreadable(name, "an Excel workbook"):
            _check_size(name, path)
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        with closing(book):
            sheets = {sheet.title: Sheet(name, sheet, path.stat().st_size) for sheet in book.worksheets}
            if title is not None:
                found = [each for each in sheets if each.casefold() == title.casefold()]
            else:
                shown = [each for each in sheets if book[each].sheet_state == "visible"]
                found = [each for each in shown if _is_table(sheets[each])]
                found = found or [each for each in shown if sheets[each].head()] or shown[:1]
            if len(found) != 1:
                problem = "has several sheets with data" if title is None else f"has no sheet {title!r}"
                raise Error(
                    f"{name} {problem}. Choose one with --sheet: {', '.join(map(repr, found or sheets))}."
                )
            yield sheets[found[0]]
            del sheets[found[0]].sheet  # The grid lives on to name its rows, and must not keep the texts.


def _check_size(name: str, path: Path) -> None:
    with ZipFile(path) as archive:
        parts = {part.filename: part.file_size for part in archive.infolist()}
    check_inflation(name, path.stat().st_size, sum(parts.values()))
    shared = sum(size for part, size in parts.items() if re.fullmatch(r"xl/[^/]*\.xml", part))
    if shared > MAX_SHARED_BYTES:
        raise LimitError(f"{name} passes the limit of {MAX_SHARED_BYTES >> 20} MB of texts. Save it as CSV.")


def _is_table(sheet: Sheet) -> bool:
    return sum(sum(map(bool, row.cells)) > 1 for row in sheet.head()) > 1


def _text(cell: Any) -> str:
    """A cell as CSV would have it."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        # The format 000 shows 7 as the code 007.
        return str(int(value)).zfill(0 if cell.number_format.strip("0") else len(cell.number_format))
    if isinstance(value, datetime) and value.time() == time.min:
        return str(value.date())
    return str(value)
