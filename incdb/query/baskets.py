"""Questions about the baskets that hold some items."""

from psycopg import sql
from psycopg.rows import tuple_row

from incdb.postgres.database import compose
from incdb.query.asking import Asking
from incdb.query.rows import Items, call, texts


class Baskets(Asking):
    def count_of(self, items: Items) -> int:
        """How many baskets hold all these items, even below the floor."""
        return int(self._ask("query/asking.ranked", call("count_of", items=texts(items)), None)[0].count_of)

    def baskets_with(self, items: Items) -> list[str]:
        """The keys of the baskets that hold all these items."""
        return [
            row.basket
            for row in self._ask("query/asking.ranked", call("baskets_with", items=texts(items)), None)
        ]

    def segment(self, query: str) -> list[str]:
        """The basket keys that a SELECT gives, as the model writes them. It runs read-only."""
        given = sql.SQL(query.rstrip("; \t\r\n"))
        with self.snapshot(), self.db.connection.transaction(force_rollback=True):
            self.db.run("query/baskets.own_search_path")
            # A binary result forces the extended protocol, which takes one statement only.
            cursor = self.db.connection.cursor(row_factory=tuple_row, binary=True)
            columns = cursor.execute(compose("query/baskets.columns_of", given)).description or ()
            name = (
                "query/baskets.keys_of_one_column"
                if len(columns) == 1
                else "query/baskets.keys_of_several_columns"
            )
            return [key for (key,) in cursor.execute(compose(name, given))]
