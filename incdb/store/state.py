"""A model's one row of settings and tallies."""

from dataclasses import astuple, dataclass
from datetime import datetime

from incdb.postgres.database import Database


@dataclass
class State:
    knowledge_date: datetime | None
    """None until the first build has committed."""
    stamp: int
    """Drawn anew whenever the baskets change, so that a worker knows if its memory is still good."""
    seed: int
    """Of the item hashes that make an itemset's key."""
    keep: str
    max_length: int | None
    pinned_count: int | None
    pinned_support: float | None
    """With `pinned_count`, what the user asked for. Both are None under the automatic floor."""
    min_count: int
    """The floor that users see."""
    stored_count: int
    """The floor of the table. It is lower under `pinned_support`, to leave the floor room to fall."""
    baskets: int
    last_tid: int
    items: int
    itemsets: int
    """Rows of the itemset table, single items included."""
    cells: int
    """The TIDs and items of the itemsets that have two items or more: what fills the disk."""
    churn: int
    """Baskets changed since the automatic floor was last chosen."""

    @classmethod
    def read(cls, db: Database) -> "State":
        return cls(**db.run("store/state.read").fetchone()._asdict())  # type: ignore[union-attr]

    def write(self, db: Database) -> None:
        db.run("store/state.write", *astuple(self))
