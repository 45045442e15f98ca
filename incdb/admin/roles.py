"""`incdb grant`."""

import logging

from psycopg import sql

from incdb.capture import health
from incdb.capture.definition import Definition, Name, unquote
from incdb.errors import Error
from incdb.postgres import record, rights
from incdb.postgres.database import Database


def grant(
    db: Database, role: str, *, baskets: bool = False, worker: bool = False, storefront: bool = False
) -> None:
    """Give a role a level, which takes in the lower ones. It keeps whatever it had."""
    with db.transaction():
        rights.owner(db, "grant")
    # Two transactions cannot change the rights on one object at once.
    with db.turn():
        if role != "public" and not db.run("postgres/rights.exists", role).rowcount:
            raise Error(f"There is no role {role!r}. Letter case counts; a new one takes CREATE ROLE.")
        lowest = rights.STOREFRONT if storefront else rights.READER
        level = rights.WORKER if worker else rights.BASKETS if baskets else lowest
        objects = record.objects(db)
        # A restore without privileges leaves functions open to all who can use the schema.
        commands = [
            rights.revoke(found.target, "PUBLIC")
            for found in objects
            if found.open_by_default and found.level is not None
        ]
        db.execute(sql.SQL("; ").join(commands + rights.grants(objects, sql.Identifier(role), level)))
        _let_read(db, role, health.readable(db, Definition.read(db)) if worker else [])


def let_workers_read(db: Database, definition: Definition) -> None:
    """A worker's role may read the source, and so must get the tables that a new definition adds."""
    with db.turn():
        tables = health.readable(db, definition)
        for role, level in rights.levels(db):
            if level == rights.WORKER:
                for command in _let_read(db, "public" if role == "PUBLIC" else unquote(role), tables):
                    logging.getLogger("incdb").info("For a worker's role, ran `%s`.", command)


def _let_read(db: Database, role: str, tables: list[Name]) -> list[str]:
    """Grant what the role lacks to use the model's schema and read these tables. Returns the commands."""
    # A NULL stands for a schema alone.
    needed = [(db.schema, None), *tables]
    missing = db.run("postgres/rights.missing", role, *map(list, zip(*needed, strict=True))).fetchall()
    if refused := [found.command for found in missing if not found.grantable]:
        raise Error(
            f"The role {role!r} needs rights that this role cannot give. Have their owner run"
            f" `{'; '.join(refused)}`, and then run this again."
        )
    for found in missing:
        db.execute(found.command)
    return [found.command for found in missing]
