"""`--names`, `--sellable` and `--pins`, which questions read. Nothing depends on their tables."""

from collections.abc import Iterator
from functools import partial

from psycopg import errors, sql

from incdb.capture import locks
from incdb.capture.catalog.key import Key, columns_of
from incdb.capture.definition import Columns, Definition, Query, invocation, spell
from incdb.errors import Error
from incdb.postgres.database import Database, compose, describe

TRIALS = {
    "sellable": "SELECT _sellable(ARRAY(SELECT code FROM item WHERE level = 0 LIMIT 10), NULL)",
    "pins": "SELECT _pins(coalesce((SELECT code FROM item WHERE level = 0 LIMIT 1), '0'))",
}
"""These find their tables in the definition. `names` is called for many rows, so its query is fixed."""


def change(db: Database, old: Definition | None, new: Definition) -> None:
    """Call it once the new definition is written. Refuses what the model's owner cannot read."""
    if not old or new.names != old.names:
        install_names(db, new)
    for option in TRIALS:
        if getattr(new, option) not in (None, getattr(old, option, None)) and (problem := _try(db, option)):
            raise Error(problem)


def warnings(db: Database, definition: Definition) -> Iterator[str]:
    if definition.names and (fault := _fault(db, definition.names)):
        yield (
            f"Items are shown by their codes, since {fault}. Undo that change, or run"
            f" `{invocation(db)} set --names`."
        )
    for option in TRIALS:
        if getattr(definition, option) and (problem := _try(db, option)):
            yield f"Offers fail. {problem}"


def _try(db: Database, option: str) -> str | None:
    """Why it cannot be read. One that is slow or locked is not waited for, and passes."""
    try:
        with locks.briefly(db):
            db.execute(f"SET LOCAL statement_timeout = '200ms'; {TRIALS[option]}")
    except errors.ObjectNotInPrerequisiteState as error:
        return describe(error)
    except (errors.LockNotAvailable, errors.QueryCanceled):
        pass
    return None


def install_names(db: Database, definition: Definition) -> None:
    """Replace the function that `sql/installed/` creates. Its grants stay."""
    if definition.names is None or _fault(db, definition.names):
        db.execute(compose("capture/names.function", body="BEGIN RETURN items; END"))
        return
    table, (code, name) = definition.names
    (column,) = Key(db, Columns(table, [code])).columns
    columns = {"code": sql.Identifier(code), "name": sql.Identifier(name)}
    look_up = partial(compose, "capture/names.look_up", table=table.sql, **columns)
    body = compose(
        "capture/names.body",
        by_type=look_up(cast=sql.SQL(""), equals=column.equals, type=column.type),
        by_text=look_up(cast=sql.SQL("::text"), equals=sql.SQL("="), type=sql.SQL("text")),
    )
    db.execute(compose("capture/names.function", body=body.as_string()))
    # Fails now, and not in a user's query, if the model's owner may not read the table.
    db.execute("SELECT names('{}')")


def _fault(db: Database, names: Columns) -> str | None:
    """Why the names cannot be read, if they cannot. Items then keep their codes."""
    table = names.table
    if isinstance(table, Query):
        try:
            columns_of(db, names)
        except (errors.InsufficientPrivilege, errors.LockNotAvailable):
            pass
        except (errors.ProgrammingError, errors.DataError) as error:
            return f"the query of --names fails: {describe(error).removesuffix('.')}"
        return None
    if not (present := table.column_names(db)):
        return f"{table} was renamed or dropped"
    missing = [name for name in names.names if name not in present]
    return f"{table}.{spell(missing[0])} was renamed or dropped" if missing else None
