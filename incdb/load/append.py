"""Adding files to the table, so that no sale is doubled and no two baskets merge unasked."""

import logging
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from psycopg.types.json import Jsonb

from incdb.errors import Error
from incdb.load.columns import Column
from incdb.load.format import Format
from incdb.load.spool import Spool
from incdb.load.table import Table, names, transaction
from incdb.load.values import Reading
from incdb.progress import progress

log = logging.getLogger("incdb")


@dataclass
class Appender:
    """One command's writes to the table, all in the caller's transaction."""

    table: Table
    format: Format
    where: str | None
    repeats: str | None
    added: list[Any] = field(default_factory=list)
    """The new rows of the table's record."""
    created: bool = False
    replaced: bool = False

    def unseen(self, spools: list[Spool]) -> list[Spool]:
        """The files whose lines are not in the table yet."""
        loads = self.table.loads
        if not loads and len(spools) == 1:
            return spools  # Its digest can wait until the server is busy with the index.
        if self.repeats == "replace":
            # What a later file has replaced may be put back.
            last = max((load.load_id for load in loads if load.repeats == "replace"), default=0)
            loads = [load for load in loads if load.load_id >= last or not load.options["basket"]]
        seen, unseen = {load.digest: load.file for load in loads}, []
        for spool in spools:
            if spool.digest in seen:
                log.info("Skipped %s: its lines were loaded before, from %s.", spool.name, seen[spool.digest])
            else:
                seen[spool.digest] = spool.name
                unseen.append(spool)
        return unseen

    def append(self, spools: list[Spool]) -> None:
        readings = self._prepare(spools)
        with progress("Loading", sum(spool.lines for spool in spools)) as advance:
            for spool in spools:
                self._add(spool, readings, advance)

    @contextmanager
    def taken_back_on_failure(self) -> Iterator[None]:
        """Around what follows the commit. Lines that took the place of others have to stay."""
        try:
            yield
        except BaseException as error:
            if self.added and not self.replaced:
                with suppress(Error), transaction(self.table.db):
                    if self.created:
                        self.table.run("drop")
                    else:
                        self.table.run("forget", self.added[0].load_id, self.added[-1].load_id)
                    self.added = []
            if self.added and isinstance(error, Error):
                error.args = (f"The files are in {self.table}, but the model has not taken them in. {error}",)
            raise

    def _prepare(self, spools: list[Spool]) -> dict[str, Reading]:
        """Choose how to read each column, and give the table those columns."""
        table, first = self.table, spools[0]
        columns = dict.fromkeys(name for spool in spools for name in spool.names)
        for spool in spools:
            for name in {**table.columns, **columns}.keys() - {*spool.names, "load_id"}:
                if self._filtered(name):
                    raise Error(
                        f"{spool.name} has no column {name!r}, which --where needs. Export it with that."
                    )
        readings = {
            name: Column(name, spools, self.format, table.earlier).reading(
                table.stored_type(name), table.identifier.as_string(), self._filtered(name)
            )
            for name in columns
            if not (first.numbered and name in first.basket)
        }
        types = {name: readings[name].type if name in readings else "int8" for name in columns}
        if table.columns:
            table.alter(types)
        else:
            table.create(types, first.basket)
            self.created = True
        return readings

    def _add(self, spool: Spool, readings: dict[str, Reading], advance: Callable[[int], None]) -> None:
        table = self.table
        load_id = max((load.load_id for load in table.loads), default=0) + 1
        repeats = self._repeated_file(spool) if spool.numbered else self._repeated_keys(spool, readings)
        converters = {name: each.convert for name, each in readings.items()}
        converters |= self._rekey(spool, repeats, load_id)

        def batches() -> Iterator[list[pa.Array]]:
            for lines, columns in spool.read(spool.names):
                yield [converters[name](each) for name, each in zip(spool.names, columns, strict=True)]
                advance(len(lines))

        table.copy(spool.names, batches(), load_id)
        if self.created and not self.added:
            with ThreadPoolExecutor(1) as meanwhile:
                meanwhile.submit(lambda: spool.digest)
                table.run("index", key=names(spool.basket))
        options = Jsonb(self._remembered(spool, readings))
        (load,) = table.run("record", load_id, spool.name, spool.lines, spool.digest, repeats, options)
        self.added.append(load)
        table.loads.append(load)
        if count := spool.incomplete:
            lines = "1 line that lacks" if count == 1 else f"{count:,} lines that lack"
            log.warning("%s has %s a basket or an item. Such lines count nowhere.", spool.name, lines)

    def _filtered(self, column: str) -> bool:
        name = f'"{column}"' if column[0].isdigit() else rf"\b{re.escape(column)}\b"
        return bool(re.search(name, re.sub("'[^']*'", "", self.where or ""), re.IGNORECASE))

    def _repeated_keys(self, spool: Spool, readings: dict[str, Reading]) -> str | None:
        """Deal with the file's basket keys that the table has already, and say how, if there are any."""
        if self.created and not self.added:
            return None
        self.table.run("by_index")
        deleted = 0
        for _, columns in spool.read(spool.basket):
            keys = [
                readings[name].convert(values) for name, values in zip(spool.basket, columns, strict=True)
            ]
            if self.repeats == "replace":
                deleted += self.table.with_keys("delete_keys", spool.basket, keys).rowcount
            elif found := self.table.with_keys("find_keys", spool.basket, keys).fetchone():
                if self.repeats:
                    return self.repeats
                origin = {load.load_id: load.file for load in self.table.loads}.get(found.load_id, self.table)
                raise Error(
                    f"{spool.name} repeats baskets of {origin}, such as {found.basket!r}. Give --repeats"
                    " replace if it corrects them, --repeats extend if it has more of their lines, or"
                    " --repeats apart if they are other sales under the same numbers."
                )
        self.replaced |= deleted > 0
        return "replace" if deleted else None

    def _repeated_file(self, spool: Spool) -> str | None:
        """Without keys, a file can only repeat baskets as a new version of the last one of its name."""
        namesakes = [
            load for load in self.table.loads if PurePath(load.file).name == PurePath(spool.name).name
        ]
        if not namesakes or namesakes[-1] in self.added or self.repeats == "apart":
            return None
        last = namesakes[-1]
        grown = 0 < last.lines < spool.lines and spool.digest_of(last.lines) == last.digest
        if grown and not self.repeats:
            raise Error(
                f"{spool.name} begins with all the baskets that it had when it was last loaded. Give"
                " --repeats extend if it has grown since, or --repeats apart if they are other sales."
            )
        if not grown and self.repeats != "replace":
            return None
        self.table.run("forget", last.load_id, last.load_id)
        self.replaced = True
        return "replace"

    def _rekey(
        self, spool: Spool, repeats: str | None, load_id: int
    ) -> dict[str, Callable[[pa.Array], pa.Array]]:
        """What keeps the file's baskets apart from those in the table."""
        if spool.numbered:
            last = self.table.run("last_number", key=names(spool.basket)).fetchall()[0].number
            return {spool.basket[0]: lambda numbers: pc.add(numbers, last)}
        if repeats != "apart":
            return {}
        code = next((name for name in spool.basket if self.table.columns[name] == "text"), None)
        if not code:
            raise Error(f"{spool.name} has no basket code that --repeats apart could mark. Check --basket.")
        return {code: lambda codes: pc.replace_substring_regex(codes, r"(?s)^(.+)$", rf"\1 (load {load_id})")}

    def _remembered(self, spool: Spool, readings: dict[str, Reading]) -> dict[str, object]:
        """The `Format` that the next load falls back on."""
        layout, earlier = spool.layout, self.table.earlier
        proven = {reading.choice for reading in readings.values() if reading.option == "dates"}
        return {
            "layout": layout.kind,
            "basket": [layout.names[column] for column in layout.basket],
            "item": None if layout.item is None else layout.names[layout.item],
            "first_item": layout.first_item,
            "dates": proven.pop() if len(proven) == 1 else self.format.dates or earlier.dates,
            "decimal": self.format.decimal or earlier.decimal,
        }
