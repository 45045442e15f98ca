"""The model that a load goes into: which columns it uses, and attaching or refreshing it afterwards."""

import re
from contextlib import suppress
from typing import Any, cast

from incdb.admin import attach
from incdb.admin.redefine import redefine
from incdb.capture.definition import Definition, Name, spell
from incdb.errors import Error, NoModel, UsageError
from incdb.load.columns import Use
from incdb.load.header import squash
from incdb.load.spool import Spool
from incdb.load.table import Table
from incdb.refresh.worker import Refresh, Worker
from incdb.source_options import SourceOptions
from incdb.store.state import State
from incdb.store.storage import Storage

ROLES: dict[str, Use] = {"customer": "label", "group": "label", "quantity": "number", "time": "time"}
"""The source options that name one column."""


class Target:
    def __init__(self, worker: Worker, given: SourceOptions, storage: Storage, redo: bool) -> None:
        self.worker, self.db, self.storage = worker, worker.db, storage
        self.given: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        self.notes: list[str] = []
        """What was chosen for the user."""
        self.attached: Definition | None = None
        with suppress(NoModel), self.db.model():
            self.attached, self.state = Definition.read(self.db), State.read(self.db)
        self.definition = None if redo else self.attached
        """None if the model is yet to be attached."""

    def option(self, name: str) -> str | None:
        """As it is to be: what was given, or else what the model has."""
        value = self.given.get(name, getattr(self.definition, name, None))
        return None if value in (None, "none") else str(getattr(value, "text", value))

    def choose(self, name: str, value: str, note: str) -> None:
        if name not in self.given:
            self.notes.append(f"{note} To do without, give --{name} none.")
        self.given[name] = value

    @property
    def roles(self) -> dict[str, str]:
        """The columns that every file must have. A line without a quantity counts as one."""
        named = {role: self.option(role) for role in ROLES if role != "quantity" or role in self.given}
        return {role: column for role, column in named.items() if column}

    def respell(self, spool: Spool) -> None:
        """Options may name a column as the file does, and the model needs its name in the table."""
        self.given |= {role: name for role, name in spool.roles.items() if role in self.given}
        value = self.given.get("value", "")
        for name in spool.names:
            if re.fullmatch(r"[\w .]+", value) and squash(value) == squash(name):
                self.given["value"] = spell(name)
        if self.option("value") and (spool.layout.format.split or spool.layout.item is None):
            raise UsageError("--value needs a row for each item, and here a row has several. Leave it out.")
        number = re.match(r"[\s(]*(\d+)\s*[<>=!]", self.option("where") or "")
        if number and number[1] in spool.names:
            raise UsageError(f'In --where, {number[1]} is a number. For the column, write "{number[1]}".')

    def uses(self, spool: Spool, columns: list[str]) -> dict[str, Use]:
        """What the model is to do with each of these columns that it needs."""
        uses: dict[str, Use] = {name: "expression" for name in columns if self.example(name) is not None}
        if quantity := self.option("quantity"):
            uses[quantity] = "number"
        uses |= {name: "number" for name in columns if self.option("value") == spell(name)}
        uses |= dict.fromkeys(spool.basket, "key" if len(spool.basket) > 1 else "code")
        for role, name in spool.roles.items():
            if role == "time" or name not in spool.basket:
                uses[name] = ROLES[role]
        return uses | {spool.item: "code"}

    def rest_of(self, option: str, column: str) -> str | None:
        """What follows the column's name in that option's SQL, if it is there."""
        text, name = self.option(option) or "", f'"{column}"' if column[0].isdigit() else rf"\b{column}\b"
        found = re.match(rf"(?is)(?:'[^']*'|[^'])*?{name}(.*)", text)
        return found[1] if found else None

    def example(self, column: str) -> str | None:
        """If --where or --value names the column: a value that would suit them, or else a blank."""
        if (rest := self.rest_of("where", column)) is not None:
            literal = re.search(r"(?i)'[^']*'|\b(\d+|true|false)\b", rest)
            return literal[0].strip("'") if literal else ""
        return None if self.rest_of("value", column) is None else "0"

    def pointed_at(self, tables: dict[Name, Name]) -> dict[str, str]:
        """Those of --names and --categories that name one of these tables, with the other in its place."""
        pointed = {}
        for option in ("names", "categories"):
            table, _, columns = self.given.get(option, "").rpartition("(")
            for old, new in tables.items():
                if squash(table) in (squash(old.name), squash(str(old))):
                    pointed[option] = f"{new}({columns}"
        return pointed

    def attach(self, worker: Worker, sales: Table, spool: Spool, **instead: str) -> Refresh:
        options: Any = {name: value for name, value in (self.given | instead).items() if value != "none"}
        source = sales.place.sql.as_string()
        with attach.attached(worker.db, self.storage, source, spool.basket, spool.item, options):
            return worker.refresh()

    def refresh(self) -> Refresh:
        """If this fails, the model is as it was."""
        worker, was = self.worker, self.state
        if self.given:
            redefine(worker, cast(SourceOptions, self.given), self.storage, None)
            with self.db.model():
                if Definition.read(self.db) != self.definition:
                    self.notes.append("The model now has the new options.")
        elif self.storage != Storage():
            worker.set(self.storage)
        try:
            return worker.refresh()
        except Error:
            if self.storage != Storage():
                count = None if was.pinned_support else was.pinned_count or "auto"
                keep = "closed" if was.keep == "closed" else "all"
                worker.set(Storage(count, was.pinned_support, was.max_length or "none", keep))  # type: ignore[arg-type]
            raise
