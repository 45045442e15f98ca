"""Locks on the shop's tables. Sales queue behind whoever waits for one, so incdb never waits long: it gives
up, lets them through, and tries again.
"""

import logging
import time
from collections.abc import Callable
from functools import cache
from typing import TypeVar

from psycopg import errors, sql

from incdb.capture.definition import Name
from incdb.errors import Error
from incdb.postgres.database import Database, compose

NOTICE_SECONDS = 2
PATIENCE_SECONDS = 120
FROZEN_SECONDS = 3
"""The server ends a connection that holds the source and whose process does nothing for so long."""

T = TypeVar("T")


class Busy(Error):
    """A lock was not granted at once."""


class Blocked(Error):
    """Other transactions were in the way. A later try may work."""


def patiently(what: object, attempt: Callable[[], T]) -> T:
    """Repeat `attempt`, which is one whole transaction, until it gets its locks on `what`."""
    # Only the pauses count: an attempt may have stood in line behind a long refresh.
    waited, pause = 0.0, 0.05
    while True:
        try:
            return attempt()
        except Error as error:
            if not _is_busy(error):
                raise
        if waited > PATIENCE_SECONDS:
            raise Blocked(
                f"Other transactions have kept {what} locked for over {PATIENCE_SECONDS} seconds. Find them"
                " in pg_stat_activity, and run this again when they have ended."
            )
        if waited <= NOTICE_SECONDS < waited + pause:
            logging.getLogger("incdb").info("Waiting for other transactions to let go of %s.", what)
        time.sleep(pause)
        waited, pause = waited + pause, min(pause * 1.5, 0.5)


def _is_busy(error: Error) -> bool:
    return isinstance(error, Busy) or isinstance(
        error.__cause__, errors.LockNotAvailable | errors.DeadlockDetected
    )


@cache
def pinned_settings(time_zone: str, verb: str, separator: str) -> sql.Composed:
    """The settings that change how a value is printed or read."""
    settings = {
        "DateStyle": "ISO, MDY",
        "IntervalStyle": "postgres",
        "TimeZone": time_zone,
        "extra_float_digits": "1",
        "bytea_output": "hex",
        "lc_monetary": "C",
        "lc_numeric": "C",
        "lc_time": "C",
    }
    commands = sql.SQL(f"{separator} ").join(
        sql.SQL("{} {} = {}").format(sql.SQL(verb), sql.SQL(name), value) for name, value in settings.items()
    )
    return sql.Composed([sql.SQL(commands.as_string())])


def stop_writes(db: Database, table: Name, *, and_reads: bool = False) -> None:
    """Lock the table and its partitions for the rest of the transaction, or raise `Busy`."""
    if db.run("capture/locks.is_autovacuumed", table.sql.as_string()).fetchall():
        db.execute(compose("capture/locks.evict_autovacuum", table=table.sql))
    mode = sql.SQL("ACCESS EXCLUSIVE" if and_reads else "SHARE ROW EXCLUSIVE")
    try:
        db.execute(compose("capture/locks.stop_writes", table=table.sql, mode=mode))
    except errors.QueryCanceled:
        raise Busy from None
