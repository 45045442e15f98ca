"""Who may use a model: its owner, and the roles that `grant` gave a level."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from psycopg import sql

from incdb.errors import Error, NoModel
from incdb.postgres import record
from incdb.postgres.database import Database

STOREFRONT, READER, BASKETS, WORKER = 0, 1, 2, 3
"""Each may use the objects of the lower ones. Models store these numbers, and None for the owner alone."""


def owner(db: Database, command: str) -> str:
    """The role that owns the model, if this connection may act as that role."""
    found = db.run("postgres/rights.owner", db.schema).fetchone()
    if found is None:
        raise NoModel(f"There is no model {db.schema!r} in this database. Name another with --model.")
    if not found.is_us:
        raise Error(f"Only the model's owner may do that. Run `incdb {command}` as the role {found.name!r}.")
    return str(found.name)


def as_owner(db: Database, command: str) -> AbstractContextManager[None]:
    """What a superuser creates inside belongs to the owner, and lends no rights but the owner's."""
    return acting_as(db, owner(db, command))


@contextmanager
def acting_as(db: Database, role: str) -> Iterator[None]:
    [(before,)] = db.execute("SELECT current_setting('role')")
    db.execute("SELECT set_config('role', $1, true)", [role])
    yield
    db.execute("SELECT set_config('role', $1, true)", [before])


def levels(db: Database) -> list[Any]:
    """Each role that has a level, as SQL spells it, with that level."""
    return db.run("postgres/rights.levels", db.schema).fetchall()


@contextmanager
def new_objects(db: Database, roles: list[Any] | None = None) -> Iterator[None]:
    """What is created inside is recorded, and gets just the grants that the roles' `levels` imply."""
    roles = levels(db) if roles is None else roles
    with record.recording(db) as created:
        yield
    usable = [found for found in created if found.target]
    commands = [revoke(found.target, role) for found in usable for role in found.grantees]
    for role, level in roles:
        commands += grants(usable, sql.SQL(role), level)
    db.execute(sql.SQL("; ").join(commands))


def close_schema(db: Database) -> None:
    """Take back what default privileges gave on a schema that was just created."""
    for (role,) in db.run("postgres/rights.schema_grantees", db.schema):
        db.execute(
            sql.SQL("REVOKE ALL ON SCHEMA {} FROM {}").format(sql.Identifier(db.schema), sql.SQL(role))
        )


def revoke(target: str, role: str) -> sql.Composed:
    return sql.SQL("REVOKE ALL ON {} FROM {}").format(sql.SQL(target), sql.SQL(role))


def grants(objects: Iterable[Any], role: sql.Composable, level: int) -> list[sql.Composed]:
    """What a role of this level gets on these objects."""
    commands = []
    for found in objects:
        if found.level is not None and found.level <= level:
            privileges = found.privileges
        elif (found.kind, found.name) == ("table", "incdb_version"):
            # A storefront gets it column by column, since SELECT on the whole table is the mark of a reader.
            privileges = "SELECT (version_num, scripts, installed_in)"
        else:
            continue
        commands.append(sql.SQL(f"GRANT {privileges} ON {found.target} TO ") + role)
    return commands
