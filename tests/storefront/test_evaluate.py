"""`evaluate`: it judges the real ranking on an earlier model, and leaves no trace."""

import json
from random import Random

import pytest

import incdb
from incdb.storefront.evaluation import before_latest
from tests.planted import plain_reader, plant

OBJECTS = """
    SELECT (SELECT count(*) FROM pg_namespace), (SELECT count(*) FROM pg_class),
        (SELECT count(*) FROM pg_proc), (SELECT count(*) FROM pg_trigger)
"""
PRODUCTS = [chr(0x100 + number) for number in range(60)]


def paired(dice, baskets):
    """Each basket holds two of 30 fixed pairs."""
    pairs = [PRODUCTS[at] + PRODUCTS[at + 1] for at in range(0, 60, 2)]
    return ["".join(dice.sample(pairs, 2)) for _ in range(baskets)]


def test_a_real_pattern_beats_best_sellers_and_nothing_is_left(model, shop, cli):
    plant(model, shop, " ".join(paired(Random(0), 400)))
    shop.execute("CREATE PUBLICATION everything FOR ALL TABLES")
    before = shop.execute(OBJECTS).fetchall()
    best, cart = json.loads(cli("evaluate", "--top", 3, "--carts", 100, "--format", "json").out)
    assert [*cart] == ["method", "carts", "hit_rate", "error", "coverage"]
    assert (cart["method"], cart["carts"], cart["hit_rate"], cart["error"]) == ("cart", 100, 1, 0)
    assert best["method"] == "best-sellers"
    assert best["hit_rate"] < 0.15
    assert best["coverage"] < 0.15 < 0.8 < cart["coverage"]
    assert shop.execute(OBJECTS).fetchall() == before


def test_on_shuffled_baskets_the_cart_is_no_better(model, shop):
    dice = Random(0)
    baskets = ({*dice.choices(PRODUCTS, [1 / n for n in range(1, 61)], k=5)} for _ in range(1500))
    plant(model, shop, " ".join(map("".join, baskets)))
    best, cart = model.evaluate(carts=300)
    assert best.hit_rate > 0.3
    assert cart.hit_rate < best.hit_rate + cart.error


def test_the_ranking_is_that_of_a_model_of_the_earlier_baskets(model, shop, url):
    """The keys run against time, four baskets share each day, and today's stock is empty."""
    dice = Random(1)
    shop.execute(
        "CREATE TABLE sales (basket int, item text, at date, customer int); CREATE TABLE stock (item text)"
    )
    shop.cursor().executemany(
        "INSERT INTO sales VALUES (%s, %s, date '2024-01-01' + %s, %s)",
        [(-n, item, n // 4, n % 9) for n in range(200) for item in dice.sample(PRODUCTS[: 10 + n // 4], 3)],
    )
    shop.execute("CREATE TABLE earlier AS SELECT * FROM sales WHERE basket > -160")
    model.attach("sales", "basket", "item", time="at", customer="customer", sellable="stock(item)")
    with incdb.connect(url, "earlier") as earlier:
        earlier.attach("earlier", "basket", "item", time="at", customer="customer")
        with before_latest(model.db, 38) as past:
            assert len(past.trials) == 38
            for trial, best, own in zip(
                past.trials, past.best_sellers(10), past.offers(10, personal=True), strict=True
            ):
                assert own == [row.item for row in earlier.offers("cart", trial.cart, 10, trial.customer)]
                assert best == [row.item for row in earlier.offers("cart", exclude=trial.cart)]
    assert [row.method for row in model.evaluate(carts=5)] == ["best-sellers", "cart", "cart and customer"]


def test_sales_and_refreshes_go_on_and_a_lost_connection_leaves_nothing(mined, shop):
    model = mined("ab " * 10)
    before = shop.execute(OBJECTS).fetchall()
    with pytest.raises(incdb.Error), before_latest(model.db, 3) as past:
        shop.execute("INSERT INTO sales VALUES (99, 'c')")
        assert model.refresh().added == 1
        assert shop.execute(OBJECTS).fetchall() == before
        shop.execute("SELECT pg_terminate_backend(%s, 5000)", [past.db.connection.info.backend_pid])
        past.offers(1)
    assert shop.execute(OBJECTS).fetchall() == before


def test_refusals(mined, role):
    model = mined("a b ab")
    with pytest.raises(incdb.Error, match="Load more sales"):
        model.evaluate()
    for wrong in ({"top": 0}, {"top": 101}, {"carts": 0}, {"carts": -1}):
        with pytest.raises(incdb.UsageError):
            model.evaluate(**wrong)
    with plain_reader(model, role) as reader, pytest.raises(incdb.Error, match="owner"):
        reader.evaluate()
