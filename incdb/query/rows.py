"""How Python's arguments reach the SQL functions, and how their rows come back."""

import operator
import re
from collections import namedtuple
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeAlias

from psycopg import errors, sql

from incdb.errors import Error, LimitError, UsageError
from incdb.postgres.database import commas, describe

Items: TypeAlias = str | int | Iterable[object]
"""One item or several. Each is taken as its text."""

ARRAYS = (
    *("items", "containing", "antecedent", "consequent", "cart", "among"),
    *("baskets", "before", "after", "groups"),
)
TEXTS = ("item", "level", "customer", "every")
WHOLE_NUMBERS = ("min_count", "max_length", "max_consequent", "top")
FRACTIONS = ("min_support", "min_confidence", "alpha")
NAME_COLUMNS = {
    "item": "name",
    "items": "names",
    "companion": "companion_name",
    "substitute": "substitute_name",
    "antecedent": "antecedent_names",
    "consequent": "consequent_names",
}
LAST_COLUMNS = ("value", "extra_value", "lift_change", "lift_z")
"""These end a row, also where names or measures are added to it."""


@cache
def _row_type(columns: tuple[str, ...]) -> Any:
    return namedtuple("Row", columns)


class Rows(list[Any]):
    """A list of named tuples, which knows its columns even when it is empty."""

    def __init__(self, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        self.columns = tuple(columns)
        super().__init__(map(_row_type(self.columns)._make, rows))

    def items(self, categories: Collection[str] = ()) -> list[str]:
        """Every item that the rows mention, once. The columns in `categories` are passed over."""
        found: set[str] = set()
        for place in self._item_places(categories):
            for cell in map(operator.itemgetter(place), self):
                found.update([cell] if isinstance(cell, str) else cell or ())
        return list(found)

    def named(self, names: dict[str, str], categories: Collection[str] = ()) -> "Rows":
        """These rows, with a column of names added for each column of products."""
        places = self._item_places(categories)

        def translate(cell: str | list[str] | None) -> str | list[str] | None:
            return names[cell] if isinstance(cell, str) else cell and [names[item] for item in cell]

        return Rows(
            [*self.columns, *(NAME_COLUMNS[self.columns[place]] for place in places)],
            ([*row, *(translate(row[place]) for place in places)] for row in self),
        )

    def arranged(self) -> "Rows":
        """These rows, with `LAST_COLUMNS` last."""
        places = sorted(range(len(self.columns)), key=lambda place: self.columns[place] in LAST_COLUMNS)
        if places == sorted(places):
            return self
        pick = operator.itemgetter(*places)
        return Rows(pick(self.columns), map(pick, self))

    def _item_places(self, categories: Collection[str]) -> list[int]:
        return [
            place
            for place, column in enumerate(self.columns)
            if column in NAME_COLUMNS and column not in categories
        ]


@contextmanager
def refusals() -> Iterator[None]:
    """Raise what a function refuses as the matching `incdb.Error`."""
    try:
        yield
    except errors.InvalidParameterValue as error:
        raise UsageError(describe(error)) from error
    except errors.ProgramLimitExceeded as error:
        raise LimitError(describe(error)) from error
    except errors.ObjectNotInPrerequisiteState as error:
        raise Error(describe(error)) from error


def call(function: str, **arguments: Any) -> sql.Composed:
    """The text of a call by named arguments. Those that are None keep the function's defaults."""
    given = (
        sql.SQL("{} => {}").format(sql.Identifier(name), _checked(name, value))
        for name, value in arguments.items()
        if value is not None
    )
    return sql.SQL("{}({})").format(sql.Identifier(function), commas(given))


def texts(items: Items | None) -> list[str]:
    if isinstance(items, str) or not isinstance(items, Iterable):
        items = [items]
    return [_row_text(item) if isinstance(item, tuple) else str(item) for item in items if item is not None]


def whole(name: str, value: Any) -> int | None:
    if value is None:
        return None
    try:
        if 0 <= operator.index(value) < 2**31:
            return int(value)
    except TypeError:
        pass
    raise UsageError(f"{name} is a whole number from 0 to {2**31 - 1:,}, not {value!r}.")


def number(name: str, value: Any) -> float | None:
    try:
        return None if value is None else float(value)
    except (TypeError, ValueError):
        raise UsageError(f"{name} is a number, not {value!r}.") from None


def _checked(name: str, value: Any) -> object:
    if name in ARRAYS:
        return texts(value)
    if name in TEXTS:
        return str(value)
    if name in WHOLE_NUMBERS:
        return whole(name, value)
    return number(name, value) if name in FRACTIONS else value


def _row_text(parts: tuple[object, ...]) -> str:
    """A key of several columns as PostgreSQL writes a row. A row of one column is that column."""
    fields = [str(part) for part in parts]
    if len(fields) == 1:
        return fields[0]
    quoted = (
        '"' + re.sub(r'["\\]', r"\g<0>\g<0>", field) + '"'
        if re.search(r'["\\(),\s]|^$', field, re.ASCII)
        else field
        for field in fields
    )
    return f"({','.join(quoted)})"
