"""The record of what incdb created in a model's schema: the table `incdb_object`.

An object is recorded by `kind` and `name`, which a dump keeps, and which a new name for the schema leaves as
they are. A function's name includes its argument types. The other columns are:

- `level`: the lowest level of `incdb.postgres.rights` that may use it, or NULL for the owner alone;
- `scripted`: whether `sql/installed/` created it, so that an upgrade replaces it;
- `comment`: the one that incdb gave it, by which an upgrade can tell a user's comment;
- `saved_as`: for a saved view, the call that gives its rows;
- `materialized`: whether that saved view is a snapshot.

The schema itself has a row if it came with the model.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from incdb.postgres.database import Database


def inventory(db: Database) -> list[Any]:
    """All that is in the model's schema, recorded or not, oldest first."""
    return db.run("postgres/record.inventory", db.schema).fetchall()


def objects(db: Database) -> list[Any]:
    """The recorded objects that exist."""
    return [found for found in inventory(db) if found.recorded]


@contextmanager
def recording(db: Database, *, scripted: bool = False) -> Iterator[list[Any]]:
    """Record what is created or renamed inside. Those objects are in the list once the block has ended."""
    before = set(db.run("postgres/record.present", db.schema))
    created: list[Any] = []
    yield created
    present = inventory(db)
    created += [found for found in present if (found.oid, found.identity) not in before]
    # Something may have been dropped by hand, and `open_to_readers` may have listed a user's namesake.
    db.run("postgres/record.keep_only", *_columns(created if scripted else present, "kind", "name"), scripted)
    db.run("postgres/record.add", *_columns(created, "kind", "name", "level", "comment"), scripted)


def _columns(rows: list[Any], *names: str) -> list[list[Any]]:
    return [[getattr(row, name) for row in rows] for name in names]
