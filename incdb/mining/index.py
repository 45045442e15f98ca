"""The baskets in memory, both ways round: the items of each basket, and the baskets of each item.

A row is one version of one basket, and rows are only ever appended. A change marks the old version
OLD and appends a NEW one, so the data before and after it can be searched at once. `settle` then
makes them DEAD and KEPT.
"""

from math import isqrt
from typing import Any, NamedTuple

import numpy as np

from incdb.mining.compiled import Array, inlined, kernel
from incdb.mining.contents import Contents
from incdb.mining.ragged import Ragged, copy_spans, roomy

DEAD, OLD, KEPT, NEW = range(4)
MAX_BITMAPS = 256
PAIR_SLOTS = 1 << 23
MANY = np.iinfo(np.uint16).max
BAND_STARTS = np.array([1, 2, 3, 4, *(isqrt(16 << step) + 1 for step in range(21))])
"""The least size of a basket in each band. From 4 up, a band ends at √2 times the end of the one before.
The SQL function `_size_band` has the same numbers."""


class Rows(NamedTuple):
    """The index as the search reads it. Row 0 is DEAD and empty."""

    tids: Array
    states: Array
    item_starts: Array
    items: Array
    """Row `r` holds `items[item_starts[r]:item_starts[r + 1]]`, in ascending order."""
    amounts: Array
    """One for each of `items`, or none at all."""
    list_starts: Array
    list_lengths: Array
    lists: Array
    """Item `i` is in the `list_lengths[i]` ascending rows from `lists[list_starts[i]]`, of any state."""
    bitmap_of: Array
    bitmaps: Array
    """The commonest items have their list as a bitmap too, at `bitmaps[bitmap_of[i]]`. Others have -1."""
    pairs: Array
    """At most `pairs[pair_slot(i, j)]` rows hold both items, unless that is `MANY`. Pairs share slots, as in
    the hash filter of Park, Chen and Yu. So most pairs below the floor need not be counted in history."""
    tid_limit: int


class Index:
    def __init__(self, valued: bool = False) -> None:
        self.valued = valued
        self.turnover = 0.0
        """About the sum of all amounts, without their signs. No itemset's value is further from 0."""
        self.count = self.lines = 0
        """The current baskets, and the items in all of them."""
        self.item_bands = np.zeros((0, len(BAND_STARTS)), np.int32)
        """Each item's count in each band of basket sizes."""
        self.band_totals = np.zeros((3, len(BAND_STARTS)), np.int64)
        """Each band's baskets, the sum of their sizes L, and the sum of L(L - 1)."""
        self._times, self._timed = np.zeros(1, np.uint64), False
        self._size = self._listed = self._settled = 1
        self._old: list[Array] = []
        self._row_of = np.zeros(1, np.uint32)
        self._tids = np.zeros(1, np.uint32)
        self._states = np.zeros(1, np.uint8)
        self._starts, self._items = np.zeros(2, np.int64), np.zeros(0, np.uint32)
        self._amounts = np.zeros(0, np.int64)
        self._list_starts, self._list_lengths, self._list_room = np.zeros((3, 0), np.int64)
        self._lists = np.zeros(0, np.uint32)
        self._lists_used = 0
        self._bitmap_of = np.zeros(0, np.int64)
        self._bitmaps = np.zeros((0, 0), np.uint64)
        self._pairs = np.zeros(PAIR_SLOTS, np.uint16)

    @property
    def _baskets(self) -> Ragged:
        return Ragged(self._starts, self._items)

    def holds(self, tids: Array) -> Array:
        return np.not_equal(self._rows_of(tids), 0)

    def tids(self) -> Array:
        return np.flatnonzero(self._row_of)

    def tids_with(self, items: Array) -> Ragged:
        """For each of these items, the current baskets that hold it."""
        self._list_new_rows()
        items = items[items < len(self._list_starts)]
        rows = Ragged.of_spans(self._lists, self._list_starts[items], self._list_lengths[items])
        current = self._states[rows.values] >= KEPT
        return Ragged.of_lengths(self.item_bands[items].sum(axis=1), self._tids[rows.values[current]])

    def tids_with_largest_amounts(self, most: int) -> Array:
        """The largest first, whatever the sign."""
        end = self._starts[self._size]
        largest = np.maximum.reduceat(np.abs(self._amounts[:end]), self._starts[1 : self._size])
        tids = self.tids()
        return tids[np.argsort(-largest[self._row_of[tids] - 1], kind="stable")[:most]]

    def in_order_of_sale(self, tids: Ragged) -> Ragged:
        """Each row of TIDs by their baskets' times, and then by TID."""
        tids = tids.sorted()
        if self._timed:
            for row in np.split(tids.values, tids.starts[1:-1]):
                row[:] = row[np.argsort(self._times[row], kind="stable")]
        return tids

    def set_times(self, tids: Array, times: Array) -> Array:
        """Return which of these baskets had another time. Only the order of times matters, and 0 is none."""
        self._times = roomy(self._times, int(tids.max(initial=0)) + 1)
        differs: Array = self._times[tids] != times
        self._times[tids[differs]] = times[differs]
        self._timed |= bool(times.any())
        return differs

    def contents(self, tids: Array) -> Contents:
        """What these baskets hold now."""
        return Contents(self._baskets, self._amounts if self.valued else None).take(self._rows_of(tids))

    def differs(self, tids: Array, contents: Contents) -> Array:
        rows = self._rows_of(tids)
        differs = _differs(*self._baskets, rows, *contents.items)
        if contents.amounts is not None:
            differs |= _differs(self._starts, self._amounts, rows, contents.items.starts, contents.amounts)
        return differs

    def replace(self, tids: Array, contents: Contents) -> None:
        """Give these baskets these contents; no item deletes a basket. A TID may come once until `settle`."""
        baskets, amounts = contents
        old = self._rows_of(tids)
        old = old[old != 0]
        self._states[old] = OLD
        self._old.append(old)
        self._row_of[tids] = 0

        filled = baskets.lengths > 0
        starts, items = self._baskets
        first, end, used = self._size, self._size + int(filled.sum()), int(starts[self._size])
        self.count += end - first - len(old)
        self.lines += len(baskets.values) - int((starts[old + 1] - starts[old]).sum())
        self._starts = starts = roomy(starts, end + 1)
        self._items = items = roomy(items, used + len(baskets.values))
        if amounts is not None:
            gone = Ragged(starts, self._amounts).take(old).values
            self.turnover += float(np.abs(amounts).sum(dtype=float) - np.abs(gone).sum(dtype=float))
            self._amounts = roomy(self._amounts, used + len(amounts))
            self._amounts[used : used + len(amounts)] = amounts
        starts[first + 1 : end + 1] = used + baskets.starts[1:][filled]
        items[used : used + len(baskets.values)] = baskets.values
        self._tids, self._states = roomy(self._tids, end), roomy(self._states, end)
        self._tids[first:end] = tids[filled]
        self._states[first:end] = NEW
        self._row_of[tids[filled]] = np.arange(first, end)
        self._size = end

        item_limit = int(baskets.values.max(initial=0)) + 1
        self._list_starts = roomy(self._list_starts, item_limit)
        self._list_lengths = roomy(self._list_lengths, item_limit)
        self._list_room = roomy(self._list_room, item_limit)
        self.item_bands = roomy(self.item_bands, item_limit)
        for rows, sign in (old, -1), (np.arange(first, end), 1):
            _count_bands(starts, items, rows, sign, self.item_bands, self.band_totals)

    def renumber(self, tids: Array) -> None:
        """Give the baskets with these ascending TIDs, which must include all, the TIDs from 1 up."""
        self._row_of = np.append(np.uint32(0), self._rows_of(tids)).astype(np.uint32)
        self._times = roomy(self._times, int(tids.max(initial=0)) + 1)[np.append(0, tids)]
        self._tids[:] = 0
        self._tids[self._row_of] = np.arange(len(self._row_of))

    def changed_lines(self) -> Array:
        """For each item, the number of OLD and NEW rows that hold it."""
        counts = self._count_from(self._settled)
        for old in self._old:
            _count(self._baskets.take(old).values, counts)
        return counts

    def changed_tids(self) -> tuple[Ragged, Array]:
        """For each item, the TIDs of the OLD and NEW rows that hold it; and what its count has gained."""
        rows = np.concatenate([*self._old, np.arange(self._settled, self._size)])
        baskets = self._baskets.take(rows)
        cells = baskets.values.astype(np.int64) << 32 | np.repeat(self._tids[rows], baskets.lengths)
        cells.sort()
        tids = Ragged.of_cells(len(self._list_starts), cells)
        return tids, 2 * self._count_from(self._settled) - tids.lengths

    @property
    def has_old_rows(self) -> bool:
        return any(len(old) for old in self._old)

    def settle(self) -> None:
        for old in self._old:
            self._states[old] = DEAD
        self._states[self._settled : self._size] = KEPT
        self._old, self._settled = [], self._size

    @property
    def dead_lines(self) -> int:
        return int(self._baskets.starts[self._size]) - self.lines

    @property
    def nbytes(self) -> int:
        return (8 + 8 * self.valued) * (self.lines + self.dead_lines) + 25 * self._size + self._bitmaps.nbytes

    def rows(self) -> Rows:
        self._list_new_rows()
        size, (starts, items) = self._size, self._baskets
        return Rows(
            self._tids[:size],
            self._states[:size],
            starts[: size + 1],
            items[: starts[size]],
            self._amounts[: starts[size]],
            self._list_starts,
            self._list_lengths,
            self._lists[: self._lists_used],
            self._bitmap_of,
            self._bitmaps,
            self._pairs,
            len(self._row_of),
        )

    def parts(self) -> dict[str, Any]:
        """A settled index as numbers and arrays, from which `of_parts` makes it again."""
        self._list_new_rows()
        return {name: part for name, part in vars(self).items() if name != "_old"}

    @classmethod
    def of_parts(cls, parts: dict[str, Any]) -> "Index":
        index = cls()
        vars(index).update(parts)
        return index

    def _rows_of(self, tids: Array) -> Array:
        self._row_of = roomy(self._row_of, int(tids.max(initial=0)) + 1)
        return self._row_of[tids].astype(np.int64)

    def _count_from(self, row: int) -> Array:
        counts = np.zeros(len(self._list_starts), np.int64)
        starts, items = self._baskets
        _count(items[starts[row] : starts[self._size]], counts)
        return counts

    def _list_new_rows(self) -> None:
        """Enter the appended rows in their items' lists. A list that is full moves to the end."""
        needed = self._list_lengths + self._count_from(self._listed)
        full = np.flatnonzero(needed > self._list_room)
        room = needed[full] + needed[full] // 8 + self._list_room[full] + 4
        places = self._lists_used + np.cumsum(room) - room
        self._lists_used += int(room.sum())
        self._lists = roomy(self._lists, self._lists_used)
        copy_spans(self._lists, places, self._lists, self._list_starts[full], self._list_lengths[full])
        self._list_starts[full], self._list_room[full] = places, room

        first_unmapped = self._listed
        if self._size > 64 * self._bitmaps.shape[1] or len(needed) > len(self._bitmap_of):
            common = np.argsort(-needed)[:MAX_BITMAPS]
            common = common[needed[common] * 512 > self._size]
            self._bitmap_of = np.full(len(needed), -1)
            self._bitmap_of[common] = np.arange(len(common))
            self._bitmaps = np.zeros((len(common), self._size // 56 + 64), np.uint64)
            first_unmapped = 1
        _list(*self._baskets, self._listed, self._size, self._list_starts, self._list_lengths, self._lists)
        _map(*self._baskets, first_unmapped, self._size, self._bitmap_of, self._bitmaps)
        _count_pairs(*self._baskets, self._listed, self._size, self._pairs)
        self._listed = self._size


@kernel
def _count(values: Array, counts: Array) -> None:
    for value in values:
        counts[value] += 1


@kernel
def _count_bands(starts: Array, items: Array, rows: Array, sign: int, counts: Array, totals: Array) -> None:
    for row in rows:
        size, band = starts[row + 1] - starts[row], 0
        while band + 1 < len(BAND_STARTS) and BAND_STARTS[band + 1] <= size:
            band += 1
        totals[0, band] += sign
        totals[1, band] += sign * size
        totals[2, band] += sign * size * (size - 1)
        for at in range(starts[row], starts[row + 1]):
            counts[items[at], band] += sign


@kernel
def _list(
    starts: Array, items: Array, first: int, end: int, list_starts: Array, list_lengths: Array, lists: Array
) -> None:
    for row in range(first, end):
        for at in range(starts[row], starts[row + 1]):
            item = items[at]
            lists[list_starts[item] + list_lengths[item]] = row
            list_lengths[item] += 1


@kernel
def _map(starts: Array, items: Array, first: int, end: int, bitmap_of: Array, bitmaps: Array) -> None:
    for row in range(first, end):
        for at in range(starts[row], starts[row + 1]):
            if bitmap_of[items[at]] >= 0:
                bitmaps[bitmap_of[items[at]], row >> 6] |= np.uint64(1) << np.uint64(row & 63)


@inlined
def pair_slot(one: int, other: int) -> Any:
    return np.uint64((min(one, other) * 5_184_443 + max(one, other)) & (PAIR_SLOTS - 1))


@kernel
def _count_pairs(starts: Array, items: Array, first: int, end: int, pairs: Array) -> None:
    for row in range(first, end):
        for at in range(starts[row], starts[row + 1]):
            for other in items[at + 1 : starts[row + 1]]:
                slot = pair_slot(items[at], other)
                pairs[slot] += pairs[slot] < MANY


@kernel
def _differs(old_starts: Array, old_values: Array, old_rows: Array, starts: Array, values: Array) -> Array:
    """Whether each row has other values than its old row."""
    differs = np.ones(len(old_rows), np.bool_)
    for row, old in enumerate(old_rows):
        length = starts[row + 1] - starts[row]
        if length == old_starts[old + 1] - old_starts[old]:
            differs[row] = False
            for step in range(length):
                differs[row] |= values[starts[row] + step] != old_values[old_starts[old] + step]
    return differs
