"""What to offer, and what replaces what."""

from incdb.query.asking import Asking
from incdb.query.rows import Items, Rows, call, texts, whole


class Suggestions(Asking):
    def best_rules(self, top: int = 20, *, names: bool = False) -> Rows:
        """A short list of rules worth acting on: frequent, strong, significant, and unlike each other."""
        return self._ask("query/asking.ranked", call("best_rules", top=top), None, names=names)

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
        return self._ask("query/asking.ranked", function, whole("top", top), names=names)

    def pairs(self, items: Items, *, names: bool = False) -> Rows:
        """The rules between any two of these items, even below the floor."""
        return self._ask("query/suggestions.pairs", call("pairs", items=texts(items)), names=names)

    def recommend(
        self, cart: Items, top: int = 10, among: Items | None = None, *, names: bool = False
    ) -> Rows:
        """Items to offer beside the cart, best first, each with the rule that explains it."""
        return self._ask(
            "query/asking.ranked",
            call("recommend", cart=texts(cart), top=top, among=among),
            None,
            names=names,
        )
