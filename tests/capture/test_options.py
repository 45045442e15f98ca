"""The types that the source options take, and the ways in which categories can change."""

from decimal import Decimal

import pytest

import incdb


def test_amounts_customers_and_groups_of_any_type(shop, model):
    shop.execute("""
        CREATE DOMAIN weight AS float8;
        CREATE TYPE tier AS ENUM ('small', 'large');
        CREATE TABLE sales (
            basket int, item text, cash money, approximate real, kilos weight, card uuid, size tier,
            number numeric, note json, tags int[]
        );
        INSERT INTO sales VALUES
            (1, 'a', '1.10', 12345.67, 0.5, '00000000-0000-0000-0000-000000000002', 'large', 1.00),
            (1, 'a', '2.25', 'NaN', '-Infinity', '00000000-0000-0000-0000-000000000001', 'small', 1.0),
            (1, 'b', NULL, 'Infinity', -0.5, NULL, NULL, 10)
    """)
    details = "SELECT customer, group_name FROM incdb.basket"
    model.attach("sales", "basket", "item", value="cash * 2", quantity="kilos", customer="card", group="size")
    assert (model.value_of(["a"]), model.count_of(["b"])) == (Decimal("6.70"), 0)
    assert shop.execute(details).fetchall() == [("00000000-0000-0000-0000-000000000001", "small")]

    model.set(value="approximate -- it's 100% {text} $1", quantity="none", customer="number")
    assert model.value_of(["a", "b"]) == Decimal("12345.67")
    assert shop.execute(details).fetchall() == [("1.0", "small")]

    for options, complaint in (
        ({"value": "item"}, "--value needs a number"),
        ({"value": "1) + (2"}, "--value is not an amount"),
        ({"value": "1])[1]; DROP TABLE sales; SELECT (ARRAY[1"}, "--value is not an amount"),
        ({"value": "sum(number)"}, "--value is not an amount"),
        ({"value": "(SELECT 1)"}, "one row of the source"),
        ({"value": "random()"}, "changes from call to call"),
        ({"where": "true) OR (false"}, "--where is not a condition"),
        ({"quantity": "item"}, "--quantity needs a number"),
        ({"customer": "note"}, "--customer needs single values that can be sorted"),
        ({"group": "tags"}, "--group needs single values"),
        ({"time": "number"}, "--time needs a date"),
        ({"categories": "sales(item)"}, "--categories is written"),
        ({"categories": "sales(item, aisle)"}, "has no column 'aisle'"),
        ({"max_basket_size": 0}, "--max-basket-size is a whole number"),
    ):
        with pytest.raises(incdb.Error, match=complaint):
            model.set(**options)

    shop.execute("ALTER TABLE sales ALTER approximate TYPE numeric USING 1")
    model.refresh()
    assert (model.value_of(["a", "b"]), model.verify()) == (3, [])


def test_categories_follow_what_fires_no_trigger(shop, model, role):
    shop.execute("""
        CREATE TABLE sales AS SELECT 1 AS basket, generate_series(1, 3) AS item;
        CREATE TYPE aisle AS ENUM ('x', 'y');
        CREATE TABLE products (id bigint, kind char(5), aisle aisle, stock int) PARTITION BY RANGE (id);
        CREATE TABLE early PARTITION OF products FOR VALUES FROM (1) TO (3);
        CREATE TABLE late AS SELECT 3::bigint AS id, 'cup'::char(5) AS kind, NULL::aisle AS aisle, 0 AS stock;
        INSERT INTO products VALUES (1, 'tea', 'x'), (2, 'bun', 'y')
    """)
    model.attach("sales", "basket", "item", categories="products(id, kind, aisle)", min_count=1)
    worker = role("worker")
    model.grant(worker.name, worker=True)

    def after(change, refresher):
        shop.execute(change)
        assert model.verify() == []
        assert refresher.refresh().reason is None
        return [" ".join(sorted(row[0] for row in model.item_counts(level))) for level in ("kind", "aisle")]

    shop.execute("UPDATE products SET stock = 5")
    assert model.status().pending == 0
    with incdb.connect(worker.url) as working:
        assert after("UPDATE early SET kind = 'jam' WHERE id = 2", working) == ["jam tea", "x y"]
        assert after("ALTER TYPE aisle RENAME VALUE 'x' TO 'z'", working) == ["jam tea", "y z"]
        attach = "ALTER TABLE products ATTACH PARTITION late FOR VALUES FROM (3) TO (4)"
        assert after(attach, working) == ["cup jam tea", "y z"]
        assert after("TRUNCATE early", working) == ["cup", ""]
        retype = "ALTER TABLE products ALTER kind TYPE text USING upper(kind)"
        assert after(retype, working) == ["CUP", ""]
    unseen = "ALTER TABLE late DISABLE TRIGGER ALL; UPDATE late SET aisle = 'y'"
    assert after(unseen, model) == ["CUP", "y"]

    shop.execute("ALTER TABLE products RENAME kind TO sort; INSERT INTO products VALUES (1, 'tea')")
    with pytest.raises(incdb.Error, match="--categories cannot be followed"):
        model.refresh()
    shop.execute("DROP TABLE products")
    with pytest.raises(incdb.Error, match="products no longer exists"):
        model.refresh()
    model.set(categories="none")
    assert (shop.execute("TABLE incdb.category").rowcount, model.verify()) == (0, [])


def test_a_sale_does_not_have_the_sales_table_read_for_its_categories(shop, model):
    shop.execute("""
        CREATE TABLE sales AS
        SELECT n / 2 AS basket, n % 50 AS item, n % 5 AS kind FROM generate_series(1, 5000) AS n;
        CREATE INDEX ON sales (basket)
    """)
    model.attach("sales", "basket", "item", categories="sales(item, kind)")
    shop.execute("INSERT INTO sales VALUES (0, 1, 4), (0, 77, 8)")
    # Counting the table again would correct this.
    shop.execute("UPDATE incdb.category_vote SET names = '{9}' WHERE code = '2'")
    model.refresh()
    names = "SELECT code, names[1] FROM incdb.category WHERE code IN ('1', '2', '77') ORDER BY 1"
    assert shop.execute(names).fetchall() == [("1", "1"), ("2", "2"), ("77", "8")]
    assert shop.execute("SELECT names FROM incdb.category_vote WHERE code = '2'").fetchall() == [(["9"],)]


@pytest.mark.repairs
def test_a_model_that_has_lost_track_of_its_value_is_written_anew(mined, shop):
    model = mined("ab a")
    shop.execute("UPDATE incdb.model SET valued = true; INSERT INTO sales VALUES (3, 'a')")
    assert model.refresh().added == 1
    assert model.verify() == []
