"""Spreadsheets. openpyxl reads `.xlsx` a row at a time and with number formats, and calamine the others."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile, is_zipfile

import openpyxl
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from incdb.errors import Error, LimitError
from incdb.load.grid import Grid, batched, check_inflation, unreadable

MAX_HELD_BYTES = 128 << 20
"""Of the parts that are held in memory. In `.xlsx` those are all but the sheets: mostly distinct texts."""

Sheets = dict[str, tuple[bool, Callable[[], Iterator[list[str]]]]]
"""For each title, whether the sheet is visible, and what reads its rows."""


def read_workbook(name: str, path: Path, title: str | None) -> Grid:
    def rows() -> Iterator[tuple[int, list[str]]]:
        size, streamed = 0, path.suffix.lower() in (".xlsx", ".xlsm")
        with unreadable(name, "a workbook"):
            _check_size(name, path, streamed)
            with (_xlsx if streamed else _other)(path) as sheets:
                for line, row in enumerate(sheets[_choose(name, sheets, title)][1](), 1):
                    size += sum(map(len, row))
                    check_inflation(name, packed, size)
                    yield line, row

    packed = path.stat().st_size
    return Grid(name, batched(name, rows()))


@contextmanager
def _xlsx(path: Path) -> Iterator[Sheets]:
    def rows(sheet: Any) -> Iterator[list[str]]:
        sheet.reset_dimensions()  # Some programs state a wrong size, and rows beyond it would be lost.
        return ([_text(cell.value, cell) for cell in row] for row in sheet.iter_rows())

    warnings.filterwarnings("ignore", module="openpyxl")  # About styles and extensions that it skips.
    with closing(openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)) as book:
        yield {each.title: (each.sheet_state == "visible", partial(rows, each)) for each in book.worksheets}


@contextmanager
def _other(path: Path) -> Iterator[Sheets]:
    def rows(title: str) -> Iterator[list[str]]:
        sheet = book.get_sheet_by_name(title, load_merged_cells=False)
        return (list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False))

    with closing(CalamineWorkbook.from_path(path)) as book:
        yield {
            each.name: (each.visible == SheetVisibleEnum.Visible, partial(rows, each.name))
            for each in book.sheets_metadata
        }


def _choose(name: str, sheets: Sheets, title: str | None) -> str:
    """The sheet with that title, or else the only visible one that holds a table."""
    if title is None:
        filled = {
            each: [sum(map(bool, row)) for row in islice(rows(), 200)]
            for each, (visible, rows) in sheets.items()
            if visible
        }
        found = [each for each, counts in filled.items() if sum(count > 1 for count in counts) > 1]
        found = found or [each for each, counts in filled.items() if any(counts)] or list(filled)[:1]
    else:
        found = [each for each in sheets if each.casefold() == title.casefold()]
    if len(found) != 1:
        problem = "has several sheets with data" if title is None else f"has no sheet {title!r}"
        raise Error(f"{name} {problem}. Choose one with --sheet: {', '.join(map(repr, found or sheets))}.")
    return found[0]


def _check_size(name: str, path: Path, streamed: bool) -> None:
    if is_zipfile(path):
        with ZipFile(path) as archive:
            parts = {part.filename: part.file_size for part in archive.infolist()}
        check_inflation(name, path.stat().st_size, sum(parts.values()))
        held = (size for part, size in parts.items() if not streamed or re.fullmatch(r"xl/[^/]*\.xml", part))
        if sum(held) > MAX_HELD_BYTES:
            raise LimitError(
                f"{name} passes the limit of {MAX_HELD_BYTES >> 20} MB of texts. Save it as CSV."
            )


def _text(value: object, cell: Any = None) -> str:
    """A cell as CSV would have it."""
    if isinstance(value, str):
        # A control character is stored like _x000D_.
        return re.sub("_x(00[01][0-9A-F])_", lambda code: chr(int(code[1], 16)), value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        shown = cell.number_format if cell else ""  # The format 000 shows 7 as the code 007.
        return str(int(value)).zfill(0 if shown.strip("0") else len(shown))
    if isinstance(value, datetime) and value.time() == time.min:
        return str(value.date())
    return "" if value is None else str(value)
