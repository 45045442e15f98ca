"""Who may use a model: its owner, and the roles that `grant` gave one of three levels."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from psycopg import sql

from incdb.errors import Error, NoModel
from incdb.postgres.database import Database

READER, BASKETS, WORKER = 1, 2, 3


def owner(db: Database, command: str) -> str:
    """The role that owns the model, if this connection may act as that role."""
    found = db.run("postgres/rights.owner", db.schema).fetchone()
    if found is None:
        raise NoModel(f"There is no model {db.schema!r} in this database. Name another with --model.")
    if not found.is_us:
        raise Error(f"Only the model's owner may do that. Run `incdb {command}` as the role {found.name!r}.")
    return str(found.name)


@contextmanager
def new_objects(db: Database) -> Iterator[None]:
    """What is created inside gets the grants that each role's level implies, and no default privileges."""
    before = {found.oid for found in db.run("postgres/rights.objects", db.schema)}
    levels = db.run("postgres/rights.levels", db.schema).fetchall()
    yield
    created = [found for found in db.run("postgres/rights.objects", db.schema) if found.oid not in before]
    commands = [revoke(found.name, role) for found in created for role in found.grantees]
    for role, level in levels:
        commands += grants(created, sql.SQL(role), level)
    db.execute(sql.SQL("; ").join(commands))


def close_schema(db: Database) -> None:
    """Take back what default privileges gave on a schema that was just created."""
    for (role,) in db.run("postgres/rights.schema_grantees", db.schema):
        db.execute(
            sql.SQL("REVOKE ALL ON SCHEMA {} FROM {}").format(sql.Identifier(db.schema), sql.SQL(role))
        )


def revoke(name: str, role: str) -> sql.Composed:
    return sql.SQL("REVOKE ALL ON {} FROM {}").format(sql.SQL(name), sql.SQL(role))


def grants(objects: Iterable[Any], role: sql.Composable, level: int) -> list[sql.Composed]:
    return [
        sql.SQL("GRANT {} ON {} TO {}").format(sql.SQL(found.privileges), sql.SQL(found.name), role)
        for found in objects
        if found.level is not None and found.level <= level
    ]
