"""What all questions share: a snapshot, a call of an SQL function, and names for its items.

`top` keeps the first rows. `names=True` adds a column of product names for each column of products.
"""

import secrets
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import psycopg
from psycopg import sql
from psycopg.rows import tuple_row

from incdb.errors import Error
from incdb.postgres.database import Database, compose, describe
from incdb.query.rows import Items, Rows, refusals, texts

BATCH_ROWS = 10_000

Batches = Generator[Rows, None, None]

_unread: ContextVar[list[Batches] | None] = ContextVar("unread", default=None)
"""Set by `batches`: a question then returns its first batch only, and leaves the others here."""


class Asking:
    db: Database

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Answer every question inside as of one knowledge date. A refused one does not end it."""
        with self.db.snapshot(), refusals():
            try:
                yield
            except psycopg.errors.InsufficientPrivilege as error:
                raise Error(
                    f"This role may not ask that: {describe(error)} What shows single baskets needs"
                    " `incdb grant ROLE --baskets`."
                ) from error

    def names(self, items: Items) -> list[str]:
        """The items' names, in the same order."""
        with self.snapshot():
            return list(self.db.run("query/asking.names", texts(items)).fetchall()[0].names)

    def batches(self, question: Callable[..., Rows], /, *arguments: Any, **options: Any) -> Batches:
        """A large answer in parts, as in `model.batches(model.rules, 0.001, names=True)`.

        There is always a first part, which may be empty. Read to the end, or close the iterator.
        """
        with self.snapshot():
            unread: list[Batches] = []
            token = _unread.set(unread)
            try:
                first = question(*arguments, **options)
            finally:
                _unread.reset(token)
            try:
                yield first
                for rest in unread:
                    yield from rest
            finally:
                for rest in unread:
                    rest.close()

    def _ask(
        self,
        name: str,
        function: sql.Composed,
        *params: object,
        names: bool = False,
        categories: Collection[str] = (),
        **parts: sql.Composable,
    ) -> Rows:
        """Run a named statement around a call. The columns in `categories` get no names."""
        query = compose(name, call=function, **parts)
        unread = _unread.get()
        with self.snapshot():
            batches = self._read(query, params, names, categories, on_server=unread is not None)
            rows = next(batches)
            if unread is None:
                for batch in batches:
                    rows += batch
            else:
                unread.append(batches)
        return rows

    def _read(
        self,
        query: sql.Composed,
        params: tuple[object, ...],
        names: bool,
        categories: Collection[str],
        on_server: bool,
    ) -> Batches:
        connection = self.db.connection
        cursor: psycopg.Cursor[Any] = (
            psycopg.RawServerCursor(connection, f"incdb_{secrets.token_hex(4)}", row_factory=tuple_row)
            if on_server
            else connection.cursor(row_factory=tuple_row)
        )
        known: dict[str, str] = {}
        with cursor:
            columns = [column.name for column in cursor.execute(query, params, binary=True).description or ()]
            while True:
                rows = Rows(columns, cursor.fetchmany(BATCH_ROWS))
                if names and (new := [item for item in rows.items(categories) if item not in known]):
                    known.update(zip(new, self.names(new), strict=True))
                yield (rows.named(known, categories) if names else rows).arranged()
                if len(rows) < BATCH_ROWS:
                    return
