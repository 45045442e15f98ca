"""Rows reach a terminal, a spreadsheet or a JSON parser with users' text still text."""

import csv
import io
import json
import math
from decimal import Decimal

import pytest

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
