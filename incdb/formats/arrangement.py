"""The columns of an answer, arranged for a person. Programs get them as the SQL gives them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain, islice
from operator import itemgetter
from typing import Any, TypeAlias

from incdb.formats.cells import Row
from incdb.query.rows import MONEY_COLUMNS, NAME_COLUMNS

ROWS_LOOKED_AT = 10_000
"""A column is empty if it is NULL in so many."""

Label: TypeAlias = Callable[[str, str], str]
"""From a product's code and name, to what a person reads."""
Cell: TypeAlias = Callable[[Any], object]
Arranged: TypeAlias = tuple[list[str], Iterator[Row]]


def for_table(columns: Sequence[str], rows: Iterable[Row], lesser: Collection[str], label: Label) -> Arranged:
    """Names stand for codes, money comes straight after the items, and lesser and empty columns go."""
    empty, rows = _empty_columns(columns, rows)
    named = _name_columns(columns)
    hidden = {*lesser, *named.values(), *empty}
    shown = [column for column in columns if column not in hidden]
    items = max((place + 1 for place, column in enumerate(shown[:2]) if column in NAME_COLUMNS), default=0)
    money = [name for name in MONEY_COLUMNS if name in shown]
    shown = list(dict.fromkeys([*shown[:items], *money, *shown]))
    cells = [_cell(columns, column, named.get(column), label) for column in shown]
    return shown, ([cell(row) for cell in cells] for row in rows)


def for_workbook(columns: Sequence[str], rows: Iterable[Row], label: Label) -> Arranged:
    """Names come first, and codes last. Empty columns of money go."""
    empty, rows = _empty_columns(columns, rows)
    named = _name_columns(columns)
    hidden = {*named, *named.values(), *empty & {*MONEY_COLUMNS}}
    others = [*(column for column in columns if column not in hidden), *named]
    cells: list[Cell] = [
        *(_cell(columns, codes, names, label) for codes, names in named.items()),
        *(itemgetter(columns.index(column)) for column in others),
    ]
    return [*named.values(), *others], ([cell(row) for cell in cells] for row in rows)


def _empty_columns(columns: Sequence[str], rows: Iterable[Row]) -> tuple[set[str], Iterator[Row]]:
    """Also gives back all the rows, since they can be read only once."""
    rows = iter(rows)
    first = list(islice(rows, ROWS_LOOKED_AT))
    empty = {
        name for name, *cells in zip(columns, *first, strict=True) if {*map(type, cells)} == {type(None)}
    }
    return empty, chain(first, rows)


def _name_columns(columns: Sequence[str]) -> dict[str, str]:
    """For each column of codes that has one, its column of names."""
    return {column: NAME_COLUMNS[column] for column in columns if NAME_COLUMNS.get(column) in columns}


def _cell(columns: Sequence[str], column: str, of_names: str | None, label: Label) -> Cell:
    """What gives one cell of a row as a person should read it."""
    place = columns.index(column)
    if column in MONEY_COLUMNS:
        return lambda row: None if row[place] is None else round(Decimal(str(row[place])), 2)
    if of_names is None:
        return itemgetter(place)
    names = columns.index(of_names)

    def labelled(row: Any) -> object:
        if isinstance(row[place], str):
            return label(row[place], row[names])
        return row[place] and list(map(label, row[place], row[names]))

    return labelled
