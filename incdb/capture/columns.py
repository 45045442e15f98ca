"""Whether the columns that the options name can serve. Every survey asks, since a column can be retyped."""

import psycopg

from incdb.capture.catalog.tables import Relation
from incdb.capture.definition import Columns, Definition, Unfollowable, spell
from incdb.capture.key import Key
from incdb.postgres.database import Database, compose

NUMBERS = ("int2", "int4", "int8", "numeric", "float4", "float8")
TIMES = ("date", "timestamp", "timestamptz")


def check(db: Database, source: Relation, definition: Definition) -> None:
    def refuse(option: str, needs: str, column: str) -> Unfollowable:
        return Unfollowable(
            f"{option} needs {needs}, and {source.name}.{spell(column)} has the type"
            f" {source.column(column).base}. Name another column, or convert this one in a view."
        )

    if definition.time and source.column(definition.time).base not in TIMES:
        raise refuse("--time", "a date or a timestamp", definition.time)
    if definition.quantity and source.column(definition.quantity).base not in NUMBERS:
        raise refuse("--quantity", "a number", definition.quantity)
    for option, column in (("--customer", definition.customer), ("--group", definition.group)):
        if column and not _is_sortable(db, Columns(source.name, [column])):
            raise refuse(option, "single values that can be sorted", column)


def _is_sortable(db: Database, column: Columns) -> bool:
    [typed] = Key.read(db, column).columns
    try:
        with db.savepoint():
            return bool(db.execute(compose("capture/options.is_sortable", type=typed.type)).fetchall()[0][0])
    except psycopg.ProgrammingError:
        return False
