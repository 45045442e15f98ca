"""The lock on the source, under which no migration changes it while it is read.

A migration that waits for a reader has every sale queue behind it, so the lock is kept short in one of two
ways. A brief lock is limited by the server's timeouts, and its reads send no more than a socket can take. Any
other has a `Watchdog`, and gives way when someone waits.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from typing import TypeVar

from psycopg import errors, sql

from incdb.capture import locks
from incdb.capture.definition import Definition, pinned_settings
from incdb.capture.read.watchdog import GaveWay, Watchdog
from incdb.errors import Error
from incdb.postgres.database import Database, commas, compose, fill

BRIEF_MILLISECONDS = 80
"""For each statement. Only two of them read more than the catalogs."""
BRIEF_BYTES = 64 << 10
MAX_INTERRUPTIONS = 50

T = TypeVar("T")
Begin = Callable[[str], AbstractContextManager[None]]
"""Starts a transaction with the statements given, as `Database.turn` and `Database.model` do."""


class NotBrief(Error):
    """The read takes too long, or sends too much, for a brief lock."""


@dataclass
class SourceLock:
    """A savepoint in which the source is locked and the settings are pinned."""

    db: Database
    settings: sql.Composed
    watchdog: Watchdog | None
    """None if the lock is brief."""
    interruptions: int = 0
    """How often this read has had to give way."""
    released: bool = False

    def limited(self, query: sql.Composed) -> sql.Composed:
        """The query, made to fail where a frozen client would keep the server from finishing it."""
        return (
            query if self.watchdog else compose("capture/source_lock.limited", query=query, bytes=BRIEF_BYTES)
        )

    def unlock(self) -> None:
        """Let go of the source, but keep the settings, for a query that takes its own locks."""
        moment = self.db.value("SELECT current_setting('incdb.moment')")
        self._roll_back(fill("{}; SET LOCAL incdb.moment = {}", self.settings, moment))

    def release(self, then: str = "") -> None:
        """The locks and settings go, and the snapshot stays. `then` runs in the same round trip."""
        self._roll_back(sql.SQL(f"RELEASE SAVEPOINT source; {then}"))
        self.released = True

    def _roll_back(self, then: sql.Composable) -> None:
        self.db.execute(fill("ROLLBACK TO SAVEPOINT source; {}", then))
        if self.watchdog:
            self.watchdog.stop()


@contextmanager
def locked(
    db: Database, definition: Definition, begin: Begin, *, brief: bool = False
) -> Iterator[SourceLock]:
    """A transaction that has the source locked until `SourceLock.release`, or else to its end."""
    settings = compose("capture/source_lock.settings", pinned_settings(definition.time_zone))
    with nullcontext() if brief else Watchdog(db) as watchdog:
        lock = SourceLock(db, settings, watchdog)
        opening = compose(
            "capture/source_lock.lock",
            settings=settings,
            source=commas(name.sql for name in definition.relations),
            mark=watchdog and watchdog.mark,
            frozen=f"{db.limits.frozen_seconds}s",
            limit=BRIEF_MILLISECONDS if brief else 0,
        )
        try:
            with begin(opening.as_string()):
                if watchdog:
                    watchdog.watch_marked()
                yield lock
        except Error as error:
            if brief and not lock.released and isinstance(error.__cause__, errors.QueryCanceled):
                raise NotBrief from error
            raise


def locked_for_a_look(db: Database, definition: Definition) -> AbstractContextManager[SourceLock]:
    """Lock the source for a part of the open transaction, which is then undone."""

    @contextmanager
    def begin(opening: str) -> Iterator[None]:
        with db.savepoint(keep=False):
            db.execute(opening)
            yield

    return locked(db, definition, begin)


@contextmanager
def reading(
    db: Database,
    definition: Definition,
    begin: Begin,
    read: Callable[[SourceLock], T],
    recover: Callable[[Error], Definition] | None = None,
    *,
    brief: bool = False,
) -> Iterator[T]:
    """Call `read` in new transactions until it gets through, and go on in that one with the source free.

    `recover` is given any error that waiting will not mend. It raises, or gives the definition to try next.
    """
    patience, interruptions = locks.Patience(db.limits), 0
    while True:
        try:
            with ExitStack() as attempt:
                lock = attempt.enter_context(locked(db, definition, begin, brief=brief))
                lock.interruptions = interruptions
                result = read(lock)
                if not lock.released:
                    lock.release()
                transaction = attempt.pop_all()
            break
        except Error as outcome:
            match outcome:
                case NotBrief():
                    brief = False
                case GaveWay() if interruptions == MAX_INTERRUPTIONS:
                    raise locks.Blocked(
                        f"The read of {definition.source} has given way to {MAX_INTERRUPTIONS} migrations"
                        " without finishing. Run this again when they have ended."
                    ) from None
                case _ if locks.is_busy(outcome):
                    interruptions += isinstance(outcome, GaveWay)
                    patience.wait_for(definition.source)
                case _ if recover:
                    definition = recover(outcome)
                case _:
                    raise
    with transaction:
        yield result


def plan_freely(db: Database, *, nested_loops: bool = True) -> None:
    """For a read of the whole source. There, a nested loop on a wrong estimate takes quadratic time."""
    db.run("capture/source_lock.plan_freely")
    if not nested_loops:
        db.execute("SET LOCAL enable_nestloop = off")
