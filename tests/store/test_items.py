"""What is kept for each item: its counts by the size of the basket, and its TIDs in order of sale."""

import random

import numpy as np
import pytest

import incdb
from incdb.capture.definition import BadRow
from incdb.errors import LimitError
from incdb.mining.index import BAND_STARTS
from incdb.refresh import update
from incdb.store import items
from tests import oracle
from tests.checks import assert_bands

TIMES = [
    None,
    "-infinity",
    "infinity",
    "1999-12-31",
    "2000-01-01",
    *(f"2024-01-{day}" for day in range(1, 9)),
]
LATEST = """
    SELECT code, incdb._latest_tids(id, %s), incdb._tids_of_item(id), ARRAY(
        SELECT tid FROM incdb.basket WHERE id = ANY (items) ORDER BY sold_at NULLS FIRST, tid
    )
    FROM incdb.item WHERE level = 0
"""


def test_sql_and_the_worker_agree_on_the_bands(mined, shop):
    mined("")
    sizes = [*range(1, 6000), 2**31 - 1]
    expected = [*map(oracle.size_band, sizes)]
    assert np.searchsorted(BAND_STARTS, sizes, "right").tolist() == expected
    assert [row[0] for row in shop.execute("SELECT incdb._size_band(unnest(%s::int[]))", [sizes])] == expected


@pytest.mark.parametrize("best_sellers", [False, True])
def test_latest_baskets_and_bands_follow_any_change(shop, url, model, monkeypatch, best_sellers):
    dice = random.Random(int(best_sellers))
    monkeypatch.setattr(update, "SPARE_TIDS", 0)
    if best_sellers:
        for name, value in {"LATEST": 12, "LATEST_SPARE": 0, "ROOM": 3}.items():
            monkeypatch.setattr(items, name, value)
    shop.execute("""
        CREATE TABLE sales (basket int, item text, at timestamptz);
        CREATE TABLE products AS SELECT chr(97 + n) AS item, n % 3 AS shelf FROM generate_series(0, 7) AS n
    """)

    def sell(baskets):
        for basket in dice.sample(range(200), baskets):
            sold, at = dice.sample("abcdefgh", dice.randint(1, 6)), dice.choice(TIMES)
            shop.execute("INSERT INTO sales SELECT %s, unnest(%s::text[]), %s", [basket, sold, at])

    sell(120)
    model.attach("sales", "basket", "item", time="at", categories="products(item,shelf)")
    with incdb.connect(url) as other:
        for step in range(14):
            for most in (0, 1, 7, 2**31 - 1):
                for _, latest, by_tid, by_time in shop.execute(LATEST, [most]):
                    assert (latest, by_tid) == (by_time[::-1][:most][::-1], sorted(by_time))
            assert_bands(shop)
            sell(dice.choice([0, 2]))
            shop.execute("UPDATE sales SET at = %s WHERE basket %% 60 = %s", [dice.choice(TIMES), step])
            shop.execute(
                "DELETE FROM sales WHERE basket %% 50 = %s OR %s AND basket > 60", [step, step == 10]
            )
            shop.execute("UPDATE products SET shelf = %s WHERE item = 'a'", [step // 4])
            dice.choice([model, other]).refresh()
    assert model.verify() == []


def test_a_new_time_alone_does_not_count_as_an_update(shop, model):
    shop.execute("CREATE TABLE sales AS SELECT 1 AS basket, 'a' AS item, now() AS at")
    model.attach("sales", "basket", "item", time="at")
    shop.execute("UPDATE sales SET at = '2020-01-01'")
    assert model.refresh().updated == 0


def test_flips_leave_the_row_after_a_few_times_the_root_of_the_count_and_seldom_take_a_long_array_along():
    due, whole = items._draw_lots(np.full(10_000, 90_000), np.full(10_000, 90))
    assert 800 < due.sum() < 1200
    assert 10 < (due & whole).sum() == whole.sum() < 100


def test_the_refusal_of_absurd_amounts_names_their_baskets(shop, model):
    shop.execute(
        "CREATE TABLE sales AS SELECT 'R' || n AS basket, 'a' AS item, n::numeric AS price"
        " FROM generate_series(1, 9) AS n"
    )
    model.attach("sales", "basket", "item", value="price")
    shop.execute("INSERT INTO sales VALUES ('odd', 'a', -5012345678900), ('R2', 'b', 4012345678900)")
    with pytest.raises(LimitError, match="from the top, are 'odd', 'R2', 'R9'") as refusal:
        model.refresh()
    assert isinstance(refusal.value, BadRow)  # So `watch` goes on.
    shop.execute("DELETE FROM sales WHERE abs(price) > 10")
    model.refresh()
    assert model.verify() == []
