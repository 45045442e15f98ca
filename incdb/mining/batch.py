"""What a search returns, and how its amount is measured."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from incdb.mining.compiled import Array, kernel
from incdb.mining.ragged import Ragged

LENGTH_CLASSES = 6
"""Itemsets are budgeted in classes by their length: 2, 3, 4, 5, 6, and all that are longer."""


def length_class(lengths: Array) -> Array:
    """A single item goes with the pairs."""
    return np.asarray(lengths.clip(2, LENGTH_CLASSES + 1) - 2)


class Size(NamedTuple):
    """An amount of itemsets, with their TIDs and items as cells."""

    itemsets: float
    cells: float

    def within(self, room: "Size") -> bool:
        return self.itemsets <= room.itemsets and self.cells <= room.cells

    def plus(self, other: "Size") -> "Size":
        return Size(self.itemsets + other.itemsets, self.cells + other.cells)

    def times(self, factor: float) -> "Size":
        return Size(self.itemsets * factor, self.cells * factor)


NOTHING = Size(0, 0)
UNLIMITED = Size(np.inf, np.inf)


class Batch(NamedTuple):
    """Itemsets whose rows must change. `Found` says what the fields mean."""

    before: Array
    after: Array
    extensions: Array
    amounts: Array
    items: Ragged
    tids: Ragged

    @classmethod
    def joined(cls, parts: Sequence["Batch"]) -> "Batch":
        if len(parts) == 1:
            return parts[0]
        *columns, items, tids = zip(*parts, strict=True)
        return cls._make([*map(np.concatenate, columns), Ragged.joined(items), Ragged.joined(tids)])

    def take(self, rows: Array) -> "Batch":
        """These ascending rows."""
        if len(rows) == len(self.after):
            return self
        return Batch._make(column.take(rows) for column in self)

    @property
    def size(self) -> Size:
        """In memory."""
        return Size(len(self.after), len(self.items.values) + len(self.tids.values))

    @property
    def growth(self) -> Array:
        """The itemsets, and the cells, that each class of the store gains. Single items are in no class."""
        return _growth(self.items.starts, self.before, self.after)


@kernel
def _growth(starts: Array, before: Array, after: Array) -> Array:
    gains = np.zeros((2, LENGTH_CLASSES), np.int64)
    for row in range(len(after)):
        length = starts[row + 1] - starts[row]
        if length > 1:
            entered, own = np.sign(after[row]) - np.sign(before[row]), min(length - 2, LENGTH_CLASSES - 1)
            gains[0, own] += entered
            gains[1, own] += after[row] - before[row] + entered * length
    return gains
