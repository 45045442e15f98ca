"""Baskets that are not the shop's are refused, whatever options were given, with a remedy that works."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest

from incdb import Error
from incdb.load import grid

BY_NUMBER = {"basket": 1, "item": 2}
DAILY = "Ticket,Day,Item,Card / 7,02/05/2024 09:00,a,p / 7,02/05/2024 09:00,b,p / 8,02/05/2024 09:10,c,q"
DAILY += " / 7,13/05/2024 09:00,d,r / 8,13/05/2024 10:00,e,s"
KEY_ONCE = "Invoice,Article,Card / k1,a,p / ,b, / ,c, / k2,a, / ,d, / k3,e,q"
WIDE = "Order ID,SKU," + ",".join(f"c{number}" for number in range(30)) + ",Item Name"


def contents(shop):
    return sorted("".join(items) for (items,) in shop.execute("SELECT items FROM incdb.baskets"))


@pytest.mark.parametrize(
    ("text", "options", "question", "answer", "expected"),
    [
        (
            "tid,items / 1,a;b / 1,b;c / 2,a / 2,c",
            {"delimiter": ","},
            "--split ';'",
            {"split": ";"},
            ["abc", "ac"],
        ),
        ("tid,items / 1,a|b / 1,b|c / 2,a", BY_NUMBER, r"--split '\|'", {"split": "|"}, ["a", "abc"]),
        ("tid,ean,title / 1,5.9E+12,a / 1,5.9E+12,b", {}, "spreadsheet has lost", {"item": "title"}, ["ab"]),
        ("tid,item / 3E+17,a / 3E+17,b", BY_NUMBER, "spreadsheet has lost", {"codes": "verbatim"}, ["ab"]),
        (
            DAILY,
            {"time": "day"},
            "several days.*--basket ticket,day",
            {"basket": "ticket,day"},
            ["ab", "c", "d", "e"],
        ),
        (DAILY, {"basket": "ticket"}, "several days.*--spanning", {"spanning": True}, ["abd", "ce"]),
        (
            DAILY,
            {"customer": "card", "ignore": "day"},
            "several customers",
            {"basket": "ticket,card"},
            ["ab", "c", "d", "e"],
        ),
        (KEY_ONCE, BY_NUMBER, "--blank-keys fill", {"blank_keys": "fill"}, ["abc", "ad", "e"]),
        (KEY_ONCE, BY_NUMBER, "--blank-keys drop", {"blank_keys": "drop"}, ["a", "a", "e"]),
        (
            "tid,items / 1,1 x a|2 x b / 2,3 x a",
            {"split": "|"},
            "a line per item",
            {"codes": "verbatim"},
            ["1 x a2 x b", "3 x a"],
        ),
        (
            "tid,items / 1,a \u00d7 2|b / 2,a",
            {"split": "|"},
            "a line per item",
            {"codes": "verbatim"},
            ["a", "a \u00d7 2b"],
        ),
        (
            f"{WIDE} / 1,{',' * 31}a / 1,{',' * 31}b",
            {},
            "has no 'SKU' in.*--item 'Item Name'",
            {"item": "Item Name"},
            ["ab"],
        ),
    ],
)
def test_wrong_baskets_are_asked_about(model, shop, file, text, options, question, answer, expected):
    sales = file("sales.csv", text)
    with pytest.raises(Error, match=question):
        model.load(sales, **options)
    assert shop.execute("SELECT to_regclass('sales')").fetchone() == (None,)
    model.load(sales, **options | answer)
    assert contents(shop) == expected


@pytest.mark.parametrize(
    "text",
    [
        'tid,item / 1,"Tea, green" / 1,"Tea, black" / 2,Tea / 2,"Jam, black"',
        "tid,item / 1,6 x Eggs / 1,Plank 2 x 4 / 2,Tea",
        "tid,item,ordered,shipped / "
        + " / ".join(f"{n // 2},i{n},2024-01-01,2024-01-0{n + 1}" for n in range(6)),
    ],
)
def test_baskets_that_only_look_wrong_load_unasked(lines, text):
    assert lines(text.replace(" / ", "\n"))


def test_an_answer_holds_for_later_files_and_a_later_file_is_checked_too(model, shop, file):
    model.load(file("1.csv", KEY_ONCE), **BY_NUMBER, blank_keys="fill")
    model.load(file("2.csv", "Invoice,Article / k4,f / ,g / ,h"))
    assert contents(shop)[-1] == "fgh"
    with pytest.raises(Error, match="--split"):
        model.load(file("3.csv", "Invoice,Article / k5,a|b / k5,b|c / k6,a"))


def test_a_filled_line_has_its_own_baskets_customer_wherever_batches_end(model, shop, file, monkeypatch):
    monkeypatch.setattr(grid, "BATCH_CELLS", 9)
    model.load(file("1.csv", KEY_ONCE), **BY_NUMBER, blank_keys="fill", customer="card")
    rows = shop.execute("SELECT concat(invoice, article, card) FROM sales ORDER BY 1")
    assert [row for (row,) in rows] == ["k1ap", "k1bp", "k1cp", "k2a", "k2d", "k3eq"]


def test_a_date_and_a_time_are_joined_in_every_file(model, shop, file):
    first = file("1.csv", "Order ID,Item,Sale Date,Time / 1,a,13/03/2025,17:00:00 / 1,b,13/03/2025,17:00:00")
    model.load(first)
    with pytest.raises(Error, match="--redo"):
        model.load(first, time="Sale Date,Time")
    model.load(first, time="Sale Date,Time", redo=True)
    model.load(first, file("2.csv", "Order ID,Item,Sale Date,Time / 2,a,01/04/2025,8:05 AM"))
    times = shop.execute("SELECT sold_at::timestamp FROM incdb.basket ORDER BY 1").fetchall()
    assert times == [(datetime(2025, 3, 13, 17),), (datetime(2025, 4, 1, 8, 5),)]


@pytest.mark.parametrize(
    ("written", "moment"),
    [
        ('"Jan 5, 2024 3:04:05 PM PST"', datetime(2024, 1, 5, 23, 4, 5, tzinfo=UTC)),
        ("45719.5", datetime(2025, 3, 3, 12)),
    ],
)
def test_an_exports_own_way_of_writing_times_is_read(model, shop, file, written, moment):
    sales = file("1.csv", f"order_id,sku,sold / 1,a,{written}")
    model.load(sales)
    model.load(sales, time="sold")
    assert shop.execute("SELECT sold FROM sales").fetchone() == (moment,)


def test_an_amount_is_read_with_its_currency_or_is_named(model, shop, file):
    with pytest.raises(Error, match=r"line 2, has '3 beans'.*Export the column"):
        model.load(file("1.csv", "receipt;item;total / 1;a;3 beans"), value="total")
    model.load(file("1.csv", "receipt;item;total / 1;a;R$ 2.000,25 / 1;b;-R$ 1,00"), value="total")
    assert shop.execute("SELECT sum(total) FROM sales").fetchone() == (Decimal("1999.25"),)
