"""Saved views: thresholds under a name, in the model's schema.

A saved view only calls one of the model's functions, and keeps its columns when an upgrade replaces that.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from psycopg import errors, sql

from incdb.errors import Error, UsageError
from incdb.postgres import rights
from incdb.postgres.database import MAX_NAME_BYTES, Database, compose, digest, statement
from incdb.query.asking import Asking
from incdb.query.rows import Rows, call, number, refusals

SUPPORT = ("min_support", "min_count")
THRESHOLDS = {
    "rules": (*SUPPORT, "min_confidence", "min_lift", "containing", "max_consequent", "redundant"),
    "negative_rules": ("min_support", "min_confidence", "min_lift"),
    "frequent_itemsets": (*SUPPORT, "max_length"),
    "closed_itemsets": SUPPORT,
    "maximal_itemsets": SUPPORT,
}


class SavedViews(Asking):
    def create_view(
        self, name: str, *, materialized: bool = False, of: str = "rules", **thresholds: Any
    ) -> None:
        """Save thresholds as a view in the model's schema: live, or a snapshot."""
        create(self.db, name, materialized, of, thresholds)

    def refresh_view(self, name: str) -> None:
        """Renew a snapshot. Its readers go on meanwhile."""
        refresh(self.db, name)

    def drop_view(self, name: str) -> None:
        drop(self.db, name)

    def views(self) -> Rows:
        """The saved views."""
        with self.snapshot():
            return Rows(
                ("name", "materialized", "definition"), self.db.run("admin/views.saved", self.db.schema)
            )


def create(db: Database, name: str, materialized: bool, of: str, thresholds: dict[str, Any]) -> None:
    if not 0 < len(name.encode()) <= MAX_NAME_BYTES:
        raise UsageError(f"A view's name has 1 to {MAX_NAME_BYTES} bytes. Choose another.")
    rows = _rows(of, {key: value for key, value in thresholds.items() if value is not None})
    kind, arrays = ("rules", "antecedent, consequent") if of.endswith("rules") else ("itemsets", "items")
    definition = rows.as_string(db.connection)
    with _as_owner(db), rights.new_objects(db):
        try:
            db.execute(
                compose(
                    "admin/views.snapshot" if materialized else "admin/views.live",
                    **_relations(name),
                    rows=rows,
                    comment=f"A saved view of {definition}.",
                    order=sql.SQL(statement(f"admin/views.order_of_{kind}")),
                    arrays=sql.SQL(arrays),
                )
            )
        except (errors.DuplicateTable, errors.DuplicateObject, errors.UniqueViolation):
            raise Error(
                f"The name {name!r} is taken in the model's schema. Choose another, or remove a saved view"
                " with `incdb view drop`."
            ) from None
        db.run("admin/views.record", "table" if materialized else "view", name, definition)


def refresh(db: Database, name: str) -> None:
    with _as_owner(db):
        if not _saved(db, name).materialized:
            raise Error(f"The view {name!r} is live, so it is always as fresh as the model: `incdb refresh`.")
        db.execute(db.patience)
        db.execute(compose("admin/views.refresh", **_relations(name)))


def drop(db: Database, name: str) -> None:
    with _as_owner(db):
        label = "admin/views.drop_snapshot" if _saved(db, name).materialized else "admin/views.drop_live"
        try:
            db.execute(compose(label, **_relations(name)))
        except errors.DependentObjectsStillExist as error:
            raise Error(
                f"The view {name!r} is in use: {error.diag.message_detail}. Drop that first."
            ) from None
        db.run("admin/views.forget", [name, _source(name)])


def _source(name: str) -> str:
    """The view from which a snapshot is renewed."""
    return f"snapshot_{digest(name)}"


def _relations(name: str) -> dict[str, sql.Identifier]:
    return {"name": sql.Identifier(name), "source": sql.Identifier(_source(name))}


def _rows(of: str, thresholds: dict[str, Any]) -> sql.Composed:
    if of not in THRESHOLDS:
        raise UsageError(f"A view is of {', '.join(THRESHOLDS)}; not {of!r}.")
    if unknown := sorted(thresholds.keys() - THRESHOLDS[of]):
        raise UsageError(f"A view of {of} takes {', '.join(THRESHOLDS[of])}; not {unknown[0]}.")
    min_lift = number("min_lift", thresholds.pop("min_lift", None))
    function = call(of, **thresholds)
    return function if min_lift is None else compose("admin/views.with_lift", function, min_lift)


def _saved(db: Database, name: str) -> Any:
    for view in db.run("admin/views.saved", db.schema):
        if view.name == name:
            return view
    raise Error(f"There is no saved view {name!r}. `incdb view list` shows those there are.")


@contextmanager
def _as_owner(db: Database) -> Iterator[None]:
    # A refresh that waited for another must see the rows which that one wrote.
    with db.model("SET TRANSACTION ISOLATION LEVEL READ COMMITTED"), refusals(), rights.as_owner(db, "view"):
        db.run("admin/schema.wait_briefly")
        yield
