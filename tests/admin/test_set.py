"""`set` changes the source options in place."""

import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

import incdb


@pytest.fixture
def priced(shop, model):
    shop.execute(
        "CREATE TABLE sales (basket int, item text, price numeric, label text);"
        " CREATE INDEX ON sales (basket);"
        " INSERT INTO sales VALUES (1, 'a', 1, 'Apple'), (1, 'b', 2, 'Bun'), (2, 'a', 4, 'Apple'),"
        " (2, 'b', 8, 'Bun'), (2, 'c', 0, 'Cup')"
    )
    model.attach("sales", "basket", "item", min_count=1)
    return model


def wait_for_a_lock(shop, table):
    query = "SELECT FROM pg_locks WHERE relation = %s::regclass AND NOT granted"
    while not shop.execute(query, [table]).rowcount:
        time.sleep(0.01)


def test_options_come_and_go_and_views_and_grants_stay(shop, priced, role, cli):
    reader, worker = role("reader"), role("worker")
    priced.grant(reader.name)
    priced.grant(worker.name, worker=True)
    shop.execute("CREATE VIEW pairs AS SELECT value FROM incdb.frequent_itemsets WHERE items = '{a,b}'")

    assert cli("set", "--value", "price", "--where", "item <> 'c'", "--max-length", 2).code == 0
    assert shop.execute("TABLE pairs").fetchall() == [(15,)]
    with incdb.connect(reader.url) as reading, incdb.connect(worker.url) as working:
        assert (reading.count_of(["c"]), reading.status().max_length) == (0, 2)
        with pytest.raises(incdb.Error, match="Only the model's owner"):
            working.set(where="none")
        shop.execute("UPDATE sales SET price = 9 WHERE price = 8")
        done = working.refresh()
        assert (done.updated, done.reason) == (1, None)

    priced.set(value="none", where="none")
    assert (shop.execute("TABLE pairs").fetchall(), priced.count_of(["c"])) == ([(None,)], 1)
    shop.execute("UPDATE sales SET price = 0")
    assert (priced.status().pending, priced.verify()) == (0, [])

    history = shop.execute("TABLE incdb.refreshes").fetchall()
    priced.set(names="sales(item, label)", where="none")
    assert priced.names(["a"]) == ["Apple"]
    priced.set(names="none")
    assert priced.names(["a"]) == ["a"]
    assert shop.execute("TABLE incdb.refreshes").fetchall() == history


def test_a_failure_changes_nothing_and_a_renamed_column_can_be_named_again(shop, priced):
    priced.set(value="price")
    for options, complaint in (
        ({"value": "1 / price", "categories": "sales(item, label)"}, "division by zero"),
        ({"quantity": "label", "value": "none"}, "--quantity needs a number"),
        ({"window": "1 day"}, "--window needs --time"),
    ):
        with pytest.raises(incdb.Error, match=complaint):
            priced.set(**options)
    assert shop.execute("SELECT FROM pg_trigger WHERE tgrelid = 'sales'::regclass").rowcount == 2
    shop.execute("UPDATE sales SET price = 9 WHERE price = 8")
    priced.refresh()
    assert priced.value_of(["b"]) == 11

    shop.execute("ALTER TABLE sales RENAME price TO paid")
    with pytest.raises(incdb.Error, match="was renamed or dropped"):
        priced.refresh()
    priced.set(value="paid * 2")
    assert (priced.value_of(["b"]), priced.verify()) == (22, [])


def test_during_the_rebuild_sales_readers_and_workers_lose_nothing(url, shop, priced):
    with (
        ThreadPoolExecutor(2) as threads,
        incdb.connect(url) as idle,
        incdb.connect(url) as queued,
        psycopg.connect(url) as blocker,
    ):
        idle.refresh()
        blocker.execute("LOCK TABLE incdb.tally IN SHARE MODE")
        setting = threads.submit(priced.set, value="price", max_basket_size=2)
        wait_for_a_lock(shop, "incdb.tally")
        shop.execute("UPDATE sales SET price = 3 WHERE price = 2")
        assert idle.count_of(["c"]) == 1
        refreshing = threads.submit(queued.refresh)
        wait_for_a_lock(shop, "incdb.turn")
        blocker.rollback()
        setting.result()
        assert (refreshing.result().reason, priced.value_of(["b"])) == (None, 3)

        # No trigger changes with this option.
        idle.refresh()
        priced.set(max_basket_size=3)
        shop.execute("INSERT INTO sales VALUES (1, 'c', 1)")
        idle.refresh()
        assert (priced.count_of(["c"]), priced.verify()) == (2, [])
