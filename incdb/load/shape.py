"""Giving the table the columns of the files, in the types that they and the model need."""

import logging

import pyarrow as pa
from psycopg import sql
from psycopg.types.json import Jsonb

from incdb.capture.definition import Definition
from incdb.errors import Error
from incdb.load.columns import Column, Use
from incdb.load.format import Format
from incdb.load.header import squash
from incdb.load.sales import Sales
from incdb.load.staging import StagedFile
from incdb.load.target import Target
from incdb.load.values import INTEGER, Reading
from incdb.postgres.database import statement

UNFIT = {
    "time": ("text", "int8", "numeric"),
    "number": ("text",),
    "expression": ("text",),
    "label": ("numeric",),
}
"""For each use, the types that the column may have only because nothing used it."""


def align(table: Sales, model: Definition | None, files: list[StagedFile]) -> None:
    """Give the files' columns the names that they have in the table, or else in the first file."""
    roles = model or files[0]
    numbered = table.columns.get("basket") == "int8" if table.columns else files[0].numbered
    known = {squash(name): name for name in table.columns}
    for file in files:
        unknown = set(file.names).difference(known.values(), table.columns)
        file.rename({name: known.get(squash(name), name) for name in unknown})
        if set(file.basket) == set(roles.basket):
            file.basket = roles.basket
        own, wanted = [*file.basket, file.item], [*roles.basket, roles.item]
        moves = {old: new for old, new in zip(own, wanted, strict=False) if old != new}
        clash = any(squash(old) in known or new in file.names for old, new in moves.items())
        if file.numbered != numbered or len(own) != len(wanted) or clash:
            key = "no basket keys" if file.numbered else f"its basket key in {', '.join(file.basket)}"
            raise Error(
                f"{file.name} has {key} and its items in {file.item}, unlike the other sales of {table}."
                " Check --layout, --basket and --item, or give it its own --table and --model. If the first"
                " load chose wrongly, give --redo."
            )
        file.rename(moves)
        known = {squash(name): name for name in file.names} | known
    table.key = files[0].basket


class Shape:
    """How each column is to be read. Nothing is written until `apply`."""

    def __init__(
        self, table: Sales, target: Target, first: StagedFile, new: list[StagedFile], format: Format
    ) -> None:
        self.table, self.target, self.format = table, target, format
        self.readings: dict[str, Reading] = {}
        self.reread: dict[str, list[str]] = {}
        """The values of each stored column that the model is to use from now on."""
        names = list(dict.fromkeys([*(name for file in new for name in file.names), *table.columns]))
        uses = target.uses(first, names)
        for file in new:
            for name in sorted(uses.keys() - file.names):
                if name != target.option("quantity") or target.example(name) is not None:
                    raise Error(
                        f"{file.name} has no column {name!r}, which the model uses. Export it with that."
                    )
                logging.getLogger("incdb").warning(
                    "%s has no column %r, so every line counts.", file.name, name
                )
        if table.record and first.layout.date_and_time and first.roles["time"] not in table.columns:
            raise Error(f"The lines in {table} were loaded without that --time. Load them again with --redo.")

        shared = bool(set(table.models) - {table.db.schema})  # Another model may use any column, as it is.
        settled = table.columns if shared else target.definition.columns if target.definition else []
        for name in names:
            having = [file for file in new if name in file.names]
            use = uses.get(name) or ("expression" if shared else None)
            unfit = bool(use) and name not in settled and table.columns.get(name) in UNFIT.get(use or "", ())
            if first.numbered and name in first.basket:
                self.readings[name] = INTEGER
            elif having or unfit:
                self.readings[name] = self._reading(name, use, having, unfit)

    def apply(self) -> None:
        table = self.table
        if self.readings:
            table.add_columns({name: reading.type for name, reading in self.readings.items()})
        for name, reading in self.readings.items():
            if table.columns[name] != reading.type:
                self._retype(name, reading)

    def _retype(self, name: str, reading: Reading) -> None:
        """By reading the column's values anew, or else by a cast."""
        value: sql.Composable = sql.Identifier(name)
        if known := self.reread.get(name):
            meanings = dict(zip(known, reading.convert(pa.array(known)).to_pylist(), strict=True))
            value = sql.SQL("({} ->> {}::text)").format(Jsonb(meanings), value)
        query = "ALTER TABLE {table} ALTER {column} TYPE {type} USING {value}::{type}"
        self.table.run(query, column=name, type=reading.type, value=value)
        self.table.columns[name] = reading.type

    def _reading(self, name: str, use: Use, files: list[StagedFile], unfit: bool) -> Reading:
        table, known = self.table, []
        stored = table.columns.get(name)
        if unfit:
            known = self.reread[name] = table.value(statement("load/load.all_values"), column=name)
        elif stored == "text":
            known = table.value(statement("load/load.some_values"), column=name)
        if unfit or (stored == "text" and not known):
            stored = None
        column = Column(name, use, files, stored, known, self.format, table.earlier)
        if not stored and (example := self.target.example(name)) and not column.sample:
            # With no values to go by, it takes the type of what it is compared with.
            column = Column(name, use, [], None, [example], self.format, table.earlier)
        return column.reading()
