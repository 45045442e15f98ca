"""Rules, their options and their measures, under either store."""

import math
from fractions import Fraction
from itertools import product

import pytest

import incdb
from tests import oracle
from tests.questions import churned, either_store, rule_counts, select, sides


def without_redundant(rules):
    return {
        (antecedent, consequent): counts
        for (antecedent, consequent), counts in rules.items()
        if not any(
            same == consequent
            and set(part) < set(antecedent)
            and Fraction(*other[:2]) >= Fraction(*counts[:2])
            for (part, same), other in rules.items()
        )
    }


@either_store
@pytest.mark.parametrize("floor", [1, 3])
def test_rules_equal_brute_force_under_every_option(mined, shop, keep, floor):
    model, baskets = churned(mined, shop, 10 + floor, keep=keep, min_count=floor)
    assert rule_counts(select(model, "SELECT * FROM rules")) == oracle.rules(baskets, floor)
    for count, longest, redundant in product((floor, 6), (1, 2, 99), (True, False)):
        rules = oracle.rules(baskets, count, max_consequent=longest)
        rules = rules if redundant else without_redundant(rules)
        for confidence, containing in product((None, 0.5), ([], ["b"], ["e", "a"], ["?"])):
            expected = {
                rule: counts
                for rule, counts in rules.items()
                if counts[0] / counts[1] >= (confidence or 0) and {*rule[0], *rule[1]} >= set(containing)
            }
            assert (
                rule_counts(model.rules(None, confidence, count, containing, longest, redundant)) == expected
            )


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


def test_a_closed_store_has_rules_of_sets_that_are_not_closed(mined):
    assert rule_counts(mined("abc abc d", keep="closed").rules())[("a",), ("b",)] == (2, 2, 2)


def test_too_many_consequents_are_refused(mined):
    with pytest.raises(incdb.LimitError, match="max_consequent"):
        mined("abcdefghijklmno", min_count=1).rules(max_consequent=15)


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


def test_corrections_count_every_rule_at_the_support_as_a_test(mined):
    model = mined("ab " * 9 + "cd " * 6 + "ac ce de bde " * 2 + "e " * 9)
    tested = sorted(model.rules(measures=True), key=lambda row: row.fisher_p)
    p, tests = [row.fisher_p for row in tested], len(tested)
    adjusted = {
        "bonferroni": [value * tests for value in p],
        "holm": [max(p[j] * (tests - j) for j in range(i + 1)) for i in range(tests)],
        "fdr": [min(p[j] * tests / (j + 1) for j in range(i, tests)) for i in range(tests)],
    }
    for (correction, values), alpha, confidence in product(adjusted.items(), (0.01, 0.5), (0, 0.82)):
        expected = {
            sides(row): value
            for row, value in zip(tested, values, strict=True)
            if value <= alpha and row.confidence >= confidence
        }
        found = model.rules(min_confidence=confidence, alpha=alpha, correction=correction)
        assert {sides(row): row.adjusted_p for row in found} == pytest.approx(expected)
    assert 0 < len(model.rules(alpha=0.01)) < len(model.rules(alpha=0.5, correction="fdr")) < tests


@either_store
def test_the_short_list_has_no_flukes_and_no_variants(mined, keep):
    bundle, habit, fluke, chance = "abcdef " * 30, "gh " * 20 + "g " * 5, "ij " * 2, "kl k k l l m " * 60
    model = mined(bundle + habit + fluke + chance, keep=keep)
    assert [sides(row) for row in model.best_rules()] == [(("a",), ("b",)), (("h",), ("g",))]
    assert len(model.best_rules(1)) == 1
