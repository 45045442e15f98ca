"""Leaving out the rules that rest on a few customers."""

import json
from collections.abc import Sequence
from itertools import compress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from incdb.model import Model

FEWEST_BASKETS = 5
"""A habit takes five customers, so a rule in fewer baskets need not be judged."""
CANDIDATES = 10
"""How many rules to consider for each that is wanted."""


class Habits:
    """Judging a rule reads its baskets, so a set of products is judged once, and only when needed."""

    def __init__(self, model: "Model", segment: list[str] | None) -> None:
        self._model, self._segment = model, segment
        self._judged: dict[frozenset[str], bool] = {}

    def first(self, rules: Sequence[Any], top: int) -> list[Any]:
        found: list[Any] = []
        for start in range(0, len(rules), top):
            batch = rules[start : start + top]
            found += compress(batch, self._judge([frozenset(r.antecedent + r.consequent) for r in batch]))
            if len(found) >= top:
                break
        return found[:top]

    def _judge(self, itemsets: list[frozenset[str]]) -> list[bool]:
        if new := list(set(itemsets) - self._judged.keys()):
            asked = json.dumps(new, default=list)
            [(verdicts,)] = self._model.db.run("report/rules.are_habits", asked, self._segment)
            self._judged.update(zip(new, verdicts, strict=True))
        return [self._judged[items] for items in itemsets]
