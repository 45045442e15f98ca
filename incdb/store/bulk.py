"""Writing many rows at once."""

from collections.abc import Iterable
from itertools import chain

from psycopg import sql
from psycopg.errors import LockNotAvailable

from incdb.mining.compiled import Array
from incdb.postgres.database import Database, commas, compose
from incdb.store import wire


def copy(db: Database, table: str, columns: Iterable[str], buffers: Iterable[Array]) -> None:
    query = compose("store/bulk.copy", sql.Identifier(table), commas(map(sql.Identifier, columns)))
    db.copy_in(query, chain([wire.HEADER], buffers, [wire.TRAILER]))


class DeferredIndexes:
    """An index is several times quicker to build than to grow, so a first build makes its indexes last."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._definitions: list[str] = []

    def drop(self) -> None:
        """This locks readers out until the commit. It does nothing if one is in, or for a mere worker."""
        if not (indexes := self._db.run("store/bulk.indexes").fetchall()):
            return
        try:
            with self._db.savepoint():
                self._db.run("store/bulk.lock_out")
        except LockNotAvailable:
            return
        self._db.execute(";".join(index.dropping for index in indexes))
        self._definitions = [index.creating for index in indexes]

    def build(self) -> None:
        if self._definitions:
            self._db.execute(";".join(self._definitions))
        self._definitions = []
