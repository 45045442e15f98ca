"""The floor follows the data by itself, or stays where the user put it."""

import re
import tracemalloc

import numpy as np
import pytest

import incdb
from benchmarks import datasets, recompute
from benchmarks.shop import Shop
from incdb.mining.batch import Size
from incdb.refresh import floor
from tests.checks import assert_exact, counts


def sell(shop, baskets, items):
    shop.execute(
        "INSERT INTO sales SELECT b, 'item ' || i FROM unnest(%s::int[]) b, generate_series(1, %s) i",
        [list(baskets), items],
    )


def floor_of(shop):
    return shop.execute("SELECT min_count FROM incdb.status").fetchone()[0]


@pytest.fixture
def small_limit(monkeypatch):
    monkeypatch.setattr(floor, "limit", lambda lines: Size(1000, 100_000))


def test_the_automatic_floor_rises_over_a_standing_order_and_falls_when_it_goes(mined, shop):
    model = mined("ab ab c")
    assert floor_of(shop) == 1
    sell(shop, range(10, 70), 40)
    assert 60 < model.refresh().min_count <= 63
    assert model.refresh().floors[:2] == (1, 1)
    sell(shop, range(70, 80), 40)
    assert 70 < model.refresh().min_count <= 73
    assert shop.execute("SELECT incdb.count_of('{item 1,item 40}')").fetchone() == (70,)
    shop.execute("DELETE FROM sales WHERE basket >= 10")
    assert model.refresh().min_count == 1
    assert_exact(shop)


def test_one_huge_basket_does_not_stop_refreshes(mined, shop, caplog):
    model = mined("ab ab")
    sell(shop, [3], 20_000)
    assert model.refresh().min_count == 2
    assert "--max-basket-size" in caplog.text
    assert counts(shop, "frequent_itemsets") == {("a",): 2, ("b",): 2, ("a", "b"): 2}


def test_a_basket_of_30_items_is_refused_at_floor_1_and_is_one_closed_set(shop, model):
    shop.execute("CREATE TABLE sales (basket int, item text)")
    sell(shop, [1], 30)
    with pytest.raises(incdb.LimitError, match="Floor 2 fits"):
        model.attach("sales", "basket", "item", min_count=1)
    model.attach("sales", "basket", "item", min_count=1, keep="closed")
    assert [len(items) for items in counts(shop, "closed_itemsets")] == [30]


@pytest.mark.parametrize("pin", [{"min_count": 1}, {"min_support": 0.1}])
def test_a_refused_refresh_keeps_the_model_and_the_log_and_names_a_floor_that_fits(
    mined, shop, small_limit, pin
):
    model = mined("ab ab c", **pin)
    everything = "SELECT c.*, pending, knowledge_date FROM incdb.complete_itemsets c, incdb.status ORDER BY 1"
    sell(shop, [4, 5], 12)
    before = shop.execute(everything).fetchall()
    with pytest.raises(incdb.LimitError) as refusal:
        model.refresh()
    assert shop.execute(everything).fetchall() == before
    model.set(min_count=int(re.search(r"--min-count (\d+)", str(refusal.value))[1]))
    assert model.refresh().added == 2
    assert floor_of(shop) == 3
    assert_exact(shop)


def test_a_refused_set_changes_nothing(mined, shop, small_limit):
    model = mined("abcdefghijk ab", min_count=2)
    with pytest.raises(incdb.LimitError):
        model.set(min_count=1)
    assert floor_of(shop) == 2
    assert_exact(shop)


def test_set_moves_the_floor_both_ways_without_reading_the_source(mined, shop):
    model = mined("abc abc ab a", min_count=3)
    for options in [{"min_count": 1}, {"min_support": 0.75}, {"max_length": 1}, {"min_count": "auto"}]:
        with shop.transaction():
            shop.execute("LOCK TABLE sales")
            model.set(**options)
        assert_exact(shop)


def test_a_support_floor_keeps_a_count_that_is_exactly_on_it(mined, shop):
    mined("a " * 55 + "b " * 45, min_support=0.55)
    assert counts(shop, "frequent_itemsets") == {("a",): 55}


def test_a_few_deletes_under_a_support_floor_do_not_rewrite_the_store(mined, shop):
    model = mined("ab " * 60 + "c " * 40, min_support=0.5)
    version = "SELECT xmin::text FROM incdb.itemset WHERE items = '{a,b}'"
    before = shop.execute(version).fetchone()
    shop.execute("DELETE FROM sales WHERE basket > 96")
    assert model.refresh().min_count == 48
    assert shop.execute(version).fetchone() == before


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"min_support": 20}, "min_count"),
        ({"min_support": float("nan")}, "fraction"),
        ({"min_count": 0}, "whole number"),
        ({"min_count": 0.5}, "whole number"),
        ({"min_count": 2, "min_support": 0.5}, "one of them"),
        ({"keep": "some"}, "all or closed"),
    ],
)
def test_a_senseless_floor_is_refused(options, advice):
    with pytest.raises(incdb.UsageError, match=advice):
        incdb.connect("dbname=unused").set(**options)


def test_a_support_floor_just_above_a_standing_order_is_not_refused(mined, shop):
    model = mined("a " * 901, min_support=0.1)
    sell(shop, range(1000, 1099), 40)
    assert model.refresh().min_count == 100
    model.refresh(full=True)
    assert counts(shop, "frequent_itemsets") == {("a",): 901}


def test_a_standing_order_does_not_fill_memory(mined, shop):
    model = mined("a " * 901)
    sell(shop, range(1000, 1099), 40)
    tracemalloc.start()
    try:
        assert model.refresh().min_count > 99
        assert tracemalloc.get_traced_memory()[1] < 500 << 20
    finally:
        tracemalloc.stop()


def test_a_standing_order_in_a_real_shop_costs_only_long_itemsets_and_only_while_it_lasts(data, url, shop):
    short = "SELECT items, count FROM incdb.frequent_itemsets WHERE length <= 3 AND items[1] !~ '^9....$'"
    sales = Shop(url, shop)
    sales.fill(datasets.fimi("retail"))
    with sales.model as model:
        sales.build()
        floors, before = model.refresh().floors, sorted(shop.execute(short))
        sales.insert(datasets.of_lists([range(90_000, 90_025)] * 600))
        assert model.refresh().min_count > 600
        assert sorted(shop.execute(short)) == before
        shop.execute("DELETE FROM sales WHERE item >= 90000")
        assert model.refresh().floors == floors


def test_growth_alone_leaves_the_usual_support_stored(mined, shop, monkeypatch):
    monkeypatch.setattr(floor, "budget", lambda lines: Size(100_000, lines))
    model = mined("")
    for first in range(0, 12_000, 3000):
        shop.execute(
            "INSERT INTO sales SELECT b, b %% 200 * 4 + i FROM generate_series(%s::int, %s::int) b,"
            " generate_series(1, 4) i",
            [first, first + 2999],
        )
        done = model.refresh()
        assert done.min_count <= done.baskets / 1000


def test_ten_copies_of_a_shop_answer_at_the_support_that_one_does(data, url, shop):
    pytest.importorskip("fim", reason="needs the bench extra")
    baskets, sales = datasets.fimi("T10I4D100K"), Shop(url, shop)
    sales.insert(baskets)
    once = recompute.mine(recompute.read(shop), baskets.size // 1000)
    sales.insert(baskets.take(np.tile(np.arange(baskets.size), 9)))
    with sales.model as model:
        sales.build()
        assert {frozenset(row.items): row.count for row in model.itemsets(0.001)} == {
            frozenset(map(str, items)): 10 * count for items, count in once
        }
        assert len(model.rules(0.001)) == sum(len(items) for items, _ in once if len(items) > 1)


def test_categories_go_down_to_one_basket_only_if_the_products_do(shop, model, monkeypatch):
    monkeypatch.setattr(floor, "budget", lambda lines: Size(200, 100_000))
    shop.execute("""
        CREATE TABLE sales (basket int, item text);
        CREATE TABLE products AS SELECT 'item ' || n AS item, n % 3 AS shelf FROM generate_series(1, 30) AS n
    """)
    lowest = "SELECT array_agg(floors[1] ORDER BY level) FROM incdb.levels"
    sell(shop, [1], 2)
    model.attach("sales", "basket", "item", categories="products(item,shelf)")
    assert shop.execute(lowest).fetchone() == ([1, 1],)
    sell(shop, [2], 30)
    for full in (False, True):
        model.refresh(full=full)
        assert shop.execute(lowest).fetchone() == ([2, 2],)
        assert model.verify() == []
