"""`--names`: the SQL function `names`, written for one table of items."""

from functools import partial

from psycopg import sql

from incdb.capture.catalog.key import Key
from incdb.capture.definition import Columns, Definition, spell
from incdb.postgres.database import Database, compose


def install(db: Database, definition: Definition) -> None:
    """Replace the function that `sql/installed/` creates. Its grants stay."""
    if definition.names is None or fault(db, definition.names):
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


def fault(db: Database, names: Columns) -> str | None:
    """Why the names cannot be read, if they cannot. Items then keep their codes."""
    present = {row.name for row in db.run("capture/options.column_names", *names.table)}
    if not present:
        return f"{names.table} was renamed or dropped"
    missing = [name for name in names.names if name not in present]
    return f"{names.table}.{spell(missing[0])} was renamed or dropped" if missing else None
