"""`--redo`: build the tables and a trial model beside the real ones, and swap only once that has worked.

The swap moves rows and options. The tables and the model stay the same objects, and so keep their grants.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

from incdb.admin import attach
from incdb.admin.detach import detach
from incdb.capture.definition import ABOUT_ITEMS, Definition, Name, invocation
from incdb.errors import Error, NoModel
from incdb.load.append import Append
from incdb.load.record import Load
from incdb.load.sales import Sales
from incdb.load.staging import StagedFile
from incdb.load.table import Table, transaction
from incdb.load.target import Target
from incdb.load.values import Reading
from incdb.postgres.database import Database, digest
from incdb.refresh.worker import Worker
from incdb.store.state import State


class Redo:
    def __init__(self, sales: Sales, files: list[StagedFile]) -> None:
        """Refuses unless these files have all the lines that the table holds."""
        self.sales, self.db = sales, sales.db
        self.trial = Database(self.db.url, f"incdb_redo_{digest(self.db.schema)}")
        self.schema = f"{self.trial.schema}_tables"
        self.sources: dict[int, tuple[StagedFile, int]] = {}
        """For each load that can be repeated, its file, and how many first lines of that file it had."""
        with transaction(self.db):
            self.held = sales.lines_by_load() if sales.columns else {}
        if others := set(sales.models) - {self.db.schema}:
            raise self._refusal(f"the source of the model {min(others)!r}")
        if self.held.keys() - {load.load_id for load in sales.record}:
            raise self._refusal("lines that came from no file")
        extended = {load.replaces[-1] for load in sales.record if load.extends}
        for load in sales.record:
            needed = load.load_id in self.held or load.load_id in extended
            if source := _source(load, files, grown=needed):
                self.sources[load.load_id] = source
            elif needed:
                raise self._refusal(f"the sales of {load.file} as it was on {load.loaded_at:%Y-%m-%d %H:%M}")

    @contextmanager
    def beside(self) -> Iterator[Sales]:
        """Yield the table to fill. A redo that was killed may have left the trial's two schemas behind."""
        with closing(self.trial):
            self._clear()
            try:
                with transaction(self.db):
                    self.sales.run("CREATE SCHEMA {schema}", schema=self.schema)
                    built = Sales(self.db, self.sales.name, self.schema)
                yield built
            finally:
                with suppress(Error):
                    self._clear()

    def repeat_loads(
        self, built: Sales, readings: dict[str, Reading], repeats: str | None
    ) -> Iterator[Append]:
        """In their old order. One whose lines have all been replaced stays on record, to be skipped."""
        for load in self.sales.record:
            file, lines = self.sources.get(load.load_id, (None, 0))
            if file and (load.options["basket"] or load.load_id not in self.sales.record.superseded):
                yield (append := Append(built, file, readings))
                append.repeat(load, lines, repeats)
            else:
                built.record.append(replace(load, digest=file.digest if file else load.digest, changed=True))

    def try_and_swap(self, target: Target, built: Sales, others: list[Table], first: StagedFile) -> None:
        """The swap is one transaction. The model's next refresh, whoever runs it, builds it anew."""
        db, tables = self.db, [built, built.loads, *others]
        self._check_nothing_is_lost(built)
        places = target.pointed_at({table.name: table.place for table in tables})
        target.attach(built, first, Worker(self.trial), **places)
        opening = [db.take_turn if target.attached else db.patience]
        if self.sales.columns:
            opening.append(f"LOCK {self.sales.name.sql.as_string()}")
        with db.transaction("; ".join(opening)):
            if self.sales.columns and self.sales.lines_by_load() != self.held:
                raise Error(f"{self.sales} was written to meanwhile. Run this again.")
            if not self.sales.columns:
                self.sales.add_columns(built.columns)
            for table in tables:
                table.swap_in()
            if target.attached:
                self._take_trials_options({table.place: table.name for table in tables})

    def _check_nothing_is_lost(self, built: Sales) -> None:
        """Under another basket key, a file that replaced a few baskets may replace many."""
        with transaction(self.db):
            held = built.lines_by_load()
        for old, new in zip(self.sales.record, built.record, strict=False):
            left_out = max(old.lines - new.lines, 0)  # By the new options, such as --blank.
            if held.get(old.load_id, 0) + left_out < self.held.get(old.load_id, 0):
                raise self._refusal(f"sales of {old.file}, since a later file would now replace them")

    def _take_trials_options(self, real: dict[Name, Name]) -> None:
        with self.trial.model():
            definition, chosen = Definition.read(self.trial), State.read(self.trial)
        moved = {
            option: columns._replace(table=real.get(columns.table, columns.table))
            for option in ABOUT_ITEMS
            if (columns := getattr(definition, option)) and isinstance(columns.table, Name)
        }
        replace(definition, source=self.sales.name, **moved).write(self.db)
        storage = {
            name: getattr(chosen, name) for name in ("pinned_count", "pinned_support", "max_length", "keep")
        }
        replace(State.read(self.db), knowledge_date=None, **storage).write(self.db)
        self.db.run("load/load.forget_categories")
        attach.reapply(self.db)

    def _clear(self) -> None:
        with suppress(NoModel):
            detach(self.trial)
        with transaction(self.db):
            self.sales.run("DROP SCHEMA IF EXISTS {schema} CASCADE", schema=self.schema)

    def _refusal(self, loss: str) -> Error:
        return Error(
            f"--redo would discard {loss}. Name every file whose lines are in the table; or, to lose that,"
            f" run `{invocation(self.db)} detach` and drop the table {self.sales}."
        )


def _source(load: Load, files: list[StagedFile], grown: bool) -> tuple[StagedFile, int] | None:
    for file in files:
        if file.digest == load.digest or load.had_bytes_of(file):
            return file, file.lines
    return next(((file, load.lines) for file in files if grown and load.begins(file)), None)
