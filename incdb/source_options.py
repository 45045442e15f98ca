"""The source options of `attach`, `load` and `set`, as a user gives them."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Final, Literal, NamedTuple, TypedDict

NONE: Final = "none"
"""In place of a value, it removes the option."""


class Help(NamedTuple):
    """How the command line shows an option."""

    metavar: str
    text: str


class SourceOptions(TypedDict, total=False):
    """What to read. An option that is None was not given."""

    names: Annotated[str | None, Help("'SOURCE(ID_COL,NAME_COL)'", "where the items' names are")]
    where: Annotated[str | None, Help("SQL", "count only the rows that meet this condition")]
    key: Annotated[
        str | Sequence[str] | None,
        Help("TABLE.COL", "insist that this column holds the basket key (repeatable; default: found)"),
    ]
    time: Annotated[str | None, Help("COL", "the column of the sale's time")]
    time_zone: Annotated[
        str | None, Help("ZONE", "the zone of the shop's days (a new model has the connection's)")
    ]
    window: Annotated[str | None, Help("INTERVAL", "count only rows this recent, such as '90 days'")]
    max_basket_size: Annotated[
        int | Literal["none"] | None, Help("N", "leave out baskets of more than N items")
    ]
    value: Annotated[str | None, Help("SQL", "a line's amount, such as 'quantity * price'")]
    quantity: Annotated[
        str | None, Help("COL", "the column of the quantity, so that a return cancels its sale")
    ]
    customer: Annotated[str | None, Help("COL", "the column of the customer")]
    group: Annotated[str | None, Help("COL", "the column of the branch, country or channel")]
    categories: Annotated[
        str | None, Help("'SOURCE(ID_COL,COL,...)'", "where the items' categories are, finest first")
    ]
    sellable: Annotated[
        str | None, Help("'SOURCE(ITEM_COL[,CHANNEL_COL])'", "the items that may be offered now")
    ]
    pins: Annotated[
        str | None, Help("'SOURCE(ITEM_COL,OTHER_COL,RANK_COL)'", "your own choices for a product's page")
    ]


HELP: dict[str, Help] = {name: kind.__metadata__[0] for name, kind in SourceOptions.__annotations__.items()}


def check_names(given: Mapping[str, object]) -> None:
    """Python does not check the keywords of `**options`, and a misspelt one must not go unnoticed."""
    if unknown := given.keys() - HELP.keys():
        raise TypeError(f"There is no option {min(unknown)!r}.")
