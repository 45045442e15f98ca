"""Rules within a segment, and the comparison of two."""

import math

import pytest

import incdb
from tests import oracle
from tests.questions import churned, either_store, random_text, rule_counts, sides


@either_store
@pytest.mark.parametrize("floor", [1, 3])
def test_a_segment_has_the_rules_of_its_baskets_alone(mined, shop, keep, floor):
    model, baskets = churned(mined, shop, 20 + floor, keep=keep, min_count=floor)
    for keys in (range(60), range(0, 60, 2), range(20), [3], []):
        segment = {key: baskets[key] for key in keys if key in baskets}
        found = model.rules_in([*keys, *keys, "no such basket"])
        assert rule_counts(found) == oracle.rules(segment, floor)
        assert all(row.support == row.count / len(segment) for row in found)
        if len(segment) > 10:
            expected = oracle.rules(segment, math.ceil(len(segment) / 4), max_consequent=2)
            assert rule_counts(model.rules_in(keys, 0.25, 0.5, max_consequent=2)) == {
                rule: counts for rule, counts in expected.items() if counts[0] / counts[1] >= 0.5
            }


@either_store
def test_large_segments_are_exact_with_bitmaps_and_without(mined, shop, keep):
    text = " ".join([random_text(5, 90), *["ab", "c", "aG"] * 8500, random_text(6, 90)])
    model, baskets = mined(text, keep=keep, min_count=2), oracle.parse(text)
    shop.execute("DELETE FROM sales WHERE basket IN (2, 8192); INSERT INTO sales VALUES (8193, 'd')")
    model.refresh()
    del baskets[2], baskets[8192]
    baskets[8193].add("d")
    for step in (2, 100):  # Bitmaps are for up to 25,000 baskets, and are built in pieces of 8,192.
        segment = {key: items for key, items in baskets.items() if key % step}
        assert rule_counts(model.rules_in(segment)) == oracle.rules(segment, 2)
    assert len(segment) > 25_000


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


def test_a_segment_query_can_only_read(mined, shop):
    model = mined("ab ac")
    assert model.segment("SELECT basket FROM sales WHERE item LIKE 'c%' -- the second;") == ["2"]
    shop.execute("CREATE SEQUENCE receipts")
    for query in ("SELECT 1; DELETE FROM sales", "SELECT nextval('receipts')", "SELECT nothing"):
        with pytest.raises(incdb.Error):
            model.segment(query)
    assert shop.execute("SELECT count(*) FROM sales").fetchone() == (4,)
