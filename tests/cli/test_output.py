"""Rows reach a terminal, a spreadsheet or a JSON parser with users' text still text."""

import csv
import io
import json
import math
from argparse import Namespace
from decimal import Decimal

import openpyxl
import pytest

from incdb import LimitError
from incdb.cli import output

AWKWARD = [
    "a b",
    "a,b",
    'say "x"',
    "back\\slash",
    "{x}",
    "",
    " pad ",
    "NULL",
    "line\nbreak",
    "007",
    "thé",
    "牛乳",
]


@pytest.fixture
def printed(capsys):
    def printed(columns, rows, format):
        output.write(columns, rows, format)
        return capsys.readouterr().out

    return printed


def test_a_table_lines_up_wide_letters_and_numbers(printed):
    assert printed(["item", "count"], [("牛乳", 5), ("milk", 120)], "table").splitlines() == [
        "item  count",
        "----  -----",
        "牛乳      5",
        "milk    120",
    ]


def test_a_long_name_keeps_the_columns_in_line(printed):
    lines = printed(["item", "n"], [("x" * 90, 1), ("milk", 2)], "table").splitlines()
    assert [len(line) for line in lines] == [93] * 4


def test_a_terminal_gets_long_names_whole_and_within_its_width(printed, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "27")
    assert printed(["item", "count"], [("Set of three cake tins, pantry", 5), ("牛" * 12, 7)], "table") == (
        "item                  count\n"
        "--------------------  -----\n"
        "Set of three cake         5\n"
        "tins, pantry\n"
        "牛牛牛牛牛牛牛牛牛牛      7\n"
        "牛牛\n"
    )


def test_a_tiny_p_value_is_not_shown_as_zero(printed):
    lines = printed(["p_value", "lift"], [(0.0, 0.0), (3e-12, 1.0)], "table").splitlines()
    assert [line.split() for line in lines[2:]] == [["<1e-300", "0.0000"], ["3.00e-12", "1.0000"]]


@pytest.mark.parametrize("format", ["table", "json"])
def test_a_terminal_gets_no_control_character(printed, format):
    name = "\x1b[2J\x07\r\x9b\u202e\u2028"
    assert all(line.isprintable() for line in printed([name, "b"], [(name, [name])], format).split("\n"))


def test_csv_has_no_control_character_on_a_terminal(printed, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    assert printed(["item"], [("a\x1b[2J",)], "csv").splitlines() == ["item", "a\\x1b[2J"]


@pytest.mark.parametrize("formula", ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1", "\r=1", "  =1"])
def test_a_spreadsheet_gets_no_formula(printed, formula):
    text = printed([formula, "b", "c"], [(formula, [formula], -1.5)], "csv")
    header, row = csv.reader(io.StringIO(text, newline=""))
    assert header[0] == row[0] == f"'{formula}"
    assert row[1].startswith("{")
    assert row[2] == "-1.5"


def test_an_array_in_csv_reads_back_in_postgresql(printed, shop):
    _, [cell] = csv.reader(io.StringIO(printed(["items"], [(AWKWARD,)], "csv"), newline=""))
    assert shop.execute("SELECT %s::text[]", [cell]).fetchone() == (AWKWARD,)


def test_json_is_strict_and_loses_nothing(printed):
    row = ([*AWKWARD, "\x9b"], math.inf, math.nan, None, Decimal(12), Decimal("1.5"))
    text = printed(["items", "conviction", "a", "a", "b", "c"], [row], "json")
    assert json.loads(text, parse_constant=pytest.fail) == [
        {"items": row[0], "conviction": "Infinity", "a": "NaN", "a_": None, "b": 12, "c": 1.5}
    ]


@pytest.mark.parametrize(("format", "expected"), [("table", "a\n-\n"), ("csv", "a\r\n"), ("json", "[]\n")])
def test_no_rows_is_still_a_result(printed, format, expected):
    assert printed(["a"], [], format) == expected


@pytest.mark.parametrize("format", ["table", "csv", "json"])
def test_rows_are_printed_before_the_last_arrives(capsys, format):
    def rows():
        yield from ((number,) for number in range(2000))
        assert "1500" in capsys.readouterr().out

    output.write(["n"], rows(), format)


@pytest.mark.parametrize("format", ["csv", "json"])
def test_a_file_holds_what_would_be_printed(printed, tmp_path, format):
    file, rows = tmp_path / f"answer.{format.upper()}", [(AWKWARD, "=1", 1.5)]
    assert output.show(["a", "b", "c"], rows, Namespace(output=file)) == 1
    assert file.read_bytes().decode() == printed(["a", "b", "c"], rows, format)


def test_a_workbook_has_text_as_text_and_numbers_as_numbers(tmp_path):
    cells = [
        *(("=1+1", "=1+1"), ("#N/A", "#N/A"), ("007", "007"), (["=a", "b,c"], "=a; b,c")),
        *(("a\x00\uffff", "a\\x00\\uffff"), ("_x0041_", "_x005F_x0041_"), (10**17 + 1, str(10**17 + 1))),
        *((math.inf, "Infinity"), (Decimal("1.25"), 1.25), (3, 3)),
    ]
    output.show(["=a"], ([given] for given, _ in cells), Namespace(output=tmp_path / "a.xlsx"))
    [column] = openpyxl.load_workbook(tmp_path / "a.xlsx").active.columns
    assert [cell.value for cell in column] == ["=a", *(expected for _, expected in cells)]
    assert [cell.data_type for cell in column] == list("sssssssssnn")


@pytest.mark.parametrize("rows", [[["a"]] * 3, [["a" * 40_000]]])
def test_what_a_workbook_cannot_hold_is_refused_and_the_old_file_stays(tmp_path, monkeypatch, rows):
    monkeypatch.setattr("incdb.formats.workbook.MAX_ROWS", 2)
    (file := tmp_path / "a.xlsx").write_text("old")
    with pytest.raises(LimitError, match=r"\.csv"):
        output.show(["a"], rows, Namespace(output=file))
    assert file.read_text() == "old"
