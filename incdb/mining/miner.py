"""Deals the search out in tasks, a few roots each, and collects what they find."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial

import numpy as np

from incdb.mining.batch import LENGTH_CLASSES, NOTHING, UNLIMITED, Batch, Size, length_class
from incdb.mining.budget import LONGEST_FREQUENT, Budget
from incdb.mining.compiled import Array
from incdb.mining.index import Index, Rows
from incdb.mining.ragged import Ragged, portions
from incdb.mining.search import Found, Goal, search
from incdb.threads import in_order

MAX_TASKS = 256
LINES_PER_TASK = 128
TASK_ROOM = Size(500_000, 25_000_000)
"""What one task may hold, unless a census has shown that its result fits."""
LADDER = np.unique(np.ceil(1.03 ** np.arange(728)).astype(np.int64))
"""The floors that a census chooses from, 3% apart. The last is above every count."""

Task = tuple[Goal, Array, Size, Budget]
Result = tuple[list[Batch], bool]


NO_BUDGET = Budget(UNLIMITED)


class Overflow(Exception):
    """The search found more than it had room for."""


def run_task(data: Rows, goal: Goal, roots: Array, room: Size, budget: Budget) -> Result:
    """Search under these roots, and say whether that was finished.

    It stops on finding more than `room`, or an itemset that shows the store to be over its `budget`.
    A search that fills its buffers starts that root again, with larger ones.
    """
    batches: list[Batch] = []
    buffers = Size(1 << 12, max(1 << 16, 4 * int(data.list_lengths[roots].sum()) * goal.afresh))
    while True:
        found = _buffers(int(buffers.itemsets), 0 if goal.sizes_only else int(buffers.cells))
        done, size, reached = search(data, goal, roots, found)
        roots, partly = roots[done:], _batch(found, reached)
        full = buffers.itemsets > room.itemsets and (goal.sizes_only or buffers.cells > room.cells)
        if len(roots) and (full or (not goal.closed and budget.too_low(partly).any())):
            return [*batches, partly], False
        batches.append(_batch(found, size))
        if not len(roots):
            return batches, True
        room = room.plus(batches[-1].size.times(-1))
        buffers = Size(*(max(had, min(4 * had, most + 1)) for had, most in zip(buffers, room, strict=True)))


def _buffers(itemsets: int, cells: int) -> Found:
    return Found(
        before=np.empty(itemsets, np.int32),
        after=np.empty(itemsets, np.int32),
        extensions=np.empty(itemsets, np.int32),
        amounts=np.empty(itemsets, np.int64),
        item_starts=np.empty(itemsets + 1, np.int64),
        items=np.empty(cells, np.uint32),
        tid_starts=np.empty(itemsets + 1, np.int64),
        tids=np.empty(cells, np.uint32),
    )


def _batch(found: Found, size: int) -> Batch:
    return Batch(
        found.before[:size],
        found.after[:size],
        found.extensions[:size],
        found.amounts[:size],
        items=Ragged(found.item_starts[: size + 1], found.items[: found.item_starts[size]]),
        tids=Ragged(found.tid_starts[: size + 1], found.tids[: found.tid_starts[size]]),
    )


class Miner:
    """Searches one index, which must not change meanwhile, on this machine's cores."""

    def __init__(self, index: Index, max_length: int | None, closed: bool) -> None:
        self.index = index
        self.closed = closed
        self._stopped = False
        self._max_length = 2**31 if closed else min(max_length or LONGEST_FREQUENT, LONGEST_FREQUENT)

    @cached_property
    def _data(self) -> Rows:
        return self.index.rows()

    def items_in(self, baskets: int) -> int:
        """About how many items are in so many baskets."""
        return int(np.count_nonzero(self._data.list_lengths >= baskets))

    @contextmanager
    def stopped_on_failure(self) -> Iterator[None]:
        """If the work inside fails, end the search that another thread is running."""
        try:
            yield
        except BaseException:
            self._stopped = True
            raise

    def run(self, tasks: Iterable[Task]) -> Iterator[Result]:
        return in_order(partial(run_task, self._data, *task) for task in tasks)

    def search(self, floors: Array, afresh: bool, budget: Budget = NO_BUDGET) -> Iterator[Batch]:
        """What must change in a store on these floors; `afresh`, in an empty one.

        It ends in `Overflow` once it has found far more than the budget, or than is safe to hold in memory.
        """
        goal = Goal(floors, self._max_length, self.closed, afresh, False)
        lines = self._data.list_lengths if afresh else self.index.changed_lines()
        room = (
            budget.total(floors).times(2).plus(Size(len(lines), 2 * self.index.lines))
        )  # with the single items
        share = room if budget is NO_BUDGET else Size(*map(min, room, TASK_ROOM))
        tasks = [
            (goal, roots, share, budget) for roots in self._deal(np.flatnonzero(lines), int(lines.sum()))
        ]
        held = NOTHING
        for batches, finished in self.run(tasks):
            for batch in batches:
                held = held.plus(batch.size)
                if self._stopped or not (finished and held.within(room)):
                    raise Overflow
                if len(batch.after):
                    yield batch

    def census(self, lowest: Array, budget: Budget, every: int = 1) -> Array:
        """The lowest floors, from `lowest` up, on which the current baskets' itemsets fit, to within 3%.

        One search counts the itemsets of each class of lengths on a ladder of floors. A class climbs whenever
        those found so far do not fit, and takes the longer classes along. The commonest roots come first:
        they have the fewest itemsets, with the highest counts. With `every`, the result is an estimate from
        that share of the roots.
        """
        ladder = np.union1d(LADDER, [*lowest, budget.ample_from])
        floors, sizes = lowest, np.zeros((2, LENGTH_CLASSES, len(ladder)))

        def task(roots: Array) -> Task:
            goal = Goal(floors, self._max_length, self.closed, True, True)
            room = budget.total(floors).times(1 / every)
            return goal, roots[self._data.list_lengths[roots] >= floors[0]], room, budget

        lengths = self._data.list_lengths
        counted = np.argsort(-lengths, kind="stable")[every // 2 :: every]
        shares = self._deal(counted[lengths[counted] >= lowest[0]], self.index.lines, MAX_TASKS // every)
        for roots, (batches, finished) in zip(shares, self.run(map(task, shares)), strict=True):
            while True:
                if self._stopped:
                    raise Overflow
                known = sizes + every * sum(_by_rung(batch, ladder) for batch in batches)
                if not (self.closed or finished):
                    floors = np.maximum(floors, budget.too_low(batches[-1]) + 1)
                itemsets, cells = known[..., ::-1].cumsum(axis=2)[..., ::-1]
                allowed = budget.fits(itemsets, cells, ladder) & (ladder >= floors[:, None])
                floors = np.maximum.accumulate(ladder[allowed.argmax(axis=1)])
                if finished:
                    break
                [(batches, finished)] = self.run([task(roots)])
            sizes = known
        return floors

    def _deal(self, roots: Array, lines: int, most: int = MAX_TASKS) -> list[Array]:
        """Cut the roots, commonest first, into tasks of about equal length."""
        roots = roots[np.argsort(self._data.list_lengths[roots], kind="stable")[::-1]]
        weights = self._data.list_lengths[roots]
        tasks = min(lines // LINES_PER_TASK + 1, most)
        return [roots[part] for part in portions(weights, int(weights.sum()) // tasks + 1)]


def _by_rung(batch: Batch, ladder: Array) -> Array:
    """The itemsets, and their cells, by class and by the highest floor that they reach."""
    lengths = batch.items.lengths
    places = length_class(lengths) * len(ladder) + np.searchsorted(ladder, batch.after, "right") - 1
    sizes = [
        np.bincount(places, each, LENGTH_CLASSES * len(ladder)) for each in (None, batch.after + lengths)
    ]
    return np.reshape(sizes, (2, LENGTH_CLASSES, len(ladder)))
