"""The model that a load goes into: what it asks of the files, and attaching or refreshing it afterwards."""

import re
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from incdb.capture import options
from incdb.capture.definition import Definition, invocation
from incdb.errors import Error, NoModel, UsageError
from incdb.load.header import squash
from incdb.load.spool import Spool
from incdb.load.table import Table
from incdb.refresh.worker import Refresh
from incdb.store.state import State
from incdb.store.storage import Storage

if TYPE_CHECKING:
    from incdb.model import Model


@dataclass(frozen=True)
class Source:
    """The source options of `load`."""

    names: str | None
    where: str | None
    time: str | None
    window: str | None
    max_basket_size: int | None


class Target:
    def __init__(self, model: "Model", source: Source, storage: Storage) -> None:
        self.model, self.source, self.storage = model, source, storage
        self.definition: Definition | None = None
        """None if the model is yet to be attached."""
        self.where, self.time = source.where, source.time
        with suppress(NoModel), model.db.model():
            self.definition = definition = Definition.read(model.db)
            self.state = State.read(model.db)
            self._check_options(definition)
            self.where, self.time = definition.where.text if definition.where else None, definition.time
        if not self.definition:
            with model.db.transaction():
                options.check_window(model.db, source.time, source.window)

    def _check_options(self, definition: Definition) -> None:
        """A later load may repeat the first one's source options, or leave them out."""
        db, given = self.model.db, self.source
        pairs = {
            "--names": (given.names and options.find_names(db, given.names), definition.names),
            "--where": (given.where, definition.where and definition.where.text),
            "--time": (given.time and squash(given.time), definition.time and squash(definition.time)),
            "--window": (given.window and options.check_window(db, "", given.window), definition.window),
            "--max-basket-size": (given.max_basket_size, definition.max_basket_size),
        }
        for option, (wanted, attached) in pairs.items():
            if wanted is not None and wanted != attached:
                raise Error(
                    f"The model was attached with another {option}, or none. Leave it out, or run"
                    f" `{invocation(db)} detach` and load again: the table keeps its sales."
                )

    def check_table(self, table: Table) -> None:
        if self.definition and self.definition.source != (table.schema, table.name):
            raise Error(
                f"The model {self.model.db.schema!r} watches {self.definition.source}, not {table}."
                " Name another model with --model."
            )

    def align(self, table: Table, spools: list[Spool]) -> None:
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
                )
            spool.rename(moves)
            known = {squash(name): name for name in spool.names} | known
        number = re.match(r"[\s(]*(\d+)\s*[<>=!]", self.where or "")
        if number and number[1] in spools[0].names:
            raise UsageError(f'In --where, {number[1]} is a number. For the column, write "{number[1]}".')

    def refresh(self, table: Table, spool: Spool) -> Refresh:
        """If this fails, the model is as it was."""
        storage: dict[str, Any] = asdict(self.storage)
        if not self.definition:
            source: dict[str, Any] = asdict(self.source) | {"time": spool.time}
            return self.model.attach(
                table.identifier.as_string(), spool.basket, spool.item, **source, **storage
            )
        if self.storage == Storage():
            return self.model.refresh()
        self.model.set(**storage)
        try:
            return self.model.refresh()
        except Error:
            was = self.state
            self.model.set(
                min_count=None if was.pinned_support else was.pinned_count or "auto",
                min_support=was.pinned_support,
                max_length=was.max_length or "none",
                keep="closed" if was.keep == "closed" else "all",
            )
            raise
