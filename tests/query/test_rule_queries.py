"""Rules, their options and their measures, under either store."""

import math
from fractions import Fraction
from itertools import product

import pytest

import incdb
from tests.questions import churned, either_store, rule_counts, select, sides


@either_store
def test_the_function_equals_the_filtered_view(mined, shop, keep):
    model, _ = churned(mined, shop, 1, keep=keep)
    in_view = select(model, "SELECT * FROM rules WHERE support >= 0.1 AND confidence >= 0.5")
    assert in_view
    assert sorted(in_view) == sorted(select(model, "SELECT * FROM rules(0.1, 0.5)"))
    assert select(model, "SELECT count(*) FROM rules(NULL, NULL, NULL, NULL, NULL, NULL)") == [
        (len(model.rules()),)
    ]


def test_a_confidence_on_the_threshold_is_kept(mined):
    assert (("a",), ("b",)) in rule_counts(mined("ab ab ab a c").rules(min_confidence=0.75))


def test_a_repeated_line_counts_once(mined, shop):
    model = mined("ab a")
    shop.execute("INSERT INTO sales VALUES (1, 'b'), (1, 'b')")
    model.refresh()
    assert {sides(row): row.confidence for row in model.rules()}[("a",), ("b",)] == 0.5


@either_store
def test_an_item_in_every_basket(mined, keep):
    model = mined("abz az z", keep=keep)
    rules = {sides(row): row for row in model.rules(measures=True)}
    assert model.count_of("z") == 3
    always = rules[("a",), ("z",)]
    assert (always.lift, always.leverage, always.conviction, always.fisher_p) == (1, 0, None, 1)
    assert always.certainty is always.chi_squared is always.odds_ratio is None
    assert rules[("b",), ("a",)].conviction == rules[("b",), ("a",)].odds_ratio == math.inf


@either_store
def test_every_consequent_is_tried(mined, keep):
    rules = rule_counts(mined("abc abc a", keep=keep).rules(0.5, 0.6, max_consequent=2))
    assert len(rules) == 12
    assert rules[("a",), ("b", "c")] == (2, 3, 2)


def test_a_rule_that_adds_nothing_is_redundant(mined):
    model = mined("abc ab c")
    assert (("a", "c"), ("b",)) in rule_counts(model.rules())
    for containing in ([], ["c"]):
        assert (("a", "c"), ("b",)) not in rule_counts(model.rules(redundant=False, containing=containing))
    assert (("a",), ("b",)) in rule_counts(model.rules(redundant=False))


def test_a_short_list_holds_a_rule_against_every_part_of_its_antecedent(mined):
    model = mined("abcz abcz abc ab ab ac ac bc bc" + " az" * 20)
    confidence = {sides(row): row.confidence for row in model.rules(consequent="z")}
    whole = (tuple("abc"), ("z",))
    assert max(confidence[tuple(part), ("z",)] for part in ("ab", "ac", "bc")) < confidence[whole]
    assert whole not in rule_counts(model.rules(redundant=False, top=99))


def test_a_closed_store_has_rules_of_sets_that_are_not_closed(mined):
    assert rule_counts(mined("abc abc d", keep="closed").rules())[("a",), ("b",)] == (2, 2, 2)


def exact_fisher(k, a, c, n):
    tail = sum(math.comb(c, j) * math.comb(n - c, a - j) for j in range(k, min(a, c) + 1))
    return float(Fraction(tail, math.comb(n, a)))


def test_fisher_p_equals_the_exact_sum(mined):
    model = mined("a")
    tables = [
        (k, a, c, n)
        for n, step in ((1, 1), (7, 1), (45, 6), (1500, 370))
        for a, c in product(range(0, n + 1, step), repeat=2)
        for k in range(max(0, a + c - n), min(a, c) + 1, 1 + step // 4)
    ]
    query = "SELECT fisher_p(unnest($1::int[]), unnest($2::int[]), unnest($3::int[]), unnest($4::int[]))"
    found = [p for (p,) in select(model, query, *map(list, zip(*tables, strict=True)))]
    assert found == pytest.approx([exact_fisher(*table) for table in tables], rel=1e-9, abs=1e-300)
    with pytest.raises(incdb.UsageError, match="No rule has"):
        select(model, "SELECT fisher_p(5, 4, 9, 10)")


def test_corrections_share_alpha_among_the_lengths_and_count_every_possible_rule(mined):
    model = mined("abf " * 12 + "cd " * 9 + "ac ce de bde " * 2 + "e " * 9)
    adjusted = {"bonferroni": {}, "holm": {}, "fdr": {}}
    for length in (2, 3):
        tested = [row for row in model.rules(measures=True) if len(row.antecedent) == length - 1]
        tested.sort(key=lambda row: row.fisher_p)
        p, tests = [row.fisher_p * 2 ** (length - 1) for row in tested], length * math.comb(6, length)
        for i, row in enumerate(tested):
            rule = (sides(row), row.confidence)
            adjusted["bonferroni"][rule] = p[i] * tests
            adjusted["holm"][rule] = max(p[j] * (tests - j) for j in range(i + 1))
            adjusted["fdr"][rule] = min(p[j] * tests / (j + 1) for j in range(i, len(p)))
    for (correction, values), alpha, lowest in product(adjusted.items(), (1e-5, 0.5), (0, 0.82)):
        expected = {
            rule: p for (rule, confidence), p in values.items() if p <= alpha and confidence >= lowest
        }
        found = model.rules(min_confidence=lowest, alpha=alpha, correction=correction)
        assert {sides(row): row.adjusted_p for row in found} == pytest.approx(expected)
    significant = set(map(sides, model.rules(alpha=0.05)))
    assert set() < set(map(sides, model.rules(alpha=0.05, redundant=False))) < significant
    assert {sides(row) for row in model.rules(alpha=0.05, consequent="f", max_length=2)} == {
        (("a",), ("f",)),
        (("b",), ("f",)),
    }


def test_noise_gives_no_significant_rule_and_a_planted_one_is_found(shop, model):
    shop.execute(
        "CREATE TABLE sales AS SELECT basket, abs(hashint8(basket * 100 + line) % 500)::text AS item"
        " FROM generate_series(1, 10000) AS basket, generate_series(1, 8) AS line"
    )
    model.attach("sales", basket="basket", item="item", min_count=5)
    assert select(model, "SELECT count(*) > 10000 FROM rules") == [(True,)]
    assert model.rules(alpha=0.05) == model.rules(alpha=0.05, correction="fdr") == []
    shop.execute("INSERT INTO sales SELECT basket, '2' FROM sales WHERE item = '1' AND basket % 6 = 0")
    model.refresh()
    assert set(map(sides, model.rules(alpha=0.05))) == {(("1",), ("2",)), (("2",), ("1",))}


def test_released_columns_keep_their_places_before_the_values(mined):
    columns = mined("ab").rules(measures=True, names=True).columns
    assert columns[9:11] == ("conviction", "jaccard")
    assert columns[-4:] == ("antecedent_names", "consequent_names", "value", "extra_value")
