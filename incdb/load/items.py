"""The items of a row: in one column, in every field, in a cell that lists them, or marked in a matrix."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from incdb.load.grid import ABSENT, BETWEEN_ITEMS, PRESENT, Grid, Numbers, Rows, clean
from incdb.load.layout import Layout


def find_items(grid: Grid, layout: Layout, batch: Rows, rows: Numbers) -> tuple[Numbers, pa.Array]:
    """The row of each item, and the items."""
    if layout.item is not None:
        owners, items = rows, batch.column(layout.item, rows)
    else:
        places = np.flatnonzero(pc.binary_length(batch.cells))
        owners = np.repeat(np.arange(len(batch.lines)), np.diff(batch.offsets))[places]
        columns = places - batch.offsets[owners]
        chosen = np.isin(owners, rows) & ~np.isin(columns, layout.itemless)
        owners, items = owners[chosen], batch.cells.take(places[chosen])
        if layout.kind == "matrix":
            return _bought(grid, layout, batch.lines, owners, columns[chosen], items)
    if grid.lists and layout.item in (None, *grid.lists):
        lists = pc.split_pattern(items, BETWEEN_ITEMS)
    elif separator := layout.format.split:
        lists = pa.array([_split(cell, separator) for cell in items.to_pylist()], pa.list_(pa.string()))
    else:
        return owners, items
    items = clean(lists.flatten())
    filled = np.flatnonzero(pc.binary_length(items))
    return owners[pc.list_parent_indices(lists).to_numpy()[filled]], items.take(filled)


def _split(cell: str, separator: str) -> list[str]:
    """Also a list as Python, JSON or PostgreSQL writes it, where a quoted item may hold the separator.

    No one parser reads all three, and stored digests depend on the result.
    """
    if not re.fullmatch(r"(?s)\[.*\]|\{.*\}|\(['\"].*\)", cell):
        return cell.split(separator)
    quoted, bare = r"""(['"])((?:\\.|(?!\1).)*)\1""", f"([^{re.escape(separator)}]+)"
    return [plain or _unescape(text) for _, text, plain in re.findall(rf"\s*(?:{quoted}|{bare})", cell[1:-1])]


def _unescape(text: str) -> str:
    plain = text.encode("latin-1", "backslashreplace").decode("unicode_escape", "replace")
    return plain.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # JSON has surrogate pairs.


def _bought(
    grid: Grid, layout: Layout, lines: Numbers, owners: Numbers, columns: Numbers, cells: pa.Array
) -> tuple[Numbers, pa.Array]:
    """Of these cells of a matrix, those with a mark or a quantity above zero: their rows, and their items."""
    encoded = cells.dictionary_encode()
    meanings = np.array([_mark(cell.lower()) for cell in encoded.dictionary.to_pylist()], int)
    marks = meanings[encoded.indices.to_numpy()]
    for wrong in np.flatnonzero(marks < 0):
        raise grid.fault(
            lines[owners[wrong]],
            f"has {cells[wrong].as_py()[:60]!r} in column {layout.names[columns[wrong]]!r}, where a matrix"
            f" has 0, 1 or a quantity. Give --basket {columns[wrong] + 1} if that column holds the receipt,"
            f" or --ignore {columns[wrong] + 1} to leave it out; else check --layout.",
        )
    labels = list(layout.names)
    if layout.format.first_item is not None and not layout.header:
        numbered = sorted(set(range(len(labels))) - set(layout.itemless))
        for number, column in enumerate(numbered, layout.format.first_item):
            labels[column] = str(number)
    return owners[marks > 0], pa.array(labels).take(columns[marks > 0])


def _mark(cell: str) -> int:
    """1 if it was bought, 0 if not, and -1 if the cell says neither."""
    if re.fullmatch(r"-?\d+([.,]\d+)?", cell):
        return float(cell.replace(",", ".")) > 0
    return 1 if cell in PRESENT else 0 if cell in (*ABSENT, "nan") else -1
