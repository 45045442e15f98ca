"""The declarations say what the installed SQL says, and every question can be asked through them."""

import inspect

import pytest

import incdb
from incdb.query.questions import QUESTIONS

FUNCTIONS = """
    SELECT proname, coalesce(proargnames[:pronargs], '{}'), pronargs - pronargdefaults,
        has_function_privilege(%s, oid, 'EXECUTE')
    FROM pg_proc WHERE pronamespace = 'incdb'::regnamespace AND prosecdef AND proname !~ '^_'
        AND prorettype <> 'trigger'::regtype AND proname <> 'names'
"""


def test_each_function_is_declared_with_its_arguments_and_its_readers(mined, shop, role):
    reader = role("reader")
    mined("ab a").grant(reader.name)
    functions = shop.execute(FUNCTIONS, [reader.name]).fetchall()
    assert len(functions) > 20
    for name, arguments, required, is_open in functions:
        question = QUESTIONS[name]
        passed = [argument for argument in question.arguments if argument.clause == "call"]
        assert {argument.name for argument in passed} == set(arguments), name
        assert {argument.name for argument in passed if argument.required} == set(arguments[:required]), name
        assert question.needs_baskets != is_open, name
    views = QUESTIONS.keys() - {name for name, *_ in functions}
    assert all(QUESTIONS[name].source for name in views)


@pytest.mark.parametrize(
    "name", [name for name in QUESTIONS if inspect.isfunction(getattr(incdb.Model, name, 0))]
)
def test_a_method_takes_its_functions_arguments(name):
    taken = inspect.signature(getattr(incdb.Model, name)).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in taken.values()):
        assert {each.name for each in QUESTIONS[name].arguments if each.clause == "call"} <= taken.keys()


def test_any_question_can_be_asked_by_name_and_says_when_it_is_cut(mined):
    model = mined("abc abc ab a")
    rows = model.ask("frequent_itemsets", top=2, notes=True)
    assert (rows, rows.is_cut) == (model.itemsets(top=2), True)
    assert not model.ask("frequent_itemsets", top=7, notes=True).is_cut
    assert "Try --min-count 3" in model.ask("rules", min_count=4, notes=True).notes[0]
    with pytest.raises(incdb.UsageError, match="count_of takes items; not top"):
        model.ask("count_of", top=1)
    with pytest.raises(incdb.UsageError, match="not 'basket'"):
        model.ask("basket")


def test_a_saved_view_takes_what_its_function_takes(mined, shop):
    model = mined("ab ab ac")
    shop.execute("CREATE TABLE products (item, aisle) AS VALUES ('a', 'x'), ('b', 'y'), ('c', 'y')")
    model.set(categories="products(item, aisle)")
    model.create_view("aisles", of="closed_itemsets", level="aisle", min_length=2)
    assert shop.execute("SELECT items, count FROM incdb.aisles").fetchall() == [(["x", "y"], 3)]
