"""What the questions must answer, by pyfim. Each check is given an answer's rows, and says if they are right.

A list that is defined by counts must equal pyfim's. Of a list that incdb chooses, such as suggestions, every
count must.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import date
from functools import cached_property, reduce
from itertools import combinations, islice, pairwise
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
GROUPS = 5
"""Its group is `n % GROUPS`."""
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
    """For baskets numbered from 1, with the deleted ones empty, and their itemsets at the model's floors."""

    def __init__(self, lines: Ragged, counts: Counts, floor: int) -> None:
        self.lines, self.counts, self.floor = lines, counts, floor
        self.size = int(np.count_nonzero(lines.lengths))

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

    def top_rules(self, measure: Callable[[Rule], float], redundant: bool = True) -> Check:
        def check(rows: Rows) -> bool:
            in_order = sorted(rules(self.counts), key=measure, reverse=True)
            first = islice((rule for rule in in_order if redundant or self.improves(rule)), 10)
            is_right = self.some_rules(rows) if redundant else self.improving_rules(rows)
            return is_right and [measure(as_rule(row)) for row in rows] == list(map(measure, first))

        return check

    def improving_rules(self, rows: Rows) -> bool:
        return self.some_rules(rows) and all(self.improves(as_rule(row)) for row in rows)

    def valued_rules(self, rows: Rows) -> bool:
        return self.some_rules(rows) and all(
            row.value == self.value(row.antecedent + row.consequent) for row in rows
        )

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
                return int(row.count - self.size + left + right)
            return int((right if row.antecedent_negated else left) - row.count)

        return self.counts_are((row.antecedent + row.consequent, both(row)) for row in rows)

    def customers(self, item: str) -> int:
        bought: dict[int, list[int]] = {}
        for number in self.holding(item):
            bought.setdefault(number % CUSTOMERS, []).extend(self.baskets[number - 1])
        return mine(list(bought.values()), zmax=1)[frozenset([item])]

    def sold(self, items: Sequence[str], first_days: Iterable[int], days: int) -> list[int]:
        """The baskets with these items in each of some periods, whose days are counted from the first."""
        day = np.array(self.holding(*items)) // BASKETS_A_DAY
        return [int(np.count_nonzero((first <= day) & (day < first + days))) for first in first_days]

    def trend(self, item: str, rows: Rows) -> bool:
        weekly = self.sold([item], ((row.period - FIRST_DAY).days for row in rows), 7)
        return weekly == [row.count for row in rows] and sum(weekly) == self.counts[frozenset([item])]

    def next_purchases(self, item: str, rows: Rows) -> bool:
        def following(number: int) -> Iterator[int]:
            later = range(number + CUSTOMERS, self.lines.size + 1, CUSTOMERS)
            return islice((each for each in later if self.baskets[each - 1]), 1)

        true = self.items_in(each for number in self.holding(item) for each in following(number))
        return bool(rows) and all(true[frozenset([row.item])] == row.count for row in rows)

    def rising(self, rows: Rows) -> bool:
        """Of products or of pairs."""
        end = self.lines.size // BASKETS_A_DAY + 1
        return bool(rows) and all(
            self.sold(getattr(row, "items", None) or [row.item], (end - 56, end - 28), 28)
            == [row.count_before, row.count_after]
            for row in rows
        )

    def group_differences(self, rows: Rows) -> bool:
        def counted(row: Any) -> bool:
            inside = [str(number % GROUPS) == row.group_name for number in self.holding(*row.items)]
            return (row.count, row.rest_count) == (inside.count(True), inside.count(False))

        return bool(rows) and all(map(counted, rows))

    def range_review(self, rows: Rows) -> bool:
        return bool(rows) and all(
            (row.count, row.customers, row.net_value)
            == (len(self.holding(row.item)), self.customers(row.item), self.value([row.item]))
            for row in rows
        )
