"""A table of `load`'s own, which it knows by its comment. All methods run in the caller's transaction."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import psycopg
import pyarrow as pa
import pyarrow.compute as pc
from psycopg import sql

from incdb.capture.definition import Name
from incdb.errors import Error
from incdb.load.grid import joined
from incdb.postgres.database import Database, commas, compose, statement
from incdb.threads import Ahead

ESCAPES = {"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r", "\0": ""}


class Table:
    def __init__(self, db: Database, name: Name, mark: str, beside: str | None = None) -> None:
        """With `beside`, it starts empty in that schema, and the real one stays as it is until `swap_in`."""
        self.db, self.name, self.mark, self.created = db, name, mark, False
        self.place = Name(beside, name.name) if beside else name
        found = db.run("load/load.describe", name.sql.as_string()).fetchone()
        self.comment: str = (found.comment or "") if found else mark
        if not self.comment.startswith(mark):
            raise Error(
                f"{name} was not created by `incdb load` for this, and load writes to no other table."
                " Name a new one with --table."
            )
        self.columns: dict[str, str] = found.columns if found and not beside else {}
        """The type of each. Empty until the table exists."""
        self.models: list[str] = found.models if found else []
        """Those that watch it, or take their names from it."""
        self.key: list[str] = []
        """The columns that have an index."""

    def __str__(self) -> str:
        return ".".join(self.name)

    def run(self, name: str, /, *params: object, **parts: sql.Composable) -> psycopg.Cursor[Any]:
        query = compose(f"load/load.{name}", table=self.place.sql, key=names(self.key), **parts)
        return self.db.execute(query, params or None)

    def value(self, name: str, *params: object, **parts: sql.Composable) -> Any:
        return self.run(name, *params, **parts).fetchall()[0][0]

    def create(self, types: dict[str, str]) -> None:
        # Keys are only ever compared for equality, and bytes compare fastest.
        columns = (
            sql.SQL('{} {} COLLATE "C"' if name in self.key and kind == "text" else "{} {}").format(
                sql.Identifier(name), sql.Identifier(kind)
            )
            for name, kind in types.items()
        )
        try:
            self.run("create", columns=commas(columns), mark=sql.Literal(self.comment))
        except psycopg.errors.InsufficientPrivilege:
            raise Error(
                f"This role may not create the table {self}. Name its own schema with --table SCHEMA.NAME."
            ) from None
        if published := self.db.run("load/load.publications", *self.place).fetchone():
            raise Error(
                f"The publication {published.pubname!r} would take in {self}, and halt its subscribers."
                " Load into another database, or make the publication list its tables."
            )
        self.columns, self.created = dict(types), True

    def add_columns(self, types: dict[str, str]) -> None:
        for name in [name for name in types if name not in self.columns]:
            self.run("add_column", column=sql.Identifier(name), type=sql.Identifier(types[name]))
            self.columns[name] = types[name]

    def copy(self, columns: Sequence[str], batches: Iterable[list[pa.Array]]) -> None:
        with Ahead(map(_copy_text, batches), lead=1) as encoded:
            self.db.copy_in(compose("load/load.copy", table=self.place.sql, columns=names(columns)), encoded)

    def swap_in(self) -> None:
        """Give the real table the columns and rows of this one. A column that stays keeps its grants."""
        real = Table(self.db, self.name, self.mark)
        real.key, real.comment = self.key, self.comment
        if not real.columns:
            real.create(self.columns)
        real.run("truncate")
        real.add_columns(self.columns)
        for name, kind in real.columns.items():
            if name not in self.columns:
                real.run("drop_column", column=sql.Identifier(name))
            elif kind != self.columns[name]:
                real.run("blank_column", column=sql.Identifier(name), type=sql.Identifier(self.columns[name]))
        real.run("fill", columns=names(self.columns), source=self.place.sql)
        if self.key and not self.db.run("load/load.indexed", self.name.sql.as_string(), self.key).rowcount:
            real.run("index")


def _copy_text(columns: list[pa.Array]) -> bytes:
    """Lines in COPY's text format, which the server reads faster than CSV."""
    *cells, last = (_escaped(values.cast(pa.string())) for values in columns)
    ends = pc.binary_join_element_wise(last, "\n", "", null_handling="replace")
    return joined(pc.binary_join_element_wise(*cells, ends, "\t", null_handling="replace"))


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
