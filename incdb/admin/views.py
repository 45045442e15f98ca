"""Saved views: thresholds under a name, in the model's schema.

A saved view only calls one of the model's functions, and keeps its columns when an upgrade replaces that.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from psycopg import errors, sql

from incdb.admin.snapshots import Snapshot
from incdb.capture import locks
from incdb.errors import Error, UsageError
from incdb.postgres import rights
from incdb.postgres.database import MAX_NAME_BYTES, Database, compose
from incdb.query.asking import Asking
from incdb.query.rows import Rows, call, number, refusals

SUPPORT = ("min_support", "min_count")
THRESHOLDS = {
    "rules": (
        *SUPPORT,
        *("min_confidence", "min_lift", "containing", "max_consequent", "redundant"),
        *("consequent", "max_length", "level"),
    ),
    "negative_rules": ("min_support", "min_confidence", "min_lift"),
    "frequent_itemsets": (*SUPPORT, "max_length", "containing", "level"),
    "closed_itemsets": SUPPORT,
    "maximal_itemsets": SUPPORT,
    "generators": SUPPORT,
    "companions": ("top", "level"),
}


class SavedViews(Asking):
    def create_view(
        self, name: str, *, materialized: bool = False, of: str = "rules", **thresholds: Any
    ) -> None:
        """Save thresholds as a view in the model's schema: live, or a snapshot."""
        create(self.db, name, materialized, of, thresholds)

    def refresh_view(self, name: str) -> None:
        """Renew a snapshot. Its readers go on meanwhile."""
        locks.patiently(f"the view {name!r}", lambda: refresh(self.db, name))

    def drop_view(self, name: str) -> None:
        locks.patiently(f"the view {name!r}", lambda: drop(self.db, name))

    def views(self) -> Rows:
        """The saved views."""
        with self.snapshot():
            return Rows(("name", "materialized", "definition"), _all(self.db))


def create(db: Database, name: str, materialized: bool, of: str, thresholds: dict[str, Any]) -> None:
    if not 0 < len(name.encode()) <= MAX_NAME_BYTES:
        raise UsageError(f"A view's name has 1 to {MAX_NAME_BYTES} bytes. Choose another.")
    rows = _rows(of, {key: value for key, value in thresholds.items() if value is not None})
    with _as_owner(db), rights.new_objects(db):
        definition = rows.as_string(db.connection)
        try:
            # If the name is taken, this is undone with the rest.
            db.run("admin/views.forget", [name])
            db.run("admin/views.record", name, definition, materialized)
            if materialized:
                Snapshot(db, name, definition).create()
            else:
                comment = f"A saved view of {definition}."
                db.execute(compose("admin/views.live", name=sql.Identifier(name), rows=rows, comment=comment))
        except (errors.DuplicateTable, errors.DuplicateObject, errors.UniqueViolation):
            raise Error(
                f"The name {name!r} is taken in the model's schema. Choose another, or remove a saved view"
                " with `incdb view drop`."
            ) from None


def refresh(db: Database, name: str) -> None:
    with _as_owner(db):
        view = _saved(db, name)
        if not view.materialized:
            raise Error(f"The view {name!r} is live, so it is always as fresh as the model: `incdb refresh`.")
        Snapshot(db, name, view.definition).renew()


def drop(db: Database, name: str) -> None:
    with _as_owner(db):
        view = _saved(db, name)
        snapshot = Snapshot(db, name, view.definition)
        db.run("admin/schema.wait_briefly")
        try:
            if view.materialized:
                snapshot.drop()
            else:
                db.execute(sql.SQL("DROP VIEW {}").format(sql.Identifier(name)))
        except errors.DependentObjectsStillExist as error:
            raise Error(
                f"The view {name!r} is in use: {error.diag.message_detail}. Drop that first."
            ) from None
        db.run("admin/views.forget", [name, *snapshot.parts.values()])


def _rows(of: str, thresholds: dict[str, Any]) -> sql.Composed:
    if of not in THRESHOLDS:
        raise UsageError(f"A view is of {', '.join(THRESHOLDS)}; not {of!r}.")
    if unknown := sorted(thresholds.keys() - THRESHOLDS[of]):
        raise UsageError(f"A view of {of} takes {', '.join(THRESHOLDS[of])}; not {unknown[0]}.")
    min_lift = number("min_lift", thresholds.pop("min_lift", None))
    function = call(of, **thresholds)
    return function if min_lift is None else compose("admin/views.with_lift", function, min_lift)


def _all(db: Database) -> list[Any]:
    return db.run("admin/views.saved", db.schema).fetchall()


def _saved(db: Database, name: str) -> Any:
    for view in _all(db):
        if view.name == name:
            return view
    raise Error(f"There is no saved view {name!r}. `incdb view list` shows those there are.")


@contextmanager
def _as_owner(db: Database) -> Iterator[None]:
    # A renewal that waited for another must see the rows which that one wrote.
    opening = f"SET TRANSACTION ISOLATION LEVEL READ COMMITTED; {db.patience}"
    with db.model(opening), refusals(), rights.as_owner(db, "view"):
        yield
