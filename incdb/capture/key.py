"""The basket key in SQL. Its text is only transport: it is compared in the source's type and collation."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress
from typing import Self

from psycopg import sql

from incdb.capture.definition import Columns
from incdb.postgres.database import Database, commas

HASH = sql.SQL("hash_array_extended(ARRAY[{}], {})")
HASH_OF_TEXT = sql.SQL("hashtextextended({}::text, {})")
TEXTS = ("text", "varchar", "bpchar", "citext")
AS_NUMBER = sql.SQL(
    """CASE WHEN octet_length({0}::text) < 1000 AND {0}::text COLLATE "C" ~ '^-?[0-9]+([.][0-9]+)?$'"""
    " THEN {0}::text::numeric END"
)


@dataclass(frozen=True)
class KeyColumn:
    name: str
    type: sql.Identifier
    """Without domain or length, so that a cast neither fails a constraint nor cuts a value."""
    type_oid: int
    type_name: str
    collation: sql.Identifier | None
    equals: sql.Composed
    """The type's own operator. A bare `=` would miss citext's, which is not on the search path."""
    one_spelling: bool
    """Equal values have equal text, unlike 1.0 and 1.00."""
    enum_in_domain: bool
    """PostgreSQL finds no operator for such a column until it is cast."""

    def of(self, *table: str) -> sql.Composable:
        """The source's column."""
        column = sql.Identifier(*table, self.name)
        return sql.SQL("({}::{})").format(column, self.type) if self.enum_in_domain else column

    def parse(self, text: sql.Composable) -> sql.Composed:
        value = sql.SQL("({})::{}").format(text, self.type)
        return sql.SQL("({} COLLATE {})").format(value, self.collation) if self.collation else value


@dataclass(frozen=True)
class Key:
    """Methods take and give one expression for each column."""

    columns: list[KeyColumn]

    @classmethod
    def read(cls, db: Database, key: Columns) -> Self:
        rows = db.run("capture/log.key_columns", key.table.sql.as_string(), key.names)
        return cls(
            [
                KeyColumn(
                    row.name,
                    sql.Identifier(*row.type),
                    row.type_oid,
                    row.type[1],
                    sql.Identifier(*row.collation) if row.collation else None,
                    sql.SQL("OPERATOR({}.=)").format(sql.Identifier(row.operator_schema)),
                    row.one_spelling,
                    row.enum_in_domain,
                )
                for row in rows
            ]
        )

    @property
    def one_spelling(self) -> bool:
        return all(column.one_spelling for column in self.columns)

    def in_source(self) -> list[sql.Composable]:
        return [column.of("line") for column in self.columns]

    def numbered(self, *table: str) -> list[sql.Composable]:
        """The columns key_1, key_2... under which subqueries pass the key on."""
        return [sql.Identifier(*table, f"key_{number}") for number in range(1, len(self.columns) + 1)]

    def select(self, values: list[sql.Composable]) -> sql.Composed:
        return commas(
            [sql.SQL("{} AS {}").format(*pair) for pair in zip(values, self.numbered(), strict=True)]
        )

    def parse(self, array: sql.Composable) -> list[sql.Composable]:
        return [
            column.parse(sql.SQL("{}[{}]").format(array, number))
            for number, column in enumerate(self.columns, 1)
        ]

    def stored(self, table: str) -> list[sql.Composable]:
        """The key of a row of `basket`."""
        if len(self.columns) == 1:
            return [self.columns[0].parse(sql.Identifier(table, "basket"))]
        return self.parse(sql.Identifier(table, "key_parts"))

    def equal(self, left: list[sql.Composable], right: list[sql.Composable]) -> sql.Composed:
        return sql.SQL(" AND ").join(
            sql.SQL("{} {} {}").format(one, column.equals, other)
            for column, one, other in zip(self.columns, left, right, strict=True)
        )

    def order(self, values: list[sql.Composable]) -> sql.Composed:
        """The order in which new baskets get their TIDs. Text that is a number sorts as one, and first."""
        return commas(
            commas([AS_NUMBER.format(value), value]) if column.type_name in TEXTS else value
            for column, value in zip(self.columns, values, strict=True)
        )

    def text(self, values: list[sql.Composable]) -> sql.Composed:
        form = "{}::text" if len(values) == 1 else "ROW({})::text"
        return sql.SQL('({} COLLATE "default")').format(sql.SQL(form).format(commas(values)))

    def group_text(self, values: list[sql.Composable]) -> sql.Composed:
        """The text of a group's key, which is the same whichever of its rows is read first."""
        if self.one_spelling:
            return self.text(values)
        return sql.SQL('min({} COLLATE "C") COLLATE "default"').format(self.text(values))

    def parts(self, values: list[sql.Composable]) -> sql.Composable:
        if len(values) == 1:
            return sql.SQL("NULL::text[]")
        texts = [sql.SQL('{}::text COLLATE "default"').format(value) for value in values]
        return sql.SQL("ARRAY[{}]").format(commas(texts))

    def same_digest(
        self, left: list[sql.Composable], right: list[sql.Composable], hashable: list[bool]
    ) -> sql.Composed:
        """Follows from `equal`, and lets the planner use an index on `index_digest`."""
        return sql.SQL("{} = {}").format(index_digest(left, hashable), index_digest(right, hashable))

    def digest(self, values: list[sql.Composable], hashable: list[bool]) -> sql.Composed:
        """Equal for equal keys. The few types without a hash function have one spelling."""
        return _combined(
            (HASH if can else HASH_OF_TEXT).format(value, seed)
            for seed, (value, can) in enumerate(zip(values, hashable, strict=True))
        )


def index_digest(values: list[sql.Composable], hashable: list[bool]) -> sql.Composed:
    """Of the columns that have a hash function, since an index may not depend on how a value is printed."""
    return _combined(HASH.format(value, seed) for seed, value in enumerate(compress(values, hashable)))


def _combined(hashes: Iterable[sql.Composable]) -> sql.Composed:
    return sql.SQL("({})").format(sql.SQL(" # ").join(hashes))
