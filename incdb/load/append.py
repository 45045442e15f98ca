"""Adding a new file to the table, so that no sale is doubled or lost, and no two baskets merge unasked."""

import logging
from collections.abc import Callable, Iterator
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.compute as pc

from incdb.errors import Error
from incdb.load.format import OF_LAYOUT, OF_VALUES
from incdb.load.header import squash
from incdb.load.record import Load
from incdb.load.sales import Sales
from incdb.load.staging import INCOMPLETE, StagedFile
from incdb.load.values import Reading
from incdb.postgres.database import statement
from incdb.progress import progress


class Append:
    """One file's writes to the table, all in the caller's transaction."""

    def __init__(self, table: Sales, file: StagedFile, readings: dict[str, Reading]) -> None:
        self.table, self.file = table, file
        self.converters: dict[str, Callable[[pa.Array], pa.Array]] = {
            name: reading.convert for name, reading in readings.items()
        }
        self.load = Load(
            load_id=1 + max((load.load_id for load in table.record), default=0),
            file=self.file.name,
            loaded_at=datetime.now(UTC),
            lines=self.file.lines,
            digest=file.digest,
            repeats=None,
            options=self._remembered(readings),
            paths=table.record.visit(file.path),
            checksum=file.checksum,
            opening=file.opening,
            changed=True,
        )
        self.known_lines = 0
        """So many of its first lines are in the table already."""
        self.replaced = 0
        """How many baskets it took the place of."""

    def repeat(self, old: Load, lines: int, repeats: str | None) -> None:
        """For --redo: do with the file's first `lines` what the `old` load did."""
        load = self.load
        load.load_id, load.loaded_at, load.paths = old.load_id, old.loaded_at, old.paths
        load.file, load.replaces = old.file, old.replaces
        if lines < load.lines:
            load.lines, load.digest, load.checksum = lines, self.file.digest_of(lines), old.checksum
        if old.extends:
            self.known_lines = sum(
                each.lines for each in self.table.record if each.load_id == old.replaces[-1]
            )
        # Under another key the numbers may no longer repeat, and so need no mark.
        same_key = list(map(squash, old.options["basket"])) == list(map(squash, load.options["basket"]))
        if old.mark and same_key:
            self._mark_keys(old.mark)
        self.run("extend" if load.mark and old.repeats == "apart" else old.repeats or repeats, None)
        if same_key or old.extends:
            load.repeats = old.repeats

    def run(self, repeats: str | None, earlier: Load | None) -> None:
        """`earlier` is the load of the file's earlier version, if it has one."""
        table, file = self.table, self.file
        if earlier:
            self._succeed(earlier, repeats)
        if file.numbered:
            last = table.value("SELECT coalesce(max({key}), 0) FROM {table}")
            self.converters[file.basket[0]] = lambda numbers: pc.add(numbers, last)
        elif not self.known_lines and table.value("SELECT EXISTS (SELECT FROM {table})"):
            self._settle_keys(repeats)
        table.copy([*file.names, "load_id"], self._lines())
        if table.created:
            table.index()
        table.record.append(self.load)
        if count := file.rows[INCOMPLETE]:
            lines = "1 line that lacks" if count == 1 else f"{count:,} lines that lack"
            logging.getLogger("incdb").warning(
                "%s has %s a basket or an item. Such lines count nowhere.", file.name, lines
            )

    def _succeed(self, earlier: Load, repeats: str | None) -> None:
        load, grown = self.load, earlier.begins(self.file)
        if not (repeats == "replace" or (repeats == "extend" and grown)):
            found = "begins with all the lines of" if grown else "looks like another version of"
            remedy = "extend if it has grown since" if grown else "replace if it corrects that file"
            raise Error(
                f"{load.file} {found} {earlier.file}, and so repeats baskets. Give --repeats {remedy}, or"
                " --repeats apart if they are other sales."
            )
        load.replaces = [*earlier.replaces, earlier.load_id]
        if self.file.numbered:
            self.replaced = self.table.value(statement("load/load.delete_lines"), earlier.load_id)
            load.repeats = "replace"
        elif repeats == "extend":
            load.repeats, self.known_lines = "extend", earlier.lines
        if earlier.mark:
            self._mark_keys(earlier.mark)

    def _settle_keys(self, repeats: str | None) -> None:
        """Deal with the basket keys that the table has already."""
        table, load = self.table, self.load
        for keys in self._converted(self.file.basket):
            if repeats == "replace":
                self.replaced += (
                    table.with_keys(statement("load/load.delete_keys"), keys).fetchall()[0].baskets
                )
                load.repeats = repeats if self.replaced else None
            elif found := table.with_keys(statement("load/load.find_keys"), keys).fetchone():
                if not repeats:
                    origin = {each.load_id: each.file for each in table.record}.get(found.load_id, table)
                    raise Error(
                        f"{load.file} repeats baskets of {origin}, such as {found.basket!r}. Give --repeats"
                        " replace if it corrects them, --repeats extend if it has more of their lines, or"
                        " --repeats apart if they are other sales under the same numbers."
                    )
                load.repeats = repeats
                if repeats == "apart":
                    self._mark_keys(load.load_id)
                return

    def _mark_keys(self, mark: int) -> None:
        name = next((name for name in self.file.basket if self.table.columns[name] == "text"), None)
        if not name:
            raise Error(f"{self.load.file} has no basket code for --repeats apart to mark. Check --basket.")
        plain, marked, self.load.mark = self.converters[name], rf"\1 (load {mark})", mark
        self.converters[name] = lambda codes: pc.replace_substring_regex(plain(codes), "(?s)^(.+)$", marked)

    def _converted(self, names: list[str]) -> Iterator[list[pa.Array]]:
        """These columns of the lines that are to be added."""
        start, stop = self.known_lines, self.load.lines
        for numbers, columns in self.file.read(names):
            yield [self.converters[name](each[start:stop]) for name, each in zip(names, columns, strict=True)]
            start, stop = max(start - len(numbers), 0), max(stop - len(numbers), 0)

    def _lines(self) -> Iterator[list[pa.Array]]:
        with progress(f"Loading {self.file.name!r}", self.file.lines) as advance:
            for columns in self._converted(self.file.names):
                yield [*columns, pa.repeat(str(self.load.load_id), len(columns[0]))]
                advance(len(columns[0]))

    def _remembered(self, readings: dict[str, Reading]) -> dict[str, object]:
        layout = self.file.layout
        options = {name: getattr(layout.format, name) for name in OF_LAYOUT + OF_VALUES}
        options |= {name: options[name] or getattr(self.table.earlier, name) for name in OF_VALUES}
        if len(proven := {each.choice for each in readings.values() if each.option == "dates"}) == 1:
            options["dates"] = proven.pop()
        return options | {
            "layout": layout.kind,
            "basket": [layout.names[column] for column in layout.basket],
            "item": None if layout.item is None else layout.names[layout.item],
        }
