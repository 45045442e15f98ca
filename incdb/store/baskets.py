"""Sorts the baskets that capture read into added, updated and deleted, and keeps the basket table."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from incdb.mining.compiled import Array
from incdb.mining.index import Index
from incdb.mining.ragged import Ragged
from incdb.postgres.database import Database
from incdb.store import bulk, wire
from incdb.store.state import State
from incdb.store.vocabulary import Vocabulary
from incdb.threads import in_order

TID, STALE, ITEMS, FIRST_KEY_FIELD, WIDTH = 0, 1, 2, 3, 7
"""The fields of capture's rows. Those from `FIRST_KEY_FIELD` on go to the basket table as they are."""


class Arrivals(NamedTuple):
    """One chunk of capture's rows. A basket that the table does not have yet has TID 0."""

    tids: Array
    stale: Array
    gone: Array
    keys: Ragged
    items: Ragged
    texts: Ragged

    @classmethod
    def of(cls, chunk: bytearray) -> "Arrivals":
        fields = wire.Fields.of(chunk, WIDTH)
        return cls(
            fields.numbers(TID, ">i4"),
            fields.numbers(STALE, "?") != 0,
            fields.null(ITEMS),
            fields.from_field(FIRST_KEY_FIELD),
            *fields.text_arrays(ITEMS),
        )


@dataclass
class BasketChanges:
    added: int = 0
    updated: int = 0
    deleted: int = 0
    longest: int = 0
    outdated: list[Array] = field(default_factory=list)
    """TIDs whose rows must go."""
    fresh: list[tuple[Array, Ragged]] = field(default_factory=list)
    """TIDs whose rows must be written, with their key fields."""

    def apply(self, index: Index, tids: Array, items: Ragged) -> Array:
        """Put these baskets in the index, and return which of them differ from what it had."""
        differs = index.differs(tids, items)
        had, has = index.holds(tids[differs]), items.lengths[differs] > 0
        self.added += int((has & ~had).sum())
        self.updated += int((has & had).sum())
        self.deleted += int((had & ~has).sum())
        self.longest = int(items.lengths[differs].max(initial=self.longest))
        index.replace(tids[differs], items.take(np.flatnonzero(differs)))
        return differs


def compare(
    arrivals: Iterable[Arrivals],
    index: Index,
    vocabulary: Vocabulary,
    state: State,
    *,
    complete: bool,
    rewrite: bool,
) -> BasketChanges:
    """Apply capture's rows to the index. If they are `complete`, a basket that they omit is deleted."""
    changes = BasketChanges()
    unmentioned = np.ones(state.last_tid + 1 if complete else 0, np.bool_)
    for tids, stale, gone, keys, items, texts in arrivals:
        known = tids != 0
        if complete:
            unmentioned[tids] = False
        new = ~known & ~gone
        tids[new] = state.last_tid + 1 + np.arange(new.sum())
        state.last_tid += int(new.sum())
        changed = changes.apply(index, tids, vocabulary.number(items, texts)) | new | stale | gone | rewrite
        changes.outdated.append(tids[changed & known])
        written = np.flatnonzero(changed & ~gone)
        changes.fresh.append((tids[written], keys.take(written)))
    if complete:
        tids = np.flatnonzero(unmentioned)[int(unmentioned[0]) :]
        changes.apply(index, tids, Ragged.empty(len(tids)))
        changes.outdated.append(tids)
    state.baskets = index.count
    state.churn += changes.added + changes.updated + changes.deleted
    return changes


def write(db: Database, changes: BasketChanges, index: Index, vocabulary: Vocabulary) -> None:
    def encode(tids: Array, keys: Ragged) -> Array:
        return wire.rows(WIDTH - 1, wire.numbers(tids, ">i4"), vocabulary.spell(index.baskets(tids)), [keys])

    def take_fresh() -> Iterator[tuple[Array, Ragged]]:
        while changes.fresh:
            yield changes.fresh.pop(0)

    for tids in changes.outdated:
        if len(tids):
            db.run("store/store.delete_baskets", wire.parameter(tids, wire.INT4))
    if any(len(tids) for tids, _ in changes.fresh):
        bulk.copy(db, "store/store.copy_baskets", in_order(partial(encode, *rows) for rows in take_fresh()))


def mostly_dead(db: Database, state: State, margin: int) -> bool:
    """Whether the TIDs of deleted baskets outnumber the others by this margin."""
    excess = state.last_tid - 2 * state.baskets - margin
    return excess > 0 and excess > 2 * db.run("store/store.left_out").fetchall()[0].baskets


def renumber(db: Database, index: Index, state: State) -> None:
    """Close the gaps that deleted baskets left among the TIDs. The itemsets must then be written afresh."""
    [[old]] = db.run("store/store.renumber")
    tids = np.frombuffer(old, ">i4").astype(np.int64)
    index.renumber(tids)
    state.last_tid = len(tids)
