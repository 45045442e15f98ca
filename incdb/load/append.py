"""Adding files to the table, so that no sale is doubled or lost, and no two baskets merge unasked."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.compute as pc

from incdb.errors import Error
from incdb.load import doubts
from incdb.load.format import REMEMBERED
from incdb.load.record import OPENING, Arrival, Load, opening
from incdb.load.sales import Sales
from incdb.load.spool import INCOMPLETE, Spool
from incdb.load.table import names
from incdb.load.values import Reading
from incdb.progress import progress

log = logging.getLogger("incdb")


@dataclass
class Appender:
    """One command's writes to the table, all in the caller's transaction."""

    table: Sales
    repeats: str | None
    added: dict[int, Spool] = field(default_factory=dict)
    replaced: bool = False
    """Whether lines were deleted, which cannot be taken back."""
    present: set[bytes] = field(default_factory=set)
    """The digests of the command's files."""
    moved: list[Load] = field(default_factory=list)
    """The loads whose lines have turned up at a new path."""

    def unseen(self, arrivals: list[Arrival]) -> list[Arrival]:
        """The files that are not in the table yet, once they have left no doubt."""
        self.present = {arrival.digest for arrival in arrivals}
        unseen = [arrival for arrival in arrivals if not self._skip(arrival)]
        for arrival in unseen:
            doubts.ask(arrival.spool, first=not self.table.record and arrival is unseen[0])
        return unseen

    def append(self, arrivals: list[Arrival], readings: dict[str, Reading]) -> None:
        for arrival in arrivals:
            if not self._skip(arrival):  # It may be a copy of one before it.
                self._add(arrival, readings)
        for load in self.moved:
            self.table.save(load)

    def take_back(self) -> None:
        """After the commit, in a transaction of its own."""
        if self.added and not self.replaced:
            if self.table.created:
                self.table.run("drop")
                self.table.loads.run("drop")
            else:
                self.table.run("forget", min(self.added))
            self.added = {}

    def _skip(self, arrival: Arrival) -> bool:
        record, name = self.table.record, arrival.spool.name
        holder, last = record.holder(arrival), record.last_at(arrival.path)
        if not holder:
            return False
        if last and holder.load_id in last.replaces:
            if self.repeats == "replace":
                return False
            log.warning("Skipped %s: a later version was loaded. --repeats replace goes back to this.", name)
            return True
        if arrival.path and last is not holder:
            holder.paths |= record.visit(arrival.path)
            self.moved.append(holder)
        log.info("Skipped %s: its lines were loaded before, from %s.", name, holder.file)
        return True

    def _add(self, arrival: Arrival, readings: dict[str, Reading]) -> None:
        table, spool = self.table, arrival.spool
        load = Load(
            1 + max((load.load_id for load in table.record), default=0),
            *(spool.name, datetime.now(UTC), spool.lines, arrival.digest, None),
            self._remembered(spool, readings),
            *(table.record.visit(arrival.path), arrival.checksum, arrival.opening),
        )
        earlier = None if self.repeats == "apart" else self._earlier_version(arrival)
        if spool.numbered and earlier:
            self._replace_version(arrival, load, earlier)
        start = 0 if spool.numbered else self._settle_keys(arrival, load, earlier, readings)
        last_number = table.value("last_number") if spool.numbered else 0

        def batches() -> Iterator[list[pa.Array]]:
            with progress(f"Loading {spool.name!r}", spool.lines) as advance:
                skipped = start
                for lines, columns in self._converted(spool, spool.names, load, readings, last_number):
                    yield [
                        *(values[skipped:] for values in columns),
                        pa.repeat(str(load.load_id), lines)[skipped:],
                    ]
                    skipped = max(skipped - lines, 0)
                    advance(lines)

        table.copy([*spool.names, "load_id"], batches())
        if table.created and not self.added:
            table.run("index")
        table.save(load)
        table.record.append(load)
        self.added[load.load_id] = spool
        if count := spool.rows[INCOMPLETE]:
            lines = "1 line that lacks" if count == 1 else f"{count:,} lines that lack"
            log.warning("%s has %s a basket or an item. Such lines count nowhere.", spool.name, lines)
        spool.lines -= start

    def _earlier_version(self, arrival: Arrival) -> Load | None:
        """With --repeats replace, it is also whatever was at that path, unless that has only been moved."""
        record, spool = self.table.record, arrival.spool
        last = record.last_at(arrival.path)
        if last and last.opening is None and spool.numbered:
            baskets = self.table.run("opening", last.load_id, OPENING, item=names([spool.item]))
            last.opening = opening(baskets, spool)
        if earlier := record.earlier_version(arrival):
            return earlier
        moved = last and (last.digest in self.present or last.load_id in record.replaced())
        return last if self.repeats == "replace" and not moved else None

    def _replace_version(self, arrival: Arrival, load: Load, earlier: Load) -> None:
        """Without keys, a file can repeat baskets only as a new version of one that was loaded."""
        grown = arrival.continues(earlier)
        if not (self.repeats == "replace" or (self.repeats == "extend" and grown)):
            raise _another_version(load, earlier, grown)
        self.table.run("delete_lines", earlier.load_id)
        self.replaced, load.repeats, load.replaces = True, "replace", [*earlier.replaces, earlier.load_id]

    def _settle_keys(
        self, arrival: Arrival, load: Load, earlier: Load | None, readings: dict[str, Reading]
    ) -> int:
        """Deal with the keys that the table has already. Returns how many of the first lines it has."""
        table, spool = self.table, arrival.spool
        if table.created and not self.added:
            return 0
        if earlier and self.repeats:
            load.mark, load.replaces = earlier.mark, [*earlier.replaces, earlier.load_id]
            if self.repeats == "extend":
                if not arrival.continues(earlier):
                    raise _another_version(load, earlier, grown=False)
                load.repeats = "extend"
                return earlier.lines
        for _, keys in self._converted(spool, spool.basket, load, readings):
            if self.repeats == "replace":
                if table.with_keys("delete_keys", keys).rowcount:
                    self.replaced, load.repeats = True, "replace"
            elif found := table.with_keys("find_keys", keys).fetchone():
                if not self.repeats:
                    origin = {each.load_id: each.file for each in table.record}.get(found.load_id, table)
                    raise Error(
                        f"{spool.name} repeats baskets of {origin}, such as {found.basket!r}. Give --repeats"
                        " replace if it corrects them, --repeats extend if it has more of their lines, or"
                        " --repeats apart if they are other sales under the same numbers."
                    )
                load.repeats, load.mark = self.repeats, load.load_id if self.repeats == "apart" else None
                break
        if earlier and earlier.mark and not self.repeats:
            raise _another_version(load, earlier, arrival.continues(earlier))
        return 0

    def _converted(
        self, spool: Spool, wanted: list[str], load: Load, readings: dict[str, Reading], last_number: int = 0
    ) -> Iterator[tuple[int, list[pa.Array]]]:
        """Batches of lines as the table is to have them, each with its size."""
        marked = next((name for name in spool.basket if self.table.columns[name] == "text"), None)
        if load.mark and not marked:
            raise Error(f"{spool.name} has no basket code that --repeats apart could mark. Check --basket.")
        for lines, columns in spool.read(wanted):
            cells = dict(zip(wanted, columns, strict=True))
            for name, values in cells.items():
                numbers = spool.numbered and name in spool.basket
                cells[name] = pc.add(values, last_number) if numbers else readings[name].convert(values)
            if load.mark and marked:
                cells[marked] = pc.replace_substring_regex(
                    cells[marked], "(?s)^(.+)$", rf"\1 (load {load.mark})"
                )
            yield len(lines), list(cells.values())

    def _remembered(self, spool: Spool, readings: dict[str, Reading]) -> dict[str, object]:
        layout, format, earlier = spool.layout, spool.layout.format, self.table.earlier
        options = {name: getattr(format, name) for name in REMEMBERED}
        options |= {name: options[name] or getattr(earlier, name) for name in ("dates", "decimal", "codes")}
        if len(proven := {each.choice for each in readings.values() if each.option == "dates"}) == 1:
            options["dates"] = proven.pop()
        return options | {
            "layout": layout.kind,
            "basket": [layout.names[column] for column in layout.basket],
            "item": None if layout.item is None else layout.names[layout.item],
        }


def _another_version(load: Load, earlier: Load, grown: bool) -> Error:
    found = "begins with all the lines of" if grown else "looks like another version of"
    remedy = "extend if it has grown since" if grown else "replace to put it in that one's place"
    return Error(
        f"{load.file} {found} {earlier.file}, as loaded on {earlier.loaded_at:%Y-%m-%d}. Give --repeats"
        f" {remedy}, or --repeats apart if they are other sales."
    )
