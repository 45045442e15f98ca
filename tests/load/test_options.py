"""What `load` chooses for the model, and the source options that it passes on."""

from datetime import date

import pandas as pd
import pytest

import incdb
from incdb import Error, UsageError

RETAIL = (
    "InvoiceNo,StockCode,Description,Quantity,Unit Price,Day,CustomerID"
    " / 1,T1,Tea,2,1.5,03/01/19,7.0 / 1,J1,Jam,1,3,03/01/19,7.0 / 1,J1,damaged,-1,3,03/01/19,7.0"
    " / 2,J1,Jam,1,3,25/01/19, / C3,T1,Tea,-1,1.5,25/01/19,8.0"
)


def baskets(shop):
    return {key: "".join(items) for key, items in shop.execute("SELECT basket, items FROM incdb.baskets")}


def test_a_clear_quantity_and_name_apply_and_load_says_so(model, shop, file):
    said = str(model.load(first := file("1.csv", RETAIL)))
    assert "The basket is 'InvoiceNo', and the item is 'StockCode'" in said
    assert "by the column quantity" in said
    assert "Returns in baskets of their own: 1." in said
    assert "names from the column description" in said
    assert baskets(shop) == {"1": "T1", "2": "J1"}
    model.load(second := file("2.csv", "InvoiceNo,StockCode,Description / 4,M1,Milk"))
    assert model.names(["J1", "M1"]) == ["Jam", "Milk"]

    model.load(first, second, redo=True, quantity="none", names="none")
    assert baskets(shop) == {"1": "J1T1", "2": "J1", "C3": "T1", "4": "M1"}
    assert model.names(["J1"]) == ["J1"]


def test_a_later_load_changes_options_and_types_the_columns_that_they_use(model, shop, file):
    sales = file("1.csv", RETAIL)
    model.load(sales)
    assert shop.execute("SELECT min(day) FROM sales").fetchone() == ("03/01/19",)
    with pytest.raises(Error, match="--dates day-first"):
        model.load(sales, time="Day")
    options = {"time": "Day", "dates": "day-first", "customer": "CustomerID", "value": "Unit Price"}
    model.load(sales, quantity="none", **options)
    assert shop.execute("SELECT min(day), min(customerid) FROM sales").fetchone() == (date(2019, 1, 3), "7")
    assert baskets(shop) == {"1": "J1T1", "2": "J1", "C3": "T1"}
    for changed in (True, False):
        assert ("new options" in str(model.load(sales, where="day > '2019-01-10'"))) == changed
    assert baskets(shop) == {"2": "J1", "C3": "T1"}
    assert model.verify() == []


def test_a_column_that_the_model_does_not_use_never_stops_a_load(model, shop, file):
    model.load(file("1.csv", "receipt,item,size,day / 1,a,3,2024-01-31"))
    model.load(file("2.csv", "receipt,item,size,day / 2,b,XL,01/02/2024"))
    assert shop.execute("SELECT size, day FROM sales").fetchall() == [
        ("3", "2024-01-31"),
        ("XL", "01/02/2024"),
    ]

    with pytest.raises(Error, match=r"'2\.0'.*--codes plain"):
        model.load(file("3.csv", "receipt,item / 2.0,c"))
    with pytest.raises(Error, match="repeats baskets"):
        model.load(file("3.csv", "receipt,item / 2.0,c"), codes="plain")


def test_a_header_alone_gives_an_empty_model_that_takes_the_next_file(model, shop, file):
    header, where = "receipt,item,quantity,shop,day", "quantity > 0 AND shop = 'a' AND day > '2024-01-01'"
    assert model.load(file("1.csv", header), where=where).refresh.baskets == 0
    model.load(file("2.csv", f"{header} / 1,a,0.5,a,31/01/2024 / 1,b,-1,a,31/01/2024"))
    assert baskets(shop) == {"1": "a"}


def test_a_catalogue_beside_the_sales_gives_the_names(model, shop, file):
    sales, products = file("1.csv", "receipt,sku / 1,07 / 1,8"), file("Products.csv", "SKU,Name / 07,Tea")
    with pytest.raises(UsageError):
        model.load(sales, catalogue=products, where="nothing")
    assert shop.execute("SELECT to_regclass('products')").fetchone() == (None,)
    assert "names from the column name of public.products" in str(model.load(sales, catalogue=products))
    model.load(catalogue=file("Products.csv", "SKU,Name,Aisle / 07,Green tea,Drinks / 8,Jam,Spreads"))
    assert model.names(["07", "8"]) == ["Green tea", "Jam"]
    with pytest.raises(Error, match="no column 'name'"):
        model.load(catalogue=file("Products.csv", "SKU,Aisle / 07,Drinks"))


def test_a_data_frame_is_loaded_once_like_the_file_of_its_lines(model, shop, file):
    frame = pd.DataFrame({"order_id": [1, 1, 2], "sku": ["a", "b", "a"]})
    assert model.load(frame).lines == 3
    assert model.load(frame, file("1.csv", "order_id,sku / 1,a / 1,b / 2,a")).files == []
    assert baskets(shop) == {"1": "ab", "2": "a"}
    with pytest.raises(UsageError, match="pandas, Polars or Arrow"):
        model.load([["a", "b"]])


def test_categories_come_from_a_catalogue_or_from_the_sales(model, shop, file):
    sales = file("1.csv", "receipt,sku,Kind / 1,a,x / 1,b,y / 2,c,x / 2,b,y")
    products = file("products.csv", "sku,aisle / a,p / b,q / c,p")
    model.load(sales, catalogue=products, categories="products(sku,aisle)")
    assert shop.execute("SELECT name, items FROM incdb.levels WHERE level = 1").fetchone() == ("aisle", 2)
    model.load(catalogue=file("products.csv", "sku,aisle / a,p / b,q / c,r"))
    assert shop.execute("SELECT name, items FROM incdb.levels WHERE level = 1").fetchone() == ("aisle", 3)
    model.load(sales, categories="sales(SKU,Kind)")
    assert shop.execute("SELECT name, items FROM incdb.levels WHERE level = 1").fetchone() == ("kind", 2)
    assert model.verify() == []


def test_lines_without_a_value_and_replaced_baskets_are_counted(model, file):
    sales = file("1.csv", "receipt,item,price / 1,a,2 / 1,b, / 2,a,#N/A / 3,a,1")
    assert "Lines without a value: 2." in str(model.load(sales, value="price"))
    said = str(model.load(file("2.csv", "receipt,item,price / 1,c,1 / 2,c,1 / 4,c,1"), repeats="replace"))
    assert "Replaced 2 baskets." in said
    assert "without a value" not in said


@pytest.mark.parametrize("claimed", [True, False])
def test_two_models_catalogues_of_one_name_stay_apart(model, url, shop, file, claimed):
    sales, header = file("1.csv", "receipt,sku / 1,a / 1,b"), "sku,name,aisle"
    model.load(sales, catalogue=file("north/products.csv", f"{header} / a,Tea,x / b,Jam,x"))
    if not claimed:  # As the last release left it.
        shop.execute("COMMENT ON TABLE products IS 'A catalogue from a file, which incdb load overwrites.'")
    with incdb.connect(url, "south") as south:
        theirs = file("south/products.csv", f"{header} / a,Rye,x / b,Ale,y")
        south.load(sales, table="south_sales", catalogue=theirs, categories="products(sku,aisle)")
        assert shop.execute("SELECT items FROM south.levels WHERE level = 1").fetchone() == (2,)
        south.load(catalogue=file("south/products.csv", f"{header} / a,Oats,x"))
        assert model.names(["a"]) == ["Tea"]
        model.load(catalogue=file("north/products.csv", f"{header} / a,Chai,x"))
        assert (model.names(["a"]), south.names(["a"])) == (["Chai"], ["Oats"])


def test_a_catalogue_of_another_name_is_an_update(model, shop, file):
    first = file("catalogue_11.csv", "sku,name,aisle / a,Tea,x / b,Jam,x")
    model.load(
        file("1.csv", "receipt,sku / 1,a / 1,b"), catalogue=first, categories="catalogue_11(sku,aisle)"
    )
    model.load(catalogue=file("catalogue_12.csv", "sku,name,aisle / a,Chai,x / b,Jam,y"))
    assert model.names(["a"]) == ["Chai"]
    assert shop.execute("SELECT items FROM incdb.levels WHERE level = 1").fetchone() == (2,)
    said = str(model.load(catalogue=file("prices.csv", "sku,price / a,3")))
    assert "gave no names" in said
    assert model.names(["a"]) == ["Chai"]
    model.load(catalogue=first)
    assert model.names(["a"]) == ["Tea"]
    assert model.verify() == []


def test_a_catalogue_can_be_a_data_frame(model):
    sales = pd.DataFrame({"order_id": [1, 1], "sku": ["a", "b"]})
    model.load(sales, catalogue=pd.DataFrame({"sku": ["a"], "name": ["Tea"]}))
    assert model.names(["a", "b"]) == ["Tea", "b"]
