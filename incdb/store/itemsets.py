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
from incdb.store.packing import pack
from incdb.store.state import Level
from incdb.store.vocabulary import Vocabulary
from incdb.threads import Ahead

WRITE_SIZE = Size(50_000, 1 << 20)
FIRST_UPDATE = 500
"""The first updates are small, so that the server starts on them while the search is still going."""
SPARE_JOURNAL_BYTES = 1 << 20

Write = Callable[[], object]
"""A statement whose rows are encoded already. Encoding is done on a thread, while the server is writing."""


class Itemsets:
    """Its methods keep the level's sizes true."""

    def __init__(self, db: Database, level: Level, vocabulary: Vocabulary, valued: bool) -> None:
        self.db, self.level, self.vocabulary, self.valued = db, level, vocabulary, valued

    def clear(self) -> None:
        level = self.level
        self.db.run("store/itemsets.clear", level.level)
        self._clear_arrays()
        level.items, level.itemsets, level.cells = 0, [0] * len(level.itemsets), [0] * len(level.cells)

    def prune(self, floors: Array) -> None:
        for lost in self.db.run("store/itemsets.prune", self.level.level, floors.tolist()):
            self.level.itemsets[lost.band] -= lost.itemsets
            self.level.cells[lost.band] -= lost.cells

    def write(self, batches: Iterable[Batch]) -> None:
        self.level.journal_number += 1
        self._send(self._writes(batches))

    @property
    def journal_is_long(self) -> bool:
        """Whether it has grown as large as the arrays, at two bytes a cell."""
        return self.level.journal_bytes > 2 * sum(self.level.cells) + SPARE_JOURNAL_BYTES

    def repack(self, batches: Iterable[Batch]) -> None:
        """Empty the journal, and take the TID arrays from a search afresh. No other row changes."""
        self._clear_arrays()
        piles = _piled(batches, WRITE_SIZE)
        self._send(
            write for pile in piles for write in self._new_arrays(pile, self.vocabulary.keys(pile.items))
        )

    def _clear_arrays(self) -> None:
        self.db.run("store/itemsets.clear_arrays", self.level.level)
        self.level.journal_bytes = 0

    def _send(self, writes: Iterable[Write]) -> None:
        with progress("Writing itemsets"), Ahead(writes, lead=6) as encoded:
            for write in encoded:
                write()

    def _writes(self, batches: Iterable[Batch]) -> Iterator[Write]:
        """Most of a refresh is new counts, which go at once. The rest takes many statements, and so waits."""
        rest = _Pile(WRITE_SIZE)
        for batch in _piled(batches, Size(FIRST_UPDATE, WRITE_SIZE.cells)):
            updated = (batch.before > 0) & (batch.after > 0)
            if updated.any():
                yield self._update(batch, self.vocabulary.keys(batch.items), updated)
            self.level.itemsets, self.level.cells = np.add(
                [self.level.itemsets, self.level.cells], batch.growth
            ).tolist()
            if pile := rest.add(batch.take(np.flatnonzero(~updated | (batch.items.lengths == 1)))):
                yield from self._other_writes(pile)
        if pile := rest.take():
            yield from self._other_writes(pile)

    def _other_writes(self, batch: Batch) -> Iterator[Write]:
        level, keys = self.level, self.vocabulary.keys(batch.items)
        single, stored, stays = batch.items.lengths == 1, batch.before > 0, batch.after > 0
        if (stored & stays & single).any():
            yield self._update_items(batch.take(np.flatnonzero(stored & stays & single)))
        if not stays.all():
            items = wire.parameter(batch.items.firsts[~stays & single], wire.INT4)
            yield self._change(
                "delete", (~stays).sum(), wire.parameter(keys[~stays], wire.INT8), level.level, items
            )
        yield from self._new_itemsets(batch, keys)
        yield from self._new_items(batch)
        yield from self._new_arrays(batch, keys)
        level.items += int((single & ~stored).sum() - (single & ~stays).sum())

    def _update(self, batch: Batch, keys: Array, which: Array) -> Write:
        flipped = np.flatnonzero(which & (batch.items.lengths > 1) & (batch.tids.lengths > 0))
        runs = pack(batch.tids.take(flipped))
        self.level.journal_bytes += 12 * len(flipped) + len(runs.values)
        return self._change(
            "update",
            which.sum(),
            wire.parameter(keys[which], wire.INT8),
            wire.parameter(batch.after[which], wire.INT4),
            wire.parameter(_tiers(batch.after[which]), wire.INT4),
            wire.parameter(batch.extensions[which], wire.INT4),
            wire.parameter(batch.amounts[which & self.valued], wire.INT8),
            self.level.journal_number,
            self.level.level,
            wire.parameter(keys[flipped], wire.INT8),
            wire.parameter(runs.starts[1:], wire.INT4),
            runs.values.tobytes(),
        )

    def _update_items(self, items: Batch) -> Write:
        flips = Ragged.of_spans(items.tids.values, items.tids.starts[:-1], items.tids.lengths * ~items.whole)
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

    def _new_itemsets(self, batch: Batch, keys: Array) -> Iterator[Write]:
        if len(new := np.flatnonzero(batch.before == 0)):
            key, items = wire.numbers(keys[new], ">i8"), batch.items.take(new)
            yield self._copy("itemset", key=key, items=self.vocabulary.spell_sets(items))
            yield self._copy(
                "tally",
                key=key,
                count=wire.numbers(batch.after[new], ">i4"),
                tier=wire.numbers(_tiers(batch.after[new]), ">i4"),
                extension_count=wire.numbers(batch.extensions[new], ">i4"),
                length=wire.numbers(items.lengths, ">i4"),
                **{"amount": wire.numbers(batch.amounts[new], ">i8")} if self.valued else {},
            )

    def _new_items(self, batch: Batch) -> Iterator[Write]:
        single, numbers = batch.items.lengths == 1, batch.items.firsts
        if len(new := np.flatnonzero(single & (batch.before == 0))):
            count, code = wire.numbers(batch.after[new], ">i4"), self.vocabulary.spell(numbers[new])
            yield self._copy("item", id=wire.numbers(numbers[new], ">i4"), count=count, code=code)
        if len(whole := np.flatnonzero(single & batch.whole)):
            tids = wire.integer_arrays(batch.tids.take(whole).sorted(), wire.INT4)
            yield self._copy("item_tids", id=wire.numbers(numbers[whole], ">i4"), tids=tids)

    def _new_arrays(self, batch: Batch, keys: Array) -> Iterator[Write]:
        if len(whole := np.flatnonzero((batch.items.lengths > 1) & batch.whole)):
            yield self._copy(
                "tid_array",
                key=wire.numbers(keys[whole], ">i8"),
                since=wire.numbers(np.full(len(whole), self.level.journal_number), ">i8"),
                packed=wire.strings(pack(batch.tids.take(whole))),
            )

    def _copy(self, table: str, **columns: wire.Column) -> Write:
        size = next(iter(columns.values()))[0].size
        columns["level"] = wire.numbers(np.full(size, self.level.level), ">i2")
        return partial(bulk.copy, self.db, table, columns, [wire.rows(len(columns), *columns.values())])

    def _change(self, name: str, rows: int, *parameters: object) -> Write:
        def change() -> None:
            if self.db.run(f"store/itemsets.{name}", *parameters).rowcount != rows:
                raise Inconsistent("a stored itemset is missing")

        return change


def _tiers(counts: Array) -> Array:
    """The highest power of two that each count reaches, but at least 16."""
    return np.asarray(1 << np.frexp(counts.clip(16))[1] - 1)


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
