"""Keeps one level's `item` and `item_tids`: each item's count, its counts by basket size, and its TIDs."""

import numpy as np

from incdb.errors import Inconsistent
from incdb.mining.compiled import Array
from incdb.mining.index import Index
from incdb.mining.ragged import Ragged, portions
from incdb.postgres.database import Database
from incdb.store import bulk, wire
from incdb.store.state import Level
from incdb.store.vocabulary import Vocabulary

WRITE_TIDS = 1 << 20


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
    whole = ~had | ~has | _due_for_rewrite(counts, flips.lengths)
    updated, new, written = had & has, has & ~had, items[has & whole]
    flips = Ragged.of_spans(flips.values, flips.starts[:-1][updated], (flips.lengths * ~whole)[updated])
    tids = index.tids_with(written)

    def write() -> None:
        if afresh:
            db.run("store/items.clear", level.level)
        if had.any():
            parameters = (
                *(wire.parameter(items[rows], wire.INT4) for rows in (had & ~has, had & whole, updated)),
                wire.parameter(counts[updated], wire.INT4),
                *wire.slices(_trimmed(bands[updated])),
                *wire.slices(flips),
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
            ordered = index.in_order_of_sale(tids.take(np.arange(part.start, part.stop)))
            numbers, arrays = wire.numbers(written[part], ">i4"), wire.integer_arrays(ordered, wire.INT4)
            bulk.insertion(db, "item_tids", level.level, id=numbers, tids=arrays)()

    return write


def _due_for_rewrite(counts: Array, flips: Array) -> Array:
    """Whether to write an item's whole array in place of these flips.

    Appending flips costs more the more there are, and a rewrite costs by the count. A rewrite every few
    sqrt(count) flips keeps the sum least. Drawing lots needs no memory of past flips, and spreads the
    rewrites over the refreshes.
    """
    lots = np.random.default_rng().random(len(counts))
    return np.asarray(lots * np.maximum(16, 3 * np.sqrt(counts)) < flips)


def _used(rows: Array) -> Array:
    """The length of each row without its trailing zeros."""
    return np.asarray(((rows != 0) * np.arange(1, rows.shape[1] + 1)).max(axis=1))


def _trimmed(rows: Array) -> Ragged:
    used = _used(rows)
    return Ragged.of_lengths(used, rows[np.arange(rows.shape[1]) < used[:, None]])
