"""Proves that the stored itemsets are the right ones for the stored baskets, without mining.

Multiply the matrix of TID arrays (itemset by basket) with that of the baskets (basket by item). Entry
(X, j) of the product counts the baskets in X's array that hold j, and that is all it takes:

- X's array lists only baskets that hold X if the entry is the array's length for each j in X.
- For any other j, the entry is the count of X + j. At or above the floor, that itemset must be stored
  with just those baskets; in a closed store, its closure must.

Single items are checked against the baskets directly, so by induction nothing is missing or miscounted.
"""

from array import array
from collections.abc import Iterator
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from incdb.postgres.database import Database, statement
from incdb.store.state import Level, State

BATCH_ROWS = 2_000
BATCH_BYTES = 2 << 20
SPARE_SIGNATURES = 1 << 20

Words = NDArray[np.uint64]


class Batch(NamedTuple):
    rows: list[Any]
    """Stored itemsets: items, count, extension_count, amount."""
    covers: csr_array
    """Itemset by basket: the basket's weight where the TID array lists it."""
    members: csr_array
    """Itemset by item: 1 where the itemset holds the item."""
    well_formed: NDArray[np.bool_]
    """The TIDs rise."""


class Extensions(NamedTuple):
    """Stored itemsets of a batch, each with one more item, that reach their floor."""

    owners: NDArray[np.int32]
    items: NDArray[np.int32]
    counts: NDArray[np.int64]
    signatures: Words


class Recount:
    """Holds the baskets in memory, at 12 bytes a line, and streams the itemsets past them.

    A basket's weight is 1 plus random high bits. So a sum of weights is a count in its low bits, and in
    all its bits a signature of the baskets counted. The weights are drawn anew on each run, and can only
    hide a difference (at worst a few times in a million), never invent one.
    """

    def __init__(self, db: Database, state: State, level: Level) -> None:
        self.db, self.state, self.level, self.closed = db, state, level, state.keep == "closed"
        codes = dict(self._stream("admin/verify.items"))
        self.names = list(codes.values())
        self.numbers = {code: number for number, code in enumerate(self.names)}
        # One more basket and one more item stand for any that is not known.
        places, unknown = {number: place for place, number in enumerate(codes)}, len(codes)
        tids, ends, items, amounts = array("i"), array("q", [0]), array("i"), array("q")
        for basket in self._stream("admin/verify.baskets"):
            tids.append(basket.tid)
            items.extend([places.get(number, unknown) for number in basket.items])
            if state.valued:
                amounts.extend(
                    amount or 0
                    for amount, _ in zip(chain(basket.amounts or (), repeat(0)), basket.items, strict=False)
                )
            ends.append(len(items))
        self.tids = np.append(tids, np.iinfo(np.int32).max).astype(np.int32)
        self.names.append("?")
        ends.append(len(items))
        self.baskets = _matrix(np.ones(len(items), np.uint64), items, ends, len(self.names))
        self.amounts = _matrix(np.asarray(amounts), items, ends, len(self.names)) if state.valued else None

        random = np.random.default_rng()
        self.count_mask = np.uint64(2 ** len(tids).bit_length() - 1)
        noise = random.integers(2**64, size=len(tids) + 1, dtype=np.uint64)
        self.basket_weights = noise & ~self.count_mask | np.uint64(1)
        # A closure is known by its baskets alone, and any other itemset by its items as well.
        self.item_weights = random.integers(
            1 if self.closed else 2**64, size=len(self.names), dtype=np.uint64
        )

    def differences(self) -> Iterator[str]:
        """One pass clears an exact store. It takes a second to name the itemsets that are missing."""
        stored, due = [np.zeros(0, np.uint64)], [np.zeros(0, np.uint64)]
        for batch in self._batches():
            sound, extensions = self._extend(batch)
            yield from self._faults(batch, sound, extensions)
            stored.append(self._signatures(batch))
            due.append(extensions.signatures)
            if sum(map(len, due)) > 2 * len(due[0]) + SPARE_SIGNATURES:
                due = [np.unique(np.concatenate(due))]
        missing = np.setdiff1d(np.concatenate(due), np.concatenate(stored))
        for batch in self._batches() if len(missing) else ():
            _, (owners, items, counts, signatures) = self._extend(batch)
            nearest = missing[np.searchsorted(missing, signatures, "right") - 1]
            for place in np.flatnonzero(nearest == signatures):
                itemset = _text([*batch.rows[owners[place]].items, self.names[items[place]]])
                subject = f"The closure of {itemset}" if self.closed else f"Itemset {itemset}"
                yield f"{subject} is missing or lacks TIDs; its count is {counts[place]}."

    def _signatures(self, batch: Batch) -> Words:
        signatures: Words = batch.covers.sum(axis=1) + batch.members @ self.item_weights
        # A single item has its row whether or not it is closed.
        return signatures[[not self.closed or row.extension_count < row.count for row in batch.rows]]

    def _extend(self, batch: Batch) -> tuple[NDArray[np.bool_], Extensions]:
        """Which TID arrays list only baskets that hold their itemset, and the extensions of those."""
        max_length = self.state.max_length or len(self.names)
        listed, lengths = np.diff(batch.covers.indptr), np.diff(batch.members.indptr)
        floors = np.array(self.level.stored_floors)
        floor = floors[(lengths - 1).clip(0, len(floors) - 1)]  # of each itemset's extensions

        product = (batch.covers @ self.baskets).tocoo()
        counts = (product.data & self.count_mask).astype(np.int64)
        matters = counts >= np.minimum(listed, floor)[product.row]
        owners, items, sums, counts = (a[matters] for a in (product.row, product.col, product.data, counts))
        inside = batch.members[owners, items] > 0 if len(owners) else np.zeros(0, bool)

        held = np.bincount(owners[inside & (counts == listed[owners])], minlength=len(listed))
        sound = batch.well_formed & (held == lengths)

        extends = ~inside & (counts >= floor[owners]) & (sound & (lengths < max_length))[owners]
        owners, items, sums, counts = (a[extends] for a in (owners, items, sums, counts))
        signatures = sums + (batch.members @ self.item_weights)[owners] + self.item_weights[items]
        return sound, Extensions(owners, items, counts, signatures)

    def _faults(self, batch: Batch, sound: NDArray[np.bool_], extensions: Extensions) -> Iterator[str]:
        listed, floor = np.diff(batch.covers.indptr), self.level.stored_floors[0]
        highest = np.zeros(len(listed), np.int64)
        if self.closed:
            np.maximum.at(highest, extensions.owners, extensions.counts)

        for row, is_sound, count, extension, amount in zip(
            batch.rows, sound.tolist(), listed.tolist(), highest.tolist(), self._amounts(batch), strict=True
        ):
            if not is_sound:
                fault = "has a wrong TID array"
            elif row.count != count:
                fault = f"has count {row.count}, but {count} TIDs"
            elif row.amount != amount:
                fault = "has a wrong value"
            elif extension == count > 0 and len(row.items) > 1:
                fault = "is stored, but is not closed"
            elif extension != (row.extension_count if row.extension_count >= floor else 0):
                fault = f"has extension count {row.extension_count}, not {extension}"
            else:
                continue
            yield f"Itemset {_text(row.items)} {fault}."

    def _amounts(self, batch: Batch) -> list[int] | list[None]:
        """Each itemset's own items' amounts, summed over the baskets that its array lists."""
        if self.amounts is None:
            return [None] * len(batch.rows)
        listed, members = (matrix.astype(bool).astype(np.int64) for matrix in (batch.covers, batch.members))
        return list((listed @ self.amounts).multiply(members).sum(axis=1))

    def _batches(self) -> Iterator[Batch]:
        rows, size = [], 0
        for row in self._stream("admin/verify.itemsets"):
            rows.append(row)
            size += len(row.tids)
            if len(rows) == BATCH_ROWS or size > BATCH_BYTES:
                yield self._batch(rows)
                rows, size = [], 0
        if rows:
            yield self._batch(rows)

    def _batch(self, rows: list[Any]) -> Batch:
        listed = [row.tids.count(" ") + 1 if row.tids else 0 for row in rows]
        tids = np.fromstring(" ".join(row.tids for row in rows if row.tids), np.int32, sep=" ")
        owners = np.repeat(np.arange(len(rows)), listed)
        places = np.searchsorted(self.tids, tids)
        places[self.tids[places] != tids] = len(self.tids) - 1
        well_formed = np.ones(len(rows), bool)
        well_formed[owners[1:][(tids[1:] <= tids[:-1]) & (owners[1:] == owners[:-1])]] = False
        covers = _matrix(self.basket_weights[places], places, np.cumsum([0, *listed]), len(self.tids))

        items = [self.numbers.get(item, len(self.names) - 1) for row in rows for item in row.items]
        ends = np.cumsum([0, *(len(row.items) for row in rows)])
        members = _matrix(np.ones(len(items), np.uint64), items, ends, len(self.names))
        return Batch(rows, covers, members, well_formed)

    def _stream(self, name: str) -> Iterator[Any]:
        return self.db.connection.cursor(binary=True).stream(statement(name), [self.level.level])


def _matrix(values: NDArray[Any], columns: Any, ends: Any, width: int) -> csr_array:
    """All with 32-bit indices, or SciPy would widen a copy of the baskets for each product."""
    return csr_array(
        (values, np.asarray(columns, np.int32), np.asarray(ends, np.int32)), shape=(len(ends) - 1, width)
    )


def _text(items: list[Any]) -> str:
    return "{" + ",".join(sorted(map(str, items))) + "}"
