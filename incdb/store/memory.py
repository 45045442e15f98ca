"""A model's baskets and the places of its itemsets in a worker's memory, and how they get there.

They come from the first of these that can be brought up to date: what the worker has from its last refresh,
the `cache` on its disk, or the model's tables.
"""

import os
from collections.abc import Iterable
from functools import partial

import numpy as np
from psycopg import sql

from incdb.mining.compiled import Array
from incdb.mining.contents import Contents
from incdb.mining.index import Index
from incdb.postgres.database import Database, compose
from incdb.progress import progress
from incdb.store import cache, wire
from incdb.store.directory import Directory
from incdb.store.state import State
from incdb.store.vocabulary import Vocabulary
from incdb.threads import in_order

MEMORY_CAP = 2 << 30
"""A larger index is let go after each refresh, and fetched again for the next."""
CACHE_FROM_LINES = 200_000
"""A smaller model is read from its tables in no time."""
MANY_NEW_ITEMSETS = 50_000
"""A cache that lacks so many is written anew."""
REVISIONS = 1000
"""A worker can catch up by so many, and only by those that changed under a tenth of the baskets."""


class Memory:
    """An index and a vocabulary for each level, and one directory, as of one revision."""

    def __init__(self, indexes: list[Index], directory: Directory, revision: int, stamp: int) -> None:
        self.indexes, self.directory, self.revision, self.stamp = indexes, directory, revision, stamp
        self.vocabularies: list[Vocabulary] = []
        self._cache_is_due = False

    @classmethod
    def recall(cls, db: Database, state: State, kept: "Memory | None") -> "Memory":
        if kept and (kept.stamp == state.stamp or kept._catch_up(db, state)):
            return kept
        if saved := cache.read(db):
            directory, *indexes = saved.parts
            memory = cls([*map(Index.of_parts, indexes)], Directory(**directory), saved.revision, saved.stamp)
            if memory._catch_up(db, state):
                return memory
        return cls.read(db, state)

    @classmethod
    def read(cls, db: Database, state: State) -> "Memory":
        """From the model's tables alone."""
        memory = cls([Index(state.valued) for _ in state.levels], Directory(), state.revision, state.stamp)
        with progress("Reading the model"):
            memory._fetch(db, state, None)
        memory._cache_is_due = True
        return memory

    def begin_revision(self, state: State) -> None:
        """Call this before the memory changes. Only a commit then makes it match the model again."""
        self.revision = state.revision = state.revision + 1
        self.stamp = state.stamp = int.from_bytes(os.urandom(7))

    def locate_itemsets(self, db: Database, state: State) -> None:
        """Call this outside any savepoint, since the directory forgets nothing."""
        self._cache_is_due |= self.directory.catch_up(db, state) > MANY_NEW_ITEMSETS

    def record_revision(self, db: Database, state: State, changed: Array | None) -> None:
        """Tell other workers which baskets have changed; with None, that they must read them all."""
        if changed is not None and len(changed) > max(1000, state.levels[0].baskets // 10):
            changed = None
        self._cache_is_due |= changed is None
        if self._cache_is_due:
            self.locate_itemsets(db, state)
        tids = None if changed is None else changed.astype(">i4").tobytes()
        db.run("store/memory.record", state.revision, state.stamp, tids, REVISIONS)

    def save(self, db: Database) -> None:
        """After the commit: leave the next worker on this machine a cache, unless it has a recent one."""
        if self._cache_is_due and self.indexes[0].lines >= CACHE_FROM_LINES:
            parts = [vars(self.directory), *(index.parts() for index in self.indexes)]
            cache.write(db, cache.Saved(parts, self.revision, self.stamp))
        self._cache_is_due = False

    @property
    def worth_keeping(self) -> bool:
        size = self.directory.table.nbytes + sum(index.nbytes for index in self.indexes)
        return size <= MEMORY_CAP and not self._mostly_dead

    @property
    def _mostly_dead(self) -> bool:
        return any(index.dead_lines > index.lines + 100_000 for index in self.indexes)

    def _catch_up(self, db: Database, state: State) -> bool:
        """Fetch the baskets that changed since this revision, if the model still knows which they are."""
        revisions = db.run("store/memory.revisions", self.revision).fetchall()
        ours, later = revisions[:1], revisions[1:]
        if (
            [row.stamp for row in ours] != [self.stamp]
            or len(later) != state.revision - self.revision
            or any(row.tids is None for row in later)
            or self._mostly_dead
        ):
            return False
        tids = np.unique(np.frombuffer(b"".join(row.tids for row in later), ">i4")).astype(np.int64)
        self.revision, self.stamp = state.revision, 0  # A failure in here must leave no half of a model.
        self._fetch(db, state, tids)
        self.stamp = state.stamp
        self._cache_is_due = len(later) > REVISIONS // 4 or len(tids) > state.levels[0].baskets // 100
        return True

    def _fetch(self, db: Database, state: State, tids: Array | None) -> None:
        """Take these baskets, or all, from the tables. Item numbers may have been given out anew."""
        self.vocabularies = [Vocabulary(db, level.level) for level in state.levels]
        which: sql.Composable = sql.SQL("true")
        if tids is not None:
            which = compose("store/memory.these", tids=f"{{{','.join(map(str, tids.tolist()))}}}")
        for level, (index, vocabulary) in enumerate(zip(self.indexes, self.vocabularies, strict=True)):
            if tids is not None:
                index.replace(tids, Contents.empty(len(tids), index.valued))
            chunks = db.copy_out(compose("store/memory.baskets", level=level, which=which))
            _fill(index, in_order(partial(_decode, chunk, state, vocabulary) for chunk in chunks))


def _fill(index: Index, baskets: Iterable[tuple[Array, Contents, Array]]) -> None:
    for tids, contents, times in baskets:
        index.set_times(tids, times)
        new = np.flatnonzero(~index.holds(tids))
        index.replace(tids[new], contents.take(new))
    index.settle()


def _decode(chunk: bytearray, state: State, vocabulary: Vocabulary) -> tuple[Array, Contents, Array]:
    """Kernels check no bounds, and `refresh --full` must get past damaged rows. So nonsense is left out."""
    fields = wire.Fields.of(chunk, 4)
    tids, rows, places = np.unique(fields.numbers(0, ">i4"), return_index=True, return_inverse=True)
    items, amounts = fields.integer_arrays(1, wire.INT4), fields.integer_arrays(2, wire.INT8).values
    if len(amounts) != len(items.values):
        amounts = np.zeros(len(items.values), np.int64)
    sound = vocabulary.knows(items.values)
    contents = Contents.of_lines(
        len(tids), places[items.rows[sound]], items.values[sound], amounts[sound] if state.valued else None
    )
    given_out = np.flatnonzero((tids > 0) & (tids <= state.last_tid))
    return tids[given_out], contents.take(given_out), fields.times(3)[rows[given_out]]
