"""Remove a model, and leave the database as it was."""

from collections.abc import Iterator
from typing import Any

from psycopg import errors, sql

from incdb.admin import dependents, schema
from incdb.capture import indexes, locks
from incdb.capture.definition import Name, spell
from incdb.capture.triggers import pairs
from incdb.errors import Error
from incdb.postgres import record, rights
from incdb.postgres.database import Database, describe, fill


def contents(db: Database) -> list[str]:
    """What `detach` would remove, in words. Refuses as `detach` would, and changes nothing."""

    def look() -> list[str]:
        with db.transaction(), db.savepoint(keep=False):
            rights.owner(db, "detach")
            return list(_describe(db, _own_objects(db)))

    return locks.patiently("the model", look, db.limits)


def _describe(db: Database, objects: list[Any]) -> Iterator[str]:
    whole = "the schema" if schema.was_created(db) else "all that is in the schema"
    yield f"{whole} {spell(db.schema)}, with the model's tables, views and functions"
    for found in objects:
        if found.saved_as is not None:
            yield f"the saved {'snapshot' if found.kind == 'table' else 'view'} {found.identity}"
    for role in sorted({role for found in objects if found.level is not None for role in found.grantees}):
        yield f"the grants on the model to {role}"
    tables = {row.relation: Name(row.schema, row.table) for row in _triggers(db)}
    for table in sorted(tables.values()):
        yield f"the model's triggers on {table}"
    for row in db.run("admin/detach.indexes", list(tables)):
        yield f"the index {row.name} on {tables[row.relation]}, unless another model needs it"


def _triggers(db: Database) -> list[Any]:
    return [row for row in pairs.find_installed(db) if not row.cloned]


def detach(db: Database) -> None:
    """A transaction for each table's triggers, and one for the model. If cut short, a refresh mends it."""
    from incdb.store import cache

    with db.transaction():
        rights.owner(db, "detach")
    while not locks.patiently("the model or its source", lambda: _step(db), db.limits):
        pass
    cache.remove(db)
    indexes.drop_unused(db)


def _step(db: Database) -> bool:
    # A model that needs an upgrade can be detached without one, since the record says what it consists of.
    with db.transaction(db.take_turn):
        try:
            if installed := _triggers(db):
                with db.savepoint(keep=False):
                    _own_objects(db)
                pairs.remove(db, installed)
                return False
            objects, with_schema = _own_objects(db), schema.was_created(db)
            for found in sorted(objects, key=lambda found: found.kind == "sequence"):
                # An earlier one may have taken it along. That nothing else depends on it has been checked.
                db.execute(fill("DROP {} IF EXISTS {} CASCADE", sql.SQL(found.kind), sql.SQL(found.identity)))
            if with_schema:
                db.execute(sql.SQL("DROP SCHEMA {}").format(sql.Identifier(db.schema)))
        except errors.InsufficientPrivilege as error:
            raise Error(
                f"Only the owner of the model and of the source's tables can detach it: {describe(error)}"
            ) from None
    return True


def _own_objects(db: Database) -> list[Any]:
    """The model's objects. Refuses if dropping them would take anything else along."""
    schema.take_over(db)
    inside = record.inventory(db)
    own = [found for found in inside if found.recorded]
    others = {dependents.key(found): found for found in (*inside, *dependents.on(db, own))}
    for found in own:
        del others[dependents.key(found)]
    if others:
        names = ", ".join(f"{found.kind} {found.identity}" for found in others.values())
        raise Error(
            f"The model cannot be detached, since these would go with it: {names}. Drop, change or move them,"
            " and run `incdb detach` again."
        )
    return own
