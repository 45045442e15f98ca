"""Value, customers, segments, trends and next purchases, against brute force over the source's lines."""

import math
import random
from collections import Counter, defaultdict
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import partial
from itertools import pairwise
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
from psycopg.conninfo import make_conninfo

import incdb

# On 5 November 2023 its clocks went back from 01:00 to 00:00, so that day's first hour came twice.
ZONE = ZoneInfo("America/Havana")
MIDNIGHT = datetime(2023, 11, 5, 4, tzinfo=UTC)
AISLES = {"a": "x", "b": "x", "c": "y", "d": "z"}
ITEMSETS = ["a", "e", "ab", "cde", "abcde", "aq"]
OPTIONS = {"value": "amount", "quantity": "quantity", "customer": "customer", "time": "at", "group": "store"}
TABLE = """
    CREATE TABLE sales (
        basket int, item text, quantity int, amount numeric, customer int, at timestamptz, store text
    )
"""


def sell(shop, dice, keys):
    """Few customers and few distinct times, so that the key often decides which basket comes next."""
    lines = []
    for key in keys:
        at = MIDNIGHT + timedelta(days=dice.choice([-40, -6, 0, 0, 1, 30]), minutes=dice.choice([-1, 0, 70]))
        facts = dice.choice([1, 2, 3, 4, None]), dice.choice([at] * 9 + [None]), dice.choice(["N", "S", None])
        for item in dice.choices("aaabbcde", k=dice.randint(1, 6)):
            quantity = dice.choice([1, 1, 2, -1])
            lines.append((key, item, quantity, quantity * Decimal(dice.randint(1, 999)) / 100, *facts))
    shop.cursor().executemany("INSERT INTO sales VALUES (%s, %s, %s, %s, %s, %s, %s)", lines)


def baskets_of(shop, level=None):
    """What the model should hold, in the order of the keys."""
    by_key = defaultdict(list)
    for key, *line in shop.execute("SELECT * FROM sales ORDER BY basket"):
        by_key[key].append(line)
    for key, lines in by_key.items():
        quantities, amounts = Counter(), Counter()
        for item, quantity, *_ in lines:
            quantities[item] += quantity
        for item, _, amount, *_ in lines:
            if quantities[item] > 0:
                amounts[AISLES.get(item) if level else item] += amount
        customer, at, store = (
            min(filter(None, facts), default=None) for facts in list(zip(*lines, strict=True))[3:]
        )
        if amounts:
            amounts.pop(None, None)
            day = at and at.astimezone(ZONE).date()
            yield SimpleNamespace(key=key, amounts=amounts, customer=customer, at=at, day=day, store=store)


def holding(baskets, items):
    return [basket for basket in baskets if basket.amounts.keys() >= set(items)]


def figures(baskets, left, right):
    n, a, c, k = (len(holding(baskets, items)) for items in ("", left, right, left + right))
    return n, k, a, k / a if a and right else None, k * n / (a * c) if a * c and right else None, k / n


def period_of(day, every):
    return {"day": day, "week": day - timedelta(day.weekday()), "month": day.replace(day=1)}[every]


def followers(baskets, items):
    trips = sorted((b for b in baskets if b.customer and b.at), key=lambda b: (b.customer, b.at, b.key))
    following = [
        then for first, then in pairwise(trips) if first.customer == then.customer and holding([first], items)
    ]
    everyone = sum(bool(basket.amounts) for basket in baskets)
    return {
        item: pytest.approx(
            (count, share := count / len(following), share * everyone / len(holding(baskets, item)))
        )
        for item, count in Counter(item for basket in following for item in basket.amounts).items()
    }


def check_items(model, baskets, itemsets, level=None):
    for items in itemsets:
        found = holding(baskets, items)
        assert model.value_of(list(items), level) == sum(b.amounts[item] for b in found for item in items)
        assert model.customers_of(list(items), level) == len({b.customer for b in found} - {None})
        assert {row[0]: row[1:4] for row in model.next_purchases(list(items), 99, level)} == followers(
            baskets, items
        )


def check_slices(model, baskets, rules, level=None):
    for (left, right), every, groups in zip(
        rules, ("day", "week", "month"), (None, ["N"], ["N", "S"]), strict=True
    ):
        periods, stores = defaultdict(list), defaultdict(list)
        for basket in baskets:
            stores[basket.store].append(basket)
            if basket.day and (not groups or basket.store in groups):
                periods[period_of(basket.day, every)].append(basket)
        assert model.trend(list(left), list(right), every, groups, level) == [
            (period, *figures(periods[period], left, right)) for period in sorted(periods)
        ]
        assert sorted(model.by_group(list(left), list(right), level)) == [
            (store, *figures(stores[store], left, right)) for store in "NS"
        ]


def check_whole_shop(model, baskets):
    timed = [basket for basket in baskets if basket.at]
    assert model.sales_period()[:2] == (min(b.at for b in timed), max(b.at for b in timed))
    assert {row.name: row.baskets for row in model.groups()} == Counter(b.store for b in baskets if b.store)
    late = MIDNIGHT + timedelta(minutes=70)
    for asked, chosen in (
        ({}, baskets),
        ({"groups": "N"}, [b for b in baskets if b.store == "N"]),
        ({"since": "2023-11-05"}, [b for b in timed if b.at >= MIDNIGHT]),
        (
            {"until": date(2023, 11, 5), "groups": ["S", "?"]},
            [b for b in timed if b.at < MIDNIGHT and b.store == "S"],
        ),
        ({"since": MIDNIGHT, "until": late}, [b for b in timed if MIDNIGHT <= b.at < late]),
    ):
        assert sorted(map(int, model.segment(**asked))) == [basket.key for basket in chosen]
        assert model.customers_of("a", **asked) == len({b.customer for b in holding(chosen, "a")} - {None})

    def select(query):
        with model.snapshot():
            return model.db.execute(query).fetchall()

    by_day = Counter((item, b.day) for b in timed for item in b.amounts)
    assert {(r.item, r.period): r.count for r in select("SELECT * FROM item_trends('day')")} == by_day
    by_store = Counter((item, b.store) for b in baskets if b.store for item in b.amounts)
    assert {(r.item, r.group_name): r.count for r in select("SELECT * FROM item_groups()")} == by_store
    assert select("SELECT * FROM all_next_purchases(9) ORDER BY item, rank") == [
        (item, rank, *row)
        for item in "abcde"
        for rank, row in enumerate((row for row in model.next_purchases(item) if row.count > 1), 1)
    ]


@pytest.mark.parametrize(("seed", "storage"), [(1, {}), (2, {"keep": "closed", "min_count": 6})])
def test_every_answer_equals_brute_force_as_the_sales_change(url, shop, seed, storage):
    dice = random.Random(seed)
    shop.execute(f"{TABLE}; CREATE TABLE aisles (item text, aisle text)")
    shop.cursor().executemany("INSERT INTO aisles VALUES (%s, %s)", AISLES.items())
    sell(shop, dice, range(5, 125, 2))
    with incdb.connect(make_conninfo(url, options=f"-c TimeZone={ZONE.key}")) as model:
        model.attach("sales", "basket", "item", categories="aisles(item,aisle)", **OPTIONS, **storage)
    with incdb.connect(url) as model:
        for turn in range(3):
            baskets, by_aisle = list(baskets_of(shop)), list(baskets_of(shop, "aisle"))
            check_items(model, baskets, ITEMSETS)
            check_items(model, by_aisle, ["x", "yz"], "aisle")
            check_slices(model, baskets, [("a", ""), ("a", "b"), ("cd", "a")])
            check_slices(model, by_aisle, [("x", "y"), ("z", ""), ("xy", "z")], "aisle")
            check_whole_shop(model, baskets)

            sell(
                shop, dice, dice.sample(range(140), 15)
            )  # Late and back-dated baskets, and more lines for old ones.
            for change in (
                "DELETE FROM sales",
                "UPDATE sales SET at = at - interval '9 days'",
                "UPDATE sales SET customer = 2, store = 'S'",
                "UPDATE sales SET amount = amount + 0.01",
                "UPDATE sales SET quantity = -1",
            ):
                shop.execute(f"{change} WHERE basket = ANY (%s)", [dice.sample(range(140), 8 + turn)])
            model.refresh()


@pytest.fixture
def planted(shop, model):
    """Sixty days of ten trips. In the last 28, `sun` sells more and `soup` less. `ink` follows `pen`."""
    shop.execute(TABLE)
    shop.execute("""
        INSERT INTO sales
        SELECT n, item, 1, 2.5, n % 19, date '2024-01-01' + n / 10, 'N'
        FROM generate_series(0, 599) AS n, unnest(ARRAY[
            'bag', CASE WHEN n % 7 > 0 THEN 'milk' END, CASE WHEN n % 23 = 0 THEN 'pen' END,
            CASE WHEN n % 46 = 19 THEN 'ink' END,
            CASE WHEN n % 20 = 0 OR n >= 320 AND n % 3 = 0 THEN 'sun' END,
            CASE WHEN n < 320 AND n % 4 = 0 THEN 'soup' END
        ]) AS item WHERE item IS NOT NULL;
        INSERT INTO sales SELECT 600, unnest('{rare,bag}'::text[]), 1, 4, 1, '2023-01-01', 'lone';
    """)
    model.attach("sales", "basket", "item", **OPTIONS)
    return model


def test_what_is_beyond_chance_comes_first(planted):
    assert [row.item for row in planted.next_purchases("pen", 1)] == ["ink"]
    [sun] = planted.rising()
    before, after = (
        sum(n % 20 == 0 or (n >= 320 and n % 3 == 0) for n in range(at, at + 280)) for at in (40, 320)
    )
    pooled = (before + after) / 560
    z = (after - before) / 280 / math.sqrt(pooled * (1 - pooled) * 2 / 280)
    assert sun == pytest.approx(("sun", before, after, before / 280, after / 280, after / before, z, 19))
    assert planted.rising("2024-02-02", "2030-01-01", ["N"]) == [sun]
    assert [row[:3] for row in planted.rising(falling=True)] == [("soup", 70, 0)]
    assert planted.rising(until="2024-02-02", since="2024-01-20") == planted.rising("2030-01-01") == []
    assert [row.period for row in planted.trend("bag", every="month")] == [
        date(2023, 1, 1),
        date(2024, 1, 1),
        date(2024, 2, 1),
    ]


def test_a_plain_reader_learns_nothing_of_a_single_basket(planted, role):
    reader = role("reader")
    planted.grant(reader.name)
    with incdb.connect(reader.url) as plain:
        assert (planted.value_of(["rare", "bag"]), planted.customers_of(["rare", "bag"])) == (8, 1)
        for items in (["rare", "bag"], ["rare", "milk"]):
            assert (plain.value_of(items), plain.customers_of(items)) == (None, None)
        assert plain.value_of(["pen", "bag"]) == planted.value_of(["pen", "bag"]) == 27 * 5
        assert planted.next_purchases("rare") and not plain.next_purchases("rare")

        assert (
            plain.trend("rare")[0][1:] == plain.by_group("rare")[-1][1:] == (1, None, None, None, None, None)
        )
        days = list(zip(plain.trend("bag", "sun", "day"), planted.trend("bag", "sun", "day"), strict=True))[
            1:
        ]
        assert {0, 1, 3} <= {whole.count for _, whole in days}
        for seen, whole in days:
            assert seen == (
                whole if whole.count > 1 else (*whole[:2], None, whole.antecedent_count, None, None, None)
            )
        with plain.snapshot():
            lists = " UNION ".join(
                f"SELECT item FROM {name}()" for name in ("item_trends", "item_groups", "all_next_purchases")
            )
            assert {row.item for row in plain.db.execute(lists)} == {
                "bag",
                "milk",
                "pen",
                "ink",
                "sun",
                "soup",
            }
        assert (plain.groups(), plain.rising()) == (planted.groups(), planted.rising())
        for question in (plain.segment, partial(plain.customers_of, "bag"), partial(plain.by_group, "bag")):
            with pytest.raises(incdb.Error, match="--baskets"):
                question(since="2024-01-01")


def test_mistakes_name_their_remedy(mined):
    model = mined("ab a")
    for question, remedy in (
        (partial(model.value_of, "a"), "incdb set --value"),
        (partial(model.customers_of, "a"), "incdb set --customer"),
        (partial(model.next_purchases, "a"), "incdb set --customer"),
        (partial(model.trend, "a"), "incdb set --time"),
        (model.rising, "incdb set --time"),
        (partial(model.by_group, "a"), "incdb set --group"),
        (partial(model.segment, groups="N"), "incdb set --group"),
        (partial(model.segment, since="2024-01-01"), "incdb set --time"),
        (partial(model.segment, since="01/02/2024"), "2024-03-31"),
        (partial(model.segment, "SELECT 1", groups="N"), "either"),
        (partial(model.rising, "2024-01-01 12:00"), "whole day"),
    ):
        with pytest.raises(incdb.Error, match=remedy):
            question()
