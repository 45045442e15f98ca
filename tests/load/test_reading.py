"""From a file to its lines and typed columns. None of this needs a database."""

import csv
import gzip
import io
import random
import uuid
import zipfile
from collections import Counter
from datetime import datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from incdb import Error, LimitError
from incdb.load import text
from incdb.load.cells import clean
from incdb.load.columns import Column
from incdb.load.format import Format, open_grid
from incdb.load.layout import find_layout
from incdb.load.spool import column_names, write_spool

CLEAN = "Receipt,Item,Quantity\n1,thé,2\n1,007,1\n2,7,3\n"
LINES = [("1", "thé"), ("1", "007"), ("2", "7")]


@pytest.fixture
def spool(tmp_path):
    def spool(content, name="sales.csv", **options):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        format = Format(**options)
        with open_grid(path, format, tmp_path / "unpacked") as grid:
            return write_spool(grid, find_layout(grid, format, Format()), tmp_path / "spool")

    return spool


@pytest.fixture
def lines(spool):
    def lines(*args, **options):
        spooled = spool(*args, **options)
        blocks = spooled.read([*spooled.basket, spooled.item])
        rows = [row for _, columns in blocks for row in zip(*(c.to_pylist() for c in columns), strict=True)]
        return [tuple(map(str, row)) for row in rows if "" not in row]

    return lines


@pytest.fixture
def typed(spool):
    def typed(values, delimiter=",", filtered=False, **options):
        file = io.StringIO()
        csv.writer(file, delimiter=delimiter).writerows(
            [("receipt", "item", "x"), *((1, "a", v) for v in values)]
        )
        spooled = spool(file.getvalue(), **options)
        reading = Column("x", [spooled], Format(**options), Format()).reading(None, "sales", filtered)
        return reading.type, [
            v for _, (each,) in spooled.read(["x"]) for v in reading.convert(each).to_pylist()
        ]

    return typed


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def parquet(**columns):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), sink)
    return sink.getvalue().to_pybytes()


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
        ("receipt,a,b\n7,1,0\n8,1,1\n", {}, "line 2.*--basket 1"),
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
        (CLEAN, {"name": "sales.xls"}, "Save it as"),
        (CLEAN, {"name": "sales.xlsx"}, "cannot be read as an Excel"),
        (CLEAN, {"name": "sales.parquet"}, "cannot be read as a Parquet"),
        (gzip.compress(CLEAN.encode())[:-9], {"name": "sales.csv.gz"}, "not a whole gzip"),
    ],
)
def test_a_doubt_or_a_bad_row_is_named_with_what_settles_it(lines, content, options, message):
    with pytest.raises(Error, match=message):
        lines(content, **options)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_read_when_named(lines, encoding):
    assert lines(CLEAN.encode(encoding), encoding=encoding) == LINES


def test_the_fast_path_reads_what_the_csv_module_wrote_wherever_blocks_end(spool, monkeypatch):
    generator = random.Random(1)
    cells = ["a"] * 30 + ["b,c", 'say "x"', "two\nlines", '"', "é"]
    rows = [[str(line), generator.choice(cells), generator.choice(cells)] for line in range(300)]
    file = io.StringIO()
    csv.writer(file).writerows([["receipt", "item", "note"], *rows])
    for block in (5, 40, 300):
        monkeypatch.setattr(text, "BLOCK", block)
        spooled = spool(file.getvalue(), delimiter=",")
        table = pa.concat_tables(pa.table([*c, n], list("abcn")) for n, c in spooled.read(spooled.names))
        assert [[row[name] for name in "abc"] for row in table.to_pylist()] == rows
        assert table["n"][-1].as_py() == 301 + sum(cell.count("\n") for row in rows[:-1] for cell in row)


@pytest.mark.parametrize("delimiter", [",", " "])
def test_the_fast_path_reads_odd_spaces_and_quotes_as_the_slow_one_does(tmp_path, monkeypatch, delimiter):
    generator = random.Random(2)
    cells = ["a"] * 6 + ["", " a", '"a, "', ' "a"', '  "a,b"', '" ""a"""', 'a "b"', '"a" ', '"a\n "']
    path = tmp_path / "sales.csv"

    def read():
        try:
            blocks = list(text.Text("sales", path, ".csv", "utf-8", delimiter).blocks(1, 3))
        except Error as error:
            return str(error)
        columns = ([lines, *map(clean, cells)] for lines, cells in blocks)
        rows = (row for each in columns for row in zip(*(c.to_pylist() for c in each), strict=True))
        return [row for row in rows if any(row[1:])]

    for _ in range(300):
        rows = (generator.choices(cells, k=generator.choice([2, 3, 3, 3, 3])) for _ in range(2))
        path.write_text("\n".join(map(delimiter.join, rows)))
        with monkeypatch.context() as patch:
            patch.setattr(text.Text, "_fast_block", lambda *args: None)
            slow = read()
        assert read() == slow, path.read_text()


def test_a_quoted_value_that_ends_in_a_space_keeps_to_the_fast_path(lines, monkeypatch):
    monkeypatch.setattr(text.Text, "block", lambda *args, **options: pytest.fail("slow"))
    assert lines('receipt,item\n1,"card, "\n1,"7"" frame  "\n') == [("1", "card,"), ("1", '7" frame')]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (lambda: CLEAN + "3," * (3 << 20), "sales.csv", "line 5.*characters a line"),
        (lambda: "a," * 200_000, "sales.csv", "line 1.*100,000 fields"),
        (lambda: CLEAN + "3,a," + "x" * 200_000, "sales.csv", "line 5.*a field"),
        (lambda: CLEAN + "3,a,1\n" * 300 + "3,a," + "x" * 200_000, "sales.csv", "line 305.*bytes"),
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
        (["20240102"], {"time": "x"}, "date", ["2024-01-02"]),
        (["2024-02-30"], {}, "text", ["2024-02-30"]),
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
        (["2024-01-02", "soon"], {"time": "x"}, "line 3.*not a date"),
        (["2024-01-02", "soon"], {"filtered": True}, "line 3.*not a date"),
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
