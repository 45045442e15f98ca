"""Remove a model, and leave the database as it was."""

import re
from importlib.resources import files
from typing import Any

from psycopg import errors, sql

from incdb.admin import schema
from incdb.capture import indexes, locks, triggers
from incdb.errors import Error
from incdb.postgres.database import Database, compose, describe

TABLES = ["incdb_version", "source", "change", "turn", "basket", "itemset", "tid_array", "model", "history"]


def detach(db: Database) -> None:
    """A transaction for each table's triggers, and one for the model. If cut short, a refresh mends it."""
    while not locks.patiently("the model or its source", lambda: _step(db)):
        pass
    indexes.drop_unused(db)


def _step(db: Database) -> bool:
    with db.turn():
        objects = _own_objects(db)
        try:
            if installed := [row for row in db.run("capture/catalog.triggers", db.schema) if not row.cloned]:
                triggers.remove(db, installed)
                return False
            with_schema = schema.was_created(db)
            db.run("capture/log.stay_impatient")
            for found in objects:
                db.execute(
                    compose("admin/detach.drop", kind=sql.SQL(found.kind), name=sql.SQL(found.identity))
                )
            if with_schema:
                db.execute(sql.SQL("DROP SCHEMA {}").format(sql.Identifier(db.schema)))
        except errors.InsufficientPrivilege as error:
            raise Error(
                f"Only the owner of the model and of the source's tables can detach it: {describe(error)}"
            ) from None
    return True


def _own_objects(db: Database) -> list[Any]:
    """The model's objects. Refuses if dropping them would take anything else along."""
    scripts = (
        script.read_text(encoding="utf-8") for script in files("incdb.sql").joinpath("installed").iterdir()
    )
    names = re.findall(r"\bCREATE (?:OR REPLACE )?[A-Z]+ (\w+)", "\n".join(scripts))
    objects = db.run("admin/detach.objects", db.schema, TABLES, names).fetchall()
    if others := [f"{found.kind} {found.identity}" for found in objects if not found.own]:
        raise Error(
            f"The model cannot be detached, since these would go with it: {', '.join(others)}. Drop, change"
            " or move them, and run `incdb detach` again."
        )
    return objects
