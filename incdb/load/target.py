"""The model that a load goes into: which columns it uses, and attaching or refreshing it afterwards."""

import re
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from psycopg import sql

from incdb.capture import options as source_options
from incdb.capture.definition import Columns, Definition, spell
from incdb.errors import Error, NoModel, UsageError
from incdb.load import catalogue
from incdb.load.columns import Use
from incdb.load.header import ITEM_NAMES, matching, squash
from incdb.load.sales import Sales
from incdb.load.spool import Spool
from incdb.load.table import Table
from incdb.refresh.worker import Refresh
from incdb.source_options import SourceOptions
from incdb.store.state import State
from incdb.store.storage import Storage

if TYPE_CHECKING:
    from incdb.model import Model

ROLES: dict[str, Use] = {"customer": "label", "group": "label", "quantity": "quantity", "time": "time"}
"""The source options that name one column."""
QUANTITY_NAMES = ["(item|lineitem|order|sales)?(quantity|qty)(ordered|sold)?|units(sold)?"]


class Target:
    def __init__(self, model: "Model", given: SourceOptions, storage: Storage, redo: bool) -> None:
        self.model, self.storage = model, storage
        self.given: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        self.notes: list[str] = []
        """What was chosen for the user."""
        self.attached: Definition | None = None
        with suppress(NoModel), model.db.model():
            self.attached, self.state = Definition.read(model.db), State.read(model.db)
        self.definition = None if redo else self.attached
        """None if the model is yet to be attached."""
        if not self.definition and self.option("window"):
            with model.db.transaction():
                source_options.check_window(model.db, self.option("time"), self.option("window"))

    def option(self, name: str) -> str | None:
        """As it is to be: what was given, or else what the model has."""
        value = self.given.get(name, getattr(self.definition, name, None))
        return None if value in (None, "none") else str(getattr(value, "text", value))

    @property
    def roles(self) -> dict[str, str]:
        """The columns that every file must have. A line without a quantity counts as one."""
        named = {role: self.option(role) for role in ROLES if role != "quantity" or role in self.given}
        return {role: column for role, column in named.items() if column}

    def uses(self, spool: Spool, columns: list[str]) -> dict[str, Use]:
        """What the model is to do with these columns. The file's have their names in the table by now."""
        uses: dict[str, Use] = {name: "expression" for name in columns if self.literal(name) is not None}
        if quantity := self.option("quantity"):
            uses[quantity] = "quantity"
        uses |= dict.fromkeys(spool.basket, "key" if len(spool.basket) > 1 else "code")
        for role, name in spool.roles.items():
            if role == "time" or name not in spool.basket:
                uses[name] = ROLES[role]
        return uses | {spool.item: "code"}

    def literal(self, column: str) -> str | None:
        """If --where or --value names the column, a value that they would take for it, or ''."""
        name = f'"{column}"' if column[0].isdigit() else rf"\b{re.escape(column)}\b"
        for option, default in (("where", ""), ("value", "0")):
            text = self.option(option) or ""
            bare = re.sub("'[^']*'", lambda quoted: " " * len(quoted[0]), text)
            if found := re.search(name, bare, re.IGNORECASE):
                following = re.search(r"'([^']*)'|\b(\d+|true|false)\b", text[found.end() :], re.IGNORECASE)
                return following[following.lastindex or 0] if following and not default else default
        return None

    def align(self, table: Sales, spools: list[Spool]) -> None:
        """Give the files' columns the names that they have in the table, or else in the first file."""
        roles = self.definition or spools[0]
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
                    f"{spool.name} has {key} and its items in {spool.item}, unlike the other sales of"
                    f" {table}. Check --layout, --basket and --item, or give it its own --table and --model."
                    " If the first load chose wrongly, give --redo."
                )
            spool.rename(moves)
            known = {squash(name): name for name in spool.names} | known
        first = spools[0]
        table.key = first.basket
        self.given |= {role: name for role, name in first.roles.items() if role in self.given}
        value = self.given.get("value", "")  # SQL, or a column as the header spells it.
        if re.fullmatch(r"[\w .]+", value) and squash(value) in known:
            self.given["value"] = spell(known[squash(value)])
        if self.option("value") and any(
            spool.layout.format.split or spool.layout.item is None for spool in spools
        ):
            raise UsageError("--value needs a row for each item, and here a row has several. Leave it out.")
        number = re.match(r"[\s(]*(\d+)\s*[<>=!]", self.option("where") or "")
        if number and number[1] in first.names:
            raise UsageError(f'In --where, {number[1]} is a number. For the column, write "{number[1]}".')

    def choose_quantity(self, table: Sales) -> None:
        """A new model takes a clear quantity column, unless --where has a say about it."""
        columns = list(table.columns)
        found = [columns[i] for i in matching(columns, QUANTITY_NAMES)]
        if self.definition or "quantity" in self.given or not found:
            return
        if any(re.search(rf"\b{name}\b", self.option("where") or "", re.IGNORECASE) for name in found):
            return
        name, numbers = found[0], len(found) == 1 and table.columns[found[0]] in ("int8", "numeric")
        if numbers and table.value("often_positive", column=sql.Identifier(name)):
            self.given["quantity"] = name
            self.notes.append(
                f"Returns cancel sales, by the column {name}. --quantity none counts every line."
            )
        else:
            self.notes.append(f"Every line counts, as {name} is not clearly the quantity. See --quantity.")

    def names_from(self, catalogues: list[Table], item: str) -> None:
        """A catalogue with the item's column and a name gives the names, if it or the model is new."""
        present = self.definition and self.definition.names
        for each in catalogues:
            found = (each.created or not self.definition) and catalogue.names_in(each, item)
            if found and "names" not in self.given and not (present and not self._gathered(present)):
                self._choose_names(found, f"the column {found.names[1]} of {each}")

    def names_among(self, table: Sales, spool: Spool) -> str | None:
        """The column of the sales that names the items: by --names, as before, or by default."""
        columns = [name for name in table.columns if name not in (*spool.basket, spool.item)]
        given, present = self.given.get("names"), self.definition and self.definition.names
        if given is None and self.definition:
            return present.names[1] if present and self._gathered(present) else None
        if given is None:
            digits = any(map(str.isdigit, "".join(items[0] for _, items in spool.sample[:5])))
            name = (
                catalogue.name_column(columns) if digits or matching([spool.item], ITEM_NAMES[:1]) else None
            )
        elif given == "none" or "(" in given:
            return None
        elif not (name := next((name for name in columns if squash(name) == squash(given)), None)):
            raise UsageError(f"--names is 'TABLE(ID_COL,NAME_COL)', or one of {', '.join(columns)}.")
        if name:
            found = Columns(catalogue.names_table(table.name), [spool.item, name])
            self._choose_names(found, None if given else f"the column {name}")
        return name

    def _choose_names(self, names: Columns, origin: str | None) -> None:
        self.given["names"] = f"{names.table}({','.join(map(spell, names.names))})"
        if origin:
            self.notes.append(f"Items take their names from {origin}. --names none shows bare codes.")

    def _gathered(self, names: Columns) -> bool:
        return bool(self.definition and names.table == catalogue.names_table(self.definition.source))

    def _present(self, name: str) -> str:
        value = getattr(self.definition, name, None)
        if isinstance(value, Columns):
            return f"{value.table}({','.join(map(spell, value.names))})"
        return str(getattr(value, "text", value or "none"))

    def attach(self, table: Sales, item: str) -> Refresh:
        source = {name: value for name, value in self.given.items() if value != "none"}
        return self.model.attach(
            table.name.sql.as_string(), table.key, item, **source, **asdict(self.storage)
        )

    def refresh(self) -> Refresh:
        """If this fails, the model is as it was."""
        model, storage = self.model, asdict(self.storage)
        changed = {name: value for name, value in self.given.items() if str(value) != self._present(name)}
        if not changed and self.storage == Storage():
            return model.refresh()
        model.set(**changed, **storage)
        try:
            return model.refresh()
        except Error:
            was = self.state
            model.set(
                min_count=None if was.pinned_support else was.pinned_count or "auto",
                min_support=was.pinned_support,
                max_length=was.max_length or "none",
                keep="closed" if was.keep == "closed" else "all",
            )
            raise
