"""From the options of `attach`, as a user types them, to a `Definition`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import psycopg
from psycopg import sql

from incdb.capture import locks
from incdb.capture.catalog.expressions import WHOLE_ROW, Uses
from incdb.capture.definition import Columns, Definition, Expression, Name, Unfollowable, spell, unquote
from incdb.errors import Error, UsageError
from incdb.postgres.database import Database, compose, describe

MOVING_LITERAL = re.compile(r"'\s*(now|today|tomorrow|yesterday)\b", re.IGNORECASE)
TABLE_AND_COLUMNS = re.compile(r'((?:"[^"]*"|[^"(])+)\((.*)\)', re.DOTALL)


@contextmanager
def users_path(db: Database) -> Iterator[None]:
    """Find names as the user's own queries would."""
    db.run("capture/options.use_own_path")
    yield
    db.execute(compose("capture/options.use_model_path", schema=sql.Identifier(db.schema)))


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


def find_names(db: Database, text: str) -> Columns:
    match = TABLE_AND_COLUMNS.fullmatch(text.strip())
    if not match or len(_split(match[2], ",")) != 2:
        raise UsageError(f"--names is written 'TABLE(ID_COL,NAME_COL)', not {text!r}.")
    table = find_table(db, match[1].strip())
    return Columns(table, [find_column(db, table, name, "--names") for name in _split(match[2], ",")])


def find_categories(db: Database, text: str) -> Columns:
    match = TABLE_AND_COLUMNS.fullmatch(text.strip())
    if not match or len(_split(match[2], ",")) < 2:
        raise UsageError(
            "--categories is written 'TABLE(ID_COL, COL, ...)', with the item's column and then its"
            f" categories, finest first; not {text!r}."
        )
    table = find_table(db, match[1].strip())
    return Columns(table, find_columns(db, table, _split(match[2], ","), "--categories"))


def find_keys(db: Database, given: str | Sequence[str]) -> list[Columns]:
    keys: dict[Name, list[str]] = {}
    for text in [given] if isinstance(given, str) else given:
        *qualifiers, columns = _split(text, ".")
        if not qualifiers:
            raise UsageError(f"--key is written TABLE.COL, not {text!r}.")
        table = find_table(db, ".".join(qualifiers))
        keys[table] = list(dict.fromkeys([*keys.get(table, []), *find_columns(db, table, columns, "--key")]))
    return [Columns(*pair) for pair in keys.items()]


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


def resolve(db: Database, definition: Definition, option: str, text: str) -> Expression:
    """Have PostgreSQL parse `--where` or `--value` in a CHECK constraint, on an empty copy of the source."""
    check, kind = (
        (text, "a condition on") if option == "--where" else (f"({text}\n)::numeric IS NULL", "an amount of")
    )
    db.run("postgres/database.begin_try")
    # Under the source's name if that is free, so that `sales.quantity` is understood.
    copy = Name(db.schema, definition.source.name)
    if db.run("capture/options.find_table", copy.sql.as_string()).fetchone():
        copy = Name(db.schema, "source_columns")
    db.execute(compose("capture/options.copy_columns", copy=copy.sql, source=definition.source.sql))
    with users_path(db):
        try:
            # Binary results need the extended protocol, which allows no second statement.
            db.connection.execute(
                compose("capture/options.add_filter", copy=copy.sql, text=sql.SQL(check)), binary=True
            )
        except psycopg.errors.FeatureNotSupported as error:
            raise UsageError(
                f"{option} can only look at one row of the source. To look at other rows or tables, write a"
                f" view, and attach to that. PostgreSQL says: {describe(error)}"
            ) from None
        except (psycopg.ProgrammingError, psycopg.DataError) as error:
            raise UsageError(f"{option} is not {kind} {definition.source}: {describe(error)}") from None
    db.execute(locks.pinned_settings(definition, "SET LOCAL", ";"))
    row = db.run("capture/options.read_filter", copy.sql.as_string()).fetchall()[0]
    uses = Uses(option)
    uses.add_filter(row.tree, row.relation)
    functions = [function.signature for function in uses.check_functions(db)]
    if len(MOVING_LITERAL.findall(text)) > len(MOVING_LITERAL.findall(row.resolved)):
        uses.refuse_clock("a literal such as 'today'")
    numbers = uses.columns[row.relation]
    if WHOLE_ROW in numbers:
        raise Unfollowable(
            f"{option} uses the whole row, which gains and loses columns. Name the columns instead."
        )
    columns = [
        each.name for each in db.run("capture/catalog.columns", row.relation) if each.number in numbers
    ]
    db.run("postgres/database.forget_try")
    resolved = row.resolved if option == "--where" else row.resolved[1:].removesuffix(" IS NULL)")
    return Expression(text, resolved, columns, functions)


def _split(text: str, separator: str) -> list[str]:
    """At each separator outside double quotes."""
    return [part.strip() for part in re.split(rf'{re.escape(separator)}(?=(?:[^"]*"[^"]*")*[^"]*$)', text)]


def _fold(name: str) -> str:
    return unquote(name) if name.startswith('"') else name.lower()
