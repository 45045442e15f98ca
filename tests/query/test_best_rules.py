"""The short list: strong pairs before weak ties of best-sellers, money first, and no habit of a few."""

from itertools import combinations

import pytest

import incdb
from tests import oracle
from tests.planted import bought_by, plain_reader, plant
from tests.questions import either_store, rule_counts, sides

OTHERS = "x " * 300 + "".join(f"{one}{other} " for one, other in combinations("0123456789", 2)) * 3
"""Baskets of one item and of two, in which nothing belongs together."""


def written(rules):
    return ["".join(sum(sides(rule), ())) for rule in rules]


@either_store
def test_a_strong_pair_comes_before_a_weak_one_of_best_sellers(model, shop, keep):
    noise = "".join(f"{best}{other} " for best in "MD" for other in "0123456789") * 12
    text = "MD " * 110 + noise + OTHERS * 3 + "ps " * 100 + "p " * 40 + "s " * 60 + "M " * 20
    baskets = plant(model, shop, text, keep=keep)
    pasta, milk = found = model.best_rules()
    assert written(found) == ["ps", "DM"]
    assert milk.count > pasta.count
    assert rule_counts(found).items() <= oracle.rules(baskets).items()
    assert model.best_rules(1) == model.best_rules(min_confidence=0.6) == [pasta]
    assert model.best_rules(1, min_support=105 / len(baskets)) == [milk]
    assert model.best_rules(0) == []


def test_chance_and_variants_are_left_out(model, shop):
    larger = "".join("".join(four) + " " for four in combinations("0123456789", 4))
    plant(model, shop, "abcd " * 30 + "ef " * 4 + "gh " * 5 + "g0 h1 g2 h3 " * 5 + OTHERS + larger)
    assert written(model.best_rules()) == ["ab"]


def test_money_leads_where_there_is_a_value(model, shop):
    plant(model, shop, "ab " * 40 + "cd " * 20 + "ef " * 10 + OTHERS, prices={"e": 30, "c": 5})
    found = model.best_rules()
    assert [(*written([rule]), rule.value) for rule in found] == [("ef", 310), ("cd", 120), ("ab", 80)]
    assert model.best_rules(1) == found[:1]


def test_the_habit_of_a_few_households_is_left_out(model, shop, role):
    few, standing_order = bought_by(range(4), "ab") * 13, "cd:1 " * 60 + bought_by(range(10, 20), "cd")
    many, anonymous = bought_by(range(12), "ef") * 2, "gh " * 12
    keys = list(plant(model, shop, many + anonymous + few + standing_order + OTHERS))
    assert written(model.best_rules()) == ["ef", "gh"]
    pairs = [[*pair] for pair in ("ab", "cd", "ef", "gh", "a?")]
    assert model.are_habits(pairs) == [False, False, True, True, False]
    segment = keys[:4] + keys[12:16] + keys[24:]
    assert written(model.best_rules(baskets=segment)) == ["gh"]
    assert model.are_habits(pairs, segment) == [False, False, False, True, False]
    with plain_reader(model, role) as reader:
        assert [rule.customers for rule in model.best_rules()] == [12, 0]
        assert reader.best_rules() == [model.best_rules()[0], model.best_rules()[1]._replace(customers=None)]
        with pytest.raises(incdb.Error, match="--baskets"):
            reader.best_rules(baskets=segment)
        with pytest.raises(incdb.Error, match="--baskets"):
            reader.are_habits(pairs, segment)


def test_a_pair_with_no_known_buyer_is_left_out_where_most_buyers_are_known(model, shop):
    plant(model, shop, "ab " * 20 + "cd " * 15 + bought_by(range(3), "cd") + bought_by(range(300), "x"))
    assert written(model.best_rules()) == ["cd"]


def test_a_level_has_its_own_short_list(model, shop):
    categories = {
        item: (shelf, "all") for item, shelf in zip("pqstx0123456789", "PPSSX0123456789", strict=True)
    }
    plant(model, shop, bought_by(range(3), "ps") + bought_by(range(3, 6), "qt") + OTHERS, categories)
    assert model.best_rules() == []
    assert rule_counts(model.best_rules(level="shelf", names=True)) == {(("P",), ("S",)): (6, 6, 6)}
