"""Rules within a segment, and the comparison of two."""

import math

import pytest

import incdb
from tests import oracle
from tests.questions import churned, either_store, random_text, rule_counts, sides


def test_a_segment_of_many_baskets_is_exact(mined):
    """Bitmaps are built in pieces of 8,192."""
    text = " ".join([random_text(5, 90), *["abc", "abc", "abG"] * 4500, random_text(6, 90)])
    model = mined(text, min_count=10_000)
    segment = {key: items for key, items in oracle.parse(text).items() if key % 100}
    found = model.rules_in([*segment, 1, "no such basket"], min_count=2)
    assert rule_counts(found) == oracle.rules(segment, 2)


def test_a_segment_takes_the_floor_as_a_support_but_needs_five_baskets(mined):
    model = mined("ab " * 4 + "cd " * 5 + "ef " * 11 + "g " * 180, min_count=20)
    assert {row.count for row in model.rules_in(range(1, 21))} == {5, 11}
    assert {row.count for row in model.rules_in(range(1, 111))} == {11}
    assert model.rules_in(range(1, 112)) == model.rules_in(range(1, 5)) == []


def test_a_comparison_holds_both_segments_to_one_support(mined):
    model = mined("ab a a a c c c c " * 50 + "ab ab a a c c c c " * 5, min_count=30)
    (row,) = (row for row in model.compare_rules(range(1, 401), range(401, 441)) if row.antecedent == ["a"])
    assert (row.change, row.confidence_after / row.confidence_before, row.lift_change) == ("rose", 2, 1)


def test_a_new_pairing_ranks_above_a_season(mined):
    usual = "a b c d " * 100
    before = usual + "x " * 40 + "y " * 40 + "xy " * 8 + "sa sb sc sd " * 2 + "tu t u " * 8
    after = usual + "x " * 18 + "y " * 18 + "xy " * 30 + "sa sb sc sd " * 30 + "tu t u " * 80
    model, border = mined(before + after), len(before.split())
    found = model.compare_rules(range(1, border + 1), range(border + 1, 9999))
    assert set(map(sides, found[:2])) == {(("x",), ("y",)), (("y",), ("x",))}
    row = found[0]
    assert row.lift_change == pytest.approx(row.lift_after / row.lift_before)
    counts = row.count_before, row.count_after
    chance = row.count_before / row.lift_before, row.count_after / row.lift_after
    ratio = sum(
        k * math.log(k / (e * sum(counts) / sum(chance))) for k, e in zip(counts, chance, strict=True)
    )
    assert row.lift_z == pytest.approx(math.sqrt(2 * ratio))
    assert all(abs(row.lift_z) < 2 < abs(row.z) for row in found if row.consequent == ["s"])


@either_store
def test_a_comparison_has_exact_counts_on_both_sides(mined, shop, keep):
    model, baskets = churned(mined, shop, 4, keep=keep, min_count=2)
    segments = [{key: baskets[key] for key in baskets if (key > 20) == later} for later in (False, True)]
    before, after = (
        {rule: n / of for rule, (n, of, _) in oracle.rules(segment, 3).items() if n / of >= 0.5}
        for segment in segments
    )
    found = model.compare_rules(*segments, min_confidence=0.5, min_count=3)
    assert sorted(map(sides, found)) == sorted(before.keys() | after.keys())
    for row in found:
        rule = sides(row)
        held = [sum(items >= {*rule[0], *rule[1]} for items in segment.values()) for segment in segments]
        assert [row.count_before, row.count_after] == held
        if rule in before and rule in after:
            assert (
                row.change
                == ("same", "rose", "fell")[(after[rule] > before[rule]) - (after[rule] < before[rule])]
            )
        else:
            assert row.change == ("went" if rule in before else "appeared")
    assert {row.change for row in found} >= {"rose", "fell", "went", "appeared"}


def test_a_comparison_measures_the_change_in_standard_errors(mined):
    model = mined("ab a a a " * 5 + "ab ab ab a " * 5 + "cd")
    found = {sides(row): row for row in model.compare_rules(range(1, 21), range(21, 42), min_count=1)}
    assert found[("a",), ("b",)].z == pytest.approx(0.5 / math.sqrt(0.25 * 2 / 20))
    new = found[("c",), ("d",)]
    assert (new.change, new.count_before, new.confidence_before, new.z) == ("appeared", 0, None, None)
    assert {row.change for row in model.compare_rules([], [1])} == {"appeared"}


@pytest.mark.parametrize(
    ("columns", "rows", "spelled"),
    [
        ("k numeric", ["1.0", "2"], "SELECT 1.000"),
        ("k char(4)", ["'ab'", "'ac'"], "SELECT 'ab  '"),
        ("k timestamptz", ["'2026-01-01Z'", "'2026-01-02Z'"], "SELECT '2026-01-01 09:00+09'"),
        ("j text, k int", ["""'a "b",\\', 1""", "'', 1"], """SELECT 'a "b",\\', 1"""),
        (
            "j text, k timestamptz",
            ["""'a "b",\\', '2026-01-01Z'""", "'', '2026-01-01Z'"],
            """SELECT 'a "b",\\', '2026-01-01 09:00+09'""",
        ),
    ],
)
def test_a_key_matches_in_any_spelling(model, shop, columns, rows, spelled):
    shop.execute(f"CREATE TABLE sales ({columns}, item text)")
    for row, items in zip(rows, ("ab", "ac"), strict=True):
        for item in items:
            shop.execute(f"INSERT INTO sales VALUES ({row}, '{item}')")
    key = [column.split()[0] for column in columns.split(", ")]
    model.attach("sales", basket=key, item="item")
    from_python = shop.execute(f"SELECT {', '.join(key)} FROM sales WHERE item = 'b'").fetchall()
    for keys in (model.segment(spelled), from_python):
        assert rule_counts(model.rules_in(keys)) == oracle.rules(oracle.parse("ab"))
    assert len(model.rules_in(model.baskets_with("a"))) == 4


@pytest.mark.parametrize("base", ["int", "numeric"])
def test_a_key_that_its_type_cannot_hold_is_unknown(model, shop, base):
    shop.execute(
        f"CREATE DOMAIN positive AS {base} CHECK (VALUE > 0); CREATE DOMAIN receipt AS positive NOT NULL;"
        " CREATE TABLE sales (basket receipt, item text);"
        " INSERT INTO sales VALUES (1, 'a'), (1, 'b'), (2, 'a')"
    )
    model.attach("sales", basket="basket", item="item")
    for unknown in (-1, "no number"):
        assert rule_counts(model.rules_in([1, unknown])) == oracle.rules(oracle.parse("ab"))


def test_a_segment_query_can_only_read(mined, shop):
    model = mined("ab ac")
    assert model.segment("SELECT basket FROM sales WHERE item LIKE 'c%' -- the second;") == ["2"]
    shop.execute("CREATE SEQUENCE receipts")
    for query in ("SELECT 1; DELETE FROM sales", "SELECT nextval('receipts')", "SELECT nothing"):
        with pytest.raises(incdb.Error):
            model.segment(query)
    assert shop.execute("SELECT count(*) FROM sales").fetchone() == (4,)
