"""The model's time zone means one thing everywhere, and no sale depends on it."""

import pytest
from psycopg.conninfo import make_conninfo

import incdb


@pytest.mark.parametrize("zone", ["CET", "UTC", "Europe/Rome", "-3", "EST5EDT"])
def test_at_time_zone_gives_back_the_times_that_were_read(url, shop, role, zone):
    shop.execute("CREATE TABLE sales AS SELECT 1 AS basket, 'a' AS item, date '2024-07-01' AS day")
    shop.execute("INSERT INTO sales VALUES (2, 'a', '2024-01-01')")
    reader = role("reader")
    with incdb.connect(make_conninfo(url, options=f"-c TimeZone={zone}")) as model:
        model.attach("sales", "basket", "item", time="day")
        model.grant(reader.name)
    shop.execute(f"GRANT SELECT ON incdb.basket TO {reader.name}; SET ROLE {reader.name}")
    read = shop.execute("SELECT (sold_at AT TIME ZONE incdb._time_zone())::text FROM incdb.basket ORDER BY 1")
    assert read.fetchall() == [("2024-01-01 00:00:00",), ("2024-07-01 00:00:00",)]


# No test may remove a file of the server's, so the zone is renamed wherever the database spells it.
LOSE_ZONE = """
    UPDATE pg_proc SET prosrc = replace(prosrc, 'Asia/Tokyo', 'Asia/Gone'),
        proconfig = replace(proconfig::text, 'Asia/Tokyo', 'Asia/Gone')::text[]
    WHERE pronamespace = 'incdb'::regnamespace AND proname ~ '^log_';
    UPDATE incdb.source SET definition = replace(definition::text, 'Asia/Tokyo', 'Asia/Gone')::jsonb
"""


@pytest.fixture
def in_tokyo(shop, model):
    shop.execute("""
        CREATE TABLE sales AS SELECT timestamptz '2024-07-01Z' AS basket, 'a' AS item;
        CREATE TABLE launches AS SELECT 'a' AS item, date '2020-01-01' AS day
    """)
    model.attach("sales", "basket", "item", time_zone="asia/tokyo", categories="launches(item, day)")
    return model


def test_a_zone_that_leaves_the_server_fails_no_sale_and_status_tells(shop, in_tokyo, role):
    model, reader = in_tokyo, role("reader")
    model.grant(reader.name)
    shop.execute("INSERT INTO sales VALUES ('2024-07-02Z', 'a')")
    assert shop.execute("SELECT basket FROM incdb.changes").fetchall() == [("2024-07-02 09:00:00+09",)]
    shop.execute(LOSE_ZONE)
    shop.execute("INSERT INTO sales VALUES ('2024-07-03Z', 'b'); INSERT INTO launches VALUES ('b', now())")
    assert shop.execute("SELECT count(basket) FROM incdb.changes").fetchone() == (2,)
    with incdb.connect(reader.url) as reading:
        assert (model.status().health, reading.status().health) == ("broken", "broken")
    assert "set --time-zone" in model.status().problem
    for job in (model.refresh, model.verify):
        with pytest.raises(incdb.Error, match=r"Asia/Gone.*set --time-zone"):
            job()
    model.set(time_zone="Asia/Seoul")
    assert (model.status().health, model.status().baskets, model.verify()) == ("ok", 3, [])


def test_upgrade_frees_a_trigger_that_pinned_a_lost_zone(shop, in_tokyo):
    shop.execute("""
        UPDATE pg_proc SET proconfig = replace(proconfig::text, 'GMT', 'Asia/Tokyo')::text[]
        WHERE pronamespace = 'incdb'::regnamespace AND proname ~ '^log_'
    """)
    shop.execute(LOSE_ZONE)
    in_tokyo.upgrade()
    shop.execute("INSERT INTO sales VALUES ('2024-07-03Z', 'b'); INSERT INTO launches VALUES ('b', now())")
    assert (in_tokyo.status().pending, in_tokyo.status().health) == (2, "broken")


def test_set_moves_the_days_to_another_zone(shop, model):
    shop.execute("CREATE TABLE sales AS SELECT 1 AS basket, 'a' AS item, date '2024-07-01' AS day")
    model.attach("sales", "basket", "item", time="day", time_zone="UTC")
    for wrong in ("+02:00", "Mars/Base"):
        with pytest.raises(incdb.UsageError, match="Europe/Rome"):
            model.set(time_zone=wrong)
    model.set(time_zone="Europe/Rome")
    assert shop.execute("SELECT sold_at = '2024-06-30 22:00Z' FROM incdb.basket").fetchall() == [(True,)]
    assert "--time-zone Europe/Rome" in model.status().definition
