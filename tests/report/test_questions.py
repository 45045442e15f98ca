"""The page's own questions agree with the public ones, and give for one subject what they give for all."""

import pytest

from incdb.query.columns import COLUMNS
from incdb.query.questions import QUESTIONS
from tests.report.shops import GIN


@pytest.mark.parametrize(
    ("name", "subject", "level"),
    [
        *((name, GIN, {}) for name in ("page_items", "page_companions", "page_next", "page_trend")),
        *((name, "bakery", {"level": "aisle"}) for name in ("page_items", "page_companions", "page_trend")),
        ("page_delisting", "cola", {}),
    ],
)
def test_one_subjects_rows_are_its_part_of_all(grocer, name, subject, level):
    query = f"SELECT * FROM {name}(subject => %(subject)s{', level => %(level)s' * bool(level)})"
    one, every = (grocer.sql(query, {"subject": each, **level}).fetchall() for each in (subject, None))
    assert one and one == [row for row in every if row[0] == subject]


def test_delisting_has_the_range_reviews_figures(grocer, retail):
    for shop in (grocer, retail):
        reviewed = shop.sql(
            "SELECT item, substitute, customers, at_risk FROM range_review(top => 200)"
        ).fetchall()
        listed = shop.sql("SELECT item, substitute, customers, at_risk FROM page_delisting()").fetchall()
        first = {row[0]: row for row in reversed(listed)}
        assert len(reviewed) > 50
        assert [first[item] for item, *_ in reviewed] == reviewed


def test_products_of_one_basket_do_not_crowd_out_those_with_figures(retail):
    [(hidden,)] = retail.sql("SELECT count(*) FROM item_counts WHERE count = 1")
    listed = retail.sql("SELECT count, at_risk FROM range_review(top => 200)").fetchall()
    assert hidden and len(listed) == 200
    assert all(count > 1 and at_risk is not None for count, at_risk in listed)


def test_dependence_is_the_other_directions_confidence(grocer):
    for row in grocer.model.ask("page_companions"):
        if row.via is None:
            assert row.dependence == pytest.approx(row.count / grocer.model.count_of(row.companion))


def test_every_column_has_a_plain_heading(grocer):
    asked = [name for name in QUESTIONS if name.startswith("page_")]
    assert {
        column for name in asked for column in grocer.model.ask(name, names=True).columns
    } <= COLUMNS.keys()


@pytest.mark.parametrize("segment", [{}, {"groups": ["north"]}])
@pytest.mark.parametrize("confidence", [{}, {"min_confidence": 0.5}])
def test_the_leading_rules_are_those_of_rules(grocer, segment, confidence):
    given = {"top": 20, **segment, **confidence}
    listed = grocer.model.ask("page_rules", measure="lift", **given)
    assert len(listed) == 20
    assert [row[1:4] for row in listed] == [row[:3] for row in grocer.model.rules(order_by="lift", **given)]
