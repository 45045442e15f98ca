"""The questions that a model answers. Each method is a thin layer over the SQL function of its name.

`top` keeps the first rows. `names=True` adds a column of product names for each column of items.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partialmethod
from typing import Any, Literal

import psycopg
from psycopg import sql
from psycopg.pq import TransactionStatus
from psycopg.rows import tuple_row

from incdb import views
from incdb.database import Database, compose, describe, statement
from incdb.errors import Error, UsageError, check_choice
from incdb.rows import Items, Rows, call, number, refusals, texts, whole

KINDS = ("frequent", "closed", "maximal")
ORDERS = ("confidence", "lift", "support", "leverage", "conviction")
CORRECTIONS = ("holm", "bonferroni", "fdr")
READ_ONLY = "SET TRANSACTION READ ONLY; SET LOCAL jit = off"


class Queries:
    """The reading half of :class:`incdb.Model`."""

    db: Database

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Answer every question inside as of one knowledge date. A refused one does not end it."""
        connection = self.db.connection
        inside = connection.info.transaction_status != TransactionStatus.IDLE
        with connection.transaction() if inside else self.db.model(READ_ONLY), refusals():
            try:
                yield
            except psycopg.errors.InsufficientPrivilege as error:
                raise Error(
                    f"This role may not ask that: {describe(error)} What shows single baskets needs"
                    " `incdb grant ROLE --baskets`."
                ) from error

    def itemsets(
        self,
        min_support: float | None = None,
        min_count: int | None = None,
        max_length: int | None = None,
        *,
        kind: Literal["frequent", "closed", "maximal"] = "frequent",
        min_length: int | None = None,
        containing: Items | None = None,
        top: int | None = None,
        names: bool = False,
    ) -> Rows:
        """The itemsets that reach the thresholds, the most frequent first."""
        check_choice("kind", kind, KINDS)
        function = call(
            f"{kind}_itemsets",
            min_support=min_support,
            min_count=min_count,
            max_length=max_length if kind == "frequent" else None,
        )
        lengths = whole("min_length", min_length), whole("max_length", max_length)
        return self._ask("itemsets", function, *lengths, texts(containing), whole("top", top), names=names)

    frequent_itemsets = partialmethod(itemsets, kind="frequent")
    closed_itemsets = partialmethod(itemsets, kind="closed")
    maximal_itemsets = partialmethod(itemsets, kind="maximal")

    def rules(
        self,
        min_support: float | None = None,
        min_confidence: float | None = None,
        min_count: int | None = None,
        containing: Items | None = None,
        max_consequent: int = 1,
        redundant: bool = True,
        *,
        baskets: Items | None = None,
        min_lift: float | None = None,
        alpha: float | None = None,
        correction: Literal["holm", "bonferroni", "fdr"] = "holm",
        measures: bool = False,
        order_by: str = "confidence",
        top: int | None = None,
        names: bool = False,
    ) -> Rows:
        """The rules that reach the thresholds, within `baskets` if given, the highest `order_by` first.

        With `alpha`, only those that stay significant at that level after the `correction`.
        """
        check_choice("order_by", order_by, ORDERS)
        name, extra = "rules", dict[str, Any]()
        if baskets is not None and alpha is not None:
            raise UsageError(
                "Significance is tested on the whole model. Leave out the segment, or the level."
            )
        if baskets is not None:
            name, extra = "rules_in", {"baskets": baskets}
        elif alpha is not None:
            name, extra = "significant_rules", {"alpha": alpha, "correction": correction}
        function = call(
            name,
            min_support=min_support,
            min_confidence=min_confidence,
            min_count=min_count,
            containing=containing,
            max_consequent=max_consequent,
            redundant=bool(redundant),
            **extra,
        )
        return self._ask(
            "rules",
            function,
            number("min_lift", min_lift),
            whole("top", top),
            names=names,
            measures=sql.SQL(statement("queries.measures") if measures else ""),
            order=sql.Identifier(order_by),
        )

    def best_rules(self, top: int = 20, *, names: bool = False) -> Rows:
        """A short list of rules worth acting on: frequent, strong, significant, and unlike each other."""
        return self._ask("ranked", call("best_rules", top=top), None, names=names)

    def rules_in(self, baskets: Items, *thresholds: Any, **options: Any) -> Rows:
        """`rules`, counted within the baskets that have these keys."""
        return self.rules(*thresholds, baskets=texts(baskets), **options)

    def compare_rules(
        self,
        before: Items,
        after: Items,
        min_support: float | None = None,
        min_confidence: float | None = None,
        min_count: int | None = None,
        *,
        top: int | None = None,
        names: bool = False,
    ) -> Rows:
        """The rules that hold in either of two segments of baskets, the clearest change first."""
        function = call(
            "compare_rules",
            before=texts(before),
            after=texts(after),
            min_support=min_support,
            min_confidence=min_confidence,
            min_count=min_count,
        )
        return self._ask("compare_rules", function, whole("top", top), names=names)

    def segment(self, query: str) -> list[str]:
        """The basket keys that a SELECT gives, as the model writes them. It runs read-only."""
        given = sql.SQL(query.rstrip("; \t\r\n"))
        with self.snapshot(), self.db.connection.transaction(force_rollback=True):
            self.db.run("queries.own_search_path")
            # A binary result forces the extended protocol, which takes one statement only.
            cursor = self.db.connection.cursor(row_factory=tuple_row, binary=True)
            columns = cursor.execute(compose("queries.columns_of", given)).description or ()
            name = "queries.keys_of_one_column" if len(columns) == 1 else "queries.keys_of_several_columns"
            return [key for (key,) in cursor.execute(compose(name, given))]

    def negative_rules(
        self,
        min_support: float | None = None,
        min_confidence: float | None = None,
        *,
        containing: Items | None = None,
        top: int | None = None,
        names: bool = False,
    ) -> Rows:
        """Rules with one side or both absent from the basket, the highest lift first."""
        function = call("negative_rules", min_support=min_support, min_confidence=min_confidence)
        return self._ask("negative_rules", function, texts(containing), whole("top", top), names=names)

    def substitutes(
        self,
        min_support: float | None = None,
        containing: Items | None = None,
        *,
        top: int | None = None,
        names: bool = False,
    ) -> Rows:
        """Pairs that are bought together less than by chance, the most significant first."""
        function = call("substitutes", min_support=min_support, containing=containing)
        return self._ask("ranked", function, whole("top", top), names=names)

    def pairs(self, items: Items, *, names: bool = False) -> Rows:
        """The rules between any two of these items, even below the floor."""
        return self._ask("pairs", call("pairs", items=texts(items)), names=names)

    def recommend(
        self, cart: Items, top: int = 10, among: Items | None = None, *, names: bool = False
    ) -> Rows:
        """Items to offer beside the cart, best first, each with the rule that explains it."""
        return self._ask(
            "ranked", call("recommend", cart=texts(cart), top=top, among=among), None, names=names
        )

    def count_of(self, items: Items) -> int:
        """How many baskets hold all these items, even below the floor."""
        return int(self._ask("ranked", call("count_of", items=texts(items)), None)[0].count_of)

    def baskets_with(self, items: Items) -> list[str]:
        """The keys of the baskets that hold all these items."""
        return [row.basket for row in self._ask("ranked", call("baskets_with", items=texts(items)), None)]

    def names(self, items: Items) -> list[str]:
        """The items' names, in the same order."""
        with self.snapshot():
            return list(self.db.run("queries.names", texts(items)).fetchall()[0].names)

    def create_view(
        self, name: str, *, materialized: bool = False, of: str = "rules", **thresholds: Any
    ) -> None:
        """Save thresholds as a view in the model's schema: live, or a snapshot."""
        views.create(self.db, name, materialized, of, thresholds)

    def refresh_view(self, name: str) -> None:
        """Renew a snapshot. Its readers go on meanwhile."""
        views.refresh(self.db, name)

    def drop_view(self, name: str) -> None:
        views.drop(self.db, name)

    def views(self) -> Rows:
        """The saved views."""
        with self.snapshot():
            return Rows(("name", "materialized", "definition"), self.db.run("views.saved", self.db.schema))

    def _ask(
        self, name: str, function: sql.Composed, *params: object, names: bool = False, **parts: sql.Composable
    ) -> Rows:
        query = compose(f"queries.{name}", call=function, **parts)
        with self.snapshot():
            cursor = self.db.connection.cursor(row_factory=tuple_row, binary=True).execute(query, params)
            rows = Rows([column.name for column in cursor.description or ()], cursor.fetchall())
            if names:
                items = rows.items()
                rows = rows.named(dict(zip(items, self.names(items), strict=True)))
        return rows
