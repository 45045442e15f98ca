"""A table of `load`'s own, which it knows by its comment. All methods run in the caller's transaction."""

import io
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any

import psycopg
import pyarrow as pa
import pyarrow.csv
from psycopg import sql

from incdb.capture.definition import Name
from incdb.errors import Error, UsageError
from incdb.postgres.database import MAX_NAME_BYTES, Database, commas, statement
from incdb.threads import Ahead

MAX_TABLE_NAME_BYTES = MAX_NAME_BYTES - len("_loads")

Part = str | list[str] | sql.Composable
"""What fills a hole in a statement. Text is a name, and a list is names with commas between."""


class Table:
    def __init__(self, db: Database, name: Name, mark: str, beside: str | None = None) -> None:
        """With `beside`, it starts empty in that schema, and the real one stays as it is until `swap_in`."""
        self.db, self.name, self.mark, self.created = db, name, mark, False
        self.place = Name(beside, name.name) if beside else name
        found = db.run("load/load.describe", name.sql.as_string()).fetchone()
        self.comment: str = found.comment if found else mark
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
        """The columns that rows are looked up by."""

    def __str__(self) -> str:
        return ".".join(self.name)

    def run(self, query: str, /, *params: object, **parts: Part) -> psycopg.Cursor[Any]:
        """The holes {table} and {key} fill themselves."""
        return self.db.execute(self._compose(query, **parts), params or None)

    def value(self, query: str, /, *params: object, **parts: Part) -> Any:
        return self.run(query, *params, **parts).fetchall()[0][0]

    def add_columns(self, types: dict[str, str]) -> None:
        """Those that it lacks. The table is created if need be."""
        if not self.columns:
            self._create()
        for name in [name for name in types if name not in self.columns]:
            # Keys are only ever compared for equality, and bytes compare fastest.
            collation = ' COLLATE "C"' if name in self.key and types[name] == "text" else ""
            self.run("ALTER TABLE {table} ADD {column} {type}" + collation, column=name, type=types[name])
            self.columns[name] = types[name]

    def copy(self, columns: list[str], batches: Iterable[list[pa.Array]]) -> None:
        """A blank becomes NULL."""
        query = "COPY {table} ({columns}) FROM STDIN (FORMAT csv, FORCE_NULL ({columns}))"
        with Ahead(map(_csv, batches), lead=1) as encoded:
            self.db.copy_in(self._compose(query, columns=columns), encoded)

    def index(self) -> None:
        """Call it once the first rows are in, which is faster than keeping the index up."""
        if self.key and not self.db.run("load/load.indexed", self.place.sql.as_string(), self.key).rowcount:
            self.run(statement("load/load.index"))

    def swap_in(self) -> None:
        """Give the real table the columns and rows of this one. A column that stays keeps its grants."""
        real = Table(self.db, self.name, self.mark)
        real.key, real.comment = self.key, self.comment
        real.add_columns(self.columns)
        real.run("TRUNCATE {table}")
        for name, kind in real.columns.items():
            if name not in self.columns:
                real.run("ALTER TABLE {table} DROP {column}", column=name)
            elif kind != (new := self.columns[name]):
                real.run("ALTER TABLE {table} ALTER {column} TYPE {type} USING NULL", column=name, type=new)
        query = "INSERT INTO {table} ({columns}) SELECT {columns} FROM {built}"
        real.run(query, columns=list(self.columns), built=self.place.sql)
        real.index()

    def write_comment(self) -> None:
        """It survives a dump and restore, and not a DROP."""
        self.run("COMMENT ON TABLE {table} IS {comment}", comment=sql.Literal(self.comment))

    def _create(self) -> None:
        try:
            self.run("CREATE TABLE {table} ()")
        except psycopg.errors.InsufficientPrivilege:
            raise Error(
                f"This role may not create the table {self}. Name its own schema with --table SCHEMA.NAME."
            ) from None
        if published := self.db.run("load/load.publications", *self.place).fetchone():
            raise Error(
                f"The publication {published.pubname!r} would take in {self}, and halt its subscribers."
                " Load into another database, or make the publication list its tables."
            )
        self.write_comment()
        self.created = True

    def _compose(self, query: str, **parts: Part) -> sql.Composed:
        parts |= {"table": self.place.sql, "key": self.key}
        return sql.SQL(query).format(**{hole: _as_sql(part) for hole, part in parts.items()})


def find_name(db: Database, text: str) -> Name:
    """Where the table is, or is to be."""
    try:
        *schemas, name = db.execute("SELECT parse_ident($1)", [text]).fetchall()[0][0]
    except psycopg.errors.InvalidParameterValue:
        raise UsageError(f"--table {text!r} is not a name in SQL. Put it in double quotes.") from None
    if len(schemas) > 1 or not 0 < len(name.encode()) <= MAX_TABLE_NAME_BYTES:
        raise UsageError(
            f"--table is NAME or SCHEMA.NAME, and NAME has 1 to {MAX_TABLE_NAME_BYTES} bytes; not {text!r}."
        )
    if found := db.run("load/load.schema", next(iter(schemas), None), name, db.schema).fetchone():
        return Name(found.name, name)
    raise Error(
        f"There is no schema for the table {text!r}: it needs one that exists and is not a model's."
        " Name one with --table SCHEMA.NAME."
    )


def transaction(db: Database) -> AbstractContextManager[None]:
    """One in which names are found as the user would find them."""
    return db.transaction(f"{db.patience}; SET LOCAL search_path TO DEFAULT")


def _as_sql(part: Part) -> sql.Composable:
    if isinstance(part, list):
        return commas(map(sql.Identifier, part))
    return sql.Identifier(part) if isinstance(part, str) else part


def _csv(columns: list[pa.Array]) -> bytes:
    lines = io.BytesIO()
    batch = pa.record_batch(columns, names=[""] * len(columns))
    pyarrow.csv.write_csv(batch, lines, pyarrow.csv.WriteOptions(include_header=False))
    return lines.getvalue().replace(b"\0", b"")  # PostgreSQL's text cannot hold it.
