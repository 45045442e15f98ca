"""Holding the source, so that no migration changes it while it is read.

A migration that waits for a reader has every sale queue behind it, so each hold is kept short in one of two
ways. A brief hold is limited by the server's timeouts, and sends no more than a socket can take. Any other
has a `Guard`, and gives way when someone waits.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from typing import TypeVar

from psycopg import errors, sql

from incdb.capture import locks
from incdb.capture.definition import Definition
from incdb.capture.guard import GaveWay, Guard
from incdb.errors import Error
from incdb.postgres.database import Database, commas, compose, statement

BRIEF_MILLISECONDS = 80
"""For each statement. Only two of them read more than the catalogs."""
BRIEF_BYTES = 64 << 10
MAX_INTERRUPTIONS = 50

T = TypeVar("T")
Begin = Callable[[str], AbstractContextManager[None]]
"""Starts a transaction with the statements given: `Database.turn` or `Database.model`."""


class NotBrief(Error):
    """The read takes too long, or sends too much, for a brief hold."""


@dataclass
class Hold:
    """A savepoint in which the source is locked and the settings are pinned."""

    db: Database
    definition: Definition
    guard: Guard | None
    interruptions: int = 0
    """How often this read has had to give way."""
    released: bool = False

    @property
    def opening(self) -> str:
        """These statements take the snapshot last, so it cannot be older than a TRUNCATE or a rewrite."""
        return compose(
            "capture/holds.hold",
            settings=self._settings,
            source=commas(name.sql for name in self.definition.relations),
            mark=self.guard and self.guard.mark,
            frozen=f"{locks.FROZEN_SECONDS}s",
            limit=0 if self.guard else BRIEF_MILLISECONDS,
        ).as_string()

    @property
    def _settings(self) -> sql.Composed:
        pinned = locks.pinned_settings(self.definition.time_zone, "SET LOCAL", ";")
        return compose("capture/holds.settings", pinned)

    def limited(self, query: sql.Composable) -> sql.Composable:
        """The query, made to fail where a frozen client would keep the server from finishing it."""
        return query if self.guard else compose("capture/holds.limited", query=query, bytes=BRIEF_BYTES)

    def require_guard(self) -> None:
        if not self.guard:
            raise NotBrief

    def unlock(self) -> None:
        """Let go of the source, but keep the settings, for a query that takes its own locks."""
        [(moment,)] = self.db.run("capture/holds.moment")
        self.db.execute(compose("capture/holds.unlock", settings=self._settings, moment=moment))
        self._stop_guard()

    def release(self, then: str = "") -> None:
        """The locks and settings go, and the snapshot stays. `then` runs in the same round trip."""
        self.db.execute(f"{statement('capture/holds.release')}; {then}")
        self._stop_guard()
        self.released = True

    def _stop_guard(self) -> None:
        if self.guard:
            self.guard.stop()


@contextmanager
def holding(db: Database, definition: Definition, begin: Begin, *, brief: bool = False) -> Iterator[Hold]:
    """A transaction that holds the source until `Hold.release`, or else to its end."""
    with nullcontext() if brief else Guard(db) as guard:
        hold = Hold(db, definition, guard)
        try:
            with begin(hold.opening):
                if guard:
                    guard.watch_marked()
                yield hold
        except Error as error:
            if brief and not hold.released and isinstance(error.__cause__, errors.QueryCanceled):
                raise NotBrief from error
            raise


def looking(db: Database, definition: Definition) -> AbstractContextManager[Hold]:
    """Hold the source for a part of the open transaction, which is then undone."""

    @contextmanager
    def begin(opening: str) -> Iterator[None]:
        with db.savepoint(keep=False):
            db.execute(opening)
            yield

    return holding(db, definition, begin)


@dataclass
class Tries:
    """What the earlier tries at one read have shown."""

    brief: bool = False
    """A brief hold may be enough."""
    interruptions: int = 0


@contextmanager
def reading(
    db: Database, definition: Definition, begin: Begin, read: Callable[[Hold], T], tries: Tries | None = None
) -> Iterator[T]:
    """Call `read` in new transactions until it gets through, and go on in that one with the source free."""
    tries = tries or Tries()

    def attempt() -> T:
        try:
            with ExitStack() as trial:
                hold = trial.enter_context(holding(db, definition, begin, brief=tries.brief))
                hold.interruptions = tries.interruptions
                result = read(hold)
                if not hold.released:
                    hold.release()
                stack.push(trial.pop_all())
                return result
        except NotBrief:
            tries.brief = False
        except GaveWay:
            tries.interruptions += 1
            if tries.interruptions <= MAX_INTERRUPTIONS:
                raise
            raise locks.Blocked(
                f"The read of {definition.source} has given way to {MAX_INTERRUPTIONS} migrations without"
                " finishing. Run this again when they have ended."
            ) from None
        return attempt()

    with ExitStack() as stack:
        yield locks.patiently(definition.source, attempt)
