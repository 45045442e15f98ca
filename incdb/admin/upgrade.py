"""`incdb upgrade`: drop the views and functions, migrate the tables, and install this program's."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from psycopg import errors, sql

from incdb.admin import attach, dependents, schema, views
from incdb.admin.dependents import Affected
from incdb.admin.locking import LockOrder
from incdb.admin.succession import Succession
from incdb.capture import locks
from incdb.errors import Error
from incdb.postgres import record, rights, version
from incdb.postgres.database import Database, commas, compose, describe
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
        is_whole = not db.run("admin/upgrade.is_incomplete", len(scripted)).rowcount
        if is_whole and not version.difference(db.schema, found):
            return False

        migrate = found.version_num != version.FORMAT
        tables = [each for each in objects if migrate and each.kind == "table" and each.saved_as is None]
        affected = dependents.find(db, scripted, tables)
        _lock(db, order, objects, affected, tables)

        succession, snapshots = Succession(db, objects), views.snapshots(db)
        for snapshot in snapshots:
            snapshot.drop_policy()
        with dependents.dropping(db, scripted, affected):
            with rights.as_owner(db, "upgrade"), rights.new_objects(db, succession.levels):
                db.run("admin/upgrade.forget_scripted")
                if migrate:
                    schema.migrate(db)
                schema.install(db)
                attach.reapply(db)
            succession.hand_down()
            for snapshot in snapshots:
                snapshot.add_policy()
    return True


def _lock(db: Database, order: LockOrder, objects: list[Any], affected: Affected, tables: list[Any]) -> None:
    """Sales write the log, so that is never locked, and no migration may alter it."""
    tables = [found for found in tables if found.name != "change"]
    if tables:
        db.execute(compose("admin/upgrade.evict_autovacuum", commas(sql.SQL(t.identity) for t in tables)))
        db.run("admin/schema.wait_briefly")
    # Every command reads the version first, and nothing of the model's reads a saved view.
    outermost = [
        found.oid for found in objects if found.name == "incdb_version" or found.saved_as is not None
    ]
    order.lock(db, [*outermost, *affected.relations, *(found.oid for found in tables)])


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
