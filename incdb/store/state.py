"""A model's settings and sizes: its one row of `model`, and its rows of `level`."""

import json
from dataclasses import dataclass, field
from datetime import datetime

from incdb.postgres.database import Database


def _by_class() -> list[int]:
    return [0] * 6


@dataclass
class Level:
    """The store of the products, which is level 0, or of one column of `--categories`."""

    level: int
    name: str | None = None
    baskets: int = 0
    items: int = 0
    floors: list[int] = field(default_factory=lambda: [1])
    """As users see them: for pairs, for triples and so on. The last holds for all greater lengths."""
    stored_floors: list[int] = field(default_factory=lambda: [1])
    """Those of the tables. They are lower under `--min-support`, to leave the floor room to fall."""
    automatic: bool = True
    """The floors follow the data. Those of categories also do where the pinned floor does not fit."""
    itemsets: list[int] = field(default_factory=_by_class)
    cells: list[int] = field(default_factory=_by_class)
    """For each class of lengths, its stored itemsets; and their TIDs and items, which fill the disk."""
    peak_itemsets: list[int] = field(default_factory=_by_class)
    peak_cells: list[int] = field(default_factory=_by_class)
    churn: int = 0
    """Since the floors were chosen: the peaks of those two, and the baskets changed or deleted."""
    band_baskets: list[int] = field(default_factory=list)
    band_lines: list[int] = field(default_factory=list)
    band_pairs: list[int] = field(default_factory=list)
    """For each band of sizes up to the last in use: its baskets, and the sums of their L and L(L - 1)."""


@dataclass
class State:
    knowledge_date: datetime | None
    """None until the first build has committed."""
    revision: int
    stamp: int
    """Whenever the baskets change, the first is counted up and the second drawn at random."""
    seed: int
    """Of the item hashes that make an itemset's key."""
    keep: str
    max_length: int | None
    pinned_count: int | None
    pinned_support: float | None
    """With `pinned_count`, what the user asked for. Both are None under the automatic floor."""
    last_tid: int
    valued: bool
    """The baskets have amounts."""
    last_block: int
    """The blocks of all levels are numbered as they are written."""
    encoding: str | None
    """The database's, when the keys were made."""
    levels: list[Level]

    @classmethod
    def read(cls, db: Database) -> "State":
        fields = db.run("store/state.read").fetchall()[0]._asdict()
        return cls(**fields | {"levels": [Level(**level) for level in json.loads(fields["levels"])]})

    def write(self, db: Database) -> None:
        *settings, _ = vars(self).values()
        db.run("store/state.write", *settings, self._levels_json())

    def start_levels(self, db: Database, names: list[str]) -> None:
        """Give the model empty levels: the products, and categories of these names."""
        self.levels = [Level(number, name) for number, name in enumerate([None, *names])]
        db.run("store/state.start_levels", self._levels_json())

    def _levels_json(self) -> str:
        return json.dumps([vars(level) for level in self.levels], ensure_ascii=False)
