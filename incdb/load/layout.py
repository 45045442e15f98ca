"""Telling from a file's first rows where its baskets and items are. What is in doubt is an error."""

import re
from dataclasses import dataclass, replace
from itertools import dropwhile, pairwise

from incdb.errors import Error
from incdb.load.format import Format
from incdb.load.grid import Grid, Row
from incdb.load.header import (
    ABSENT,
    BASKET_NAMES,
    ITEM_NAMES,
    PRESENT,
    Head,
    commonest,
    filled,
    matching,
    squash,
)

MOSTLY = 0.9
FEW_ROWS = 10


@dataclass(frozen=True)
class Layout:
    kind: str
    start: int
    """The first line of sales."""
    header: bool
    names: list[str]
    """Of the columns: the header's cells, or numbers from 1."""
    basket: list[int]
    item: int | None
    time: int | None
    first_item: int | None


class Doubt(Exception):
    """What follows the file's name in the message."""


def find_layout(grid: Grid, format: Format, earlier: Format) -> Layout:
    """Options come first, then what the file makes evident, then what the table's last file was like."""
    rows = grid.head(format.skip + 1 if format.skip else 0)
    if not rows:
        raise Error(f"{grid.name} is empty. Export it again, or leave it out.")
    head = Head(rows, format)
    kind = format.layout or ("lines" if format.item else _evident_kind(grid, head))
    if not kind and _may_inherit(head, earlier):
        kind = earlier.layout
    if kind and kind == earlier.layout:
        unsaid = (name for name in ("basket", "item", "first_item") if getattr(format, name) in (None, []))
        head = Head(rows, replace(format, **{name: getattr(earlier, name) for name in unsaid}))
    try:
        return _layout(grid, head, kind or _likely_kind(grid, head))
    except Doubt as doubt:
        raise Error(f"{grid.name} {doubt}") from None


def _evident_kind(grid: Grid, head: Head) -> str | None:
    if grid.fimi:
        return "baskets"
    if head.familiar():
        return "lines"
    below = head.below(head.top)
    marks = {cell.lower() for row in below for cell in row.cells[max(len(head.format.basket), 1) :]}
    if marks <= {*PRESENT, *ABSENT} and not marks.isdisjoint(PRESENT[:4]):
        return "matrix" if grid.unit == "row" or commonest(len(row.cells) for row in below)[1] > 0.6 else None
    return None


def _may_inherit(head: Head, earlier: Format) -> bool:
    """Any file at all can be read as bare baskets, so one with rows enough to show its layout must do so."""
    bare = earlier.layout == "baskets" and not (earlier.basket or head.format.time)
    return not bare or (len(head.rows) < FEW_ROWS and not head.header("lines"))


def _likely_kind(grid: Grid, head: Head) -> str:
    if head.item_list():
        return "baskets"
    if grid.header or head.header("lines"):
        return "lines"
    firsts = [row.cells[0] for row in head.rows]
    others = {cell for row in head.rows for cell in row.cells[1:] if cell}
    ragged = commonest(map(filled, head.rows))[1] < MOSTLY
    distinct = len(set(firsts)) > MOSTLY * len(firsts)
    if head.format.basket:
        listed = ragged and distinct
    else:
        # An item turns up in any field. A receipt keeps to the first, and a line per item repeats it.
        receipts = distinct and all(re.fullmatch(r"[1-9]\d*|0", first) for first in firsts)
        alone = {row.cells[0] for row in head.rows if filled(row) == 1}
        leading = {row.cells[0] for row in head.rows if filled(row) > 1}
        shared = not receipts and bool(others.intersection(firsts) or alone & leading)
        listed = not others or (shared and (ragged or (distinct and len(firsts) < FEW_ROWS)))
    if not listed:
        raise Doubt(
            "does not show its layout. For a line per item, give --basket COL --item COL, by name or by"
            " number from 1. For a basket per line, give --layout baskets, and --basket 1 if a receipt"
            " number leads each line. For a table of 0 and 1, give --layout matrix."
        )
    return "baskets"


def _layout(grid: Grid, head: Head, kind: str) -> Layout:
    format = head.format
    header = head.rows[0] if grid.header else head.header(kind)
    rows = head.below(header) if header else _without_title(head, kind)
    names = _names(header, rows, ragged=kind == "baskets" or grid.unit == "row")
    basket = [_column(names, name) for name in format.basket]
    item = _column(names, format.item) if format.item else None
    if kind == "lines":
        basket = basket or [_familiar_column(names, BASKET_NAMES, "basket")]
        item = _familiar_column(names, ITEM_NAMES, "item") if item is None else item
    if len({*basket, item}) <= len(basket):
        raise Doubt("cannot have one column in two roles. Name different ones with --basket and --item.")
    if kind == "baskets" and grid.rival:
        raise Doubt("may have its items separated by {!r} or by {!r}. Give --delimiter.".format(*grid.rival))
    if kind == "baskets" and not basket and (found := matching(names, BASKET_NAMES)):
        raise Doubt(f"has a column {names[found[0]]!r}, which holds no items. Name it with --basket.")
    time = _column(names, format.time) if format.time else None
    start = header.line + 1 if header else rows[0].line
    return Layout(kind, start, header is not None, names, basket, item, time, format.first_item)


def _without_title(head: Head, kind: str) -> list[Row]:
    """Where there is no header to show where the sales begin."""
    if head.format.skip is not None:
        return head.rows
    if kind != "baskets" or head.format.basket:
        return list(dropwhile(lambda row: filled(row) < min(filled(head.top), 2), head.rows))
    # A title is sold nowhere below, and is set off by an empty row or looks like a remark.
    first, *others = filter(None, head.rows[0].cells)
    for row, following in pairwise(head.rows[:6]):
        sold = {cell for other in head.below(row) for cell in other.cells}
        set_off = following.line > row.line + 1 and " " in first
        if (set_off or re.search(r"^# |^```|:( |$)", first)) and sold.isdisjoint([first, *others]):
            raise Doubt(
                f"starts with {first[:60]!r}, which may be a title or a sale. Give --skip N to leave out"
                " the first N lines, or --skip 0 to keep it."
            )
    return head.rows


def _names(header: Row | None, rows: list[Row], ragged: bool) -> list[str]:
    cells = header.cells if header else []
    widths = [len(row.cells) for row in rows] or [0]
    width = max(len(cells), *widths) if ragged else commonest(widths)[0]
    # A delimiter may end the rows and not the header, or the other way round. Nothing else may differ.
    if header and not ragged and (any(cells[width:]) or any(any(row.cells[len(cells) :]) for row in rows)):
        width = len(cells)
    return [name or str(number) for number, name in enumerate((cells + [""] * width)[:width], 1)]


def _column(names: list[str], name: str) -> int:
    if name.isdecimal() and 1 <= int(name) <= len(names):
        return int(name) - 1
    found = [i for i, each in enumerate(names) if each == name]
    found = found or [i for i, each in enumerate(names) if squash(each) == squash(name)]
    if len(found) != 1:
        raise Doubt(
            f"has {'several columns' if found else 'no column'} {name!r}. Its columns are {_listed(names)}."
            " For --basket, --item and --time, name one of them or give its number."
        )
    return found[0]


def _familiar_column(names: list[str], patterns: list[str], role: str) -> int:
    found = matching(names, patterns)
    if len(found) != 1:
        raise Doubt(
            f"does not show where the {role} is. Give --basket COL[,COL] and --item COL; its columns are"
            f" {_listed(names)}. If it is not a line per item, give --layout baskets or --layout matrix."
        )
    return found[0]


def _listed(names: list[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:20]) + ", ..." * (len(names) > 20)
