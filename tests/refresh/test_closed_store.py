"""The closed store, beside the algorithms and the tables of Nguyen's paper."""

import csv
import random

import pytest

import incdb
from benchmarks import datasets
from benchmarks.shop import Shop
from tests import nguyen
from tests.checks import assert_exact, counts


@pytest.mark.parametrize("seed", range(2))
def test_each_basket_changes_the_store_as_the_papers_algorithms_do(mined, shop, seed):
    dice = random.Random(seed)
    model = mined("", keep="closed", min_count=1)
    baskets, representative = {}, {}
    for _ in range(60):
        key = dice.randrange(14)
        if key in baskets:
            shop.execute("DELETE FROM sales WHERE basket = %s", [key])
            representative = nguyen.new_representative_delete(representative, baskets.pop(key))
        if dice.random() < 0.7:
            baskets[key] = frozenset(dice.sample("abcdefghijklmnopqrst", dice.randint(1, 15)))
            shop.execute("INSERT INTO sales SELECT %s, unnest(%s::text[])", [key, list(baskets[key])])
            representative = nguyen.new_representative(representative, baskets[key])
        model.refresh()
        assert counts(shop, "closed_itemsets") == {tuple(sorted(s)): n for s, n in representative.items()}


def test_a_delete_can_cost_a_set_its_closedness_through_an_unchanged_item(mined, shop):
    model = mined("abz abz ab", keep="closed", min_count=1)
    shop.execute("DELETE FROM sales WHERE basket = 3")
    model.refresh()
    assert counts(shop, "closed_itemsets") == {("a", "b", "z"): 2}
    assert_exact(shop)


def test_a_set_that_is_closed_on_neither_side_of_a_change_still_leads_to_those_that_are(mined, shop):
    model = mined("abx abxc q x x x y y y c c c", keep="closed", min_count=1)
    shop.execute("UPDATE sales SET item = 'y' WHERE item = 'x' AND basket <= 2")
    model.refresh()
    assert_exact(shop)


def test_itemsets_of_thousands_of_items_are_stored(mined, shop):
    model = mined("", keep="closed", min_count=1)
    shop.execute(
        "INSERT INTO sales SELECT b, md5(i::text)"
        " FROM generate_series(1, 2) b, generate_series(b, 2000 + b) i"
    )
    model.refresh()
    assert sorted((len(s), n) for s, n in counts(shop, "closed_itemsets").items()) == [
        (2000, 2),
        (2001, 1),
        (2001, 1),
    ]


def test_a_closed_store_refuses_a_length_cap(mined, shop):
    model = mined("abc abc", max_length=2)
    with pytest.raises(incdb.UsageError, match="--max-length none"):
        model.set(keep="closed")
    assert_exact(shop)


@pytest.mark.parametrize("name", ["T10I4D100K", "retail", "mushroom", "connect", "pumsb_star", "pumsb"])
def test_the_first_rows_of_the_papers_tables_match(data, url, shop, name):
    with (data / "fimi" / "closed-counts.csv").open() as file:
        table = [
            (int(r["rows"]), int(r["closed_itemsets"])) for r in csv.DictReader(file) if r["dataset"] == name
        ]
    sales = Shop(url, shop)
    with sales.model as model:
        sales.build(keep="closed", min_count=1)
        for rows, expected in [table[0], table[1], table[0]]:
            sales.resize(datasets.fimi(name), rows)
            model.refresh()
            assert shop.execute("SELECT count(*) FROM incdb.closed_itemsets").fetchone() == (expected,)
