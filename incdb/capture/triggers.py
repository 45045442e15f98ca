"""The triggers on the shop's tables. `sql/capture/triggers.sql` has their function."""

from collections import defaultdict
from typing import Any

from psycopg import sql

from incdb.capture import category_triggers, locks, missed
from incdb.capture.catalog.tables import Relation
from incdb.capture.category_triggers import CategoryTable
from incdb.capture.definition import Definition, Name
from incdb.postgres import rights
from incdb.postgres.database import Database, commas, compose, digest

PRINTED_ALIKE = {"bool", "int2", "int4", "int8", "numeric", "text", "varchar", "bpchar", "citext", "uuid"}
"""No setting changes the text of these, so the trigger need not pay for pinning any."""
BUILT_IN_ZONE = "GMT"
"""It needs no file. A function that pinned any other zone would fail every sale if that left the server."""


def function(table: Relation) -> str:
    return f"log_{digest(*_identity(table))}"


def by_table(installed: list[Any]) -> defaultdict[int, list[Any]]:
    found = defaultdict(list)
    for row in installed:
        found[row.relation].append(row)
    return found


def are_sound(db: Database, definition: Definition, table: Relation, installed: list[Any]) -> bool:
    """Whether the table and each of its partitions log every write, in the way that the source needs now."""
    on_rows, on_truncate = _names(db, table)
    zones = [f"TimeZone={BUILT_IN_ZONE}"] * _pins_settings(table)
    expected = (function(table), _body(db, definition, table), True)
    sound = {
        (row.relation, row.name)
        for row in installed
        if (row.function_name, row.body, row.always) == expected
        and [each for each in row.settings or [] if each.startswith("TimeZone=")] == zones
    }
    needed = {(each.row.oid, on_rows) for each in (table, *table.partitions)}
    return needed | {(table.row.oid, on_truncate)} <= sound


def strays(db: Database, tables: list[Relation], installed: list[Any]) -> list[Any]:
    """The model's triggers on tables that are no longer under the source, such as one swapped out."""
    expected = {(table.row.oid, name) for table in tables for name in _names(db, table)}
    return [row for row in installed if not row.cloned and (row.relation, row.name) not in expected]


def install(db: Database, definition: Definition, table: Relation) -> None:
    """Lock the table last, so that sales wait for as little as can be.

    The lock also waits out the transactions that have written without these triggers.
    """
    name = write_function(db, definition, table)
    on_rows, on_truncate = map(sql.Identifier, _names(db, table))
    locks.stop_writes(db, table.name)
    db.execute(
        compose(
            "capture/triggers.install",
            table=table.name.sql,
            function=name,
            on_rows=on_rows,
            on_truncate=on_truncate,
        )
    )


def write_function(db: Database, definition: Definition, table: Relation) -> sql.Identifier:
    """Create or replace the function of the table's triggers. That takes no lock on the table."""
    name = sql.Identifier(db.schema, function(table))
    settings = locks.pinned_settings(BUILT_IN_ZONE, "SET", "") if _pins_settings(table) else sql.SQL("")
    with rights.new_objects(db):
        db.execute(
            compose(
                "capture/triggers.function", name=name, settings=settings, body=_body(db, definition, table)
            )
        )
        owner = db.run("postgres/rights.owner", db.schema).fetchall()[0].name
        db.execute(compose("capture/triggers.give_function", name=name, owner=sql.Identifier(owner)))
    if table.row.kind == "p":
        db.execute(compose("capture/triggers.open_function", name=name))
    return name


def remove(db: Database, installed: list[Any]) -> None:
    """Drop those of the triggers that are on the first one's table: one table's sales wait at a time."""
    table = Name(installed[0].schema, installed[0].table)
    locks.stop_writes(db, table, and_reads=True)
    for row in installed:
        if row.relation == installed[0].relation:
            db.execute(compose("capture/triggers.remove", name=sql.Identifier(row.name), table=table.sql))


def recompile(db: Database, tables: list[Relation]) -> None:
    """Have open connections plan their functions afresh, if this role may. Old plans are right but slow."""
    owned = {row.function_name for row in db.run("capture/catalog.triggers", db.schema) if row.owned}
    for name in owned.intersection(map(function, tables)):
        db.execute(compose("capture/triggers.touch_function", name=sql.Identifier(db.schema, name)))


def _names(db: Database, table: Relation) -> tuple[str, str]:
    model = db.schema.encode()[:30].decode(errors="ignore")
    name = f"incdb_{model}_{digest(db.schema, *_identity(table))}"
    return name, f"{name}_truncate"


def _identity(table: Relation) -> tuple[str, ...]:
    """A table that has both sales and categories has triggers for each."""
    return (*table.name, "categories") if isinstance(table, CategoryTable) else table.name


def _pins_settings(table: Relation) -> bool:
    return any(table.column(name).base not in PRINTED_ALIKE for name in table.key or [])


def _body(db: Database, definition: Definition, table: Relation) -> str:
    if isinstance(table, CategoryTable):
        return category_triggers.body(db, table)

    def fields(record: str, names: list[str]) -> list[sql.Composed]:
        return [sql.SQL("{}.{}").format(sql.SQL(record), sql.Identifier(name)) for name in names]

    def key(record: str) -> sql.Composable:
        if not table.key:
            return sql.SQL("NULL::text[]")
        values = fields(record, table.key)
        texts = [sql.SQL("concat({})").format(value) for value in values]
        return compose("capture/triggers.key", values=commas(values), texts=commas(texts))

    def unchanged(old: str, new: str) -> sql.Composed:
        used = [column.name for column in table.used_columns]
        return compose(
            "capture/triggers.unchanged", old=commas(fields(old, used)), new=commas(fields(new, used))
        )

    keys = [*fields("OLD", table.key or []), *fields("NEW", table.key or [])]
    replanned = sql.SQL("SELECT {}, {}, {}").format(unchanged("($1)", "($2)"), key("($1)"), key("($2)"))
    keyless = None if table.key else f"{table.name} changed, and it has no basket key"
    log = sql.Identifier(db.schema, "change")
    return compose(
        "capture/triggers.body",
        write=missed.safely(db, compose("capture/triggers.write", log=log, keyless=keyless)),
        entry=sql.SQL("concat(TG_OP, ROW({}))").format(commas(keys)),
        zone=definition.time_zone if _pins_settings(table) else None,
        keyless=keyless,
        unchanged=unchanged("OLD", "NEW"),
        old_key=key("OLD"),
        new_key=key("NEW"),
        replanned=replanned.as_string(),
        truncated=f"{table.name} was truncated",
        unreadable=f"a column of {table.name} was renamed or dropped",
        last_entry=f"incdb.logged_{digest(db.schema)}",
    ).as_string()
