"""From what a user types to an item's code, and from a code to what a user reads."""

import logging
import re
import unicodedata
from argparse import Namespace
from collections import Counter
from functools import cache, cached_property
from typing import Any, NamedTuple

from incdb.errors import UsageError
from incdb.model import Model
from incdb.query.arguments import ITEMS, PRODUCT
from incdb.words import plural

log = logging.getLogger("incdb")

HINTS, CHOICES = 3, 10
ACCENTS = re.compile("[\u0300-\u036f]")


class Entry(NamedTuple):
    item: str
    name: str
    baskets: int


class Catalogue:
    """A model's products, categories and groups. They are read only when they are needed."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._entries = cache(self._read)
        self.missed = False
        """Whether an item was given that no basket holds."""

    def given(self, args: Namespace) -> dict[str, Any]:
        """The declared arguments that the user gave, with items as their codes."""
        given = {}
        for argument in args.declared:
            typed = getattr(args, argument.name)
            if typed is None or typed == []:
                continue
            if argument.kind is ITEMS:
                typed = [self._code(item, getattr(args, "level", None)) for item in typed]
            elif argument.kind is PRODUCT:
                typed = self._code(typed, None)
            elif argument.name == "groups":
                self._check_groups(typed)
            given[argument.name] = typed
        return given

    def label(self, code: str, name: str) -> str:
        """A product's name, with the code if another has that name too."""
        if name == code:
            return name
        return f"{name.strip()} [{code}]" if self._uses[_folded(name)] > 1 else name.strip() or code

    def _read(self, level: str | None) -> list[Entry]:
        """The best-sellers first."""
        rows = self._model.item_counts(level, names=True)
        return [Entry(row.item, getattr(row, "name", row.item), row.count) for row in rows]

    @cached_property
    def _uses(self) -> Counter[str]:
        return Counter(_folded(entry.name) for entry in self._entries(None))

    def _code(self, typed: str, level: str | None) -> str:
        """The item with this code, or else the only one with this name. An unknown item is no error."""
        if level is None and self._model.count_of([typed]):
            return typed
        entries = self._entries(level)
        if any(entry.item == typed for entry in entries):
            return typed
        found = [
            entry
            for entry in entries
            if typed in (entry.name.strip(), f"{entry.name.strip()} [{entry.item}]")
        ]
        if len(found) == 1:
            return found[0].item
        found = found or [entry for entry in entries if _folded(typed) == _folded(entry.name)]
        if len(found) == 1:
            log.info(f"Taking {typed!r} to mean {_described(found[0])}.")
            return found[0].item
        if found:
            choices = (f"{entry.item!r} ({plural(entry.baskets, 'basket')})" for entry in found[:CHOICES])
            raise UsageError(
                f"{len(found):,} items are called {typed!r}. Give the code of one: {', '.join(choices)}."
            )
        self.missed = True
        alike = [_described(entry) for entry in entries if matches(typed, entry.item, entry.name)]
        hint = f"Try {' or '.join(alike[:HINTS])}." if alike else "`incdb items` lists them."
        log.info(f"No basket holds the {level or 'item'} {typed!r}. {hint}")
        return typed

    def _check_groups(self, typed: list[str]) -> None:
        """A misspelt group would silently count as one with no sales."""
        if not self._model.sales_period().has_group:
            return  # The question itself says how to add groups.
        known = [group.name for group in self._model.groups()]
        for name in typed:
            if name not in known:
                alike = [other for other in known if name.casefold() in other.casefold()] or known
                hint = f" Try {', '.join(map(repr, alike[:CHOICES]))}." if alike else ""
                raise UsageError(f"No basket is in the group {name!r}.{hint} `incdb groups` lists them.")


def matches(words: str, code: str, name: str) -> bool:
    """Whether each word is somewhere in the code or the name."""
    text = _folded(f"{code} {name}")
    return all(word in text for word in _folded(words).split())


def _described(entry: Entry) -> str:
    return repr(entry.item) + (f" ({entry.name})" if entry.name != entry.item else "")


def _folded(text: str) -> str:
    """Without case, accents or extra spaces."""
    return " ".join(ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold().split())
