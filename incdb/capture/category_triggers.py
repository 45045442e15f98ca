"""The tables under `--categories`, and what their triggers log. `triggers` and `repair` look after them."""

from dataclasses import dataclass

from psycopg import sql

from incdb.capture import missed
from incdb.capture.catalog.tables import Relation, Tree
from incdb.capture.definition import Definition, Unfollowable
from incdb.postgres.database import Database, commas, compose, digest


@dataclass
class CategoryTable(Relation):
    """Its `key` is the code and the levels, or None if a write has the whole view read again."""


def tree(db: Database, definition: Definition) -> Tree | None:
    """What the categories are made of. Its tables are `CategoryTable`s, even those that are the source's."""
    if not definition.categories:
        return None
    table, names = definition.categories
    try:
        found = Tree(db, Definition(table, names, names[0], definition.time_zone))
    except Unfollowable as error:
        raise Unfollowable(f"--categories cannot be followed. {error}") from None
    for relation in found.tables:
        is_direct = relation is found.source and not any(relation.column(name).virtual for name in names)
        copy = found.relations[relation.row.oid] = CategoryTable(**vars(relation))
        copy.key = names if is_direct else None
    return found


def body(db: Database, table: Relation) -> str:
    def fields(record: str, names: list[str]) -> list[sql.Composed]:
        return [sql.SQL("{}.{}").format(sql.SQL(record), sql.Identifier(name)) for name in names]

    def row(record: str) -> sql.Composable:
        if not table.key:
            return sql.NULL
        values = fields(record, table.key)
        texts = commas(compose("capture/categories.logged_value", value) for value in values)
        return compose("capture/categories.logged_row", code=values[0], values=texts)

    used, log = [column.name for column in table.used_columns], sql.Identifier(db.schema, "change")
    return compose(
        "capture/categories.trigger_body",
        old=commas(fields("OLD", used)),
        new=commas(fields("NEW", used)),
        has_votes=bool(table.key),
        old_row=row("OLD"),
        new_row=row("NEW"),
        asked=f"incdb.categories_{digest(db.schema)}",
        write=missed.safely(db, compose("capture/categories.write", log)),
    ).as_string()
