"""Keeps the itemset table and its TID arrays."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from incdb.errors import Inconsistent
from incdb.mining.batch import NOTHING, Batch, Size
from incdb.mining.compiled import Array
from incdb.mining.index import Index
from incdb.mining.ragged import Ragged, portions
from incdb.postgres.database import Database
from incdb.store import bulk, wire
from incdb.store.state import State
from incdb.store.vocabulary import Vocabulary
from incdb.threads import Ahead

FIRST_WRITE = Size(500, 1 << 20)


class Writes(NamedTuple):
    """A batch, ready for the server."""

    batch: Batch
    changes: tuple[wire.Encoded, ...] | None
    itemsets: Array | None
    tid_arrays: Array | None


class ItemArrays(NamedTuple):
    """One chunk of the rows of `store/store.item_arrays`."""

    items: Ragged
    texts: Ragged
    flips: Ragged

    @classmethod
    def of(cls, chunk: bytearray) -> "ItemArrays":
        fields = wire.Fields.of(chunk, 2)
        return cls(*fields.text_arrays(0), fields.integer_arrays(1))


def read_index(chunks: Iterable[ItemArrays], vocabulary: Vocabulary, last_tid: int) -> Index:
    """The stored baskets. They give an empty vocabulary its first numbers, so that row `i` is item `i`."""
    parts = [Ragged.empty(0)]
    for items, texts, flips in chunks:
        vocabulary.number(items, texts)
        # Kernels check no bounds, and `refresh --full` must be able to mend a damaged array.
        flips.values.clip(1, max(last_tid, 1), out=flips.values)
        parts.append(flips)
    joined = Ragged.joined(parts)
    del parts
    return Index.of_flips(joined)


def clear(db: Database, state: State) -> None:
    db.run("store/store.clear")
    state.items = state.itemsets = state.cells = 0


def prune(db: Database, state: State, floor: int) -> None:
    [[itemsets, cells]] = db.run("store/store.prune", floor)
    state.itemsets -= itemsets
    state.cells -= cells


def write(
    db: Database,
    state: State,
    batches: Iterable[Batch],
    vocabulary: Vocabulary,
    advance: Callable[[int], None],
) -> None:
    """Apply what the search found."""
    with Ahead((_encode(batch, vocabulary) for batch in _even(batches)), lead=2) as encoded:
        for writes in encoded:
            _send(db, writes)
            batch = writes.batch
            entered = np.sign(batch.after) - np.sign(batch.before)
            state.itemsets += int(entered.sum())
            state.items += int(entered[batch.items.lengths == 1].sum())
            state.cells += int(batch.growth.cells)
            advance(len(entered))


def _send(db: Database, writes: Writes) -> None:
    stored = np.count_nonzero(writes.batch.before)
    if writes.changes and db.run("store/store.change", *writes.changes).fetchone() != (stored,):
        raise Inconsistent("a stored itemset is missing")
    if writes.itemsets is not None:
        bulk.copy(db, "store/store.copy_itemsets", [writes.itemsets])
    if writes.tid_arrays is not None:
        bulk.copy(db, "store/store.copy_tid_arrays", [writes.tid_arrays])


def _even(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Join small batches, to save round trips, and split large ones, to save memory.

    The first writes are small, so that the server starts while the search is still going.
    """
    waiting: list[Batch] = []
    size, enough = NOTHING, FIRST_WRITE
    for batch in batches:
        parts = list(portions(batch.items.lengths + batch.tids.lengths, int(enough.cells)))
        for part in parts:
            waiting.append(batch.take(np.arange(part.start, part.stop)) if len(parts) > 1 else batch)
            size = size.plus(waiting[-1].size)
            if not size.within(enough):
                yield Batch.joined(waiting)
                waiting, size, enough = [], NOTHING, Size(2 * enough.itemsets, enough.cells)
    if waiting:
        yield Batch.joined(waiting)


def _encode(batch: Batch, vocabulary: Vocabulary) -> Writes:
    keys = vocabulary.keys(batch.items)
    stored, entering, whole = map(np.flatnonzero, (batch.before, batch.before == 0, batch.whole))
    changes = itemsets = tid_arrays = None
    if len(stored):
        staying = stored[batch.after[stored] > 0]
        flip_counts = np.where(batch.whole, 0, batch.tids.lengths)[staying]
        flips = Ragged.of_spans(batch.tids.values, batch.tids.starts[staying], flip_counts)
        changes = (
            wire.parameter(keys[staying], wire.INT8),
            wire.parameter(batch.after[staying], wire.INT4),
            wire.parameter(batch.extensions[staying], wire.INT4),
            wire.parameter(batch.whole[staying], wire.BOOL),
            wire.parameter(flips.starts[:-1] + 1, wire.INT4),
            wire.parameter(flips.starts[1:], wire.INT4),
            wire.parameter(flips.values, wire.INT4),
            wire.parameter(keys[batch.after == 0], wire.INT8),
            wire.parameter(keys[(batch.after == 0) | (batch.whole & (batch.before > 0))], wire.INT8),
        )
    if len(entering):
        itemsets = wire.rows(
            4,
            wire.numbers(keys[entering], ">i8"),
            wire.numbers(batch.after[entering], ">i4"),
            wire.numbers(batch.extensions[entering], ">i4"),
            vocabulary.spell(batch.items.take(entering)),
        )
    if len(whole):
        tids = batch.tids.take(whole).sorted()
        tid_arrays = wire.rows(2, wire.numbers(keys[whole], ">i8"), wire.integer_arrays(tids))
    return Writes(batch, changes, itemsets, tid_arrays)
