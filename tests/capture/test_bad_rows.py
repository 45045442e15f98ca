"""A row that cannot be counted stops refreshes, names its basket, and loses nothing."""

import pytest

import incdb
from tests.shops import assert_exact

SHOP = """
    CREATE TABLE sales (basket text, item text, price numeric);
    INSERT INTO sales SELECT n, 'a', 1 FROM generate_series(1, 200) AS n;
    CREATE FUNCTION checked(price numeric) RETURNS bool IMMUTABLE LANGUAGE plpgsql
    AS 'BEGIN IF price = 0 THEN RAISE ''no price''; END IF; RETURN true; END'
"""
CASES = [
    ({"value": "12 / sales.price"}, 0, "division by zero"),
    ({"where": "1 / price > 0"}, 0, "division by zero"),
    ({"where": "checked(price)"}, 0, "no price"),
    ({"value": "3 * price"}, 4006381333931, "more than 9,000,000,000,000"),
    ({"value": "price", "max_basket_size": 5}, -9780306406157, "more than 9,000,000,000,000"),
]


@pytest.mark.parametrize(("options", "price", "complaint"), CASES)
def test_the_error_names_the_basket_and_nothing_is_lost(shop, model, options, price, complaint):
    shop.execute(SHOP)
    model.attach("sales", "basket", "item", **options)
    shop.execute("INSERT INTO sales VALUES ('201', 'a', 1), ('7', 'b', %s), ('202', 'b', 1)", [price])
    named = rf"public.sales in the basket '7' .*{complaint}.* Correct .* --{next(iter(options))}"
    for full in (False, True):
        with pytest.raises(incdb.Error, match=named):
            model.refresh(full=full)
    assert (model.status().health, "basket '7'" in model.status().problem) == ("broken", True)
    shop.execute("UPDATE sales SET price = 1 WHERE basket = '7'")
    assert (model.refresh().added, model.status().health) == (2, "ok")
    assert_exact(shop)


def test_the_first_build_names_the_basket_too(shop, model):
    shop.execute(f"{SHOP}; UPDATE sales SET price = 0 WHERE basket = '150'")
    with pytest.raises(incdb.Error, match=r"basket '\(150,a\)' .*division by zero"):
        model.attach("sales", ["basket", "item"], "item", value="1 / price")


def test_a_basket_that_is_left_out_may_have_any_amount(shop, model):
    shop.execute(f"{SHOP}; INSERT INTO sales VALUES ('7', 'b', 1e20)")
    assert model.attach("sales", "basket", "item", value="price", max_basket_size=1).baskets == 199
