"""Chooses the floor, and finds what the store must change to stand on it."""

from collections.abc import Iterable, Iterator
from math import ceil
from typing import NamedTuple

from incdb.errors import LimitError
from incdb.mining.batch import NOTHING, Batch, Size
from incdb.mining.miner import Miner, Overflow
from incdb.store.state import State

HEADROOM = 1.5
"""The automatic floor rises when the store is this many times its budget, not at every refresh."""
SLACK = 0.1
"""Under --min-support the store goes this much deeper, so that a few deletes do not force a rebuild."""
HOPE = Size(2_000_000, 100_000_000)
"""A search that finds more than this is stopped, and a survey decides. Up to here, it may wait in memory."""


class Plan(NamedTuple):
    floor: int
    afresh: bool
    batches: Iterable[Batch]


def budget(lines: int) -> Size:
    """What the automatic floor may store, beside the single items."""
    return Size(min(max(100_000, lines // 4), 2_000_000), max(20_000_000, 5 * lines))


def limit(lines: int) -> Size:
    """What a pinned floor may store."""
    return Size(5_000_000, max(200_000_000, 20 * lines))


def pinned(state: State) -> int | None:
    """The floor that the user asked for, if any."""
    if state.pinned_support is None:
        return state.pinned_count
    # The product can round either way, so the views' own comparison decides.
    count = max(1, ceil(state.pinned_support * state.baskets) - 1)
    while count < state.baskets and count / state.baskets < state.pinned_support:
        count += 1
    return count


def may_fall(state: State, lines: int) -> bool:
    """Whether to look for a lower automatic floor. That takes a full search, so it is seldom."""
    roomy = _stored(state).times(2).within(budget(lines))
    return pinned(state) is None and state.stored_count > 1 and roomy and 10 * state.churn >= state.baskets


def crowded_out(state: State, floor: int) -> bool:
    """Whether the automatic floor has just risen past the supports that people ask for."""
    risen = pinned(state) is None and floor > max(state.stored_count, 10, state.baskets // 20)
    return risen and state.keep == "all" and state.max_length is None


def hopeful_plan(miner: Miner, state: State, *, afresh: bool, choose_anew: bool) -> Plan | None:
    """A plan at the floor in hand, if there is one. Its batches end in `Overflow` if they do not fit."""
    asked, lines = pinned(state), miner.index.lines
    if asked is None and choose_anew:
        return None
    floor = _lowest(state, asked)
    afresh |= floor < state.stored_count
    ceiling = limit(lines) if asked else budget(lines).times(HEADROOM)

    def batches(total: Size) -> Iterator[Batch]:
        for batch in miner.search(floor, afresh, Size(*map(min, HOPE, ceiling.times(2))), ceiling):
            total = total.plus(batch.growth)
            yield batch
        if not total.within(ceiling):
            raise Overflow

    return Plan(floor, afresh, batches(NOTHING if afresh else _stored(state)))


def surveyed_plan(miner: Miner, state: State, *, afresh: bool, choose_anew: bool) -> Plan:
    """A plan at a floor that is known to fit."""
    asked, lines = pinned(state), miner.index.lines
    lowest = 1 if asked is None and choose_anew else _lowest(state, asked)
    floor = miner.survey(lowest, limit(lines) if asked else budget(lines), asked)
    if asked and floor > asked:
        room = limit(lines)
        raise LimitError(
            f"At floor {asked:,} the model would pass its limit of {room.itemsets:,} itemsets or"
            f" {room.cells:,} TIDs. Floor {floor:,} fits: use `incdb set --min-count {floor}`, or give that"
            " option to `attach`. --min-count auto always fits, and --max-length or --keep closed may."
        )
    # Only a fresh search is bounded by the survey: old and new rows together can have more closed sets.
    afresh |= floor < state.stored_count or (miner.closed and miner.index.has_old_rows)
    return Plan(floor, afresh, miner.search(floor, afresh))


def _stored(state: State) -> Size:
    return Size(state.itemsets - state.items, state.cells)


def _lowest(state: State, asked: int | None) -> int:
    if asked is None:
        return state.stored_count
    if state.pinned_support is None:
        return asked
    if (1 - 2 * SLACK) * asked <= state.stored_count <= asked:
        return state.stored_count
    return ceil((1 - SLACK) * asked)
