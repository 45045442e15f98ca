"""What all questions share: a snapshot, a call of an SQL function, and names for its items.

`top` keeps the first rows. `names=True` adds a column of product names for each column of items.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from psycopg import sql
from psycopg.pq import TransactionStatus
from psycopg.rows import tuple_row

from incdb.errors import Error
from incdb.postgres.database import Database, compose, describe
from incdb.query.rows import Items, Rows, refusals, texts

READ_ONLY = "SET TRANSACTION READ ONLY; SET LOCAL jit = off"


class Asking:
    db: Database

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Answer every question inside as of one knowledge date. A refused one does not end it."""
        connection = self.db.connection
        inside = connection.info.transaction_status != TransactionStatus.IDLE
        with connection.transaction() if inside else self.db.model(READ_ONLY), refusals():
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

    def _ask(
        self, name: str, function: sql.Composed, *params: object, names: bool = False, **parts: sql.Composable
    ) -> Rows:
        query = compose(name, call=function, **parts)
        with self.snapshot():
            cursor = self.db.connection.cursor(row_factory=tuple_row, binary=True).execute(query, params)
            rows = Rows([column.name for column in cursor.description or ()], cursor.fetchall())
            if names:
                items = rows.items()
                rows = rows.named(dict(zip(items, self.names(items), strict=True)))
        return rows
