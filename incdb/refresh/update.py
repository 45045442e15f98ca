"""The steps of a refresh that has something to do: compare the baskets, search what they touch, write it."""

import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from copy import copy
from functools import partial

import numpy as np
from numba.core import event
from psycopg.errors import UniqueViolation

from incdb.capture.definition import BadRow
from incdb.errors import Inconsistent, LimitError
from incdb.mining.index import Index
from incdb.mining.miner import Miner, Overflow
from incdb.mining.remote import RemoteMiner, cluster
from incdb.postgres.database import Database
from incdb.progress import asides, progress
from incdb.refresh import floor
from incdb.refresh.floor import Plan, Work
from incdb.refresh.job import Job, Kind
from incdb.store import baskets, bulk, categories, items, wire
from incdb.store.baskets import Arrivals, BasketRows, Difference
from incdb.store.itemsets import Itemsets
from incdb.store.memory import Memory
from incdb.store.state import Level, State
from incdb.store.vocabulary import Vocabulary

SPARE_TIDS = 1_000_000
BULK_LINES = 5_000
GIANT_BASKET = 5_000
MAX_TURNOVER = 9e18
"""In millionths, which are summed in 64 bits."""

log = logging.getLogger("incdb")


class AbsurdAmounts(LimitError, BadRow):
    """A limit that a mistyped line can pass, so `watch` waits for its correction."""


class _Compiling(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        asides.append("compiling once for this machine")

    def on_end(self, _: object) -> None:
        asides.pop()


event.register("numba:compile", _Compiling())


class Update:
    """The work of one transaction. It leaves `state` and `memory` as the commit will leave the model."""

    def __init__(self, db: Database, state: State, job: Job, kept: Memory | None) -> None:
        self.db, self.state, self.job = db, state, job
        db.connection.adapters.register_dumper(wire.Encoded, wire.EncodedDumper)
        self.memory: Memory = (
            self._start_over() if job.kind is Kind.REBUILD else Memory.recall(db, state, kept)
        )
        self.memory.begin_revision(state)
        db.run("store/bulk.by_key")

    def refresh(self, arrivals: Iterable[Arrivals]) -> Difference:
        """Take in the baskets that capture has read."""
        db, state, memory = self.db, self.state, self.memory
        products, rebuild = memory.indexes[0], self.job.kind is Kind.REBUILD

        with progress("Comparing baskets"):
            difference, rows = baskets.compare(
                arrivals,
                products,
                memory.vocabularies[0],
                state,
                complete=self.job.kind is not Kind.CHANGES,
                rewrite=rebuild,
            )
            self._check(difference, rows)
            tids = products.tids() if rebuild else difference.tids
            differences = [difference, *categories.follow(db, memory, tids)]

        deferred = bulk.DeferredIndexes(db)
        if state.knowledge_date is None and products.lines >= BULK_LINES:
            deferred.drop()

        def write_baskets(level: int) -> None:
            if level == 0:
                baskets.write(db, rows, products, self.job.details)
                deferred.build("basket")
            else:
                categories.write(db, level, memory.indexes[level], differences[level].tids)

        with _keys_must_differ():
            for level, changed in zip(state.levels, differences, strict=True):
                level.baskets = memory.indexes[level.level].count
                level.churn += changed.updated + changed.deleted
                self._mine(
                    level, Work.REWRITE if rebuild else Work.FOLLOW, partial(write_baskets, level.level)
                )
            deferred.build()
            renumbered = self._tidy_up()
        if rebuild:
            db.run("store/bulk.analyze")

        tids = np.concatenate([changed.tids for changed in differences])
        memory.record_revision(db, state, None if rebuild or renumbered else tids)
        return difference

    def reshape(self, *, rewrite: bool) -> None:
        """Follow new storage options. No basket changes."""
        with _keys_must_differ():
            for level in self.state.levels:
                self._mine(level, Work.REWRITE if rewrite else Work.CHOOSE)
        self.memory.record_revision(self.db, self.state, np.zeros(0, np.int64))

    def _start_over(self) -> Memory:
        """Empty the store. Only the baskets of products are kept, to tell what has changed."""
        db, state = self.db, self.state
        state.valued, state.levels = self.job.valued, state.levels[:1]
        memory = Memory.read(db, state)
        db.run("store/bulk.clear")
        state.start_levels(db, self.job.levels)
        for level in state.levels[1:]:
            memory.indexes.append(Index(state.valued))
            memory.vocabularies.append(Vocabulary(db, level.level))
        return memory

    def _check(self, difference: Difference, rows: BasketRows) -> None:
        if difference.longest > GIANT_BASKET:
            log.warning(
                "A basket of %s items makes mining slow. `incdb set --max-basket-size` leaves it out.",
                f"{difference.longest:,}",
            )
        products = self.memory.indexes[0]
        if products.turnover > MAX_TURNOVER:
            baskets.write(self.db, rows, products, self.job.details)  # Only the table can spell their keys.
            largest = wire.parameter(products.tids_with_largest_amounts(3), wire.INT4)
            keys = ", ".join(repr(key) for (key,) in self.db.run("store/baskets.keys", largest))
            raise AbsurdAmounts(
                f"The amounts of --value add up to more than {MAX_TURNOVER / 1e6:,.0f}, which is the limit."
                f" The baskets with the largest amounts, from the top, are {keys}. Correct any absurd line,"
                " or count in thousands: `incdb set --value '... / 1000.0'`."
            )

    def _mine(self, level: Level, work: Work, write_baskets: Callable[[], None] | None = None) -> None:
        """Bring one level's itemsets up to date. Its floors are chosen as the server writes the baskets."""
        db, state = self.db, self.state
        index, vocabulary = self.memory.indexes[level.level], self.memory.vocabularies[level.level]
        with self._miner(index) as miner:
            plans = floor.plans(miner, state, level, work)
            with progress("Mining"), ThreadPoolExecutor(1) as thread, miner.stopped_on_failure():
                first = thread.submit(next, plans)
                if write_baskets:
                    write_baskets()
                vocabulary.learn(db, state.seed + (level.level << 32))
                self.memory.locate_itemsets(db, state)
                plan = first.result()
            changes = items.changes(db, level, index, vocabulary, afresh=work is Work.REWRITE)
            while not self._carry_out(plan, level, changes):
                plan = next(plans)
        floor.stand_on(state, level, plan.floors, work)
        index.settle()

    def _carry_out(self, plan: Plan, level: Level, write_items: bulk.Write) -> bool:
        """Write itemsets as the search finds them. If they do not fit, undo that and return False."""
        before = {name: copy(value) for name, value in vars(level).items()}
        itemsets = Itemsets(self.db, self.state, level, self.memory)
        try:
            with self.db.savepoint():
                if plan.afresh:
                    itemsets.clear()
                elif (plan.floors > floor.by_class(level.stored_floors)).any():
                    itemsets.prune(plan.floors)
                itemsets.write(plan.batches, meanwhile=write_items)
        except Overflow:
            vars(level).update(before)
            return False
        return True

    def _tidy_up(self) -> bool:
        """Close wide gaps among the TIDs, or let floors fall. True if the baskets have new TIDs."""
        state, indexes = self.state, self.memory.indexes
        if renumber := baskets.mostly_dead(self.db, state, SPARE_TIDS):
            baskets.renumber(self.db, indexes, state)
        for level in state.levels:
            if renumber:
                self._mine(level, Work.REWRITE)
            elif floor.may_fall(state, level, indexes[level.level].lines):
                self._mine(level, Work.RECONSIDER)
        return renumber

    @contextmanager
    def _miner(self, index: Index) -> Iterator[Miner]:
        shape = index, self.state.max_length, self.state.keep == "closed"
        if self.job.dask is None:
            yield Miner(*shape)
        else:
            with cluster(self.job.dask) as client:
                yield RemoteMiner(client, *shape)


@contextmanager
def _keys_must_differ() -> Iterator[None]:
    try:
        yield
    except UniqueViolation as error:
        raise Inconsistent("two itemsets have one key") from error
