"""The steps of one load, in order, and taking them back if the model refuses the sales."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from incdb.capture.definition import invocation
from incdb.errors import Error, UsageError
from incdb.load import defaults, doubts
from incdb.load.append import Append
from incdb.load.catalogue import gather_names, load_catalogue
from incdb.load.files import read_file
from incdb.load.format import Format
from incdb.load.frames import read_frame
from incdb.load.layout import find_layout
from incdb.load.record import Arrival, Load, Record
from incdb.load.sales import Sales, find_name
from incdb.load.shape import Shape, align
from incdb.load.spool import INCOMPLETE, Spool
from incdb.load.table import Table, transaction
from incdb.load.target import Target
from incdb.refresh.worker import Refresh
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
        self.target, self.db, self.format = target, target.model.db, format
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

    def load(self, files: Sequence[object], catalogues: list[Path]) -> Loaded:
        target, sales = self.target, self.sales
        with TemporaryDirectory(prefix="incdb-") as scratch:
            arrivals = [self._read(file, Path(scratch, str(i))) for i, file in enumerate(files)]
            first = arrivals[0].spool
            new, shape = self._plan(arrivals)
            if self.redo and target.attached:
                target.model.detach()
            with transaction(self.db):
                self._write(new, shape, arrivals)
                defaults.choose_quantity(target, sales)
                beside = _write_catalogues(target, catalogues, self.format.encoding, first.item)
                if (name := defaults.choose_own_names(target, sales, first)) and (
                    new or "names" in target.given
                ):
                    beside.append(gather_names(sales, first.item, name))
            summaries = [str(each.spool) for each in self.added]
        with self._taken_back_on_failure(), _dropped_on_failure(beside):
            refresh = target.refresh() if target.definition else target.attach(sales, first)
        lines = sum(each.spool.lines - each.known_lines for each in self.added)
        if lines and not refresh.baskets:
            log.warning(
                "No line of %s counts. Check --where, --quantity, --window and --max-basket-size.", sales
            )
        names = [each.spool.name for each in self.added]
        return Loaded(str(sales), names, lines, refresh, summaries + target.notes)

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
        if self.redo:
            self._forget(arrivals)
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

    def _forget(self, arrivals: list[Arrival]) -> None:
        """For --redo: go on as if there were no table, if all that it holds is being read again."""
        sales = self.sales
        lost = [f"the sales of {load.file}" for load in sales.record.without(arrivals)]
        lost += [f"the source of the model {name!r}" for name in sales.models if name != self.db.schema]
        if self.target.attached:
            lost += [f"the saved view {view.name}" for view in self.target.model.views()]
        with transaction(self.db):
            if sales.columns and sales.value("has_strays"):
                lost.append("lines that came from no file")
        if lost:
            raise Error(
                f"--redo would discard {lost[0]}. Name every file that was loaded; or, to lose that, run"
                f" `{invocation(self.db)} detach` and drop the table {sales}."
            )
        sales.columns, sales.record, sales.earlier = {}, Record(), Format()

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
        if self.redo:
            sales.run("drop")
        shape.apply()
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
        for load in self.moved:
            sales.save(load)

    @contextmanager
    def _taken_back_on_failure(self) -> Iterator[None]:
        """Around what follows the commit. Lines that took the place of others have to stay."""
        try:
            yield
        except BaseException as error:
            sales, left = self.sales, bool(self.added)
            if left and not self.redo and all(each.load.repeats != "replace" for each in self.added):
                with suppress(Error), transaction(self.db):
                    sales.take_back(self.added[0].load.load_id)
                    left = False
            if left and isinstance(error, Error):
                error.args = (f"The files are in {sales}, but the model has not taken them in. {error}",)
            raise


def load_catalogues(target: Target, paths: list[Path], encoding: str | None) -> Loaded:
    """With no sales, for a model on any source."""
    if not (paths and target.definition):
        raise UsageError("Name a file of sales to load.")
    with transaction(target.model.db):
        tables = _write_catalogues(target, paths, encoding, target.definition.item)
        lines = sum(table.value("count") for table in tables)
    with _dropped_on_failure(tables):
        return Loaded(
            ", ".join(map(str, tables)), list(map(str, paths)), lines, target.refresh(), target.notes
        )


def _write_catalogues(target: Target, paths: list[Path], encoding: str | None, item: str) -> list[Table]:
    tables = [load_catalogue(target.model.db, path, encoding) for path in paths]
    for path, table in zip(paths, tables, strict=True):
        target.notes.append(f"The catalogue {path} is the table {table}({', '.join(table.columns)}).")
        defaults.choose_catalogues_names(target, table, item)
    return tables


@contextmanager
def _dropped_on_failure(tables: list[Table]) -> Iterator[None]:
    try:
        yield
    except BaseException:
        for table in filter(lambda table: table.created, tables):
            with suppress(Error), transaction(table.db):
                table.run("drop")
        raise
