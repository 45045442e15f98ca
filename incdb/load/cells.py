"""Cleaning cells, and turning a row per basket into a line per item."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from incdb.load.grid import Block, Grid
from incdb.load.header import ABSENT, PRESENT
from incdb.load.layout import Layout

ASCII_PADDING = " \t\n\r\v\f\0\x1a"
PADDING = ASCII_PADDING + "\xa0\u2007\u202f\u3000\ufeff"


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


def unpivot(grid: Grid, layout: Layout, carried: list[int]) -> Iterator[Block]:
    """A line for each item: its row's number if there is no key, the row's `carried` cells, and the item."""
    width, matrix, baskets = len(layout.names), layout.kind == "matrix", 0
    labels = list(layout.names)
    if layout.first_item is not None and not layout.header:
        for number, column in enumerate((i for i in range(width) if i not in carried), layout.first_item):
            labels[column] = str(number)
    for lines, lists in grid.lists(layout.start, width if matrix else None):
        cells, offsets = clean(lists.values), lists.offsets.to_numpy()
        row_of = pc.list_parent_indices(lists).to_numpy()
        column_of = np.arange(len(cells)) - offsets[row_of]
        chosen = pc.binary_length(cells).to_numpy() > 0
        numbers = baskets + np.cumsum(np.bincount(row_of[chosen], minlength=len(lines)) > 0)
        baskets = numbers[-1]
        chosen &= ~np.isin(column_of, carried)
        if matrix:
            marks = pc.index_in(pc.ascii_lower(cells), pa.array(PRESENT + ABSENT)).fill_null(-1).to_numpy()
            for wrong in np.flatnonzero(chosen & (marks < 0))[:1]:
                raise grid.fault(
                    lines[row_of[wrong]].as_py(),
                    f"has {cells[wrong].as_py()[:60]!r} in column {layout.names[column_of[wrong]]!r}, where a"
                    f" matrix has 0 or 1. If that column holds the receipt, give --basket"
                    f" {column_of[wrong] + 1}; else check --layout.",
                )
            chosen &= marks < len(PRESENT)
        items = pa.array(labels).take(column_of[chosen]) if matrix else cells.filter(chosen)
        rows = row_of[chosen]
        columns = [] if layout.basket else [pa.array(numbers[rows])]
        for column in carried:
            places = offsets[rows] + column
            columns.append(cells.take(pa.array(places, mask=places >= offsets[rows + 1])).fill_null(""))
        yield Block(lines.take(rows), [*columns, items])
