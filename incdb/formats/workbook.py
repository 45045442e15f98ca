"""Rows as an Excel workbook, in which text is never a formula or a number."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import date
from decimal import Decimal
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, BinaryIO

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from incdb.errors import LimitError
from incdb.formats.cells import MAX_ROWS, Row, is_number, printable, to_text

MAX_LETTERS, MAX_DIGITS = 32_767, 15
"""What Excel holds: letters in a cell, and digits in a number."""
ROWS_MEASURED, WIDEST = 1000, 60
ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")
"""Excel reads `_x0041_` as the letter A, unless its first underscore is written in that way too."""


def write(
    columns: Sequence[str],
    rows: Iterator[Row],
    file: Path | BinaryIO,
    number_formats: Sequence[str | None] = (),
    notes: Sequence[str] = (),
) -> None:
    """A column's number format changes only how it shows. The notes get a sheet of their own."""
    book = Workbook(write_only=True)
    with closing(book.create_sheet("incdb")) as sheet:
        first = list(islice(rows, ROWS_MEASURED))
        for number, values in enumerate(zip(columns, *first, strict=True), 1):
            width = max(12 if isinstance(value, float) else len(str(_content(value))) for value in values)
            sheet.column_dimensions[get_column_letter(number)].width = min(WIDEST, width + 3)
        sheet.freeze_panes = "A2"
        header = [_text_cell(sheet, printable(name)) for name in columns]
        for cell in header:
            cell.font = Font(bold=True)
        sheet.append(header)
        for count, row in enumerate(chain(first, rows), 1):
            if count > MAX_ROWS:
                raise LimitError(f"A workbook holds {MAX_ROWS:,} rows. Ask for fewer, or write a .csv file.")
            sheet.append([_cell(sheet, *each) for each in zip_longest(map(_content, row), number_formats)])
    if notes:
        sheet = book.create_sheet("Notes")
        for note in notes:
            sheet.append([_text_cell(sheet, printable(note))])
    book.save(file)


def _content(value: Any) -> object:
    """A value that Excel can hold as it is, or else its text."""
    match value:
        case None | bool():
            return value
        case list() | tuple():
            return printable("; ".join(map(to_text, value)))
        case float() | Decimal() if not math.isfinite(value):
            return str(Decimal(value))
    if type(value) in (float, date) or (is_number(value) and abs(value) < 10**MAX_DIGITS):
        return value
    return printable(to_text(value))


def _cell(sheet: Any, content: Any, number_format: str | None) -> Any:
    if isinstance(content, str):
        return _text_cell(sheet, content)
    if number_format is None:
        return content
    cell = WriteOnlyCell(sheet, content)
    cell.number_format = number_format
    return cell


def _text_cell(sheet: Any, text: str) -> Any:
    text = ESCAPE.sub("_x005F_", text)
    if len(text) > MAX_LETTERS:
        raise LimitError(f"A workbook's cell holds {MAX_LETTERS:,} letters. Write a .csv file.")
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"
    cell.number_format = "@"  # It also stays text when somebody edits it.
    return cell
