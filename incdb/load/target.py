"""The model that a load goes into: which columns it uses, and attaching or refreshing it afterwards."""

import re
from contextlib import suppress
from itertools import dropwhile, pairwise
from typing import Any

from sqlparse import tokens
from sqlparse.lexer import tokenize

from incdb.admin import attach
from incdb.admin.redefine import redefine
from incdb.capture.definition import ABOUT_ITEMS, Definition, Name, spell, unquote
from incdb.errors import Error, NoModel, UsageError
from incdb.load.columns import Use
from incdb.load.header import squash
from incdb.load.staging import StagedFile
from incdb.load.table import Table
from incdb.refresh.worker import Refresh, Worker
from incdb.store.state import State
from incdb.store.storage import Storage

ROLES: dict[str, Use] = {"customer": "label", "group": "label", "quantity": "number", "time": "time"}
"""The source options that name one column."""


class Target:
    def __init__(self, worker: Worker, given: dict[str, Any], storage: Storage, redo: bool) -> None:
        self.worker, self.db, self.storage = worker, worker.db, storage
        self.given = {name: value for name, value in given.items() if value is not None}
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

    def use_table_names(self, file: StagedFile) -> None:
        """Options may name a column as the file does, and the model needs its name in the table."""
        self.given |= {role: name for role, name in file.roles.items() if role in self.given}
        value = self.given.get("value", "")
        for name in file.names:
            if re.fullmatch(r"[\w .]+", value) and squash(value) == squash(name):
                self.given["value"] = spell(name)
        if self.option("value") and (file.layout.format.split or file.layout.item is None):
            raise UsageError("--value needs a row for each item, and here a row has several. Leave it out.")
        for (kind, text), (following, _) in pairwise(self._tokens("where")[:2]):
            if kind in tokens.Number and text in file.names and following in tokens.Operator:
                raise UsageError(f'In --where, {text} is a number. For the column, write "{text}".')

    def uses(self, file: StagedFile, columns: list[str]) -> dict[str, Use]:
        """What the model is to do with each of these columns that it needs."""
        uses: dict[str, Use] = {name: "expression" for name in columns if self.example(name) is not None}
        if quantity := self.option("quantity"):
            uses[quantity] = "number"
        uses |= {name: "number" for name in columns if self.option("value") == spell(name)}
        uses |= dict.fromkeys(file.basket, "key" if len(file.basket) > 1 else "code")
        for role, name in file.roles.items():
            if role == "time" or name not in file.basket:
                uses[name] = ROLES[role]
        return uses | {file.item: "code"}

    def mentions(self, option: str, column: str) -> list[tuple[Any, str]]:
        """The tokens of that option's SQL, from the column's name on. Empty if it is not there."""

        def is_other(token: tuple[Any, str]) -> bool:
            return token[0] in tokens.Number or unquote(token[1]).lower() != column

        return list(dropwhile(is_other, self._tokens(option)))

    def example(self, column: str) -> str | None:
        """If --where or --value names the column: a value that would suit them, or else a blank."""
        if rest := self.mentions("where", column):
            constant = (tokens.String.Single, tokens.Number.Integer, tokens.Number.Float)
            literals = (text for kind, text in rest if kind in constant or text.lower() in ("true", "false"))
            return next(literals, "").strip("'")
        return "0" if self.mentions("value", column) else None

    def pointed_at(self, tables: dict[Name, Name]) -> dict[str, str]:
        """The options that name one of these tables, with the other in its place."""
        pointed = {}
        for option in ABOUT_ITEMS:
            table, _, columns = self.given.get(option, "").rpartition("(")
            for old, new in tables.items():
                if squash(table) in (squash(old.name), squash(str(old))):
                    pointed[option] = f"{new}({columns}"
        return pointed

    def attach(self, sales: Table, file: StagedFile, trial: Worker | None = None, **instead: str) -> Refresh:
        """Build the model, or a `trial` one, with some options `instead` of those given."""
        worker = trial or self.worker
        options: Any = {name: value for name, value in (self.given | instead).items() if value != "none"}
        source = sales.place.sql.as_string()
        with attach.attached(worker.db, self.storage, source, file.basket, file.item, options):
            return worker.refresh()

    def refresh(self) -> Refresh:
        """If this fails, the model is as it was."""
        worker, was = self.worker, self.state
        count = None if was.pinned_support else was.pinned_count or "auto"
        before: Any = count, was.pinned_support, was.max_length or "none", was.keep
        if self.given:
            redefine(worker, self.given, self.storage, None)
            with self.db.model():
                if Definition.read(self.db) != self.definition:
                    self.notes.append("The model now has the new options.")
        elif self.storage != Storage():
            worker.set(self.storage)
        try:
            return worker.refresh()
        except Error:
            if self.storage != Storage():
                worker.set(Storage(*before))
            raise

    def _tokens(self, option: str) -> list[tuple[Any, str]]:
        """The server cannot parse the option yet: the types of its columns depend on how it uses them."""
        found = tokenize(self.option(option) or "")  # type: ignore[no-untyped-call]
        return [(kind, text) for kind, text in found if text.strip(" \t\r\n(")]
