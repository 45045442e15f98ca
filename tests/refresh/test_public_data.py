"""Real baskets, beside pyfim."""

import pytest

from benchmarks import datasets
from benchmarks.shop import Shop


@pytest.fixture
def sales(data, url, shop):
    pytest.importorskip("fim", reason="needs pyfim, from the bench extra")
    sales = Shop(url, shop)
    with sales.model:
        yield sales


def test_retail_at_floor_10_has_the_known_counts_and_stays_equal_to_pyfim(sales, shop):
    baskets = datasets.fimi("retail")
    sales.fill(baskets)
    sales.build(min_count=10)
    assert shop.execute("SELECT count(*) FROM incdb.frequent_itemsets").fetchone() == (189_400,)
    assert shop.execute("SELECT count(*) FROM incdb.rules").fetchone() == (568_875,)
    for size in (1, 100, 3000, 10):
        sales.refreshes(baskets, size, 2)
    sales.check(10)


@pytest.mark.parametrize("keep", ["all", "closed"])
def test_online_retail_stays_equal_to_pyfim(sales, keep):
    baskets = datasets.online_retail()
    sales.fill(baskets)
    sales.build(min_count=120, keep=keep)
    for size in (1, 100, 2000):
        sales.refreshes(baskets, size, 2)
    sales.check(120, closed=keep == "closed")


def test_the_automatic_floor_allows_the_textbook_threshold_on_groceries(data, model):
    model.load(data / "shops" / "groceries.csv.gz", layout="baskets")
    assert len(model.rules(min_support=0.001, min_confidence=0.5)) == 5668
