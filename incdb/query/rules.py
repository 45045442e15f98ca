"""Itemsets and rules, in the whole model or in segments."""

from functools import partialmethod
from typing import Any, Literal

from psycopg import sql

from incdb.errors import UsageError, check_choice
from incdb.postgres.database import compose, statement
from incdb.query.asking import Asking
from incdb.query.rows import Items, Rows, call, number, texts, whole

KINDS = ("frequent", "closed", "maximal", "generators")
ITEMSET_ORDERS = ("count", "value")
ORDERS = ("confidence", "lift", "support", "leverage", "conviction", "value", "extra_value")
CORRECTIONS = ("holm", "bonferroni", "fdr")


class Rules(Asking):
    def itemsets(
        self,
        min_support: float | None = None,
        min_count: int | None = None,
        max_length: int | None = None,
        *,
        kind: Literal["frequent", "closed", "maximal", "generators"] = "frequent",
        min_length: int | None = None,
        containing: Items | None = None,
        level: str | None = None,
        baskets: Items | None = None,
        order_by: str = "count",
        top: int | None = None,
        names: bool = False,
    ) -> Rows:
        """The itemsets that reach the thresholds, within `baskets` if given, the highest `order_by` first."""
        check_choice("kind", kind, KINDS)
        self._check_order(order_by, ITEMSET_ORDERS)
        if baskets is not None and kind != "frequent":
            raise UsageError(f"A segment has frequent itemsets and rules, but not the kind {kind!r}.")
        name, narrowed = f"{kind}_itemsets", dict[str, Any]()
        if kind == "generators":
            name, narrowed = kind, {"max_length": max_length}
        elif kind == "frequent":
            name = name if baskets is None else "itemsets_in"
            narrowed = {"max_length": max_length, "containing": containing, "baskets": baskets}
        return self._ask(
            "query/rules.itemsets",
            call(name, min_support=min_support, min_count=min_count, level=level, **narrowed),
            whole("min_length", min_length),
            whole("max_length", max_length),
            texts(containing),
            whole("top", top),
            names=names and level is None,
            order=sql.Identifier(order_by),
        )

    frequent_itemsets = partialmethod(itemsets, kind="frequent")
    closed_itemsets = partialmethod(itemsets, kind="closed")
    maximal_itemsets = partialmethod(itemsets, kind="maximal")
    generators = partialmethod(itemsets, kind="generators")

    def itemsets_in(self, baskets: Items, *thresholds: Any, **options: Any) -> Rows:
        """`itemsets`, counted within the baskets that have these keys."""
        return self.itemsets(*thresholds, baskets=texts(baskets), **options)

    def rules(
        self,
        min_support: float | None = None,
        min_confidence: float | None = None,
        min_count: int | None = None,
        containing: Items | None = None,
        max_consequent: int = 1,
        redundant: bool = True,
        consequent: Items | None = None,
        max_length: int | None = None,
        level: str | None = None,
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
        self._check_order(order_by, ORDERS)
        name, extra = "rules", dict[str, Any]()
        if baskets is not None and alpha is not None:
            raise UsageError("Significance is tested on the whole model. Leave out the segment, or the test.")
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
            consequent=consequent,
            max_length=max_length,
            level=level,
            **extra,
        )
        if function == call("rules", max_consequent=1, redundant=True):
            function = compose("query/rules.all")
            if top and min_lift is None and order_by in ("support", "value"):
                figure = sql.Identifier("count" if order_by == "support" else "value")
                function = compose("query/rules.leading", figure=figure, top=whole("top", top))
        return self._ask(
            "query/rules.rules",
            function,
            number("min_lift", min_lift),
            whole("top", top),
            names=names and level is None,
            measures=sql.SQL(statement("query/rules.measures") if measures else ""),
            order=sql.Identifier(order_by),
        )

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
        max_length: int | None = None,
        level: str | None = None,
        *,
        top: int | None = None,
        names: bool = False,
    ) -> Rows:
        """The rules that hold in either of two segments of baskets, the clearest change of lift first."""
        function = call(
            "compare_rules",
            before=texts(before),
            after=texts(after),
            min_support=min_support,
            min_confidence=min_confidence,
            min_count=min_count,
            max_length=max_length,
            level=level,
        )
        return self._ask("query/asking.ranked", function, whole("top", top), names=names and level is None)

    def _check_order(self, order_by: str, choices: tuple[str, ...]) -> None:
        check_choice("order_by", order_by, choices)
        if order_by.endswith("value"):
            with self.snapshot():
                self.db.run("query/rules.require_value", f"Ordering by {order_by}")
