"""The connection to one model: its transactions, and the named statements in `sql/`.

Nothing here outlives a transaction (no prepared statement, session setting or advisory lock), so a
transaction-mode pooler can sit in between. Statements name the model's objects bare and find them
through `search_path`; parameters are `$1`, `$2`, so a `%` in a user's name is never special.
"""

import hashlib
import os
import re
import selectors
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import psycopg
from psycopg import sql
from psycopg.abc import AdaptContext, Buffer
from psycopg.conninfo import make_conninfo
from psycopg.copy import Writer
from psycopg.errors import error_from_result
from psycopg.pq import ExecStatus, TransactionStatus
from psycopg.rows import namedtuple_row

from incdb.errors import ConnectionLost, Error, Forbidden, NoModel, OtherVersion, UsageError
from incdb.postgres import urls, version

MAX_NAME_BYTES = 63
SEND_BYTES = 128 << 10
NETWORK_TIMEOUTS = {
    "connect_timeout": 30,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
    "tcp_user_timeout": 60_000,
}
"""A cut network is noticed in a minute: by keepalives if the connection is idle, and else by the timeout."""


class Limits(NamedTuple):
    """How long the work on one connection waits, and how much it takes at a time."""

    lock_wait_seconds: float = 120
    """For a migration or an open sale that is in the way."""
    thread_wait_seconds: float = 10
    frozen_seconds: float = 3
    """The server ends a connection that has the source locked and whose process does nothing for so long."""
    idle_refresh_seconds: float = 1
    """`watch` refreshes so often with an empty log, since baskets age and some changes fire no trigger."""
    slices_after: int = 2
    """A table whose read has given way to so many migrations is read in slices of `slice_pages`."""
    slice_pages: int = 256
    copy_chunk_bytes: int = 4 << 20


DEFAULT_LIMITS = Limits()


@cache
def _statements(file: str) -> dict[str, str]:
    text = files("incdb.sql").joinpath(f"{file}.sql").read_text(encoding="utf-8")
    _, *parts = re.split(r"^-- name: (\w+)\n", text, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def statement(name: str) -> str:
    """The text under `-- name: prune` in `sql/store/store.sql`, for the name `store/store.prune`."""
    file, _, label = name.partition(".")
    return _statements(file)[label].strip().removesuffix(";")


def compose(label: str, /, *parts: object, **named: object) -> sql.Composed:
    """A named statement with its holes filled."""
    return fill(statement(label), *parts, **named)


def fill(text: str, /, *parts: object, **named: object) -> sql.Composed:
    """SQL with its holes filled. What is not SQL already goes in as a literal."""
    return sql.SQL(text).format(
        *map(_as_part, parts), **{name: _as_part(part) for name, part in named.items()}
    )


class _Text(sql.Literal):
    """Without a connection libpq would quote it for the encoding of whichever one changed that last."""

    def as_bytes(self, context: AdaptContext | None = None) -> bytes:
        if context:
            return super().as_bytes(context)
        quoted = "'{}'".format(self._obj.replace("'", "''"))
        return (" E" + quoted.replace("\\", "\\\\") if "\\" in quoted else quoted).encode()


def _as_part(value: object) -> object:
    return _Text(value) if isinstance(value, str) else value


def commas(parts: Iterable[sql.Composable]) -> sql.Composed:
    return sql.SQL(", ").join(parts)


def digest(*names: str) -> str:
    """Short enough for an identifier, and the same after a restore."""
    return hashlib.sha256("\0".join(names).encode()).hexdigest()[:12]


class _CopyWriter(Writer):
    """Sends no faster than the server takes, and reads meanwhile.

    The driver's own writer queues any amount, and does not read while it waits. A server that cannot send its
    notices stops reading too, and then each would wait for the other.
    """

    def __init__(self, connection: psycopg.Connection[Any], socket: selectors.BaseSelector) -> None:
        self._connection, self._pgconn, self._socket = connection, connection.pgconn, socket
        socket.register(self._pgconn.socket, selectors.EVENT_READ | selectors.EVENT_WRITE)

    def write(self, data: Buffer) -> None:
        for at in range(0, len(data), SEND_BYTES):
            self._pgconn.put_copy_data(memoryview(data)[at : at + SEND_BYTES])
            self._wait_while(self._pgconn.flush)

    def finish(self, exc: BaseException | None = None) -> None:
        self._pgconn.put_copy_end(b"The client has stopped." if exc else None)
        self._wait_while(self._pgconn.flush)
        self._socket.modify(self._pgconn.socket, selectors.EVENT_READ)
        self._wait_while(self._pgconn.is_busy)
        with suppress(psycopg.Error) if exc else nullcontext():
            _raise_copy_error(self._connection)

    def _wait_while(self, unfinished: Callable[[], int]) -> None:
        while unfinished():
            self._socket.select()
            self._pgconn.consume_input()


def _raise_copy_error(connection: psycopg.Connection[Any]) -> None:
    for result in list(iter(connection.pgconn.get_result, None)):
        if result.status != ExecStatus.COMMAND_OK:
            raise error_from_result(result, connection.info.encoding)


class Database:
    """One connection and the schema of one model.

    The connection is opened on first use, after a loss and after a fork. Threads get it one at a time.
    """

    def __init__(self, url: str, schema: str, limits: Limits = DEFAULT_LIMITS) -> None:
        if not 0 < len(schema.encode()) <= MAX_NAME_BYTES:
            raise UsageError(f"A model's name has 1 to {MAX_NAME_BYTES} bytes. Choose another with --model.")
        self.url = urls.for_libpq(url)
        self.schema = schema
        self.limits = limits
        self._options = {**NETWORK_TIMEOUTS, **urls.options(self.url)}
        self._begin = compose("postgres/database.begin", sql.Identifier(schema)).as_string()
        self._version = compose("postgres/database.version", sql.Identifier(schema)).as_string()
        self._start_unconnected()
        _DATABASES.add(self)

    def _start_unconnected(self) -> None:
        """A child of a fork must not even close its parent's connection, and psycopg does not."""
        self._connection: psycopg.Connection[Any] | None = None
        self._lock = threading.RLock()
        self._in_transaction = False

    @property
    def connection(self) -> psycopg.Connection[Any]:
        if self._connection is None or self._connection.closed:
            if self._in_transaction:
                raise ConnectionLost("The connection to PostgreSQL was lost, and its snapshot with it.")
            try:
                self._connection = psycopg.connect(
                    make_conninfo(**self._options),
                    autocommit=True,
                    prepare_threshold=None,
                    cursor_factory=psycopg.RawCursor,
                    row_factory=namedtuple_row,
                    client_encoding="utf8",
                    fallback_application_name="incdb",
                )
            except psycopg.OperationalError as error:
                raise ConnectionLost(
                    f"Cannot connect to PostgreSQL: {describe(error)} Check --db."
                ) from error
            except UnicodeError:
                raise UsageError("The database's host is not a host name. Check --db.") from None
        return self._connection

    def close(self) -> None:
        with self.exclusively():
            if self._connection is not None:
                self._connection.close()

    def cancel(self) -> None:
        """From another thread, end the statement that is running, if one is."""
        if (connection := self._connection) is not None:
            with suppress(psycopg.Error):
                connection.cancel_safe(timeout=self.limits.thread_wait_seconds)

    def execute(
        self, query: str | sql.Composed, params: Sequence[object] | None = None
    ) -> psycopg.Cursor[Any]:
        return self.connection.execute(query, params)

    def run(self, name: str, *params: object) -> psycopg.Cursor[Any]:
        """Execute a named statement. Its rows are named tuples."""
        return self.execute(statement(name), params or None)

    def value(self, query: str | sql.Composed, *params: object) -> Any:
        """The first column of the query's first row, or None if it has no row."""
        row = self.execute(query, params or None).fetchone()
        return row and row[0]

    def copy_out(self, query: str | sql.Composed) -> Iterator[bytearray]:
        """Run a `COPY ... TO STDOUT`, and yield its output in chunks that end between rows."""
        chunk, pgconn = bytearray(), self.connection.pgconn
        with self.connection.cursor().copy(query), selectors.DefaultSelector() as socket:
            socket.register(pgconn.socket, selectors.EVENT_READ)
            # Straight from libpq, since psycopg's own loop costs more for a row than the server does.
            while True:
                size, row = pgconn.get_copy_data(1)
                if size > 0:
                    chunk += row
                elif size < 0:
                    break
                elif len(chunk) >= self.limits.copy_chunk_bytes:
                    yield chunk
                    chunk = bytearray()
                else:
                    socket.select()
                    pgconn.consume_input()
            _raise_copy_error(self.connection)
        yield chunk

    def copy_in(self, query: str | sql.Composed, chunks: Iterable[Any]) -> None:
        """Run a `COPY ... FROM STDIN` on these buffers, no faster than the server takes them."""
        with (
            selectors.DefaultSelector() as socket,
            self.connection.cursor().copy(query, writer=_CopyWriter(self.connection, socket)) as copy,
        ):
            for chunk in chunks:
                copy.write(memoryview(chunk))

    @contextmanager
    def exclusively(self) -> Iterator[None]:
        """Keep other threads away. The wait for one is limited, since it may be waiting for this one."""
        lock = self._lock
        if not lock.acquire(timeout=self.limits.thread_wait_seconds):
            raise UsageError("Another thread keeps this model busy. Give each its own `incdb.connect()`.")
        try:
            yield
        finally:
            lock.release()

    def transaction(self, opening: str = "") -> AbstractContextManager[None]:
        """A REPEATABLE READ transaction in the model's schema, which begins with the statements given.

        Its snapshot is taken by its first query. The server's errors leave it as `incdb.Error`. Inside
        another transaction it is a savepoint, and so can have no opening.
        """
        return self._transaction(opening, checked=False)

    def model(self, opening: str = "") -> AbstractContextManager[None]:
        """A transaction on a model that exists and has this program's version."""
        return self._transaction(opening, checked=True)

    @contextmanager
    def _transaction(self, opening: str, checked: bool) -> Iterator[None]:
        with self.exclusively():
            if opening and self._in_transaction:
                raise UsageError("Only questions and status() can run inside snapshot(). Do this after it.")
            connection = self.connection
            begin = "" if self._in_transaction else f"{self._begin}; {opening}"
            try:
                with self._outermost() if begin else self.savepoint():
                    if checked:
                        self._check_version(begin)
                    elif begin:
                        self.execute(begin)
                    yield
            except psycopg.Error as error:
                if connection.closed:
                    raise ConnectionLost(
                        f"The connection to PostgreSQL was lost: {describe(error)}"
                    ) from error
                raise Error(describe(error)) from error

    @contextmanager
    def _outermost(self) -> Iterator[None]:
        connection, process = self.connection, os.getpid()
        self._in_transaction = True
        try:
            yield
            if os.getpid() == process:
                connection.execute("COMMIT")
        finally:
            self._in_transaction = False
            if os.getpid() == process:
                self._abandon(connection, "ROLLBACK")

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """A read-only transaction on the model, or a savepoint in the transaction that is open."""
        with (
            self.exclusively(),
            self.transaction() if self._in_transaction else self.model(statement("postgres/database.asking")),
        ):
            yield

    @contextmanager
    def savepoint(self, *, keep: bool = True) -> Iterator[None]:
        """A part of a transaction that an exception undoes. The server's errors leave it as they are.

        Without `keep` it is undone in any case, with the locks and settings that it took.
        """
        connection, undo = self.connection, "ROLLBACK TO SAVEPOINT part; RELEASE SAVEPOINT part"
        self.execute("SAVEPOINT part")
        try:
            yield
        except BaseException:
            self._abandon(connection, undo)
            raise
        self.execute("RELEASE SAVEPOINT part" if keep else undo)

    def _check_version(self, begin: str) -> None:
        """Runs the statements that begin the transaction in the same round trip."""
        try:
            found = self.execute(f"{begin}; {self._version}").set_result(-1).fetchall()[0]
        except (psycopg.errors.UndefinedTable, psycopg.errors.InvalidSchemaName):
            raise NoModel(
                f"There is no model {self.schema!r} in this database. Create it with `incdb attach` or"
                " `incdb load`, or name another with --model."
            ) from None
        except psycopg.errors.InsufficientPrivilege as error:
            raise Forbidden(
                f"This role may not do that with the model {self.schema!r}: {describe(error)}"
                " Its owner can allow it with `incdb grant`."
            ) from None
        try:
            version.check(self.schema, found)
        except Error as error:
            raise OtherVersion(str(error)) from None

    def turn(self, then: str = "") -> AbstractContextManager[None]:
        """A transaction in which no other worker writes the model. Readers and sales go on.

        The statements in `then` run once it is this worker's turn, before the snapshot is taken.
        """
        return self.model(f"{self.take_turn}; {then}")

    @property
    def take_turn(self) -> str:
        """The statements that wait for this worker's turn."""
        wait = compose("postgres/database.take_turn", sql.Identifier(self.schema))
        opening = f"{self.patience}; {wait.as_string()}"
        # Items travel as the server's own bytes, so that their byte order is its "C" order.
        encoding = self.connection.info.parameter_status("server_encoding")
        if encoding not in ("UTF8", "SQL_ASCII"):
            opening += f"; SET LOCAL client_encoding = {encoding}"
        return opening

    @property
    def patience(self) -> str:
        """The statements that lift the role's timeouts for the rest of a transaction."""
        newer = self.connection.info.server_version >= 170000
        return statement("postgres/database.patience") + "; SET LOCAL transaction_timeout = 0" * newer

    @staticmethod
    def _abandon(connection: psycopg.Connection[Any], rollback: str) -> None:
        status = connection.info.transaction_status
        if status == TransactionStatus.ACTIVE:
            connection.close()
        elif status != TransactionStatus.IDLE:
            with suppress(psycopg.Error):
                connection.execute(rollback)


_DATABASES: weakref.WeakSet[Database] = weakref.WeakSet()


def _after_fork() -> None:
    for db in _DATABASES:
        db._start_unconnected()


os.register_at_fork(after_in_child=_after_fork)


def describe(error: psycopg.Error) -> str:
    """The server's complaint and its hint, as sentences on one line."""
    parts = (error.diag.message_primary or str(error), error.diag.message_hint)
    sentences = (" ".join(part.split()) for part in parts if part)
    return " ".join(text if text.endswith((".", "?")) else f"{text}." for text in sentences)
