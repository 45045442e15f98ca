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
