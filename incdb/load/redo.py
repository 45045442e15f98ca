"""`--redo`: build the tables and a trial model beside the real ones, and swap only once that has worked.

The swap moves rows and options. The tables and the model stay the same objects, and so keep their grants.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

from psycopg import sql

from incdb.admin import attach
from incdb.admin.detach import detach
from incdb.capture.definition import Definition, invocation
from incdb.errors import Error, NoModel
from incdb.load.record import Arrival, Load
from incdb.load.sales import Sales
from incdb.load.table import Table, transaction
from incdb.postgres.database import Database, compose, digest, statement
from incdb.store.state import State


class Redo:
    def __init__(self, sales: Sales, arrivals: list[Arrival]) -> None:
        """Refuses unless these files have all the lines that the table holds."""
        self.sales, self.db = sales, sales.db
        self.trial = Database(self.db.url, f"incdb_redo_{digest(self.db.schema)}")
        self.schema = f"{self.trial.schema}_tables"
        self.sources: dict[int, tuple[Arrival, int]] = {}
        """For each load that is to be repeated, its file, and how many first lines of that file it had."""
        with transaction(self.db):
            self.held = sales.lines_by_load()
        if others := set(sales.models) - {self.db.schema}:
            raise self._refusal(f"the source of the model {min(others)!r}")
        if self.held.keys() - {load.load_id for load in sales.record}:
            raise self._refusal("lines that came from no file")
        extended = {number for load in sales.record if load.extends for number in load.replaces[-1:]}
        for load in sales.record:
            needed = load.load_id in self.held or load.load_id in extended
            if source := _source(load, arrivals, grown=needed):
                self.sources[load.load_id] = source
            elif needed:
                raise self._refusal(f"the sales of {load.file} as it was on {load.loaded_at:%Y-%m-%d %H:%M}")

    def check(self, built: Sales) -> None:
        """Under another basket key, a file that replaced a few baskets may replace many."""
        held = built.lines_by_load()
        for old, new in zip(self.sales.record, built.record, strict=False):
            if held.get(old.load_id, 0) < self.held.get(old.load_id, 0) and new.lines >= old.lines:
                raise self._refusal(f"sales of {old.file}, since a later file would now replace them")

    @contextmanager
    def beside(self) -> Iterator[None]:
        """Around the use of the trial's two schemas. A redo that was killed may have left them behind."""
        with closing(self.trial):
            self._clear()
            try:
                with transaction(self.db):
                    self.db.execute(compose("load/load.create_schema", sql.Identifier(self.schema)))
                yield
            finally:
                with suppress(Error):
                    self._clear()

    def swap(self, tables: list[Table], attached: bool) -> None:
        """In one transaction. The model's next refresh, whoever runs it, builds it anew."""
        db, real = self.db, {table.place: table.name for table in tables}
        with self.trial.model():
            definition, chosen = Definition.read(self.trial), State.read(self.trial)
        lock = compose("load/load.lock", table=self.sales.name.sql).as_string()
        with db.transaction(f"{db.take_turn if attached else db.patience}; {lock}"):
            if self.sales.lines_by_load() != self.held:
                raise Error(f"{self.sales} was written to meanwhile. Run this again.")
            for table in tables:
                table.swap_in()
            if attached:
                moved = {
                    option: columns._replace(table=real.get(columns.table, columns.table))
                    for option in ("names", "categories")
                    if (columns := getattr(definition, option))
                }
                replace(definition, source=self.sales.name, **moved).write(db)
                state = State.read(db)
                for option in ("pinned_count", "pinned_support", "max_length", "keep"):
                    setattr(state, option, getattr(chosen, option))
                replace(state, knowledge_date=None).write(db)
                db.execute(statement("load/load.forget_categories"))
                attach.reapply(db)

    def _clear(self) -> None:
        with suppress(NoModel):
            detach(self.trial)
        with transaction(self.db):
            self.db.execute(compose("load/load.drop_schema", sql.Identifier(self.schema)))

    def _refusal(self, loss: str) -> Error:
        return Error(
            f"--redo would discard {loss}. Name every file whose lines are in the table; or, to lose that,"
            f" run `{invocation(self.db)} detach` and drop the table {self.sales}."
        )


def _source(load: Load, arrivals: list[Arrival], grown: bool) -> tuple[Arrival, int] | None:
    for arrival in arrivals:
        if arrival.digest == load.digest or arrival.has_bytes_of(load):
            return arrival, arrival.spool.lines
    return next(((each, load.lines) for each in arrivals if grown and each.continues(load)), None)
