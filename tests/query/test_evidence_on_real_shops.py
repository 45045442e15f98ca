"""What an analyst would check: real findings are listed, and shuffled shops have none."""

from collections import Counter

import numpy as np
import pytest

import incdb
from benchmarks.evidence import shuffled
from tests.conftest import database


@pytest.fixture(scope="module")
def retail(data):
    with database() as url, incdb.connect(url) as model:
        options = {"customer": "CustomerID", "time": "InvoiceDate", "group": "Country", "max_length": 2}
        file = data / "shops" / "online-retail.csv.gz"
        model.load(file, value="quantity * unitprice", where="stockcode ~ '^[0-9]'", **options)
        yield model


def test_online_retail_as_an_analyst_reads_it(retail):
    birdie = next(row for row in retail.item_counts() if row.item == "23843")
    assert (birdie.value, birdie.net_value) == (pytest.approx(168469.6), 0)

    best = retail.best_rules()
    assert retail.best_rules(2) == best[:2]
    assert [rule.excess for rule in best] == sorted((rule.excess for rule in best), reverse=True)

    apart = retail.group_differences(["Germany", "France", "Iceland"])
    assert {row.group_name for row in apart if len(row.items) == 2} == {"Germany", "France"}
    [boxes] = [row for row in apart if (row.group_name, row.items) == ("Germany", ["22326", "22328"])]
    assert (round(boxes.support, 3), round(boxes.rest_support, 3)) == (0.135, 0.012)
    assert "Iceland" not in {row.group_name for row in apart}

    [bicycle] = retail.rising_pairs(top=1, names=True)
    assert (bicycle.count_before, bicycle.count_after) == (0, 80)
    assert all("BICYCLE" in name for name in bicycle.names)
    months = retail.segment(since="2011-10-01", until="2011-11-01"), retail.segment(since="2011-12-01")
    assert all(max(row.count_before, row.count_after) >= 20 for row in retail.compare_pairs(*months))

    clocks = retail.ask("substitutes", containing="22725", top=3, notes=True)
    assert all(row.shared_customers > 50 for row in clocks)
    assert "3 are also bought with it" in clocks.notes[0]


def test_a_shuffled_shop_has_nothing_to_act_on(data, model, shop):
    model.load(data / "shops" / "groceries.csv.gz", layout="baskets", max_length=2)
    real = {tuple(sorted(rule.antecedent + rule.consequent)) for rule in model.best_rules()}
    assert ("rolls/buns", "sausage") in real and ("whole milk", "yogurt") not in real

    lines = shop.execute("SELECT tid, unnest(items) FROM incdb.basket").fetchall()
    baskets, items = np.array(lines).T
    shop.execute("CREATE TABLE noise (basket int, item int, customer int, day date, store int)")
    with shop.cursor().copy("COPY noise FROM STDIN") as copy:
        for basket, item in zip(baskets.tolist(), shuffled(baskets, items, 1).tolist(), strict=True):
            day = np.datetime64("2024-01-01") + basket * 7919 % 56
            copy.write_row((basket, item, basket * 31 % 1999, str(day), basket % 5))
    with incdb.connect(model.db.url, "noise") as noise:
        noise.attach(
            "public.noise", "basket", "item", customer="customer", time="day", group="store", max_length=2
        )
        assert noise.best_rules() == noise.rising() == noise.rising_pairs() == noise.group_differences() == []
        for rows in noise.companions(), noise.ask("all_next_purchases"):
            assert 20 * len(Counter(row.item for row in rows if not row.weak)) <= len(noise.item_counts())
