"""Compares the baskets that capture read with the model's, and keeps the table `basket`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from incdb.errors import Inconsistent
from incdb.mining.compiled import Array
from incdb.mining.contents import Contents
from incdb.mining.index import Index
from incdb.mining.ragged import Ragged
from incdb.postgres.database import Database
from incdb.store import bulk, wire
from incdb.store.state import State
from incdb.store.vocabulary import Vocabulary
from incdb.threads import in_order

TID, STALE, ITEMS, AMOUNTS, FIRST_DETAIL = range(5)
"""The fields of capture's rows. The details, such as the key, go to the table as they are."""


class Arrivals(NamedTuple):
    """One chunk of capture's rows. A basket that the table does not have yet has TID 0."""

    tids: Array
    stale: Array
    gone: Array
    times: Array
    details: Ragged
    amounts: Array
    items: Ragged
    texts: Ragged

    @classmethod
    def of(cls, chunk: bytearray, details: list[str]) -> "Arrivals":
        fields = wire.Fields.of(chunk, FIRST_DETAIL + len(details))
        gone, timed = fields.null(ITEMS), "sold_at" in details
        return cls(
            fields.numbers(TID, ">i4"),
            fields.numbers(STALE, "?") != 0,
            gone,
            fields.times(FIRST_DETAIL + details.index("sold_at"))
            if timed
            else np.zeros(len(gone), np.uint64),
            fields.from_field(FIRST_DETAIL),
            fields.integer_arrays(AMOUNTS, wire.INT8).values,
            *fields.text_lists(ITEMS),
        )


@dataclass
class Difference:
    """How one level's baskets have changed."""

    added: int = 0
    updated: int = 0
    deleted: int = 0
    longest: int = 0
    _tids: list[Array] = field(default_factory=lambda: [np.zeros(0, np.int64)])

    @property
    def tids(self) -> Array:
        return np.concatenate(self._tids)

    def apply(self, index: Index, tids: Array, contents: Contents, times: Array | None = None) -> Array:
        """Put these baskets in the index, and return which of them differ from what it had.

        A basket with a new time does not count as updated, but is replaced, since its items list it by time.
        """
        differs = index.differs(tids, contents)
        lengths = contents.items.lengths[differs]
        had, has = index.holds(tids[differs]), lengths > 0
        self.added += int((has & ~had).sum())
        self.updated += int((has & had).sum())
        self.deleted += int((had & ~has).sum())
        self.longest = int(lengths.max(initial=self.longest))
        if times is not None:
            differs |= index.set_times(tids, times) & index.holds(tids)
        self._tids.append(tids[differs])
        index.replace(tids[differs], contents.take(np.flatnonzero(differs)))
        return differs


@dataclass
class BasketRows:
    """What must change in the table."""

    outdated: list[Array] = field(default_factory=list)
    """TIDs whose rows must go."""
    fresh: list[tuple[Array, Ragged]] = field(default_factory=list)
    """TIDs whose rows must be written, with their details."""


def compare(
    arrivals: Iterable[Arrivals],
    index: Index,
    vocabulary: Vocabulary,
    state: State,
    *,
    complete: bool,
    rewrite: bool,
) -> tuple[Difference, BasketRows]:
    """Apply capture's rows to the index. If they are `complete`, a basket that they omit is deleted."""
    difference, rows = Difference(), BasketRows()
    unmentioned = np.ones(state.last_tid + 1 if complete else 0, np.bool_)
    for tids, stale, gone, times, details, amounts, items, texts in arrivals:
        if len(amounts) != len(items.values) * state.valued:
            raise Inconsistent("the model and its source disagree on whether there is a value")
        known = tids != 0
        if complete:
            unmentioned[tids] = False
        new = ~known & ~gone
        tids[new] = state.last_tid + 1 + np.arange(new.sum())
        state.last_tid += int(new.sum())
        contents = Contents.sorted(vocabulary.numbered(items, texts), amounts if index.valued else None)
        changed = difference.apply(index, tids, contents, times) | new | stale | gone | rewrite
        rows.outdated.append(tids[changed & known])
        written = np.flatnonzero(changed & ~gone)
        rows.fresh.append((tids[written], details.take(written)))
    if complete:
        tids = np.flatnonzero(unmentioned)[int(unmentioned[0]) :]
        difference.apply(index, tids, Contents.empty(len(tids), index.valued))
        rows.outdated.append(tids)
    return difference, rows


def write(db: Database, rows: BasketRows, index: Index, details: list[str]) -> None:
    """`details` names the columns that capture's rows end in."""
    columns = ["tid", *content_columns(index), *details]

    def encode(tids: Array, details: Ragged) -> Array:
        return wire.rows(len(columns), wire.numbers(tids, ">i4"), *encoded_contents(index, tids), [details])

    def take_fresh() -> Iterator[tuple[Array, Ragged]]:
        while rows.fresh:
            yield rows.fresh.pop(0)

    for tids in rows.outdated:
        if len(tids):
            db.run("store/baskets.delete", wire.parameter(tids, wire.INT4))
    if any(len(tids) for tids, _ in rows.fresh):
        bulk.copy(db, "basket", columns, in_order(partial(encode, *each) for each in take_fresh()))


def content_columns(index: Index) -> list[str]:
    return ["items", "amounts"] if index.valued else ["items"]


def encoded_contents(index: Index, tids: Array) -> Iterator[wire.Column]:
    items, amounts = index.contents(tids)
    yield wire.integer_arrays(items, wire.INT4)
    if amounts is not None:
        yield wire.integer_arrays(Ragged(items.starts, amounts), wire.INT8)


def mostly_dead(db: Database, state: State, margin: int) -> bool:
    """Whether the TIDs of deleted baskets outnumber the others by this margin."""
    excess = state.last_tid - 2 * state.levels[0].baskets - margin
    return excess > 0 and excess > 2 * db.run("store/baskets.empty").fetchall()[0].baskets


def renumber(db: Database, indexes: list[Index], state: State) -> None:
    """Close the gaps that deleted baskets left among the TIDs. The itemsets must then be written afresh."""
    [[old]] = db.run("store/baskets.renumber")
    tids = np.frombuffer(old, ">i4").astype(np.int64)
    for index in indexes:
        index.renumber(tids)
    state.last_tid = len(tids)
