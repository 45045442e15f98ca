"""Signs that a file was not understood. Each is a question, with the options that answer it.

They are put only to a file that is new, so that one which is in the table already never stops a load.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from incdb.errors import Error
from incdb.load.header import (
    ABSENT,
    BASKET_NAMES,
    ITEM_NAMES,
    ITEM_PLACES,
    PRESENT,
    Head,
    is_number,
    listed,
    matching,
)
from incdb.load.layout import FEW_ROWS, Layout
from incdb.load.spool import INCOMPLETE, SALES, Spool

NO_VALUE = ("nan", "NaN", "None", "NONE", "null", "NULL", "NA", "N/A", "n/a", "#N/A", "<NA>", "\\N")


def ask(spool: Spool, first: bool) -> None:
    """`first`: the table has no file yet that this one could take after."""
    for doubts in (_header, _columns, _codes, *[_single_items] * first):
        for doubt in doubts(spool):
            raise Error(f"{spool.name} {doubt}")


def _header(spool: Spool) -> Iterator[str]:
    layout, format = spool.layout, spool.layout.format
    if not layout.rows or spool.grid.named:
        return
    head = Head(layout.rows, format)
    if layout.kind == "baskets" and spool.grid.rival:
        choices = f"{spool.grid.delimiter!r} or by {spool.grid.rival!r}"
        yield f"may have its items separated by {choices}. Give --delimiter."
    if layout.kind == "baskets" and not (layout.header or layout.basket) and format.skip is None:
        # A title is sold nowhere below, and is set off by an empty row or looks like a remark.
        title = list(filter(None, layout.rows[0].cells))
        for row, following in pairwise(layout.rows[:6]):
            set_off = following.line > row.line + 1 and " " in title[0]
            if (set_off or re.search(r"^# |^```|:( |$)", title[0])) and head.sold_below(row).isdisjoint(
                title
            ):
                yield (
                    f"starts with {title[0][:60]!r}, which may be a title or a sale. Give --skip N to leave"
                    " out the first N lines, or --skip 0 to keep it."
                )
    named = not all(name.isdecimal() for name in (*head.mentioned, format.item or "0"))
    if format.header is None and not named and _may_be_either(layout, head):
        cells = listed((layout.header or layout.rows[0]).cells, 8)
        yield f"starts with {cells}, which may be a header or a sale. Give --header or --no-header."


def _may_be_either(layout: Layout, head: Head) -> bool:
    """Whether the row that was taken for a header may be a sale, or the first sale a header."""
    row = layout.header or layout.rows[0]
    cells, below = [cell for cell in row.cells if cell], head.sold_below(row)
    if layout.kind == "matrix":
        quantities = any(cell not in PRESENT + ABSENT for each in layout.rows for cell in each.cells[1:])
        return bool(layout.header) and all(map(is_number, cells)) and quantities
    if layout.item is not None:
        key, item = ("".join(row.cells[i : i + 1]) for i in (layout.basket[0], layout.item))
        if layout.header:
            others = {cell for each in layout.rows if each.cells != row.cells for cell in each.cells}
            return key in others or any(map(str.isdigit, key))
        return bool(below) and below.isdisjoint([key, item]) and not any(map(str.isdigit, "".join(cells)))
    numbered = [re.sub(r"^\D{1,7}", "", cell) for cell in cells]  # As pandas, R and Excel name columns.
    counts = any(numbered == [str(n + first) for n in range(len(cells))] for first in (0, 1))
    unlike = counts and not all(any(map(str.isdigit, cell)) for cell in below)
    keys = [each.cells[i] for each in layout.rows for i in layout.basket[:1] if i < len(each.cells)]
    wordy = [not any(map(str.isdigit, key)) for key in keys[:5]] == [True] + [False] * (len(keys[:5]) - 1)
    suspect = unlike or wordy or matching(cells, BASKET_NAMES + ITEM_NAMES)
    return bool(suspect and below and not layout.header) and below.isdisjoint(cells)


def _columns(spool: Spool) -> Iterator[str]:
    layout, format = spool.layout, spool.layout.format
    if layout.kind == "lines":
        lacking, rows = spool.rows[INCOMPLETE], spool.rows[INCOMPLETE] + spool.rows[SALES]
        if not (format.basket and format.item) and lacking > 1 and 2 * lacking >= rows:
            chosen = " or ".join(repr(layout.names[i]) for i in (*layout.basket, layout.item or 0))
            yield (
                f"has no {chosen} in {lacking:,} of its {rows:,} rows. Give --basket COL and --item COL, to"
                f" choose others or to confirm those. Its columns are {listed(layout.names)}."
            )
        return
    if format.ignore is not None:
        return
    places = matching(layout.names, ITEM_PLACES) if layout.kind == "baskets" else []
    receipts = matching(layout.names, BASKET_NAMES)
    for i, name in enumerate(layout.names):
        cells = ["".join(row.cells[i : i + 1]) for row in layout.rows]
        if layout.kind == "matrix":
            # Nearly no item is in every basket, and in several quantities.
            full = len(set(cells)) > 1 and set(cells).isdisjoint(ABSENT) and all(map(is_number, cells))
            odd = full and (len(cells) >= FEW_ROWS or (i == 0 and not layout.basket))
        else:
            sizes = [str(row.filled - 1 - len(layout.itemless)) for row in layout.rows]
            odd = (cells == sizes and len(cells) > 2) or (
                len(places) > 1 and not (i in places or name.isdecimal())
            )
        if i not in layout.itemless and (odd or (i in receipts and spool.numbered)):
            yield (
                f"has a column {name!r} of {listed(cells, 3)}, which may not be items. Give --basket"
                f" {i + 1} if it is the receipt, --ignore {i + 1} to drop it, or --ignore none to keep it."
            )


def _codes(spool: Spool) -> Iterator[str]:
    if spool.layout.format.blank is None:
        for lines, columns in spool.read([spool.item, *([] if spool.numbered else spool.basket)]):
            for values in columns:
                for at in pc.indices_nonzero(pc.is_in(values, pa.array(NO_VALUE)))[:1].to_pylist():
                    word = values[at].as_py()
                    yield (
                        f"has {word!r} for a basket or an item in row {lines[at]}. Give --blank {word!r} if"
                        " it stands for no value, or --blank none if it is a name."
                    )


def _single_items(spool: Spool) -> Iterator[str]:
    """Baskets that all have one item mean a key that is a line's own, or whole baskets in one cell."""
    format, keys = spool.layout.format, {key for key, _ in spool.sample}
    items = [item for _, items in spool.sample for item in items]
    if format.split is not None or len(keys) < 2 or len(keys) < len(items) or spool.grid.lists:
        return
    if marks := [mark for mark in ",;|" if 4 * sum(mark in item for item in items) >= len(items)]:
        example = next(item for item in items if marks[0] in item)
        yield (
            f"has one item in each basket, such as {example[:60]!r}. Give --split {marks[0]!r} if that is a"
            " list of items, or --split none if it is one."
        )
    if len(keys) > 2 and not (format.basket or format.layout):
        yield (
            f"has one item in each basket, read as {spool.layout} Give --basket COL[,COL] if other columns"
            f" tell the baskets ({listed(spool.layout.names)}), --split CHAR if a cell lists several items,"
            " or --split none if that is right."
        )
