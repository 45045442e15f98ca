"""How much a store may hold."""

from math import comb
from typing import NamedTuple

import numpy as np

from incdb.mining.batch import LENGTH_CLASSES, Batch, Size, length_class
from incdb.mining.compiled import Array

LONGEST_FREQUENT = 32
"""A longer frequent set has over 2 ** 32 subsets that are no longer, so no search that fits can meet one."""

_LENGTHS = range(LONGEST_FREQUENT + 1)
SUBSETS = np.array(
    [np.bincount(length_class(np.array(_LENGTHS[2:])), [comb(n, k) for k in _LENGTHS[2:]]) for n in _LENGTHS]
).T
"""An itemset of `n` items has `SUBSETS[b, n]` subsets in the class `b`."""


class Budget(NamedTuple):
    """Its arrays have a row for each class."""

    room: Size
    shares: tuple[float, ...] | None = None
    """Each class's part of the room. Without shares, the classes fill it together and have one floor."""
    ample_from: int = 1
    ample_cells: float = 0
    """At floors from `ample_from` up, there is room for this many cells, if that is more."""
    standing: tuple[int, ...] = (0,) * LENGTH_CLASSES
    headroom: float = 1
    """A class may outgrow its part by this factor before it leaves the floor on which it is `standing`."""

    def fits(self, itemsets: Array, cells: Array, floors: Array) -> Array:
        """Whether classes of these sizes fit, on these floors. Each column is a case of its own."""
        if self.shares is None:
            itemsets, cells = itemsets.sum(axis=0), cells.sum(axis=0)
        most_itemsets, most_cells = self.allowance(floors)
        return np.asarray((itemsets <= most_itemsets) & (cells <= most_cells))

    def allowance(self, floors: Array) -> tuple[Array, Array]:
        stays = floors == np.array(self.standing)[:, None]
        factor = np.where(stays, self.headroom, 1)
        parts = factor * np.array(self.shares or (1,))[:, None]
        cells = np.where(factor * floors >= self.ample_from, self.ample_cells, 0).clip(self.room.cells)
        return parts * self.room.itemsets, parts * cells

    def total(self, floors: Array) -> Size:
        """More than this does not fit on these floors, however it is spread over the classes."""
        classes = slice(None if self.shares else 1)
        return Size(*(float(most[classes].sum()) for most in self.allowance(floors[:, None])))

    def too_low(self, batch: Batch) -> Array:
        """For each class, the highest count of an itemset whose subsets alone would overfill it, or 0."""
        highest = np.zeros(LONGEST_FREQUENT + 1, batch.after.dtype)
        np.maximum.at(highest, batch.items.lengths, batch.after)
        most = Budget(
            Size(self.room.itemsets, max(self.room.cells, self.ample_cells)).times(self.headroom), self.shares
        )
        return np.asarray((highest * ~most.fits(SUBSETS, SUBSETS * highest, highest)).max(axis=1))
