"""Changes that a trigger could not log. The sale goes through, and the sequence `missed` counts it.

A refresh that finds the sequence past its recorded count compares the whole source. So does one that finds
the sequence itself altered, since a trigger may have been unable to advance it.
"""

from collections.abc import Iterator
from typing import Any

from incdb.postgres import rights
from incdb.postgres.database import Database

UNSETTLED = -1
COUNT = "last_value - 1 + is_called::int"
"""Of the sequence's row."""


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
    return int(db.value(f"SELECT {COUNT} FROM missed"))


def settle(db: Database) -> int:
    """The count to record, before the comparison that makes up for it.

    It is `UNSETTLED` while a sale that was not logged is still open: a comparison would not see it yet.
    """
    # Twice, since the first nextval after a checkpoint logs ahead again.
    for _ in range(2):
        db.run("capture/missed.use_up")
    [(counted, ahead)] = db.execute(f"SELECT {COUNT}, log_cnt FROM missed")
    return UNSETTLED if ahead or db.run("capture/missed.open_sales").rowcount else int(counted)


def warning(db: Database) -> str | None:
    """What keeps the triggers from logging, as far as the catalogs show."""
    commands = "; ".join(command for (command,) in db.run("capture/missed.remedies"))
    if not commands:
        return None
    return (
        "The triggers may not write to the model's log, so every sale has the whole source compared. To end"
        f" that, run: {commands}."
    )
