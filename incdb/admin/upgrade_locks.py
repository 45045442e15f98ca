"""Locks all the relations that an upgrade replaces, while a storefront keeps reading them.

A reader that holds one of them and waits for another, which the upgrade holds, keeps the upgrade from its
next lock. Under steady readers that would happen at every try, unless the upgrade locks in the readers' own
order. That depends on what they ask, so it is learnt: a relation that could not be locked moves to the front.
"""

from dataclasses import dataclass, field
from typing import Any

from psycopg import errors, sql

from incdb.postgres.database import Database, commas, compose


@dataclass
class LockOrder:
    """Lasts from one try of the upgrade to the next."""

    first: list[int] = field(default_factory=list)

    def lock(self, db: Database, objects: list[Any], views: list[int], tables: list[Any]) -> None:
        """Of the model's `objects`, those that readers begin with; then the `views` and the `tables`."""
        # Sales write the log, so that is never locked, and no migration may alter it.
        tables = [found for found in tables if found.name != "change"]
        if tables:
            names = commas(sql.SQL(found.identity) for found in tables)
            db.execute(compose("admin/upgrade_locks.evict_autovacuum", names))
            db.run("admin/schema.wait_briefly")
        # Every command reads the version first, and nothing of the model's reads a saved view.
        outermost = [
            each.oid for each in objects if each.name == "incdb_version" or each.saved_as is not None
        ]
        self._take(db, [*outermost, *views, *(found.oid for found in tables)])

    def _take(self, db: Database, relations: list[int]) -> None:
        """Take exclusive locks on these OIDs, or raise `LockNotAvailable` and hold none."""
        commands = dict(db.run("admin/upgrade_locks.lock_commands", relations).fetchall())
        for tries_left in reversed(range(len(relations))):
            order = [oid for oid in dict.fromkeys([*self.first, *relations]) if oid in commands]
            try:
                with db.savepoint():
                    for oid in order:
                        db.execute(commands[oid])
                return
            except errors.LockNotAvailable:
                self.first = list(dict.fromkeys([oid, *order]))
                if oid == order[0] or not tries_left:
                    raise
