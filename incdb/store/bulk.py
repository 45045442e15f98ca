"""Writing many rows at once."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

from psycopg.errors import LockNotAvailable

from incdb.mining.compiled import Array
from incdb.postgres.database import Database, statement
from incdb.store import wire


def copy(db: Database, name: str, buffers: Iterable[Array]) -> None:
    db.copy_in(statement(name), chain([wire.HEADER], buffers, [wire.TRAILER]))


class DeferredIndexes:
    """An index is several times quicker to build than to grow, so a first build makes its indexes last."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._definitions: dict[str, list[str]] = defaultdict(list)

    def drop(self) -> None:
        """This locks readers out until the commit. It does nothing if one is in, or for a mere worker."""
        if not (indexes := self._db.run("store/store.indexes").fetchall()):
            return
        try:
            self._db.run("store/store.lock_out")
        except LockNotAvailable:
            self._db.run("postgres/database.forget_try")
            return
        self._db.execute(";".join(index.dropping for index in indexes))
        for index in indexes:
            self._definitions[index.relname].append(index.creating)

    def build(self, table: str) -> None:
        if definitions := self._definitions.pop(table, None):
            self._db.execute(";".join(definitions))
