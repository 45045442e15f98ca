"""A question that is too large is refused with its cause, and what the refusal advises does work."""

import re
from math import comb

import pytest

import incdb
from tests import oracle
from tests.questions import counts, either_store, random_text, rule_counts, select

ORDER = "ABCDEHIJKLMNOPQRSTUVWXYZ0"


def follow_advice(ask, **question):
    """The refusal's message, and the answer to each question that it advises."""
    with pytest.raises(incdb.LimitError) as refusal:
        ask(**question)
    remedies = str(refusal.value).partition(" Ask for ")[2].split(", or for ")
    advised = [dict(re.findall(r"\b(max_length|min_count|max_consequent) (\d+)", text)) for text in remedies]
    answers = [
        ask(**question | {name: int(value) for name, value in each.items()}) for each in advised if each
    ]
    assert answers
    return str(refusal.value), answers


def lower_limit(shop, function, limit):
    """The real limits take many seconds to reach."""
    shop.execute(f"CREATE OR REPLACE FUNCTION incdb.{function} RETURNS int LANGUAGE sql RETURN {limit}")


@pytest.mark.parametrize("store", [{}, {"min_count": 40}, {"keep": "closed"}])
def test_a_standing_order_is_named_and_hides_no_other_rule(mined, store):
    others = random_text(1, 80)
    model = mined(f"{others} {f'{ORDER} ' * 20} {f'{ORDER}a ' * 10} A B", **store)
    cause = r"The same 25 items \(0, A, B, C, D, \.\.\.\) are together in 30 baskets, as in a standing order"
    for ask, question in (
        (model.itemsets, {"min_count": 2}),
        (model.rules, {"min_count": 20, "containing": "A"}),
        (model.rules, {"min_count": 20, "consequent": ["A", "b"]}),
        (model.rules, {"min_count": 11, "baskets": range(60, 200)}),
        (lambda **given: model.compare_rules(range(50), range(50, 200), **given), {"min_count": 11}),
    ):
        message, answers = follow_advice(ask, **question)
        assert re.match(cause, message)
        assert answers[0]
    if "keep" not in store:
        assert follow_advice(model.closed_itemsets, min_count=2)[0].count("(--") == 1

    about_b = {
        rule: n[0] for rule, n in oracle.rules(oracle.parse(others), 2).items() if "b" in rule[0] + rule[1]
    }
    assert {
        rule: n[0] for rule, n in rule_counts(model.rules(min_count=2, containing="b")).items()
    } == about_b
    of_the_order = [items for items in counts(model.itemsets(None, 20, 3)) if set(items) <= set(ORDER)]
    assert len(of_the_order) == 25 + comb(25, 2) + comb(25, 3)


@either_store
def test_each_limit_of_the_search_advises_a_question_within_it(mined, shop, keep):
    text = random_text(2, 200, "abcdeFGhij")
    model, baskets = mined(text, keep=keep, min_count=150), oracle.parse(text)
    for function, limits in (
        ("_most_itemsets(q incdb.question)", (6, 30, 200)),
        ("_most_steps()", (100, 400)),
    ):
        for limit in limits:
            lower_limit(shop, function, limit)
            for segment in (None, range(999)):
                message, (answer, *_) = follow_advice(model.itemsets, min_count=1, baskets=segment)
                assert f"its limit of {limit:,} " in message
                shown = counts(answer)
                assert shown == oracle.frequent(baskets, min(shown.values()), max(map(len, shown)))
        lower_limit(shop, function, 10**6)


def test_too_many_candidates_are_refused_before_they_are_tried(mined, shop):
    model = mined("abcdefghij " * 2, min_count=3)
    lower_limit(shop, "_most_steps()", 200)
    message, (shorter, _) = follow_advice(model.itemsets, min_count=2)
    assert "200 steps. Ask for max_length 3 " in message
    assert len(shorter) == 10 + comb(10, 2) + comb(10, 3)


def test_too_many_consequents_are_refused(mined):
    model = mined("abcdefghijklmno", min_count=1)
    with pytest.raises(incdb.LimitError, match="max_consequent 1"):
        model.rules(max_consequent=15)
    assert select(model, "SELECT count(*) FROM rules(max_consequent => 1)") == [(15 * (2**14 - 1),)]


def test_a_missing_option_names_the_command_that_adds_it(mined, shop):
    model = mined("ab ab a")
    assert {(row.value, row.extra_value) for row in model.rules()} == {(None, None)}
    with pytest.raises(incdb.Error, match="`incdb set --value SQL`"):
        model.rules(order_by="extra_value")
    with pytest.raises(incdb.Error, match="`incdb set --categories"):
        model.rules(level="aisle")
    shop.execute("CREATE TABLE products AS SELECT 'a' AS item, 'x' AS aisle, 'y' AS floor")
    model.set(categories="products(item, aisle, floor)")
    with pytest.raises(incdb.UsageError, match="level is one of aisle, floor; not 'shelf'"):
        model.itemsets(level="shelf")
    assert "names" not in model.itemsets(level="aisle", names=True).columns


def test_a_bad_order_or_top_is_refused_in_sql_too(mined):
    model = mined("ab ab a")
    for arguments, message in (
        ("order_by => 'size'", "order_by is one of confidence, lift, .*; not 'size'"),
        ("order_by => 'value'", "`incdb set --value SQL`"),
        ("top => -1", "top is a whole number from 0 up"),
    ):
        with pytest.raises(incdb.Error, match=message):
            select(model, f"SELECT * FROM rules({arguments})")
    with pytest.raises(incdb.UsageError, match="not top"):
        model.create_view("first", top=3)
