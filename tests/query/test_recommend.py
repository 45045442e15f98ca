"""Recommendations: each item once, none from the cart, with its best rule, in a stable order."""

from tests.questions import select


def test_ties_are_broken_by_the_item(mined):
    assert [row.item for row in mined("ca ba d").recommend("a", 1)] == ["b"]


def test_odd_carts_are_no_error(mined):
    model = mined("ab ab c")
    assert model.recommend([]) == model.recommend("unknown") == model.recommend("a", 0) == []
    assert model.recommend("a", among=[]) == select(model, "SELECT * FROM recommend(NULL)") == []
    assert [row.item for row in model.recommend(["a", "a", *range(5000)])] == ["b"]
    assert select(model, "SELECT item FROM recommend('{{a},{NULL}}', NULL, '{b,NULL}')") == [("b",)]
