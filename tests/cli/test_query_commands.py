"""The query commands, and the rows that Python gives."""

import csv
import io
import json

import openpyxl
import pandas
import pytest

from tests.conftest import create_sales


@pytest.fixture
def named(shop, model):
    create_sales(shop, "ab " * 30 + "abc " * 10 + "c d " * 40 + "ef " * 2 + "a")
    shop.execute(
        "CREATE TABLE products (id, name) AS VALUES ('a', 'Apples'), ('b', '=Bread'), ('c', E'C\\x1b[2J')"
    )
    model.attach("sales", basket="basket", item="item", names="products(id,name)")
    return model


def test_tables_have_names_and_exports_have_everything(named, cli):
    _, _, only = cli("rules").out.splitlines()
    assert only.split()[:4] == ["{=Bread}", "{Apples}", "19.27", "40"]
    everything = cli("rules", "--all").out
    assert len(everything.splitlines()) == 2 + len(named.rules())
    assert "\x1b" not in everything

    exported = list(csv.DictReader(io.StringIO(cli("rules", "--format", "csv").out)))
    assert len(exported) == len(named.rules())
    assert tuple(exported[0]) == named.rules(names=True).columns
    assert "'=Bread" in cli("recommend", "a", "--format", "csv").out
    [header] = cli("itemsets", "--min-count", 999, "--format", "csv").out.split()
    assert header == ",".join(named.itemsets(names=True).columns)
    assert len(cli("itemsets").out.splitlines()) == 2 + len(named.itemsets())


def test_each_command_prints_what_python_returns(named, cli):
    early, late = "SELECT basket FROM sales WHERE basket <= 35", "SELECT generate_series(36, 200)"
    for arguments, rows in (
        (("itemsets", "--closed", "--min-length", 2), named.closed_itemsets(min_length=2, names=True)),
        (("itemsets", "--containing", "c", "--top", 2), named.itemsets(containing="c", top=2, names=True)),
        (("rules", "--best"), named.best_rules(names=True)),
        (("rules", "--no-redundant", "--min-lift", 2), named.rules(redundant=False, min_lift=2, names=True)),
        (
            ("rules", "--significant", "--order-by", "lift"),
            named.rules(alpha=0.05, order_by="lift", names=True),
        ),
        (("rules", "--in", early, "--measures"), named.rules_in(range(36), measures=True, names=True)),
        (("negative-rules", "--containing", "d"), named.negative_rules(containing="d", names=True)),
        (("compare", early, late), named.compare_rules(range(36), range(36, 200), names=True)),
        (("recommend", "a", "--among", "c", "d"), named.recommend("a", among=["c", "d"], names=True)),
    ):
        frame = pandas.DataFrame(rows)
        assert tuple(frame.columns) == rows.columns
        printed = json.loads(cli(*arguments, "--format", "json").out)
        assert [tuple(row) for row in printed] == [rows.columns] * len(rows)
        assert [list(row.values())[:4] for row in printed] == [list(row[:4]) for row in rows]
        assert len(cli(*arguments).out.splitlines()) == 2 + len(rows)
    assert json.loads(cli("count", "c", "a", "--format", "json").out) == [
        {"items": ["c", "a"], "count": 10, "names": ["C\x1b[2J", "Apples"]}
    ]
    assert cli("count", "e", "--baskets").out.split()[2:] == ["121", "122"]


def test_items_go_by_name_and_those_that_share_one_show_their_codes(named, shop, cli, tmp_path):
    shop.execute("INSERT INTO products VALUES ('e', 'Thé vert'), ('f', 'Thé vert'), ('d', 'a')")
    for typed in ("a", "Apples", " ápples"):
        assert cli("count", typed, "=Bread").out.splitlines()[2].split() == ["{Apples,=Bread}", "40"]
    assert cli("count", "a").err == cli("count", "Apples").err == ""
    assert cli("count", "APPLES").err == "Taking 'APPLES' to mean 'a' (Apples).\n"

    done = cli("recommend", "c", "appl")
    assert (done.code, done.err) == (0, "No basket holds the item 'appl'. Try 'a' (Apples).\n")
    done = cli("recommend", "the vert")
    assert (done.code, done.out) == (2, "")
    assert "'e' (2 baskets), 'f' (2 baskets)" in done.err
    assert "{Thé vert [e]}" in cli("count", "e").out == cli("count", "Thé vert [e]").out

    done = cli("itemsets", "--containing", "e", "f", "--min-count", 2, "--output", tmp_path / "a.xlsx")
    assert (done.out, done.err) == ("", f"Wrote 1 row to {tmp_path / 'a.xlsx'}.\n")
    header, row = openpyxl.load_workbook(tmp_path / "a.xlsx").active.values
    assert (header[0], header[-1]) == ("names", "items")
    assert (*row[:3], row[-1]) == ("Thé vert [e]; Thé vert [f]", 2, 2, "e; f")


def test_a_toy_model_lists_its_rules_and_mistakes_have_their_exit_codes(mined, cli):
    mined("ab ab a c", min_count=2)
    listed = cli("rules")
    assert len(listed.out.splitlines()) == 4
    assert "Too few baskets" in listed.err
    for arguments, code, message in (
        (("rules", "--min-support", 20), 2, "--min-count"),
        (("rules", "--best", "--min-count", 2), 2, "--best"),
        (("rules", "--significant", "--in", "SELECT 1"), 2, "segment"),
        (("rules", "--in", "SELECT FROM nowhere"), 1, "nowhere"),
        (("view", "create", "v", "--min-support", 20), 2, "--min-count"),
        (("rules", "--output", "rules.txt"), 2, ".xlsx"),
        (("rules", "--output", "nowhere/rules.csv"), 2, "no folder"),
        (("sql", "--output", "rules.csv"), 2, "needs a query"),
        (("view",), 2, "ACTION"),
    ):
        done = cli(*arguments)
        assert (done.code, done.out) == (code, "")
        assert message in done.err
