"""The table of sales, and beside it the record of the files in it."""

from collections.abc import Sequence
from typing import Any

import psycopg
import pyarrow as pa
from psycopg import sql
from psycopg.types.json import Jsonb

from incdb.capture.definition import Name
from incdb.errors import Error, UsageError
from incdb.load.format import Format
from incdb.load.record import OPENING, Arrival, Load, Record, opening
from incdb.load.table import Table, names
from incdb.load.values import Reading
from incdb.postgres.database import MAX_NAME_BYTES, Database, commas

RECORD_SUFFIX = "_loads"
SALES_MARK = "Sales from files. incdb load writes only to tables whose comment starts like this."
RECORD_MARK = "The files that incdb load has loaded."


def find_name(db: Database, text: str) -> Name:
    """Where the table is, or is to be."""
    try:
        *schemas, name = db.run("load/load.split_name", text).fetchall()[0].parts
    except psycopg.errors.InvalidParameterValue:
        raise UsageError(f"--table {text!r} is not a name in SQL. Put it in double quotes.") from None
    limit = MAX_NAME_BYTES - len(RECORD_SUFFIX)
    if len(schemas) > 1 or not 0 < len(name.encode()) <= limit:
        raise UsageError(f"--table is NAME or SCHEMA.NAME, and NAME has 1 to {limit} bytes; not {text!r}.")
    if found := db.run("load/load.schema", next(iter(schemas), None), name, db.schema).fetchone():
        return Name(found.name, name)
    raise Error(
        f"There is no schema for the table {text!r}: it needs one that exists and is not a model's."
        " Name one with --table SCHEMA.NAME."
    )


class Sales(Table):
    def __init__(self, db: Database, name: Name, beside: str | None = None) -> None:
        super().__init__(db, name, SALES_MARK, beside)
        self.loads = Table(db, name._replace(name=name.name + RECORD_SUFFIX), RECORD_MARK, beside)
        self.record, self.indexed = Record(), False
        if self.columns and not self.loads.columns:
            raise Error(
                f"{self.loads}, the record of what {self} holds, is missing."
                " Give it that name again, or name a new table with --table."
            )
        if self.columns:
            self.record += map(Load.read, self.run("loads").set_result(-1))
        self.earlier = Format(**self.record[-1].options) if self.record else Format()
        """How its last file was written."""

    def run(self, name: str, /, *params: object, **parts: sql.Composable) -> psycopg.Cursor[Any]:
        return super().run(name, *params, record=self.loads.place.sql, **parts)

    def create(self, types: dict[str, str]) -> None:
        super().create(types | {"load_id": "int4"})
        self.run("create_record", mark=sql.Literal(RECORD_MARK))

    def swap_in(self) -> None:
        super().swap_in()
        self.loads.columns = Table(self.db, self.loads.place, RECORD_MARK).columns
        self.loads.swap_in()

    def save(self, load: Load) -> None:
        row = load.load_id, load.file, load.loaded_at, load.lines, load.digest, load.repeats
        self.run("save", *row, Jsonb(load.stored_options))

    def lines_by_load(self) -> dict[int | None, int]:
        return dict(self.run("lines_by_load").fetchall())

    def take_back(self, first_load_id: int) -> None:
        if self.created:
            self.run("drop")
            self.loads.run("drop")
        else:
            self.run("forget", first_load_id)

    def recall_opening(self, arrival: Arrival) -> None:
        """The first release did not record a file's first baskets, but the table has them."""
        last = self.record.last_at(arrival.path)
        if last and last.opening is None and arrival.spool.numbered:
            last.opening = opening(
                self.run("opening", last.load_id, OPENING, item=names([arrival.spool.item]))
            )

    def retype(self, name: str, reading: Reading, known: list[str] | None) -> None:
        """Change a column's type: by reading its `known` values anew, or else by a cast."""
        parts = {"column": sql.Identifier(name), "type": sql.Identifier(reading.type)}
        if known:
            meanings = dict(zip(known, reading.convert(pa.array(known)).to_pylist(), strict=True))
            self.run("reread_column", **parts, meanings=sql.Literal(Jsonb(meanings)))
        else:
            self.run("cast_column", **parts)
        self.columns[name] = reading.type

    def with_keys(self, name: str, values: Sequence[pa.Array]) -> psycopg.Cursor[Any]:
        """Run a statement on the baskets that these lines belong to."""
        distinct = pa.table(list(values), self.key).group_by(self.key).aggregate([])
        arrays = (
            sql.SQL("${}::text[]::{}[]").format(number, sql.Identifier(self.columns[column]))
            for number, column in enumerate(self.key, 1)
        )
        params = ([value or None for value in distinct[column].to_pylist()] for column in self.key)
        self.run("by_index")
        return self.run(name, *params, arrays=commas(arrays))
