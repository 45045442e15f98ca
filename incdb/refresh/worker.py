"""One refresh, from taking the turn to the commit.

Importing NumPy and Numba takes longer than an idle refresh. So `update`, which needs them, is imported only
once there is something to do, and on a thread, while the server is reading the source.
"""

import logging
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import timedelta
from functools import partial
from importlib import import_module
from time import perf_counter
from typing import TYPE_CHECKING, Any, TypeVar

from incdb.capture import Capture, Changes
from incdb.errors import Inconsistent
from incdb.postgres.database import Database
from incdb.progress import progress
from incdb.refresh import failure
from incdb.refresh.job import Job, Kind, Refresh
from incdb.store.state import State
from incdb.store.storage import Storage

if TYPE_CHECKING:
    from incdb.refresh.update import Update
    from incdb.store.baskets import Arrivals
    from incdb.store.memory import Memory

__all__ = ["Refresh", "Worker"]

T = TypeVar("T")
Decoded = tuple[Future[Any], deque[Future["Arrivals"]]]
"""The import of `update`, and then each chunk of the changed baskets."""

HISTORY = 1000


class Worker:
    """Writes a model, and keeps its baskets in memory from one refresh to the next."""

    def __init__(self, db: Database, capture: Capture | None = None) -> None:
        self.db = db
        self._capture = capture or Capture(db)
        self._memory: Memory | None = None

    def refresh(self, full: bool = False, dask: str | None = None, quiet: bool = False) -> Refresh:
        """Fold in what has changed. A `quiet` refresh that finds nothing stays out of the history."""
        with failure.recorded(self.db):
            return self._with_sound_keys(lambda reseed: self._refresh(full or reseed, dask, quiet, reseed))

    def rebuild(self, dask: str | None = None) -> None:
        """As `refresh(full=True)`, for a new definition. A failure is not kept: the model is as it was."""
        self._with_sound_keys(lambda reseed: self._refresh(True, dask, False, reseed))

    def set(self, storage: Storage, dask: str | None = None) -> None:
        self._with_sound_keys(lambda reseed: self._set(storage, dask, reseed))

    def _refresh(self, full: bool, dask: str | None, quiet: bool, reseed: bool) -> Refresh:
        started = perf_counter()
        with ThreadPoolExecutor(1) as thread, self._capture.turn(full, partial(_decode, thread)) as changes:
            state = self._state(reseed)
            net = (0, 0, 0) if changes.idle else self._take_in(changes, state, full, dask)
            state.knowledge_date = changes.knowledge_date
            state.write(self.db)
            duration = timedelta(seconds=perf_counter() - started)
            reason = "the itemsets had to be written afresh" if reseed else changes.reason
            entry = *net, changes.knowledge_date, duration, reason
            if not (quiet and changes.idle):
                self.db.run("store/state.record", *entry, HISTORY)
            return Refresh(*entry, *self._sizes(state))

    def _take_in(
        self, changes: Changes[Decoded], state: State, full: bool, dask: str | None
    ) -> tuple[int, int, int]:
        """Returns the numbers of baskets added, updated and deleted."""
        if full or state.knowledge_date is None:
            kind = Kind.REBUILD
        else:
            kind = Kind.COMPARISON if changes.reason else Kind.CHANGES
        job = Job(kind, dask, changes.details, changes.valued, changes.levels)
        imported, decoded = changes.baskets
        imported.result()  # Two threads that enter Numba by different modules can deadlock.
        done = self._update(state, job).refresh(decoded.popleft().result() for _ in range(len(decoded)))
        return done.added, done.updated, done.deleted

    def _set(self, storage: Storage, dask: str | None, reseed: bool) -> None:
        with self.db.turn():
            state = self._state(reseed)
            shape = state.keep, state.max_length
            storage.apply(state)
            rewrite = reseed or shape != (state.keep, state.max_length)
            self._update(state, Job(Kind.CHANGES, dask)).reshape(rewrite=rewrite)
            state.write(self.db)

    def _state(self, reseed: bool) -> State:
        """Keys hash the items' bytes, so a dump that is restored in another encoding needs new ones."""
        state = State.read(self.db)
        encoding = self.db.connection.info.parameter_status("server_encoding")
        if state.encoding != encoding and not reseed:
            raise Inconsistent("the model was written in another encoding than the database's")
        state.seed, state.encoding = state.seed + reseed, encoding
        return state

    def _update(self, state: State, job: Job) -> "Update":
        from incdb.refresh.update import Update

        kept, self._memory = None if job.kind is Kind.REBUILD else self._memory, None
        update = Update(self.db, state, job, kept)
        self._memory = update.memory
        return update

    def _sizes(self, state: State) -> tuple[int, int, int, tuple[int, ...], int, str]:
        products = state.levels[0]
        combinations = stored = sum(products.itemsets)
        if products.floors != products.stored_floors:
            combinations -= self.db.run("store/state.slack", products.floors[0]).fetchall()[0].itemsets
        floors = tuple(products.floors)
        return products.baskets, products.items + stored, floors[-1], floors, combinations, state.keep

    def _with_sound_keys(self, attempt: Callable[[bool], T]) -> T:
        """Run a transaction. If it finds that the keys will not do, run it again with another seed."""
        with self.db.exclusively():
            try:
                done = attempt(False)
            except Inconsistent as error:
                logging.getLogger("incdb").warning("Writing the itemsets afresh, with new keys: %s.", error)
                self._memory = None
                done = attempt(True)
            if self._memory:
                self._memory.save(self.db)
                if not self._memory.worth_keeping:
                    self._memory = None
        return done


def _decode(thread: ThreadPoolExecutor, chunks: Iterator[bytearray], details: list[str]) -> Decoded:
    """Read every chunk now, and leave the decoding to the thread. The source never waits for that."""

    def decode(chunk: bytearray) -> "Arrivals":
        from incdb.store.baskets import Arrivals

        return Arrivals.of(chunk, details)

    imported = thread.submit(import_module, "incdb.refresh.update")
    decoded: deque[Future[Arrivals]] = deque()
    with progress("Reading sales", unit="bytes") as advance:
        for chunk in chunks:
            advance(len(chunk))
            decoded.append(thread.submit(decode, chunk))
    return imported, decoded
