"""One odd row, an odd zone or the order of the keys does not spoil an answer."""

import string
from datetime import date

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

import incdb
from tests.planted import plain_reader, plant
from tests.query.test_refusals import lower_limit
from tests.questions import random_text, select

SIXTY_DAYS = """
    CREATE TABLE sales AS
    SELECT n AS basket, item, timestamptz '2024-06-01 12:00Z' + n / 10 * interval '1 day' AS at,
        'N' AS store
    FROM generate_series(0, 599) AS n,
        unnest(ARRAY['bag', CASE WHEN n >= 320 AND n % 3 = 0 THEN 'sun' END]) AS item
    WHERE item IS NOT NULL
"""


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Asia/Tokyo"])
def test_a_sale_that_is_years_from_all_others_counts_but_has_no_say_in_periods(
    url, shop, cli, tmp_path, zone
):
    shop.execute(SIXTY_DAYS)
    with incdb.connect(make_conninfo(url, options=f"-c TimeZone={zone}")) as model:
        model.attach("sales", "basket", "item", time="at", group="store")

        def periods():
            return model.sales_period(), model.trend("bag"), model.rising(), model.groups()[0][2:]

        before = periods()
        assert [row.item for row in model.rising()] == ["sun"]
        odd = [
            "9999-12-31",
            "20250-03-01",
            "0001-01-01",
            "2205-01-01",
            "1970-01-01",
            "infinity",
            "0044-03-15 BC",
        ]
        for key, day in enumerate(odd, 1000):
            shop.execute("INSERT INTO sales VALUES (%s, 'bag', %s, 'N')", [key, day])
        model.refresh()
        assert model.count_of("bag") == 600 + len(odd)
        assert periods() == before
    for command in (["rules"], ["trend", "bag"], ["groups"], ["report", tmp_path / "shop.html"]):
        assert cli(*command).code == 0


def test_a_shop_that_was_closed_for_years_keeps_both_its_eras(shop, model):
    shop.execute(f"{SIXTY_DAYS}; UPDATE sales SET at = at - interval '5 years' WHERE basket < 100")
    model.attach("sales", "basket", "item", time="at")
    assert model.sales_period().first_day == date(2019, 6, 1)


def test_a_zone_whose_name_is_also_an_abbreviation_keeps_its_summer(url, shop):
    shop.execute("CREATE TABLE sales AS SELECT 1 AS basket, 'a' AS item, date '2024-07-01' AS day")
    with incdb.connect(make_conninfo(url, options="-c TimeZone=CET")) as model:
        model.attach("sales", "basket", "item", time="day")
        assert [row.period for row in model.trend("a", every="day")] == [model.sales_period().last_day]
        assert model.sales_period().last_day == date(2024, 7, 1)
        assert model.segment(since="2024-07-01") == ["1"]


def test_a_pair_that_every_member_buys_is_a_habit_however_the_keys_sort(shop, model):
    shop.execute("""
        CREATE TABLE sales AS SELECT member, trip, item
        FROM generate_series(1, 100) AS member, generate_series(1, 120) AS trip,
            unnest(CASE WHEN trip <= 60 THEN '{a,b}' ELSE ARRAY['x' || trip % 7, 'y' || member % 5] END)
                AS item
    """)
    model.attach("sales", "member,trip", "item", customer="member")
    assert (["a"], ["b"]) in [rule[:2] for rule in model.best_rules()]


def test_ties_among_many_items_are_broken_before_they_are_listed(shop, model):
    shop.execute("""
        CREATE TABLE sales AS SELECT basket, 'p' || item AS item
        FROM generate_series(1, 3) AS basket, generate_series(1000, 1399) AS item
        UNION ALL SELECT basket, 'x' FROM generate_series(4, 300) AS basket
    """)
    model.attach("sales", "basket", "item", min_count=4)
    shop.execute("SET temp_file_limit = '1MB'")
    lists = shop.execute(
        "SELECT item, array_agg(companion ORDER BY rank) FROM incdb.companions(top => 2) GROUP BY 1"
    )
    lists = dict(lists.fetchall())
    assert len(lists) == 400
    assert lists["p1001"] == ["p1000", "p1002"] == [row.companion for row in model.companions("p1001", 2)]


def test_several_consequents_share_the_limits_of_one_question(mined, shop):
    model = mined(random_text(2, 200, "abcdeFGhij"), min_count=150)
    each = max(len(model.itemsets(min_count=1, containing=item)) for item in "abc")
    for function, limit, word in (
        ("_most_itemsets(q incdb.question)", each, "itemsets"),
        ("_most_steps()", 3000, "steps"),
    ):
        lower_limit(shop, function, limit)
        assert model.rules(min_count=1, consequent="a", max_length=3)
        with pytest.raises(incdb.LimitError, match=f"{word}.*Name fewer consequents"):
            model.rules(min_count=1, consequent=[*"abcde"])
        lower_limit(shop, function, 10**6)


def test_a_readers_own_function_sees_no_single_basket_of_categories(model, shop, role):
    categories = {item: (item.upper(), "all") for item in string.ascii_lowercase}
    plant(model, shop, "ab ab pq", categories, min_count=2)
    shop.execute("UPDATE incdb.level SET floors = '{1}', stored_floors = '{1}' WHERE level > 0")
    with plain_reader(model, role) as reader:
        assert select(reader, "SELECT _in_place()") == [(False,)]
        assert len(select(reader, "TABLE rules")) == 2
    assert select(model, "SELECT _in_place()") == [(True,)]


def test_a_server_whose_workers_ignore_set_role_is_refused_by_name(mined, shop):
    mined("a")
    for version in (140014, 150009, 160005, 170001, 180000):
        assert shop.execute("SELECT incdb._check_server(%s)", [version]).fetchall() == [(True,)]
    for version, remedy in ((140013, "14.14"), (150008, "15.9"), (160004, "16.5"), (170000, "17.1")):
        with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match=f"server to {remedy} or later"):
            shop.execute("SELECT incdb._check_server(%s)", [version])
