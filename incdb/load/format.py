"""The options that say how files are written."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from incdb.errors import UsageError, check_choice

CHOICES = {
    "layout": ("lines", "baskets", "matrix"),
    "dates": ("day-first", "month-first", "year-first"),
    "decimal": ("point", "comma"),
    "codes": ("plain", "verbatim"),
    "blank_keys": ("fill", "drop"),
}
CHARACTERS = {"tab": "\t", r"\t": "\t", "space": " ", "none": ""}
OF_LAYOUT = ("basket", "item", "ignore", "split", "first_item", "blank", "blank_keys", "spanning")
OF_VALUES = ("dates", "decimal", "codes")
"""A table's next file inherits these. Those of the layout only go to a file of the same layout."""


@dataclass(frozen=True)
class Format:
    """What is None is told from the file. An empty `ignore`, `split` or `blank` says that there is none."""

    layout: str | None = None
    basket: Sequence[str] | None = None
    item: str | None = None
    ignore: Sequence[str] | None = None
    split: str | None = None
    first_item: int | None = None
    blank: Sequence[str] | None = None
    blank_keys: str | None = None
    spanning: bool | None = None
    dates: str | None = None
    decimal: str | None = None
    codes: str | None = None
    header: bool | None = None
    skip: int | None = None
    sheet: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    roles: dict[str, str] = field(default_factory=dict)
    """The column for each source option that names one, such as `time`."""

    @classmethod
    def parse(cls, given: dict[str, Any]) -> Self:
        """From the options as a user gives them."""
        for name in given.keys() & CHOICES:
            check_choice(f"--{name.replace('_', '-')}", given[name], CHOICES[name])
        lists: dict[str, Any] = {
            name: _listed(given[name]) for name in given.keys() & {"basket", "ignore", "blank"}
        }
        texts: dict[str, Any] = {name: str(given[name]) for name in given.keys() & {"item"}}
        for name in given.keys() & {"split", "delimiter"}:
            mark = texts[name] = CHARACTERS.get(given[name], given[name])
            if (mark or name == "delimiter") and (len(mark) != 1 or mark in '"\r\n\0'):
                raise UsageError(f"--{name} is one character, or tab or space; not {mark!r}.")
        format = cls(**given | lists | texts)
        if format.item and format.layout not in (None, "lines"):
            raise UsageError(f"In the {format.layout} layout no one column holds the item. Leave out --item.")
        if (format.skip or 0) < 0:
            raise UsageError(f"--skip is a number of lines, not {format.skip}.")
        try:
            io.TextIOWrapper(io.BytesIO(), format.encoding or "utf-8")
        except LookupError:
            raise UsageError(f"There is no --encoding {format.encoding!r}. Try cp1252 or utf-16.") from None
        return format


def _listed(given: str | int | Sequence[str | int]) -> list[str]:
    names = str(given).split(",") if isinstance(given, str | int) else given
    return [] if given == "none" else [str(name).strip() for name in names]
