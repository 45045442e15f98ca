"""Writes what a search found to one level's itemsets."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from incdb.errors import Inconsistent
from incdb.mining.batch import NOTHING, Batch, Size
from incdb.mining.compiled import Array
from incdb.mining.ragged import portions
from incdb.postgres.database import Database
from incdb.progress import progress
from incdb.store import bulk, wire
from incdb.store.blocks import Blocks
from incdb.store.bulk import Write
from incdb.store.memory import Memory
from incdb.store.state import Level, State
from incdb.threads import Ahead

WRITE_SIZE = Size(50_000, 1 << 20)
FIRST_UPDATE = 1500
"""The first updates are small, so that the server starts on them while the search is still going."""
BLOCK_SLOTS = 32
"""So many itemsets share a row of counts. More would make the rows too wide for the questions' joins."""


class Itemsets:
    """One attempt to write a level. Its methods keep the level's sizes true."""

    def __init__(self, db: Database, state: State, level: Level, memory: Memory) -> None:
        self.db, self.level, self.blocks = db, level, Blocks(db, state, level.level)
        self.vocabulary, self.directory = memory.vocabularies[level.level], memory.directory

    def clear(self) -> None:
        level = self.level
        self.db.run("store/itemsets.clear", level.level)
        level.itemsets, level.cells = [0] * len(level.itemsets), [0] * len(level.cells)

    def prune(self, floors: Array) -> None:
        for lost in self.db.run("store/itemsets.prune", self.level.level, floors.tolist()):
            self.level.itemsets[lost.length_class] -= lost.itemsets
            self.level.cells[lost.length_class] -= lost.cells
        self.blocks.find_due()

    def write(self, batches: Iterable[Batch], meanwhile: Write) -> None:
        """`meanwhile` gives the server work while the search begins."""
        with progress("Writing itemsets"), Ahead(self._writes(batches), lead=6) as encoded:
            meanwhile()
            for write in encoded:
                write()
            self.blocks.rewrite_due()

    def _writes(self, batches: Iterable[Batch]) -> Iterator[Write]:
        """Most of a refresh is new counts, which go at once. The rest takes many statements, and so waits."""
        rest = _Pile(WRITE_SIZE)
        for batch in _piled(batches, Size(FIRST_UPDATE, WRITE_SIZE.cells)):
            if len(rows := np.flatnonzero(batch.before)):
                stored = batch.take(rows)
                yield self.blocks.update(*self.directory.find(self.vocabulary.keys(stored.items)), stored)
            self.level.itemsets, self.level.cells = np.add(
                [self.level.itemsets, self.level.cells], batch.growth
            ).tolist()
            if pile := rest.add(batch.take(np.flatnonzero((batch.before == 0) | (batch.after == 0)))):
                yield from self._come_and_go(pile)
        if pile := rest.take():
            yield from self._come_and_go(pile)

    def _come_and_go(self, batch: Batch) -> Iterator[Write]:
        if len(gone := np.flatnonzero(batch.before)):
            yield partial(self._delete, self.vocabulary.keys(batch.items.take(gone)))
        if len(new := np.flatnonzero(batch.after)):
            yield from self._insert(batch.take(new))

    def _delete(self, keys: Array) -> None:
        if self.db.run("store/itemsets.delete", wire.parameter(keys, wire.INT8)).rowcount != len(keys):
            raise Inconsistent("a stored itemset is missing")

    def _insert(self, new: Batch) -> Iterator[Write]:
        """New itemsets go into new blocks."""
        size = len(new.after)
        bounds = np.append(np.arange(0, size, BLOCK_SLOTS), size)
        numbers = self.blocks.new_numbers(len(bounds) - 1)
        block_of, place = np.divmod(np.arange(size), BLOCK_SLOTS)
        yield bulk.insertion(
            self.db,
            "itemset",
            self.level.level,
            key=wire.numbers(self.vocabulary.keys(new.items), ">i8"),
            block=wire.numbers(numbers[block_of], ">i8"),
            slot=wire.numbers(place + 1, ">i2"),
            length=wire.numbers(new.items.lengths, ">i4"),
            items=self.vocabulary.spell_sets(new.items),
        )
        yield from self.blocks.insert(numbers, bounds, new)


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
        parts: Iterable[Batch] = [batch]
        if batch.size.cells > enough.cells:
            cuts = portions(batch.items.lengths + batch.tids.lengths, int(enough.cells))
            parts = map(batch.take, (np.arange(cut.start, cut.stop) for cut in cuts))
        yield from filter(None, map(pile.add, parts))
    if piled := pile.take():
        yield piled
