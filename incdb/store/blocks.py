"""Keeps the blocks of one level's itemsets: their counts in `tally`, and their TIDs.

A block's TID arrays are packed in `tid_array`. A TID that comes or goes later is a flip, and rides along in
the block's row of `tally`, which the refresh updates anyway. Every few flips move on to a row of
`tid_journal`. When the block has used up its room for flips, its arrays are written anew with them merged in.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from incdb.errors import Inconsistent
from incdb.mining.batch import Batch
from incdb.mining.compiled import Array
from incdb.mining.ragged import Ragged
from incdb.postgres.database import Database, statement
from incdb.store import bulk, wire
from incdb.store.bulk import Write
from incdb.store.packing import pack, unpack
from incdb.store.state import State

FLIP = np.dtype([("slot", "u1"), ("tid", ">u4")])
FLIPS_IN_TALLY = 32
"""About so many stay in the row. More would make it slow to update, and fewer would fill the journal."""
ROOM = 0.2
"""A block's room for flips, as a share of its TIDs. More room means fewer rewrites, and slower reading."""
LEAST_ROOM = 400
BLOCKS_AT_ONCE = 64


class Blocks:
    def __init__(self, db: Database, state: State, level: int) -> None:
        self.db, self.state, self.level = db, state, level
        self._dice = np.random.default_rng()
        self._due: dict[int, bytes] = {}
        """The blocks to be written anew, each with the flips that it had no room for."""

    def new_numbers(self, size: int) -> Array:
        self.state.last_block += size
        return self.state.last_block + np.arange(1 - size, 1)

    def insert(self, blocks: Array, bounds: Array, new: Batch) -> Iterator[Write]:
        """`bounds` cuts the itemsets into these blocks."""

        def by_slot(values: Array, element: int = wire.INT4) -> wire.Column:
            return wire.integer_arrays(Ragged(bounds, values), element)

        yield bulk.insertion(
            self.db,
            "tally",
            self.level,
            block=wire.numbers(blocks, ">i8"),
            highest=wire.numbers(np.maximum.reduceat(new.after, bounds[:-1]), ">i4"),
            room=wire.numbers(self._room(bounds, new.tids), ">i8"),
            counts=by_slot(new.after),
            **{"extension_counts": by_slot(new.extensions)} if self.state.keep == "closed" else {},
            **{"amounts": by_slot(new.amounts, wire.INT8)} if self.state.valued else {},
        )
        yield self._arrays(blocks, bounds, new.tids)

    def update(self, blocks: Array, slots: Array, changed: Batch) -> Write:
        """Of the itemsets in these places. One that is deleted gets the count 0, and its TIDs use up room."""
        order = np.argsort(blocks)
        blocks, firsts = np.unique(blocks[order], return_index=True)
        bounds, slots, after = np.append(firsts, len(order)), slots[order], changed.after[order]
        tids = changed.tids.take(order)
        records = np.empty(len(tids.values), FLIP)
        records["slot"], records["tid"] = np.repeat(slots, tids.lengths), tids.values
        flips, starts = records.tobytes(), tids.starts[bounds] * FLIP.itemsize
        spent = np.add.reduceat(np.where(after, tids.lengths, changed.before[order]), firsts)
        moving = self._dice.random(len(blocks)) * FLIPS_IN_TALLY * FLIP.itemsize < np.diff(starts)
        parameters = (
            wire.parameter(blocks, wire.INT8),
            wire.parameter(np.maximum.reduceat(after, firsts), wire.INT4),
            wire.parameter(spent, wire.INT8),
            wire.parameter(moving, wire.BOOL),
            *wire.slices(Ragged(bounds, slots)),
            wire.parameter(after, wire.INT4),
            wire.parameter(changed.extensions[order], wire.INT4) if self.state.keep == "closed" else None,
            wire.parameter(changed.amounts[order], wire.INT8) if self.state.valued else None,
            wire.parameter(starts[:-1] + 1, wire.INT4),
            wire.parameter(np.diff(starts), wire.INT4),
            flips,
        )

        def write() -> None:
            [(found, due)] = self.db.run("store/blocks.update", *parameters)
            if found != len(blocks):
                raise Inconsistent("a stored itemset is missing")
            for block, at in zip(due, np.searchsorted(blocks, due), strict=True):
                self._due[block] = self._due.get(block, b"") + flips[starts[at] : starts[at + 1]]
            if len(self._due) >= BLOCKS_AT_ONCE:
                self.rewrite_due()

        return write

    def find_due(self) -> None:
        """After itemsets were deleted in some other way than by `update`."""
        self._due = {block: b"" for (block,) in self.db.run("store/blocks.due", self.level)} | self._due

    def rewrite_due(self) -> None:
        due = sorted(self._due)
        for at in range(0, len(due), BLOCKS_AT_ONCE):
            self._rewrite(due[at : at + BLOCKS_AT_ONCE])
        self._due = {}

    def _rewrite(self, due: list[int]) -> None:
        """Merge the flips in, and leave out the deleted itemsets. A block that has no others goes."""
        rows = self.db.connection.execute(statement("store/blocks.read"), [due], binary=True).fetchall()
        if [row.block for row in rows] != due:
            raise Inconsistent("a TID array is missing")
        rows = [row._replace(flips=row.flips + self._due[row.block]) for row in rows if any(row.counts)]
        blocks, (bounds, tids) = np.array([row.block for row in rows]), merged(rows)
        in_use = np.array([count > 0 for row in rows for count in row.counts], bool)
        tids = Ragged.of_spans(tids.values, tids.starts[:-1], tids.lengths * in_use)
        room = self._room(bounds, tids)
        self.db.run("store/blocks.reset", due, blocks.tolist(), room.tolist())
        if rows:
            self._arrays(blocks, bounds, tids)()

    def _room(self, bounds: Array, tids: Ragged) -> Array:
        """Blocks fill at the same pace, so chance must keep them from falling due together."""
        room = ROOM * np.diff(tids.starts[bounds]) + LEAST_ROOM
        return np.asarray(room * self._dice.uniform(0.2, 1.8, len(room)), np.int64)

    def _arrays(self, blocks: Array, bounds: Array, tids: Ragged) -> Write:
        runs = pack(tids)
        packed = Ragged(runs.starts[bounds], runs.values)
        ends = runs.starts[1:] - np.repeat(packed.starts[:-1], np.diff(bounds))
        return bulk.insertion(
            self.db,
            "tid_array",
            self.level,
            block=wire.numbers(blocks, ">i8"),
            ends=wire.integer_arrays(Ragged(bounds, ends), wire.INT4),
            packed=wire.strings(packed),
        )


def merged(rows: list[Any]) -> tuple[Array, Ragged]:
    """From rows of `stored_blocks`: where each block's slots begin, and each slot's TIDs."""
    bounds = np.cumsum([0, *(len(row.ends) for row in rows)])
    runs = [row.packed[start:end] for row in rows for start, end in pairwise([0, *row.ends])]
    packed = Ragged.of_lengths(np.array([*map(len, runs)], np.int64), np.frombuffer(b"".join(runs), np.uint8))
    flips = np.frombuffer(b"".join(row.flips for row in rows), FLIP)
    owners = np.repeat(np.arange(len(rows)), np.array([len(row.flips) // FLIP.itemsize for row in rows], int))
    cells = np.sort((bounds[owners] + flips["slot"] - 1) << 32 | flips["tid"])
    return bounds, unpack(packed, Ragged.of_cells(len(runs), cells))
