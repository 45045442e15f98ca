"""Baskets that leave the model for their age or their size."""

from psycopg.conninfo import make_conninfo

import incdb
from tests.shops import assert_exact, baskets, follows, until


def test_baskets_age_row_by_row_with_no_write(shop, model):
    shop.execute("CREATE TABLE sales (basket int, item text, sold timestamptz)")
    model.attach("sales", basket="basket", item="item", time="sold", window="90 days")
    lines = "SELECT basket, item FROM sales, incdb.status WHERE sold > knowledge_date - interval '90 days'"
    follows(
        model, shop, "INSERT INTO sales VALUES (1, 'a', now()), (2, 'a', now()), (3, 'b', 'infinity')", lines
    )
    follows(
        model, shop, "INSERT INTO sales VALUES (4, 'old', now() - interval '91 days'), (4, 'a', NULL)", lines
    )
    nearly_out = """
        UPDATE sales SET sold = now() - interval '90 days' + interval '0.5 s' WHERE basket = 2;
        INSERT INTO sales SELECT 1, 'late', sold FROM sales WHERE basket = 2
    """
    follows(model, shop, nearly_out, lines)
    until(shop, "SELECT FROM sales WHERE basket = 2 AND sold < now() - interval '90 days'")
    follows(model, shop, "", lines)
    assert baskets(shop) == {"1": {"a"}, "3": {"b"}}
    clock_was_ahead = "UPDATE incdb.model SET knowledge_date = now() + interval '1 hour'"
    follows(model, shop, clock_was_ahead, lines, because="window moved back")


def test_times_without_a_zone_are_read_in_the_zone_that_attached(url, shop):
    shop.execute("""
        CREATE TABLE sales (basket int, item text, sold timestamp);
        INSERT INTO sales SELECT n, 'a', now() AT TIME ZONE 'Asia/Tokyo' - n * interval '1 hour'
        FROM generate_series(1, 30) AS n
    """)
    with incdb.connect(make_conninfo(url, options="-c TimeZone=Asia/Tokyo")) as model:
        assert model.attach("sales", "basket", "item", time="sold", window="5 hours 30 minutes").baskets == 5
    with incdb.connect(make_conninfo(url, options="-c TimeZone=America/Lima")) as model:
        assert model.refresh(full=True).baskets == 5


def test_large_baskets_leave_and_come_back(shop, mined):
    model = mined("abc ab", max_basket_size=2)
    assert baskets(shop) == {"2": {"a", "b"}}
    shop.execute(
        "INSERT INTO sales VALUES (2, 'c'), (1, 'a'); DELETE FROM sales WHERE (basket, item) = (1, 'c')"
    )
    model.refresh()
    assert_exact(shop, "SELECT * FROM sales WHERE basket = 1")
