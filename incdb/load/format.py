"""The options that say how files are written."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field

from incdb.errors import UsageError, check_choice

CHOICES = {
    "layout": ("lines", "baskets", "matrix"),
    "dates": ("day-first", "month-first", "year-first"),
    "decimal": ("point", "comma"),
    "codes": ("plain", "verbatim"),
    "blank_keys": ("fill", "drop"),
}
REMEMBERED = (
    "layout",
    "basket",
    "item",
    "ignore",
    "split",
    "first_item",
    "blank",
    "blank_keys",
    "spanning",
    "dates",
    "decimal",
    "codes",
)
"""What a table's next file falls back on."""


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

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) is not None:
                check_choice(f"--{name.replace('_', '-')}", getattr(self, name), choices)
        if self.item and self.layout not in (None, "lines"):
            raise UsageError(f"In the {self.layout} layout no one column holds the item. Leave out --item.")
        for option, mark in (("--delimiter", self.delimiter), ("--split", self.split or None)):
            if mark is not None and (len(mark) != 1 or mark in '"\r\n\0'):
                raise UsageError(f"{option} is one character, or tab or space; not {mark!r}.")
        if self.skip is not None and self.skip < 0:
            raise UsageError(f"--skip is a number of lines, not {self.skip}.")
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except LookupError:
            raise UsageError(f"There is no --encoding {self.encoding!r}. Try cp1252 or utf-16.") from None
