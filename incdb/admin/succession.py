"""Passes the grants and comments of a model's objects on to those that an upgrade puts in their place."""

from typing import Any

from psycopg import sql

from incdb.admin.labels import Labels
from incdb.postgres import record, rights
from incdb.postgres.database import Database


class Succession:
    """Made while the old objects are still there."""

    def __init__(self, db: Database, objects: list[Any]) -> None:
        self._db = db
        self.levels = rights.levels(db)
        usable = [found for found in objects if found.target and found.level]
        self._old = [(found, self._users_labels(found)) for found in usable]
        granted = {role for found in usable if not found.open_by_default for role in found.grantees}
        self._granted_by_hand = granted - {role for role, _ in self.levels}

    def hand_down(self) -> None:
        """Each new object succeeds the old one of its name, whatever its arguments."""
        by_name = {_name(old): (old, labels) for old, labels in self._old}
        by_signature = {(old.kind, old.name): (old, labels) for old, labels in self._old}
        objects = record.objects(self._db)
        for new in objects:
            predecessor = by_signature.get((new.kind, new.name)) or by_name.get(_name(new))
            if predecessor and predecessor[0].oid != new.oid:
                old, labels = predecessor
                # Where the level has changed, the old grants would give too much or too little.
                labels.put_on(self._db, new, with_grants=old.level == new.level)
        # A view that was granted by hand may call other functions than before. `in_place` has its owner's
        # rights, but only to tell such a view which way to read the store.
        helpers = [found for found in objects if found.lends_nothing or found.name == "_in_place()"]
        for role in self._granted_by_hand:
            self._db.execute(sql.SQL("; ").join(rights.grants(helpers, sql.SQL(role), rights.READER)))

    def _users_labels(self, found: Any) -> Labels:
        labels = Labels.read(self._db, found)
        if found.open_by_default:
            labels.grants = []  # A restore without privileges left it so, and not anybody's choice.
        if not found.recommented:
            labels.comments = [comment for comment in labels.comments if comment["column"]]
        return labels


def _name(found: Any) -> tuple[str, str]:
    return found.kind, found.name.partition("(")[0]
