"""A worker's turn: see what is logged, read those baskets, and take them off the log."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from functools import partial
from typing import Any, Generic, TypeVar

from psycopg import DataError, sql

from incdb.capture import bad_rows, categories, holds, locks, slices
from incdb.capture.catalog.fingerprint import MISSED, Fingerprint
from incdb.capture.contents import cutoff, details
from incdb.capture.definition import Definition, Redefined
from incdb.capture.guard import GaveWay
from incdb.capture.key import Key
from incdb.capture.reading import MOMENT, Reader
from incdb.errors import ConnectionLost, Error
from incdb.postgres.database import Database, compose, statement

BRIEF_BASKETS = 300
"""More are not worth trying under a brief hold."""
FEW_BASKETS = 1000
"""So many are looked up one by one, however small the source."""
LINES_PER_PROBE = 40
"""Looking one basket up costs about as much as grouping this many rows."""

T = TypeVar("T")
Take = Callable[[Iterator[bytearray], list[str]], T]
"""Is given the changed baskets and `Changes.details`, while the source is held. It reads every chunk without
waiting for anything else, and writes nothing. After a read that gave way it is called again.

The chunks are binary COPY output, and end between rows. The fields are `tid` (NULL if the basket is new),
`stale` (its row in `basket` is out of date, whatever its contents), `items` (each after a zero byte, or NULL
if the basket is gone), `amounts` and the details. With a `reason` every basket of the source is listed, and
any other is gone.
"""


class Way(Enum):
    """How the source is read."""

    FIRST = auto()
    """All of it, for a model that has no basket."""
    WHOLE = auto()
    SCANNED = auto()
    PROBED = auto()


@dataclass
class Changes(Generic[T]):
    """What one turn has to fold in."""

    knowledge_date: datetime
    reason: str | None
    """Why the whole source is compared, if it is."""
    idle: bool
    _reader: Reader
    baskets: T = None  # type: ignore[assignment]
    """What `Take` made of them. An idle turn has none."""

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
        return self._reader.definition.levels


class _Outdated(Exception):
    """The catalogs have changed since the source was last looked at."""


class _Missed(Error):
    """The triggers have failed to log a change, which only a survey can record."""


class Capture:
    """Lives as long as its worker, and remembers the source's shape until the catalogs change."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self._source: Source | None = None

    @contextmanager
    def turn(self, full: bool, take: Take[T]) -> Iterator[Changes[T]]:
        """The transaction of one refresh. It starts with the changes read, and the source free again."""
        afresh, tries = full, holds.Tries(brief=not full)
        with ExitStack() as stack:
            while True:
                source = self._look(afresh) if afresh or self._source is None else self._source
                self._source = None
                read = partial(source.read, take=take, full=full, surveyed=afresh)
                try:
                    changes = stack.enter_context(
                        holds.reading(self.db, source.reader.definition, self.db.turn, read, tries)
                    )
                    break
                except _Outdated:
                    continue
                except Error as error:
                    if isinstance(error, ConnectionLost | locks.Blocked):
                        raise
                    if afresh:
                        raise bad_rows.explain(self.db, source.reader, error) from error.__cause__
                    # The source may be gone, the model attached anew, or a change not logged. A survey tells.
                    afresh = True
            self._source = source
            yield changes

    def _look(self, afresh: bool) -> "Source":
        with self.db.model():
            definition, fingerprint = Definition.read(self.db), Fingerprint.read(self.db)
            if (
                fingerprint
                and not afresh
                and fingerprint.stamp == fingerprint.current_stamp(self.db, definition)
            ):
                return Source(Reader(definition, fingerprint, Key.read(self.db, definition.basket_key)))
        from incdb.capture.repair import repair

        try:
            found = repair(self.db, definition)
        except Redefined:
            return self._look(afresh)
        return Source(Reader(definition, found.fingerprint, found.key))


class Source:
    """A reader, with its statements as text: composing them would take longer than running them."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        definition, fingerprint = reader.definition, reader.fingerprint
        self._poll = compose(
            "capture/log.poll",
            known=fingerprint.stamp,
            stamp=fingerprint.stamp_sql(definition),
            missed=compose("capture/missed.count"),
            cutoff=cutoff(definition, MOMENT),
            last_cutoff=cutoff(definition, sql.Identifier("knowledge_date")),
        ).as_string()
        self._copies: dict[tuple[Way, bool], str] = {}

    def read(self, hold: holds.Hold, take: Take[T], full: bool, surveyed: bool) -> Changes[T]:
        """Decide what to read, hand it to `take`, and take it off the log."""
        db = hold.db
        [poll] = db.execute(self._poll)
        if not poll.current:
            raise _Outdated
        if poll.missed and not surveyed:
            raise _Missed
        reason, changed = self._reason(db, poll, full), poll.logged + poll.aged
        changes: Changes[T] = Changes(
            poll.moment, reason, not (reason or changed or poll.entries), self.reader
        )
        if changes.idle:
            return changes

        if reason:
            way = Way.WHOLE if poll.has_baskets else Way.FIRST
        else:
            way = Way.PROBED if self._worth_probing(db, changed) else Way.SCANNED
        if way is not Way.PROBED or changed > BRIEF_BASKETS or poll.entries > poll.logged:
            hold.require_guard()
        votes = categories.read(db, self.reader.definition, whole=reason is not None)
        with slices.where_needed(hold, self.reader) as reader:
            if reader is not self.reader and way is Way.PROBED:
                way = Way.SCANNED
            if way is not Way.PROBED:
                db.run("capture/log.plan_freely" if way is Way.FIRST else "capture/log.plan_one_pass")
            changes.baskets = take(db.copy_out(self._copy(hold, reader, way)), changes.details)
        # ATTACH PARTITION does not wait for readers, so the query may have read rows that nobody has logged.
        fingerprint = self.reader.fingerprint
        if (
            fingerprint.partitions
            and db.run("capture/log.unknown_partitions", fingerprint.relations).rowcount
        ):
            raise GaveWay
        hold.release(then=statement("capture/log.consume"))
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
                    db.execute(compose("capture/log.try_keys", keys=self.reader.logged_keys()))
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

    def _copy(self, hold: holds.Hold, reader: Reader, way: Way) -> str | sql.Composed:
        if reader is not self.reader:
            return compose("capture/log.copy", query=_query(reader, way))
        if (kind := (way, hold.guard is None)) not in self._copies:
            query = hold.limited(_query(reader, way))
            self._copies[kind] = compose("capture/log.copy", query=query).as_string()
        return self._copies[kind]


def _query(reader: Reader, way: Way) -> sql.Composed:
    if way is Way.PROBED:
        return reader.probed_baskets(MOMENT)
    if way is Way.SCANNED:
        return reader.scanned_baskets(MOMENT)
    return reader.all_baskets(MOMENT, first=way is Way.FIRST)
