"""The steps of one load, in order, and taking them back if the model refuses the sales."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, fields, replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from incdb.capture.definition import Definition, Name
from incdb.errors import Error, UsageError, check_choice
from incdb.load import ambiguities, baskets, defaults
from incdb.load.append import Append
from incdb.load.catalogue import gather_names, load_catalogue
from incdb.load.files import path_of, read
from incdb.load.format import Format
from incdb.load.layout import find_layout
from incdb.load.redo import Redo
from incdb.load.sales import Sales
from incdb.load.shape import Shape, align
from incdb.load.staging import StagedFile
from incdb.load.table import Table, find_name, transaction
from incdb.load.target import Target
from incdb.postgres.database import Database
from incdb.progress import progress
from incdb.refresh.worker import Refresh, Worker
from incdb.source_options import check_names
from incdb.store.storage import Storage
from incdb.words import plural

log = logging.getLogger("incdb")

POLL_SECONDS = 0.05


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


def load(
    worker: Worker,
    *files: object,
    table: str | None = None,
    repeats: Literal["replace", "extend", "apart"] | None = None,
    redo: bool = False,
    catalogue: object = None,
    **options: Any,
) -> Loaded:
    """Put all the files or data frames in a table, or none. The first load attaches, and each refreshes.

    The `options` are the fields of `Format`, `Storage` and `SourceOptions`.
    """

    def take(kind: type[Format | Storage]) -> dict[str, Any]:
        given = {each.name: options.pop(each.name, None) for each in fields(kind)}
        return {name: value for name, value in given.items() if value is not None}

    format, storage = Format.parse(take(Format)), Storage(**take(Storage))
    check_names(options)
    if repeats is not None:
        check_choice("--repeats", repeats, ("replace", "extend", "apart"))
    catalogues = catalogue if isinstance(catalogue, list | tuple) else [catalogue] * (catalogue is not None)
    with _load_lock(worker.db):
        target = Target(worker, options, storage, redo)
        if not files:
            return _load_catalogues(target, catalogues, format)
        return Loader(target, replace(format, roles=target.roles), table, repeats, catalogues).load(
            files, redo
        )


class Loader:
    def __init__(
        self,
        target: Target,
        format: Format,
        table: str | None,
        repeats: str | None,
        catalogues: Sequence[object],
    ) -> None:
        self.target, self.db, self.format = target, target.db, format
        self.repeats, self.catalogues = repeats, catalogues
        self.chosen = bool(table or target.attached)
        """Whether the table is the user's choice, and not just the default."""
        self.added: list[Append] = []
        source = target.attached and target.attached.source
        with transaction(self.db):
            name = find_name(self.db, table or (source.text if isinstance(source, Name) else "sales"))
            if source and source != name:
                raise Error(
                    f"The model {self.db.schema!r} watches {source}, not {name}. Name another with --model."
                )
            self.sales = Sales(self.db, name)

    def load(self, sources: Sequence[object], redo: bool) -> Loaded:
        earlier, files = Format() if redo else self.sales.earlier, []
        with TemporaryDirectory(prefix="incdb-") as scratch:
            for number, source in enumerate(sources):
                with read(source, self.format) as grid:
                    layout = find_layout(grid, self.format, earlier)
                    files.append(StagedFile(grid, layout, path_of(source), Path(scratch, str(number))))
            anew = redo and (self.sales.columns or self.target.attached)
            return self._summary(self._redo(files) if anew else self._append(files))

    def _append(self, files: list[StagedFile]) -> Refresh:
        target = self.target
        others = self._write(files, None)
        with self._taken_back_on_failure(), _dropped_on_failure(others):
            return target.refresh() if target.definition else target.attach(self.sales, files[0])

    def _redo(self, files: list[StagedFile]) -> Refresh:
        target, real = self.target, self.sales
        redo = Redo(real, files)
        with redo.beside() as self.sales:
            others = self._write(files, redo)
            redo.try_and_swap(target, self.sales, others, files[0])
        real.key, self.sales = self.sales.key, real
        return target.worker.refresh() if target.attached else target.attach(real, files[0])

    def _write(self, files: list[StagedFile], redo: Redo | None) -> list[Table]:
        """The new files, and then the catalogues and the items' names, whose tables it returns."""
        target, sales, first = self.target, self.sales, files[0]
        align(sales, target.definition, files)
        target.use_table_names(first)
        new = [file for file in files if self._is_new(file)]
        if new and sales.models and not self.chosen:
            raise Error(
                f"{sales} is the source of the model {sales.models[0]!r}. Name a new table with --table,"
                f" or give --table {sales.name.name} to add these sales to both models."
            )
        for file in new:
            alone = not sales.record and file is new[0]
            for question in chain(ambiguities.questions(file), baskets.questions(file, alone)):
                raise Error(f"{file.name} {question}")
        with transaction(self.db):
            shape = Shape(sales, target, first, new, self.format)
        with transaction(self.db):
            shape.apply()
            if redo:
                self.added += redo.repeat_loads(sales, shape.readings, self.repeats)
            for file in filter(self._is_new, new):  # One may be a copy of one before it.
                earlier = sales.record.earlier_version(file, self.repeats == "replace", files)
                self.added.append(append := Append(sales, file, shape.readings))
                append.run(self.repeats, None if self.repeats == "apart" else earlier)
            for load in sales.record:
                if load.changed:
                    sales.save(load)

            beside = redo.schema if redo else None
            defaults.choose_quantity(target, sales)
            tables = [load_catalogue(target, each, self.format, beside) for each in self.catalogues]
            defaults.choose_from_catalogues(target, tables, first.item)
            name = defaults.choose_own_names(target, sales, first)
            if name and (new or "names" in target.given):
                tables.append(gather_names(sales, first.item, name, beside))
            return tables

    def _is_new(self, file: StagedFile) -> bool:
        record = self.sales.record
        known, last = record.with_lines_of(file), record.last_at(file.path)
        if not known:
            return True
        if last and known.load_id in last.replaces:  # The file is back at an earlier version.
            if self.repeats != "replace":
                log.warning("Skipped %s: a later version was loaded. --repeats replace goes back.", file.name)
            return self.repeats == "replace"
        if file.path and last is not known:
            known.paths |= record.visit(file.path)
            known.changed = True
        if not any(file is each.file for each in self.added):
            log.info("Skipped %s: its lines were loaded before, from %s.", file.name, known.file)
        return False

    def _summary(self, refresh: Refresh) -> Loaded:
        files = list(dict.fromkeys(each.file for each in self.added))
        lines = sum(each.load.lines - each.known_lines for each in self.added)
        if lines and not refresh.baskets:
            log.warning(
                "No line of %s counts. Check --where, --quantity, --window and --max-basket-size.", self.sales
            )
        notes = [*map(str, files), *self.target.notes]
        if replaced := sum(each.replaced for each in self.added):
            notes.append(f"Replaced {plural(replaced, 'basket')}.")
        if self.added:
            with self.db.model(self.db.patience):
                notes += self.sales.idle_lines(Definition.read(self.db), self.added[0].load.load_id)
        return Loaded(str(self.sales), [file.name for file in files], lines, refresh, notes)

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


def _load_catalogues(target: Target, sources: Sequence[object], format: Format) -> Loaded:
    """With no sales, for a model on any source."""
    if not (sources and target.definition):
        raise UsageError("Name a file of sales to load.")
    with transaction(target.db):
        tables = [load_catalogue(target, each, format, None) for each in sources]
        defaults.choose_from_catalogues(target, tables, target.definition.item)
        lines = sum(table.value("SELECT count(*) FROM {table}") for table in tables)
    names = [str(path_of(each) or "the data frame") for each in sources]
    with _dropped_on_failure(tables):
        return Loaded(", ".join(map(str, tables)), names, lines, target.refresh(), target.notes)


@contextmanager
def _dropped_on_failure(tables: list[Table]) -> Iterator[None]:
    try:
        yield
    except BaseException:
        for table in filter(lambda table: table.created, tables):
            with suppress(Error), transaction(table.db):
                table.run("DROP TABLE {table}")
        raise


@contextmanager
def _load_lock(db: Database) -> Iterator[None]:
    """The loads of a database run one after the other, since they may share a model, a table or a catalogue.

    The lock is held on a second connection, since it must outlast the load's commit: until the model has
    taken the lines in, they may have to be taken back. Neither holding nor waiting keeps a snapshot, which
    would hold up vacuum, and for ever an index that `attach` builds.
    """
    with (
        closing(Database(db.url, db.schema)) as second,
        second.transaction(f"SET TRANSACTION ISOLATION LEVEL READ COMMITTED; {second.patience}"),
    ):
        with progress("Waiting for another load"):
            while not second.run("load/load.try_lock").fetchall()[0].taken:
                time.sleep(POLL_SECONDS)
        yield
