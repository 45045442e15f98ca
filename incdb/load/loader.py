"""The steps of one load, in order, and taking them back if the model refuses the sales."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from psycopg import sql

from incdb.capture.definition import Definition
from incdb.errors import Error, UsageError
from incdb.load import defaults, doubts
from incdb.load.append import Append
from incdb.load.catalogue import gather_names, load_catalogue
from incdb.load.files import read_file
from incdb.load.format import Format
from incdb.load.frames import read_frame
from incdb.load.header import squash
from incdb.load.layout import find_layout
from incdb.load.record import Arrival, Load
from incdb.load.redo import Redo
from incdb.load.sales import Sales, find_name
from incdb.load.shape import Shape, align
from incdb.load.spool import INCOMPLETE, Spool
from incdb.load.table import Table, names, transaction
from incdb.load.target import Target
from incdb.postgres.database import commas
from incdb.refresh.worker import Refresh, Worker
from incdb.words import plural

log = logging.getLogger("incdb")


@dataclass(frozen=True)
class Loaded:
    """What one load did."""

    table: str
    files: list[str]
    """Those that were new. The others had been loaded before."""
    lines: int
    refresh: Refresh
    notes: list[str]
    """How each file was understood, and what was chosen for the model."""

    def __str__(self) -> str:
        origin = self.files[0] if len(self.files) == 1 else f"{len(self.files):,} files"
        loaded = f"Loaded {plural(self.lines, 'line')} from {origin} into {self.table}."
        return "\n".join([loaded if self.files else "Nothing new to load.", *self.notes, str(self.refresh)])


class Loader:
    def __init__(
        self,
        target: Target,
        format: Format,
        table: str | None,
        take_turn: Callable[[str], None],
        repeats: str | None,
        redo: bool,
    ) -> None:
        self.target, self.db, self.format = target, target.db, format
        self.repeats, self.redo = repeats, redo
        self.chosen = bool(table or target.attached)
        """Whether the table is the user's choice, and not just the default."""
        self.added: list[Append] = []
        self.moved: list[Load] = []
        """The loads whose lines have turned up at a new path."""
        source = target.attached and target.attached.source
        with transaction(self.db):
            name = find_name(self.db, table or str(source or "sales"))
        if source and source != name:
            raise Error(
                f"The model {self.db.schema!r} watches {source}, not {name}. Name another with --model."
            )
        take_turn(f"table {name.schema}.{name.name}")
        with transaction(self.db):
            self.sales = Sales(self.db, name)
            if redo and source and not self.sales.columns:  # It was dropped, and the model is to stay.
                self.sales.create({})

    def load(self, files: Sequence[object], catalogues: list[object]) -> Loaded:
        target = self.target
        with TemporaryDirectory(prefix="incdb-") as scratch:
            arrivals = [self._read(file, Path(scratch, str(i))) for i, file in enumerate(files)]
            if self.redo and self.sales.columns:
                refresh = self._redo(arrivals, catalogues)
            else:
                refresh = self._append(arrivals, catalogues)
            summaries = list(dict.fromkeys(str(each.spool) for each in self.added))
        lines = sum(each.load.lines - each.known_lines for each in self.added)
        if lines and not refresh.baskets:
            log.warning(
                "No line of %s counts. Check --where, --quantity, --window and --max-basket-size.", self.sales
            )
        if replaced := sum(each.replaced for each in self.added):
            summaries.append(f"Replaced {plural(replaced, 'basket')}.")
        notes = [*summaries, *target.notes, *(self._idle_lines() if self.added else ())]
        loaded = list(dict.fromkeys(each.spool.name for each in self.added))
        return Loaded(str(self.sales), loaded, lines, refresh, notes)

    def _append(self, arrivals: list[Arrival], catalogues: list[object]) -> Refresh:
        target, first = self.target, arrivals[0].spool
        new, shape = self._plan(arrivals)
        with transaction(self.db):
            shape.apply()
            self._write(new, shape, arrivals)
            others = self._write_others(catalogues, first, None)
        with self._taken_back_on_failure(), _dropped_on_failure(others):
            return target.refresh() if target.definition else target.attach(target.worker, self.sales, first)

    def _redo(self, arrivals: list[Arrival], catalogues: list[object]) -> Refresh:
        target, old, first = self.target, self.sales, arrivals[0].spool
        redo = Redo(old, arrivals)
        with redo.beside():
            with transaction(self.db):
                self.sales = Sales(self.db, old.name, redo.schema)
            new, shape = self._plan(arrivals)
            with transaction(self.db):
                shape.apply()
                self._repeat(redo, shape)
                self._write(new, shape, arrivals)
                redo.check(self.sales)
                tables = [self.sales, *self._write_others(catalogues, first, redo.schema)]
            places = target.pointed_at({table.name: table.place for table in tables})
            target.attach(Worker(redo.trial), self.sales, first, **places)
            redo.swap(tables, attached=bool(target.attached))
        old.key, self.sales = self.sales.key, old
        return target.worker.refresh() if target.attached else target.attach(target.worker, old, first)

    def _repeat(self, redo: Redo, shape: Shape) -> None:
        """The old loads, in their order. One that has no lines left stays on record, to be skipped."""
        replaced = {number for load in redo.sales.record for number in load.replaces}
        for load in redo.sales.record:
            arrival, lines = redo.sources.get(load.load_id, (None, 0))
            if arrival and (load.options["basket"] or load.load_id not in replaced):
                self.added.append(append := Append(self.sales, arrival, shape.readings))
                keys = (list(map(squash, each.options["basket"])) for each in (load, append.load))
                append.repeat(load, lines, self.repeats, same_key=next(keys) == next(keys))
            elif arrival:
                self.sales.record.append(replace(load, digest=arrival.digest))
            else:
                self.sales.record.append(load)
        self.moved += self.sales.record

    def _write_others(self, catalogues: list[object], first: Spool, beside: str | None) -> list[Table]:
        """The catalogues and the items' names."""
        target, sales = self.target, self.sales
        defaults.choose_quantity(target, sales)
        tables = [load_catalogue(target, each, self.format.encoding, beside) for each in catalogues]
        defaults.choose_from_catalogues(target, tables, first.item)
        name = defaults.choose_own_names(target, sales, first)
        if name and (self.added or "names" in target.given):
            tables.append(gather_names(sales, first.item, name, beside))
        return tables

    def _idle_lines(self) -> Iterator[str]:
        """The new lines that do less than the user may think."""
        sales, since = self.sales, self.added[0].load.load_id
        with self.db.model(self.db.patience):
            model = Definition.read(self.db)
            where = sql.SQL(model.where.resolved if model.where else "true")
            if model.quantity:
                key = commas(sql.Identifier("returned", name) for name in sales.key)
                quantity = sql.Identifier(model.quantity)
                if count := sales.value(
                    "lone_returns", since, filter=where, quantity=quantity, returned_key=key
                ):
                    yield (
                        f"Returns in baskets of their own: {count:,}. They cancel no sale, so they lower a"
                        " product's net_value, but no pair's count or value."
                    )
            if model.value and model.value.columns:
                value, columns = sql.SQL(model.value.resolved), names(model.value.columns)
                if count := sales.value("unvalued", since, filter=where, value=value, columns=columns):
                    yield f"Lines without a value: {count:,}. They count, but add no amount."

    def _read(self, file: object, scratch: Path) -> Arrival:
        path = Path(file) if isinstance(file, str | os.PathLike) else None
        try:
            with TemporaryDirectory(dir=scratch.parent) as unpacked:
                grid = read_file(path, self.format, Path(unpacked)) if path else read_frame(file)
                layout = find_layout(grid, self.format, Format() if self.redo else self.sales.earlier)
                return Arrival(Spool(grid, layout, scratch), path)
        except OSError as error:
            raise Error(
                f"Reading {path} failed: {error}. Check it, and the room in {gettempdir()}."
            ) from error

    def _plan(self, arrivals: list[Arrival]) -> tuple[list[Arrival], Shape]:
        """Find the new files and how to read their columns, and write nothing."""
        target, sales, first = self.target, self.sales, arrivals[0].spool
        align(sales, target.definition, [arrival.spool for arrival in arrivals])
        target.respell(first)
        new = [arrival for arrival in arrivals if not self._skip(arrival)]
        if new and sales.models and not self.chosen:
            raise Error(
                f"{sales} is the source of the model {sales.models[0]!r}. Name a new table with --table,"
                f" or give --table {sales.name.name} to add these sales to both models."
            )
        for arrival in new:
            doubts.ask(arrival.spool, first=not sales.record and arrival is new[0])
        with transaction(self.db):
            return new, Shape(sales, target, first, [arrival.spool for arrival in new], self.format)

    def _skip(self, arrival: Arrival) -> bool:
        record, name = self.sales.record, arrival.spool.name
        holder, last = record.holder(arrival), record.last_at(arrival.path)
        if not holder:
            return False
        if last and holder.load_id in last.replaces:  # The file is back at an earlier version.
            if self.repeats != "replace":
                log.warning("Skipped %s: a later version was loaded. --repeats replace goes back.", name)
            return self.repeats != "replace"
        if arrival.path and last is not holder:
            holder.paths |= record.visit(arrival.path)
            self.moved.append(holder)
        log.info("Skipped %s: its lines were loaded before, from %s.", name, holder.file)
        return True

    def _write(self, new: list[Arrival], shape: Shape, arrivals: list[Arrival]) -> None:
        sales = self.sales
        for arrival in new:
            if self._skip(arrival):  # It is a copy of one before it.
                continue
            sales.recall_opening(arrival)
            earlier = sales.record.earlier_version(arrival, self.repeats == "replace", arrivals)
            self.added.append(append := Append(sales, arrival, shape.readings))
            append.run(self.repeats, None if self.repeats == "apart" else earlier)
            if count := arrival.spool.rows[INCOMPLETE]:
                lines = "1 line that lacks" if count == 1 else f"{count:,} lines that lack"
                log.warning(
                    "%s has %s a basket or an item. Such lines count nowhere.", arrival.spool.name, lines
                )
        for load in [*self.moved, *(each.load for each in self.added)]:
            sales.save(load)

    @contextmanager
    def _taken_back_on_failure(self) -> Iterator[None]:
        """Around what follows the commit. Lines that took the place of others have to stay."""
        try:
            yield
        except BaseException as error:
            sales, left = self.sales, bool(self.added)
            if left and all(each.load.repeats != "replace" for each in self.added):
                with suppress(Error), transaction(self.db):
                    sales.take_back(self.added[0].load.load_id)
                    left = False
            if left and isinstance(error, Error):
                error.args = (f"The files are in {sales}, but the model has not taken them in. {error}",)
            raise


def load_catalogues(target: Target, files: list[object], encoding: str | None) -> Loaded:
    """With no sales, for a model on any source."""
    if not (files and target.definition):
        raise UsageError("Name a file of sales to load.")
    with transaction(target.db):
        tables = [load_catalogue(target, each, encoding, None) for each in files]
        defaults.choose_from_catalogues(target, tables, target.definition.item)
        lines = sum(table.value("count") for table in tables)
    origins = [str(each) if isinstance(each, str | os.PathLike) else "the data frame" for each in files]
    with _dropped_on_failure(tables):
        return Loaded(", ".join(map(str, tables)), origins, lines, target.refresh(), target.notes)


@contextmanager
def _dropped_on_failure(tables: list[Table]) -> Iterator[None]:
    try:
        yield
    except BaseException:
        for table in filter(lambda table: table.created, tables):
            with suppress(Error), transaction(table.db):
                table.run("drop")
        raise
