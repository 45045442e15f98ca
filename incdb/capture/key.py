"""The basket key in SQL. Its text is only transport: it is compared in the source's type and collation."""

from dataclasses import dataclass
from typing import Self

from psycopg import sql

from incdb.capture.definition import Columns
from incdb.postgres.database import Database, commas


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
                )
                for row in rows
            ]
        )

    def in_source(self) -> list[sql.Composable]:
        return [sql.Identifier("line", column.name) for column in self.columns]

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

    def text(self, values: list[sql.Composable]) -> sql.Composed:
        form = "{}::text" if len(values) == 1 else "ROW({})::text"
        return sql.SQL('({} COLLATE "default")').format(sql.SQL(form).format(commas(values)))

    def group_text(self, values: list[sql.Composable]) -> sql.Composed:
        """The text of a group's key, which is the same whichever of its rows is read first."""
        if all(column.one_spelling for column in self.columns):
            return self.text(values)
        return sql.SQL('min({} COLLATE "C") COLLATE "default"').format(self.text(values))

    def parts(self, values: list[sql.Composable]) -> sql.Composable:
        if len(values) == 1:
            return sql.SQL("NULL::text[]")
        texts = [sql.SQL('{}::text COLLATE "default"').format(value) for value in values]
        return sql.SQL("ARRAY[{}]").format(commas(texts))

    def digest(self, values: list[sql.Composable], hashable: list[bool]) -> sql.Composed:
        """Equal for equal keys. The few types without a hash function have one spelling."""
        return sql.SQL("({})").format(
            sql.SQL(" # ").join(
                sql.SQL(
                    "hash_array_extended(ARRAY[{}], {})" if can else "hashtextextended({}::text, {})"
                ).format(value, seed)
                for seed, (value, can) in enumerate(zip(values, hashable, strict=True))
            )
        )
