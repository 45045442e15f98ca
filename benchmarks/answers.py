"""What the questions must answer, by pyfim. Each check is given an answer's rows, and says if they are right.

A list that is defined by counts must equal pyfim's. Of a list that incdb chooses, such as suggestions, every
count must.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import date, timedelta
from functools import cached_property, reduce
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from benchmarks.recompute import eclat
from incdb.mining.ragged import Ragged

Itemset = frozenset[str]
Counts = dict[Itemset, int]
Rule = tuple[Itemset, Itemset, int, int, int]
"""Its sides, its count, and theirs."""
Rows = Sequence[Any]
Check = Callable[[Rows], bool]

CUSTOMERS, BASKETS_A_DAY, FIRST_DAY = 50_000, 2_800, date(2025, 1, 1)
"""Basket `n` has the customer `n % CUSTOMERS`, and its day follows from `n // BASKETS_A_DAY`."""
PRICES = 7
"""A line of item `i` is worth `1 + i % PRICES`."""


def by_text(found: Iterable[tuple[tuple[Any, ...], int]]) -> Counts:
    return {frozenset(map(str, items)): count for items, count in found}


def mine(baskets: list[list[int]], floor: int = 1, **options: Any) -> Counts:
    return by_text(eclat(baskets, floor, **options))


def rules(counts: Counts, floor: int = 0, confidence: float = 0) -> Iterator[Rule]:
    for items, count in counts.items():
        for item in items if len(items) > 1 and count >= floor else ():
            left, right = items - {item}, frozenset([item])
            if count / counts[left] >= confidence:
                yield left, right, count, counts[left], counts[right]


def as_rule(row: Any) -> Rule:
    return frozenset(row.antecedent), frozenset(row.consequent), row[2], row[3], row[4]


def same_rules(expected: Iterable[Rule]) -> Check:
    def check(rows: Rows) -> bool:
        wanted = set(expected)
        return len(rows) == len(wanted) and set(map(as_rule, rows)) == wanted

    return check


def same_itemsets(expected: Callable[[], Counts]) -> Check:
    def check(rows: Rows) -> bool:
        wanted = expected()
        return len(rows) == len(wanted) and by_text((row.items, row.count) for row in rows) == wanted

    return check


class Answers:
    """For a shop whose baskets are numbered from 1, and its itemsets at the model's floors."""

    def __init__(self, lines: Ragged, counts: Counts, floor: int) -> None:
        self.lines, self.counts, self.floor = lines, counts, floor

    @cached_property
    def baskets(self) -> list[list[int]]:
        items = self.lines.values.tolist()
        return [items[first:end] for first, end in pairwise(self.lines.starts.tolist())]

    @cached_property
    def _numbers(self) -> Any:
        return self.lines.rows + 1

    def holding(self, *items: str) -> list[int]:
        """The numbers of the baskets that hold them all."""
        each = (np.unique(self._numbers[self.lines.values == int(item)]) for item in items)
        return list(reduce(np.intersect1d, each).tolist())

    def items_in(self, numbers: Iterable[int]) -> Counts:
        return mine([self.baskets[number - 1] for number in numbers], zmax=1)

    def at_floor(self, **options: Any) -> Counts:
        return mine(self.baskets, self.floor, **options)

    def value(self, items: Collection[str]) -> int:
        lines = (item for number in self.holding(*items) for item in self.baskets[number - 1])
        return sum(1 + item % PRICES for item in lines if str(item) in items)

    def improves(self, rule: Rule) -> bool:
        left, right, count, left_count, _ = rule
        parts = (frozenset(part) for size in range(1, len(left)) for part in combinations(left, size))
        return all(count * self.counts[part] > self.counts[part | right] * left_count for part in parts)

    def some_rules(self, rows: Rows) -> bool:
        def counted(left: Itemset, right: Itemset, *counts: int) -> bool:
            return counts == (self.counts[left | right], self.counts[left], self.counts[right])

        return bool(rows) and all(counted(*as_rule(row)) for row in rows)

    def top_rules(self, measure: Callable[[Rule], float]) -> Check:
        def check(rows: Rows) -> bool:
            highest = sorted(map(measure, rules(self.counts)), reverse=True)[:10]
            return self.some_rules(rows) and sorted(map(measure, map(as_rule, rows)), reverse=True) == highest

        return check

    def pairs_of(self, item: str, floor: int) -> Iterator[Rule]:
        found = self.items_in(self.holding(item))
        pairs = {other | {item}: count for other, count in found.items() if item not in other}
        yield from rules(pairs | mine(self.baskets, zmax=1), floor)

    def counts_are(self, shown: Iterable[tuple[Sequence[str], int]]) -> bool:
        """Whether these itemsets have these counts, however low."""
        given = list(shown)
        beside = {rest: self.items_in(self.holding(*rest)) for rest in {(*items[:-1],) for items, _ in given}}
        return bool(given) and all(
            beside[(*items[:-1],)].get(frozenset(items[-1:]), 0) == count for items, count in given
        )

    def negative_rules(self, rows: Rows) -> bool:
        def both(row: Any) -> int:
            left, right = (self.counts[frozenset(side)] for side in (row.antecedent, row.consequent))
            if row.antecedent_negated and row.consequent_negated:
                return int(row.count - self.lines.size + left + right)
            return int((right if row.antecedent_negated else left) - row.count)

        return self.counts_are((row.antecedent + row.consequent, both(row)) for row in rows)

    def customers(self, item: str) -> int:
        bought: dict[int, list[int]] = {}
        for number in self.holding(item):
            bought.setdefault(number % CUSTOMERS, []).extend(self.baskets[number - 1])
        return mine(list(bought.values()), zmax=1)[frozenset([item])]

    def sold(self, first: date, days: int) -> Counts:
        start = (first - FIRST_DAY).days * BASKETS_A_DAY
        numbers = range(max(start, 1), min(start + days * BASKETS_A_DAY, self.lines.size + 1))
        return self.items_in(numbers)

    def trend(self, item: str, rows: Rows) -> bool:
        weekly = all(self.sold(row.period, 7).get(frozenset([item]), 0) == row.count for row in rows)
        return weekly and sum(row.count for row in rows) == self.counts[frozenset([item])]

    def next_purchases(self, item: str, rows: Rows) -> bool:
        following = (number + CUSTOMERS for number in self.holding(item))
        true = self.items_in(number for number in following if number <= self.lines.size)
        return bool(rows) and all(true[frozenset([row.item])] == row.count for row in rows)

    def rising(self, rows: Rows) -> bool:
        end = FIRST_DAY + timedelta(self.lines.size // BASKETS_A_DAY + 1)
        before, after = (self.sold(end - timedelta(days), 28) for days in (56, 28))
        return bool(rows) and all(
            (before.get(item := frozenset([row.item]), 0), after[item]) == (row.count_before, row.count_after)
            for row in rows
        )
