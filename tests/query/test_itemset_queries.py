"""Frequent, closed and maximal itemsets, and counts, under either store."""

from itertools import combinations

import pytest

import incdb
from tests import oracle
from tests.questions import churned, counts, either_store, select


@pytest.mark.parametrize("cap", [1, 2])
def test_closed_and_maximal_sets_are_exact_at_the_length_cap(mined, shop, cap):
    model, baskets = churned(mined, shop, cap, min_count=1, max_length=cap)
    for kind in ("closed", "maximal"):
        for count in (1, 4, 11):
            expected = {k: n for k, n in getattr(oracle, kind)(baskets, count).items() if len(k) <= cap}
            assert counts(model.itemsets(min_count=count, kind=kind)) == expected


def test_a_length_cap_makes_no_set_look_closed_and_hides_none(mined):
    model = mined("abc abc", max_length=2)
    assert model.closed_itemsets() == model.maximal_itemsets() == []
    assert model.count_of(["a", "b", "c"]) == 2
    assert counts(model.itemsets(max_length=3))["a", "b", "c"] == 2


@either_store
def test_any_itemset_is_counted_even_below_the_floor(mined, shop, keep):
    model, baskets = churned(mined, shop, 5, keep=keep, min_count=8)
    for length in (0, 1, 2, 7):
        for items in combinations("GFedcba?", length):
            keys = [str(key) for key, held in baskets.items() if held >= set(items)]
            assert model.baskets_with(items) == keys
            assert model.count_of(items * 2) == len(keys)
    assert select(model, "SELECT count_of(NULL) AS none, count_of('{a,NULL}') AS null") == [(None, 0)]


@either_store
def test_the_one_maximal_set_has_its_own_count(mined, keep):
    assert counts(mined("abc abc ab", keep=keep).maximal_itemsets(0.5)) == {("a", "b", "c"): 2}


def test_an_empty_result_is_no_error(mined):
    model = mined("a b c")
    assert model.itemsets(0.5) == model.rules(0.5) == model.itemsets(min_count=2**31 - 1) == []


@either_store
def test_an_empty_model_answers_every_question(mined, keep):
    model = mined("", keep=keep, min_count=5)
    assert model.itemsets(0.1) == model.closed_itemsets() == model.rules(0.1) == model.best_rules() == []
    assert model.negative_rules() == model.substitutes() == model.recommend("a") == model.pairs("a") == []
    assert model.rules_in([1], 0.5) == model.compare_rules([1], [2]) == model.rules(alpha=0.05) == []
    assert model.count_of([]) == model.count_of("a") == 0


def test_a_support_on_the_threshold_is_kept(mined):
    model = mined("a " * 55 + "b " * 45)
    assert counts(model.itemsets(0.55)) == {("a",): 55}
    needed = select(model, "SELECT _threshold(n / 100::float8, NULL, 100) FROM generate_series(1, 100) AS n")
    assert [count for (count,) in needed] == list(range(1, 101))


def test_bad_thresholds_are_explained(mined):
    model = mined("ab ab a")
    with pytest.raises(incdb.UsageError, match="min_count"):
        model.itemsets(20)
    for bad in ({"min_support": float("nan")}, {"min_support": -1}, {"min_support": "x"}, {"min_count": 0.5}):
        with pytest.raises(incdb.UsageError, match=next(iter(bad))):
            model.itemsets(**bad)
    for bad in ({"min_confidence": 50}, {"max_consequent": 0}, {"order_by": "x"}, {"top": -1}):
        with pytest.raises(incdb.UsageError, match=next(iter(bad))):
            model.rules(**bad)


def test_floors_are_listed_by_length_and_every_item_is_counted(mined, shop):
    model = mined("ab ab ab c " + "ABCDEFGHIJKLMNOPQRSTUVWXY " * 9)
    floors = select(model, "TABLE floors")
    assert floors[:3] == [(1, 1), (2, 1), (3, 1)]
    assert floors[-1] == (len(floors), model.status().min_count) == (len(floors), 10)
    model.set(min_count=10)
    assert select(model, "TABLE floors") == [(1, 10)]
    assert select(model, "SELECT * FROM item_counts WHERE item = 'c'") == [(None, "c", 1, None, None)]


def test_the_slack_under_a_support_floor_is_not_shown(mined):
    model = mined("ab " * 19 + "a " * 21, min_support=0.5)
    assert counts(select(model, "SELECT * FROM frequent_itemsets")) == {("a",): 40}
    assert counts(select(model, "SELECT * FROM complete_itemsets")) == {("a",): 40, ("b",): 19}
    assert counts(model.maximal_itemsets()) == {("a",): 40}
    assert select(model, "SELECT * FROM rules") == []


def test_a_closed_set_of_hundreds_of_items_is_shown_and_its_subsets_refused(model, shop):
    shop.execute(
        "CREATE TABLE sales AS SELECT basket, md5(n::text) AS item"
        " FROM generate_series(1, 2) AS basket, generate_series(1, 300) AS n"
    )
    model.attach("sales", basket="basket", item="item", keep="closed", min_count=1)
    (closed,) = model.closed_itemsets()
    assert (closed.length, closed.count, closed.items) == (300, 2, sorted(closed.items))
    assert model.maximal_itemsets() == [closed]
    assert model.count_of(closed.items[1:]) == 2
    assert len(model.itemsets(max_length=1)) == 300
    for ask in (model.rules, lambda: model.rules_in([1, 2])):
        with pytest.raises(incdb.LimitError, match="The same 300 items"):
            ask()


def test_values_below_the_floor_need_no_disk_for_each_pair_of_a_long_basket(shop, model):
    shop.execute(
        "CREATE TABLE sales AS SELECT basket, item, basket * item AS price"
        " FROM generate_series(1, 20) AS basket, generate_series(1, 150) AS item"
    )
    model.attach("sales", basket="basket", item="item", value="price", min_count=21)
    shop.execute("SET temp_file_limit = '10MB'")
    pairs = shop.execute(
        "SELECT items, value FROM incdb.frequent_itemsets(NULL, 20, 2) WHERE length = 2"
    ).fetchall()
    assert len(pairs) == 150 * 149 // 2
    assert all(value == 210 * sum(map(int, items)) for items, value in pairs)
