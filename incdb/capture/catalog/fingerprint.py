"""What the last survey of the catalogs found, as the model stores it."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from psycopg import sql

from incdb.capture.definition import Definition, Name
from incdb.postgres.database import Database, compose

MISSED = "the triggers could not log a change"


@dataclass
class Fingerprint:
    """Any worker may write this, so it holds no SQL and names nothing that would be run."""

    facts: list[tuple[str, Any]]
    """Each is what to say if the value changes, and the value. The most telling come first."""
    relations: list[int]
    functions: list[int]
    types: list[int]
    """With `relations` and `functions`, the OIDs whose catalog rows go into the stamp."""
    partitions: list[int]
    slow_tables: list[str]
    """Those in which any change has the whole source compared."""
    readable: list[Name]
    """What a worker must be allowed to SELECT."""
    hashable: list[bool]
    """For each column of the basket key, whether its type has a hash function."""
    short_items: bool
    """The item's type has no value too long for an index."""
    indexed: bool
    """Indexes lead to one basket's rows."""
    missing_indexes: list[str]
    """As `table (columns)`, those without which a refresh reads a whole table."""
    scanned_whole: list[int]
    """The tables that a view joins those rows with, and that have no index for it."""
    recast: bool
    """A logged key may not fit the basket key's type."""
    filter_as_typed: bool
    """After a retype, `--where` only works in the user's own words."""
    by_digest: bool = False
    """A basket is looked up by the digest of its key as well, for an index on that."""
    trimmings: dict[str, list[str]] = field(default_factory=dict)
    """For the fact of each column, its `meaning` and `trimmings` in `capture/catalog.columns`."""
    risky_indexes: list[str] = field(default_factory=list)
    """Those of incdb's making that would refuse a sale with a very long key."""
    missed: int = 0
    """How many changes the triggers had failed to log. Those have been made up for."""
    category_facts: str = ""
    """A digest of the same facts about `--categories`. If it changes, only that table is read again."""
    stamp: str = ""
    """A digest of catalog rows. It is cheap, and changes whenever a survey could find something new."""

    @classmethod
    def read(cls, db: Database) -> Self | None:
        text = db.run("capture/log.fingerprint").fetchall()[0].fingerprint
        if text is None:
            return None
        fields = json.loads(text)
        return cls(**fields | {"readable": [Name(*name) for name in fields["readable"]]})

    def write(self, db: Database, definition: Definition) -> None:
        self.stamp = self.current_stamp(db, definition)
        db.run("capture/log.record", json.dumps(asdict(self), ensure_ascii=False))

    def stamp_sql(self, definition: Definition) -> sql.Composed:
        return compose(
            "capture/log.stamp",
            source=definition.source.sql.as_string(),
            relations=self.relations,
            functions=self.functions,
            types=self.types,
        )

    def current_stamp(self, db: Database, definition: Definition) -> str:
        return str(db.execute(sql.SQL("SELECT {}").format(self.stamp_sql(definition))).fetchall()[0][0])

    def change_since(self, earlier: Self) -> str | None:
        """Why the log may have missed something in between, if it may."""
        now = dict(self.facts)
        changed = (reason for reason, value in earlier.facts if now.get(reason) != value)
        return next((reason for reason in changed if not self._was_trimmed(reason, earlier)), None)

    def _was_trimmed(self, fact: str, earlier: Self) -> bool:
        """Whether a new default or the like explains why a column's catalog row was written.

        With nothing to show for it, a change was made and undone, and may have misled the triggers meanwhile.
        """
        old, new = earlier.trimmings.get(fact), self.trimmings.get(fact)
        return bool(old and new and old[0] == new[0] and old[1] != new[1])
