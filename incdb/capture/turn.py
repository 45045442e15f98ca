"""A worker's turn: see what is logged, read those baskets, and take them off the log."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from psycopg import DataError, sql

from incdb.capture import locks
from incdb.capture.catalog.fingerprint import Fingerprint
from incdb.capture.contents import cutoff, details
from incdb.capture.definition import Definition
from incdb.capture.key import Key
from incdb.capture.reading import Reader
from incdb.errors import ConnectionLost, Error
from incdb.postgres.database import Database, compose

FEW_BASKETS = 1000
"""So many are looked up one by one, however small the source."""
LINES_PER_PROBE = 40
"""Looking one basket up costs about as much as grouping this many rows."""

MOMENT = sql.SQL("current_setting('incdb.moment')")


@dataclass
class Changes:
    """What one turn has to fold in."""

    knowledge_date: datetime
    reason: str | None
    """Why the whole source is compared, if it is."""
    idle: bool
    _db: Database
    _reader: Reader
    _copy: str

    @property
    def details(self) -> list[str]:
        """The columns of the table `basket` that the rows end in."""
        return ["digest", "basket", "key_parts", "oldest", *details(self._reader.definition)]

    @property
    def valued(self) -> bool:
        return self._reader.definition.value is not None

    @property
    def levels(self) -> list[str]:
        """The names of the levels of categories."""
        return []

    def baskets(self) -> Iterator[bytearray]:
        """Binary COPY output, in chunks that end between rows, with one row for each changed basket.

        The fields are `tid` (NULL if the basket is new), `stale` (its row in `basket` is out of date,
        whatever its contents), `items` (NULL if it is gone), `amounts` and the `details`. With a `reason`
        every basket of the source is listed; any other is gone.

        Write nothing until this is exhausted: that lets go of the source by rolling back to a savepoint.
        """
        yield from self._db.copy_out(self._copy)
        if self._reader.fingerprint.partitions:
            for row in self._db.run("capture/log.unknown_partitions", self._reader.fingerprint.relations):
                raise locks.Blocked(
                    f"{row.name} became a partition just as the source was read. Run `incdb refresh` again."
                )
        self._db.run("capture/log.consume")


class Capture:
    """Lives as long as its worker, and remembers the source's shape until the catalogs change."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self._source: _Source | None = None

    @contextmanager
    def turn(self, full: bool = False) -> Iterator[Changes]:
        """The transaction of one refresh."""
        afresh = full
        while True:
            source = self._look(afresh) if afresh or self._source is None else self._source
            self._source = None
            with ExitStack() as stack:
                try:
                    locks.enter_turn(self.db, source.reader.definition, stack)
                except Error as error:
                    if afresh or isinstance(error, ConnectionLost | locks.Blocked):
                        raise
                    # The source may be gone, or the model attached anew. A survey tells.
                    afresh = True
                    continue
                poll = source.poll(self.db)
                if poll.current:
                    self._source = source
                    yield self._changes(source, poll, full)
                    return

    def _look(self, afresh: bool) -> "_Source":
        with self.db.model():
            definition, fingerprint = Definition.read(self.db), Fingerprint.read(self.db)
            if (
                fingerprint
                and not afresh
                and fingerprint.stamp == fingerprint.current_stamp(self.db, definition)
            ):
                return _Source(Reader(definition, fingerprint, Key.read(self.db, definition.basket_key)))
        from incdb.capture.repair import repair

        found = repair(self.db, definition)
        return _Source(Reader(definition, found.fingerprint, found.key))

    def _changes(self, source: "_Source", poll: Any, full: bool) -> Changes:
        reason = "this is the first build" if poll.first else "--full was given" if full else poll.cause
        if not reason and poll.window_moved_back:
            reason = "the start of the window moved back"
        if not reason and poll.logged and not self._keys_fit(source.reader):
            reason = "a logged key does not fit the type of the basket key"
        changed, fingerprint = poll.logged + poll.aged, source.reader.fingerprint
        if not (reason or changed):
            locks.release_source(self.db)
            return Changes(poll.moment, None, True, self.db, source.reader, "")

        if reason:
            way = "whole" if poll.has_baskets else "first"
        else:
            way = "probed" if self._worth_probing(fingerprint, changed) else "scanned"
        if way != "probed":
            self.db.run("capture/log.plan_freely" if way == "first" else "capture/log.plan_one_pass")
        return Changes(poll.moment, reason, False, self.db, source.reader, source.copy(way))

    def _keys_fit(self, reader: Reader) -> bool:
        if not reader.fingerprint.recast:
            return True
        try:
            self.db.execute(compose("capture/log.try_keys", keys=reader.logged_keys()))
        except DataError:
            self.db.run("postgres/database.forget_try")
            return False
        return True

    def _worth_probing(self, fingerprint: Fingerprint, changed: int) -> bool:
        if not fingerprint.indexed:
            return False
        if changed <= FEW_BASKETS and not fingerprint.scanned_whole:
            return True
        size = self.db.run("capture/log.size", fingerprint.relations, fingerprint.scanned_whole).fetchall()[0]
        return bool(changed * (LINES_PER_PROBE + size.rescanned) <= size.lines)


class _Source:
    """A reader, with its statements as text: composing them would take longer than running them."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        definition, fingerprint = reader.definition, reader.fingerprint
        self._poll = compose(
            "capture/log.poll",
            known=fingerprint.stamp,
            stamp=fingerprint.stamp_sql(definition),
            cutoff=cutoff(definition, MOMENT),
            last_cutoff=cutoff(definition, sql.Identifier("knowledge_date")),
        ).as_string()
        self._copies: dict[str, str] = {}

    def poll(self, db: Database) -> Any:
        return db.execute(self._poll).fetchall()[0]

    def copy(self, way: str) -> str:
        if way not in self._copies:
            reader = self.reader
            if way == "probed":
                query = reader.probed_baskets(MOMENT)
            elif way == "scanned":
                query = reader.scanned_baskets(MOMENT)
            else:
                query = reader.all_baskets(MOMENT, first=way == "first")
            self._copies[way] = compose("capture/log.copy", query=query).as_string()
        return self._copies[way]
