"""The test of evidence by brute force, from its definition in docs/evidence.md.

A basket is anything with `amounts`, a dict by item, and `customer`.
"""

from collections import Counter
from math import ceil, log2

from scipy.stats import hypergeom, poisson


def holding(baskets, items):
    return [basket for basket in baskets if basket.amounts.keys() >= set(items)]


def band(basket):
    size = len(basket.amounts)
    return size if size <= 4 else ceil(2 * log2(size))


def by_band(baskets):
    return Counter(band(basket) for basket in baskets)


def expected(baskets, left, right):
    """What chance gives two sets of baskets to have in common."""
    lines, pairs = Counter(), Counter()
    for basket in baskets:
        lines[band(basket)] += len(basket.amounts)
        pairs[band(basket)] += len(basket.amounts) * (len(basket.amounts) - 1)
    a, c = by_band(left), by_band(right)
    return sum(a[s] * c[s] * pairs[s] / lines[s] ** 2 for s in lines if s)


def customers(baskets):
    return len({basket.customer for basket in baskets} - {None})


def enough_customers(baskets):
    """In a shop that knows most of its customers."""
    bought = Counter(basket.customer or -number for number, basket in enumerate(baskets, 1))
    repeats = sum(count - 1 for _, count in bought.most_common(5))
    known = sum(basket.customer is not None for basket in baskets)
    return len(bought) >= 5 and 2 * repeats < len(baskets) <= 10 * known


def beyond_chance(count, adjusted, unadjusted, tried):
    return (
        count >= max(5, 1.25 * adjusted) and poisson.sf(count - 1, max(adjusted, unadjusted)) * tried <= 0.01
    )


def is_real_pair(baskets, one, other, tried):
    left, right, both = (holding(baskets, items) for items in ([one], [other], [one, other]))
    chance = expected(baskets, left, right), len(left) * len(right) / len(baskets)
    return beyond_chance(len(both), *chance, tried) and enough_customers(both)


def stands_out(part, rest, items, tried):
    here, there, total = holding(part, items), len(holding(rest, items)), len(part) + len(rest)
    lines = [sum(len(basket.amounts) for basket in side) for side in (part, rest)]
    size, there = max(len(part), total * lines[0] // sum(lines)), max(there, len(items) - 1)
    return (
        len(here) >= max(5, 1.25 * there * size / (total - size))
        and hypergeom.sf(len(here) - 1, total, size, len(here) + there) * tried <= 0.01
        and enough_customers(here)
    )
