"""Giving the table the columns of the files, in the types that they and the model need."""

import logging

from psycopg import sql

from incdb.capture.definition import Definition
from incdb.errors import Error
from incdb.load.columns import Column, Use
from incdb.load.format import Format
from incdb.load.header import squash
from incdb.load.sales import Sales
from incdb.load.spool import Spool
from incdb.load.target import Target
from incdb.load.values import INTEGER, Reading

UNFIT = {
    "time": ("text", "int8", "numeric"),
    "number": ("text",),
    "expression": ("text",),
    "label": ("numeric",),
}
"""For each use, the types that the column may have only because nothing used it."""


def align(table: Sales, model: Definition | None, spools: list[Spool]) -> None:
    """Give the files' columns the names that they have in the table, or else in the first file."""
    roles = model or spools[0]
    numbered = table.columns.get("basket") == "int8" if table.columns else spools[0].numbered
    known = {squash(name): name for name in table.columns}
    for spool in spools:
        strangers = set(spool.names).difference(known.values(), table.columns)
        spool.rename({name: known.get(squash(name), name) for name in strangers})
        if set(spool.basket) == set(roles.basket):
            spool.basket = roles.basket
        own, wanted = [*spool.basket, spool.item], [*roles.basket, roles.item]
        moves = {old: new for old, new in zip(own, wanted, strict=False) if old != new}
        clash = any(squash(old) in known or new in spool.names for old, new in moves.items())
        if spool.numbered != numbered or len(own) != len(wanted) or clash:
            key = "no basket keys" if spool.numbered else f"its basket key in {', '.join(spool.basket)}"
            raise Error(
                f"{spool.name} has {key} and its items in {spool.item}, unlike the other sales of {table}."
                " Check --layout, --basket and --item, or give it its own --table and --model. If the first"
                " load chose wrongly, give --redo."
            )
        spool.rename(moves)
        known = {squash(name): name for name in spool.names} | known
    table.key = spools[0].basket


class Shape:
    """How each column is to be read. Nothing is written until `apply`."""

    def __init__(self, table: Sales, target: Target, first: Spool, new: list[Spool], format: Format) -> None:
        self.table, self.target, self.format = table, target, format
        self.readings: dict[str, Reading] = {}
        self.reread: dict[str, list[str]] = {}
        """The values of each stored column that the model is to use from now on."""
        names = list(dict.fromkeys([*(name for spool in new for name in spool.names), *table.columns]))
        uses = target.uses(first, names)
        for spool in new:
            for name in sorted(uses.keys() - spool.names):
                if name != target.option("quantity") or target.example(name) is not None:
                    raise Error(
                        f"{spool.name} has no column {name!r}, which the model uses. Export it with that."
                    )
                logging.getLogger("incdb").warning(
                    "%s has no column %r, so every line counts.", spool.name, name
                )
        if table.record and first.layout.date_and_time and first.roles["time"] not in table.columns:
            raise Error(f"The lines in {table} were loaded without that --time. Load them again with --redo.")

        shared = bool(set(table.models) - {table.db.schema})  # Another model may use any column, as it is.
        settled = table.columns if shared else target.definition.columns if target.definition else []
        for name in names:
            having = [spool for spool in new if name in spool.names]
            use = uses.get(name) or ("expression" if shared else None)
            unfit = bool(use) and name not in settled and table.columns.get(name) in UNFIT.get(use or "", ())
            if first.numbered and name in first.basket:
                self.readings[name] = INTEGER
            elif having or unfit:
                self.readings[name] = self._reading(name, use, having, unfit)

    def apply(self) -> None:
        table, types = self.table, {name: reading.type for name, reading in self.readings.items()}
        if not table.columns:
            table.create(types)
        table.add_columns(types)
        for name, reading in self.readings.items():
            if table.columns[name] != reading.type:
                table.retype(name, reading, self.reread.get(name))

    def _reading(self, name: str, use: Use, spools: list[Spool], unfit: bool) -> Reading:
        table, known = self.table, []
        stored = table.columns.get(name)
        if unfit:
            known = self.reread[name] = table.value("all_values", column=sql.Identifier(name))
        elif stored == "text":
            known = table.value("some_values", column=sql.Identifier(name))
        if unfit or (stored == "text" and not known):
            stored = None
        column = Column(name, use, spools, stored, known, self.format, table.earlier)
        if not stored and (example := self.target.example(name)) and not column.sample:
            # With no values to go by, it takes the type of what it is compared with.
            column = Column(name, use, [], None, [example], self.format, table.earlier)
        return column.reading()
