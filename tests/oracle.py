"""Mining by brute force, from the definitions. `baskets` maps each basket's key to its set of items."""

from collections import defaultdict
from itertools import combinations


def parse(text):
    """`ab a` is the baskets {1: {a, b}, 2: {a}}."""
    return {key: set(word) for key, word in enumerate(text.split(), 1)}


def covers(baskets, max_length=None):
    """Every itemset that occurs, as a sorted tuple, with the keys of the baskets that hold it."""
    found = defaultdict(set)
    for key, items in baskets.items():
        for length in range(1, min(len(items), max_length or len(items)) + 1):
            for itemset in combinations(sorted(items), length):
                found[itemset].add(key)
    return dict(found)


def frequent(baskets, floor=1, max_length=None):
    """`floor` may be a list: for pairs and single items, for triples, and so on. The last holds on."""
    floors = floor if isinstance(floor, list) else [floor]
    return {
        items: len(keys)
        for items, keys in covers(baskets, max_length).items()
        if len(keys) >= floors[: max(len(items) - 1, 1)][-1]
    }


def closed(baskets, floor=1):
    return {
        items: len(keys)
        for items, keys in covers(baskets).items()
        if len(keys) >= floor and set(items) == set.intersection(*(set(baskets[key]) for key in keys))
    }


def maximal(baskets, floor=1):
    counts = closed(baskets, floor)
    return {items: count for items, count in counts.items() if not any(set(items) < set(o) for o in counts)}


def rules(baskets, floor=1, max_length=None, max_consequent=1):
    """(antecedent, consequent) -> (count, antecedent count, consequent count)."""
    counts = frequent(baskets, floor, max_length)
    found = {}
    for items, count in counts.items():
        for length in range(1, min(len(items) - 1, max_consequent) + 1):
            for consequent in combinations(items, length):
                antecedent = tuple(item for item in items if item not in consequent)
                found[antecedent, consequent] = (count, counts[antecedent], counts[consequent])
    return found


def size_band(size):
    """1, 2, 3, 4, and then each band reaches √2 times as far as the last. The 25th has no end."""
    return size if size <= 4 else next((band for band in range(5, 25) if size**2 <= 2**band), 25)
