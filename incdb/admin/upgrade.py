"""`incdb upgrade`: drop the views and functions, migrate the tables, and install this program's."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from psycopg import errors, sql

from incdb.admin import attach, dependents, schema, snapshots
from incdb.admin.grants_and_comments import GrantsAndComments, carry_over
from incdb.admin.upgrade_locks import LockOrder
from incdb.capture import locks
from incdb.errors import Error
from incdb.postgres import record, rights, version
from incdb.postgres.database import Database, describe
from incdb.progress import progress


def upgrade(db: Database) -> bool:
    """All or nothing. False if the model was as this program would install it."""
    with db.transaction():
        rights.owner(db, "upgrade")
    order = LockOrder()
    with progress("Upgrading the model"):
        upgraded = locks.patiently("the model", lambda: _attempt(db, order))
    attach.renew_triggers(db)
    return upgraded


def _attempt(db: Database, order: LockOrder) -> bool:
    with db.transaction(db.take_turn), _naming_obstacles():
        found = schema.take_over(db)
        objects = record.objects(db)
        scripted = [each for each in objects if each.scripted]
        [(installed,)] = db.execute("SELECT count(*) FROM incdb_object WHERE scripted")
        if len(scripted) == installed and not version.difference(db.schema, found):
            return False

        migrate = found.version_num != version.FORMAT
        tables = [each for each in objects if migrate and each.kind == "table"]
        outdated = snapshots.outdated(db, tables)
        tables = [each for each in tables if each.saved_as is None or each.name in outdated]
        affected = dependents.find(db, scripted, tables)
        order.lock(db, objects, affected.relations, tables)

        levels = rights.levels(db)
        usable = [each for each in objects if each.target and each.level is not None]
        old = [(each, GrantsAndComments.given_by_users(db, each)) for each in usable]
        for snapshot in outdated.values():
            snapshot.drop_policy()
        with dependents.dropping(db, scripted, affected):
            with rights.as_owner(db, "upgrade"), rights.new_objects(db, levels):
                db.execute("DELETE FROM incdb_object WHERE scripted")
                if migrate:
                    schema.migrate(db)
                schema.install(db)
                attach.reapply(db)
                for snapshot in outdated.values():
                    snapshot.convert()
            carry_over(db, old, record.objects(db))
            _grant_helpers(db, dict(levels), usable)
    return True


def _grant_helpers(db: Database, levels: dict[str, int], old: list[Any]) -> None:
    """A view that was granted by hand may call other internal functions than before, so grant those too."""
    granted = {(role, found.level) for found in old if not found.open_by_default for role in found.grantees}
    by_hand = {role for role, level in granted if role not in levels or level > levels[role]}
    functions = [found for found in record.objects(db) if found.kind == "function"]
    called = {user.used_oid for user in dependents.on(db, functions) if user.kind == "view"}
    helpers = [f for f in functions if f.lends_nothing or (f.name.startswith("_") and f.oid in called)]
    for role in by_hand:
        db.execute(sql.SQL("; ").join(rights.grants(helpers, sql.SQL(role), rights.READER)))


@contextmanager
def _naming_obstacles() -> Iterator[None]:
    try:
        yield
    except errors.DependentObjectsStillExist as error:
        users = "; ".join((error.diag.message_detail or "").splitlines())
        raise Error(
            f"The upgrade changed nothing, since it cannot carry these over: {users}. Drop or change them,"
            " and run `incdb upgrade` again."
        ) from None
    except (errors.DuplicateTable, errors.DuplicateFunction, errors.DuplicateObject) as error:
        raise Error(
            f"The upgrade changed nothing, since it needs a name that is taken: {describe(error)} Rename or"
            " drop that in the model's schema, and run `incdb upgrade` again."
        ) from None
