"""The connection to one model: its transactions, and the named statements in `sql/`.

Nothing here outlives a transaction (no prepared statement, session setting or advisory lock), so a
transaction-mode pooler can sit in between. Statements name the model's objects bare and find them
through `search_path`; parameters are `$1`, `$2`, so a `%` in a user's name is never special.
"""

import hashlib
import re
import selectors
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from importlib.resources import files
from typing import Any

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.pq import TransactionStatus
from psycopg.rows import namedtuple_row

from incdb.errors import ConnectionLost, Error, NoModel, UsageError

SCHEMA_VERSION = "0002"
MAX_NAME_BYTES = 63
COPY_CHUNK_BYTES = 4 << 20
SEND_BYTES = 128 << 10
# Without these, a cut network would hold a worker for the two hours that most systems allow.
PATIENCE = {"connect_timeout": 30, "keepalives_idle": 30, "keepalives_interval": 10, "keepalives_count": 3}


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
    """A named statement with its holes filled. What is not SQL already goes in as a literal."""
    return sql.SQL(statement(label)).format(*parts, **named)


def commas(parts: Iterable[sql.Composable]) -> sql.Composed:
    return sql.SQL(", ").join(parts)


def digest(*names: str) -> str:
    """Short enough for an identifier, and the same after a restore."""
    return hashlib.sha256("\0".join(names).encode()).hexdigest()[:12]


def _parse(url: str) -> dict[str, Any]:
    """A URL's options. libpq's own complaints would quote a password, or a part of it taken for the host."""
    with suppress(psycopg.ProgrammingError):
        options = conninfo_to_dict(url)
        host, port, name = (str(options.get(key, "")) for key in ("host", "port", "dbname"))
        stray_at = "://" in url and "@" in host[1:] + name and "%40" not in url.rpartition("/")[2]
        if not stray_at and re.fullmatch(r"[\d,]*", port):
            return options
    raise UsageError(
        "The database URL cannot be read. Write it as postgresql://user:password@host/name, with any @ or /"
        " in the password percent-encoded, or as key=value pairs."
    )


class Database:
    """One connection, opened on first use and again after a loss, and the schema of one model."""

    def __init__(self, url: str, schema: str) -> None:
        if not 0 < len(schema.encode()) <= MAX_NAME_BYTES:
            raise UsageError(f"A model's name has 1 to {MAX_NAME_BYTES} bytes. Choose another with --model.")
        self.url = re.sub(r"^postgres(ql)?\+\w+://", "postgresql://", url)
        self.schema = schema
        self._connection: psycopg.Connection[Any] | None = None
        self._options = {**PATIENCE, **_parse(self.url)}

    @property
    def connection(self) -> psycopg.Connection[Any]:
        if self._connection is None or self._connection.closed:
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
        return self._connection

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()

    def execute(
        self, query: str | sql.Composed, params: Sequence[object] | None = None
    ) -> psycopg.Cursor[Any]:
        return self.connection.execute(query, params)

    def run(self, name: str, *params: object) -> psycopg.Cursor[Any]:
        """Execute a named statement. Its rows are named tuples."""
        return self.execute(statement(name), params or None)

    def copy_out(self, query: str | sql.Composed) -> Iterator[bytearray]:
        """Run a `COPY ... TO STDOUT`, and yield its output in chunks that end between rows."""
        chunk = bytearray()
        with self.connection.cursor().copy(query) as copy:
            for row in copy:
                chunk += row
                if len(chunk) >= COPY_CHUNK_BYTES:
                    yield chunk
                    chunk = bytearray()
        yield chunk

    def copy_in(self, query: str | sql.Composed, chunks: Iterable[Any]) -> None:
        """Run a `COPY ... FROM STDIN` on these buffers, no faster than the server takes them."""
        pgconn = self.connection.pgconn
        with self.connection.cursor().copy(query) as copy, selectors.DefaultSelector() as socket:
            socket.register(pgconn.socket, selectors.EVENT_WRITE)
            for chunk in chunks:
                for at in range(0, len(chunk), SEND_BYTES):
                    copy.write(memoryview(chunk)[at : at + SEND_BYTES])
                    # libpq would queue any amount, and shift the whole queue after each send.
                    while pgconn.flush():
                        socket.select()

    @contextmanager
    def transaction(self, opening: str = "") -> Iterator[None]:
        """A REPEATABLE READ transaction in the model's schema, which begins with the statements given.

        Its snapshot is taken by its first query. The server's errors leave it as `incdb.Error`.
        """
        connection = self.connection
        try:
            connection.execute(
                sql.SQL(
                    "BEGIN ISOLATION LEVEL REPEATABLE READ; SET LOCAL search_path = {}, pg_temp; {}"
                ).format(sql.Identifier(self.schema), sql.SQL(opening))
            )
            yield
            connection.execute("COMMIT")
        except psycopg.Error as error:
            if connection.closed:
                raise ConnectionLost(f"The connection to PostgreSQL was lost: {describe(error)}") from error
            raise Error(describe(error)) from error
        finally:
            self._abandon(connection, "ROLLBACK")

    @contextmanager
    def savepoint(self, *, keep: bool = True) -> Iterator[None]:
        """A part of a transaction that an exception undoes. The server's errors leave it as they are.

        Without `keep` it is undone in any case, with the locks and settings that it took.
        """
        connection = self.connection
        self.run("postgres/database.savepoint")
        try:
            yield
        except BaseException:
            self._abandon(connection, statement("postgres/database.undo"))
            raise
        self.run("postgres/database.keep" if keep else "postgres/database.undo")

    @contextmanager
    def model(self, opening: str = "") -> Iterator[None]:
        """A transaction on a model that exists and has this program's version."""
        with self.transaction():
            version = compose("postgres/database.version", sql.SQL(opening), sql.Identifier(self.schema))
            try:
                found = self.execute(version).set_result(-1).fetchall()[0].version_num
            except (psycopg.errors.UndefinedTable, psycopg.errors.InvalidSchemaName):
                raise NoModel(
                    f"There is no model {self.schema!r} in this database. Create it with `incdb attach` or"
                    " `incdb load`, or name another with --model."
                ) from None
            except psycopg.errors.InsufficientPrivilege as error:
                raise Error(
                    f"This role may not do that with the model {self.schema!r}: {describe(error)}"
                    " Its owner can allow it with `incdb grant`."
                ) from None
            if found > SCHEMA_VERSION:
                raise Error(f"A newer incdb made the model {self.schema!r}. Install that version of incdb.")
            if found < SCHEMA_VERSION:
                raise Error(f"An older incdb made the model {self.schema!r}. Run `incdb upgrade`.")
            yield

    def turn(self, then: str = "") -> AbstractContextManager[None]:
        """A transaction in which no other worker writes the model. Readers and tills go on.

        The statements in `then` run once it is this worker's turn, before the snapshot is taken.
        """
        opening = self.take_turn
        # Items travel as the server's own bytes, so that their byte order is its "C" order.
        encoding = self.connection.info.parameter_status("server_encoding")
        if encoding not in ("UTF8", "SQL_ASCII"):
            opening += f"; SET LOCAL client_encoding = {encoding}"
        return self.model(f"{opening}; {then}")

    @property
    def take_turn(self) -> str:
        """The statements that wait for this worker's turn."""
        wait = compose("postgres/database.take_turn", sql.Identifier(self.schema))
        return f"{self.patience}; {wait.as_string()}"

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


def describe(error: psycopg.Error) -> str:
    """The server's complaint and its hint, as sentences on one line."""
    parts = (error.diag.message_primary or str(error), error.diag.message_hint)
    sentences = (" ".join(part.split()) for part in parts if part)
    return " ".join(text if text.endswith((".", "?")) else f"{text}." for text in sentences)
