"""From the source options, as a user types them, to a `Definition`."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import psycopg
from psycopg import sql

from incdb.capture.definition import ABOUT_ITEMS, Columns, Definition, Name, Query, spell, unquote
from incdb.capture.source import resolving
from incdb.errors import Error, UsageError
from incdb.postgres.database import Database
from incdb.source_options import HELP, NONE

TABLE_AND_COLUMNS = re.compile(r'((?:"[^"]*"|[^"(])+)\((.*)\)', re.DOTALL)
QUERY_AND_COLUMNS = re.compile(r'(\(.*\))\s*\(((?:"[^"]*"|[^"()])*)\)', re.DOTALL)
COLUMN_COUNTS = {"names": [2], "sellable": [1, 2], "pins": [3], "categories": range(2, 1600)}
MAX_BASKET_SIZE = 2**31 - 1


def apply(db: Database, old: Definition, options: Mapping[str, Any]) -> Definition:
    """With these options changed: `SourceOptions`, source, basket and item. The model's schema must exist."""
    new, given = old, {name: text for name, text in options.items() if text is not None}
    if zone := given.pop("time_zone", None):
        new = replace(new, time_zone=find_time_zone(db, zone))
    if given.keys() & {"source", "basket"}:
        new = replace(new, keys=[])
    if "source" in given:
        new = replace(new, source=find_source(db, given.pop("source"), "The source", new.time_zone))
        given = _about_source(old) | given
    if "basket" in given:
        new = replace(new, basket=find_columns(db, new.source, given.pop("basket"), "--basket"))
    if "item" in given:
        new = replace(new, item=find_column(db, new.source, given.pop("item"), "--item"))
    if (keys := given.pop("key", None)) in (NONE, [NONE]):
        new = replace(new, keys=[], proved_keys=None)
    elif keys is not None:
        new = replace(new, keys=find_keys(db, keys), proved_keys=new.proved_keys or [])

    readers: dict[str, Callable[[Any], object]] = {
        **{name: partial(find_about_items, db, name, new.time_zone) for name in ABOUT_ITEMS},
        "where": partial(resolving.find_filter, db, new),
        "value": partial(resolving.find_value, db, new),
        "window": str,
        "max_basket_size": check_size,
    }
    changed: dict[str, Any] = {}
    for name, text in given.items():
        read = readers.get(name) or partial(find_column, db, new.source, option=f"--{name}")
        changed[name] = None if text == NONE else read(text)
    new = replace(new, **changed)
    if isinstance(new.source, Query) and (new.source, new.columns) != (old.source, old.columns):
        new = replace(new, source=resolving.followed(db, new.source, new.columns, new.time_zone))
    return replace(new, window=check_window(db, new.time, new.window))


def _about_source(definition: Definition) -> dict[str, Any]:
    """The options that a new source must have columns for, as a user would give them."""
    given: dict[str, Any] = {"basket": definition.basket}
    for name in ("item", "time", "quantity", "customer", "group"):
        if column := getattr(definition, name):
            given[name] = f'"{NONE}"' if column == NONE else column
    return given | {option.lstrip("-"): each.text for option, each in definition.expressions.items()}


def find_source(db: Database, text: str, option: str, zone: str) -> Name | Query:
    if text.lstrip().startswith("("):
        return resolving.find_query(db, text.strip(), option, zone)
    return find_table(db, text)


def find_table(db: Database, text: str) -> Name:
    """A name is taken as it is spelled if there is such a table, and else as SQL would take it."""
    parts = _split(text, ".")
    for candidate in ([text], [unquote(part) for part in parts], [_fold(part) for part in parts]):
        if len(candidate) <= 2 and all(candidate) and "\0" not in text:
            with resolving.users_path(db):
                found = db.run(
                    "capture/options.find_table", sql.Identifier(*candidate).as_string()
                ).fetchone()
            if found:
                return Name(*found)
    if re.match(r"\s*(select|with)\s", text, re.IGNORECASE):
        raise UsageError("A query goes in parentheses, as in '(SELECT order_id, sku FROM lines)'.")
    raise Error(f"There is no table or view {text!r} in this database. Check its name, its schema and --db.")


def find_columns(db: Database, table: Name | Query, given: str | Sequence[str], option: str) -> list[str]:
    present = table.columns if isinstance(table, Query) else table.column_names(db)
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


def find_column(db: Database, table: Name | Query, given: str, option: str) -> str:
    return find_columns(db, table, [given], option)[0]


def find_about_items(db: Database, name: str, zone: str, text: str) -> Columns:
    option = f"--{name}"
    match = QUERY_AND_COLUMNS.fullmatch(text.strip()) or TABLE_AND_COLUMNS.fullmatch(text.strip())
    if not match or len(columns := _split(match[2], ",")) not in COLUMN_COUNTS[name]:
        raise UsageError(
            f"{option} is written {HELP[name].metavar}, where SOURCE is a table, a view or a query in"
            f" parentheses; not {text!r}."
        )
    table = find_source(db, match[1].strip(), option, zone)
    if name != "categories":
        return Columns(table, [find_column(db, table, column, option) for column in columns])
    columns = find_columns(db, table, columns, option)
    return Columns(
        resolving.followed(db, table, columns, zone) if isinstance(table, Query) else table, columns
    )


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


def _split(text: str, separator: str) -> list[str]:
    """At each separator outside double quotes."""
    return [part.strip() for part in re.split(rf'{re.escape(separator)}(?=(?:[^"]*"[^"]*")*[^"]*$)', text)]


def _fold(name: str) -> str:
    return unquote(name) if name.startswith('"') else name.lower()
