"""From what a user types to an item's code, and from a code to what a user reads."""

import logging
import re
import unicodedata
from collections import Counter
from functools import cached_property
from typing import NamedTuple

from incdb.errors import UsageError
from incdb.model import Model
from incdb.words import plural

log = logging.getLogger("incdb")

HINTS, CHOICES = 3, 10
ACCENTS = re.compile("[\u0300-\u036f]")


class Entry(NamedTuple):
    item: str
    name: str
    baskets: int


class Catalogue:
    """A model's products, or the categories of a level. They are read only when they are needed."""

    def __init__(self, model: Model, level: str | None) -> None:
        self._model, self._level = model, level
        self.missed = False
        """Whether `code` was given an item that no basket holds."""

    @cached_property
    def _entries(self) -> list[Entry]:
        """The best-sellers first."""
        rows = self._model.item_counts(self._level, names=True)
        return [Entry(row.item, getattr(row, "name", row.item), row.count) for row in rows]

    @cached_property
    def _uses(self) -> Counter[str]:
        return Counter(_folded(entry.name) for entry in self._entries)

    def label(self, code: str, name: str) -> str:
        """The name, with the code if another item has that name too."""
        if name == code:
            return name
        return f"{name.strip()} [{code}]" if self._uses[_folded(name)] > 1 else name.strip() or code

    def code(self, typed: str) -> str:
        """The item with this code, or else the only one with this name. An unknown item is no error."""
        if self._is_code(typed):
            return typed
        wanted = _folded(typed)
        found = [
            entry
            for entry in self._entries
            if typed in (entry.name.strip(), f"{entry.name.strip()} [{entry.item}]")
        ]
        if len(found) == 1:
            return found[0].item
        found = found or [entry for entry in self._entries if wanted == _folded(entry.name)]
        if len(found) == 1:
            log.info(f"Taking {typed!r} to mean {_described(found[0])}.")
            return found[0].item
        if found:
            choices = (f"{entry.item!r} ({plural(entry.baskets, 'basket')})" for entry in found[:CHOICES])
            raise UsageError(
                f"{len(found):,} items are called {typed!r}. Give the code of one: {', '.join(choices)}."
            )
        self.missed = True
        log.info(f"No basket holds the {self._level or 'item'} {typed!r}.{self._hint(typed)}")
        return typed

    def _is_code(self, typed: str) -> bool:
        if self._level is None:
            return bool(self._model.count_of([typed]))
        return any(entry.item == typed for entry in self._entries)

    def _hint(self, typed: str) -> str:
        """The best-sellers among the items that have all these words."""
        alike = [_described(entry) for entry in self._entries if matches(typed, entry.item, entry.name)]
        return f" Try {' or '.join(alike[:HINTS])}." if alike else " `incdb items` lists them."


def matches(words: str, code: str, name: str) -> bool:
    """Whether each word is somewhere in the code or the name."""
    text = _folded(f"{code} {name}")
    return all(word in text for word in _folded(words).split())


def _described(entry: Entry) -> str:
    return repr(entry.item) + (f" ({entry.name})" if entry.name != entry.item else "")


def _folded(text: str) -> str:
    """Without case, accents or extra spaces."""
    return " ".join(ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold().split())
