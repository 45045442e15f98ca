"""Questions about the baskets that hold some items: their value, customers, times and groups."""

from decimal import Decimal
from typing import Any, Literal, cast

from psycopg import sql
from psycopg.rows import tuple_row

from incdb.errors import UsageError
from incdb.postgres.database import compose
from incdb.query.arguments import Day, Items, Moment
from incdb.query.asking import Asking
from incdb.query.rows import Rows


class Baskets(Asking):
    def count_of(self, items: Items) -> int | None:
        """How many baskets hold all these items. None where that would tell a plain reader of one basket."""
        return cast(int | None, self._ask("count_of", locals())[0][0])

    def value_of(self, items: Items, level: str | None = None) -> Decimal | None:
        """The amounts of these items, summed over the baskets that hold them all."""
        [(value,)] = self._ask("value_of", locals())
        return None if value is None else cast(Decimal, value.exact)

    def customers_of(
        self,
        items: Items,
        level: str | None = None,
        groups: Items | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
    ) -> int | None:
        """How many customers have a basket that holds all these items, in a segment if one is given."""
        return cast(int | None, self._ask("customers_of", locals())[0][0])

    def baskets_with(self, items: Items) -> list[str]:
        """The keys of the baskets that hold all these items."""
        return [key for (key,) in self._ask("baskets_with", locals())]

    def segment(
        self,
        query: str | None = None,
        *,
        groups: Items | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
    ) -> list[str]:
        """The keys of the baskets of some groups, from `since` to just before `until`.

        Or the basket keys that a SELECT gives, as the model writes them. It runs read-only.
        """
        if query is None:
            return list(self.ask("segment", groups=groups, since=since, until=until)[0][0])
        if (groups, since, until) != (None, None, None):
            raise UsageError("A segment is either a query, or groups and times. Put those in the query.")
        given = sql.SQL(query.rstrip("; \t\r\n"))
        with self.snapshot(), self.db.savepoint(keep=False):
            self.db.execute("SET LOCAL search_path TO DEFAULT")  # The query names the user's tables.
            # A binary result forces the extended protocol, which takes one statement only.
            cursor = self.db.connection.cursor(row_factory=tuple_row, binary=True)
            columns = cursor.execute(compose("query/baskets.columns_of", given)).description or ()
            name = f"query/baskets.keys_of_{'one_column' if len(columns) == 1 else 'several_columns'}"
            return [key for (key,) in cursor.execute(compose(name, given))]

    def sales_period(self) -> Any:
        """One row: the first and the last sale, the time zone, and which source options the model has."""
        return self.ask("sales_period")[0]

    def groups(self) -> Rows:
        """The groups, the largest first."""
        return self._ask("groups", locals())

    def item_counts(
        self, level: str | None = None, within: str | None = None, *, names: bool = False
    ) -> Rows:
        """Every item, or every category of a level, with its count and value. The best-sellers come first."""
        return self._ask("item_counts", locals())

    def trend(
        self,
        antecedent: Items,
        consequent: Items | None = None,
        every: Literal["day", "week", "month"] = "week",
        groups: Items | None = None,
        level: str | None = None,
    ) -> Rows:
        """Some items, or a rule, in each period that has sales."""
        return self._ask("trend", locals())

    def by_group(
        self,
        antecedent: Items,
        consequent: Items | None = None,
        level: str | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
    ) -> Rows:
        """Some items, or a rule, in each group."""
        return self._ask("by_group", locals())

    def rising(
        self,
        since: Day | None = None,
        until: Day | None = None,
        groups: Items | None = None,
        level: str | None = None,
        top: int | None = None,
        falling: bool = False,
        within: str | None = None,
        *,
        names: bool = False,
    ) -> Rows:
        """The items whose share of the baskets rose most clearly, against as many days before `since`."""
        return self._ask("rising", locals())

    def rising_pairs(
        self,
        since: Day | None = None,
        until: Day | None = None,
        groups: Items | None = None,
        level: str | None = None,
        top: int = 20,
        falling: bool = False,
        within: str | None = None,
        min_count: int | None = None,
        *,
        names: bool = False,
    ) -> Rows:
        """The same for pairs that really belong together in the period."""
        return self._ask("rising_pairs", locals())

    def group_differences(
        self,
        groups: Items | None = None,
        since: Day | None = None,
        until: Day | None = None,
        level: str | None = None,
        top: int = 10,
        within: str | None = None,
        max_length: int = 2,
        min_count: int | None = None,
        *,
        names: bool = False,
    ) -> Rows:
        """For each group, the products and then the pairs that are clearly more common than in the others."""
        return self._ask("group_differences", locals())

    def next_purchases(
        self, items: Items, top: int = 10, level: str | None = None, *, names: bool = False
    ) -> Rows:
        """What customers who bought all these items buy on their next trip, the weak rows last."""
        return self._ask("next_purchases", locals())
