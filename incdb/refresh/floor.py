"""Chooses a level's floors, and finds what its store must change to stand on them."""

from collections.abc import Iterable, Iterator
from enum import Enum, auto
from math import ceil
from typing import NamedTuple

import numpy as np

from incdb.errors import LimitError
from incdb.mining.batch import LENGTH_CLASSES, Batch, Size
from incdb.mining.budget import Budget
from incdb.mining.compiled import Array
from incdb.mining.miner import Miner, Overflow
from incdb.store.state import Level, State

SHARES = (1 / 2, 1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 16)
"""Of the budget, for pairs, for triples and so on. A class that overflows never takes from a shorter one."""
HEADROOM = 1.5
"""An automatic floor rises when its class is this many times its share, not at every refresh."""
USUAL_SUPPORT = 0.001
"""From here up, the budget has room for more TIDs, so that a shop does not lose this support by growing."""
SLACK = 0.1
"""Under --min-support the store goes this much deeper, so that a few deletes do not force a rebuild."""
SAMPLED_ITEMS = 4000


class Work(Enum):
    """What is asked of a level."""

    FOLLOW = auto()
    """Follow the changed baskets. Floors rise only if they must."""
    RECONSIDER = auto()
    """Lower the automatic floors, if that gains much."""
    CHOOSE = auto()
    """Choose the floors as for a new model."""
    REWRITE = auto()
    """The same, and write every row anew."""


class Plan(NamedTuple):
    floors: Array
    afresh: bool
    """The batches are for an empty store."""
    batches: Iterable[Batch]


def budget(lines: int) -> Size:
    """What the automatic floors share out, beside the single items."""
    return Size(min(max(100_000, lines // 4), 2_000_000), max(20_000_000, 5 * lines))


def limit(lines: int) -> Size:
    """What a pinned floor may store."""
    return Size(5_000_000, max(200_000_000, 20 * lines))


def plans(miner: Miner, state: State, level: Level, work: Work) -> Iterator[Plan]:
    """Plans to try in turn: a hopeful one, and then one on floors that a census has shown to fit."""
    asked, lines, standing = _pinned(state, level), miner.index.lines, by_class(level.stored_floors)
    if work is not Work.FOLLOW:
        level.automatic = asked is None
    if asked is not None and not level.automatic:
        room = Budget(limit(lines), ample_from=asked)
        lowest = by_class([_stored_floor(state, level, asked)])
        hopeful = _hopeful(miner, level, lowest, room, work)
        # A sample spares the tables millions of rows that would only be undone.
        if not hopeful.afresh or miner.census(lowest, room, every=16)[0] <= lowest[0]:
            yield hopeful
        floors = miner.census(lowest, room)
        if floors[0] <= asked:
            yield _certain(miner, level, floors, work)
            return
        if level.level == 0:
            raise LimitError(_refusal(asked, floors[0], room.room))
        level.automatic, work = True, Work.CHOOSE  # Categories never hold up the products.

    room, least = _automatic_budget(state, level, lines), _least_floor(state, level)
    standing = standing.clip(least)
    if work is not Work.FOLLOW:
        floors = _lowest_floors(miner, room, least)
        if work is Work.RECONSIDER and (floors > 0.8 * standing).all():
            yield Plan(standing, False, ())
            return
        standing = floors
    room = room._replace(standing=tuple(standing), headroom=HEADROOM)
    yield _hopeful(miner, level, standing, room, work)
    yield _certain(miner, level, miner.census(standing, room), work)


def stand_on(state: State, level: Level, floors: Array, work: Work) -> None:
    """Record the floors of a plan that has been written."""
    if work is not Work.FOLLOW or (floors != by_class(level.stored_floors)).any():
        level.churn, level.peak_itemsets, level.peak_cells = 0, level.itemsets, level.cells
    level.peak_itemsets = list(map(max, level.peak_itemsets, level.itemsets))
    level.peak_cells = list(map(max, level.peak_cells, level.cells))
    level.stored_floors = floors[: np.argmax(floors) + 1].tolist()
    asked = None if level.automatic else _pinned(state, level)
    level.floors = [asked] if asked else level.stored_floors


def may_fall(state: State, level: Level, lines: int) -> bool:
    """Whether to look for lower floors. That takes a full search, so it is seldom.

    What overfills one class, such as a standing order, fills a good part of the class before it. So when it
    goes, that class shrinks, and this holds by the same refresh.
    """
    floors, least = by_class(level.stored_floors), _least_floor(state, level)
    if not level.automatic or floors[-1] <= least:
        return False
    room, sizes = _automatic_budget(state, level, lines), _sizes(level)
    lost = np.array([level.peak_itemsets, level.peak_cells]) - sizes
    if not _fits(room, 10 * lost, floors).all():
        return True
    risen = np.diff(floors, prepend=least) > 0
    return bool(10 * level.churn >= level.baskets and (risen & _fits(room, 2 * sizes, floors)).any())


def by_class(floors: list[int]) -> Array:
    return np.array(floors + floors[-1:] * (LENGTH_CLASSES - len(floors)))


def _automatic_budget(state: State, level: Level, lines: int) -> Budget:
    if state.keep == "closed":
        return Budget(budget(lines))
    usual = max(1, int((1 - SLACK) * USUAL_SUPPORT * level.baskets))
    return Budget(budget(lines), SHARES, ample_from=usual, ample_cells=20 * lines)


def _least_floor(state: State, level: Level) -> int:
    """Plain readers may not see itemsets of one basket, and their views are slower if any level has such."""
    return min(2, state.levels[0].stored_floors[0]) if level.level else 1


def _lowest_floors(miner: Miner, room: Budget, least: int) -> Array:
    """With thousands of common items a census takes long, and a sample of them foretells it well."""
    if miner.items_in(100) < SAMPLED_ITEMS:
        return miner.census(by_class([least]), room)
    rough = miner.census(by_class([least]), room, every=64)
    return miner.census(by_class([max(least, rough[0] // 2)]), room, every=8)


def _hopeful(miner: Miner, level: Level, floors: Array, room: Budget, work: Work) -> Plan:
    """A plan whose batches end in `Overflow` if they do not fit."""
    afresh = _afresh(level, floors, work)

    def batches(sizes: Array) -> Iterator[Batch]:
        for batch in miner.search(floors, afresh, room):
            sizes += batch.growth
            if not _fits(room, sizes, floors).all():
                raise Overflow
            yield batch

    return Plan(floors, afresh, batches(_sizes(level) * (not afresh)))


def _certain(miner: Miner, level: Level, floors: Array, work: Work) -> Plan:
    # A census bounds only a search afresh: old and new baskets together can have more closed sets.
    afresh = _afresh(level, floors, work) or (miner.closed and miner.index.has_old_rows)
    return Plan(floors, afresh, miner.search(floors, afresh))


def _afresh(level: Level, floors: Array, work: Work) -> bool:
    return work is Work.REWRITE or bool((floors < by_class(level.stored_floors)).any())


def _sizes(level: Level) -> Array:
    return np.array([level.itemsets, level.cells])


def _fits(room: Budget, sizes: Array, floors: Array) -> Array:
    return room.fits(sizes[0, :, None], sizes[1, :, None], floors[:, None])[:, 0]


def _pinned(state: State, level: Level) -> int | None:
    """The floor that the user asked for, if any."""
    if state.pinned_support is None:
        return state.pinned_count
    # The product can round either way, so the views' own comparison decides.
    count = max(1, ceil(state.pinned_support * level.baskets) - 1)
    while count < level.baskets and count / level.baskets < state.pinned_support:
        count += 1
    return count


def _stored_floor(state: State, level: Level, asked: int) -> int:
    if state.pinned_support is None:
        return asked
    if (1 - 2 * SLACK) * asked <= level.stored_floors[-1] <= asked:
        return level.stored_floors[-1]
    return ceil((1 - SLACK) * asked)


def _refusal(asked: int, fitting: int, room: Size) -> str:
    return (
        f"At floor {asked:,} the model would pass its limit of {room.itemsets:,} itemsets or {room.cells:,}"
        f" TIDs. Floor {fitting:,} fits: use `incdb set --min-count {fitting}`, or give that option to"
        " `attach`. --min-count auto always fits, and --max-length or --keep closed may."
    )
