"""`incdb upgrade`: drop the views and functions, migrate the tables, and install this program's."""

import logging
from typing import Any

from psycopg import errors, sql

from incdb.admin import attach, dependents, schema, views
from incdb.admin.labels import Labels
from incdb.admin.locking import LockOrder
from incdb.capture import locks, repair
from incdb.capture.definition import Definition, Unfollowable
from incdb.errors import Error
from incdb.postgres import record, rights, version
from incdb.postgres.database import Database, commas, compose, describe


def upgrade(db: Database) -> bool:
    """All or nothing. False if the model was as this program would install it."""
    with db.transaction():
        rights.owner(db, "upgrade")
    order = LockOrder()
    upgraded = locks.patiently("the model", lambda: _attempt(db, order))
    # A new version may have new triggers, which a mere worker could not install.
    with db.model():
        definition = Definition.read(db)
    try:
        repair.renew(db, definition)
    except Unfollowable as error:
        logging.getLogger("incdb").warning("%s", error)
    return upgraded


def _attempt(db: Database, order: LockOrder) -> bool:
    with db.transaction(db.take_turn):
        found = schema.take_over(db)
        objects = record.objects(db)
        scripted = sum(each.scripted for each in objects)
        if not (
            version.difference(db.schema, found) or db.run("admin/upgrade.is_incomplete", scripted).rowcount
        ):
            return False
        try:
            _replace(db, objects, order, migrate=found.version_num != version.FORMAT)
        except errors.DependentObjectsStillExist as error:
            users = "; ".join((error.diag.message_detail or "").splitlines())
            raise Error(
                f"The upgrade changed nothing, since it cannot carry these over: {users}. Drop or change"
                " them, and run `incdb upgrade` again."
            ) from None
        except (errors.DuplicateTable, errors.DuplicateFunction, errors.DuplicateObject) as error:
            raise Error(
                f"The upgrade changed nothing, since it needs a name that is taken: {describe(error)} Rename"
                " or drop that in the model's schema, and run `incdb upgrade` again."
            ) from None
    return True


def _replace(db: Database, objects: list[Any], order: LockOrder, *, migrate: bool) -> None:
    scripted = [found for found in objects if found.scripted]
    tables = [found for found in objects if migrate and found.kind == "table" and found.saved_as is None]
    labelled = [(found, _users_labels(db, found)) for found in (*scripted, *tables) if found.target]
    if tables:
        db.execute(compose("admin/upgrade.evict_autovacuum", commas(sql.SQL(t.identity) for t in tables)))
        db.run("admin/schema.wait_briefly")
    levels, snapshots = rights.levels(db), views.snapshots(db)
    affected = dependents.find(db, scripted, tables)
    # Every command reads the version first. Sales write the log, so no migration may touch that.
    gate = [found.oid for found in objects if found.name == "incdb_version"]
    saved = [found.oid for found in objects if found.saved_as is not None]
    order.lock(
        db, gate + saved + affected.relations + [found.oid for found in tables if found.name != "change"]
    )
    for snapshot in snapshots:
        snapshot.drop_policy()
    with dependents.dropping(db, scripted, affected):
        with rights.as_owner(db, "upgrade"), rights.new_objects(db, levels):
            db.run("admin/upgrade.forget_scripted")
            if migrate:
                schema.migrate(db)
            schema.install(db)
            attach.reapply(db)
        _hand_down(db, labelled)
        _share_helpers(db, objects, levels)
    for snapshot in snapshots:
        snapshot.add_policy()


def _users_labels(db: Database, found: Any) -> Labels:
    labels = Labels.read(db, found)
    if found.open_by_default:
        labels.grants = []  # A restore without privileges left it so, and nobody's choice.
    if not found.recommented:
        labels.comments = [comment for comment in labels.comments if comment["column"]]
    return labels


def _hand_down(db: Database, labelled: list[tuple[Any, Labels]]) -> None:
    """Each new object takes the grants and comments of the old one with its name, whatever its arguments."""
    by_name = {(old.kind, old.name.partition("(")[0]): (old, labels) for old, labels in labelled}
    by_signature = {(old.kind, old.name): (old, labels) for old, labels in labelled}
    for new in record.objects(db):
        heir = by_signature.get((new.kind, new.name)) or by_name.get((new.kind, new.name.partition("(")[0]))
        if heir and heir[0].oid != new.oid:
            old, labels = heir
            # Where the level has changed, the old grants would give too much or too little.
            grants = labels.grants if old.level == new.level else Labels.read(db, new).grants
            Labels(grants, labels.comments, labels.columns).put_on(db, new)


def _share_helpers(db: Database, old: list[Any], levels: list[Any]) -> None:
    """A role that was granted a view by hand needs the functions which that view calls now."""
    granted = {role for found in old if found.level and not found.open_by_default for role in found.grantees}
    helpers = [found for found in record.objects(db) if found.lends_nothing]
    for role in granted - {role for role, _ in levels}:
        db.execute(sql.SQL("; ").join(rights.grants(helpers, sql.SQL(role), rights.READER)))
