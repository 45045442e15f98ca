"""The table that `load` fills, and beside it the record of the files in it."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import psycopg
import pyarrow as pa
import pyarrow.compute as pc
from psycopg import sql

from incdb.errors import Error, UsageError
from incdb.load.cells import joined
from incdb.load.format import Format
from incdb.postgres.database import MAX_NAME_BYTES, Database, commas, compose, statement
from incdb.threads import Ahead

RECORD_SUFFIX = "_loads"
TABLE_MARK = "Sales from files. incdb load writes only to tables whose comment starts like this."
RECORD_MARK = "The files that incdb load has loaded."
ESCAPES = {"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r"}


class Table:
    """All its methods run in the caller's transaction."""

    def __init__(self, db: Database, name: str) -> None:
        self.db = db
        try:
            *schemas, self.name = db.run("load/load.split_name", name).fetchall()[0].parts
        except psycopg.errors.InvalidParameterValue:
            raise UsageError(f"--table {name!r} is not a name in SQL. Put it in double quotes.") from None
        limit = MAX_NAME_BYTES - len(RECORD_SUFFIX)
        if len(schemas) > 1 or not 0 < len(self.name.encode()) <= limit:
            raise UsageError(
                f"--table is NAME or SCHEMA.NAME, and NAME has 1 to {limit} bytes; not {name!r}."
            )
        found = db.run("load/load.schema", next(iter(schemas), None), self.name, db.schema).fetchone()
        if not found:
            raise Error(
                f"There is no schema for the table {name!r}: it needs one that exists and is not a model's."
                " Name one with --table SCHEMA.NAME."
            )
        self.schema: str = found.name
        self.identifier = sql.Identifier(self.schema, self.name)
        self.record = sql.Identifier(self.schema, self.name + RECORD_SUFFIX)
        self.columns: dict[str, str] = {}
        """The type of each. Empty until the table exists."""
        self.models: list[str] = []
        """Those that watch it."""
        self.loads: list[Any] = []
        """The rows of its record."""
        self.earlier = Format()
        """How its last file was written."""

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}"

    def open(self) -> None:
        """Make sure that the names are free or are `load`'s own, and read what is known of the table."""
        table, record = (
            self.db.run("load/load.describe", each.as_string()).fetchone()
            for each in (self.identifier, self.record)
        )
        for found, mark, name in ((table, TABLE_MARK, self), (record, RECORD_MARK, f"{self}{RECORD_SUFFIX}")):
            if found and not (found.comment or "").startswith(mark):
                raise Error(
                    f"{name} was not created by `incdb load`, which writes to no other table."
                    " Name a new one with --table."
                )
        if not table:
            return
        if not record:
            raise Error(
                f"{self}{RECORD_SUFFIX}, the record of what {self} holds, is missing."
                " Give it that name again, or name a new table with --table."
            )
        self.columns, self.models = table.columns, table.models
        self.loads = self.run("loads").set_result(-1).fetchall()
        if self.loads:
            self.earlier = Format(**self.loads[-1].options)

    def refuse_if_watched(self) -> None:
        """For a new model that was given no --table: its sales must not slip into another's."""
        if self.models:
            raise Error(
                f"{self} is the source of the model {self.models[0]!r}. Name a new table with --table,"
                f" or give --table {self.name} to add these sales to both models."
            )

    def run(self, name: str, *params: object, **parts: sql.Composable) -> psycopg.Cursor[Any]:
        return self.db.execute(self._compose(name, **parts), params or None)

    def create(self, types: dict[str, str], key: Sequence[str]) -> None:
        # Keys are only ever compared for equality, and bytes compare fastest.
        columns = (
            sql.SQL('{} {} COLLATE "C"' if name in key and kind == "text" else "{} {}").format(
                sql.Identifier(name), sql.Identifier(kind)
            )
            for name, kind in types.items()
        )
        try:
            self.run(
                "create",
                columns=commas(columns),
                table_mark=sql.Literal(TABLE_MARK),
                record_mark=sql.Literal(RECORD_MARK),
            )
        except psycopg.errors.InsufficientPrivilege:
            raise Error(
                f"This role may not create the table {self}. Name its own schema with --table SCHEMA.NAME."
            ) from None
        if published := self.db.run("load/load.publications", self.schema, self.name).fetchone():
            raise Error(
                f"The publication {published.pubname!r} would take in {self}, and halt its subscribers."
                " Load into another database, or make the publication list its tables."
            )
        self.columns = dict(types)

    def alter(self, types: dict[str, str]) -> None:
        for name, kind in types.items():
            if self.columns.get(name) != kind:
                change = "retype_column" if name in self.columns else "add_column"
                self.run(change, column=sql.Identifier(name), type=sql.Identifier(kind))
                self.columns[name] = kind

    def stored_type(self, name: str) -> str | None:
        """A column's type, unless it is yet to be chosen: one that has had only blanks is text for now."""
        kind = self.columns.get(name)
        if kind == "text" and not self.run("has_values", column=sql.Identifier(name)).fetchall()[0].found:
            return None
        return kind

    def with_keys(self, name: str, key: Sequence[str], values: Sequence[pa.Array]) -> psycopg.Cursor[Any]:
        """Run a statement on the baskets that these lines belong to."""
        lines = pa.table(list(values), list(key))
        distinct = [values[0].unique()] if len(key) == 1 else lines.group_by(list(key)).aggregate([]).columns
        arrays = (
            sql.SQL("${}::text[]::{}[]").format(number, sql.Identifier(self.columns[column]))
            for number, column in enumerate(key, 1)
        )
        params = ([value or None for value in column.to_pylist()] for column in distinct)
        return self.run(name, *params, key=names(key), arrays=commas(arrays))

    def copy(self, columns: Sequence[str], batches: Iterable[list[pa.Array]], load_id: int) -> None:
        with Ahead((_copy_text(batch, load_id) for batch in batches), lead=1) as encoded:
            self.db.copy_in(self._compose("copy", columns=names(columns)), encoded)

    def _compose(self, name: str, **parts: sql.Composable) -> sql.Composed:
        return compose(f"load/load.{name}", table=self.identifier, record=self.record, **parts)


def _copy_text(columns: list[pa.Array], load_id: int) -> bytes:
    """Lines in COPY's text format, which the server reads faster than CSV."""
    cells = (_escaped(values.cast(pa.string())) for values in columns)
    return joined(pc.binary_join_element_wise(*cells, f"{load_id}\n", "\t", null_handling="replace"))


def _escaped(values: pa.Array) -> pa.Array:
    text = joined(values)
    for character, escape in ESCAPES.items():
        if character.encode() in text:
            values = pc.replace_substring(values, character, escape)
    return values


def transaction(db: Database) -> AbstractContextManager[None]:
    return db.transaction(f"{db.patience}; {statement('load/load.own_search_path')}")


def names(columns: Iterable[str]) -> sql.Composed:
    return commas(map(sql.Identifier, columns))
