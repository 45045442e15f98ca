"""What baskets hold: their items, and what was paid for each."""

from typing import NamedTuple

import numpy as np

from incdb.mining.compiled import Array
from incdb.mining.ragged import Ragged


class Contents(NamedTuple):
    items: Ragged
    """Each basket's distinct item numbers, in ascending order."""
    amounts: Array | None = None
    """One for each of `items.values`, if the model has a value."""

    @classmethod
    def empty(cls, size: int, valued: bool) -> "Contents":
        return cls(Ragged.empty(size), np.zeros(0, np.int64) if valued else None)

    @classmethod
    def of_lines(cls, size: int, baskets: Array, items: Array, amounts: Array | None) -> "Contents":
        """So many baskets, from lines in any order. Lines of one item in one basket become one."""
        lines = baskets.astype(np.int64) << 32 | items
        if (lines[1:] <= lines[:-1]).any():
            lines, places = np.unique(lines, return_inverse=True)
            if amounts is not None:
                unmerged, amounts = amounts, np.zeros(len(lines), np.int64)
                np.add.at(amounts, places, unmerged)
        return cls(
            Ragged.of_lengths(np.bincount(lines >> 32, minlength=size), lines.astype(np.uint32)), amounts
        )

    @classmethod
    def sorted(cls, items: Ragged, amounts: Array | None) -> "Contents":
        """From each basket's distinct items in any order."""
        if amounts is None:
            return cls(items.sorted())
        return cls.of_lines(items.size, items.rows, items.values, amounts)

    def take(self, rows: Array) -> "Contents":
        if self.amounts is None:
            return Contents(self.items.take(rows))
        return Contents(self.items.take(rows), Ragged(self.items.starts, self.amounts).take(rows).values)

    def translated(self, numbers: Array) -> "Contents":
        """With `numbers[i]` in place of each item `i`. An item whose number is negative is left out."""
        items = numbers[self.items.values]
        kept = items >= 0
        amounts = None if self.amounts is None else self.amounts[kept]
        return Contents.of_lines(self.items.size, self.items.rows[kept], items[kept], amounts)
