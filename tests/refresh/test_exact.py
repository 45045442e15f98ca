"""After any changes, the model equals mining from scratch."""

import hashlib
import random
import subprocess
import sys

import psycopg
import pytest

import incdb
from incdb.admin import attach
from incdb.mining import miner
from incdb.mining.batch import Size
from incdb.refresh import floor, update
from incdb.store import blocks, itemsets, memory
from incdb.store.storage import Storage
from tests.checks import assert_exact
from tests.conftest import create_sales

ITEMS = ["a", "b", "c", "B", "é", "007", "7", "a b"]


def change_at_random(shop, dice):
    def key():
        return dice.randint(1, 25)

    def insert_basket():
        basket = key()
        for item in dice.choices([*ITEMS, None], k=dice.randint(1, 7)):
            shop.execute("INSERT INTO sales VALUES (%s, %s)", (basket, item))

    edits = [
        ("DELETE FROM sales WHERE basket = %s", [key()]),
        ("DELETE FROM sales WHERE basket %% 5 = %s AND item = %s", [key() % 5, dice.choice(ITEMS)]),
        ("UPDATE sales SET item = %s WHERE basket = %s AND item < 'b'", [dice.choice(ITEMS), key()]),
        ("UPDATE sales SET basket = %s WHERE basket = %s AND item > 'a'", [key(), key()]),
        ("UPDATE sales SET basket = basket WHERE basket = %s", [key()]),
        ("DELETE FROM sales WHERE basket BETWEEN %s AND %s", [key(), key()]),
    ]
    if dice.random() < 0.5:
        insert_basket()
    else:
        shop.execute(*dice.choice(edits))


def set_at_random(model, dice, keep):
    choices = [
        {"min_count": dice.randint(1, 5)},
        {"min_count": "auto"},
        {"min_support": dice.choice([0.1, 0.25, 0.5, 1.0])},
        {"keep": keep, "max_length": dice.choice([1, 2, 3, "none"]) if keep == "all" else "none"},
        {"keep": dice.choice(["all", "closed"]), "max_length": "none"},
    ]
    model.set(**dice.choice(choices))


def net_change(before, after):
    updated = sum(before[key] != after[key] for key in before.keys() & after.keys())
    return len(after.keys() - before.keys()), updated, len(before.keys() - after.keys())


@pytest.mark.parametrize("keep", ["all", "closed"])
@pytest.mark.parametrize("seed", range(4))
def test_random_changes_leave_the_model_exact(mined, shop, monkeypatch, keep, seed):
    dice = random.Random(seed)
    if seed % 2:
        # Limits this small bring in the paths that real ones keep for millions of baskets.
        monkeypatch.setattr(floor, "budget", lambda lines: Size(40, 400))
        monkeypatch.setattr(miner, "TASK_ROOM", Size(30, 100))
        monkeypatch.setattr(update, "SPARE_TIDS", 0)
        monkeypatch.setattr(memory, "MEMORY_CAP", 0 if seed == 1 else 1 << 30)
        monkeypatch.setattr(itemsets, "WRITE_SIZE", Size(5, 50))
        monkeypatch.setattr(blocks, "LEAST_ROOM", 10)
        monkeypatch.setattr(memory, "CACHE_FROM_LINES", 0)
    model = mined("abc ab bc a", keep=keep, min_count="auto" if seed % 2 else 1)
    before = assert_exact(shop)
    for _ in range(30):
        for _ in range(dice.randint(0, 8)):
            change_at_random(shop, dice)
        if dice.random() < 0.25:
            set_at_random(model, dice, keep)
        done = model.refresh(full=dice.random() < 0.1)
        after = assert_exact(shop)
        assert (done.added, done.updated, done.deleted) == net_change(before, after)
        before = after
    assert model.verify() == []


def test_an_item_that_turns_frequent_keeps_its_history(mined, shop):
    model = mined("a a b", min_support=0.5)
    shop.execute("INSERT INTO sales VALUES (4, 'b'), (5, 'b'), (6, 'c')")
    model.refresh()
    assert shop.execute("SELECT items, count FROM incdb.frequent_itemsets").fetchall() == [(["b"], 3)]


def test_a_delete_can_bring_in_a_set_of_unchanged_baskets(mined, shop):
    model = mined("ab c d", min_support=0.5)
    shop.execute("DELETE FROM sales WHERE item = 'd'")
    model.refresh()
    assert_exact(shop)
    assert shop.execute("SELECT count FROM incdb.frequent_itemsets WHERE items = '{a,b}'").fetchall() == [
        (1,)
    ]


def test_two_workers_can_take_turns(mined, shop, url):
    first = mined("ab bc")
    with incdb.connect(url) as second:
        for basket, worker in enumerate([second, first, first, second, first], 3):
            shop.execute("INSERT INTO sales VALUES (%s, 'a'), (%s, 'c')", (basket, basket - 2))
            worker.refresh()
            assert_exact(shop)


def test_a_tid_survives_an_update(mined, shop):
    model = mined("ab bc")
    shop.execute("UPDATE sales SET item = 'z' WHERE basket = 1")
    model.refresh()
    assert shop.execute("SELECT tid, items FROM incdb.baskets WHERE basket = '1'").fetchall() == [(1, ["z"])]


def test_a_refresh_writes_only_the_itemsets_that_changed(mined, shop, monkeypatch):
    monkeypatch.setattr(itemsets, "BLOCK_SLOTS", 1)
    model = mined("abc abc de")
    versions = """
        SELECT array_to_string(items, ''), tally.xmin::text FROM incdb.itemset JOIN incdb.tally USING (block)
    """
    before = set(shop.execute(versions))
    shop.execute("DELETE FROM sales WHERE basket = 1 AND item = 'c'")
    model.refresh()
    assert {items for items, _ in before - set(shop.execute(versions))} == {"c", "ac", "bc", "abc"}


@pytest.mark.repairs
def test_colliding_keys_are_noticed_and_replaced(mined, shop, monkeypatch, caplog):
    model = mined("ab ab c")
    learn = update.Vocabulary.learn

    def learn_badly(vocabulary, db, seed):
        learn(vocabulary, db, seed)
        if seed == 0:
            vocabulary._hashes[vocabulary.find(b"d")] = vocabulary._hashes[0]

    monkeypatch.setattr(update.Vocabulary, "learn", learn_badly)
    shop.execute("INSERT INTO sales VALUES (4, 'd'), (4, 'c')")
    assert model.refresh().added == 1
    assert "two itemsets have one key" in caplog.text
    assert_exact(shop)


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM incdb.itemset WHERE items = '{a,b}'",
        "UPDATE incdb.tally SET counts = array_fill(9, '{32}')",
        "UPDATE incdb.item_tids SET tids = '{2,77}'",
        "DELETE FROM incdb.tid_array",
        "DELETE FROM incdb.item WHERE code = 'a'",
        "UPDATE incdb.basket SET items = '{2,2,-5,2000000000}'",
        "DELETE FROM incdb.basket WHERE tid = 2",
    ],
)
def test_a_full_refresh_mends_a_damaged_model(mined, shop, damage):
    model = mined("abc ab c")
    shop.execute(damage)
    model.refresh(full=True)
    assert_exact(shop)


def test_an_empty_source_is_an_empty_model(mined, shop):
    model = mined("", min_support=0.5)
    assert assert_exact(shop) == {}
    shop.execute("INSERT INTO sales VALUES (1, 'a'), (1, ''), (2, NULL), (NULL, 'b')")
    model.refresh()
    assert assert_exact(shop) == {"1": {"a", ""}}
    shop.execute("DELETE FROM sales")
    model.refresh()
    assert assert_exact(shop) == {}


@pytest.mark.parametrize("reader", [False, True])
def test_a_first_build_ends_with_all_its_indexes_and_waits_for_no_reader(
    shop, url, model, monkeypatch, reader
):
    indexes = "SELECT indexdef FROM pg_indexes WHERE schemaname = 'incdb' ORDER BY 1"
    create_sales(shop, "abc ab c")
    with attach.attached(model.db, Storage(), "sales", "basket", "item", {}):
        pass
    before = shop.execute(indexes).fetchall()
    monkeypatch.setattr(update, "BULK_LINES", 0)
    with psycopg.connect(url) as other:
        if reader:
            other.execute("SELECT FROM incdb.frequent_itemsets")
        model.refresh()
    assert shop.execute(indexes).fetchall() == before
    assert_exact(shop)


def test_items_too_long_for_an_index_are_counted_and_kept_apart(mined, shop):
    model = mined("a")
    long = "".join(hashlib.sha256(bytes([n])).hexdigest() for n in range(100))
    shop.execute("INSERT INTO sales VALUES (1, %(l)s), (2, %(l)s), (2, %(l)s || 'x')", {"l": long})
    model.refresh()
    singles = shop.execute("SELECT left(items[1], 200), count FROM incdb.frequent_itemsets WHERE length = 1")
    assert sorted(singles) == [(long[:200], 1), (long[:200], 2), ("a", 1)]
    assert model.verify() == []


def test_baskets_left_out_for_their_size_do_not_count_as_dead_tids(mined, shop, monkeypatch):
    monkeypatch.setattr(update, "SPARE_TIDS", 0)
    model = mined("ab " + "abc " * 8 + "ab ab", max_basket_size=2)
    shop.execute("DELETE FROM sales WHERE basket = 1")
    model.refresh()
    assert shop.execute("SELECT tid FROM incdb.baskets ORDER BY 1").fetchall() == [(10,), (11,)]
    shop.execute("DELETE FROM sales WHERE basket < 9")
    model.refresh()
    assert shop.execute("SELECT tid FROM incdb.baskets ORDER BY 1").fetchall() == [(2,), (3,)]
    assert model.verify() == []


SLOW_NUMBA = """
import sys, threading, time

class Watcher:
    def find_spec(self, name, *_):
        if name in ("numba", "numba.core", "incdb.refresh.update", "incdb.store.baskets"):
            importers.add(threading.get_ident())
            time.sleep(0.3 * (name == "numba"))

importers = set()
sys.meta_path.insert(0, Watcher())
import incdb
print(incdb.connect(sys.argv[1]).refresh().added, len(importers) == 1)
"""


def test_a_new_process_imports_numba_from_one_thread_at_a_time(mined, shop, url):
    mined("ab")
    shop.execute("INSERT INTO sales VALUES (2, 'a')")
    done = subprocess.run(
        [sys.executable, "-c", SLOW_NUMBA, url], capture_output=True, text=True, timeout=120
    )
    assert done.stdout.split() == ["1", "True"], done.stderr
