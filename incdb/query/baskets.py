"""Questions about the baskets that hold some items: their value, customers, times and groups."""

from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, Literal, TypeAlias

from psycopg import sql
from psycopg.rows import tuple_row

from incdb.errors import UsageError
from incdb.postgres.database import compose
from incdb.query.asking import Asking
from incdb.query.rows import Items, Rows, call, texts

Moment: TypeAlias = str | date | datetime
"""A date or a time, also as ISO 8601 text. Unless it names a time zone, it is in the model's."""


class Baskets(Asking):
    def count_of(self, items: Items) -> int | None:
        """How many baskets hold all these items. None where that would tell a plain reader of one basket."""
        count: int | None = self._one(call("count_of", items=texts(items)))
        return count

    def value_of(self, items: Items, level: str | None = None) -> Decimal | None:
        """The amounts of these items, summed over the baskets that hold them all."""
        value: Decimal | None = self._one(call("value_of", items=texts(items), level=level))
        return value

    def customers_of(
        self,
        items: Items,
        level: str | None = None,
        groups: Items | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
    ) -> int | None:
        """How many customers have a basket that holds all these items, in a segment if one is given."""
        within = _segment(groups, since, until)
        customers: int | None = self._one(call("customers_of", items=texts(items), level=level, **within))
        return customers

    def baskets_with(self, items: Items) -> list[str]:
        """The keys of the baskets that hold all these items."""
        return [row.basket for row in self._rows(call("baskets_with", items=texts(items)))]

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
            return list(self._one(call("segment", **_segment(groups, since, until))))
        if (groups, since, until) != (None, None, None):
            raise UsageError("A segment is either a query, or groups and times. Put those in the query.")
        given = sql.SQL(query.rstrip("; \t\r\n"))
        with self.snapshot(), self.db.savepoint(keep=False):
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

    def sales_period(self) -> Any:
        """One row: the first and the last sale, the time zone, and which source options the model has."""
        return self._rows(sql.Composed([sql.Identifier("sales_period")]))[0]

    def groups(self) -> Rows:
        """The groups, the largest first."""
        return self._ask("query/baskets.groups", sql.Composed([]))

    def item_counts(self, level: str | None = None, *, names: bool = False) -> Rows:
        """Every item, or every category of a level, with its count and value. The best-sellers come first."""
        return self._ask("query/baskets.item_counts", sql.Composed([]), level, names=names and level is None)

    def trend(
        self,
        antecedent: Items,
        consequent: Items | None = None,
        every: Literal["day", "week", "month"] = "week",
        groups: Items | None = None,
        level: str | None = None,
    ) -> Rows:
        """Some items, or a rule, in each period that has sales."""
        sides = {"antecedent": texts(antecedent), "consequent": consequent}
        return self._rows(call("trend", **sides, every=every, groups=groups, level=level))

    def by_group(
        self,
        antecedent: Items,
        consequent: Items | None = None,
        level: str | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
    ) -> Rows:
        """Some items, or a rule, in each group."""
        sides = {"antecedent": texts(antecedent), "consequent": consequent}
        return self._rows(call("by_group", **sides, level=level, **_segment(None, since, until)))

    def rising(
        self,
        since: str | date | None = None,
        until: str | date | None = None,
        groups: Items | None = None,
        level: str | None = None,
        top: int | None = None,
        falling: bool = False,
        *,
        names: bool = False,
    ) -> Rows:
        """The items whose share of the baskets rose most clearly, against as many days before `since`."""
        days = {"since": _day("since", since), "until": _day("until", until)}
        function = call("rising", **days, groups=groups, level=level, top=top, falling=bool(falling))
        return self._rows(function, names=names and level is None)

    def next_purchases(
        self, items: Items, top: int = 10, level: str | None = None, *, names: bool = False
    ) -> Rows:
        """What customers who bought all these items buy on their next trip, the most beyond chance first."""
        function = call("next_purchases", items=texts(items), top=top, level=level)
        return self._rows(function, names=names and level is None)

    def _rows(self, function: sql.Composed, names: bool = False) -> Rows:
        return self._ask("query/asking.ranked", function, None, names=names)

    def _one(self, function: sql.Composed) -> Any:
        return self._rows(function)[0][0]


def _segment(groups: Items | None, since: Moment | None, until: Moment | None) -> dict[str, object]:
    return {"groups": groups, "since": _moment("since", since), "until": _moment("until", until)}


def _moment(name: str, given: Moment | None) -> datetime | sql.Composed | None:
    if given is None:
        return None
    moment = _parsed(name, given)
    return moment if moment.tzinfo else compose("query/baskets.in_model_zone", moment)


def _day(name: str, given: Moment | None) -> date | None:
    if given is None:
        return None
    moment = _parsed(name, given)
    if moment.tzinfo or moment.time() != time.min:
        raise UsageError(f"{name} is a whole day here, such as {moment.date()}.")
    return moment.date()


def _parsed(name: str, given: Moment) -> datetime:
    """ISO 8601 only, since the server would read 01/02/2024 by a setting that the user cannot see."""
    try:
        return datetime.fromisoformat(str(given))
    except ValueError:
        raise UsageError(
            f"{name} is a date or a time, written as 2024-03-31 or '2024-03-31 18:00'; not {given!r}."
        ) from None
