"""Finding the row that names the columns, among a file's first rows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from incdb.errors import Error
from incdb.load.format import Format
from incdb.load.grid import ABSENT, PRESENT, Grid, Rows

# Patterns for squashed names, best first. An item's code goes before its name, which may change.
BASKET_NAMES = ["(basket|receipt|invoice|order|transaction|ticket|bill)(id|no|nr|num|number|key|code)?|tid"]
ITEM_NAMES = [
    "(item|product|article|stock)(id|no|nr|number|code)|(lineitem)?sku|ean|upc|barcode",
    "(item|product|article|lineitem)(s|name|description)?",
]
ITEM_PLACES = [r"(item|product|article)\d+"]
HEAD_ROWS = 200
MAX_TITLE_ROWS = 20


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def first_rows(grid: Grid, skip: int | None) -> list[Row]:
    """Some rows that are not blank. The grid keeps them."""
    batches: list[Rows] = []
    found: list[Row] = []
    while len(found) < 2 and (batch := next(grid.rows, None)):
        batches.append(batch)
        spans = zip(batch.lines, batch.offsets, batch.offsets[1:], strict=False)
        rows = (Row(int(line), batch.cells[start:end].to_pylist()) for line, start, end in spans)
        found += islice((row for row in rows if row.filled and not 0 < row.line <= (skip or 0)), HEAD_ROWS)
    if not found:
        raise Error(f"{grid.name} is empty. Export it again, or leave it out.")
    grid.rows = chain(batches, grid.rows)
    return found


class Head:
    def __init__(self, rows: list[Row], format: Format) -> None:
        self.rows, self.format = rows, format
        usual, _ = commonest(row.filled for row in rows)
        # pandas leaves the first name blank.
        self.top = next((row for row in rows if row.filled >= max(usual - (not row.cells[0]), 2)), rows[0])
        """The first row that is as full as most are. What stands above it may be a title."""
        roles = [name.strip() for each in format.roles.values() for name in each.split(",")]
        self.mentioned = [*(format.basket or ()), *(format.ignore or ()), *roles]
        """The columns that options say hold no items."""

    def below(self, row: Row) -> list[Row]:
        return [other for other in self.rows if other.line > row.line]

    def sold_below(self, row: Row) -> set[str]:
        return {cell for other in self.below(row) for cell in other.cells if cell}

    def header(self, layout: str) -> Row | None:
        format = self.format
        if format.header is False:
            return None
        if named := {
            squash(name) for name in (*self.mentioned, format.item) if name and not name.isdecimal()
        }:
            return next((row for row in self.rows if named <= set(map(squash, row.cells))), self.top)
        if layout == "matrix":
            return self.top if format.header or self._names_items(self.top) else None
        if layout == "baskets":
            return self.item_list() or self.familiar() or (self.rows[0] if format.header else None)
        return self.familiar() or (self.top if format.header or self._names_columns(self.top) else None)

    def familiar(self) -> Row | None:
        """A row with well-known names for both the basket and the item."""
        return self._first(lambda cells: matching(cells, BASKET_NAMES) and matching(cells, ITEM_NAMES))

    def item_list(self) -> Row | None:
        """A row that reads `Item 1, Item 2`, over sales that do not."""
        row = self._first(lambda cells: len(matching(cells, ITEM_PLACES)) > 1)
        below = list(self.sold_below(row)) if row else []
        return row if below and not matching(below, ITEM_PLACES) else None

    def _first(self, test: Callable[[list[str]], object]) -> Row | None:
        rows = [] if self.format.header is False else self.rows[:MAX_TITLE_ROWS]
        return next((row for row in rows if test(row.cells[:1000])), None)

    def _names_items(self, row: Row) -> bool:
        """Whether it has cells unlike the marks of a matrix. A receipt may lead the row."""
        cells = [cell.lower() for n, cell in enumerate(row.cells, 1) if str(n) not in self.mentioned]
        below = set(map(str.lower, self.sold_below(row)))
        # A single letter may just as well be an item.
        marks = {mark for mark in PRESENT + ABSENT if mark in below or not re.fullmatch("[a-z]", mark)}
        return not marks.issuperset(cells[1:] or cells)

    def _names_columns(self, row: Row) -> bool:
        """Whether it has a well-known name, or has only words and one of them heads a column of numbers."""
        if matching(row.cells, BASKET_NAMES + ITEM_NAMES):
            return True
        columns = zip_longest(row.cells, *(other.cells for other in self.below(row)), fillvalue="")
        return not any(map(is_number, row.cells)) and any(
            name and any(cells) and all(map(is_number, filter(None, cells))) for name, *cells in columns
        )


def squash(name: str) -> str:
    """What two spellings of a column's name have in common: `Invoice No.` is `invoice_no`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def matching(names: Sequence[str], patterns: Sequence[str]) -> list[int]:
    """The columns of the first pattern that has any."""
    words = {i: squash(name) for i, name in enumerate(names) if not name.isdecimal()}
    found = ([i for i, word in words.items() if re.fullmatch(each, word)] for each in patterns)
    return next(filter(None, found), [])


def commonest(numbers: Iterable[int]) -> tuple[int, float]:
    """The most common number, and its share."""
    counts = Counter(numbers)
    number, count = counts.most_common(1)[0]
    return number, count / counts.total()


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"-?\d[\d.,:/ -]*", cell))


def listed(names: Sequence[str], most: int = 200) -> str:
    return ", ".join(repr(name[:40]) for name in names[:most]) + ", ..." * (len(names) > most)
