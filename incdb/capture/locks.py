"""Locks on the shop's tables. Sales queue behind whoever waits for one, so incdb never waits long: it gives
up, lets them through, and tries again.
"""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from psycopg import errors, sql

from incdb.capture.definition import Name
from incdb.errors import Error
from incdb.postgres.database import DEFAULT_LIMITS, Database, Limits, compose

NOTICE_SECONDS = 2

T = TypeVar("T")


class Busy(Error):
    """A lock was not granted at once."""


class Blocked(Error):
    """Other transactions were in the way. A later try may work."""


class Patience:
    """The pauses between tries. Only they count, since a try may have stood in line behind a long refresh."""

    def __init__(self, limits: Limits) -> None:
        self._limit, self._waited, self._pause = limits.lock_wait_seconds, 0.0, 0.05

    def wait_for(self, what: object) -> None:
        if self._waited > self._limit:
            raise Blocked(
                f"Other transactions have kept {what} locked for over {self._limit} seconds. Find them"
                " in pg_stat_activity, and run this again when they have ended."
            ) from None
        if self._waited <= NOTICE_SECONDS < self._waited + self._pause:
            logging.getLogger("incdb").info("Waiting for other transactions to let go of %s.", what)
        time.sleep(self._pause)
        self._waited, self._pause = self._waited + self._pause, min(self._pause * 1.5, 0.5)


def patiently(what: object, attempt: Callable[[], T], limits: Limits = DEFAULT_LIMITS) -> T:
    """Repeat `attempt`, which is one whole transaction, until it gets its locks on `what`."""
    patience = Patience(limits)
    while True:
        try:
            return attempt()
        except Error as error:
            if not is_busy(error):
                raise
        patience.wait_for(what)


def is_busy(error: Error) -> bool:
    cause = error.__cause__
    return isinstance(error, Busy) or isinstance(cause, errors.LockNotAvailable | errors.DeadlockDetected)


@contextmanager
def briefly(db: Database) -> Iterator[None]:
    """For statements that lock the shop's tables only to be parsed. What they did is undone."""
    with db.savepoint(keep=False):
        db.execute("SET LOCAL lock_timeout = '40ms'; SET LOCAL idle_in_transaction_session_timeout = '3s'")
        yield


def stop_writes(db: Database, table: Name, *, and_reads: bool = False) -> None:
    """Lock the table and its partitions for the rest of the transaction, or raise `Busy`."""
    if db.run("capture/locks.is_autovacuumed", table.sql.as_string()).fetchall():
        db.execute(compose("capture/locks.evict_autovacuum", table=table.sql))
    mode = sql.SQL("ACCESS EXCLUSIVE" if and_reads else "SHARE ROW EXCLUSIVE")
    try:
        db.execute(compose("capture/locks.stop_writes", table=table.sql, mode=mode))
    except errors.QueryCanceled:
        raise Busy from None
