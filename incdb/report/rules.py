"""The pairs to act on, the categories that go together, and the leading rules by each measure."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

from incdb.errors import LimitError
from incdb.postgres.database import compose
from incdb.query.questions import QUESTIONS
from incdb.report.habits import CANDIDATES, FEWEST_BASKETS, Habits
from incdb.report.products import Products
from incdb.report.request import Request

if TYPE_CHECKING:
    from incdb.model import Model

BEST_PAIRS = 20
"""As many as `incdb rules` shows, so that the two lists are the same."""
FIGURES = (
    "antecedent consequent count antecedent_count consequent_count support confidence lift value extra_value"
)
NO_CATEGORIES = "The model has no categories. `incdb set --categories 'TABLE(ID_COL, COL)'` adds them."


def short_lists(
    model: "Model", shop: Any, request: Request, segment: list[str] | None, products: Products
) -> dict[str, object]:
    """The pairs of products to act on, and those of each level's categories."""

    def best(level: str | None = None) -> list[Any]:
        return model.best_rules(BEST_PAIRS, level, request.min_support, request.min_confidence, segment)

    def customers(rule: Any) -> int | None:
        if not shop.has_customer:
            return None
        items = rule.antecedent + rule.consequent
        return model.customers_of(items, groups=request.groups, since=request.since, until=request.until)

    categories = [{"level": level, "rules": list(map(_figures, best(level)))} for level in shop.levels]
    return {
        "thresholds": request.thresholds,
        "best": [
            {**_figures(rule), **products.numbered(rule), "customers": customers(rule)} for rule in best()
        ],
        "categories": categories or NO_CATEGORIES,
    }


def leaders(
    model: "Model", shop: Any, request: Request, segment: list[str] | None, products: Products
) -> dict[str, object]:
    """The first rules by each measure. A rule is written once, and each measure lists its rules' numbers."""
    try:
        found, pairs_only = _by_measure(model, shop, request, segment, max_length=None), False
    except LimitError:
        found, pairs_only = _by_measure(model, shop, request, segment, max_length=2), True
    if shop.has_customer:
        habits = Habits(model, segment)
        found = {measure: habits.first(rules, request.top) for measure, rules in found.items()}

    def sides(rule: Any) -> tuple[str, ...]:
        return (*rule.antecedent, *rule.consequent)

    distinct = {sides(rule): rule for rules in found.values() for rule in rules}
    numbers = {key: number for number, key in enumerate(distinct)}
    return {
        "rules": [{**_figures(rule), **products.numbered(rule)} for rule in distinct.values()],
        "leaders": {measure: [numbers[sides(rule)] for rule in rules] for measure, rules in found.items()},
        "rules_scope": _scope(shop, request, pairs_only),
    }


def _by_measure(
    model: "Model", shop: Any, request: Request, segment: list[str] | None, max_length: int | None
) -> dict[str, list[Any]]:
    question = QUESTIONS["rules" if segment is None else "rules_in"].as_saved()
    thresholds = {"min_support": request.min_support, "min_confidence": request.min_confidence}
    function = question.rows(question.checked({**thresholds, "baskets": segment, "max_length": max_length}))
    measures = ["count", "confidence", "lift", "extra_count"] + ["value", "extra_value"] * shop.has_value
    top, fewest = (CANDIDATES * request.top, FEWEST_BASKETS) if shop.has_customer else (request.top, 2)
    found = defaultdict(list)
    with model.snapshot():
        for rule in model.db.execute(compose("report/rules.leaders", call=function), [top, measures, fewest]):
            found[rule.measure].append(rule)
    return found


def _figures(rule: Any) -> dict[str, object]:
    figures = {name: getattr(rule, name) for name in FIGURES.split()}
    return {**figures, "extra_count": rule.count * (1 - 1 / rule.lift)}


def _scope(shop: Any, request: Request, pairs_only: bool) -> str:
    sentences = [
        f"Choose a heading to see the first {request.top:,} by that figure, out of all the model's rules"
        + (f" with {request.thresholds}." if request.thresholds else "."),
        "A pair is listed once, in its stronger direction.",
        "Rules that rest on a few customers are left out." * shop.has_customer,
        "The rules of three or more products are too many to go through, and are left out." * pairs_only,
    ]
    return " ".join(filter(None, sentences))
