"""Writes what a search found to one level's itemsets, items and TID arrays."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from incdb.errors import Inconsistent
from incdb.mining.batch import NOTHING, Batch, Size
from incdb.mining.compiled import Array
from incdb.mining.ragged import Ragged, portions
from incdb.postgres.database import Database
from incdb.progress import progress
from incdb.store import bulk, wire
from incdb.store.memory import Memory
from incdb.store.packing import pack
from incdb.store.state import Level, State
from incdb.threads import Ahead

WRITE_SIZE = Size(50_000, 1 << 20)
FIRST_UPDATE = 500
"""The first updates are small, so that the server starts on them while the search is still going."""
BLOCK_SLOTS = 32
"""So many itemsets share a row of counts. More would make the rows too wide for the questions' joins."""
ENTRY_BYTES = 12
"""What a slot, or a run of the journal, takes beside its TIDs."""
SPARE_WASTE_BYTES = 1 << 20

Write = Callable[[], object]
"""A statement whose rows are encoded already. Encoding is done on a thread, while the server is writing."""


class Itemsets:
    """Its methods keep the level's sizes true."""

    def __init__(self, db: Database, state: State, level: Level, memory: Memory) -> None:
        self.db, self.state, self.level = db, state, level
        self.vocabulary, self.directory = memory.vocabularies[level.level], memory.directory

    def clear(self) -> None:
        level = self.level
        self.db.run("store/itemsets.clear", level.level)
        level.items, level.itemsets, level.cells = 0, [0] * len(level.itemsets), [0] * len(level.cells)
        level.waste_bytes = 0

    def prune(self, floors: Array) -> None:
        for lost in self.db.run("store/itemsets.prune", self.level.level, floors.tolist()):
            self.level.itemsets[lost.band] -= lost.itemsets
            self.level.cells[lost.band] -= lost.cells
            self._waste(lost.itemsets, lost.cells)

    def write(self, batches: Iterable[Batch]) -> None:
        with progress("Writing itemsets"), Ahead(self._writes(batches), lead=6) as encoded:
            for write in encoded:
                write()

    @property
    def wasteful(self) -> bool:
        """Whether writing the level afresh is worth its cost, which grows with the cells and the rows."""
        level = self.level
        return level.waste_bytes > 2 * sum(level.cells) + 100 * sum(level.itemsets) + SPARE_WASTE_BYTES

    def _waste(self, entries: int, tids: int) -> None:
        self.level.waste_bytes += int(ENTRY_BYTES * entries + 2 * tids)

    def _writes(self, batches: Iterable[Batch]) -> Iterator[Write]:
        """Most of a refresh is new counts, which go at once. The rest takes many statements, and so waits."""
        rest = _Pile(WRITE_SIZE)
        for batch in _piled(batches, Size(FIRST_UPDATE, WRITE_SIZE.cells)):
            updated = (batch.before > 0) & (batch.after > 0)
            if updated.any():
                yield self._update(batch.take(np.flatnonzero(updated)))
            self.level.itemsets, self.level.cells = np.add(
                [self.level.itemsets, self.level.cells], batch.growth
            ).tolist()
            if pile := rest.add(batch.take(np.flatnonzero(~updated | (batch.items.lengths == 1)))):
                yield from self._other_writes(pile)
        if pile := rest.take():
            yield from self._other_writes(pile)

    def _other_writes(self, batch: Batch) -> Iterator[Write]:
        single, stored, stays = batch.items.lengths == 1, batch.before > 0, batch.after > 0
        if (stored & stays & single).any():
            yield self._update_items(batch.take(np.flatnonzero(stored & stays & single)))
        if not stays.all():
            yield self._delete(batch.take(np.flatnonzero(~stays)))
        if not stored.all():
            yield from self._insert(batch.take(np.flatnonzero(~stored)))
        yield from self._insert_items(batch)
        self.level.items += int((single & ~stored).sum() - (single & ~stays).sum())

    def _update(self, batch: Batch) -> Write:
        keys = self.vocabulary.keys(batch.items)
        flipped = np.flatnonzero((batch.items.lengths > 1) & (batch.tids.lengths > 0))
        runs = pack(batch.tids.take(flipped))
        self._waste(len(flipped), len(runs.values) // 2)
        blocks, slots = self.directory.find(keys)
        order = np.argsort(blocks)
        blocks, firsts, sizes = np.unique(blocks[order], return_index=True, return_counts=True)
        return self._change(
            "update",
            len(blocks),
            wire.parameter(blocks, wire.INT8),
            wire.parameter(np.maximum.reduceat(batch.after[order], firsts), wire.INT4),
            wire.parameter(firsts + 1, wire.INT4),
            wire.parameter(firsts + sizes, wire.INT4),
            wire.parameter(slots[order], wire.INT4),
            wire.parameter(batch.after[order], wire.INT4),
            wire.parameter(batch.extensions[order], wire.INT4) if self.state.keep == "closed" else None,
            wire.parameter(batch.amounts[order], wire.INT8) if self.state.valued else None,
            self.state.last_block,
            self.level.level,
            wire.parameter(keys[flipped], wire.INT8),
            wire.parameter(runs.starts[1:], wire.INT4),
            runs.values.tobytes(),
        )

    def _update_items(self, items: Batch) -> Write:
        flips = items.tids.only(~items.whole)
        return self._change(
            "update_items",
            len(items.after),
            self.level.level,
            wire.parameter(items.items.values, wire.INT4),
            wire.parameter(items.after, wire.INT4),
            wire.parameter(items.whole, wire.BOOL),
            wire.parameter(flips.starts[:-1] + 1, wire.INT4),
            wire.parameter(flips.starts[1:], wire.INT4),
            wire.parameter(flips.values, wire.INT4),
        )

    def _delete(self, gone: Batch) -> Write:
        keys = wire.parameter(self.vocabulary.keys(gone.items), wire.INT8)
        single = gone.items.lengths == 1
        self._waste(len(single), gone.before[~single].sum())
        items = wire.parameter(gone.items.firsts[single], wire.INT4)
        return self._change("delete", len(single), keys, self.level.level, items)

    def _insert(self, new: Batch) -> Iterator[Write]:
        """New itemsets go into new blocks."""
        size = len(new.after)
        bounds = np.append(np.arange(0, size, BLOCK_SLOTS), size)
        numbers = self.state.last_block + np.arange(1, len(bounds))
        self.state.last_block += len(numbers)
        block_of, place = np.divmod(np.arange(size), BLOCK_SLOTS)
        block = wire.numbers(numbers, ">i8")

        def by_slot(values: Array, element: int = wire.INT4) -> wire.Column:
            return wire.integer_arrays(Ragged(bounds, values), element)

        yield self._copy(
            "itemset",
            key=wire.numbers(self.vocabulary.keys(new.items), ">i8"),
            block=wire.numbers(numbers[block_of], ">i8"),
            slot=wire.numbers(place + 1, ">i2"),
            length=wire.numbers(new.items.lengths, ">i4"),
            items=self.vocabulary.spell_sets(new.items),
        )
        yield self._copy(
            "tally",
            block=block,
            highest=wire.numbers(np.maximum.reduceat(new.after, bounds[:-1]), ">i4"),
            counts=by_slot(new.after),
            **{"extension_counts": by_slot(new.extensions)} if self.state.keep == "closed" else {},
            **{"amounts": by_slot(new.amounts, wire.INT8)} if self.state.valued else {},
        )
        runs = pack(new.tids.only(new.items.lengths > 1))
        packed = Ragged(runs.starts[bounds], runs.values)
        ends = by_slot(runs.starts[1:] - packed.starts[block_of])
        yield self._copy("tid_array", block=block, ends=ends, packed=wire.strings(packed))

    def _insert_items(self, batch: Batch) -> Iterator[Write]:
        single, numbers = batch.items.lengths == 1, batch.items.firsts
        if len(new := np.flatnonzero(single & (batch.before == 0))):
            count, code = wire.numbers(batch.after[new], ">i4"), self.vocabulary.spell(numbers[new])
            yield self._copy("item", id=wire.numbers(numbers[new], ">i4"), count=count, code=code)
        if len(whole := np.flatnonzero(single & batch.whole)):
            tids = wire.integer_arrays(batch.tids.take(whole).sorted(), wire.INT4)
            yield self._copy("item_tids", id=wire.numbers(numbers[whole], ">i4"), tids=tids)

    def _copy(self, table: str, **columns: wire.Column) -> Write:
        size = next(iter(columns.values()))[0].size
        columns["level"] = wire.numbers(np.full(size, self.level.level), ">i2")
        return partial(bulk.copy, self.db, table, columns, [wire.rows(len(columns), *columns.values())])

    def _change(self, name: str, rows: int, *parameters: object) -> Write:
        def change() -> None:
            if self.db.run(f"store/itemsets.{name}", *parameters).fetchall()[0][0] != rows:
                raise Inconsistent("a stored itemset is missing")

        return change


class _Pile:
    """Joins small batches, to save round trips. Each pile may have twice the itemsets of the last."""

    def __init__(self, enough: Size) -> None:
        self._enough, self._size = enough, NOTHING
        self._batches: list[Batch] = []

    def add(self, batch: Batch) -> Batch | None:
        """Returns the pile, if it is high enough now."""
        self._batches.append(batch)
        self._size = self._size.plus(batch.size)
        return None if self._size.within(self._enough) else self.take()

    def take(self) -> Batch | None:
        pile = Batch.joined(self._batches) if self._size.itemsets else None
        self._batches, self._size = [], NOTHING
        self._enough = Size(min(2 * self._enough.itemsets, WRITE_SIZE.itemsets), self._enough.cells)
        return pile


def _piled(batches: Iterable[Batch], enough: Size) -> Iterator[Batch]:
    """Small batches joined, and large ones split, to save memory."""
    pile = _Pile(enough)
    for batch in batches:
        parts = list(portions(batch.items.lengths + batch.tids.lengths, int(enough.cells)))
        for part in parts:
            if piled := pile.add(batch.take(np.arange(part.start, part.stop)) if len(parts) > 1 else batch):
                yield piled
    if piled := pile.take():
        yield piled
