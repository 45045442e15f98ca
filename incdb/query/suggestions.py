"""What to offer, and what replaces what."""

import json
from collections.abc import Iterable

from incdb.query.asking import Asking
from incdb.query.rows import Items, Rows, call, texts, whole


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
        function = call("recommend", cart=texts(cart), top=top, among=among, customer=customer)
        return self._ask("query/asking.ranked", function, None, names=names)

    def companions(
        self, item: object = None, top: int | None = 10, level: str | None = None, *, names: bool = False
    ) -> Rows:
        """What belongs with a product, best first. With no item, every product's list."""
        function = call("companions", item=item, top=top, level=level)
        categories = () if level is None else ("companion",)
        return self._ask("query/asking.ranked", function, None, names=names, categories=categories)

    def substitutes(
        self,
        min_support: float | None = None,
        containing: Items | None = None,
        top: int | None = None,
        *,
        names: bool = False,
    ) -> Rows:
        """Pairs of products that can stand in for each other, best first."""
        function = call("substitutes", min_support=min_support, containing=containing, top=top)
        return self._ask("query/asking.ranked", function, None, names=names)

    def substitutes_by_item(self, top: int = 3, *, names: bool = False) -> Rows:
        """Every product's substitutes, best first."""
        return self._ask("query/asking.ranked", call("substitutes_by_item", top=top), None, names=names)

    def best_rules(
        self,
        top: int = 20,
        level: str | None = None,
        min_support: float | None = None,
        min_confidence: float | None = None,
        baskets: Items | None = None,
        *,
        names: bool = False,
    ) -> Rows:
        """A short list of rules worth acting on: frequent, strong, significant, and unlike each other."""
        function = call(
            "best_rules",
            top=top,
            level=level,
            min_support=min_support,
            min_confidence=min_confidence,
            baskets=baskets,
        )
        categories = () if level is None else ("antecedent", "consequent")
        return self._ask("query/asking.ranked", function, None, names=names, categories=categories)

    def are_habits(
        self, itemsets: Iterable[Items], baskets: Items | None = None, level: str | None = None
    ) -> list[bool]:
        """For each itemset, False if its baskets come from a few customers."""
        listed = json.dumps([texts(items) for items in itemsets], ensure_ascii=False)
        function = call("are_habits", itemsets=listed, baskets=baskets, level=level)
        return list(self._ask("query/asking.ranked", function, None)[0].are_habits)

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
        return self._ask(
            "query/suggestions.negative_rules", function, texts(containing), whole("top", top), names=names
        )

    def pairs(self, items: Items, *, names: bool = False) -> Rows:
        """The rules between any two of these items, even below the floor."""
        return self._ask("query/suggestions.pairs", call("pairs", items=texts(items)), names=names)
