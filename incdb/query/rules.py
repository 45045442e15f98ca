"""Itemsets and rules, in the whole model or in segments."""

from functools import partialmethod
from typing import Any, Literal

from incdb.errors import UsageError, check_choice
from incdb.query.arguments import Day, Items, texts
from incdb.query.asking import Asking
from incdb.query.question import Given
from incdb.query.rows import Rows

KINDS = {
    "frequent": "frequent_itemsets",
    "closed": "closed_itemsets",
    "maximal": "maximal_itemsets",
    "generators": "generators",
}


def for_itemsets(given: Given) -> tuple[str, Given]:
    """The question that lists these itemsets, and its arguments."""
    given = dict(given)
    check_choice("kind", kind := given.pop("kind", "frequent"), tuple(KINDS))
    if kind != "frequent" and _has_segment(given):
        raise UsageError(f"A segment has frequent itemsets and rules, but not the kind {kind!r}.")
    return KINDS[kind] if given.get("baskets") is None else "itemsets_in", given


def for_rules(given: Given) -> tuple[str, Given]:
    """The same for rules."""
    if given.get("alpha") is None:
        return "rules" if given.get("baskets") is None else "rules_in", {**given, "correction": None}
    if _has_segment(given):
        raise UsageError("Significance is tested on the whole model. Leave out the segment, or the test.")
    return "significant_rules", given


def _has_segment(given: Given) -> bool:
    return any(given.get(name) is not None for name in ("baskets", "groups", "since", "until"))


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
        groups: Items | None = None,
        since: Day | None = None,
        until: Day | None = None,
        order_by: str = "count",
        top: int | None = None,
        names: bool = False,
    ) -> Rows:
        """The itemsets that reach the thresholds, within `baskets` if given, the highest `order_by` first."""
        return self._ask(*for_itemsets(locals()))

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
        groups: Items | None = None,
        since: Day | None = None,
        until: Day | None = None,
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
        return self._ask(*for_rules(locals()))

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
        return self._ask("compare_rules", locals())

    def compare_pairs(
        self,
        before: Items,
        after: Items,
        min_support: float | None = None,
        min_confidence: float | None = None,
        min_count: int | None = None,
        level: str | None = None,
        top: int = 20,
        *,
        names: bool = False,
    ) -> Rows:
        """The real pairs that are clearly more common in one of two segments, the clearest first."""
        return self._ask("compare_pairs", locals())
