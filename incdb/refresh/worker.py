"""One refresh, from taking the turn to the commit."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from time import perf_counter
from typing import TYPE_CHECKING, TypeVar

from incdb.capture import Capture
from incdb.errors import Inconsistent
from incdb.postgres.database import Database, statement
from incdb.progress import progress
from incdb.store.state import State
from incdb.store.storage import Storage

if TYPE_CHECKING:
    from incdb.refresh.fold import Fold, Memory
    from incdb.refresh.intake import Intake

T = TypeVar("T")

HISTORY = 1000


@dataclass(frozen=True)
class Refresh:
    """What one refresh did. Baskets are counted by their net change."""

    added: int
    updated: int
    deleted: int
    knowledge_date: datetime
    duration: timedelta
    reason: str | None
    """Why the whole source was compared, if it was."""
    baskets: int
    itemsets: int
    """Stored rows. Under --min-support, some lie below the floor."""
    min_count: int

    def __str__(self) -> str:
        return (
            f"{self.added:,} basket{'s' * (self.added != 1)} added, {self.updated:,} updated,"
            f" {self.deleted:,} deleted in {self.duration.total_seconds():.3f} s."
            f" Now {self.baskets:,} baskets and {self.itemsets:,} itemsets at floor {self.min_count:,}."
            + (f" Compared the whole source: {self.reason}." if self.reason else "")
        )


class Worker:
    """Writes a model. NumPy and Numba are imported only once there is something to mine."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self._capture = Capture(db)
        self._memory: Memory | None = None

    def refresh(self, full: bool = False, dask: str | None = None, quiet: bool = False) -> Refresh:
        """Fold in what has changed. A `quiet` refresh that finds nothing stays out of the history."""
        return self._mending(lambda reseed: self._refresh(full, dask, quiet, reseed))

    def set(self, storage: Storage, dask: str | None = None) -> None:
        self._mending(lambda reseed: self._set(storage, dask, reseed))

    def _refresh(self, full: bool, dask: str | None, quiet: bool, reseed: bool) -> Refresh:
        started = perf_counter()
        with self._capture.turn(full) as changes:
            state = State.read(self.db)
            net = 0, 0, 0
            if not changes.idle:
                if full:
                    self._memory = None
                with _intake() as intake:
                    arrivals = intake.baskets(changes.baskets())
                    fold = self._fold(state, intake, dask, reseed)
                    done = fold.refresh(arrivals, complete=changes.reason is not None, afresh=full or reseed)
                net = done.added, done.updated, done.deleted
            state.knowledge_date = changes.knowledge_date
            state.write(self.db)
            duration = timedelta(seconds=perf_counter() - started)
            entry = *net, changes.knowledge_date, duration, changes.reason
            if not (quiet and changes.idle):
                self.db.run("store/state.record", *entry, HISTORY)
        return Refresh(*entry, state.baskets, state.itemsets, state.min_count)

    def _set(self, storage: Storage, dask: str | None, reseed: bool) -> None:
        with self.db.turn(), _intake() as intake:
            state = State.read(self.db)
            shape = state.keep, state.max_length
            storage.apply(state)
            afresh = reseed or shape != (state.keep, state.max_length)
            self._fold(state, intake, dask, reseed).reshape(afresh=afresh)
            state.write(self.db)

    def _fold(self, state: State, intake: "Intake", dask: str | None, reseed: bool) -> "Fold":
        """The memory gets a new stamp before it changes, so only a commit makes it match the model again."""
        if self._memory is None or self._memory.stamp != state.stamp or reseed:
            self._memory = None
            item_arrays = intake.item_arrays(self.db.copy_out(statement("store/store.item_arrays")))
        with progress("Loading the model"):
            intake.wait_for_imports()
            from incdb.refresh.fold import Fold, Memory

            self._memory = self._memory or Memory(item_arrays, state.last_tid)
        state.seed += reseed
        return Fold(self.db, state, self._memory, dask)

    def _mending(self, attempt: Callable[[bool], T]) -> T:
        try:
            return attempt(False)
        except Inconsistent as error:
            logging.getLogger("incdb").warning("Writing the itemsets afresh, with new keys: %s.", error)
            return attempt(True)
        finally:
            if self._memory and not self._memory.worth_keeping:
                self._memory = None


def _intake() -> "Intake":
    from incdb.refresh.intake import Intake

    return Intake()
