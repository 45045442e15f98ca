"""`set` with source options: give a model another definition, and rebuild it in one transaction.

That transaction takes the model's turn before its snapshot. In between, a second connection gives the shop's
tables the triggers of the new definition, so every write that the snapshot misses is logged. No worker runs
under the wrong triggers. If the rebuild fails the old ones are put back, and like any change of triggers that
has the next refresh compare the whole source.
"""

import logging
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import Any, NoReturn, TypeVar

from incdb.admin import attach, roles
from incdb.capture import Capture, Changes, categories, indexes, locks
from incdb.capture.catalog.fingerprint import Fingerprint
from incdb.capture.changes import Consumer, Take
from incdb.capture.definition import LOOKUPS, Definition
from incdb.capture.inspection import Inspection, inspect_source
from incdb.capture.read import bad_rows
from incdb.capture.read.queries import Reader
from incdb.capture.read.source_lock import SourceLock, reading
from incdb.capture.repair import reconcile
from incdb.capture.source import lookups, options
from incdb.capture.triggers import pairs
from incdb.errors import Error
from incdb.postgres import rights
from incdb.postgres.database import Database
from incdb.refresh.worker import Worker
from incdb.store.state import State
from incdb.store.storage import Storage

T = TypeVar("T")


def redefine(worker: Worker, given: Mapping[str, Any], storage: Storage, dask: str | None) -> None:
    """Only a change in what the baskets hold has the source read."""
    db = worker.db

    def plan() -> tuple[Definition, Definition, Inspection | None]:
        with db.model(db.patience):
            old = Definition.read(db)
            rights.owner(db, "set")
            new = options.apply(db, old, given)
            if replace(new, **{name: getattr(old, name) for name in LOOKUPS}) == old:
                return old, new, None
            return old, new, attach.check_source(db, new)

    old, new, found = locks.patiently("the source", plan, db.limits)
    if found:
        # Beforehand, since a running worker refreshes the moment that the rebuild ends.
        roles.let_workers_read(db, new)
        Worker(db, _Switch(db, old, found.reader, storage)).rebuild(dask)
        try:
            attach.prepare_reading(db, found)
            indexes.drop_unused(db)
        except Error as error:
            logging.getLogger("incdb").warning(
                "The options are changed, but refreshes will be slow. %s", error
            )
        attach.remark_on_build(db, new)
        return
    if storage != Storage():
        worker.set(storage, dask)
    if new != old:
        with db.turn():
            old.confirm(db)
            new.write(db)
            lookups.change(db, old, new)


class _Switch(Capture):
    """It reads the whole source by the new definition, and leaves that as the model's."""

    def __init__(self, db: Database, old: Definition, reader: Reader, storage: Storage) -> None:
        super().__init__(db)
        self._old, self._new, self._reader, self._storage = old, reader.definition, reader, storage

    @contextmanager
    def turn(self, full: bool, take: Take[T]) -> Iterator[Changes[T]]:
        db, new = self.db, self._new

        def read(lock: SourceLock) -> Changes[T]:
            found = inspect_source(db, new)
            if found.unsound:
                raise locks.Busy
            self._reader, consumer = found.reader, Consumer(found.reader)
            return consumer.read(lock, db.execute(consumer.poll).fetchone(), take, full=True)

        def explain(error: Error) -> NoReturn:
            raise bad_rows.explain(db, self._reader, error) from error.__cause__

        with reading(db, new, self._begin, read, explain) as changes:
            new.write(db)
            # A missed change is left to the next refresh, since this snapshot may be older than its commit.
            earlier = Fingerprint.read(db)
            replace(self._reader.fingerprint, missed=earlier.missed if earlier else 0).write(db)
            lookups.change(db, self._old, new)
            if not new.categories:
                categories.clear(db)
            state = State.read(db)
            self._storage.apply(state)
            state.write(db)
            yield replace(changes, reason="the source options were changed")

    @contextmanager
    def _begin(self, opening: str) -> Iterator[None]:
        db = self.db
        with closing(Database(db.url, db.schema, db.limits)) as second, db.transaction(db.take_turn):
            with second.model():
                self._old.confirm(second)
            try:
                _fit_triggers(second, self._new)
                # The savepoint keeps the turn after an error.
                with db.savepoint():
                    db.execute(opening)
                    yield
            except BaseException:
                with suppress(Error):
                    _fit_triggers(second, self._old)
                raise


def _fit_triggers(db: Database, definition: Definition) -> None:
    """Recompiling touches the catalogs, so running workers read the definition again."""
    reconcile(db, definition, db.model, lambda found: pairs.recompile(db, found.installed))
