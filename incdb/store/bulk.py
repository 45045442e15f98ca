"""Writing many rows at once."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain

import numpy as np
from psycopg.errors import LockNotAvailable

from incdb.mining.compiled import Array
from incdb.postgres.database import Database, statement
from incdb.store import wire

Write = Callable[[], object]
"""A statement whose rows are encoded already. Encoding is done on a thread, while the server is writing."""


def copy(db: Database, table: str, columns: Iterable[str], buffers: Iterable[Array]) -> None:
    """The names are incdb's own, and need no quotes."""
    query = statement("store/bulk.copy").format(table, ", ".join(columns))
    db.copy_in(query, chain([wire.HEADER], buffers, [wire.TRAILER]))


def insertion(db: Database, table: str, level: int, **columns: wire.Column) -> Write:
    size = next(iter(columns.values()))[0].size
    columns["level"] = wire.numbers(np.full(size, level), ">i2")
    return partial(copy, db, table, columns, [wire.rows(len(columns), *columns.values())])


class DeferredIndexes:
    """An index is several times quicker to build than to grow, so a first build makes its indexes last."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._definitions: dict[str, list[str]] = {}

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
        for index in indexes:
            self._definitions.setdefault(index.relname, []).append(index.creating)

    def build(self, *tables: str) -> None:
        """Those of these tables, or all that are left."""
        if due := [
            each for table in tables or [*self._definitions] for each in self._definitions.pop(table, ())
        ]:
            self._db.execute(";".join(due))
