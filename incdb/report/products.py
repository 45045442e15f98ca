"""The products, and the lists on each one's own view."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from incdb.model import Model

MAX_PRODUCTS = 100_000
COMPANIONS, SUBSTITUTES, NEXT_PURCHASES = 10, 5, 5
HEAT_MAP_PRODUCTS = 12


class Products:
    """The page knows a product by its number, so a long code is written once. Best-sellers come first."""

    def __init__(self, model: "Model", shop: Any) -> None:
        self._model, self._shop = model, shop
        self._all = {row.item: row for row in model.item_counts()}
        self._numbers = {item: number for number, item in enumerate(list(self._all)[:MAX_PRODUCTS])}
        self.total_value = sum(row.value or 0 for row in self._all.values())

    def number(self, item: str) -> int:
        """A product beyond the limit gets its number when it is first mentioned."""
        return self._numbers.setdefault(item, len(self._numbers))

    def numbered(self, rule: Any) -> dict[str, list[int]]:
        return {side: list(map(self.number, getattr(rule, side))) for side in ("antecedent", "consequent")}

    def content(self, every: str, periods: list[date], groups: list[str] | None) -> dict[str, object]:
        shop, run = self._shop, self._model.db.run
        lists: dict[str, dict[str, list[object]]] = {item: {} for item in list(self._all)[:MAX_PRODUCTS]}

        def add(name: str, rows: Iterable[Any], number: Any = self.number) -> None:
            for item, other, *figures in rows:
                if item in lists:
                    lists[item].setdefault(name, []).append([number(other), *map(_short, figures)])

        best_sellers = list(lists)[:HEAT_MAP_PRODUCTS]
        with _as_plain_reader(self._model):
            add("companions", run("report/products.companions", COMPANIONS))
            add("substitutes", run("report/products.substitutes", SUBSTITUTES))
            if shop.has_customer and shop.has_time:
                add("next_purchases", run("report/products.next_purchases", NEXT_PURCHASES))
            if periods:
                add("trend", run("report/products.trends", every, groups, periods), periods.index)
            pairs = run("report/products.pairs", best_sellers).fetchall()

        categories: dict[str, dict[str, str]] = defaultdict(dict)
        for item, level, category in run("report/products.categories"):
            categories[item][level] = category
        names = self._model.names(list(self._numbers))
        return {
            "products": [
                [
                    item,
                    None if name == item else name,
                    self._all[item].count,
                    self._all[item].value,
                    [categories[item].get(level) for level in shop.levels],
                    # As a text, which the browser reads only when the product is opened.
                    json.dumps(lists[item], separators=(",", ":")) if item in lists else None,
                ]
                for item, name in zip(self._numbers, names, strict=True)
            ],
            "best_sellers": list(map(self.number, best_sellers)),
            "best_seller_pairs": [{**pair._asdict(), **self.numbered(pair)} for pair in pairs],
            "beyond_limit": f"A report has lists for the {MAX_PRODUCTS:,} best-sellers, and this is not one."
            " `incdb companions` answers for any product.",
            "no_next_purchases": _no_next_purchases(shop),
        }


@contextmanager
def _as_plain_reader(model: "Model") -> Iterator[None]:
    """A report gets passed on, so it hides single baskets even when their owner makes it."""
    with model.db.savepoint(keep=False):
        model.db.run("report/products.plain_reader")
        yield


def _no_next_purchases(shop: Any) -> str | None:
    lacking = ["--customer COL"] * (not shop.has_customer) + ["--time COL"] * (not shop.has_time)
    if not lacking:
        return None
    return f"This needs to know who bought each basket, and when. `incdb set {' '.join(lacking)}` adds that."


def _short(figure: object) -> object:
    """Six digits are more than the page shows, and halve its size."""
    return float(f"{figure:.6g}") if isinstance(figure, float) else figure
