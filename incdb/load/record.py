"""The record of a table's files, which tells a file that was loaded before, or another version of one."""

from dataclasses import dataclass, field
from datetime import datetime
from difflib import SequenceMatcher
from math import ceil
from pathlib import Path
from typing import Any, Self

from incdb.load.staging import StagedFile, whole_path

MIN_SHARED_BASKETS = 10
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
    changed: bool = False
    """Whether it has yet to be saved."""

    @classmethod
    def read(cls, row: Any) -> Self:
        mark = row.load_id if row.repeats == "apart" else None
        own = row.options.pop("file", None) or {
            "paths": {whole_path(Path(row.file)): row.load_id},
            "mark": mark,
        }
        return cls(**row._asdict(), **own)

    @property
    def extends(self) -> bool:
        """Whether its file had grown, so that it added only the lines that its earlier version lacked."""
        return self.repeats == "extend" and bool(self.replaces)

    @property
    def stored_options(self) -> dict[str, Any]:
        own = ("paths", "checksum", "opening", "replaces", "mark")
        return self.options | {"file": {name: getattr(self, name) for name in own}}

    def had_bytes_of(self, file: StagedFile) -> bool:
        """Whether it is that very file, however it is read. The first release recorded no checksum."""
        if self.checksum or not file.modified:
            return bool(file.checksum) and file.checksum == self.checksum
        return file.path in self.paths and file.modified < self.loaded_at.timestamp()

    def begins(self, file: StagedFile) -> bool:
        """Whether the file has all these lines, and then more."""
        return 0 < self.lines < file.lines and file.digest_of(self.lines) == self.digest

    def resembles(self, file: StagedFile, shared: int) -> bool:
        """Whether two thirds of their first baskets are the same, and in the same order."""
        size = min(len(file.opening), len(self.opening or ()))
        new, old = file.opening[: size + 1], (self.opening or [])[: size + 1]
        if len(set(new).intersection(old)) < shared:
            return False
        same = sum(block.size for block in SequenceMatcher(None, new, old).get_matching_blocks())
        return same >= size - ceil(size / 3)


class Record(list[Load]):
    """The loads, oldest first."""

    @property
    def superseded(self) -> set[int]:
        """The loads of files that have a later version."""
        return {number for load in self for number in load.replaces}

    def with_lines_of(self, file: StagedFile) -> Load | None:
        """The load that had the same lines."""
        return next((load for load in reversed(self) if load.digest == file.digest), None)

    def last_at(self, path: str | None) -> Load | None:
        """The load whose lines were at that path when it was last looked at."""
        visits = [(load.paths[path], i) for i, load in enumerate(self) if path and path in load.paths]
        return self[max(visits)[1]] if visits else None

    def visit(self, path: str | None) -> dict[str, int]:
        """The entry for `Load.paths` that makes a load the last at that path."""
        return {path: 1 + max((load.paths.get(path, 0) for load in self), default=0)} if path else {}

    def earlier_version(self, file: StagedFile, replacing: bool, others: list[StagedFile]) -> Load | None:
        """The load of a file that has since grown, been corrected, or is now read in another way.

        Failing that, --repeats replace means what was at its path, unless that is now one of the `others`.
        """
        gone = self.superseded if file.numbered else set()
        last = self.last_at(file.path)
        if last and last.load_id in gone:
            last = None
        if last and (last.had_bytes_of(file) or last.resembles(file, 1) or last.begins(file)):
            return last
        for load in reversed(self):
            alike = load.had_bytes_of(file) or load.resembles(file, MIN_SHARED_BASKETS)
            if alike and load.load_id not in gone:
                return load
        return last if replacing and last and all(last.digest != each.digest for each in others) else None
