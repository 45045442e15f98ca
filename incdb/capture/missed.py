"""Changes that a trigger could not log. The sale goes through, and the sequence `missed` counts it.

A refresh that finds the sequence past its recorded count compares the whole source. So does one that finds
the sequence itself altered, since a trigger may have been unable to advance it.
"""

from collections.abc import Iterator
from typing import Any

from psycopg import sql

from incdb.postgres import rights
from incdb.postgres.database import Database, compose, digest

UNSETTLED = -1
PROTECTED_WRITES = 16
"""So many of a transaction's writes to the log are each made in a subtransaction."""


def safely(db: Database, write: sql.Composable) -> sql.Composed:
    """The end of a trigger's body: it runs these INSERTs into the log, and counts a failure."""
    return compose(
        "capture/triggers.safely",
        write=write,
        writes=f"incdb.writes_{digest(db.schema)}",
        protected=PROTECTED_WRITES,
        log_name=sql.Identifier(db.schema, "change").as_string(),
    )


def facts(db: Database) -> Iterator[tuple[str, Any]]:
    """For the fingerprint."""
    [row] = db.run("capture/missed.catalog")
    yield "the model's log was truncated or replaced", row.log_file
    yield "the model's sequence `missed` was altered", row.version


def can_count(db: Database) -> bool:
    return bool(db.run("capture/missed.catalog").fetchall()[0].is_open)


def restore(db: Database) -> None:
    with rights.as_owner(db, "refresh"), rights.new_objects(db):
        db.run("capture/missed.restore")


def count(db: Database) -> int:
    return int(db.run("capture/missed.count").fetchall()[0].counted)


def settle(db: Database) -> int:
    """The count to record, before the comparison that makes up for it.

    It is `UNSETTLED` while a sale that was not logged is still open: a comparison would not see it yet.
    """
    # Twice, since the first nextval after a checkpoint logs ahead again.
    for _ in range(2):
        db.run("capture/missed.use_up")
    [row] = db.run("capture/missed.count")
    return UNSETTLED if row.ahead or db.run("capture/missed.open_sales").rowcount else int(row.counted)


def warning(db: Database) -> str | None:
    """What keeps the triggers from logging, as far as the catalogs show."""
    commands = "; ".join(command for (command,) in db.run("capture/missed.remedies"))
    if not commands:
        return None
    return (
        "The triggers may not write to the model's log, so every sale has the whole source compared. To end"
        f" that, run: {commands}."
    )
