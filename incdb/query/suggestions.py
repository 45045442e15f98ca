"""What to offer, and what replaces what."""

from collections.abc import Iterable

from incdb.query.arguments import Day, Items
from incdb.query.asking import Asking
from incdb.query.rows import Rows


class Suggestions(Asking):
    def recommend(
        self,
        cart: Items,
        top: int = 10,
        among: Items | None = None,
        customer: object = None,
        *,
        names: bool = False,
    ) -> Rows:
        """Items to offer beside the cart, best first, each with the rule that explains it."""
        return self._ask("recommend", locals())

    def companions(
        self,
        item: object = None,
        top: int | None = 10,
        level: str | None = None,
        groups: Items | None = None,
        since: Day | None = None,
        until: Day | None = None,
        *,
        names: bool = False,
    ) -> Rows:
        """What belongs with a product, best first. With no item, every product's list."""
        return self._ask("companions", locals())

    def substitutes(
        self,
        min_support: float | None = None,
        containing: Items | None = None,
        top: int | None = None,
        *,
        names: bool = False,
    ) -> Rows:
        """Pairs of products that can stand in for each other, best first."""
        return self._ask("substitutes", locals())

    def substitutes_by_item(self, top: int = 3, *, names: bool = False) -> Rows:
        """Every product's substitutes, best first."""
        return self._ask("substitutes_by_item", locals())

    def best_rules(
        self,
        top: int = 20,
        level: str | None = None,
        min_support: float | None = None,
        min_confidence: float | None = None,
        baskets: Items | None = None,
        groups: Items | None = None,
        since: Day | None = None,
        until: Day | None = None,
        within: str | None = None,
        *,
        names: bool = False,
    ) -> Rows:
        """The pairs that pass the test of evidence and are unlike each other, the highest excess first."""
        return self._ask("best_rules", locals())

    def range_review(
        self,
        within: str | None = None,
        top: int = 50,
        level: str | None = None,
        groups: Items | None = None,
        since: Day | None = None,
        until: Day | None = None,
        *,
        names: bool = False,
    ) -> Rows:
        """The products of a category, or those that sell least, the least sales at risk first."""
        return self._ask("range_review", locals())

    def are_habits(
        self, itemsets: Iterable[Items], baskets: Items | None = None, level: str | None = None
    ) -> list[bool]:
        """For each itemset, False if its baskets come from a few customers."""
        return list(self._ask("are_habits", locals())[0][0])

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
        return self._ask("negative_rules", locals())

    def pairs(self, items: Items, *, names: bool = False) -> Rows:
        """The rules between any two of these items, even below the floor."""
        return self._ask("pairs", locals())
