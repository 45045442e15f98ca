"""Proves that the stored itemsets are the right ones for the stored baskets, without mining.

Multiply the matrix of TID arrays (itemset by basket) with that of the baskets (basket by item). Entry
(X, j) of the product counts the baskets in X's array that hold j, and that is all it takes:

- X's array lists only baskets that hold X if the entry is the array's length for each j in X.
- For any other j, the entry is the count of X + j. At or above the floor, that itemset must be stored
  with just those baskets; in a closed store, its closure must.

Single items are checked against the baskets directly, so by induction nothing is missing or miscounted.

The arrays of longer itemsets are unpacked here, since SQL takes many times as long. One in each block is
also read as the views read it, and the two must agree.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from incdb.mining.compiled import Array, kernel, prefetch
from incdb.mining.ragged import Ragged, portions
from incdb.postgres.database import Database, compose, statement
from incdb.store import blocks, wire
from incdb.store.state import Level, State
from incdb.threads import in_order

BATCH_TIDS = 1 << 20
SPARE_SIGNATURES = 1 << 20


class Extensions(NamedTuple):
    """Stored itemsets of a batch, each with one more item, that reach their floor."""

    owners: Array
    items: Array
    counts: Array
    signatures: Array


class Batch(NamedTuple):
    """What the recount makes of some stored itemsets."""

    rows: list[Any]
    listed: Array
    """How many TIDs each array has."""
    sound: Array
    """The array lists only baskets that hold the itemset, and each once."""
    amounts: Array
    signatures: Array
    extensions: Extensions


class Recount:
    """Holds the baskets in memory, at 4 bytes a line or 12 with amounts, and streams the itemsets past them.

    A basket's weight is 1 plus random high bits. So a sum of weights is a count in its low bits, and in
    all its bits a signature of the baskets counted. The weights are drawn anew on each run, and can only
    hide a difference (at worst a few times in a million), never invent one.
    """

    def __init__(self, db: Database, state: State, level: Level) -> None:
        self.db, self.state, self.level, self.closed = db, state, level, state.keep == "closed"
        codes = dict(self._rows("items", level.level))
        # One more item, and the empty basket 0, stand for any that is not known.
        self.names = [*codes.values(), "?"]
        self.numbers = {code: number for number, code in enumerate(codes.values())}
        self._read_baskets(np.array([*codes], np.int64))

        self.count_mask = 2 ** self.baskets.size.bit_length() - 1
        noise = np.random.default_rng().integers(-(2**63), 2**63, self.baskets.size + len(self.names))
        self.basket_weights = noise[: self.baskets.size] & ~self.count_mask | 1
        # A closure is known by its baskets alone, and any other itemset by its items as well.
        self.item_weights = noise[self.baskets.size :] * (not self.closed)

    def _read_baskets(self, ids: Array) -> None:
        """A row for each TID, with its items as places among these ascending numbers."""
        size, padded = self.state.last_tid + 1, np.append(ids, 0)
        lengths, self.times = np.zeros(size, np.int64), np.zeros(size, np.uint64)
        items, amounts = [], []
        for chunk in self.db.copy_out(compose("admin/verify.baskets", level=self.level.level)):
            fields = wire.Fields.of(chunk, 4)
            tids, lines = fields.numbers(0, ">i4"), fields.integer_arrays(1, wire.INT4)
            np.add.at(lengths, tids, lines.lengths)
            self.times[tids] = fields.times(3)
            places = np.searchsorted(ids, lines.values)
            items.append(np.where(padded[places] == lines.values, places, len(ids)).astype(np.uint32))
            amounts.append(fields.integer_arrays(2, wire.INT8).values)
        self.baskets, self.amounts = (
            Ragged.of_lengths(lengths, np.concatenate(items)),
            np.concatenate(amounts),
        )

    def differences(self) -> Iterator[str]:
        """One pass clears an exact store. It takes a second to name the itemsets that are missing."""
        stored, due = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
        for batch in self._batches():
            yield from self._faults(batch)
            # A single item has its row whether or not it is closed.
            counted = [not self.closed or row.extension_count < row.count for row in batch.rows]
            stored.append(batch.signatures[counted])
            due.append(batch.extensions.signatures)
            if sum(map(len, due)) > 2 * len(due[0]) + SPARE_SIGNATURES:
                due = [np.unique(np.concatenate(due))]
        missing = np.setdiff1d(np.concatenate(due), np.concatenate(stored))
        for batch in self._batches() if len(missing) else ():
            owners, items, counts, signatures = batch.extensions
            nearest = missing[np.searchsorted(missing, signatures, "right") - 1]
            for place in np.flatnonzero(nearest == signatures):
                itemset = _text([*batch.rows[owners[place]].items, self.names[items[place]]])
                subject = f"The closure of {itemset}" if self.closed else f"Itemset {itemset}"
                yield f"{subject} is missing or lacks TIDs; its count is {counts[place]}."

    def _batches(self) -> Iterator[Batch]:
        """The server reads the next blocks while threads recount the last."""
        numbers, sizes = np.array(self._rows("blocks", self.level.level), np.int64).reshape(-1, 2).T
        parts = (numbers[part].tolist() for part in portions(sizes, BATCH_TIDS))
        return in_order(
            partial(self._recount, self._rows("itemsets", self.level.level, part), self._rows("arrays", part))
            for part in parts
        )

    def _recount(self, rows: list[Any], arrays: list[Any]) -> Batch:
        covers, well_formed = _covers(rows, arrays)
        covers.values[covers.values >= self.baskets.size] = 0
        numbers = [self.numbers.get(item, len(self.names) - 1) for row in rows for item in row.items]
        members = Ragged.of_lengths(np.array([len(row.items) for row in rows]), np.array(numbers, np.int64))
        listed, lengths, floors = covers.lengths, members.lengths, np.array(self.level.stored_floors)
        floor = floors[(lengths - 1).clip(0, len(floors) - 1)]  # of each itemset's extensions

        owners, items, sums, amounts = _product(
            covers,
            self.baskets,
            self.basket_weights,
            self.amounts,
            len(self.names),
            self.count_mask,
            np.minimum(listed, floor),
        ).T
        counts = sums & self.count_mask
        inside = np.isin(owners << 32 | items, members.cells)
        held = inside & (counts == listed[owners])
        sound = well_formed & (np.bincount(owners[held], minlength=len(rows)) == lengths)

        values, of_baskets, of_items = np.zeros((3, len(rows)), np.int64)
        np.add.at(values, owners[held], amounts[held])
        np.add.at(of_items, members.rows, self.item_weights[members.values])
        of_baskets[owners[held]] = sums[held]

        extensible = sound & (lengths < (self.state.max_length or len(self.names)))
        extends = ~inside & (counts >= floor[owners]) & extensible[owners]
        owners, items, sums, counts = (a[extends] for a in (owners, items, sums, counts))
        extensions = Extensions(owners, items, counts, sums + of_items[owners] + self.item_weights[items])
        return Batch(rows, listed, sound, values, of_baskets + of_items, extensions)

    def _faults(self, batch: Batch) -> Iterator[str]:
        floor, highest = self.level.stored_floors[0], np.zeros(len(batch.rows), np.int64)
        if self.closed:
            np.maximum.at(highest, batch.extensions.owners, batch.extensions.counts)

        figures = (each.tolist() for each in (batch.sound, batch.listed, highest, batch.amounts))
        for row, is_sound, count, extension, amount in zip(batch.rows, *figures, strict=True):
            if not is_sound:
                fault = "has a wrong TID array"
            elif row.count != count:
                fault = f"has count {row.count}, but {count} TIDs"
            elif row.amount != (amount if self.state.valued else None):
                fault = "has a wrong value"
            elif extension == count > 0 and len(row.items) > 1:
                fault = "is stored, but is not closed"
            elif extension != (row.extension_count if row.extension_count >= floor else 0):
                fault = f"has extension count {row.extension_count}, not {extension}"
            elif row.ordered is not None and not self._in_order_of_sale(row):
                fault = "has its TIDs out of the order of sale"
            else:
                continue
            yield f"Itemset {_text(row.items)} {fault}."

    def _in_order_of_sale(self, item: Any) -> bool:
        """Whether what `_latest_tids` reads is the end of the item's sales. Flipped TIDs may be anywhere."""
        tids, ordered, flips = map(_integers, (item.tids, item.ordered, item.flips))
        tids, ordered = (each[~np.isin(each, flips, kind="sort")] for each in (tids, ordered))
        by_time = tids[np.argsort(self.times[tids], kind="stable")]
        return np.array_equal(ordered, by_time[len(tids) - len(ordered) :])

    def _rows(self, name: str, *parameters: object) -> list[Any]:
        query = statement(f"admin/verify.{name}")
        return self.db.connection.execute(query, parameters, binary=True).fetchall()


def _covers(rows: list[Any], arrays: list[Any]) -> tuple[Ragged, Array]:
    """Each itemset's TIDs; and whether they rise, and are what the views show, if that was read."""
    bounds, (starts, values) = blocks.merged(arrays)
    slots = {block.block: range(*bounds[at : at + 2]) for at, block in enumerate(arrays)}
    covers, agreed = [], np.ones(len(rows), bool)
    for at, row in enumerate(rows):
        tids = values[:0]
        if 0 < row.slot <= len(own := slots.get(row.block, ())):
            tids = values[starts[own[row.slot - 1]] : starts[own[row.slot - 1] + 1]]
        if row.length == 1:
            tids = _integers(row.tids)
        elif row.tids is not None:
            agreed[at] = np.array_equal(tids, _integers(row.tids))
        covers.append(tids)
    joined = Ragged.of_lengths(np.array([*map(len, covers)]), np.concatenate(covers))
    falls = np.setdiff1d(np.flatnonzero(joined.values[1:] <= joined.values[:-1]) + 1, joined.starts)
    agreed[np.searchsorted(joined.starts, falls) - 1] = False
    return joined, agreed


def _integers(sent: bytes) -> Array:
    """From `array_send` of integers without NULL. A negative one becomes too large to be a TID."""
    return np.frombuffer(sent, ">u4")[6::2].astype(np.uint32)


@kernel
def _product(
    covers: Ragged, baskets: Ragged, weights: Array, amounts: Array, width: int, mask: int, least: Array
) -> Array:
    """The entries that count `least` baskets, each as itemset, item, sum of weights and sum of amounts."""
    (starts, lines), tids = baskets, covers.values
    sums, totals, seen = np.zeros(width, np.int64), np.zeros(width, np.int64), np.empty(width + 1, np.int64)
    found = [(0, 0, 0, 0)]  # Numba cannot make an array of an empty list.
    for owner in range(len(least)):
        size = 0
        for at in range(covers.starts[owner], covers.starts[owner + 1]):
            far, near = tids[min(at + 16, len(tids) - 1)], tids[min(at + 8, len(tids) - 1)]
            prefetch(starts, far)
            prefetch(weights, far)
            prefetch(lines, starts[near])
            prefetch(lines, starts[near + 1])
            weight = weights[tids[at]]
            for line in range(np.uint64(starts[tids[at]]), np.uint64(starts[tids[at] + 1])):
                held = seen[np.uint64(min(size, width))] = lines[line]
                size += sums[held] == 0
                sums[held] += weight
                if len(amounts):
                    totals[held] += amounts[line]
        for item in seen[:size]:
            if sums[item] & mask >= least[owner]:
                found.append((owner, item, sums[item], totals[item]))
            sums[item] = totals[item] = 0
    return np.array(found)[1:]


def _text(items: list[Any]) -> str:
    return "{" + ",".join(sorted(map(str, items))) + "}"
