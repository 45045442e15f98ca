"""The steps of one load, in order, and taking them back if the model refuses the sales."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from incdb.errors import Error, UsageError
from incdb.load.append import Appender
from incdb.load.catalogue import gather_names, load_catalogue
from incdb.load.files import read_file
from incdb.load.format import Format
from incdb.load.layout import find_layout
from incdb.load.record import Arrival, Record
from incdb.load.sales import Sales, find_name
from incdb.load.shape import Shape
from incdb.load.spool import Spool
from incdb.load.table import Table, transaction
from incdb.load.target import Target
from incdb.refresh.worker import Refresh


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
        loaded = f"Loaded {self.lines:,} line{'s' * (self.lines != 1)} from {origin} into {self.table}."
        return "\n".join([loaded if self.files else "Nothing new to load.", *self.notes, str(self.refresh)])


class Loader:
    def __init__(
        self, target: Target, format: Format, catalogues: list[Path], take_turn: Callable[[str], None]
    ) -> None:
        self.target, self.db, self.format = target, target.model.db, format
        self.catalogues, self.take_turn = catalogues, take_turn
        self.beside: list[Table] = []
        """The tables of catalogues and names that it has written."""

    def load(self, files: Sequence[object], table: str | None, repeats: str | None, redo: bool) -> Loaded:
        target, sales = self.target, self._open(table)
        appender = Appender(sales, repeats)
        with TemporaryDirectory(prefix="incdb-") as scratch:
            earlier = Format() if redo else sales.earlier
            arrivals = [self._read(file, earlier, Path(scratch, str(i))) for i, file in enumerate(files)]
            first = arrivals[0].spool
            if redo:
                self._forget(sales, arrivals)
            target.align(sales, [arrival.spool for arrival in arrivals])
            unseen = appender.unseen(arrivals)
            if unseen and sales.models and not (table or target.attached):
                raise Error(
                    f"{sales} is the source of the model {sales.models[0]!r}. Name a new table with --table,"
                    f" or give --table {sales.name.name} to add these sales to both models."
                )
            with transaction(self.db):
                shape = Shape(sales, target, first, [arrival.spool for arrival in unseen], self.format)
            if redo and target.attached:
                target.model.detach()
            with transaction(self.db):
                if redo:
                    sales.run("drop")
                shape.apply()
                appender.append(unseen, shape.readings)
                target.choose_quantity(sales)
                self._write_catalogues(first.item)
                if (name := target.names_among(sales, first)) and (unseen or "names" in target.given):
                    self.beside.append(gather_names(sales, first.item, name))
            added = list(appender.added.values())
            notes = [*map(str, added), *target.notes]
        with self._taken_back_on_failure(appender):
            refresh = target.refresh() if target.definition else target.attach(sales, first.item)
        if not refresh.baskets and any(spool.lines for spool in added):
            advice = "Check --where, --quantity, --window and --max-basket-size."
            logging.getLogger("incdb").warning("No line of %s counts. %s", sales, advice)
        return Loaded(
            str(sales), [each.name for each in added], sum(each.lines for each in added), refresh, notes
        )

    def load_catalogues(self) -> Loaded:
        """With no sales, for a model on any source."""
        if not (self.catalogues and self.target.definition):
            raise UsageError("Name a file of sales to load.")
        with transaction(self.db):
            self._write_catalogues(self.target.definition.item)
            lines = sum(table.value("count") for table in self.beside)
        with self._taken_back_on_failure(None):
            refresh = self.target.refresh()
        tables = ", ".join(map(str, self.beside))
        return Loaded(tables, list(map(str, self.catalogues)), lines, refresh, self.target.notes)

    def _open(self, table: str | None) -> Sales:
        source = self.target.attached and self.target.attached.source
        with transaction(self.db):
            name = find_name(self.db, table or str(source or "sales"))
        if source and source != name:
            raise Error(
                f"The model {self.db.schema!r} watches {source}, not {name}. Name another with --model."
            )
        self.take_turn(f"table {name.schema}.{name.name}")
        with transaction(self.db):
            return Sales(self.db, name)

    def _read(self, file: object, earlier: Format, scratch: Path) -> Arrival:
        path = Path(file) if isinstance(file, str | os.PathLike) else None
        try:
            scratch.mkdir()
            if path:
                grid = read_file(path, self.format, scratch)
            else:
                from incdb.load.frames import read_frame

                grid = read_frame(f"the {type(file).__name__}", file)
            spool = Spool(grid, find_layout(grid, self.format, earlier), scratch / "lines")
            for unpacked in scratch.glob("unpacked*"):
                unpacked.unlink()
            return Arrival(spool, path)
        except OSError as error:
            raise Error(
                f"Reading {path} failed: {error}. Check it, and the room in {gettempdir()}."
            ) from error

    def _forget(self, sales: Sales, arrivals: list[Arrival]) -> None:
        """For --redo: go on as if there were no table, if all that it holds is being read again."""
        lost = [f"the source of the model {name!r}" for name in sales.models if name != self.db.schema]
        lost += [f"the sales of {load.file}" for load in sales.record.without(arrivals)]
        if self.target.attached:
            lost += [f"the saved view {view.name}" for view in self.target.model.views()]
        with transaction(self.db):
            lost += ["the lines that came from no file"] * (bool(sales.columns) and sales.value("has_strays"))
        if lost:
            raise Error(
                f"--redo would discard {lost[0]}. Name every file that was loaded; or, to lose that, run"
                f" `incdb detach` and drop the table {sales}."
            )
        sales.columns, sales.record, sales.earlier = {}, Record(), Format()

    def _write_catalogues(self, item: str) -> None:
        for path in self.catalogues:
            self.beside.append(table := load_catalogue(self.db, path, self.format.encoding))
            self.target.notes.append(
                f"The catalogue {path} is the table {table}({', '.join(table.columns)})."
            )
        self.target.names_from(self.beside, item)

    @contextmanager
    def _taken_back_on_failure(self, appender: Appender | None) -> Iterator[None]:
        """Around what follows the commit. Lines that took the place of others have to stay."""
        try:
            yield
        except BaseException as error:
            with suppress(Error), transaction(self.db):
                for table in self.beside:
                    if table.created:
                        table.run("drop")
                if appender:
                    appender.take_back()
            if appender and appender.added and isinstance(error, Error):
                error.args = (
                    f"The files are in {appender.table}, but the model has not taken them in. {error}",
                )
            raise
