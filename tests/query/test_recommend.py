"""Recommendations: each item once, none from the cart, with its best rule, in a stable order."""

from itertools import combinations
from math import sqrt

import pytest

from tests import oracle
from tests.questions import either_store, random_text, select


def ranking(rules, singles, cart):
    """Every item's best rule, by the order that docs/sql.md states."""
    ranked = []
    for (antecedent, (item,)), (count, a, c) in rules.items():
        if set(antecedent) <= set(cart) and item not in cart:
            rarest = min(singles[held,] for held in antecedent)
            negligible = count < rarest * 0.02
            score = count / (sqrt(rarest * a) + 5) * (count / c) ** 0.15
            ranked.append((negligible, -score, item, -len(antecedent), antecedent, count, count / a))
    best = {}
    for _, _, item, _, antecedent, count, confidence in sorted(ranked):
        best.setdefault(item, (item, list(antecedent), count, confidence))
    return list(best.values())


@either_store
@pytest.mark.parametrize("floor", [1, 3])
def test_recommendations_equal_brute_force(mined, keep, floor):
    text = random_text(floor, 700) + " ax ax ax axy cxy cxy xyz bz dz az az Fw w w"
    model, baskets = mined(text, keep=keep, min_count=floor), oracle.parse(text)
    rules, singles = oracle.rules(baskets, floor), oracle.frequent(baskets, 1, 1)
    for cart in (cart for size in (1, 2, 4) for cart in combinations("abcFxz", size)):
        expected = ranking(rules, singles, cart)
        assert [row[:4] for row in model.recommend(cart, 100)] == expected
        assert [row[:4] for row in model.recommend(cart, 2)] == expected[:2]
        assert [row[:4] for row in model.recommend(cart, among=[*"dyw"])] == [
            row for row in expected if row[0] in "dyw"
        ]


@either_store
def test_nothing_from_the_cart_and_nothing_twice(mined, keep):
    (row,) = mined("abc abc ab d", keep=keep).recommend(["a", "b"])
    assert row == ("c", ["a", "b"], 2, 2 / 3, 4 / 3)


def test_ties_are_broken_by_the_item(mined):
    assert [row.item for row in mined("ca ba d").recommend("a", 1)] == ["b"]


def test_odd_carts_are_no_error(mined):
    model = mined("ab ab c")
    assert model.recommend([]) == model.recommend("unknown") == model.recommend("a", 0) == []
    assert model.recommend("a", among=[]) == select(model, "SELECT * FROM recommend(NULL)") == []
    assert [row.item for row in model.recommend(["a", "a", *range(5000)])] == ["b"]
    assert select(model, "SELECT item FROM recommend('{{a},{NULL}}', NULL, '{b,NULL}')") == [("b",)]
