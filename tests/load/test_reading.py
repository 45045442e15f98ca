"""From a file to its lines and typed columns. None of this needs a database."""

import csv
import gzip
import io
import random
import uuid
import zipfile
from collections import Counter
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from incdb import Error, LimitError
from incdb.load import grid
from incdb.load.columns import Column
from incdb.load.format import Format
from incdb.load.staging import column_names
from tests.load.makers import parquet, workbook, zipped

CLEAN = "Receipt,Item,Quantity\n1,thé,2\n1,007,1\n2,7,3\n"
LINES = [("1", "thé"), ("1", "007"), ("2", "7")]


@pytest.fixture
def typed(stage):
    def typed(values, delimiter=",", use="expression", **options):
        file = io.StringIO()
        csv.writer(file, delimiter=delimiter).writerows(
            [("receipt", "item", "x"), *((1, "a", v) for v in values)]
        )
        staged = stage(file.getvalue(), **options)
        reading = Column("x", use, [staged], None, [], Format(**options), Format()).reading()
        return reading.type, [
            v for _, (each,) in staged.read(["x"]) for v in reading.convert(each).to_pylist()
        ]

    return typed


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", ",\n").replace("Quantity,", "Quantity"),
        CLEAN.replace("\n", "\n\n,,\n  \n"),
        CLEAN.replace("é", "e\u0301"),
        CLEAN.replace("Receipt,Item", "RECEIPT NO.,item"),
        CLEAN.replace("2,7", "Receipt,Item,Quantity\n2,7"),
        CLEAN + ",,6\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Sales, January\n\nExported:,today\n" + CLEAN,
        "Sales, in euros, net\n" + CLEAN.replace(",", ";").replace("2\n", "2,5\n"),
        '\ufeff"Receipt", "Item", "Note"\n"1", "thé", "a, b"\n1,007,"two\nlines"\n2,7,5" nail\n',
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_files_lines(lines, saved):
    assert lines(saved) == LINES


@pytest.mark.parametrize(
    ("content", "options", "counts"),
    [
        ("a,b,c\na,,\nb, a ,\n", {}, {"a": 3, "b": 2, "c": 1}),
        ("007,7\n7,7A\n", {}, {"007": 1, "7": 2, "7A": 1}),
        ("a,b\n1,0\n1,1\n", {}, {"a": 2, "b": 1}),
        ("x,y\n1,0\n1,1\n", {}, {"x": 2, "y": 1}),
        ("a,b\nTrue,False\nyes,x\n", {"layout": "matrix"}, {"a": 2, "b": 1}),
        ("\ufeffthé\nthé\n", {}, {"thé": 2}),
        ("Item 1,Item 2\na,b\na\n", {}, {"a": 2, "b": 1}),
        ("item1,item2\nitem2\n", {}, {"item1": 1, "item2": 2}),
        ("a b,c\n\nc,a\xa0b\n", {"layout": "baskets"}, {"a b": 2, "c": 2}),
        ("1 2  3 \r\n2 3\r\n", {"name": "r.DAT"}, {"1": 1, "2": 2, "3": 2}),
        ("1,0\n1,1\n", {"layout": "baskets"}, {"1": 3, "0": 1}),
        ("9,1,0\n8,1,1\n", {"basket": ["1"]}, {"2": 2, "3": 1}),
        ("9,1,0\n8,1,1\n", {"basket": ["1"], "first_item": 0}, {"0": 2, "1": 1}),
        ("9,a,b\n8,a\n", {"basket": ["1"]}, {"a": 2, "b": 1}),
        ("r,x\n9,a\n8,a\n", {"basket": ["1"], "item": "2"}, {"a": 2}),
        ("receipt,item\n1,a\n2,b\n3,a\n", {"split": ""}, {"a": 2, "b": 1}),
        ("0,1,2\n0,1,2\n3,0,0\n", {"layout": "matrix", "header": True}, {"0": 1, "1": 1, "2": 1}),
        (
            "tid;items\n1;('a', 'b')\n2;(big) a,b (2)\n",
            {"split": ","},
            {"a": 1, "b": 1, "(big) a": 1, "b (2)": 1},
        ),
        ("tid;items\n1;{'a', 'b'}\n2;['a', 7]\n", {"split": ","}, {"a": 2, "b": 1, "7": 1}),
        ("nan,rice\nrice\n", {"blank": []}, {"nan": 1, "rice": 2}),
        ("tid,items\n1,a; b\n2,a;\n3,\n", {"split": ";", "delimiter": ","}, {"a": 2, "b": 1}),
        (
            'tid;items\n1;["a, b", "caf\\u00e9"]\n2;{café,it\'s}\n',
            {"split": ","},
            {"a, b": 1, "café": 2, "it's": 1},
        ),
        ("a,b,total\n2,-1,9\n0.5,1,9\n", {"layout": "matrix", "ignore": ["total"]}, {"a": 2, "b": 1}),
        ("Daily sales\n\na,b\na\n", {"layout": "baskets", "skip": 1}, {"a": 2, "b": 1}),
    ],
)
def test_each_layout_gives_its_items(lines, content, options, counts):
    assert Counter(item for _, item in lines(content, **options)) == counts


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("1,a\n1,b\n2,a\n", {}, "--basket COL --item COL"),
        ("1,4,5\n2,1\n3,2,4,5\n", {}, "--basket 1"),
        ("member,item\n1,a\n", {}, "'member', 'item'"),
        ("order,invoice,item\n1,2,a\n", {}, "--basket"),
        ("receipt,a,b\n7,1,0\n8,1,1\n", {}, "'receipt'.*--basket 1"),
        ("a,b\n1,0\n1,maybe\n", {"layout": "matrix"}, "line 3.*--ignore 2"),
        ("501,2,0\n502,0,1\n", {"layout": "matrix", "header": False}, "--basket 1"),
        ("7,2,2\n8,0,3\n", {"layout": "matrix", "basket": ["1"]}, "--header or --no-header"),
        ("Who,What\nann,tea\nann,jam\n", {"basket": ["1"], "item": "2"}, "--header or --no-header"),
        ("Who,A,B\n7,tea,jam\n8,tea\n", {"basket": ["1"], "layout": "baskets"}, "--header"),
        ("Products\ntea,jam\ntea\n", {"layout": "baskets"}, "--header"),
        ("Values\n" + "tea,jam\njam\ntea\n" * 2, {}, "--header"),
        ("a,b,Remark\n" + "a,,seen\nb,a,seen\n" * 3, {"layout": "baskets"}, "--ignore 3"),
        ("V1,V2\ntea,jam\ntea,\n", {"layout": "baskets"}, "--header"),
        ("2 7 8\n1 7\n3 7 8 9\n", {"name": "a.dat"}, "--ignore 1"),
        ("receipt,item\n1,a\n2,b\n3,a\n", {}, "one item in each basket.*--basket"),
        ("receipt,item\nNULL,a\nNULL,b\n", {}, "--blank 'NULL'"),
        ("1 2 3:10:2 3 5\n", {"name": "a.txt"}, "SPMF's format for utilities"),
        ("Receipt,Item 1,Item 2\n1,a,b\n", {}, "--basket"),
        ("Daily sales\n\na,b\na\n", {"layout": "baskets"}, "--skip N"),
        ("# Exported: today\na,b\na\n", {"layout": "baskets"}, "--skip N"),
        ("a;b,c\na;b,c;d\n", {"layout": "baskets"}, "--delimiter"),
        ("milk bread\nmilk\n", {"name": "sales.txt"}, "--delimiter"),
        (CLEAN, {"item": "sku"}, "no column 'sku'"),
        (CLEAN, {"basket": ["item"]}, "two roles"),
        (CLEAN.encode("cp1252"), {}, "line 2.*--encoding"),
        (CLEAN.encode("utf-16"), {}, "--encoding"),
        (CLEAN.encode("utf-16-le"), {}, "--encoding"),
        (CLEAN + "3,a,b,1\n", {}, "line 5, has 4 fields"),
        (CLEAN + "\n3,a\n", {}, "line 6, has 2 fields"),
        (CLEAN + '3,a,"1\n4,b,1\n', {}, "line 5, opens a quote"),
        (CLEAN + '3,"a,1\n4,"b,1\n', {}, "line 5, opens a quote"),
        (CLEAN + "3,a\0b,1\n", {}, "line 5, has a NUL"),
        ("", {}, "is empty"),
        (None, {}, "no file"),
        (CLEAN, {"name": "sales.json"}, "Save it as"),
        (CLEAN, {"name": "sales.xls"}, "cannot be read as a workbook"),
        (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), {"name": "sales.zip"}, "holds 2 files"),
        (CLEAN, {"name": "sales.xlsx"}, "cannot be read as a workbook"),
        (CLEAN, {"name": "sales.parquet"}, "cannot be read as Parquet"),
        (gzip.compress(CLEAN.encode())[:-9], {"name": "sales.csv.gz"}, "as a whole .gz file"),
    ],
    ids=lambda value: "bytes" if isinstance(value, bytes) else None,  # An archive holds the time.
)
def test_a_doubt_or_a_bad_row_is_named_with_what_settles_it(lines, content, options, message):
    with pytest.raises(Error, match=message):
        lines(content, **options)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_read_when_named(lines, encoding):
    assert lines(CLEAN.encode(encoding), encoding=encoding) == LINES


def test_what_the_csv_module_wrote_is_read_wherever_batches_end(stage, monkeypatch):
    generator = random.Random(1)
    cells = ["a"] * 30 + ["b,c", 'say "x"', "two\nlines", '"', "é"]
    rows = [[str(line // 2), generator.choice(cells), generator.choice(cells)] for line in range(300)]
    file = io.StringIO()
    csv.writer(file).writerows([["receipt", "item", "note"], *rows])
    for size in (7, 40, 300):
        monkeypatch.setattr(grid, "BATCH_CELLS", size)
        staged = stage(file.getvalue(), delimiter=",")
        table = pa.concat_tables(pa.table([*c, n], list("abcn")) for n, c in staged.read(staged.names))
        assert [[row[name] for name in "abc"] for row in table.to_pylist()] == rows
        assert table["n"][-1].as_py() == 301 + sum(cell.count("\n") for row in rows[:-1] for cell in row)


def test_every_row_is_accounted_for(stage):
    text = "Sales\n\n" + CLEAN + "Receipt,Item,Quantity\n3,,1\n,,\n,,7\n"
    assert str(stage(text)).split("\n")[1:] == [
        "  Rows: 3 of sales, 2 header, 1 title, 2 blank, 2 without a basket or an item.",
        "  The first basket has 'thé', '007'.",
    ]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (lambda: CLEAN + "3," * (3 << 20), "sales.csv", "line 5.*4,194,304 characters"),
        (lambda: "a," * 200_000, "sales.csv", "line 1.*100,000 fields"),
        (lambda: CLEAN + "3,a," + "x" * 200_000, "sales.csv", "line 5.*a field"),
        (lambda: CLEAN + "3,a,1\n" * 300 + "3,a," + "x" * 200_000, "sales.csv", "line 305.*a field"),
        (lambda: CLEAN + "3," + "x" * 1001 + ",1\n", "sales.csv", "line 5.*1,000 bytes"),
        (lambda: gzip.compress(b"\n" * (1 << 20)) * 5000, "sales.csv.gz", "unpacks to"),
        (
            lambda: parquet(
                receipt=range(9000), item=pa.DictionaryArray.from_arrays([0] * 9000, ["x" * 100_000])
            ),
            "sales.parquet",
            "unpacks to",
        ),
    ],
)
def test_input_past_a_limit_is_refused(lines, content, name, message):
    with pytest.raises(LimitError, match=message):
        lines(content(), name=name)


def test_a_workbook_that_unpacks_to_a_bomb_is_refused(lines):
    file = io.BytesIO(workbook(Sales=[["receipt", "item"]]))
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet2.xml", bytes(90 << 20))
    with pytest.raises(LimitError, match="unpacks to"):
        lines(file.getvalue(), name="sales.xlsx")


def test_a_workbook_gives_its_one_table_and_asks_which_of_two(lines):
    sales = [["January"], [], [None, "Receipt", "Item"], [None, 1, "thé"], [None, 1.0, "007"], [None, 2, 7]]
    assert lines(workbook(Notes=[["Read me"]], Sales=sales), name="a.xlsx") == LINES
    both = workbook(First=sales[:4], Second=sales)
    assert lines(both, name="a.xlsx", sheet="second") == LINES
    with pytest.raises(Error, match="--sheet: 'First', 'Second'"):
        lines(both, name="a.xlsx")


def test_a_code_keeps_the_zeros_that_its_cell_shows(lines, tmp_path):
    book = openpyxl.load_workbook(io.BytesIO(workbook(Sales=[["receipt", "item"], [1, 7], [1, 7]])))
    book.active["B2"].number_format = "000"
    book.save(tmp_path / "a.xlsx")
    assert lines(None, name="a.xlsx") == [("1", "007"), ("1", "7")]


def test_an_xls_workbook_and_a_zip_of_one_file_are_read(lines):
    assert lines((Path(__file__).parent / "sales.xls").read_bytes(), name="a.xls") == LINES
    assert lines(zipped({"out/a.csv": CLEAN, "__MACOSX/._a.csv": "junk"}), name="a.zip") == LINES


def test_a_workbooks_escaped_carriage_return_is_trimmed(lines):
    book = workbook(Sales=[["receipt", "item"], [1, "milk_x000D_"], [1, "SKU_x1234_"]])
    assert lines(book, name="a.xlsx") == [("1", "milk"), ("1", "SKU_x1234_")]


@pytest.mark.parametrize(
    "unused",
    [
        [[], None, ["x", "y"]],
        pa.array([[("k", 1)], None, []], pa.map_(pa.string(), pa.int8())),
        [b"\xff\0", b"", None],
        np.array([1.5, 2, np.nan], np.float16),
        [{"a": 1}, None, {"a": 2}],
        [[{"a": 1}], None, []],
        [None] * 3,
    ],
)
def test_an_unused_parquet_column_changes_no_sale(lines, unused):
    assert lines(parquet(receipt=[1, 1, 2], item=["thé", "007", "7"], tags=unused), name="a.parquet") == LINES


def test_parquet_lists_of_a_fixed_size_and_sparks_far_dates(lines, stage):
    pairs = pa.array([["a", "b"]], pa.list_(pa.string(), 2))
    assert lines(parquet(receipt=[1], items=pairs), name="a.parquet") == [("1", "a"), ("1", "b")]
    spark = parquet(int96=True, receipt=[1], item=["a"], until=[datetime(9999, 12, 31)])
    [(_, [until])] = stage(spark, name="a.parquet").read(["until"])
    assert until[0].as_py().startswith("9999-12-31")


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"Receipt": [1.0, 1.0, 2.0], "Item": ["thé", "007", 7]}, index=[9, 3, 4]),
        pd.DataFrame({"Receipt": [1, 1, 2], "Item": pd.Categorical(["thé", "007", "7"])}).set_index(
            "Receipt"
        ),
        pd.DataFrame({"items": [["thé", "007"], ["7"]]}),
        pl.DataFrame({"receipt": [1, 1, 2], "item": ["thé", "007", "7"]}),
        pl.DataFrame({"receipt": [1, 1, 2], "item": ["thé", "007", "7"]}).cast({"item": pl.Categorical}),
        pl.DataFrame({"receipt": [1, 2], "items": [["thé", "007"], ["7"]]}),
        pa.table({"thé": [True, False], "007": [True, False], "7": [False, True]}),
    ],
)
def test_a_data_frame_gives_the_clean_files_lines(lines, frame):
    assert lines(frame) == LINES


def test_parquet_codes_read_as_they_would_in_csv(lines):
    floats = parquet(
        receipt=[1.0, None, 12345678901234.0], item=["a", "b", "c"], sold=[datetime(2024, 1, 2)] * 3
    )
    assert lines(floats, name="a.parquet") == [("1", "a"), ("12345678901234", "c")]
    lists = parquet(basket=[uuid.UUID(int=1), uuid.UUID(int=2)], items=[["a", "b"], []])
    assert lines(lists, name="a.parquet") == [(str(uuid.UUID(int=1)), item) for item in "ab"]
    matrix = parquet(a=[True, True], b=[False, True])
    assert lines(matrix, name="a.parquet") == [("1", "a"), ("2", "a"), ("2", "b")]


@pytest.mark.parametrize(
    ("values", "options", "kind", "expected"),
    [
        (["1", "-2", "", "n/a"], {}, "int8", ["1", "-2", None, None]),
        (["1.234", "2e3"], {}, "numeric", ["1.234", "2e3"]),
        (["1,234.5", "$3", "(4)", "\u22125"], {}, "numeric", ["1234.5", "3", "-4", "-5"]),
        (["1.234,5", "2,5 €", "1 000"], {"delimiter": ";"}, "numeric", ["1234.5", "2.5", "1000"]),
        (["1,234"], {"decimal": "comma"}, "numeric", ["1.234"]),
        (["\uff12\uff0e\uff15"], {}, "numeric", ["2.5"]),
        (
            ["R$ 1.234,50", "-R$ 3,00", "R$ -1,00"],
            {"delimiter": ";"},
            "numeric",
            ["1234.50", "-3.00", "-1.00"],
        ),
        (["Rp 1.500.000", "Rp2.000"], {}, "numeric", ["1500000", "2000"]),
        (["₹1,23,456.50", "12 EUR", "($4)"], {}, "numeric", ["123456.50", "12", "-4"]),
        (
            ["45719.3402777778", "45720"],
            {"use": "time"},
            "timestamp",
            ["2025-03-03 08:10:00", "2025-03-04 00:00:00"],
        ),
        (["Jan 5, 2024 3:04:05 PM PST"], {"use": "time"}, "timestamptz", ["2024-01-05 3:04:05 PM PST"]),
        (["007", "7"], {}, "text", ["007", "7"]),
        (["NA", "UK"], {}, "text", ["NA", "UK"]),
        (["yes", "FALSE"], {}, "bool", ["yes", "FALSE"]),
        (["01/02/2024", "31/01/2024"], {}, "date", ["2024-02-01", "2024-01-31"]),
        (["1/2/2024 8:05 PM", "1/31/2024"], {}, "timestamp", ["2024-01-02 8:05 PM", "2024-01-31"]),
        (["01.02.24"], {"dates": "day-first"}, "date", ["2024-02-01"]),
        (
            ["1 Feb 2024", "March 3, 2024", "2024/04/05"],
            {},
            "date",
            ["2024-02-01", "2024-03-03", "2024-04-05"],
        ),
        (["2024-01-02T03:04:05+01:00"], {}, "timestamptz", ["2024-01-02T03:04:05+01:00"]),
        (["20240102"], {"use": "time"}, "date", ["2024-01-02"]),
        (["2024-02-30"], {}, "text", ["2024-02-30"]),
        (["03/01/19", "25/01/19"], {"use": None}, "text", ["03/01/19", "25/01/19"]),
        (["1,234"], {"use": None}, "text", ["1,234"]),
        (["17850.0", "007"], {"use": "label"}, "text", ["17850", "007"]),
        (["39.0", "39", "1.05"], {"use": "code", "codes": "plain"}, "text", ["39", "39", "1.05"]),
        (["39.0", "39"], {"use": "code", "codes": "verbatim"}, "text", ["39.0", "39"]),
    ],
)
def test_other_columns_are_typed_by_all_their_values(typed, values, options, kind, expected):
    assert typed(values, **options) == (kind, expected)


def test_a_date_far_down_the_file_settles_the_order(typed):
    kind, days = typed(["01/02/2024"] * 80_000 + ["13/02/2024"])
    assert (kind, days[0]) == ("date", "2024-02-01")


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (["01/01/2024", "01/02/2024"], {}, "line 3.*--dates day-first.*--dates month-first"),
        (["1,234"], {}, "line 2.*--decimal point.*--decimal comma"),
        (["1.234"], {"delimiter": ";"}, "--decimal"),
        (["1", "a dozen"], {"use": "number"}, "line 3.*not a number"),
        (["\uff54ea", "tea"], {"use": "code"}, "--codes plain to read it as 'tea'"),
        (["39", "39.0"], {"use": "code"}, "line 3.*line 2.*--codes plain"),
        (["2024-01-02", "soon"], {"use": "time"}, "line 3.*not a date"),
        (["week 1", "week 2"], {"use": "time"}, "Export the column in the form 2025-01-31"),
        (["2024-01-02", "soon"], {}, "line 3.*not a date"),
    ],
)
def test_a_value_in_doubt_is_named_with_its_line(typed, values, options, message):
    with pytest.raises(Error, match=message):
        typed(values, **options)


def test_a_stray_word_among_numbers_is_told(typed, caplog):
    assert typed(["1", "2", "about 3"])[0] == "text"
    assert "line 4, has 'about 3'" in caplog.text


def test_column_names_are_distinct_and_plain():
    header = ["Unit Price (€)", "unit price", "", "xmin", "load_id", "Größe", "é" * 50]
    assert column_names(header) == [
        "unit_price",
        "unit_price_2",
        "3",
        "xmin_4",
        "load_id_5",
        "größe",
        "é" * 29,
    ]
