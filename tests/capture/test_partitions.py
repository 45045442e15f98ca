"""Partitions that come and go."""

import psycopg

from tests.shops import (
    AS_REPLICA,
    PARTITIONED,
    also_on_a_query,
    at_each_read,
    baskets,
    follows,
    health_of,
    in_background,
    until,
)


@also_on_a_query
def test_a_table_that_becomes_a_partition_of_its_successor(shop, mined):
    model = mined("ab a")
    partition = """
        ALTER TABLE sales RENAME TO early;
        CREATE TABLE sales (LIKE early) PARTITION BY RANGE (basket);
        ALTER TABLE sales ATTACH PARTITION early FOR VALUES FROM (1) TO (9);
        CREATE TABLE late PARTITION OF sales DEFAULT
    """
    follows(model, shop, partition, because="replaced")
    assert follows(model, shop, "INSERT INTO sales VALUES (3, 'c'), (30, 'c')").added == 2
    assert "Create one on public.sales (basket)" in health_of(model).warnings[0]
    model.detach()
    assert (
        shop.execute(
            "SELECT FROM pg_trigger UNION SELECT FROM pg_indexes WHERE schemaname = 'public'"
        ).rowcount
        == 0
    )


@also_on_a_query
def test_a_partition_that_is_half_detached_is_gone(url, shop, model, source):
    shop.execute(PARTITIONED)
    model.attach(source, basket="basket", item="item")
    with psycopg.connect(url) as reader, psycopg.connect(url, autocommit=True) as migration:
        reader.execute("TABLE sales")
        detaching = in_background(migration.execute, "ALTER TABLE sales DETACH PARTITION one CONCURRENTLY")
        until(shop, "SELECT FROM pg_inherits WHERE inhdetachpending")
        while not detaching.done():
            migration.cancel_safe()
    assert follows(model, shop, "ALTER TABLE sales DISABLE TRIGGER USER", because="public.one").deleted == 1
    follows(model, shop, "ALTER TABLE sales DETACH PARTITION one FINALIZE; INSERT INTO two VALUES (2, 'd')")


@also_on_a_query
def test_partitions_come_and_go(shop, model, source):
    shop.execute(PARTITIONED)
    model.attach(source, basket="basket", item="item")
    follows(model, shop, "INSERT INTO two VALUES (2, 'd'); UPDATE sales SET basket = 1 WHERE item = 'c'")
    assert follows(model, shop, "CREATE TABLE three PARTITION OF sales FOR VALUES FROM (3) TO (4)").added == 0
    follows(model, shop, f"{AS_REPLICA}; INSERT INTO three VALUES (3, 'a')")
    follows(
        model,
        shop,
        "CREATE TABLE four PARTITION OF sales FOR VALUES FROM (4) TO (5); INSERT INTO four VALUES (4, 'e')",
    )
    filled = """
        CREATE TABLE five AS SELECT 'f' AS item, 5 AS basket;
        ALTER TABLE sales ATTACH PARTITION five FOR VALUES FROM (5) TO (6)
    """
    assert follows(model, shop, filled).added == 1
    follows(model, shop, "UPDATE five SET item = 'g'")
    follows(model, shop, "TRUNCATE three", because="public.three was truncated")
    follows(model, shop, "ALTER TABLE four DISABLE TRIGGER USER; DELETE FROM four", because="disabled")
    follows(model, shop, "INSERT INTO four VALUES (4, 'h')")
    follows(model, shop, "ALTER TABLE sales DETACH PARTITION five CONCURRENTLY", because="public.five")
    follows(model, shop, "DROP TABLE one", because="partition public.one was detached, dropped")
    assert baskets(shop) == {"2": {"a", "d"}, "4": {"h"}}


def test_the_tables_owner_can_add_partitions_to_anothers_model(shop, model, role):
    owner = role("owner")
    shop.execute(PARTITIONED)
    model.attach("sales", basket="basket", item="item")
    shop.execute(f"ALTER TABLE sales OWNER TO {owner.name}; GRANT CREATE ON SCHEMA public TO {owner.name}")
    with psycopg.connect(owner.url, autocommit=True) as own:
        own.execute("CREATE TABLE rest PARTITION OF sales DEFAULT; INSERT INTO rest VALUES (9, 'a')")
    assert follows(model, shop, "").added == 1


@also_on_a_query
def test_a_partition_attached_during_a_turn_is_not_half_read(shop, model, source):
    shop.execute(f"{PARTITIONED}; CREATE TABLE rest AS SELECT 3 AS basket, 'e' AS item")
    model.attach(source, basket="basket", item="item")
    attach = "ALTER TABLE sales ATTACH PARTITION rest FOR VALUES FROM (3) TO (4)"
    with at_each_read(lambda number: number == 0 and shop.execute(attach)) as reads:
        assert model.refresh(full=True).added == 1
    assert len(reads) == 2
    follows(model, shop, "")
