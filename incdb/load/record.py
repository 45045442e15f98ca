"""The record of a table's files, which tells a file that was loaded before, or another version of one."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from difflib import SequenceMatcher
from itertools import islice
from math import ceil
from pathlib import Path
from typing import Any, Self
from zlib import crc32

from incdb.load.spool import Spool

OPENING = 100
"""So many first baskets are compared, to tell a corrected file from a new one."""
STRANGERS_PROOF = 10
"""A file from another path is the same file only if it has so many different baskets in common."""


@dataclass
class Load:
    """A row of the record. The fields after `options` are stored in it, and the first release had none."""

    load_id: int
    file: str
    loaded_at: datetime
    lines: int
    digest: bytes
    repeats: str | None
    options: dict[str, Any]
    """How the file was read."""
    paths: dict[str, int] = field(default_factory=dict)
    """Where these lines were seen. At each path, the load with the highest number was there last."""
    checksum: str | None = None
    opening: list[int] | None = None
    replaces: list[int] = field(default_factory=list)
    """The loads of the file's earlier versions."""
    mark: int | None = None
    """The number that keeps its keys apart."""

    @classmethod
    def read(cls, row: Any) -> Self:
        mark = row.load_id if row.repeats == "apart" else None
        own = row.options.pop("file", None) or {"paths": {_place(Path(row.file)): row.load_id}, "mark": mark}
        return cls(**row._asdict(), **own)

    @property
    def extends(self) -> bool:
        """Whether its file had grown, so that it added only the lines that its earlier version lacked."""
        return self.repeats == "extend" and bool(self.replaces)

    @property
    def stored_options(self) -> dict[str, Any]:
        own = ("paths", "checksum", "opening", "replaces", "mark")
        return self.options | {"file": {name: getattr(self, name) for name in own}}


class Arrival:
    """A file that is offered to the table. A data frame has no path."""

    def __init__(self, spool: Spool, path: Path | None) -> None:
        self.spool, self.digest = spool, spool.digest(spool.lines)
        self.opening = opening((None if spool.numbered else key, items) for key, items in spool.sample())
        self.path = self.checksum = self.modified = None
        if path:
            sheet = f" [{spool.layout.format.sheet.casefold()}]" if spool.layout.format.sheet else ""
            self.path, self.modified = _place(path) + sheet, path.stat().st_mtime
            with path.open("rb") as file:
                self.checksum = hashlib.file_digest(file, "sha256").hexdigest() + sheet

    def has_bytes_of(self, load: Load) -> bool:
        """Whether it is that very file, however it is read. The first release recorded no checksum."""
        if load.checksum or not self.modified:
            return bool(self.checksum) and self.checksum == load.checksum
        return self.path in load.paths and self.modified < load.loaded_at.timestamp()

    def continues(self, load: Load) -> bool:
        """Whether it begins with all the lines of that load."""
        return 0 < load.lines < self.spool.lines and self.spool.digest(load.lines) == load.digest

    def resembles(self, load: Load, proof: int) -> bool:
        """Whether two thirds of their first baskets are the same, and in the same order."""
        size = min(len(self.opening), len(load.opening or ()))
        ours, theirs = self.opening[: size + 1], (load.opening or [])[: size + 1]
        if len(set(ours).intersection(theirs)) < proof:
            return False
        same = sum(block.size for block in SequenceMatcher(None, ours, theirs).get_matching_blocks())
        return same >= size - ceil(size / 3)


class Record(list[Load]):
    """The loads, oldest first."""

    def holder(self, arrival: Arrival) -> Load | None:
        """The load that had the same lines."""
        return next((load for load in reversed(self) if load.digest == arrival.digest), None)

    def last_at(self, path: str | None) -> Load | None:
        """The load whose lines were at that path when it was last looked at."""
        visits = [(load.paths[path], i) for i, load in enumerate(self) if path and path in load.paths]
        return self[max(visits)[1]] if visits else None

    def visit(self, path: str | None) -> dict[str, int]:
        """The entry for `Load.paths` that makes a load the last at that path."""
        return {path: 1 + max((load.paths.get(path, 0) for load in self), default=0)} if path else {}

    def earlier_version(self, arrival: Arrival, replacing: bool, others: list[Arrival]) -> Load | None:
        """The load of a file that has since grown, been corrected, or is now read in another way.

        Failing that, --repeats replace means what was at its path, unless that is now one of the `others`.
        """
        gone = {number for load in self for number in load.replaces} if arrival.spool.numbered else set()
        last = self.last_at(arrival.path)
        if last and last.load_id in gone:
            last = None
        if last and (arrival.has_bytes_of(last) or arrival.resembles(last, 1) or arrival.continues(last)):
            return last
        for load in reversed(self):
            alike = arrival.has_bytes_of(load) or arrival.resembles(load, STRANGERS_PROOF)
            if alike and load.load_id not in gone:
                return load
        return last if replacing and last and all(last.digest != each.digest for each in others) else None


def opening(baskets: Iterable[tuple[object, list[str]]]) -> list[int]:
    """A hash of each first basket's key, if it has one, and items."""
    return [
        crc32(ascii(("" if key is None else key, sorted(items))).encode())
        for key, items in islice(baskets, OPENING)
    ]


def _place(path: Path) -> str:
    return str(path.resolve()).encode(errors="backslashreplace").decode()
