"""The table of sales, and beside it the record of the files in it."""

from collections.abc import Iterator
from typing import Any

import psycopg
import pyarrow as pa
from psycopg import sql
from psycopg.types.json import Jsonb

from incdb.capture.definition import Definition, Name
from incdb.errors import Error
from incdb.load.format import Format
from incdb.load.record import Load, Record
from incdb.load.staging import OPENING, opening
from incdb.load.table import Table
from incdb.postgres.database import Database, commas, statement

SALES_MARK = "Sales from files. incdb load writes only to tables whose comment starts like this."
RECORD_MARK = "The files that incdb load has loaded."


class Sales(Table):
    def __init__(self, db: Database, name: Name, beside: str | None = None) -> None:
        super().__init__(db, name, SALES_MARK, beside)
        self.loads = Table(db, name._replace(name=f"{name.name}_loads"), RECORD_MARK, beside)
        self.record = Record()
        if self.columns and not self.loads.columns:
            raise Error(
                f"{self.loads}, the record of what {self} holds, is missing."
                " Give it that name again, or name a new table with --table."
            )
        if self.columns:
            rows = self.loads.run(statement("load/load.loads"), sales=name.sql).set_result(-1)
            self.record += map(Load.read, rows)
        for load in self.record:
            # The first release did not record how a file without keys begins, but the table has its baskets.
            if load.opening is None and not load.options["basket"]:
                load.opening = opening(self.run(statement("load/load.opening"), load.load_id, OPENING))
        self.earlier = Format(**self.record[-1].options) if self.record else Format()
        """How its last file was written."""

    def add_columns(self, types: dict[str, str]) -> None:
        if not self.columns:
            self.loads.run(statement("load/load.create_record"))
            self.loads.write_comment()
            self.loads.columns = Table(self.db, self.loads.place, RECORD_MARK).columns
        super().add_columns(types | {"load_id": "int4"})

    def save(self, load: Load) -> None:
        row = load.load_id, load.file, load.loaded_at, load.lines, load.digest, load.repeats
        self.loads.run(statement("load/load.save"), *row, Jsonb(load.stored_options))

    def lines_by_load(self) -> dict[int | None, int]:
        return dict(self.run("SELECT load_id, count(*) FROM {table} GROUP BY 1").fetchall())

    def take_back(self, first_load_id: int) -> None:
        for table in (self, self.loads):
            if self.created:
                table.run("DROP TABLE {table}")
            else:
                table.run("DELETE FROM {table} WHERE load_id >= $1", first_load_id)

    def with_keys(self, query: str, values: list[pa.Array]) -> psycopg.Cursor[Any]:
        """Run a statement on the baskets that these lines belong to."""
        distinct = pa.table(values, self.key).group_by(self.key).aggregate([])
        arrays = (
            sql.SQL("${}::text[]::{}[]").format(number, sql.Identifier(self.columns[column]))
            for number, column in enumerate(self.key, 1)
        )
        params = ([value or None for value in distinct[column].to_pylist()] for column in self.key)
        self.db.run("load/load.by_index")
        return self.run(query, *params, arrays=commas(arrays))

    def idle_lines(self, model: Definition, first_load_id: int) -> Iterator[str]:
        """Notes on the new lines that do less in the model than the user may think."""
        where = sql.SQL(model.where.resolved if model.where else "true")
        if model.quantity:
            key = commas(sql.Identifier("returned", name) for name in self.key)
            query = statement("load/load.lone_returns")
            if count := self.value(query, first_load_id, filter=where, quantity=model.quantity, its_key=key):
                yield (
                    f"Returns in baskets of their own: {count:,}. They cancel no sale, so they lower a"
                    " product's net_value, but no pair's count or value."
                )
        if model.value and (columns := model.value.columns):
            query, value = statement("load/load.unvalued"), sql.SQL(model.value.resolved)
            if count := self.value(query, first_load_id, filter=where, value=value, columns=columns):
                yield f"Lines without a value: {count:,}. They count, but add no amount."
