"""Finding the row that names the columns, among a file's first rows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import zip_longest

from incdb.load.format import Format
from incdb.load.grid import MAX_COLUMNS, Row

# Patterns for squashed names, best first. An item's code goes before its name, which may change.
BASKET_NAMES = ["(basket|receipt|invoice|order|transaction|ticket|bill)(id|no|nr|num|number|key|code)?|tid"]
ITEM_NAMES = [
    "(item|product|article|stock)(id|no|nr|number|code)|(lineitem)?sku|ean|upc|barcode",
    "(item|product|article|lineitem)(s|name|description)?",
]
ITEM_PLACES = [r"(item|product|article)\d+"]
PRESENT = ("1", "1.0", "true", "yes", "t", "y", "x")
ABSENT = ("0", "0.0", "false", "no", "f", "n", "?", "")
MAX_TITLE_ROWS = 20


class Head:
    def __init__(self, rows: list[Row], format: Format) -> None:
        self.rows, self.format = rows, format
        usual, _ = commonest(map(filled, rows))
        # pandas leaves the first name blank.
        self.top = next((row for row in rows if filled(row) >= max(usual - (not row.cells[0]), 2)), rows[0])
        """The first row that is as full as most are. What stands above it may be a title."""

    def below(self, row: Row) -> list[Row]:
        return [other for other in self.rows if other.line > row.line]

    def header(self, layout: str) -> Row | None:
        format = self.format
        if format.header is False:
            return None
        if named := {squash(name) for name in (*format.basket, format.item) if name and not name.isdecimal()}:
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
        below = [cell for other in self.below(row) for cell in other.cells] if row else []
        return row if below and not matching(below, ITEM_PLACES) else None

    def _first(self, test: Callable[[list[str]], object]) -> Row | None:
        rows = [] if self.format.header is False else self.rows[:MAX_TITLE_ROWS]
        return next((row for row in rows if test(row.cells[:MAX_COLUMNS])), None)

    def _names_items(self, row: Row) -> bool:
        """Whether it has cells unlike the marks of a matrix. A receipt may lead the row."""
        roles = (*self.format.basket, self.format.time)
        cells = [cell.lower() for number, cell in enumerate(row.cells, 1) if str(number) not in roles]
        below = {cell.lower() for other in self.below(row) for cell in other.cells}
        # A single letter may just as well be an item.
        marks = {mark for mark in PRESENT + ABSENT if mark in below or not re.fullmatch("[a-z]", mark)}
        return not marks.issuperset(cells[1:] or cells)

    def _names_columns(self, row: Row) -> bool:
        """Whether it has a well-known name, or has only words and one of them heads a column of numbers."""
        if matching(row.cells, BASKET_NAMES + ITEM_NAMES):
            return True
        columns = zip_longest(row.cells, *(other.cells for other in self.below(row)), fillvalue="")
        return not any(map(_is_number, row.cells)) and any(
            name and any(cells) and all(map(_is_number, filter(None, cells))) for name, *cells in columns
        )


def squash(name: str) -> str:
    """What two spellings of a column's name have in common: `Invoice No.` is `invoice_no`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def matching(names: list[str], patterns: list[str]) -> list[int]:
    """The columns of the first pattern that has any."""
    words = {i: squash(name) for i, name in enumerate(names) if not name.isdecimal()}
    found = ([i for i, word in words.items() if re.fullmatch(each, word)] for each in patterns)
    return next(filter(None, found), [])


def filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def commonest(numbers: Iterable[int]) -> tuple[int, float]:
    """The most common number, and its share."""
    counts = Counter(numbers)
    number, count = counts.most_common(1)[0]
    return number, count / counts.total()


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"-?\d[\d.,:/ -]*", cell))
