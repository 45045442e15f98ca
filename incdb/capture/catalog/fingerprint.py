"""What the last inspection of the source found, as the model stores it."""

import json
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self

from incdb.postgres.database import Database

MISSED = "the triggers could not log a change"


@dataclass
class Fingerprint:
    """Any worker may write this, so it holds no SQL and names nothing that would be run."""

    slow_tables: list[str]
    """Those in which any change has the whole source compared."""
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
    risky_indexes: list[str] = field(default_factory=list)
    """Those of incdb's making that would refuse a sale with a very long key."""
    facts: list[tuple[str, Any]] = field(default_factory=list)
    """Each is what to say if the value changes, and the value. The most telling come first."""
    properties: dict[str, list[str]] = field(default_factory=dict)
    """For the fact of each column, its `meaning` and `properties` in `capture/catalog.columns`."""
    category_facts: str = ""
    """A digest of the same facts about `--categories`. If it changes, only that table is read again."""
    missed: int = 0
    """How many changes the triggers had failed to log. Those have been made up for."""
    partitions: list[int] = field(default_factory=list)
    relations: list[int] = field(default_factory=list)
    functions: list[int] = field(default_factory=list)
    types: list[int] = field(default_factory=list)
    """With `relations` and `functions`, the OIDs whose catalog rows go into the stamp."""
    stamp: str = ""
    """A digest of catalog rows. It is cheap, and changes whenever an inspection could find something new."""

    @classmethod
    def read(cls, db: Database) -> Self | None:
        stored = json.loads(db.value("SELECT fingerprint::text FROM source") or "{}")
        known = {each.name: stored[each.name] for each in fields(cls) if each.name in stored}
        return cls(**known) if known else None

    def write(self, db: Database) -> None:
        self.stamp = db.value("SELECT _current_stamp($1::text::jsonb)", self._json())
        db.execute("UPDATE source SET fingerprint = $1::text::jsonb", [self._json()])

    def is_current(self, db: Database) -> bool:
        return bool(db.value("SELECT _current_stamp(fingerprint) = $1 FROM source", self.stamp))

    def change_since(self, earlier: Self) -> str | None:
        """Why the log may have missed something in between, if it may."""
        now = dict(self.facts)
        changed = (reason for reason, value in earlier.facts if now.get(reason) != value)
        return next((reason for reason in changed if not self._is_harmless(reason, earlier)), None)

    def _is_harmless(self, fact: str, earlier: Self) -> bool:
        """Whether a new default or the like explains why a column's catalog row was written.

        With nothing to show for it, a change was made and undone, and may have misled the triggers meanwhile.
        """
        old, new = earlier.properties.get(fact), self.properties.get(fact)
        return bool(old and new and old[0] == new[0] and old[1] != new[1])

    def _json(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False)
