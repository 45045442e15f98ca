"""Signs that a file could be read in two ways. Each is a question, with the options that answer it.

They are put only to a file that is new, so that one which is in the table already never stops a load.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from incdb.load.grid import ABSENT, PRESENT
from incdb.load.header import BASKET_NAMES, ITEM_NAMES, ITEM_PLACES, Head, Row, is_number, listed, matching
from incdb.load.layout import FEW_ROWS, Layout
from incdb.load.staging import StagedFile


def questions(file: StagedFile) -> Iterator[str]:
    """Each follows the file's name in a refusal."""
    for check in (_delimiter, _title, _header, _other_columns):
        yield from check(file)


def _delimiter(file: StagedFile) -> Iterator[str]:
    grid = file.grid
    if file.layout.kind == "baskets" and grid.rival:
        yield f"may have its items separated by {grid.delimiter!r} or by {grid.rival!r}. Give --delimiter."


def _title(file: StagedFile) -> Iterator[str]:
    """A title is sold nowhere below, and is set off by an empty row or looks like a remark."""
    layout = file.layout
    if layout.kind != "baskets" or layout.header or layout.basket or layout.format.skip is not None:
        return
    first, *others = filter(None, layout.rows[0].cells)
    for row, following in pairwise(layout.rows[:6]):
        set_off = following.line > row.line + 1 and " " in first
        unsold = Head(layout.rows, layout.format).sold_below(row).isdisjoint([first, *others])
        if unsold and (set_off or re.search(r"^# |^```|:( |$)", first)):
            yield (
                f"starts with {first[:60]!r}, which may be a title or a sale. Give --skip N to leave out the"
                " first N lines, or --skip 0 to keep it."
            )


def _header(file: StagedFile) -> Iterator[str]:
    layout, format = file.layout, file.layout.format
    if not layout.rows or file.grid.named or format.header is not None:
        return
    if not all(name.isdecimal() for name in (*Head(layout.rows, format).mentioned, format.item or "1")):
        return
    top, *rest = [layout.header, *layout.rows] if layout.header else layout.rows
    rest = [row for row in rest if row.cells != top.cells]
    if rest and (_may_be_a_sale if layout.header else _may_be_a_header)(layout, top, rest):
        cells = listed(top.cells, 8)
        yield f"starts with {cells}, which may be a header or a sale. Give --header or --no-header."


def _may_be_a_sale(layout: Layout, header: Row, rest: list[Row]) -> bool:
    if layout.kind == "matrix":
        quantities = any(cell not in PRESENT + ABSENT for row in rest for cell in row.cells[1:])
        return quantities and all(map(is_number, filter(None, header.cells)))
    keys = [[row.cell(i) for row in (header, *rest)] for i in layout.basket[:1]]
    return any(_has_digit(name) or name in below for name, *below in keys)


def _may_be_a_header(layout: Layout, top: Row, rest: list[Row]) -> bool:
    """It shares nothing with the other rows, and is unlike them in some way."""
    cells = list(filter(None, top.cells))
    below = Counter(cell for row in rest for cell in set(row.cells) if cell)
    if layout.kind == "matrix" or not below.keys().isdisjoint(cells):
        return False
    wordy = not any(map(_has_digit, cells))
    if layout.kind == "lines":
        return wordy
    numbers = [re.sub(r"^\D+", "", cell) for cell in cells]  # As pandas, R and Excel name columns.
    numbered = any(numbers == [str(n + first) for n in range(len(cells))] for first in (0, 1))
    unlike_key = any(not _has_digit(top.cell(i)) and _has_digit(rest[0].cell(i)) for i in layout.basket[:1])
    alone = wordy and len(rest) >= 5 and all(any(below[cell] > 1 for cell in row.cells) for row in rest)
    familiar = bool(matching(cells, BASKET_NAMES + ITEM_NAMES))
    return familiar or unlike_key or alone or (numbered and not all(map(_has_digit, below)))


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))


def _other_columns(file: StagedFile) -> Iterator[str]:
    """Where a row is a basket: a receipt, a count, a total or a remark among the items."""
    layout = file.layout
    if layout.kind == "lines" or layout.format.ignore is not None:
        return
    places = matching(layout.names, ITEM_PLACES) if layout.kind == "baskets" else []
    receipts = matching(layout.names, BASKET_NAMES)
    for i, name in enumerate(layout.names):
        cells = [row.cell(i) for row in layout.rows]
        if layout.kind == "matrix":
            # Nearly no item is in every basket, and in several quantities.
            full = len(set(cells)) > 1 and set(cells).isdisjoint(ABSENT) and all(map(is_number, cells))
            odd = full and (len(cells) >= FEW_ROWS or (i == 0 and not layout.basket))
        else:
            sizes = [str(row.filled - 1 - len(layout.itemless)) for row in layout.rows]
            unlike = len(places) > 1 and not (i in places or name.isdecimal())  # Beside `Item 1, Item 2`.
            remark = (
                len(cells) > 5 and set(cells[1:]) == {cells[1]} - {"", cells[0]} and not is_number(cells[1])
            )
            odd = unlike or remark or (cells == sizes and len(cells) > 2)
        if i not in layout.itemless and (odd or (i in receipts and file.numbered)):
            yield (
                f"has a column {name!r} of {listed(cells, 3)}, which may not be items. Give --basket"
                f" {i + 1} if it is the receipt, --ignore {i + 1} to drop it, or --ignore none to keep it."
            )
