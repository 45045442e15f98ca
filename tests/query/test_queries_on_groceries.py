"""On Groceries, rules and measures equal mlxtend's and SciPy's, and the rest equals brute force."""

import csv
import gzip
import math
from collections import Counter
from itertools import combinations

import pandas
import psycopg
import pytest

import incdb
from tests.conftest import database
from tests.questions import negative_counts, negative_rules, rule_counts, sides


@pytest.fixture(scope="module")
def baskets(data):
    with gzip.open(data / "shops/groceries.csv.gz", "rt") as file:
        return {key: {item.strip() for item in line} - {""} for key, line in enumerate(csv.reader(file))}


@pytest.fixture(scope="module", params=["all", "closed"])
def groceries(request, baskets):
    with database() as url, incdb.connect(url) as model:
        with psycopg.connect(url) as shop:
            shop.execute("CREATE TABLE sales (basket int, item text)")
            with shop.cursor().copy("COPY sales FROM STDIN") as copy:
                for line in ((key, item) for key, items in baskets.items() for item in items):
                    copy.write_row(line)
        model.attach("sales", basket="basket", item="item", min_count=10, keep=request.param)
        yield model


def frequent(baskets, needed):
    """Count every subset of each basket, a length at a time, dropping the items that lead nowhere."""
    found, rows = {}, [sorted(items) for items in baskets.values()]
    for length in range(1, 99):
        level = Counter(subset for items in rows for subset in combinations(items, length))
        level = {items: count for items, count in level.items() if count >= needed}
        if not level:
            break
        found |= level
        rows = [sorted({i for s in combinations(items, length) if s in level for i in s}) for items in rows]
    return found


def test_rules_and_measures_equal_mlxtends(groceries, baskets):
    patterns = pytest.importorskip("mlxtend.frequent_patterns")
    items = sorted(set().union(*baskets.values()))
    table = pandas.DataFrame([[item in held for item in items] for held in baskets.values()], columns=items)
    itemsets = patterns.fpgrowth(table, min_support=39.5 / len(baskets), use_colnames=True)
    theirs = patterns.association_rules(itemsets, min_threshold=0).rename(columns={"zhangs_metric": "zhang"})
    theirs.index = [(tuple(sorted(r.antecedents)), tuple(sorted(r.consequents))) for r in theirs.itertuples()]
    rows = groceries.rules(min_count=40, max_consequent=99, measures=True)
    ours = pandas.DataFrame(rows)
    assert sorted(map(sides, rows)) == sorted(theirs.index)
    for measure in [
        "support",
        "confidence",
        "lift",
        "leverage",
        "conviction",
        "zhang",
        "jaccard",
        "certainty",
        "kulczynski",
    ]:
        expected = theirs[measure].to_dict()
        assert list(ours[measure]) == pytest.approx([expected[sides(row)] for row in rows], rel=1e-9)


def test_statistics_equal_scipys(groceries, baskets):
    stats = pytest.importorskip("scipy.stats")
    rules = groceries.rules(0.01, measures=True)
    for rule in rules[::5]:
        k, a, c = rule.count, rule.antecedent_count, rule.consequent_count
        table = [[k, a - k], [c - k, len(baskets) - a - c + k]]
        fisher = stats.fisher_exact(table, alternative="greater")
        chi_squared = stats.chi2_contingency(table, correction=False).statistic
        assert (rule.odds_ratio, rule.fisher_p, rule.chi_squared) == pytest.approx(
            (fisher.statistic, fisher.pvalue, chi_squared), rel=1e-8, abs=0
        )
        assert (rule.cosine, rule.imbalance) == pytest.approx(
            (k / math.sqrt(a * c), abs(a - c) / (a + c - k))
        )
    expected, items = {}, len(set().union(*baskets.values()))
    for length in {len(rule.antecedent) + 1 for rule in rules}:
        found = [rule for rule in rules if len(rule.antecedent) + 1 == length]
        unfound = [1.0] * (length * math.comb(items, length) - len(found))
        adjusted = stats.false_discovery_control([rule.fisher_p for rule in found] + unfound) * 2 ** (
            length - 1
        )
        expected |= {sides(rule): p for rule, p in zip(found, adjusted, strict=False) if p <= 0.05}
    significant = groceries.rules(0.01, alpha=0.05, correction="fdr")
    assert {sides(rule): rule.adjusted_p for rule in significant} == pytest.approx(expected, abs=0, rel=1e-7)
    for pair in groceries.substitutes()[::20]:
        a, c = (sum(item in held for held in baskets.values()) for item in pair.items)
        assert pair.p_value == pytest.approx(
            stats.hypergeom.cdf(pair.count, len(baskets), a, c), rel=1e-8, abs=0
        )


def test_the_textbook_thresholds_give_the_textbook_numbers_of_rules(groceries):
    assert (len(groceries.rules(0.01, 0.5)), len(groceries.rules(0.001, 0.5))) == (15, 5668)


def test_negative_rules_equal_brute_force(groceries, baskets):
    expected = negative_rules(baskets, frequent(baskets, 99), 99, 0.3)
    assert negative_counts(groceries.negative_rules(0.01, 0.3)) == expected


def test_a_segment_equals_brute_force(groceries, baskets):
    segment = {key: items for key, items in baskets.items() if key % 7 == 0}
    counts = frequent(segment, 5)
    assert rule_counts(groceries.rules_in(segment)) == {
        (rest, (item,)): (count, counts[rest], counts[item,])
        for items, count in counts.items()
        for item in items
        if (rest := tuple(other for other in items if other != item))
    }
