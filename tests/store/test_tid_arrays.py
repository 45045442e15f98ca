"""Packed TID arrays, and the journal of their changes."""

import random
from collections import Counter
from itertools import chain

import numpy as np
import pytest

from benchmarks.datasets import of_lists
from incdb.mining.ragged import Ragged
from incdb.store import blocks
from incdb.store.packing import pack, unpack
from tests.checks import assert_exact


def test_sql_and_the_worker_unpack_what_the_worker_packs(mined, shop):
    mined("")
    dice = random.Random(0)
    runs = [[], [1], [32_767], [32_768], [5, 32_773, 98_309], [2**30 - 1]]
    runs += [sorted(dice.sample(range(1, limit), 50)) for limit in (60, 10**6, 10**9)]
    packed = pack(of_lists(runs))
    flips = [sorted(dice.choices([1, 2, 5, 32_768, *run[-2:]], k=dice.randrange(9))) for run in runs]
    starts, tids = unpack(
        packed, Ragged.of_lengths([*map(len, flips)], np.array([*chain(*flips)], np.uint32))
    )
    assert [part.tolist() for part in np.split(tids, starts[1:-1])] == [
        sorted(tid for tid, times in Counter(run + own).items() if times % 2)
        for run, own in zip(runs, flips, strict=True)
    ]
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
    monkeypatch.setattr(blocks, "LEAST_ROOM", 20)
    monkeypatch.setattr(blocks, "FLIPS_IN_TALLY", 1)
    model, rows = mined("abc " * 30), []
    for basket in range(31, 61):
        shop.execute("UPDATE sales SET basket = %s WHERE basket = %s", [basket, basket - 30])
        model.refresh()
        rows += shop.execute("SELECT count(*) FROM incdb.tid_journal").fetchone()
    assert 1 <= max(rows) <= 10  # Each row has 8 flips, and the room is at most 80.
    assert_exact(shop)


def test_deleted_itemsets_leave_nothing_behind(mined, shop):
    model = mined("abcdefgh " * 3, min_count=1)
    for change in ("DELETE FROM sales WHERE basket = 1", "DELETE FROM sales"):
        shop.execute(change)
        model.refresh()
    for table in ("tally", "tid_array", "tid_journal", "item_tids", "item_latest"):
        assert shop.execute(f"SELECT count(*) FROM incdb.{table}").fetchone() == (0,)


@pytest.mark.parametrize("share", [100, 5])
def test_a_model_in_use_is_read_without_temporary_files(mined, shop, share):
    model = mined("", min_count=5)
    shop.execute("""
        SELECT setseed(0);
        INSERT INTO sales SELECT basket, (60 * random() ^ 2)::int FROM generate_series(1, 3000) AS basket,
            generate_series(1, 6)
    """)
    model.refresh()
    shop.execute("DELETE FROM sales WHERE basket %% %s = 0", [share])
    model.refresh()
    shop.execute("SET temp_file_limit = 0; SET work_mem = '64kB'")
    read = "SELECT count(*), bool_and(cardinality(tids) = count) FROM incdb.complete_itemsets"
    [(itemsets, whole)] = shop.execute(read)
    assert itemsets > 3000
    assert whole
    model.db.execute("SET temp_file_limit = '5MB'")
    assert model.verify() == []
