"""What a refresh is to do, and what it reports."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import Enum, auto

from incdb.words import plural


class Kind(Enum):
    CHANGES = auto()
    """Only the baskets in the log are read."""
    COMPARISON = auto()
    """The log may have missed something, so every basket is read. Only what differs is written."""
    REBUILD = auto()
    """Every basket is read, and every row of the model is written: a first build, or `refresh --full`."""


@dataclass(frozen=True)
class Job:
    kind: Kind
    dask: str | None
    details: list[str] = field(default_factory=list)
    """The columns of `basket` that capture's rows end in."""
    valued: bool = False
    levels: list[str] = field(default_factory=list)
    """Whether the source has a value, and its levels of categories. A rebuild takes these on."""


@dataclass(frozen=True)
class Refresh:
    """What one refresh did. Baskets are counted by their net change."""

    added: int
    updated: int
    deleted: int
    knowledge_date: datetime
    duration: timedelta
    reason: str | None
    """Why the whole source was compared, if it was."""
    baskets: int
    itemsets: int
    """Stored rows, single items included. Under --min-support, some lie below the floor."""
    min_count: int
    """The count from which every length is stored."""
    floors: tuple[int, ...]
    """For pairs, for triples and so on. The last holds for all greater lengths."""
    combinations: int
    """The stored itemsets of two or more items that reach their floor."""
    keep: str

    def __str__(self) -> str:
        lowest = self.floors[0]
        floors = (
            f"floor {lowest:,}" if lowest == self.min_count else f"floors {lowest:,} to {self.min_count:,}"
        )
        itemsets = plural(self.combinations, "closed itemset" if self.keep == "closed" else "itemset")
        return (
            f"{plural(self.added, 'basket')} added, {self.updated:,} updated, {self.deleted:,} deleted in"
            f" {self.duration.total_seconds():.3f} s. Now {plural(self.baskets, 'basket')} and {itemsets}"
            f" of two or more items at {floors}."
            + (f" Compared the whole source: {self.reason}." if self.reason else "")
        )
