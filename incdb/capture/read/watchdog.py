"""A second connection, on which the server watches the first while that locks the shop's tables for long.

When someone waits for those tables, the watchdog cancels the first connection's statement, and ends the
connection if that does not help. It runs in the server, so it goes on when this process is frozen.
"""

import secrets
import selectors
from contextlib import suppress
from typing import Self

import psycopg
from psycopg import sql

from incdb.capture import locks
from incdb.errors import ConnectionLost
from incdb.postgres.database import Database, compose, fill


class GaveWay(locks.Busy):
    """The work was cut short for a migration, and has to be done again."""


class Watchdog:
    """Around some work. If it has cut that work short, the error that results becomes `GaveWay`."""

    def __init__(self, db: Database) -> None:
        self._db = Database(db.url, db.schema, db.limits)
        self._noticed = False
        self.mark = secrets.randbits(31)
        """The key of an advisory lock, by which the watchdog finds a transaction even behind a pooler."""

    def __enter__(self) -> Self:
        """Connects now, since that may take long, and nothing is held yet."""
        try:
            self._connection = self._db.connection
        except ConnectionLost as error:
            raise ConnectionLost(f"{error} A long read of the source needs two connections.") from error
        self._connection.add_notice_handler(self._notice)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        watching = not self._connection.closed
        self.stop()
        if watching and self._noticed and error and _is_interruption(error):
            raise GaveWay from error

    def watch_marked(self) -> None:
        """Watch the transaction that holds the mark, until it lets go of that."""
        self._watch(compose("capture/watchdog.marked", mark=self.mark), start_within=0)

    def watch_statement(self, text: str) -> None:
        """Watch a statement that is about to run outside a transaction."""
        self._watch(compose("capture/watchdog.running", text=text), start_within=1)

    def stop(self) -> None:
        """Call it once the tables are free. No cancellation can arrive after it."""
        if self._connection.closed:
            return
        pgconn = self._connection.pgconn
        with suppress(psycopg.OperationalError), selectors.DefaultSelector() as socket:
            socket.register(pgconn.socket, selectors.EVENT_READ)
            pgconn.consume_input()
            # A watchdog that has seen nobody waiting is not about to act.
            while pgconn.is_busy() and self._noticed and socket.select(self._db.limits.frozen_seconds):
                pgconn.consume_input()
        self._db.close()

    def _watch(self, holder: sql.Composed, start_within: int) -> None:
        """Sent without waiting for an answer: a pooler may have no connection to spare."""
        body = compose(
            "capture/watchdog.body",
            holder=holder,
            model=sql.Identifier(self._db.schema).as_string(),
            start_within=start_within,
            frozen=self._db.limits.frozen_seconds,
        )
        self._connection.pgconn.send_query(fill("DO {}", body.as_string()).as_bytes(self._connection))

    def _notice(self, _: object) -> None:
        self._noticed = True


def _is_interruption(error: BaseException) -> bool:
    cancelled = isinstance(error.__cause__, psycopg.errors.QueryCanceled)
    return cancelled or isinstance(error, ConnectionLost | psycopg.OperationalError)
