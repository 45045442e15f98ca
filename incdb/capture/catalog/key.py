"""The basket key in SQL. Its text is only transport: it is compared in the source's type and collation."""

from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any

from psycopg import sql

from incdb.capture import locks
from incdb.capture.definition import Columns, Query
from incdb.postgres.database import Database, commas, compose, fill

HASH = sql.SQL("hash_array_extended(ARRAY[{}], {})")
HASH_OF_TEXT = sql.SQL("hashtextextended({}::text, {})")
TEXTS = ("text", "varchar", "bpchar", "citext")
AS_NUMBER = sql.SQL(
    """CASE WHEN octet_length({0}::text) < 1000 AND {0}::text COLLATE "C" ~ '^-?[0-9]+([.][0-9]+)?$'"""
    " THEN {0}::text::numeric END"
)

Values = list[sql.Composable]
"""One expression for each column of the key."""


def columns_of(db: Database, wanted: Columns) -> dict[str, Any]:
    """Rows of `capture/catalog.columns`, by name. For a query, it locks the tables for a moment."""
    if isinstance(wanted.table, Query):
        columns = commas(
            compose("capture/catalog.describe_column", name=name, column=sql.Identifier("line", name))
            for name in wanted.names
        )
        with locks.briefly(db):
            described = db.value(compose("capture/catalog.describe", columns=columns, query=wanted.table.sql))
        rows = db.run("capture/catalog.columns", None, described)
    else:
        rows = db.run("capture/catalog.columns", wanted.table.sql.as_string(), None)
    return {row.name: row for row in rows}


class KeyColumn:
    """Made from a row of `capture/catalog.columns`."""

    def __init__(self, row: Any) -> None:
        self.row = row
        self.type = sql.Identifier(row.base_schema, row.base)
        """Without domain or length, so that a cast neither fails a constraint nor cuts a value."""
        schema = sql.Identifier(row.base_schema if row.has_own_equals else "pg_catalog")
        self.equals = fill("OPERATOR({}.=)", schema)
        """The type's own operator. A bare `=` would miss citext's, which is not on the search path."""

    def of(self, *table: str) -> sql.Composable:
        """The source's column. PostgreSQL finds no operator for an enum in a domain until it is cast."""
        column = sql.Identifier(*table, self.row.name)
        return fill("({}::{})", column, self.type) if self.row.enum_in_domain else column

    def parse(self, text: sql.Composable) -> sql.Composed:
        value, collation = fill("({})::{}", text, self.type), self.row.collation
        return fill("({} COLLATE {})", value, sql.Identifier(*collation)) if collation else value


class Key:
    def __init__(self, db: Database, key: Columns) -> None:
        rows = columns_of(db, key)
        self.columns = [KeyColumn(rows[name]) for name in key.names]
        self.one_spelling = all(column.row.one_spelling for column in self.columns)

    def in_source(self) -> Values:
        return [column.of("line") for column in self.columns]

    def numbered(self, *table: str) -> Values:
        """The columns key_1, key_2... under which subqueries pass the key on."""
        return [sql.Identifier(*table, f"key_{number}") for number in range(1, len(self.columns) + 1)]

    def select(self, values: Values) -> sql.Composed:
        return commas(fill("{} AS {}", *pair) for pair in zip(values, self.numbered(), strict=True))

    def parse(self, array: sql.Composable) -> Values:
        return [column.parse(fill("{}[{}]", array, number)) for number, column in enumerate(self.columns, 1)]

    def stored(self, table: str) -> Values:
        """The key of a row of `basket`."""
        if len(self.columns) == 1:
            return [self.columns[0].parse(sql.Identifier(table, "basket"))]
        return self.parse(sql.Identifier(table, "key_parts"))

    def equal(self, left: Values, right: Values, hashable: Sequence[bool] = ()) -> sql.Composed:
        """With `hashable` the digests are compared too, which lets the planner use an index on them."""
        triples = zip(left, (column.equals for column in self.columns), right, strict=True)
        conditions = [fill("{} {} {}", *triple) for triple in triples]
        if any(hashable):
            conditions.append(fill("{} = {}", index_digest(left, hashable), index_digest(right, hashable)))
        return sql.SQL(" AND ").join(conditions)

    def order(self, values: Values) -> sql.Composed:
        """The order in which new baskets get their TIDs. Text that is a number sorts as one, and first."""
        return commas(
            commas([AS_NUMBER.format(value), value]) if column.row.base in TEXTS else value
            for column, value in zip(self.columns, values, strict=True)
        )

    def text(self, values: Values) -> sql.Composed:
        form = "{}::text" if len(values) == 1 else "ROW({})::text"
        return sql.SQL('({} COLLATE "default")').format(sql.SQL(form).format(commas(values)))

    def group_text(self, values: Values) -> sql.Composed:
        """The text of a group's key, which is the same whichever of its rows is read first."""
        if self.one_spelling:
            return self.text(values)
        return sql.SQL('min({} COLLATE "C") COLLATE "default"').format(self.text(values))

    def parts(self, values: Values) -> sql.Composable:
        if len(values) == 1:
            return sql.SQL("NULL::text[]")
        return fill("ARRAY[{}]", commas(fill('{}::text COLLATE "default"', value) for value in values))

    def digest(self, values: Values, hashable: list[bool]) -> sql.Composed:
        """Equal for equal keys. The few types without a hash function have one spelling."""
        return _combined(
            (HASH if can else HASH_OF_TEXT).format(value, seed)
            for seed, (value, can) in enumerate(zip(values, hashable, strict=True))
        )


def index_digest(values: Values, hashable: Sequence[bool]) -> sql.Composed:
    """Of the columns that have a hash function, since an index may not depend on how a value is printed."""
    return _combined(HASH.format(value, seed) for seed, value in enumerate(compress(values, hashable)))


def _combined(hashes: Iterable[sql.Composable]) -> sql.Composed:
    return sql.SQL("({})").format(sql.SQL(" # ").join(hashes))
