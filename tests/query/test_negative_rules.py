"""Negative rules and pairs: counts far below the floor are exact."""

from itertools import permutations

import pytest

import incdb
from tests import oracle
from tests.planted import plain_reader
from tests.questions import churned, either_store, negative_counts, negative_rules, rule_counts


@pytest.mark.parametrize("options", [{"keep": "all"}, {"keep": "closed"}, {"max_length": 2}])
def test_negative_rules_equal_brute_force(mined, shop, options):
    model, baskets = churned(mined, shop, 30, min_count=6, **options)
    for count, confidence in ((6, 0), (9, 0.6)):
        frequent = oracle.frequent(baskets, count, options.get("max_length"))
        expected = negative_rules(baskets, frequent, count, confidence)
        assert len({key[1::2] for key in expected}) == (2 if confidence else 3)
        assert negative_counts(model.negative_rules(count / len(baskets), confidence)) == expected
    assert model.negative_rules() == model.negative_rules(6 / len(baskets))


def test_an_omitted_support_is_one_in_a_hundred(mined):
    model = mined("a " * 100 + "b " * 97 + "c c d")
    assert {row.consequent[0] for row in model.negative_rules()} == {"a", "b", "c"}


@either_store
def test_pairs_are_counted_down_to_none(mined, shop, keep):
    model, baskets = churned(mined, shop, 31, keep=keep, min_count=30)
    counts = oracle.frequent(baskets)
    assert rule_counts(model.pairs([*"GGbe?"])) == {
        ((x,), (z,)): (counts.get(tuple(sorted(x + z)), 0), counts[x,], counts[z,])
        for x, z in permutations("Gbe", 2)
    }


def test_a_plain_reader_cannot_tell_one_joint_basket_from_none(mined, shop, role):
    model = mined("a " * 9 + "b " * 9 + "ab c " + "cd " * 3 + "d " * 5)

    def answers(asked):
        confidences = (0, 0.9, 0.95, 1)
        rules = [asked.negative_rules(0.2, confidence) for confidence in confidences]
        return [[row for row in rows if row.antecedent + row.consequent == ["a", "b"]] for rows in rules]

    with plain_reader(model, role) as reader:
        before, pairs = answers(reader), reader.pairs([*"ab"])
        assert [{row[4:] for row in rows} for rows in before[:2]] == [{(None,) * 4}] * 2
        assert {(row.count, row.confidence, row.lift, row.leverage, row.conviction) for row in pairs} == {
            (None,) * 5
        }
        assert [row.count for row in reader.pairs([*"cd"])] == [3, 3]
        shown = answers(model)
        shop.execute("UPDATE sales SET basket = 20 WHERE basket = 19 AND item = 'b'")
        model.refresh()
        assert answers(model) != shown
        assert (answers(reader), reader.pairs([*"ab"])) == (before, pairs)


def test_too_many_pairs_are_refused(model, shop):
    shop.execute("CREATE TABLE sales AS SELECT n AS basket, n AS item FROM generate_series(1, 2300) AS n")
    model.attach("sales", basket="basket", item="item")
    with pytest.raises(incdb.LimitError, match=r"5,000,000.*min_support"):
        model.negative_rules(0.0001)
