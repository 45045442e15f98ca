"""Who waits for whom: sales, migrations and the worker."""

import psycopg
import pytest

import incdb
from tests.shops import also_on_a_query, assert_exact, in_background, sell, until, until_someone_waits


@also_on_a_query
def test_a_refresh_behind_a_truncate_sees_what_replaced_the_rows(url, shop, mined):
    model = mined("ab a")
    sell(shop, "c")
    with psycopg.connect(url) as reload:
        reload.execute("TRUNCATE sales")
        sell(reload, "ad e f")
        refreshing = in_background(model.refresh)
        until_someone_waits(shop)
    assert refreshing.result().baskets == 3
    assert_exact(shop)


@pytest.mark.parametrize("source", ["sold", "(SELECT basket, item FROM sales JOIN till ON id = basket)"])
def test_a_migration_that_locks_in_another_order_is_no_deadlock(url, shop, model, source):
    shop.execute("""
        CREATE TABLE sales (basket int, item text);
        CREATE TABLE till (id int);
        CREATE VIEW sold AS SELECT basket, item FROM sales JOIN till ON id = basket
    """)
    model.attach(source, basket="basket", item="item")
    with psycopg.connect(url) as migration:
        migration.execute("ALTER TABLE till ADD note text")
        refreshing = in_background(model.refresh)
        until_someone_waits(shop, "till")
        migration.execute("ALTER TABLE sales ADD note text")
    assert refreshing.result().reason is None


@pytest.mark.parametrize("job", ["refresh", "detach"])
@also_on_a_query
def test_repairing_and_detaching_let_sales_through_while_they_wait(url, shop, mined, job):
    model = mined("a")
    shop.execute("ALTER TABLE sales DISABLE TRIGGER USER")
    with psycopg.connect(url) as slow:
        sell(slow, "b", first=2)
        waiting = in_background(getattr(model, job))
        until_someone_waits(shop)
        sell(shop, "c", first=3)
        assert not waiting.done()
    waiting.result()
    if job == "refresh":
        assert_exact(shop)


def test_attach_does_not_wait_out_a_slow_autovacuum(own_server):
    server = own_server(
        autovacuum="on",
        autovacuum_naptime=1,
        autovacuum_vacuum_cost_delay=100,
        autovacuum_vacuum_cost_limit=1,
        deadlock_timeout=100,
    )
    with psycopg.connect(server.url, autocommit=True) as shop:
        shop.execute("CREATE TABLE sales AS SELECT 1 AS basket, NULL AS item FROM generate_series(1, 300000)")
    with psycopg.connect(server.url, autocommit=True) as shop, incdb.connect(server.url) as model:
        until(shop, "SELECT FROM pg_locks WHERE relation = 'sales'::regclass")
        assert model.attach("sales", basket="basket", item="item").baskets == 0
