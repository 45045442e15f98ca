"""The lines that a return takes out of a basket, whose money still counts."""

import random

import pytest

import incdb

RETURNED = """
    SELECT basket, code, amount FROM incdb.returned_lines JOIN incdb.basket USING (tid) ORDER BY 1, 2
"""
EXPECTED = """
    WITH net AS (
        SELECT basket::text, item, sum(quantity) AS quantity, sum(quantity * price) AS amount FROM sales
        WHERE price < 9 AND day > now() - interval '10 days' GROUP BY 1, 2
    )
    SELECT basket, item, amount * 1000000 FROM net
    WHERE quantity <= 0 AND (SELECT count(*) FROM net AS b WHERE b.basket = net.basket AND quantity > 0) <= 2
    ORDER BY 1, 2
"""
MONEY = {"quantity": "quantity", "value": "quantity * price"}


@pytest.fixture(autouse=True)
def _sales(shop):
    shop.execute("CREATE TABLE sales (basket int, item text, quantity int, price numeric, day timestamptz)")


def test_returned_lines_follow_the_source(shop, model):
    limits = {"where": "price < 9", "time": "day", "window": "10 days", "max_basket_size": 2}
    model.attach("sales", "basket", "item", **MONEY, **limits)
    draw, seen = random.Random(1), 0
    for _ in range(8):
        for _ in range(25):
            shop.execute(
                "INSERT INTO sales VALUES (%s, %s, %s, %s, now() - %s * interval '4 days')",
                [draw.randrange(20), draw.choice("abcde"), *map(draw.randint, (-2, 1, 0), (4, 9, 3))],
            )
        shop.execute("DELETE FROM sales WHERE basket = %s", [draw.randrange(20)])
        shop.execute("UPDATE sales SET price = price + 0.5 WHERE quantity < 0 AND item = 'a'")
        model.refresh()
        expected = shop.execute(EXPECTED).fetchall()
        assert (shop.execute(RETURNED).fetchall(), model.verify()) == (expected, [])
        seen += len(expected)
    assert seen > 20 and model.status().left_out

    model.set(quantity="none")
    assert shop.execute(RETURNED).fetchall() == []


def test_verify_finds_a_wrong_return_and_an_absurd_one_is_refused(shop, model):
    shop.execute("INSERT INTO sales VALUES (1, 'a', 1, 2), (2, 'a', -1, 2)")
    model.attach("sales", "basket", "item", **MONEY)
    assert shop.execute(RETURNED).fetchall() == [("2", "a", -2_000_000)]
    shop.execute("UPDATE incdb.basket SET returned_amounts = '{1}' WHERE basket = '2'")
    [difference] = model.verify()
    assert difference.startswith("Basket 2 has a wrong")

    shop.execute("UPDATE sales SET price = 1e14 WHERE basket = 2")
    with pytest.raises(incdb.Error, match="in the basket '2' cannot be counted"):
        model.refresh()
