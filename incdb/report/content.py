"""What a report shows. Each part has a bound, so a large model makes a page no larger than a small one."""

from datetime import UTC, datetime
from math import comb
from typing import TYPE_CHECKING, Any

from incdb.errors import Error, LimitError

if TYPE_CHECKING:
    from incdb.model import Model

ITEMSETS_SEARCHED = 20_000
NETWORK_LINKS = 36
HEATMAP_ITEMS = 24
SUBSTITUTE_CANDIDATES = 100
SUBSTITUTES = 10
SIGNIFICANCE = 0.05
REFRESHES = 100
NAME_LENGTH = 120
RULE_COLUMNS = (
    "antecedent consequent count antecedent_count consequent_count support confidence lift leverage"
)


def gather(
    model: "Model", min_support: float | None, min_confidence: float | None, top: int
) -> dict[str, object]:
    """The page's data, all as of one knowledge date."""
    with model.snapshot():
        [status] = model.db.run("report/report.status")
        if status.knowledge_date is None:
            raise Error("The model has not been built yet. Run `incdb refresh`.")
        best_sellers = model.itemsets(max_length=1, top=SUBSTITUTE_CANDIDATES)
        mapped = [itemset.items[0] for itemset in best_sellers[:HEATMAP_ITEMS]]
        highest = best_sellers[0].count if best_sellers else 0
        min_count = _affordable_count(model, status.min_count, highest)

        rules = model.rules(
            min_support, min_confidence, min_count, redundant=False, order_by="leverage", top=top
        )
        best_rules = [
            rule
            for rule in model.best_rules(top=NETWORK_LINKS)
            if rule.support >= (min_support or 0) and rule.confidence >= (min_confidence or 0)
        ]
        substitutes = _substitutes(model, best_sellers)
        pairs = model.pairs(mapped)
        refreshes = model.db.run("report/report.refreshes", REFRESHES).fetchall()

        items = {item for rule in (*rules, *best_rules) for item in (*rule.antecedent, *rule.consequent)}
        shown = sorted(items.union(mapped, *(pair.items for pair in substitutes)))
        names = model.names(shown)

    # The page knows an item by its number, so a long code is written once.
    number = {item: index for index, item in enumerate(shown)}

    def records(rows: Any, columns: str) -> list[dict[str, object]]:
        return [{column: encoded(getattr(row, column)) for column in columns.split()} for row in rows]

    def encoded(value: object) -> object:
        if isinstance(value, list):
            return [number[item] for item in value]
        return _moment(value) if isinstance(value, datetime) else value

    return {
        "model": model.db.schema,
        "knowledge_date": _moment(status.knowledge_date),
        "figures": {
            "baskets": status.baskets,
            "products": status.items,
            "itemsets": status.itemsets,
            "floor": status.min_count,
        },
        "scope": _scope(len(rules) == top, top, min_count, min_support, min_confidence),
        "codes": [_clipped(item) for item in shown],
        "names": [_clipped(name) for name in names],
        "rules": records(rules, RULE_COLUMNS),
        "best_rules": records(best_rules, RULE_COLUMNS),
        "best_sellers": encoded(mapped),
        "pairs": records(pairs, RULE_COLUMNS),
        "substitutes": records(substitutes, "items count expected p_value"),
        "refreshes": records(refreshes, "id knowledge_date added updated deleted seconds"),
    }


def _affordable_count(model: "Model", floor: int, highest: int) -> int:
    """About the lowest count that leaves few enough itemsets to search for rules."""

    def affordable(count: int) -> bool:
        try:
            with model.snapshot():
                [(itemsets,)] = model.db.run("report/report.count_itemsets", count)
        except LimitError:
            return False
        return bool(itemsets <= ITEMSETS_SEARCHED)

    # From above, in steps that shrink at each refusal: in dense data, a try far too low costs the most.
    count, step = max(floor, highest + 1), 0.2
    while count > floor and step > 0.01:
        lower = max(floor, count - 1 - int(count * step))
        if affordable(lower):
            count = lower
        else:
            step /= 4
    return count


def _substitutes(model: "Model", best_sellers: list[Any]) -> list[Any]:
    """Among thousands of pairs some fall short by luck, so Bonferroni's correction decides."""
    if len(best_sellers) < 2:
        return []
    found = model.substitutes(best_sellers[-1].support, top=SUBSTITUTES)
    return [pair for pair in found if pair.p_value * comb(len(best_sellers), 2) <= SIGNIFICANCE]


def _scope(
    cut: bool, top: int, min_count: int, min_support: float | None, min_confidence: float | None
) -> str:
    limits = [f"{min_count:,} basket{'s' * (min_count != 1)}"]
    limits += [f"{100 * min_support:g}% support"] if min_support else []
    limits += [f"{100 * min_confidence:g}% confidence"] if min_confidence else []
    which = f"The {top:,} rules furthest beyond chance, of those" if cut else "The rules"
    return f"{which} with at least {' and '.join(limits)} that no shorter rule makes redundant."


def _moment(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def _clipped(text: str) -> str:
    return text if len(text) <= NAME_LENGTH else f"{text[: NAME_LENGTH - 1]}…"
