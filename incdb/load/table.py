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
    def __init__(self, db: Database, name: Name, mark: str) -> None:
        self.db, self.name, self.mark, self.created = db, name, mark, False
        found = db.run("load/load.describe", name.sql.as_string()).fetchone()
        if found and not (found.comment or "").startswith(mark):
            raise Error(
                f"{name} was not created by `incdb load` for this, and load writes to no other table."
                " Name a new one with --table."
            )
        self.columns: dict[str, str] = found.columns if found else {}
        """The type of each. Empty until the table exists."""
        self.models: list[str] = found.models if found else []
        """Those that watch it."""

    def __str__(self) -> str:
        return ".".join(self.name)

    def run(self, name: str, /, *params: object, **parts: sql.Composable) -> psycopg.Cursor[Any]:
        return self.db.execute(compose(f"load/load.{name}", table=self.name.sql, **parts), params or None)

    def value(self, name: str, *params: object, **parts: sql.Composable) -> Any:
        return self.run(name, *params, **parts).fetchall()[0][0]

    def create(self, types: dict[str, str], key: Sequence[str] = ()) -> None:
        # Keys are only ever compared for equality, and bytes compare fastest.
        columns = (
            sql.SQL('{} {} COLLATE "C"' if name in key and kind == "text" else "{} {}").format(
                sql.Identifier(name), sql.Identifier(kind)
            )
            for name, kind in types.items()
        )
        try:
            self.run("create", columns=commas(columns), mark=sql.Literal(self.mark))
        except psycopg.errors.InsufficientPrivilege:
            raise Error(
                f"This role may not create the table {self}. Name its own schema with --table SCHEMA.NAME."
            ) from None
        if published := self.db.run("load/load.publications", *self.name).fetchone():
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
            self.db.copy_in(compose("load/load.copy", table=self.name.sql, columns=names(columns)), encoded)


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
