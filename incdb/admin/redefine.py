"""`set` with source options: give a model another definition, and rebuild it in one transaction.

That transaction takes the model's turn before its snapshot. In between, a second connection gives the shop's
tables the triggers of the new definition, so every write that the snapshot misses is logged. No worker runs
under the wrong triggers. If the rebuild fails the old ones are put back, and like any change of triggers that
has the next refresh compare the whole source.
"""

import json
import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, replace
from functools import partial
from typing import TypeVar

from incdb.admin import attach
from incdb.capture import Capture, Changes, categories, holds, locks, names, options, triggers
from incdb.capture.catalog.fingerprint import Fingerprint
from incdb.capture.definition import Definition
from incdb.capture.reading import Reader
from incdb.capture.repair import count_install
from incdb.capture.survey import Survey, survey
from incdb.capture.turn import Source, Take
from incdb.errors import Error
from incdb.postgres import rights
from incdb.postgres.database import Database
from incdb.refresh.worker import Worker
from incdb.source_options import SourceOptions
from incdb.store.state import State
from incdb.store.storage import Storage

T = TypeVar("T")


def redefine(worker: Worker, given: SourceOptions, storage: Storage, dask: str | None) -> None:
    """Only a change in what the baskets hold has the source read."""
    db = worker.db

    def plan() -> tuple[Definition, Definition, Survey | None]:
        with db.model(db.patience):
            old = Definition.read(db)
            rights.owner(db, "set")
            new = options.apply(db, old, given)
            if replace(new, names=old.names) == old:
                return old, new, None
            return old, new, attach.check_source(db, new)

    old, new, found = locks.patiently("the source", plan)
    if found:
        Worker(db, _Switch(db, old, new, storage)).rebuild(dask)
        try:
            attach.prepare_reading(db, found)
        except Error as error:
            logging.getLogger("incdb").warning(
                "The options are changed, but refreshes will be slow. %s", error
            )
        attach.warn_of_empty_window(db, new)
        return
    if storage != Storage():
        worker.set(storage, dask)
    if new != old:
        with db.turn():
            old.confirm(db)
            new.write(db)
            names.install(db, new)


class _Switch(Capture):
    """Its turn reads the whole source by the new definition, and leaves that as the model's."""

    def __init__(self, db: Database, old: Definition, new: Definition, storage: Storage) -> None:
        super().__init__(db)
        self._old, self._new, self._storage = old, new, storage

    @contextmanager
    def turn(self, full: bool, take: Take[T]) -> Iterator[Changes[T]]:
        db = self.db
        with holds.reading(db, self._new, self._begin, partial(self._read, take)) as changes:
            self._new.write(db)
            if self._new.names != self._old.names:
                names.install(db, self._new)
            if not self._new.categories:
                categories.clear(db)
            state = State.read(db)
            self._storage.apply(state)
            state.write(db)
            yield replace(changes, reason="the source options were changed")

    @contextmanager
    def _begin(self, opening: str) -> Iterator[None]:
        db = self.db
        with closing(Database(db.url, db.schema)) as second, db.transaction(db.take_turn):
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

    def _read(self, take: Take[T], hold: holds.Hold) -> Changes[T]:
        db, found = self.db, survey(self.db, self._new)
        if not all(triggers.are_sound(db, self._new, table, found.installed) for table in found.watched):
            raise locks.Busy
        fingerprint = found.fingerprint
        # Only a refresh may count a missed change as made up for: this snapshot may be older than its commit.
        fingerprint.missed = earlier.missed if (earlier := Fingerprint.read(db)) else 0
        fingerprint.write(db, self._new)
        changes = Source(Reader(self._new, fingerprint, found.key)).read(hold, take, True, True)
        # Letting go of the source has undone the first write.
        db.run("capture/log.record", json.dumps(asdict(fingerprint), ensure_ascii=False))
        return changes


def _fit_triggers(db: Database, definition: Definition) -> None:
    """One table at a time. The last step touches the catalogs, so running workers read the definition."""
    installs: Counter[str] = Counter()

    def step() -> bool:
        with holds.holding(db, definition, db.model) as hold:
            found = survey(db, definition)
            hold.release()
            unsound = [
                table
                for table in found.watched
                if not triggers.are_sound(db, definition, table, found.installed)
            ]
            if strays := triggers.strays(db, found.watched, found.installed):
                triggers.remove(db, strays)
            elif unsound:
                triggers.install(db, definition, unsound[0])
                count_install(unsound[0], installs)
            else:
                triggers.recompile(db, found.watched)
            return not (strays or unsound)

    while not locks.patiently("the source's tables", step):
        pass
