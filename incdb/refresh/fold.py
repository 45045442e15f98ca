"""Folds changed baskets into a model: compare them, search what they touch, write it."""

import logging
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

from numba.core import event
from psycopg.errors import UniqueViolation

from incdb.errors import Inconsistent
from incdb.mining.miner import Miner, Overflow
from incdb.mining.remote import RemoteMiner, cluster
from incdb.postgres.database import Database
from incdb.progress import asides, progress
from incdb.refresh import floor
from incdb.store import baskets, bulk, itemsets, wire
from incdb.store.baskets import BasketChanges
from incdb.store.state import State
from incdb.store.vocabulary import Vocabulary
from incdb.threads import Ahead

MEMORY_CAP = 2 << 30
"""A larger index is let go after each refresh, and read again for the next."""
SPARE_TIDS = 1_000_000
BULK_LINES = 5_000
GIANT_BASKET = 5_000

log = logging.getLogger("incdb")


class _Compiling(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        asides.append("compiling once for this machine")

    def on_end(self, _: object) -> None:
        asides.pop()


event.register("numba:compile", _Compiling())


class Memory:
    """A model's baskets as they were at one stamp. A running worker keeps them between refreshes."""

    def __init__(self, item_arrays: Iterable[itemsets.ItemArrays], last_tid: int) -> None:
        self.vocabulary = Vocabulary()
        self.index = itemsets.read_index(item_arrays, self.vocabulary, last_tid)
        self.stamp: int | None = None

    @property
    def worth_keeping(self) -> bool:
        return self.index.nbytes <= MEMORY_CAP and self.index.dead_lines <= self.index.lines + 100_000


class Fold:
    """The work of one transaction. It leaves `state` and `memory` as the commit will leave the model."""

    def __init__(self, db: Database, state: State, memory: Memory, dask: str | None) -> None:
        self.db, self.state, self.dask = db, state, dask
        self.index, self.vocabulary = memory.index, memory.vocabulary
        self.indexes = bulk.DeferredIndexes(db)
        state.stamp = memory.stamp = int.from_bytes(os.urandom(7))
        db.connection.adapters.register_dumper(wire.Encoded, wire.EncodedDumper)

    def refresh(self, arrivals: Iterable[baskets.Arrivals], *, complete: bool, afresh: bool) -> BasketChanges:
        """Take in capture's rows. `afresh`, write every row of the model anew."""
        state, index = self.state, self.index
        with progress("Comparing baskets"):
            changes = baskets.compare(
                arrivals, index, self.vocabulary, state, complete=complete, rewrite=afresh
            )
        if changes.longest > GIANT_BASKET:
            log.warning(
                "A basket of %s items makes mining slow. `attach --max-basket-size` leaves it out.",
                f"{changes.longest:,}",
            )
        if state.knowledge_date is None:
            afresh = True
            if index.lines >= BULK_LINES:
                self.indexes.drop()
        self._store(changes, afresh=afresh, choose_anew=afresh)
        if baskets.mostly_dead(self.db, state, SPARE_TIDS):
            baskets.renumber(self.db, index, state)
            self.reshape(afresh=True)
        elif floor.may_fall(state, index.lines):
            self.reshape(afresh=False)
        return changes

    def reshape(self, *, afresh: bool) -> None:
        """Choose the floor anew, and follow any new storage options."""
        self._store(BasketChanges(), afresh=afresh, choose_anew=True)

    def _store(self, changes: BasketChanges, *, afresh: bool, choose_anew: bool) -> None:
        """Mining starts at once and goes on while the server writes. It is undone if it does not fit."""
        db, state = self.db, self.state
        self.vocabulary.learn(db, state.seed)
        with ExitStack() as stack, progress("Mining", unit="itemsets") as advance:
            miner = self._miner(stack)
            survey: Callable[[], floor.Plan] = partial(
                floor.surveyed_plan, miner, state, afresh=afresh, choose_anew=choose_anew
            )
            if plan := floor.hopeful_plan(miner, state, afresh=afresh, choose_anew=choose_anew):
                plan = plan._replace(batches=stack.enter_context(Ahead(plan.batches, lead=0)))
            else:
                survey = stack.enter_context(ThreadPoolExecutor(1)).submit(survey).result
                stack.callback(miner.stop)
            db.run("store/store.by_key")
            baskets.write(db, changes, self.index, self.vocabulary)
            self.indexes.build("basket")
            if not (plan and self._try_to_write(plan, advance)):
                self._write(plan := survey(), advance)
        self._stand_on(plan.floor, choose_anew)
        self.index.settle()

    def _miner(self, stack: ExitStack) -> Miner:
        shape = self.index, self.state.max_length, self.state.keep == "closed"
        return RemoteMiner(stack.enter_context(cluster(self.dask)), *shape) if self.dask else Miner(*shape)

    def _try_to_write(self, plan: floor.Plan, advance: Callable[[int], None]) -> bool:
        state = self.state
        tallies = state.items, state.itemsets, state.cells
        self.db.run("postgres/database.begin_try")
        try:
            self._write(plan, advance)
        except Overflow:
            self.db.run("postgres/database.forget_try")
            state.items, state.itemsets, state.cells = tallies
            return False
        return True

    def _write(self, plan: floor.Plan, advance: Callable[[int], None]) -> None:
        db, state = self.db, self.state
        if plan.afresh:
            itemsets.clear(db, state)
        elif plan.floor > state.stored_count:
            itemsets.prune(db, state, plan.floor)
        try:
            itemsets.write(db, state, plan.batches, self.vocabulary, advance)
            self.indexes.build("itemset")
            self.indexes.build("tid_array")
        except UniqueViolation as error:
            raise Inconsistent("two itemsets have one key") from error
        if plan.afresh:
            db.run("store/store.analyze")

    def _stand_on(self, new_floor: int, choose_anew: bool) -> None:
        state = self.state
        if floor.crowded_out(state, new_floor):
            log.info(
                "The automatic floor is %s, since the baskets are too much alike to store more."
                " `incdb set --keep closed` or `--max-length 3` would lower it.",
                f"{new_floor:,} of {state.baskets:,} baskets",
            )
        if choose_anew or new_floor != state.stored_count:
            state.churn = 0
        state.stored_count, state.min_count = new_floor, floor.pinned(state) or new_floor
