"""From the source options, as a user types them, to a `Definition`."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import psycopg
from psycopg import sql

from incdb.capture import locks
from incdb.capture.catalog.expressions import WHOLE_ROW, Uses
from incdb.capture.definition import (
    ABOUT_ITEMS,
    Columns,
    Definition,
    Expression,
    Name,
    Unfollowable,
    pinned_settings,
    spell,
    unquote,
)
from incdb.errors import Error, UsageError
from incdb.postgres.database import Database, compose, describe, fill
from incdb.source_options import HELP, NONE, SourceOptions

MOVING_LITERAL = re.compile(r"'\s*(now|today|tomorrow|yesterday)\b", re.IGNORECASE)
TABLE_AND_COLUMNS = re.compile(r'((?:"[^"]*"|[^"(])+)\((.*)\)', re.DOTALL)
COLUMN_COUNTS = {"names": [2], "sellable": [1, 2], "pins": [3], "categories": range(2, 1600)}
MAX_BASKET_SIZE = 2**31 - 1

REAL, MONEY = 700, 790
NUMBERS = {20, 21, 23, 701, 1700, REAL, MONEY}
MONEY_TO_NUMERIC = 3823
"""The OIDs of the types that an amount can have, and of a cast."""

ADD_FILTER = "ALTER TABLE {copy} ADD CONSTRAINT filter CHECK ({text}\n)"
TYPE_OF = "SELECT (ARRAY[{text}\n])[1] FROM {copy} LIMIT 0"
"""The line breaks end a comment in the user's text. Text that is well formed both in parentheses and in
brackets closes neither, and so is one expression."""


def apply(db: Database, definition: Definition, given: SourceOptions) -> Definition:
    """The definition with these options changed. The model's schema must exist."""
    if zone := given.get("time_zone"):
        definition = replace(definition, time_zone=find_time_zone(db, zone))
    column = partial(find_column, db, definition.source)
    readers: dict[str, Callable[[Any], object]] = {
        **{name: partial(find_about_items, db, name) for name in ABOUT_ITEMS},
        "where": partial(find_filter, db, definition),
        "value": partial(find_value, db, definition),
        "window": str,
        "max_basket_size": check_size,
    }
    changed: dict[str, Any] = {}
    for name, text in given.items():
        if text is None or name == "time_zone":
            continue
        if name == "key":
            changed["keys"] = [] if text in (NONE, [NONE]) else find_keys(db, given["key"] or ())
        else:
            read = readers.get(name) or partial(column, option=f"--{name}")
            changed[name] = None if text == NONE else read(text)
    definition = replace(definition, **changed)
    return replace(definition, window=check_window(db, definition.time, definition.window))


@contextmanager
def users_path(db: Database) -> Iterator[None]:
    """Find names as the user's own queries would."""
    db.execute("SET LOCAL search_path TO DEFAULT")
    yield
    db.execute(fill("SET LOCAL search_path = {}, pg_temp", sql.Identifier(db.schema)))


def find_table(db: Database, text: str) -> Name:
    """A name is taken as it is spelled if there is such a table, and else as SQL would take it."""
    parts = _split(text, ".")
    for candidate in ([text], [unquote(part) for part in parts], [_fold(part) for part in parts]):
        if len(candidate) <= 2 and all(candidate) and "\0" not in text:
            with users_path(db):
                found = db.run(
                    "capture/options.find_table", sql.Identifier(*candidate).as_string()
                ).fetchone()
            if found:
                return Name(*found)
    raise Error(f"There is no table or view {text!r} in this database. Check its name, its schema and --db.")


def find_columns(db: Database, table: Name, given: str | Sequence[str], option: str) -> list[str]:
    present = [row.name for row in db.run("capture/options.column_names", *table)]
    if isinstance(given, str):
        given = [given] if given in present else _split(given, ",")
    found = []
    for text in given:
        matches = [name for name in (text, unquote(text), _fold(text)) if name in present]
        if not matches:
            raise Error(
                f"{table} has no column {text!r}. For {option}, choose from {', '.join(map(spell, present))}."
            )
        found.append(matches[0])
    if not found or len(set(found)) < len(found):
        raise UsageError(f"{option} needs one or more columns, each named once.")
    return found


def find_column(db: Database, table: Name, given: str, option: str) -> str:
    return find_columns(db, table, [given], option)[0]


def find_about_items(db: Database, name: str, text: str) -> Columns:
    option, match = f"--{name}", TABLE_AND_COLUMNS.fullmatch(text.strip())
    if not match or len(columns := _split(match[2], ",")) not in COLUMN_COUNTS[name]:
        raise UsageError(f"{option} is written {HELP[name].metavar}, not {text!r}.")
    table = find_table(db, match[1].strip())
    if name == "categories":
        return Columns(table, find_columns(db, table, columns, option))
    return Columns(table, [find_column(db, table, column, option) for column in columns])


def find_keys(db: Database, given: str | Sequence[str]) -> list[Columns]:
    keys: dict[Name, list[str]] = {}
    for text in [given] if isinstance(given, str) else given:
        *qualifiers, columns = _split(text, ".")
        if not qualifiers:
            raise UsageError(f"--key is written TABLE.COL, not {text!r}.")
        table = find_table(db, ".".join(qualifiers))
        keys[table] = list(dict.fromkeys([*keys.get(table, []), *find_columns(db, table, columns, "--key")]))
    return [Columns(*pair) for pair in keys.items()]


def find_time_zone(db: Database, name: str = NONE) -> str:
    """Without a name, the connection's. An offset is refused: PostgreSQL takes +02:00 to be in the west."""
    if name == NONE:
        return str(db.value("SHOW TimeZone"))
    for (found,) in db.execute("SELECT name FROM pg_timezone_names WHERE lower(name) = lower($1)", [name]):
        return str(found)
    raise UsageError(f"--time-zone is a name in pg_timezone_names, such as Europe/Rome or UTC; not {name!r}.")


def check_size(size: object) -> int:
    if not (isinstance(size, Integral) and 1 <= int(size) <= MAX_BASKET_SIZE):
        raise UsageError(
            f"--max-basket-size is a whole number from 1 to {MAX_BASKET_SIZE:,}, or none; not {size!r}."
        )
    return int(size)


def check_window(db: Database, time: str | None, window: str | None) -> str | None:
    """The window, in a spelling that no setting can change."""
    if window is None:
        return None
    if time is None:
        raise UsageError("--window needs --time, as in --time sold_at --window '90 days'.")
    complaint = UsageError(
        f"--window is a length of time above zero, with its unit, like '90 days'; not {window!r}."
    )
    try:
        row = db.run("capture/options.window", window).fetchall()[0]
    except psycopg.DataError:
        raise complaint from None
    # A bare number would be taken for seconds.
    if not row.positive or re.fullmatch(r"[\d.\s+]*", str(window)):
        raise complaint
    return str(row.spelled)


def find_filter(db: Database, definition: Definition, text: str) -> Expression:
    with _empty_copy(db, definition) as copy:
        with _parsing(db, "--where", f"a condition on {definition.source}"):
            _try(db, ADD_FILTER, copy, text)
            _try(db, TYPE_OF, copy, text)
        return _expression(db, definition, copy, "--where", text)


def find_value(db: Database, definition: Definition, text: str) -> Expression:
    with _empty_copy(db, definition) as copy:
        with _parsing(db, "--value", f"an amount of {definition.source}"):
            kind = _try(db, TYPE_OF, copy, text).pgresult.ftype(0)
            if kind not in NUMBERS:
                raise UsageError(
                    f"--value needs a number, and {text!r} is not one. If every row of"
                    f" {definition.source} allows it, add a cast, as in 'price::numeric'."
                )
            # Cast directly, a real keeps only six digits.
            _try(db, ADD_FILTER, copy, f"({text}\n){'::text' * (kind == REAL)}::numeric IS NULL")
        checked = _expression(db, definition, copy, "--value", text)
        return replace(checked, resolved=checked.resolved[1:].removesuffix(" IS NULL)"))


@contextmanager
def _empty_copy(db: Database, definition: Definition) -> Iterator[Name]:
    """Of the source's columns. PostgreSQL parses the user's expression as a CHECK constraint on it."""
    with locks.briefly(db):
        # Under the source's name if that is free, so that `sales.quantity` is understood.
        copy = Name(db.schema, definition.source.name)
        if db.run("capture/options.find_table", copy.sql.as_string()).fetchone():
            copy = Name(db.schema, "source_columns")
        db.execute(compose("capture/options.copy_columns", copy=copy.sql, source=definition.source.sql))
        yield copy


@contextmanager
def _parsing(db: Database, option: str, kind: str) -> Iterator[None]:
    with users_path(db):
        try:
            yield
        except psycopg.errors.FeatureNotSupported as error:
            raise UsageError(
                f"{option} can only look at one row of the source. To look at other rows or tables, write a"
                f" view, and attach to that. PostgreSQL says: {describe(error)}"
            ) from None
        except (psycopg.ProgrammingError, psycopg.DataError) as error:
            raise UsageError(f"{option} is not {kind}: {describe(error)}") from None


def _try(db: Database, template: str, copy: Name, text: str) -> Any:
    """Binary results need the extended protocol, which allows no second statement."""
    return db.connection.execute(fill(template, copy=copy.sql, text=sql.SQL(text)), binary=True)


def _expression(db: Database, definition: Definition, copy: Name, option: str, text: str) -> Expression:
    """Read the constraint back, and refuse it if it could change with no write."""
    money_has_cents = db.value("SELECT scale(1::money::numeric) = 2")
    db.execute(sql.Composed([pinned_settings(definition.time_zone)]))
    [row] = db.run("capture/options.read_filter", copy.sql.as_string())
    uses = Uses(option)
    uses.add_filter(row.tree, row.relation)
    # Workers read money with two decimals, whatever their locale.
    if uses.functions.pop(MONEY_TO_NUMERIC, None) is not None and not money_has_cents:
        raise UsageError(
            f"{option} reads money, and this currency does not have two decimals. Turn it into a number by"
            " dividing, as in price / '1'::money."
        )
    functions = [function.signature for function in uses.check_functions(db)]
    if len(MOVING_LITERAL.findall(text)) > len(MOVING_LITERAL.findall(row.resolved)):
        uses.refuse_clock("a literal such as 'today'")
    numbers = uses.columns[row.relation]
    if WHOLE_ROW in numbers:
        raise Unfollowable(
            f"{option} uses the whole row, which gains and loses columns. Name the columns instead."
        )
    columns = db.run("capture/catalog.columns", str(row.relation))
    return Expression(
        text, row.resolved, [each.name for each in columns if each.number in numbers], functions
    )


def _split(text: str, separator: str) -> list[str]:
    """At each separator outside double quotes."""
    return [part.strip() for part in re.split(rf'{re.escape(separator)}(?=(?:[^"]*"[^"]*")*[^"]*$)', text)]


def _fold(name: str) -> str:
    return unquote(name) if name.startswith('"') else name.lower()
