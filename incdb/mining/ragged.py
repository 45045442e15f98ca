"""Many short lists in two arrays: the items of baskets, the TIDs of itemsets, the bytes of rows."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from incdb.mining.compiled import Array, kernel


class Ragged(NamedTuple):
    """Row `r` is `values[starts[r]:starts[r + 1]]`, and the rows fill `values`."""

    starts: Array
    values: Array

    @classmethod
    def empty(cls, rows: int) -> "Ragged":
        return cls(np.zeros(rows + 1, np.int64), np.zeros(0, np.uint32))

    @classmethod
    def joined(cls, parts: Sequence["Ragged"]) -> "Ragged":
        lengths = np.concatenate([part.lengths for part in parts])
        return cls.of_lengths(lengths, np.concatenate([part.values for part in parts]))

    @classmethod
    def of_lengths(cls, lengths: Array, values: Array) -> "Ragged":
        starts = np.zeros(len(lengths) + 1, np.int64)
        np.cumsum(lengths, out=starts[1:])
        return cls(starts, values)

    @classmethod
    def of_cells(cls, size: int, cells: Array) -> "Ragged":
        """So many rows, from ascending `cells`."""
        return cls(np.searchsorted(cells, np.arange(size + 1) << 32), cells.astype(np.uint32))

    @classmethod
    def of_spans(cls, source: Array, begins: Array, lengths: Array) -> "Ragged":
        rows = cls.of_lengths(lengths, np.empty(lengths.sum(), source.dtype))
        copy_spans(rows.values, rows.starts, source, begins, lengths)
        return rows

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    @property
    def lengths(self) -> Array:
        return self.starts[1:] - self.starts[:-1]

    @property
    def firsts(self) -> Array:
        """The first value of each row. No row may be empty."""
        return self.values.take(self.starts[:-1])

    @property
    def rows(self) -> Array:
        """The row of each value."""
        return np.repeat(np.arange(self.size), self.lengths)

    @property
    def cells(self) -> Array:
        """Each 32-bit value with its row, as `row << 32 | value`."""
        cells = np.repeat(np.arange(self.size) << 32, self.lengths)
        cells |= self.values
        return cells

    def take(self, rows: Array) -> "Ragged":
        begins = self.starts[rows]
        return Ragged.of_spans(self.values, begins, self.starts[rows + 1] - begins)

    def sorted(self) -> "Ragged":
        """The same rows of 32-bit values, each in ascending order."""
        if _ascending(self.starts, self.values):
            return self
        cells = self.cells
        cells.sort()
        return Ragged(self.starts, cells.astype(self.values.dtype))


def portions(weights: Array, limit: int) -> Iterator[slice]:
    """Cut a sequence into runs that weigh about `limit`. A heavier element ends its run."""
    before = np.cumsum(weights) - weights
    cuts = np.flatnonzero(np.diff(before // limit, prepend=-1))
    return (slice(*ends) for ends in pairwise([*cuts.tolist(), len(weights)]))


def roomy(array: Array, size: int) -> Array:
    """The array, or a copy padded with zeros, with room for `size` elements. Unused pages cost nothing."""
    if size <= len(array):
        return array
    larger = np.zeros((size + size // 2, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


@kernel
def copy_spans(target: Array, places: Array, source: Array, begins: Array, lengths: Array) -> None:
    for span in range(len(lengths)):
        place, begin = np.uint64(places[span]), np.uint64(begins[span])
        for step in range(np.uint64(lengths[span])):
            target[place + step] = source[begin + step]


@kernel
def _ascending(starts: Array, values: Array) -> bool:
    for row in range(len(starts) - 1):
        for at in range(starts[row] + 1, starts[row + 1]):
            if values[at] < values[at - 1]:
                return False
    return True
