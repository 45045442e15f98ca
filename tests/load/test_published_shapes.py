"""Files in the shapes that people publish: each is read rightly, or is asked about with what settles it."""

from collections import Counter

import pytest

from incdb import Error

SHOP_EXPORT = (
    "Name,Lineitem name,Lineitem sku,Receipt Number / #1,Tea,T1, / #1,Milk,, / #2,Tea,T1, / #2,Jam,,"
)
SPARSE_SKU = "Transaction ID,Item,SKU / a1,Tea, / a1,Milk, / a2,Tea, / a2,Jam,J1 / a3,Milk,"
COUNTED = "Item(s),Item 1,Item 2,Item 3 / 2,tea,milk, / 1,jam,, / 3,tea,milk,jam / 2,tea,jam,"
LISTED = 'order_id,items / 1,"tea,milk" / 2,"tea,jam" / 3,"tea,milk,jam"'
PYTHONS = """tid,Product / 1,"['tea', 'milk']" / 2,"['tea', 'jam']" / 3,"['tea', 'milk', 'jam']" """.strip()
QUOTED = '"tea,milk" / "tea,jam" / "tea,milk,jam"'
THREE = {"tea": 3, "milk": 2, "jam": 2}


@pytest.mark.parametrize(
    ("text", "options", "question", "answer", "baskets", "counts"),
    [
        (SHOP_EXPORT, {}, "or 'Receipt Number' in 4 of its 4 rows.*--basket.*'Lineitem name'",
         {"basket": ["Name"], "item": "Lineitem name"}, 2, {"Tea": 2, "Milk": 1, "Jam": 1}),
        (SPARSE_SKU, {}, "'SKU' in 4 of its 5 rows.*--item", {"item": "Item"}, 3,
         {"Tea": 2, "Milk": 2, "Jam": 1}),
        (COUNTED, {}, "--ignore 1", {"ignore": ["1"]}, 4, {"tea": 3, "milk": 2, "jam": 3}),
        (LISTED, {}, "--split ','", {"split": ","}, 3, THREE),
        (PYTHONS, {}, "--split ','", {"split": ","}, 3, THREE),
        (QUOTED, {}, "--split ','", {"split": ","}, 3, THREE),
        ("0,1,2 / tea,milk, / jam,, / tea,milk,jam", {}, "--header", {"header": True}, 3,
         {"tea": 2, "milk": 2, "jam": 2}),
        ("tea,milk,nan / tea,nan,nan / tea,milk,jam", {"layout": "baskets"}, "--blank 'nan'",
         {"blank": ["nan"]}, 3, {"tea": 3, "milk": 2, "jam": 1}),
        ("1,ticket / 1,tea / 2,tea", {"basket": ["1"], "item": "2"}, "--no-header", {"header": False}, 2,
         {"ticket": 1, "tea": 2}),
        ("InvoiceNo,tea,milk,jam / 501,2.0,1.0,0.0 / 502,1.0,0.0,0.0 / 503,0.0,3.0,1.0", {"layout": "matrix"},
         "--basket 1", {"basket": ["InvoiceNo"]}, 3, {"tea": 2, "milk": 2, "jam": 1}),
    ],
)  # fmt: skip
def test_a_doubt_is_asked_and_its_answer_gives_the_baskets(
    lines, text, options, question, answer, baskets, counts
):
    text = text.replace(" / ", "\n")
    with pytest.raises(Error, match=question):
        lines(text, **options)
    keys, items = zip(*lines(text, **options, **answer), strict=True)
    assert (len(set(keys)), Counter(items)) == (baskets, counts)


def test_spmfs_items_have_their_names(lines):
    text = "@CONVERTED_FROM_TEXT\n@ITEM=1=tea\n@ITEM=2=milk\n@ITEM=3=plum jam\n1 2\n1 3\n1 2 3\n2\n"
    assert Counter(item for _, item in lines(text, name="a.txt")) == {"tea": 3, "milk": 3, "plum jam": 2}


@pytest.mark.parametrize(
    ("text", "name", "format"),
    [
        ("1 -1 2 -1 -2\n1 -1 3 -1 -2\n", "a.dat", "SPMF's format for sequences"),
        ("% A shop\n@relation shop\n@attribute tea {t}\n@data\nt\n", "a.arff", "Weka's ARFF"),
    ],
)
def test_a_format_that_only_looks_like_baskets_is_named(lines, text, name, format):
    with pytest.raises(Error, match=format):
        lines(text, name=name)
