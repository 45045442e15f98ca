"""The worked examples of Aqra's thesis, through SQL."""

import pytest


def table(shop):
    return {
        "".join(items): tids
        for items, tids in shop.execute("SELECT items, tids FROM incdb.complete_itemsets")
    }


def frequent(shop):
    return {
        "".join(items): s
        for items, s in shop.execute("SELECT items, support FROM incdb.frequent_itemsets(0.5)")
    }


def rules(shop, confidence):
    rows = shop.execute("SELECT antecedent, consequent, confidence FROM incdb.rules(0.5, %s)", [confidence])
    return {f"{''.join(left)}>{''.join(right)}": value for left, right, value in rows}


def test_tables_3_13_to_3_15_come_from_the_first_build(mined, shop):
    mined("ab bc ac abc")
    assert table(shop) == {
        "a": [1, 3, 4], "b": [1, 2, 4], "c": [2, 3, 4], "ab": [1, 4], "ac": [3, 4], "bc": [2, 4], "abc": [4]
    }  # fmt: skip
    assert frequent(shop) == {"a": 0.75, "b": 0.75, "c": 0.75, "ab": 0.5, "ac": 0.5, "bc": 0.5}
    assert rules(shop, 0.5) == dict.fromkeys(["a>b", "b>a", "a>c", "c>a", "b>c", "c>b"], 2 / 3)


def test_tables_3_24_to_3_26_come_from_one_refresh(mined, shop):
    model = mined("ab bc ac abc")
    shop.execute("DELETE FROM sales WHERE basket = 3 OR (basket, item) = (4, 'b')")
    shop.execute("INSERT INTO sales VALUES (5, 'a'), (5, 'b'), (6, 'a'), (6, 'b'), (6, 'c')")
    done = model.refresh()
    assert (done.added, done.updated, done.deleted) == (2, 1, 1)
    assert table(shop) == {
        "a": [1, 4, 5, 6], "b": [1, 2, 5, 6], "c": [2, 4, 6],
        "ab": [1, 5, 6], "ac": [4, 6], "bc": [2, 6], "abc": [6]
    }  # fmt: skip
    assert frequent(shop) == {"a": 0.8, "b": 0.8, "c": 0.6, "ab": 0.6}
    assert rules(shop, 0.5) == {"a>b": 0.75, "b>a": 0.75}


@pytest.mark.parametrize("keep", ["all", "closed"])
def test_table_2_1_has_four_rules(mined, shop, keep):
    mined("ABC ABD ABCD ACDE ABCD BCD CDE ACDE ABDE BCD BCD ACDF", keep=keep)
    assert rules(shop, 0.8) == {"A>D": 7 / 8, "B>D": 7 / 8, "C>D": 9 / 10, "D>C": 9 / 11}
