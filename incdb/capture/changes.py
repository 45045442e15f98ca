"""What a refresh does with the source: see what is logged, read those baskets, and take them off the log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from psycopg import DataError, ProgrammingError, errors, sql

from incdb.capture import categories, locks
from incdb.capture.catalog.fingerprint import MISSED, Fingerprint
from incdb.capture.catalog.key import Key
from incdb.capture.definition import Definition, Redefined
from incdb.capture.read import bad_rows, slices
from incdb.capture.read.contents import cutoff, details
from incdb.capture.read.queries import MOMENT, Reader
from incdb.capture.read.source_lock import NotBrief, SourceLock, plan_freely, reading
from incdb.capture.read.watchdog import GaveWay
from incdb.capture.triggers import missed
from incdb.errors import ConnectionLost, Error, NoModel
from incdb.postgres.database import Database, compose, fill, statement

BRIEF_BASKETS = 300
"""More are not worth trying under a brief lock."""
FEW_BASKETS = 1000
"""So many are looked up one by one, however small the source."""
LINES_PER_PROBE = 40
"""Looking one basket up costs about as much as grouping this many rows."""

T = TypeVar("T")
Take = Callable[[Iterator[bytearray], list[str]], T]
"""Is given the changed baskets and `Changes.details`, while the source is locked. It reads every chunk
without waiting for anything else, and writes nothing. After a read that gave way it is called again.

The chunks are binary COPY output, and end between rows. The fields are `tid` (NULL if the basket is new),
`stale` (its row in `basket` is out of date, whatever its contents), `items` (each after a zero byte, or NULL
if the basket is gone), `amounts` and the details. With a `reason` every basket of the source is listed, and
any other is gone.
"""
Method = Literal["first", "whole", "scanned", "probed"]
"""How the source is read: all of it, for an empty model or to compare it, or as `Reader` reads changes."""


@dataclass
class Changes(Generic[T]):
    """What one refresh has to fold in."""

    knowledge_date: datetime
    reason: str | None
    """Why the whole source is compared, if it is."""
    idle: bool
    details: list[str]
    """The columns of the table `basket` that the rows end in."""
    valued: bool
    levels: list[str]
    """The names of the levels of categories."""
    baskets: T = None  # type: ignore[assignment]
    """What `Take` made of them. An idle refresh has none."""


class _Outdated(Error):
    """The catalogs have changed since the source was last inspected."""


class Capture:
    """Lives as long as its worker, and remembers the source's shape until the catalogs change."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self._consumer: Consumer | None = None

    @contextmanager
    def turn(self, full: bool, take: Take[T]) -> Iterator[Changes[T]]:
        """The transaction of one refresh. It starts with the changes read, and the source free again."""
        db, inspected, remembered, self._consumer = self.db, full, self._consumer, None
        consumer = remembered if remembered and not full else self._load(inspected)

        def read(lock: SourceLock) -> Changes[T]:
            [poll] = db.execute(consumer.poll)
            if not poll.current:
                raise _Outdated
            if poll.missed and not inspected:
                raise Error(MISSED)
            return consumer.read(lock, poll, take, full)

        def recover(error: Error) -> Definition:
            nonlocal consumer, inspected
            match error:
                case ConnectionLost() | locks.Blocked():
                    raise error
                case _Outdated():
                    pass
                case _ if inspected and not isinstance(error, NoModel):
                    raise bad_rows.explain(db, consumer.reader, error) from error.__cause__
                case _:
                    # The source may be gone, the model attached anew, or a change not logged.
                    inspected = True
            consumer = self._load(inspected)
            return consumer.reader.definition

        with reading(db, consumer.reader.definition, db.turn, read, recover, brief=not full) as changes:
            self._consumer = consumer
            yield changes

    def _load(self, inspect: bool) -> "Consumer":
        """From the recorded fingerprint if that is current, and else from a new inspection."""
        while True:
            with self.db.model():
                definition, fingerprint = Definition.read(self.db), Fingerprint.read(self.db)
                if fingerprint and not inspect and fingerprint.is_current(self.db):
                    # A query's tables may be locked, or closed to this role. The inspection deals with both.
                    with suppress(errors.LockNotAvailable, ProgrammingError, DataError):
                        return Consumer(Reader(definition, fingerprint, Key(self.db, definition.basket_key)))
            from incdb.capture.repair import repair

            with suppress(Redefined):
                return Consumer(repair(self.db, definition).reader)


class Consumer:
    """Consumes the log. It keeps its statements as text: composing them takes longer than running them."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.poll = compose(
            "capture/log.poll",
            known=reader.fingerprint.stamp,
            missed=sql.SQL(missed.COUNT),
            cutoff=cutoff(reader.definition, MOMENT),
            last_cutoff=cutoff(reader.definition, sql.Identifier("knowledge_date")),
        ).as_string()
        self._copies: dict[tuple[Method, bool], str] = {}

    def read(self, lock: SourceLock, poll: Any, take: Take[T], full: bool) -> Changes[T]:
        """Decide from the row of `poll` what to read, hand it to `take`, and take it off the log."""
        db, definition, fingerprint = lock.db, self.reader.definition, self.reader.fingerprint
        reason, changed = self._reason(db, poll, full), poll.logged + poll.aged
        idle = not (reason or changed or poll.entries)
        columns = ["digest", "basket", "key_parts", "oldest", *details(definition)]
        changes = Changes[T](poll.moment, reason, idle, columns, bool(definition.value), definition.levels)
        if idle:
            return changes

        method: Method
        if reason:
            method = "whole" if poll.has_baskets else "first"
        else:
            method = "probed" if self._worth_probing(db, changed) else "scanned"
        if not lock.watchdog and (
            method != "probed" or changed > BRIEF_BASKETS or poll.entries > poll.logged
        ):
            raise NotBrief
        votes = categories.read(db, definition, whole=reason is not None)
        with slices.where_needed(lock, self.reader) as reader:
            if reader.rows and method == "probed":
                method = "scanned"
            if method != "probed":
                plan_freely(db, nested_loops=method == "first")
            changes.baskets = take(db.copy_out(self._copy(lock, reader, method)), columns)
        # ATTACH PARTITION does not wait for readers, so the query may have read rows that nobody has logged.
        if (
            fingerprint.partitions
            and db.run("capture/log.unknown_partitions", fingerprint.relations).rowcount
        ):
            raise GaveWay
        lock.release(then=statement("capture/log.consume"))
        if votes:
            votes.write(db)
        return changes

    def _reason(self, db: Database, poll: Any, full: bool) -> str | None:
        """Why the whole source has to be compared, if it has."""
        if poll.first:
            return "this is the first build"
        if full:
            return "--full was given"
        if poll.cause or poll.missed:
            return str(poll.cause or MISSED)
        if poll.window_moved_back:
            return "the start of the window moved back"
        if poll.logged and not self._keys_fit(db):
            return "a logged key does not fit the type of the basket key"
        return None

    def _keys_fit(self, db: Database) -> bool:
        if self.reader.fingerprint.recast:
            try:
                with db.savepoint():
                    db.execute(fill("SELECT count(key) FROM ({}) AS key", self.reader.changed_keys(MOMENT)))
            except DataError:
                return False
        return True

    def _worth_probing(self, db: Database, changed: int) -> bool:
        fingerprint = self.reader.fingerprint
        if not fingerprint.indexed:
            return False
        if changed <= FEW_BASKETS and not fingerprint.scanned_whole:
            return True
        [size] = db.run("capture/log.size", fingerprint.relations, fingerprint.scanned_whole)
        return bool(changed * (LINES_PER_PROBE + size.rescanned) <= size.lines)

    def _copy(self, lock: SourceLock, reader: Reader, method: Method) -> str:
        copies, kind = {} if reader.rows else self._copies, (method, lock.watchdog is None)
        if kind not in copies:
            if method in ("first", "whole"):
                query = reader.all_baskets(MOMENT, first=method == "first")
            else:
                query = (
                    reader.probed_baskets(MOMENT) if method == "probed" else reader.scanned_baskets(MOMENT)
                )
            copies[kind] = fill("COPY ({}) TO STDOUT (FORMAT binary)", lock.limited(query)).as_string()
        return copies[kind]
