"""Every list that incdb chooses, against the test of evidence by brute force, while the sales change."""

import random
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import combinations, pairwise
from math import comb

import pandas
import pytest
from psycopg.conninfo import make_conninfo

import incdb
from tests import evidence
from tests.evidence import customers, holding
from tests.planted import plain_reader
from tests.query.test_analysis import AISLES, OPTIONS, TABLE, ZONE, baskets_of

ITEMS = "abcdefghijklmnopqrstuvwx"
MIDDLE = date(2024, 2, 2)


def sell(shop, dice, keys):
    """a and b go together; c and d only in the north; e and f only of late; g and h for one household."""
    lines = []
    for key in keys:
        at = datetime(2024, 1, 5, 17, tzinfo=UTC) + timedelta(
            days=dice.randrange(56), minutes=dice.randrange(99)
        )
        customer, store = dice.choice([None, *range(1, 9)]) and dice.randint(1, 150), dice.choice("NNSSS")
        items = set(dice.sample(ITEMS, dice.choice([1, 1, 2, 2, 3, 4, 7])))
        for pair, chance in ("ab", 0.1), ("cd", 0.25 * (store == "N")), ("ef", 0.2 * (at.date() >= MIDDLE)):
            items |= set(pair) if dice.random() < chance else set()
        if dice.random() < 0.06:
            items, customer = {"g", "h"}, 1
        sign = -1 if dice.random() < 0.05 else 1
        for item in sorted(items):
            quantity = sign * dice.choice([1] * 19 + [-1])
            lines.append(
                (key, item, quantity, quantity * Decimal(dice.randint(1, 999)) / 100, customer, at, store)
            )
    with shop.cursor().copy("COPY sales FROM STDIN") as copy:
        for line in lines:
            copy.write_row(line)


def adjusted_lift(baskets, one, other):
    sides = holding(baskets, [one]), holding(baskets, [other])
    return len(holding(baskets, [one, other])) / evidence.expected(baskets, *sides)


def check_best_rules(model, baskets, **segment):
    expected = []
    for pair in combinations(ITEMS, 2):
        if evidence.is_real_pair(baskets, *pair, comb(len(ITEMS), 2)):
            both, lift = holding(baskets, pair), adjusted_lift(baskets, *pair)
            value = float(sum(basket.amounts[item] for basket in both for item in pair))
            expected.append((value * (1 - 1 / lift), *pair, len(both), lift, customers(both)))
    found = model.best_rules(**segment)
    assert [
        (
            rule.excess,
            *sorted(rule.antecedent + rule.consequent),
            rule.count,
            rule.adjusted_lift,
            rule.customers,
        )
        for rule in found
    ] == [pytest.approx(row) for row in sorted(expected, reverse=True)]
    assert model.best_rules(1, **segment) == found[:1]
    return {"".join(row[1:3]) for row in expected}


def check_companions(model, baskets, **segment):
    rows = model.companions(**segment)
    for row in (row for row in rows if not row.via):
        both = holding(baskets, [row.item, row.companion])
        assert (row.count, row.customers) == (len(both), customers(both))
        assert row.adjusted_lift == pytest.approx(adjusted_lift(baskets, row.item, row.companion))
    assert {(row.item, row.companion) for row in rows if not row.weak} == {
        (one, other)
        for one in ITEMS
        for other in ITEMS
        if one != other and evidence.is_real_pair(baskets, one, other, len(ITEMS))
    }
    assert all(first.item != then.item or first.weak <= then.weak for first, then in pairwise(rows))
    assert model.companions("a", 2, **segment) == [row for row in rows if row.item == "a"][:2]


def check_next_purchases(model, baskets):
    trips = sorted((b for b in baskets if b.customer), key=lambda b: (b.customer, b.at, b.key))
    following = [b for a, b in pairwise(trips) if a.customer == b.customer and "g" in a.amounts]
    sizes, own = evidence.by_band(baskets), evidence.by_band(following)
    for row in model.next_purchases("g", 99):
        found, alone = holding(following, row.item), evidence.by_band(holding(baskets, row.item))
        chance = sum(own[s] * alone[s] / sizes[s] for s in own), len(following) * alone.total() / len(baskets)
        passes = evidence.beyond_chance(len(found), *chance, len(ITEMS)) and evidence.enough_customers(found)
        assert (row.count, row.customers, row.weak) == (len(found), customers(found), not passes)


def check_differences(model, baskets):
    def apart(part, rest, parts):
        singles = [[item] for item in ITEMS if evidence.stands_out(part, rest, item, parts * len(ITEMS))]
        pairs = [
            [*pair]
            for pair in combinations(ITEMS, 2)
            if evidence.stands_out(part, rest, pair, parts * comb(len(ITEMS), 2))
            and evidence.is_real_pair(part, *pair, len(ITEMS))
        ]
        return sorted(
            (items, len(holding(part, items)), len(holding(rest, items)), customers(holding(part, items)))
            for items in singles + pairs
        )

    north, south = ([basket for basket in baskets if basket.store == store] for store in "NS")
    found = model.group_differences("N")
    assert sorted((r.items, r.count, r.rest_count, r.customers) for r in found) == apart(north, south, 2)
    assert [row.items for row in found][2:] == [["c", "d"]]

    before, after = (
        [basket for basket in baskets if (basket.day < MIDDLE) == side] for side in (True, False)
    )
    rose = [([r.item], r.count_after, r.count_before, r.customers) for r in model.rising(MIDDLE)]
    rose += [(r.items, r.count_after, r.count_before, r.customers) for r in model.rising_pairs(MIDDLE)]
    assert sorted(rose) == apart(after, before, 1)
    assert rose[-1][0] == ["e", "f"]
    keys = [[basket.key for basket in side] for side in (after, before)]
    [fell] = model.compare_pairs(*keys)
    assert (fell.items, fell.count_before, fell.count_after, fell.customers) == rose[-1]


def check_range(model, shop, baskets, everyone, where="true", **segment):
    net = dict(shop.execute(f"SELECT item, sum(amount) FROM sales WHERE {where} GROUP BY item").fetchall())
    stand_ins = {item: [r.substitute for r in model.substitutes_by_item() if r.item == item] for item in "ab"}
    expected = []
    for item, others in stand_ins.items():
        own = holding(baskets, item)
        safe = {basket.customer for other in others for basket in holding(everyone, other)} - {None}
        at_risk = sum(basket.amounts[item] for basket in own if basket.customer not in safe)
        whole = float(sum(sum(basket.amounts.values()) for basket in own)) / len(own)
        alone = sum(len(basket.amounts) == 1 for basket in own) / len(own)
        figures = net[item], pytest.approx(whole), pytest.approx(alone)
        expected.append((item, len(own), customers(own), *figures, others[0], at_risk))
    assert model.range_review("x", **segment) == sorted(expected, key=lambda row: row[-1])
    return net


@pytest.mark.parametrize(("seed", "storage"), [(1, {}), (2, {"keep": "closed", "min_count": 6})])
def test_every_list_equals_brute_force_as_the_sales_change(url, shop, seed, storage):
    dice = random.Random(seed)
    shop.execute(f"{TABLE}; CREATE TABLE aisles (item text, aisle text)")
    shop.cursor().executemany("INSERT INTO aisles VALUES (%s, %s)", AISLES.items())
    sell(shop, dice, range(1000))
    with incdb.connect(make_conninfo(url, options=f"-c TimeZone={ZONE.key}")) as model:
        model.attach("sales", "basket", "item", categories="aisles(item,aisle)", **OPTIONS, **storage)
        for turn, changed in enumerate((300, 10), 1):
            sell(shop, dice, range(1000 * turn, 1000 * turn + changed))
            for change in (
                "DELETE FROM sales",
                "UPDATE sales SET quantity = -quantity",
                "UPDATE sales SET item = 'x'",
            ):
                shop.execute(f"{change} WHERE basket = ANY (%s)", [dice.sample(range(1000), changed // 8)])
            model.refresh()
        baskets = list(baskets_of(shop))
        north = [basket for basket in baskets if basket.store == "N"]
        late = [basket for basket in baskets if basket.day >= MIDDLE]

        assert {"ab", "cd", "ef"} == check_best_rules(model, baskets)
        assert "cd" in check_best_rules(model, north, groups="N")
        assert "ef" in check_best_rules(model, late, since=MIDDLE)
        check_companions(model, baskets)
        check_companions(model, north, groups="N")
        check_next_purchases(model, baskets)
        check_differences(model, baskets)
        check_range(model, shop, north, baskets, "store = 'N'", groups="N")
        net = check_range(model, shop, baskets, baskets)
        assert {row.item: row.net_value for row in model.item_counts()} == net
        assert model.item_counts("aisle", "x") == [
            ("x", *model.item_counts("aisle")[0][1:3], net["a"] + net["b"])
        ]
        for row in model.substitutes(containing="a"):
            buyers = [{basket.customer for basket in holding(baskets, item)} - {None} for item in row.items]
            assert row.shared_customers == len(buyers[0] & buyers[1])
        assert [sorted(rule.antecedent + rule.consequent) for rule in model.best_rules(within="y")] == [
            ["c", "d"]
        ]
        assert model.rules(min_count=9, groups="N") == model.rules_in([b.key for b in north], min_count=9)
        assert model.verify() == []


@pytest.fixture
def planted(url, shop):
    shop.execute(f"{TABLE}; CREATE TABLE aisles (item text, aisle text)")
    shop.cursor().executemany("INSERT INTO aisles VALUES (%s, %s)", AISLES.items())
    sell(shop, random.Random(3), range(1000))
    shop.execute("""
        INSERT INTO sales SELECT 5000 + n, unnest('{y,z}'::text[]), 1, 9, 777, '2024-02-20 12:00', 'one buyer'
        FROM generate_series(1, 40) AS n;
        INSERT INTO sales VALUES (6000, 'rare', 1, 3, 5, '2024-02-20 12:00', 'tiny');
    """)
    with incdb.connect(url) as model:
        model.attach("sales", "basket", "item", categories="aisles(item,aisle)", **OPTIONS)
        yield model


def test_a_plain_reader_may_filter_but_not_down_to_a_few(planted, role):
    with plain_reader(planted, role) as reader:
        for question in ("best_rules", "rules", "range_review", "companions"):
            asked = {"groups": "N", "since": MIDDLE} | ({"min_count": 2} if question == "rules" else {})
            assert [row[:2] for row in reader.ask(question, **asked)] == [
                row[:2] for row in planted.ask(question, **asked)
            ]
            for group in ("one buyer", "tiny", "unknown"):
                with pytest.raises(incdb.Error, match="fewer than 20 baskets or five customers"):
                    reader.ask(question, groups=group)
        assert reader.group_differences() == planted.group_differences()
        assert {row.group_name for row in reader.group_differences()} == {"N"}
        assert reader.range_review()[-1] == ("rare", 1, *[None] * 6)
        assert planted.range_review()[0] == ("rare", 1, 1, 3, 3, 1, None, 3)
        assert (planted.companions("y")[0].customers, reader.companions("y")[0].customers) == (1, None)


def test_money_is_a_number_in_a_frame_and_exact_beside_a_decimal(planted):
    rules = planted.best_rules()
    frame = pandas.DataFrame(rules)
    assert [frame[column].dtype for column in ("value", "extra_value", "excess")] == [float] * 3
    exact = planted.value_of(rules[0].antecedent + rules[0].consequent)
    assert isinstance(exact, Decimal) and rules[0].value == exact == rules[0].value.exact
    assert str(rules[0].value) == str(exact)


def test_a_list_says_what_it_leaves_out_and_a_workbook_is_refused_at_once(
    planted, cli, tmp_path, monkeypatch
):
    assert "These are the first 2." in cli("rules", "--top", 2).err
    assert cli("rules", "--top", 2).out.split()[16:32] == cli("rules").out.split()[16:32]
    assert "every row is weak" in cli("next", "y").err
    assert "Nothing sets a group apart" in cli("differences", "--in-group", "one buyer").err
    assert "No product is in the category 'w'" in cli("range", "w").err
    monkeypatch.setattr("incdb.cli.answer.MAX_ROWS", 100)
    done = cli("rules", "--output", tmp_path / "bundles.xlsx")
    assert (done.code, "--best" in done.err, [*tmp_path.glob("*.xlsx")]) == (1, True, [])


def mixed_sizes(dice, baskets):
    """Nothing belongs together, but a few large baskets hold a good part of the range."""
    return [dice.sample(ITEMS, dice.choice([1, 1, 1, 2, 3, 14])) for _ in range(baskets)]


def attach(shop, model, baskets, **options):
    shop.execute("CREATE TABLE sales (basket int, item text, price int)")
    with shop.cursor().copy("COPY sales FROM STDIN") as copy:
        for key, items in enumerate(baskets):
            for item in items:
                copy.write_row((key, item, {"a": 50, "b": 50, "F": 0, "G": 0}.get(item, 1)))
    model.attach("sales", "basket", "item", value="price", **options)


def test_large_baskets_a_bag_in_each_and_free_goods_make_no_pair_to_act_on(shop, model):
    baskets = mixed_sizes(random.Random(1), 3000) + [["pasta", "sauce"]] * 40 + [["F", "G"]] * 60
    attach(shop, model, [[*items, "bag"] for items in baskets], max_length=2)
    assert model.pairs(["a", "b"])[0].lift > 2
    assert [rule.antecedent + rule.consequent for rule in model.best_rules()] == [["pasta", "sauce"]]


def test_a_product_does_not_borrow_a_category_that_matches_itself(shop, model):
    shop.execute("""
        CREATE TABLE products (item, kind, department) AS
        VALUES ('petrol', 'fuels', 'kiosk'), ('diesel', 'fuels', 'FUEL'), ('wash', 'washes', 'services')
    """)
    baskets = [["diesel"]] * 200 + [["diesel", "wash"]] * 30 + [["petrol"]] * 20 + [["petrol", "diesel"]]
    attach(shop, model, baskets + [["x"]] * 900, categories="products(item, kind, department)")
    assert [(row.companion, row.via, row.weak) for row in model.companions("petrol", level="department")] == [
        ("services", "fuels", True)
    ]


def test_the_bound_on_the_poisson_tail_is_close(mined, shop):
    mined("a")
    for count, expected in (5, 0.01), (30, 12), (1300, 1000), (100_000, 79_000):
        [(bound,)] = shop.execute("SELECT incdb._ln_poisson_tail(%s, %s)", [count, expected])
        exact = evidence.poisson.logsf(count - 1, expected)
        assert exact == float("-inf") or exact - 1e-6 <= bound <= exact + 0.05
    assert Counter(evidence.band(type("B", (), {"amounts": range(n)})) for n in range(1, 300)) == Counter(
        band for (band,) in shop.execute("SELECT incdb._size_band(generate_series(1, 299))")
    )
