"""Telling from a file's first rows where its baskets and items are."""

import re
from dataclasses import dataclass, replace
from itertools import dropwhile

from incdb.errors import Error
from incdb.load.format import OF_LAYOUT, Format
from incdb.load.grid import ABSENT, PRESENT, Grid
from incdb.load.header import (
    BASKET_NAMES,
    ITEM_NAMES,
    Head,
    Row,
    commonest,
    first_rows,
    listed,
    matching,
    squash,
)

MOSTLY = 0.9
FEW_ROWS = 10
KINDS = {"lines": "a line per item", "baskets": "a basket per line", "matrix": "a matrix"}


@dataclass(frozen=True)
class Layout:
    kind: str
    format: Format
    """The options, with those that it inherits from the table's last file."""
    header: Row | None
    rows: list[Row]
    """The first rows of sales."""
    names: list[str]
    """Of the columns: the header's cells, or numbers from 1."""
    basket: list[int]
    item: int | None
    roles: dict[str, int]
    ignored: list[int]
    date_and_time: list[int]
    """The two columns that make up --time, if it is not one."""

    @property
    def start(self) -> int:
        return self.header.line + 1 if self.header else self.rows[0].line

    @property
    def itemless(self) -> list[int]:
        """The columns that hold no items, where a row is a basket."""
        return [*self.basket, *self.roles.values(), *self.date_and_time, *self.ignored]

    def __str__(self) -> str:
        def columns(numbers: list[int]) -> str:
            return " and ".join(repr(self.names[i]) if self.header else f"column {i + 1}" for i in numbers)

        return (
            f"{KINDS[self.kind]}, with {'a' if self.header else 'no'} header. "
            + (f"The basket is {columns(self.basket)}" if self.basket else "Baskets are numbered in order")
            + ("" if self.item is None else f", and the item is {columns([self.item])}")
            + (f", leaving out {columns(self.ignored)}." if self.ignored else ".")
        )


class Unclear(Exception):
    """What follows the file's name in the message."""


def find_layout(grid: Grid, format: Format, earlier: Format) -> Layout:
    """Options come first, then what the file makes evident, then what the table's last file was like."""
    head = Head(first_rows(grid, format.skip), format)
    kind = format.layout or ("lines" if format.item else grid.layout or _evident_kind(grid, head))
    if not kind and _may_inherit(head, earlier):
        kind = earlier.layout
    if kind and kind == earlier.layout:
        unsaid = {
            name: getattr(earlier, name) for name in (*OF_LAYOUT, "codes") if getattr(format, name) is None
        }
        head = Head(head.rows, replace(format, **unsaid))
    try:
        return _layout(grid, head, kind or _likely_kind(grid, head), format)
    except Unclear as unclear:
        raise Error(f"{grid.name} {unclear}") from None


def _evident_kind(grid: Grid, head: Head) -> str | None:
    if head.familiar():
        return "lines"
    below = head.below(head.top)
    marks = {cell.lower() for row in below for cell in row.cells[max(len(head.format.basket or ()), 1) :]}
    if marks <= {*PRESENT, *ABSENT} and not marks.isdisjoint(PRESENT[:4]):
        return "matrix" if not grid.delimiter or commonest(len(row.cells) for row in below)[1] > 0.6 else None
    return None


def _may_inherit(head: Head, earlier: Format) -> bool:
    """Any file at all can be read as bare baskets, so one with rows enough to show its layout must do so."""
    bare = earlier.layout == "baskets" and not (earlier.basket or earlier.ignore or head.mentioned)
    return not bare or (len(head.rows) < FEW_ROWS and not head.header("lines"))


def _likely_kind(grid: Grid, head: Head) -> str:
    if head.item_list() or all(row.filled == 1 and row.cells[0] for row in head.rows):
        return "baskets"
    if head.format.header and all(map(str.isdecimal, head.top.cells)) and head.below(head.top):
        head = Head(head.below(head.top), head.format)  # Columns that pandas has numbered say nothing.
    elif grid.named or head.header("lines"):
        return "lines"
    firsts = [row.cells[0] for row in head.rows]
    ragged = commonest(row.filled for row in head.rows)[1] < MOSTLY
    distinct = len(set(firsts)) > MOSTLY * len(firsts)
    if head.mentioned:
        likely = ragged and (distinct or not head.format.basket)
    else:
        # An item turns up in any field. A receipt keeps to the first, and a line per item repeats it.
        receipts = distinct and all(re.fullmatch(r"[1-9]\d*|0", first) for first in firsts)
        others = {cell for row in head.rows for cell in row.cells[1:] if cell}
        alone = {row.cells[0] for row in head.rows if row.filled == 1}
        leading = {row.cells[0] for row in head.rows if row.filled > 1}
        shared = not receipts and bool(others.intersection(firsts) or alone & leading)
        likely = shared and (ragged or (distinct and len(firsts) < FEW_ROWS))
    if not likely:
        raise Unclear(
            f"does not show its layout. Its first row is {listed(head.rows[0].cells, 8)}. For a line per"
            " item, give --basket COL --item COL, by name or by number from 1. For a basket per line, give"
            " --layout baskets, and --basket 1 if a receipt number leads each line. For a column per item,"
            " give --layout matrix."
        )
    return "baskets"


def _layout(grid: Grid, head: Head, kind: str, given: Format) -> Layout:
    format = head.format
    header = head.rows[0] if grid.named else head.header(kind)
    rows = head.below(header) if header else head.rows
    if not header and format.skip is None and (kind != "baskets" or format.basket):
        rows = list(dropwhile(lambda row: row.filled < min(head.top.filled, 2), rows))  # A title.
    names = _names(header, rows, ragged=kind == "baskets" or not grid.delimiter)
    basket = [_column(names, name) for name in format.basket or ()]
    item = _column(names, format.item) if format.item else None
    if kind == "lines":
        basket = basket or [_familiar_column(names, BASKET_NAMES, "basket")]
        item = _familiar_column(names, ITEM_NAMES, "item") if item is None else item
    # A later file need not have the columns that an earlier one had to leave out.
    ignored = [_column(names, name) for name in format.ignore or () if given.ignore or _find(names, name)]
    pair = _date_and_time(names, format.roles["time"]) if "time" in format.roles else []
    roles = {
        role: _column(names, name) for role, name in format.roles.items() if not (pair and role == "time")
    }
    if len({*basket, item}) <= len(basket) or {*basket, item, *roles.values()} & {*ignored}:
        raise Unclear("cannot have one column in two roles. Check --basket, --item and --ignore.")
    return Layout(kind, format, header, rows, names, basket, item, roles, ignored, pair)


def _names(header: Row | None, rows: list[Row], ragged: bool) -> list[str]:
    cells = header.cells if header else []
    widths = [len(row.cells) for row in rows] or [len(cells)]
    width = max(len(cells), *widths) if ragged else commonest(widths)[0]
    # A delimiter may end the rows and not the header, or the other way round. Nothing else may differ.
    if header and not ragged and (any(cells[width:]) or any(any(row.cells[len(cells) :]) for row in rows)):
        width = len(cells)
    return [name or str(number) for number, name in enumerate((cells + [""] * width)[:width], 1)]


def _find(names: list[str], name: str) -> list[int]:
    if name.isdecimal() and 1 <= int(name) <= len(names):
        return [int(name) - 1]
    found = [i for i, each in enumerate(names) if each == name]
    return found or [i for i, each in enumerate(names) if squash(each) == squash(name)]


def _column(names: list[str], name: str) -> int:
    if len(found := _find(names, name)) != 1:
        raise Unclear(
            f"has {'several columns' if found else 'no column'} {name!r}. Its columns are {listed(names)}."
            " Name one of them, or give its number from 1."
        )
    return found[0]


def _date_and_time(names: list[str], name: str) -> list[int]:
    """`Date,Time` as the user gives them, or `date_time` as the model knows their joined column."""
    cuts = [] if _find(names, name) else re.finditer("[,_]", name)
    pairs = (
        _find(names, name[: cut.start()].strip()) + _find(names, name[cut.end() :].strip()) for cut in cuts
    )
    return next((pair for pair in pairs if len(pair) == 2), [])


def _familiar_column(names: list[str], patterns: list[str], role: str) -> int:
    if len(found := matching(names, patterns)) != 1:
        raise Unclear(
            f"does not show where the {role} is. Give --basket COL[,COL] and --item COL; its columns are"
            f" {listed(names)}. If it is not a line per item, give --layout baskets or --layout matrix."
        )
    return found[0]
