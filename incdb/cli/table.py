"""Rows as a table to read. A long cell goes on in the next line, so that nothing is cut or pushed aside."""

import re
import shutil
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest
from typing import TextIO

from incdb.formats.cells import Row, is_number, printable, to_text

ROWS_MEASURED = 1000
NARROWEST, WIDEST = 20, 200
"""A column is not wrapped below the first width, and always beyond the second."""
GAP = "  "
P_VALUES = ("p_value", "adjusted_p", "fisher_p")
WORD = re.compile(r"[^ ,]*[ ,]|[^ ,]+")


def write(columns: Sequence[str], rows: Iterator[Row], file: TextIO) -> None:
    """Rows are measured and printed a thousand at a time, and a column widens if later ones need it."""
    room = shutil.get_terminal_size().columns if file.isatty() else None
    header = [printable(name) for name in columns]
    needed = [_width(name) for name in header]
    batch = list(islice(rows, ROWS_MEASURED))
    numeric = [any(is_number(row[place]) for row in batch) for place in range(len(columns))]
    is_first = True
    while batch or is_first:
        shown = [list(map(_shown, columns, row)) for row in batch]
        needed = [max([width, *(_width(row[place]) for row in shown)]) for place, width in enumerate(needed)]
        widths = _fitted(needed, room)
        if is_first:
            shown[:0] = [header, ["-" * width for width in widths]]
        for row in shown:
            for line in zip_longest(*map(_wrapped, row, widths), fillvalue=""):
                print(GAP.join(map(_padded, line, widths, numeric)).rstrip(" "), file=file)
        batch, is_first = list(islice(rows, ROWS_MEASURED)), False


def _shown(column: str, value: object) -> str:
    if not isinstance(value, float):
        return printable(to_text(value))
    if value == 0 and column in P_VALUES:
        return "<1e-300"
    return f"{value:.4f}" if value == 0 or 1e-3 <= abs(value) < 1e12 else f"{value:.2e}"


def _fitted(needed: list[int], room: int | None) -> list[int]:
    """Narrow the widest columns until the table fits the terminal."""
    for limit in range(WIDEST, NARROWEST - 1, -1):
        widths = [min(width, limit) for width in needed]
        if room is None or sum(widths) + len(GAP) * (len(widths) - 1) <= room:
            break
    return widths


def _wrapped(text: str, width: int) -> list[str]:
    """Break after spaces and commas, and inside a word only if it is wider than the column."""
    if _width(text) <= width:
        return [text]
    lines = [""]
    for word in WORD.findall(text):
        for piece in [word] if _width(word) <= width else word:
            if _width(lines[-1] + piece) > width:
                lines.append("")
            lines[-1] += piece
    return lines


def _padded(text: str, width: int, to_the_right: bool) -> str:
    padding = " " * (width - _width(text))
    return padding + text if to_the_right else text + padding


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    visible = (letter for letter in text if unicodedata.category(letter) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in visible)
