"""What every format is read as: numbered rows of text."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

import pyarrow as pa

from incdb.errors import Error, LimitError

MAX_LINE = 4 << 20
MAX_FIELD = 128 << 10
MAX_FIELDS = 100_000
MAX_COLUMNS = 1000
"""In the lines layout, where each becomes a column of the table."""
MAX_INFLATION = 200
FREE_INFLATION = 64 << 20
"""A packed file may unpack to this many bytes, and `MAX_INFLATION` times its own size on top."""

BLOCK = 1 << 20
HEAD_ROWS = 200


class Row(NamedTuple):
    line: int
    cells: list[str]


class Block(NamedTuple):
    """Some rows, by column."""

    lines: pa.Array
    columns: list[pa.Array]


class Lists(NamedTuple):
    """Some rows, each a list of cells."""

    lines: pa.Array
    cells: pa.ListArray


class Grid(ABC):
    """A file's cells. A line per item is read in `blocks`, and ragged or very wide rows in `lists`."""

    unit = "row"
    fimi = False
    decimal_point = True
    """Whether the format settles that 1.234 is a fraction."""
    header: bool | None = None
    """Whether the first row names the columns, if the format settles it."""
    rival: tuple[str, str] | None = None
    """The delimiter that was chosen, and another that would do nearly as well."""

    def __init__(self, name: str) -> None:
        self.name = name

    @abstractmethod
    def rows(self, start: int = 0) -> Iterator[Row]:
        """The rows from line `start` on that are not blank."""

    def blocks(self, start: int, width: int) -> Iterator[Block]:
        """The same, `width` cells each. Blank rows may be among them."""
        for rows in batched(self.rows(start)):
            yield self.block(rows, width)

    def lists(self, start: int, width: int | None) -> Iterator[Lists]:
        """The same, of any width if that is None."""
        for rows in batched(self.rows(start)):
            yield self.listed(rows, width)

    def head(self, start: int = 0) -> list[Row]:
        """The first rows, trimmed, from which the layout is told."""
        rows = next(batched(islice(self.rows(start), HEAD_ROWS), 4 * BLOCK), [])
        for row in rows:
            if len(row.cells) > MAX_FIELDS:
                raise self.fault(row.line, f"passes the limit of {MAX_FIELDS:,} fields.", LimitError)
        return [Row(line, [cell.strip() for cell in cells]) for line, cells in rows]

    def fit(self, row: Row, width: int) -> list[str]:
        """A row's cells in a table of that width. A sheet leaves out the blank ones at the end."""
        if any(cell.strip() for cell in row.cells[width:]):
            raise self.fault(row.line, f"has a value outside the table's {width} columns. Mend the file.")
        return row.cells[:width] + [""] * (width - len(row.cells))

    def block(self, rows: list[Row], width: int) -> Block:
        columns = zip(*(self.fit(row, width) for row in rows), strict=True)
        return Block(
            pa.array([row.line for row in rows]), [pa.array(cells, pa.string()) for cells in columns]
        )

    def listed(self, rows: list[Row], width: int | None) -> Lists:
        cells = [self.fit(row, width) if width else row.cells for row in rows]
        return Lists(pa.array([row.line for row in rows]), pa.array(cells, pa.list_(pa.string())))

    def fault(self, line: int, complaint: str, kind: type[Error] = Error) -> Error:
        return kind(f"{self.name}, {self.unit} {line}, {complaint}")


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


def batched(rows: Iterable[Row], limit: int = BLOCK) -> Iterator[list[Row]]:
    """Lists of rows that take a bounded amount of memory."""
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += len("".join(row.cells)) + 8 * len(row.cells) + 32
        if size >= limit:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
