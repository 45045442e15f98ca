"""Packed TID arrays, and the journal of their changes."""

import random

import numpy as np

from benchmarks.datasets import of_lists
from incdb.store import itemsets
from incdb.store.packing import pack
from tests.checks import assert_exact


def test_sql_unpacks_what_the_worker_packs(mined, shop):
    mined("")
    dice = random.Random(0)
    runs = [[], [1], [32_767], [32_768], [5, 32_773, 98_309], [2**30 - 1]]
    runs += [sorted(dice.sample(range(1, limit), 50)) for limit in (60, 10**6, 10**9)]
    packed = pack(of_lists(runs))
    for run, data in zip(runs, np.split(packed.values, packed.starts[1:-1]), strict=True):
        assert shop.execute("SELECT incdb._unpacked(%s)", [data.tobytes()]).fetchone() == (run,)


def test_an_itemset_that_comes_back_ignores_its_earlier_changes(mined, shop):
    model = mined("ab ab a a", min_count=2)
    for change in ("INSERT INTO sales VALUES (3, 'b')", "DELETE FROM sales WHERE basket < 3") * 2:
        shop.execute(change)
        model.refresh()
        assert_exact(shop)
        shop.execute("INSERT INTO sales VALUES (4, 'b')" if "DELETE" in change else "SELECT")


def test_the_journal_stops_growing(mined, shop, monkeypatch):
    monkeypatch.setattr(itemsets, "SPARE_WASTE_BYTES", 0)
    model, blocks = mined("abc " * 30), []
    for basket in range(31, 51):
        shop.execute("UPDATE sales SET basket = %s WHERE basket = %s", [basket, basket - 30])
        model.refresh()
        blocks += shop.execute("SELECT count(*) FROM incdb.tid_journal").fetchone()
    assert 1 < max(blocks) <= 10
    assert_exact(shop)
