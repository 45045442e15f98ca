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
        self._send(self._writes, batches)

    @property
    def journal_is_long(self) -> bool:
        """Whether it has grown as large as the arrays, at two bytes a cell."""
        return self.level.journal_bytes > 2 * sum(self.level.cells) + SPARE_JOURNAL_BYTES

    def repack(self, batches: Iterable[Batch]) -> None:
        """Empty the journal, and take the TID arrays from a search afresh. No other row changes."""
        self._clear_arrays()
        self._send(lambda batch: self._new_arrays(batch, self.vocabulary.keys(batch.items)), batches)

    def _clear_arrays(self) -> None:
        self.db.run("store/itemsets.clear_arrays", self.level.level)
        self.level.journal_bytes = 0

    def _send(self, encode: Callable[[Batch], Iterable[Write]], batches: Iterable[Batch]) -> None:
        encoded = (write for batch in _even(batches) for write in encode(batch))
        with progress("Writing itemsets"), Ahead(encoded, lead=6) as writes:
            for write in writes:
                write()

    def _writes(self, batch: Batch) -> Iterator[Write]:
        level, keys = self.level, self.vocabulary.keys(batch.items)
        single, stored, stays = batch.items.lengths == 1, batch.before > 0, batch.after > 0
        if (stored & stays).any():
            yield self._update(batch, keys, stored & stays)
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
        level.itemsets, level.cells = (np.array([level.itemsets, level.cells]) + batch.growth).tolist()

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


def _even(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Join small batches, to save round trips, and split large ones, to save memory."""
    waiting: list[Batch] = []
    size = NOTHING
    for batch in batches:
        parts = list(portions(batch.items.lengths + batch.tids.lengths, int(WRITE_SIZE.cells)))
        for part in parts:
            waiting.append(batch.take(np.arange(part.start, part.stop)) if len(parts) > 1 else batch)
            size = size.plus(waiting[-1].size)
            if not size.within(WRITE_SIZE):
                yield Batch.joined(waiting)
                waiting, size = [], NOTHING
    if waiting:
        yield Batch.joined(waiting)
