"""What is declared of a question, and the statement that follows from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from psycopg import sql

from incdb.errors import UsageError
from incdb.postgres.database import commas
from incdb.query.arguments import Argument
from incdb.query.rows import Rows

Given: TypeAlias = Mapping[str, Any]
"""Arguments by name. None stands for the default."""
Ask: TypeAlias = Callable[..., Rows]
"""Asks a question by its name and keywords."""


@dataclass(frozen=True)
class Question:
    name: str
    """Of its SQL function or view."""
    summary: str
    """What it gives, as a phrase for --help."""
    arguments: tuple[Argument, ...] = ()
    command: str | None = None
    """The command that asks it. Some are asked by a command of their own in `incdb/cli/` instead."""
    why_none: str | Callable[[Ask, Given], str] = ""
    """Why an answer may have no rows, and what to try."""
    note: str | Callable[[Ask, Given, Rows], str] = ""
    """What the reader of an answer with rows should know, such as what it leaves out."""
    top: int | None = None
    """The function's own default for `top`, if it has one."""
    for_each: Callable[[Given], bool] = lambda _: False
    """Whether the answer is a list for each product, so that `top` does not bound the whole."""
    order: str = ""
    """ORDER BY for a function that gives its rows in no order. `order_by` fills its hole."""
    lesser: tuple[str, ...] | Callable[[Given], tuple[str, ...]] = ()
    """The columns that a table for reading leaves out."""
    after_names: tuple[str, ...] = ()
    """The columns that end a row, also when names or measures are added to it."""
    always_products: bool = False
    """Its items are products even when it is given a `level`."""
    needs_baskets: bool = False
    """It shows single baskets, so a plain reader may not ask it."""
    for_storefront: bool = False
    """Its rows come with their names. It gets no notes, since one might hold a figure."""
    savable: bool = False
    source: Callable[[sql.Composed, Given], sql.Composable] | None = None
    """What to read instead of the function's call. It gets that call, and the checked arguments."""

    def __getitem__(self, name: str) -> Argument:
        for argument in self.arguments:
            if argument.name == name:
                return argument
        known = ", ".join(argument.name for argument in self.arguments) or "no argument"
        raise UsageError(f"{self.name} takes {known}; not {name}.")

    def __contains__(self, name: str) -> bool:
        return any(argument.name == name for argument in self.arguments)

    def as_saved(self) -> "Question":
        """As a saved view takes it: the function with its thresholds and conditions, but no order."""
        kept = [each for each in self.arguments if each.clause in ("call", "where") and each.flag != ""]
        if "order_by" in self:
            kept = [each for each in kept if each.name not in ("order_by", "top")]
        return replace(self, arguments=tuple(kept), source=None)

    def checked(self, given: Given) -> dict[str, Any]:
        """The arguments as the SQL takes them. A required list that is missing is empty."""
        lacking = {argument.name: () for argument in self.arguments if argument.required}
        present = {name: value for name, value in given.items() if value is not None}
        return {name: self[name].checked(value) for name, value in (lacking | present).items()}

    def rows(self, values: Given) -> sql.Composed:
        """What follows FROM: the call with its conditions, but no order."""
        passed = (
            sql.SQL("{} => {}").format(sql.Identifier(argument.name), values[argument.name])
            for argument in self.arguments
            if argument.clause == "call" and argument.name in values
        )
        call = sql.SQL("{}({})").format(sql.Identifier(self.name), commas(passed))
        parts = [self.source(call, values) if self.source else call, *self._in("join", values)]
        if conditions := self._in("where", values):
            parts += [sql.SQL("WHERE"), sql.SQL(" AND ").join(conditions)]
        return sql.SQL(" ").join(parts)

    def statement(self, values: Given) -> sql.Composed:
        parts = [sql.SQL("SELECT * FROM"), self.rows(values)]
        if self.order:
            first = values.get("order_by") or (self["order_by"].choices[0] if "order_by" in self else "")
            parts.append(sql.SQL(f"ORDER BY {self.order.format(first)}"))
        parts += [sql.SQL("LIMIT {}").format(top) for top in self._in("limit", values)]
        return sql.SQL(" ").join(parts)

    def _in(self, clause: str, values: Given) -> list[sql.Composable]:
        return [
            sql.SQL(argument.sql).format(values[argument.name])
            for argument in self.arguments
            if argument.clause == clause and values.get(argument.name, False) is not False
        ]


QUESTIONS: dict[str, Question] = {}


def declare(name: str, summary: str, *arguments: Argument, **details: Any) -> Question:
    QUESTIONS[name] = Question(name, summary, arguments, **details)
    return QUESTIONS[name]
