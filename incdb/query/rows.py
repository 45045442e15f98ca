"""An answer's rows, and the names of the products in them."""

import operator
from collections import namedtuple
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from functools import cache
from typing import Any, Self

NAME_COLUMNS = {
    "item": "name",
    "items": "names",
    "companion": "companion_name",
    "substitute": "substitute_name",
    "next_item": "next_name",
    "antecedent": "antecedent_names",
    "consequent": "consequent_names",
}
"""The columns that hold items, each with the column that holds their names."""
MONEY_COLUMNS = ("excess", "at_risk", "net_value", "extra_value", "value", "basket_value")


class Money(float):
    """An amount. It is a float, so that a data frame gets a column of numbers, and it keeps every digit."""

    __slots__ = ("exact",)
    exact: Decimal

    def __new__(cls, exact: Decimal) -> Self:
        amount = super().__new__(cls, exact)
        amount.exact = exact
        return amount

    def __getnewargs__(self) -> tuple[Any]:
        return (self.exact,)

    def __repr__(self) -> str:
        return f"{self.exact:f}"

    def __eq__(self, other: object) -> bool:
        return self.exact == other if isinstance(other, Decimal) else super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = float.__hash__


@cache
def _row_type(columns: tuple[str, ...]) -> Any:
    return namedtuple("Row", columns)


class Rows(list[Any]):
    """A list of named tuples, which knows its columns even when it is empty."""

    def __init__(self, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        self.columns = tuple(columns)
        self.notes: list[str] = []
        """Sentences for a reader, if they were asked for: why there are no rows, or what is left out."""
        self.is_cut = False
        """Whether `top` kept further rows out. Like the notes, it has to be asked for."""
        super().__init__(map(_row_type(self.columns)._make, rows))

    def items(self, columns: Collection[str] = NAME_COLUMNS) -> list[str]:
        """Every item that these columns mention, once."""
        found: set[str] = set()
        for place in self._places(columns):
            for cell in map(operator.itemgetter(place), self):
                found.update([cell] if isinstance(cell, str) else cell or ())
        return list(found)

    def named(self, names: dict[str, str], columns: Collection[str]) -> "Rows":
        """These rows, with a column of names added for each of these columns."""
        places = self._places(columns)

        def translate(cell: str | list[str] | None) -> str | list[str] | None:
            return names[cell] if isinstance(cell, str) else cell and [names[item] for item in cell]

        return Rows(
            [*self.columns, *(NAME_COLUMNS[self.columns[place]] for place in places)],
            ([*row, *(translate(row[place]) for place in places)] for row in self),
        )

    def ending_in(self, columns: Collection[str]) -> "Rows":
        places = sorted(range(len(self.columns)), key=lambda place: self.columns[place] in columns)
        if places == sorted(places):
            return self
        pick = operator.itemgetter(*places)
        return Rows(pick(self.columns), map(pick, self))

    def _places(self, columns: Collection[str]) -> list[int]:
        return [place for place, column in enumerate(self.columns) if column in columns]
