"""The SQL that a user types: a query in place of a table, `--where` and `--value`.

PostgreSQL parses it as a view, which is dropped at once. The definition keeps what that view showed: the
text with every name resolved, and what it uses. So nothing depends on the shop's tables, and a role or a
standby that can create no view can still follow it.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, TypeVar

import psycopg
from psycopg import sql

from incdb.capture import locks
from incdb.capture.catalog.expressions import WHOLE_ROW, Uses
from incdb.capture.definition import (
    Columns,
    Definition,
    Expression,
    Name,
    Query,
    Unfollowable,
    pinned_settings,
)
from incdb.errors import UsageError
from incdb.postgres.database import Database, describe, fill

PARSED, COPY = "incdb parsed", "incdb columns"
"""The views of the user's text, and of the source's columns."""
TYPE_OF = "SELECT (ARRAY[{text}\n])[1] FROM {copy} LIMIT 0"
"""The line breaks, here and below, end a comment in the user's text. Text that is well formed both in
parentheses and in brackets closes neither, and so is one expression."""

MOVING_LITERAL = re.compile(r"'\s*(now|today|tomorrow|yesterday)\b", re.IGNORECASE)
OPERATOR = re.compile(r":opno (\d+)")
_STRING, _NAME = r"(?:'[^']*')+", r'(?:(?:"[^"]*")+|\w+)'
_LABEL = rf"({_STRING})::(?:text|{_NAME}\.{_NAME})(?![\w\[(\"])"
LABELS = re.compile(rf"= ANY \(ARRAY\[((?:{_LABEL}(?:, )?)+)\]\)|<> ALL \(ARRAY\[((?:{_LABEL}(?:, )?)+)\]\)")
LABEL = re.compile(rf"{_LABEL}|({_STRING}|{_NAME})")
"""A constant of text or of a user's type, or else a string or a name, which is passed over."""

REAL, MONEY = 700, 790
NUMBERS = {20, 21, 23, 701, 1700, REAL, MONEY}
MONEY_TO_NUMERIC = 3823
"""The OIDs of the types that an amount can have, and of a cast."""

E = TypeVar("E", bound=Expression)


def find_query(db: Database, text: str, option: str, zone: str) -> Query:
    """It may use anything. One that a refresh reads must go through `followed` too."""
    with locks.briefly(db), _complaining(f"{option} is not a query that PostgreSQL can run"):
        resolved, view = _resolve(db, text, option, zone)
    return Query(text, resolved, view.columns, [], [Name(*table) for table in view.tables])


def followed(db: Database, query: Query, wanted: list[str], zone: str) -> Query:
    """With what its rows and its wanted columns depend on. Refuses what could change with no write."""
    with locks.briefly(db), _complaining("The query can no longer be run"):
        uses, numbers = Uses("The query"), {query.columns.index(name) + 1 for name in wanted}
        uses.add_view(_parse(db, query.resolved, zone).tree, numbers)
        return _with_uses(db, query, uses)


def find_filter(db: Database, definition: Definition, text: str) -> Expression:
    with _copy(db, definition) as copy, _complaining(f"--where is not a condition on {definition.source}"):
        _type_of(db, copy, text)
        return _expression(db, definition, copy, "--where", text, text)


def find_value(db: Database, definition: Definition, text: str) -> Expression:
    with _copy(db, definition) as copy, _complaining(f"--value is not an amount of {definition.source}"):
        if (kind := _type_of(db, copy, text)) not in NUMBERS:
            raise UsageError(
                f"--value needs a number, and {text!r} is not one. If every row of"
                f" {definition.source} allows it, add a cast, as in 'price::numeric'."
            )
        # Cast directly, a real keeps only six digits.
        condition = f"({text}\n){'::text' * (kind == REAL)}::numeric IS NULL"
        found = _expression(db, definition, copy, "--value", text, condition)
        return replace(found, resolved=found.resolved[1:].removesuffix(" IS NULL)"))


@contextmanager
def users_path(db: Database) -> Iterator[None]:
    """Find names as the user's own queries would."""
    db.execute("SET LOCAL search_path TO DEFAULT")
    yield
    db.execute(fill("SET LOCAL search_path = {}, pg_temp", sql.Identifier(db.schema)))


@contextmanager
def _copy(db: Database, definition: Definition) -> Iterator[sql.Composed]:
    """The source under its own name, as a view that tells its columns from those that a subquery reads."""
    copy, source = sql.Identifier(db.schema, COPY), definition.source
    with locks.briefly(db):
        db.execute(fill("CREATE VIEW {} AS SELECT * FROM {} AS line", copy, source.sql))
        yield fill("{} AS {}", copy, sql.Identifier(source.name))


@contextmanager
def _complaining(complaint: str) -> Iterator[None]:
    try:
        yield
    except (psycopg.ProgrammingError, psycopg.DataError, psycopg.NotSupportedError) as error:
        raise UsageError(f"{complaint}: {describe(error)}") from None


def _type_of(db: Database, copy: sql.Composed, text: str) -> int:
    with users_path(db):
        return int(_one_statement(db, fill(TYPE_OF, text=sql.SQL(text), copy=copy)).description[0].type_code)


def _one_statement(db: Database, statement: sql.Composed) -> Any:
    """Binary results need the extended protocol, which allows no second statement."""
    return db.connection.execute(statement, binary=True)


def _expression(
    db: Database, definition: Definition, copy: sql.Composed, option: str, text: str, condition: str
) -> Expression:
    select = f"SELECT FROM {copy.as_string()} WHERE ({condition}\n)"
    resolved, view = _resolve(db, select, option, definition.time_zone)
    if option == "--value" and ":hasSubLinks true" in view.tree:
        raise UsageError(
            "--value can only look at one row of the source. Join other tables in the source's query."
        )
    uses = Uses(option)
    uses.add_view(view.tree, set())
    # Workers read money with two decimals, whatever their locale.
    if uses.functions.pop(MONEY_TO_NUMERIC, None) is not None and db.value(
        "SELECT scale(1::money::numeric) <> 2"
    ):
        raise UsageError(
            f"{option} reads money, and this currency does not have two decimals. Turn it into a number by"
            " dividing, as in price / '1'::money."
        )
    own = Name(db.schema, COPY)
    tables = [Name(*table) for table in view.tables if Name(*table) != own]
    found = _with_uses(db, Expression(text, resolved.partition("\n  WHERE ")[2], [], [], tables), uses)
    if "" in (columns := dict(found.used)[own]):
        raise Unfollowable(
            f"{option} uses the whole row, which gains and loses columns. Name the columns instead."
        )
    return replace(found, columns=columns, used=[each for each in found.used if each.table != own])


def _with_uses(db: Database, found: E, uses: Uses) -> E:
    used = []
    for relation, numbers in uses.columns.items():
        [row] = db.run("capture/options.names_of", relation, list(numbers))
        used.append(Columns(Name(row.schema, row.name), [""] * (WHOLE_ROW in numbers) + row.columns))
    return replace(found, used=used, functions=[each.signature for each in uses.check_functions(db)])


def _resolve(db: Database, select: str, option: str, zone: str) -> tuple[str, Any]:
    """A text that means the same under any connection's settings, and the view of it."""
    typed = _parse(db, select, zone, as_typed=True)
    if len(MOVING_LITERAL.findall(select)) > len(MOVING_LITERAL.findall(typed.resolved)):
        raise Unfollowable(
            f"{option} reads the clock, through a literal such as 'today', which would keep today's value."
            " For recent sales, use --time COL --window '90 days'. For stock and pins, use now()."
        )
    view = _parse(db, typed.resolved, zone)
    if set(OPERATOR.findall(view.tree)) != set(OPERATOR.findall(typed.tree)):
        raise Unfollowable(
            f"{option} compares values of a type such as citext through USING, NULLIF or the"
            " like, which would lose that type's operator. Write the comparison with =."
        )
    loose = _without_label_types(typed.resolved)
    with suppress(psycopg.ProgrammingError, psycopg.DataError):
        if _parse(db, loose, zone).resolved == view.resolved:
            return loose, view
    return typed.resolved, view


def _without_label_types(resolved: str) -> str:
    """PostgreSQL prints `status = 'paid'::text`, which would fail once the column has become an enum."""
    listed = LABELS.sub(lambda found: f"IN ({found[1]})" if found[1] else f"NOT IN ({found[3]})", resolved)
    return LABEL.sub(lambda found: found[1] or found[2], listed)


def _parse(db: Database, select: str, zone: str, *, as_typed: bool = False) -> Any:
    """The row of `capture/options.read_view`. Unless `as_typed`, the text is read as a worker reads it."""
    view = sql.Identifier(db.schema, PARSED)
    pinned = fill("SET LOCAL search_path = pg_catalog, pg_temp; {}", pinned_settings(zone))
    with db.savepoint(keep=False):
        db.execute("SET LOCAL search_path TO DEFAULT" if as_typed else pinned)
        _one_statement(db, fill("CREATE VIEW {} AS {}", view, sql.SQL(select)))
        db.execute(pinned)
        return db.run("capture/options.read_view", view.as_string()).fetchall()[0]
