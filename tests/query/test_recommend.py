"""Recommendations: ranked as docs/suggestions.md states, each with a rule whose counts are exact."""

from collections import Counter, defaultdict
from itertools import combinations
from math import log, sqrt

import pytest

import incdb
import incdb.store.items
from tests import oracle
from tests.planted import bought_by, figures, plain_reader, plant
from tests.questions import random_text, select

LATEST = """
    SELECT ARRAY(SELECT tid FROM _latest_baskets(item, {most})) AS found, ARRAY(
        SELECT tid FROM basket WHERE id = ANY (items) ORDER BY sold_at DESC NULLS LAST, tid DESC LIMIT {most}
    )
    FROM item
"""


def scores(baskets, cart):
    """Each item's score, from the definition. The keys of `baskets` ascend as their TIDs do."""
    counts = Counter(item for items in baskets.values() for item in items)
    held = [item for item in cart if counts[item]]
    recent = {item: [key for key in baskets if item in baskets[key]][-(1500 // len(held)) :] for item in held}
    shared = Counter(key for keys in recent.values() for key in keys)
    squares = defaultdict(float)
    for voter, keys in recent.items():
        weighed = [(shared[key] ** 2 / (len(baskets[key]) + 20) ** 3, key) for key in keys]
        ballot = sorted(weighed, reverse=True)[: 750 // len(held)]
        total = sum(weight for weight, _ in ballot) * (1 + 30 / len(ballot))
        for item in counts.keys() - set(cart):
            votes = [weight for weight, key in ballot if item in baskets[key]]
            if len(votes) >= (1 if counts[voter] < 20 else 2):
                share = sum(votes) / total * len(votes) / (len(votes) + 3)
                squares[item] += share**2 * log(1 + len(baskets) / counts[voter])
    return {item: sqrt(square) / counts[item] ** 0.1 for item, square in squares.items()}


@pytest.mark.parametrize("options", [{"min_count": 3}, {"min_count": 600, "keep": "closed"}])
def test_recommendations_equal_brute_force(mined, shop, options):
    text = random_text(1, 1200) + " ax ax ax axy cxy cxy xyz bz dz az az Fw w w"
    model, baskets = mined(text, **options), oracle.parse(text)
    shop.execute("DELETE FROM sales WHERE basket IN (2, 1190, 1199); INSERT INTO sales VALUES (1198, 'z')")
    model.refresh()
    baskets[1198].add("z")
    del baskets[2], baskets[1190], baskets[1199]
    for cart in (cart for size in (1, 2, 4) for cart in combinations("abcxz", size)):
        expected, found = scores(baskets, cart), model.recommend(cart, 100)
        assert [expected[row.item] for row in found] == pytest.approx(sorted(expected.values(), reverse=True))
        for row in found:
            assert set(row.antecedent) <= set(cart)
            assert row[2:] == figures(baskets, row.antecedent, row.item)
        assert model.recommend(cart, 2) == found[:2]
        assert model.recommend(cart, among=[*"dyw"]) == [row for row in found if row.item in "dyw"]


def test_the_whole_cart_decides_and_odd_carts_are_no_error(mined):
    model = mined("abc " * 6 + "ad bd " * 7 + "xz xy w")
    assert [row[:3] for row in model.recommend("a")] == [("d", ["a"], 7), ("c", ["a"], 6), ("b", ["a"], 6)]
    assert [row.item for row in model.recommend(["a", "b"])] == ["c", "d"]
    assert [row.item for row in model.recommend("x", 1)] == ["y"]
    assert model.recommend([]) == model.recommend("unknown") == model.recommend("a", 0) == []
    assert model.recommend("a", among=[]) == select(model, "SELECT * FROM recommend(NULL)") == []
    assert model.recommend(["a", "a", *range(5000)], 2**31 - 1) == model.recommend("a")
    assert select(model, "SELECT item FROM recommend('{{a},{NULL}}', NULL, '{b,NULL}')") == [("b",)]
    with pytest.raises(incdb.Error, match="--customer"):
        model.recommend("a", customer=1)


def test_a_customers_history_counts(model, shop, role):
    plant(model, shop, bought_by(range(10), "ab") + bought_by(range(8), "ac") + "ch:me " * 4)
    assert [row.item for row in model.recommend("a")] == ["b", "c"]
    assert model.recommend("a", customer="stranger") == model.recommend("a")
    found = model.recommend("a", customer="me")
    assert [row.item for row in found] == ["c", "h", "b"]
    assert found[0][1:3] == (["a"], 8)
    assert found[1] == ("h", None, None, None, None)
    assert [row.item for row in model.recommend([], customer="me", among="h", names=True)] == ["h"]
    with plain_reader(model, role) as reader, pytest.raises(incdb.Error, match="--baskets"):
        reader.recommend("a", customer="me")


def test_a_plain_reader_cannot_single_out_a_basket(mined, role):
    model = mined("abcs ax ax ax bx bx bx cx cx cx " + "ay by cy " * 2 + "abcy")
    assert {row.item for row in model.recommend([*"abc"])} == {*"sxy"}
    with plain_reader(model, role) as reader:
        assert {row.item for row in reader.recommend([*"abc"])} == {*"xy"}
        assert reader.recommend("s") == []


def test_the_one_basket_that_holds_a_cart_has_no_more_say_for_a_plain_reader(mined, role):
    model = mined("ax bx cx " * 4 + "ay by cy " * 2 + "abcy")
    assert model.recommend([*"abc"])[0].item == "y"
    with plain_reader(model, role) as reader:
        assert reader.recommend([*"abc"])[0].item == "x"


@pytest.mark.parametrize("excerpt", [12, 10_000])
def test_the_voting_baskets_are_the_latest_after_any_change(shop, model, monkeypatch, excerpt):
    for name, value in {"LATEST": excerpt, "LATEST_SPARE": 0, "ROOM": 3}.items():
        monkeypatch.setattr(incdb.store.items, name, value)
    shop.execute("CREATE TABLE sales (basket int, item text, at date); SELECT setseed(0)")
    some_day = "date '2024-01-01' + nullif((random() * 20)::int, 0)"
    sell = f"""
        INSERT INTO sales SELECT n, chr(97 + kind), at
        FROM (SELECT n, {some_day} AS at FROM generate_series(%s::int, %s) AS n) AS sale,
            generate_series(0, 5) AS kind
        WHERE n %% (kind + 1) = 0
    """
    shop.execute(sell, [0, 99])
    model.attach("sales", "basket", "item", time="at")
    for step in range(10):
        shop.execute(sell, [100 + 2 * step, 101 + 2 * step])
        shop.execute(f"UPDATE sales SET at = (SELECT {some_day}) WHERE basket % 50 = {step}")
        shop.execute(f"DELETE FROM sales WHERE basket % 40 = {10 + step}")
        model.refresh()
        for most in (1, 7, 1500):
            for found, expected in select(model, LATEST.format(most=most)):
                assert found == expected
