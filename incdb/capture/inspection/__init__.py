"""A close look at the catalogs: what the source is made of, how to read it, and what to compare next time."""

from dataclasses import dataclass
from typing import Any

import psycopg

from incdb.capture import indexes
from incdb.capture.catalog.key import KeyColumn, columns_of
from incdb.capture.catalog.tables import Relation, Tree, categories_tree
from incdb.capture.definition import Columns, Definition, Unfollowable, spell
from incdb.capture.inspection.facts import cover
from incdb.capture.inspection.reading import plan_reading, unreadable, works
from incdb.capture.read.queries import Reader
from incdb.capture.triggers import missed, pairs
from incdb.postgres.database import Database, digest, fill

NUMBERS = ("int2", "int4", "int8", "numeric", "float4", "float8")
TIMES = ("date", "timestamp", "timestamptz")


@dataclass
class Inspection:
    reader: Reader
    tables: list[Relation]
    category_tables: list[Relation]
    triggers: list[pairs.Pair]
    """Those that the tables of both kinds need."""
    installed: list[Any]
    """The model's triggers, wherever they are."""
    unindexed: list[tuple[Relation, indexes.Shape | None]]
    """The tables that need an index or a safer one, each with the index to build."""

    @property
    def unsound(self) -> list[pairs.Pair]:
        return [pair for pair in self.triggers if not pair.is_sound(self.installed)]


def inspect_source(db: Database, definition: Definition) -> Inspection:
    """Writes nothing. The caller has the source locked."""
    tree, categories = Tree(db, definition), categories_tree(db, definition)
    columns = _describe(db, Columns(definition.source, definition.columns), "Baskets")
    _check_columns(db, columns, definition)
    if definition.categories:
        _describe(db, definition.categories, "Categories")
    tree.types.update(columns[name].type for name in definition.columns)
    reader, unindexed = plan_reading(db, definition, tree, columns[definition.item])
    fingerprint, installed = reader.fingerprint, pairs.find_installed(db)
    triggers = [pairs.for_baskets(db, table, definition.time_zone) for table in tree.tables]
    fingerprint.facts = [*cover(db, fingerprint, tree, triggers, installed), *missed.facts(db)]
    category_tables = categories.tables if categories else []
    if categories:
        more = [pairs.for_categories(db, table) for table in category_tables]
        fingerprint.category_facts = digest(repr(cover(db, fingerprint, categories, more, installed)))
        triggers += more
    return Inspection(reader, tree.tables, category_tables, triggers, installed, unindexed)


def _describe(db: Database, wanted: Columns, what: str) -> dict[str, Any]:
    try:
        return columns_of(db, wanted)
    except (psycopg.ProgrammingError, psycopg.DataError) as error:
        raise unreadable(wanted.table, error, what) from error


def _check_columns(db: Database, columns: dict[str, Any], definition: Definition) -> None:
    """Every inspection asks, since a column can be retyped."""

    def is_sortable(column: Any) -> bool:
        return not column.is_array and works(db, fill("SELECT NULL::{} ORDER BY 1", KeyColumn(column).type))

    for option, name, needs, types in (
        ("--time", definition.time, "a date or a timestamp", TIMES),
        ("--quantity", definition.quantity, "a number", NUMBERS),
        ("--customer", definition.customer, "single values that can be sorted", None),
        ("--group", definition.group, "single values that can be sorted", None),
    ):
        if name and not (columns[name].base in types if types else is_sortable(columns[name])):
            raise Unfollowable(
                f"{option} needs {needs}, and {spell(name)} of {definition.source} has the type"
                f" {columns[name].base}. Name another column, or convert this one in a query."
            )
