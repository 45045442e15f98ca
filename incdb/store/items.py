"""Keeps one level's items: each one's count, its counts by basket size, and its TIDs."""

import numpy as np

from incdb.errors import Inconsistent
from incdb.mining.compiled import Array
from incdb.mining.index import Index
from incdb.mining.ragged import Ragged, portions
from incdb.postgres.database import Database
from incdb.store import bulk, wire
from incdb.store.blocks import ROOM
from incdb.store.state import Level
from incdb.store.vocabulary import Vocabulary

WRITE_TIDS = 1 << 20
LATEST = 10_000
"""The most that a question asks of `_latest_tids`. More are slow to find."""
LATEST_SPARE = 40
"""Times sqrt(count). Any of the item's flips may have taken one out, and they hardly ever are so many."""


def changes(db: Database, level: Level, index: Index, vocabulary: Vocabulary, afresh: bool) -> bulk.Write:
    """Bring the level's own figures up to date, and return what does so for its items. That can be repeated.

    It may run beside a search, so the index is read here.
    """
    totals = index.band_totals
    level.band_baskets, level.band_lines, level.band_pairs = totals[:, : _used(totals[:1])[0]].tolist()
    if afresh:
        items = np.flatnonzero(index.item_bands.any(axis=1))
        flips, gains, level.items = Ragged.empty(len(items)), index.item_bands[items].sum(axis=1), 0
    else:
        flips, gains = index.changed_tids()
        items = np.flatnonzero(flips.lengths)
        flips, gains = flips.take(items), gains[items]
    bands = index.item_bands[items]
    counts = bands.sum(axis=1)
    had, has = counts > gains, counts > 0
    level.items += int(has.sum() - had.sum())
    due, whole = (~(had & has) | drawn for drawn in _draw_lots(counts, flips.lengths))
    updated, new, written = np.flatnonzero(had & has), has & ~had, np.flatnonzero(has & due)
    tids = index.tids_with(items[written])

    def write() -> None:
        if afresh:
            db.run("store/items.clear", level.level)
        if had.any():
            parameters = (
                *(wire.parameter(items[rows], wire.INT4) for rows in (~has, had & whole, updated)),
                wire.parameter(counts[updated], wire.INT4),
                *wire.slices(_trimmed(bands[updated])),
                *wire.slices(flips.take(updated)),
                *(wire.parameter(flags[updated], wire.BOOL) for flags in (due, due & ~whole)),
            )
            if db.run("store/items.update", level.level, *parameters).fetchall()[0].items != had.sum():
                raise Inconsistent("a stored item is missing")
        if new.any():
            bulk.insertion(
                db,
                "item",
                level.level,
                id=wire.numbers(items[new], ">i4"),
                count=wire.numbers(counts[new], ">i4"),
                code=vocabulary.spell(items[new]),
                bands=wire.integer_arrays(_trimmed(bands[new]), wire.INT4),
            )()
        for part in portions(tids.lengths, WRITE_TIDS):
            rows, ordered = written[part], index.in_order_of_sale(tids.take(np.arange(part.start, part.stop)))
            latest = _latest(counts[rows])
            write_ends("item_tids", items[rows], ordered, counts[rows] * whole[rows])
            write_ends("item_latest", items[rows], ordered, latest * (latest < counts[rows]))

    def write_ends(table: str, numbers: Array, ordered: Ragged, lengths: Array) -> None:
        """The last so many TIDs of each item, unless that is none."""
        if len(rows := np.flatnonzero(lengths)):
            ends = Ragged.of_spans(ordered.values, ordered.starts[rows + 1] - lengths[rows], lengths[rows])
            arrays = wire.integer_arrays(ends, wire.INT4)
            bulk.insertion(db, table, level.level, id=wire.numbers(numbers[rows], ">i4"), tids=arrays)()

    return write


def _draw_lots(counts: Array, flips: Array) -> tuple[Array, Array]:
    """Which items' rows are due to shed their flips, and which of those get their whole array written anew.

    Appending flips costs more the more there are, and putting an array in order costs by the count. Doing
    that every few sqrt(count) flips keeps the sum least. A best-seller's would then be most of what a refresh
    writes, so it has room for more flips in the table, as a block has. Drawing lots needs no memory of past
    flips, and spreads the rewrites over the refreshes.
    """
    lots = np.random.default_rng().random(len(counts))
    due = lots * np.maximum(16, 3 * np.sqrt(counts)) < flips
    return due, due & ((_latest(counts) >= counts) | (lots * ROOM * counts < flips))


def _latest(counts: Array) -> Array:
    """How many TIDs `item_latest` has of a best-seller, which is an item that has more than that."""
    return np.asarray(LATEST + LATEST_SPARE * np.sqrt(counts), np.int64)


def _used(rows: Array) -> Array:
    """The length of each row without its trailing zeros."""
    return np.asarray(((rows != 0) * np.arange(1, rows.shape[1] + 1)).max(axis=1))


def _trimmed(rows: Array) -> Ragged:
    used = _used(rows)
    return Ragged.of_lengths(used, rows[np.arange(rows.shape[1]) < used[:, None]])
