"""Substitutes: found by shared customers, shared companions and categories, with exact joint counts."""

from math import comb

import pytest

from tests.planted import bought_by, plain_reader, plant
from tests.questions import either_store

# Two pastas go with one sauce, and two beers with crisps. Fuel is bought with nothing.
MEALS = "ps " * 20 + "qs " * 12 + "pqs " + "bc " * 15 + "dc " * 15 + "F " * 100


def others(rows, item):
    return "".join(other for row in rows for other in row.items if other != item)


@either_store
def test_products_with_the_same_companions_are_substitutes(model, shop, role, keep):
    baskets = plant(model, shop, MEALS, keep=keep, min_count=14)
    found = model.substitutes()
    assert sorted("".join(row.items) for row in found) == ["bd", "pq"]
    for row in found:
        a, c = (sum(item in items for items in baskets.values()) for item in row.items)
        k, n = sum({*row.items} <= items for items in baskets.values()), len(baskets)
        chance = sum(comb(c, fewer) * comb(n - c, a - fewer) for fewer in range(k + 1)) / comb(n, a)
        assert row[1:] == pytest.approx((k, a * c / n, k * n / (a * c), chance, None))
        assert model.substitutes(containing=row.items) == model.substitutes(containing=row.items[1]) == [row]
    assert [row.items for row in model.substitutes(14 / len(baskets))] == [["b", "d"]]
    assert model.substitutes(top=1) == found[:1]
    assert model.substitutes_by_item() == [(item, 1, other) for item, other in ("bd", "db", "pq", "qp")]
    for nothing in ("F", "unknown", ["p", "unknown"], [*"pqs"]):
        assert model.substitutes(containing=nothing) == []
    with plain_reader(model, role) as reader:
        assert reader.substitutes() == [(row.items, None, row.expected, None, None, None) for row in found]


def test_customers_count_where_they_are_known(model, shop):
    tea, coffee = bought_by(range(9), "t") + bought_by(range(3, 9), "u"), bought_by(range(20, 29), "k")
    plant(model, shop, tea + coffee + "z:1 " * 9 + bought_by(range(30), "F") + MEALS)
    assert others(model.substitutes(containing="t"), "t") == "u"
    assert others(model.substitutes(containing="p"), "p") == "q"
    assert model.substitutes(containing="z") == []


def test_a_companion_is_no_substitute_for_having_the_same_customers(model, shop):
    on_other_trips = bought_by(range(40), "F") * 5 + bought_by(range(20), "q")
    plant(model, shop, bought_by(range(40), "ps") + on_other_trips + bought_by(range(40, 200), "F") * 3)
    assert others(model.substitutes(containing="p"), "p") == "q"


def test_categories_come_first(model, shop):
    categories = {
        **dict.fromkeys("pron", ("pasta", "dry")),
        "q": ("rice", "dry"),
        "b": ("beer", "drink"),
        "d": ("dip", "chilled"),
    }
    plant(model, shop, MEALS + "rs " * 3 + "o " * 9, categories)
    assert others(model.substitutes(containing="p"), "p") == "ro"
    assert others(model.substitutes(containing="p", top=1), "p") == "r"
    assert others(model.substitutes(containing="q"), "q") == "pr"
    assert model.substitutes(containing="b") == []
    assert model.substitutes(containing="n", top=1) == [(["n", "p"], 0, 0, None, 1, None)]
    assert [row.substitute for row in model.substitutes_by_item() if row.item == "p"] == [*"ro"]
