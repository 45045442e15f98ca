"""Asks a declared question: in one snapshot, with names for its products and notes for its reader."""

import secrets
from collections.abc import Callable, Collection, Generator, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from typing import Any

import psycopg
from psycopg import errors, sql
from psycopg.rows import tuple_row
from psycopg.types.numeric import NumericBinaryLoader

from incdb.errors import Forbidden, LacksOption, LimitError, UsageError, check_choice
from incdb.postgres.database import Database, describe
from incdb.query import remarks
from incdb.query.arguments import MOST, PRODUCT, Items, texts
from incdb.query.question import Given, Question
from incdb.query.questions import QUESTIONS
from incdb.query.rows import MONEY_COLUMNS, NAME_COLUMNS, Money, Rows

BATCH_ROWS = 10_000

Batches = Generator[Rows, None, None]

_unread: ContextVar[list[Batches] | None] = ContextVar("unread", default=None)
"""Set by `batches`: a question then returns its first batch only, and leaves the others here."""


@contextmanager
def refusals() -> Iterator[None]:
    """Raise what a function refuses as the matching `incdb.Error`."""
    try:
        yield
    except errors.InvalidParameterValue as error:
        raise UsageError(describe(error)) from error
    except errors.ProgramLimitExceeded as error:
        raise LimitError(describe(error)) from error
    except errors.ObjectNotInPrerequisiteState as error:
        raise LacksOption(describe(error)) from error


class _MoneyLoader(NumericBinaryLoader):
    """Every numeric column of an answer is an amount."""

    def load(self, data: Any) -> Any:
        return Money(super().load(data))


class Asking:
    db: Database
    questions: Mapping[str, Question] = QUESTIONS
    most_rows: int | None = None
    """An answer with more is refused, without fetching them."""

    def snapshot(self) -> AbstractContextManager[None]:
        """Answer every question inside as of one knowledge date. A refused one does not end it."""
        return self._refusing(self.db.snapshot())

    @staticmethod
    @contextmanager
    def _refusing(transaction: AbstractContextManager[None]) -> Iterator[None]:
        with transaction, refusals():
            try:
                yield
            except errors.InsufficientPrivilege as error:
                raise Forbidden(
                    f"This role may not ask that: {describe(error)} What shows single baskets needs"
                    " `incdb grant ROLE --baskets`."
                ) from error

    def ask(self, name: str, /, *, names: bool = False, notes: bool = False, **given: Any) -> Rows:
        """Any question, by its name in SQL.

        `names` adds a column of names for each column of products. `notes` fills `notes` and `is_cut`.
        """
        check_choice("A question", name, tuple(self.questions))
        with self.snapshot():
            return self._answer(self.questions[name], given, names, notes)

    def _answer(self, question: Question, given: Given, names: bool, notes: bool) -> Rows:
        """Call it in a snapshot."""
        values = question.checked(given)
        if question.for_storefront:
            names = notes = False
        unread, top = _unread.get(), None
        if notes and unread is None and not question.for_each(values):
            top = values.get("top", question.top)
        if top is not None:
            values["top"] = min(top + 1, MOST)  # One row more shows whether the list goes on.
        if (order := values.get("order_by")) in MONEY_COLUMNS:
            self.db.execute("SELECT _require_option('value', $1)", [f"Ordering by {order}"])
        named = _of_products(question, values) if names else ()
        query = question.statement(values)
        if self.most_rows is not None:
            query = sql.SQL("SELECT * FROM ({}) AS answer LIMIT {}").format(query, self.most_rows + 1)
        batches = self._read(query, named, question.after_names, unread is not None)
        rows = next(batches)
        if unread is None:
            for batch in batches:
                rows += batch
        else:
            unread.append(batches)
        if top is not None and len(rows) > top:
            rows.is_cut = True
            del rows[top:]
        if self.most_rows is not None and len(rows) > self.most_rows:
            raise LimitError(
                f"The answer has more than {self.most_rows:,} rows, which is the limit. Give a threshold"
                " or a lower top, or export it with the command line."
            )
        if notes:
            with suppress(Forbidden):  # A note may ask other questions, which a storefront's role cannot.
                rows.notes = remarks.on(self.ask, question, given, rows)
        return rows

    def columns(self, name: str, /, **given: Any) -> dict[str, str]:
        """The columns of an answer, each with its type in SQL. The question is not run."""
        question = self.questions[name]
        values: dict[str, Any] = {
            each.name: [] if each.kind.is_list else None for each in question.arguments if each.required
        }
        with self.snapshot():
            query = sql.SQL("SELECT * FROM {} LIMIT 0").format(question.rows(values | given))
            return _types(self.db.execute(query))

    def has_more_than(self, rows: int, name: str, /, **given: Any) -> bool:
        """Whether an answer is longer than that, without fetching or ordering it."""
        question = self.questions[name]
        query = sql.SQL("SELECT FROM {} OFFSET {} LIMIT 1").format(
            question.rows(question.checked(given)), rows
        )
        with self.snapshot():
            return bool(self.db.execute(query).rowcount)

    def _ask(self, name: str, arguments: Given) -> Rows:
        """For a method that takes just the question's arguments, and passes its `locals()`."""
        return self.ask(name, **{key: value for key, value in arguments.items() if key != "self"})

    def names(self, items: Items) -> list[str]:
        """The items' names, in the same order."""
        with self.snapshot():
            return list(self.db.execute("SELECT names($1::text[])", [texts(items)]).fetchall()[0].names)

    def batches(self, question: Callable[..., Rows], /, *arguments: Any, **options: Any) -> Batches:
        """A large answer in parts, as in `model.batches(model.rules, 0.001, names=True)`.

        There is always a first part, which may be empty. Read to the end, or close the iterator.
        """
        with self.snapshot():
            unread: list[Batches] = []
            token = _unread.set(unread)
            try:
                first = question(*arguments, **options)
            finally:
                _unread.reset(token)
            try:
                yield first
                for rest in unread:
                    yield from rest
            finally:
                for rest in unread:
                    rest.close()

    def _read(
        self, query: sql.Composed, named: Collection[str], last: Collection[str], on_server: bool
    ) -> Batches:
        connection = self.db.connection
        cursor: psycopg.Cursor[Any] = (
            psycopg.RawServerCursor(connection, f"incdb_{secrets.token_hex(4)}", row_factory=tuple_row)
            if on_server
            else connection.cursor(row_factory=tuple_row)
        )
        cursor.adapters.register_loader("numeric", _MoneyLoader)
        known: dict[str, str] = {}
        with cursor:
            types = _types(cursor.execute(query, binary=True))
            columns, named = list(types), [column for column in nameable(types) if column in named]
            while True:
                rows = Rows(columns, cursor.fetchmany(BATCH_ROWS))
                if new := [item for item in rows.items(named) if item not in known]:
                    known.update(zip(new, self.names(new), strict=True))
                yield (rows.named(known, named) if named else rows).ending_in(last)
                if len(rows) < BATCH_ROWS:
                    return


def _types(cursor: psycopg.Cursor[Any]) -> dict[str, str]:
    return {column.name: column.type_display for column in cursor.description or ()}


def nameable(types: Mapping[str, str]) -> list[str]:
    """Of an answer's columns, those that hold items and do not come with their names."""
    return [
        column
        for column, of_names in NAME_COLUMNS.items()
        if types.get(column) in ("text", "text[]") and of_names not in types
    ]


def _of_products(question: Question, values: Given) -> Collection[str]:
    """The columns that hold products. At a level, only a column that is also a product argument does."""
    if "level" not in values or question.always_products:
        return NAME_COLUMNS
    return [argument.name for argument in question.arguments if argument.kind is PRODUCT]
