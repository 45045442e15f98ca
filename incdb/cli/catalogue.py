"""From what a user types to an item's code, and from a code to what a user reads."""

import logging
import re
import unicodedata
from collections import Counter
from functools import cached_property
from typing import Any

from incdb.cli.cells import plural
from incdb.errors import UsageError
from incdb.model import Model

log = logging.getLogger("incdb")

HINTS, CHOICES = 3, 10
ACCENTS = re.compile("[\u0300-\u036f]")


class Catalogue:
    """A model's items. They are read only if a name has to be looked up."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.missed = False
        """Whether `code` was given an item that no basket holds."""

    @cached_property
    def _entries(self) -> list[Any]:
        from types import SimpleNamespace

        return [
            SimpleNamespace(item=row.items[0], name=row.names[0], count=row.count)
            for row in self._model.itemsets(max_length=1, names=True)
        ]

    @cached_property
    def _uses(self) -> Counter[str]:
        return Counter(_folded(entry.name) for entry in self._entries)

    def label(self, code: str, name: str) -> str:
        """The name, with the code if another item has that name too."""
        return f"{name} [{code}]" if name != code and self._uses[_folded(name)] > 1 else name

    def code(self, typed: str) -> str:
        """The item with this code, or else the only one with this name. An unknown item is no error."""
        if self._model.count_of([typed]):
            return typed
        wanted = _folded(typed)
        found = [entry for entry in self._entries if typed in (entry.name, f"{entry.name} [{entry.item}]")]
        if len(found) == 1:
            return str(found[0].item)
        found = found or [entry for entry in self._entries if wanted == _folded(entry.name)]
        if len(found) == 1:
            log.info(f"Taking {typed!r} to mean {_described(found[0])}.")
            return str(found[0].item)
        if found:
            choices = (f"{entry.item!r} ({plural(entry.count, 'basket')})" for entry in found[:CHOICES])
            raise UsageError(
                f"{len(found):,} items are called {typed!r}. Give the code of one: {', '.join(choices)}."
            )
        self.missed = True
        log.info(f"No basket holds the item {typed!r}.{self._hint(wanted.split())}")
        return typed

    def _hint(self, words: list[str]) -> str:
        """The best-sellers among the items that have all these words."""
        alike = [
            _described(entry)
            for entry in self._entries
            if all(word in _folded(f"{entry.item} {entry.name}") for word in words)
        ]
        return f" Try {' or '.join(alike[:HINTS])}." if alike else ""


def _described(entry: Any) -> str:
    return repr(entry.item) + (f" ({entry.name})" if entry.name != entry.item else "")


def _folded(text: str) -> str:
    """Without case, accents or extra spaces."""
    return " ".join(ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold().split())
