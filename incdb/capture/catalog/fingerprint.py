"""What the last survey of the catalogs found, as the model stores it."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Self

from psycopg import sql

from incdb.capture.definition import Definition, Name
from incdb.postgres.database import Database, compose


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
        return next((reason for reason, value in earlier.facts if now.get(reason) != value), None)
