"""What every format is read as: numbered rows of text, a batch at a time."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from incdb.errors import Error, LimitError

MAX_FIELDS = 100_000
MAX_INFLATION = 200
FREE_INFLATION = 64 << 20
"""A packed file may unpack to this many bytes, and `MAX_INFLATION` times its own size on top."""
BATCH_CELLS = 1 << 17

BETWEEN_ITEMS = "\x1f"
"""Joins the elements of a list, in a format that has lists."""
PRESENT = ("1", "1.0", "true", "yes", "t", "y", "x")
ABSENT = ("0", "0.0", "false", "no", "f", "n", "?", "")
"""The marks of a matrix."""
ASCII_PADDING = " \t\n\r\v\f\0\x1a"
PADDING = ASCII_PADDING + "\xa0\u2007\u202f\u3000\ufeff"

Numbers = np.ndarray[Any, Any]


class Rows(NamedTuple):
    """Row `i` starts on line `lines[i]` of the file, and holds `cells[offsets[i] : offsets[i + 1]]`."""

    lines: Numbers
    offsets: Numbers
    cells: pa.Array

    def column(self, column: int, rows: Numbers) -> pa.Array:
        """That cell of each of these rows, or a blank where the row is too short."""
        places = self.offsets[rows] + column
        return self.cells.take(pa.array(places, mask=places >= self.offsets[rows + 1])).fill_null("")

    def filled(self) -> Numbers:
        """The rows that are not blank."""
        ends = np.append(0, np.cumsum(pc.binary_length(self.cells)))
        return np.flatnonzero(np.diff(ends[self.offsets]))


@dataclass
class Grid:
    """A file's rows, and what its format settles about them."""

    name: str
    rows: Iterator[Rows]
    delimiter: str | None = None
    """None if it is not text."""
    rival: str | None = None
    """Another delimiter that would do nearly as well."""
    layout: str | None = None
    named: bool = False
    """Whether the first row is sure to name the columns."""
    lists: tuple[int, ...] = ()
    """The columns that hold lists."""

    def fault(self, line: int, complaint: str, kind: type[Error] = Error) -> Error:
        return kind(f"{self.name}, {'line' if self.delimiter else 'row'} {line}, {complaint}")

    def check_width(self, batch: Rows, rows: Numbers, width: int) -> None:
        """A sheet's row may be short, or have blanks to spare. In text, that is a value broken in two."""
        widths = np.diff(batch.offsets)
        for row in rows[widths[rows] != width]:
            if self.delimiter:
                advice = f"Mend that line: a value that holds {self.delimiter!r} needs quotes."
                fields = f"{widths[row]} field{'s' * int(widths[row] > 1)}"
                raise self.fault(batch.lines[row], f"has {fields} where the table has {width}. {advice}")
            if widths[row] > width and joined(
                batch.cells[batch.offsets[row] + width : batch.offsets[row + 1]]
            ):
                raise self.fault(
                    batch.lines[row], f"has a value outside the table's {width} columns. Mend it."
                )


def batched(name: str, rows: Iterable[tuple[int, list[str]]]) -> Iterator[Rows]:
    """From a reader that gives one row at a time, with the number of its line."""
    lines: list[int] = []
    offsets, cells = [0], list[str]()
    for line, row in rows:
        lines.append(line)
        cells += row or [""]
        offsets.append(len(cells))
        if len(cells) >= BATCH_CELLS:
            yield _rows(name, lines, offsets, cells)
            lines, offsets, cells = [], [0], []
    if lines:
        yield _rows(name, lines, offsets, cells)


def _rows(name: str, lines: list[int], offsets: list[int], cells: list[str]) -> Rows:
    rows = Rows(np.array(lines, np.int64), np.array(offsets, np.int64), clean(pa.array(cells, pa.string())))
    for line in rows.lines[np.diff(rows.offsets) > MAX_FIELDS]:
        raise LimitError(f"{name}, line {line}, passes the limit of {MAX_FIELDS:,} fields.")
    return rows


def clean(values: pa.Array) -> pa.Array:
    """Trim, and make alike what looks alike: no-break spaces, and accents stored apart from letters."""
    if joined(values).isascii():
        return pc.ascii_trim(values, ASCII_PADDING)
    values = pc.utf8_trim(values, PADDING)
    foreign = pc.invert(pc.string_is_ascii(values))
    composed = pc.utf8_normalize(values.filter(foreign), "NFC")
    return pc.replace_with_mask(values, foreign, pc.replace_substring(composed, "\xa0", " "))


def joined(values: pa.Array) -> bytes:
    """The texts, end to end."""
    if not len(values):
        return b""
    _, offsets, data = values.buffers()
    first, last = np.frombuffer(offsets, np.int32, len(values) + 1, 4 * values.offset)[[0, -1]]
    return bytes(data[first:last]) if data else b""


def check_inflation(name: str, packed: int, unpacked: int) -> None:
    if unpacked > FREE_INFLATION + MAX_INFLATION * packed:
        raise LimitError(
            f"{name} unpacks to over {MAX_INFLATION} times its size, which is the limit."
            " If you trust it, load it as plain CSV."
        )


@contextmanager
def unreadable(name: str, kind: str) -> Iterator[None]:
    """Around a library's reader, which may raise nearly anything for a damaged file."""
    try:
        yield
    except (Error, MemoryError):
        raise
    except Exception as error:
        raise Error(f"{name} cannot be read as {kind} ({error}). Export it again.") from error
