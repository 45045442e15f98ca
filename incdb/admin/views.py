"""Saved views: thresholds under a name, in the model's schema.

A saved view only calls one of the model's functions, and keeps its columns when an upgrade replaces that.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from psycopg import errors, sql

from incdb.admin.snapshots import Snapshot
from incdb.capture import locks
from incdb.errors import Error, UsageError, check_choice
from incdb.postgres import rights
from incdb.postgres.database import MAX_NAME_BYTES, Database, compose
from incdb.query.asking import Asking, refusals
from incdb.query.questions import QUESTIONS
from incdb.query.rows import Rows

SAVABLE = {name: question.as_saved() for name, question in QUESTIONS.items() if question.savable}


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
    check_choice("A view's `of`", of, tuple(SAVABLE))
    rows = SAVABLE[of].rows(SAVABLE[of].checked(thresholds))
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
