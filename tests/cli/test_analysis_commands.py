"""The commands for money, categories, customers, time and groups, on the habits planted in the demo."""

import csv
import io
import json
import re
import shlex
from datetime import timedelta
from functools import partial
from pathlib import Path

import openpyxl
import psycopg
import pytest
from psycopg.conninfo import make_conninfo

import incdb
from incdb import demo
from incdb.formats.cells import to_json
from tests.conftest import database


@pytest.fixture(scope="module")
def shared_demo():
    with database() as url, incdb.connect(url, demo.MODEL) as model:
        demo.open_shop(model, 6000)
        demo.mine(model)
        yield model


@pytest.fixture
def run(shared_demo, command_line):
    def run(line, code=0):
        done = command_line("--db", shared_demo.db.url, "--model", demo.MODEL, *shlex.split(line))
        assert done.code == code, done.err
        return done

    return run


def table(done):
    header, rule, *lines = done.out.splitlines()
    spans = [slice(*match.span()) for match in re.finditer("-+", rule)]
    return [{header[span].strip(): line[span].strip() for span in spans} for line in lines]


def pair(row):
    return {
        *(row.get("items") or f"{row['antecedent']}{row['consequent']}")
        .strip("{}")
        .replace("}{", ",")
        .split(",")
    }


def test_an_export_is_what_python_returns(shared_demo, run):
    model, day = shared_demo, shared_demo.sales_period().last_day - timedelta(27)
    recent = model.segment(groups="Market", since=day)
    for line, rows in {
        "rules --consequent limes --max-length 2": model.rules(consequent="limes", max_length=2, names=True),
        "rules --level department --order-by value --top 5": model.rules(
            level="department", order_by="value", top=5
        ),
        f"rules --in-group Market --since {day} --min-count 20": model.rules_in(
            recent, min_count=20, names=True
        ),
        "itemsets --generators --min-count 200": model.generators(min_count=200, names=True),
        "itemsets --level category --containing dips --top 3": model.itemsets(
            level="category", containing="Dips", top=3
        ),
        "items --level department": model.item_counts("department"),
        "companions Gin --top 3": model.companions("gin", 3, names=True),
        "companions spaghetti --level category": model.companions("spaghetti", level="category", names=True),
        "recommend gin --customer 7": model.recommend("gin", customer="7", names=True),
        "substitutes cola": model.substitutes(containing="cola", names=True),
        "next Flour --top 3": model.next_purchases("flour", 3, names=True),
        "trend gin --then limes --every month --in-group Market": model.trend(
            "gin", "limes", "month", "Market"
        ),
        "groups Baby --then Alcohol --level category": model.by_group("Baby", "Alcohol", "category"),
        f"rising --since {day} --level category": model.rising(day, level="category"),
        f"compare --since {day} --in-group Market --top 9": model.compare_rules(
            model.segment(groups="Market", until=day), recent, top=9, names=True
        ),
    }.items():
        printed = json.loads(run(f"{line} --format json").out)
        assert printed and [tuple(row) for row in printed] == [rows.columns] * len(rows), line
        assert [list(row.values())[:4] for row in printed] == [
            json.loads(to_json(row[:4])) for row in rows
        ], line


def test_the_short_list_leads_with_money_and_shows_its_customers(shared_demo, run):
    rows = table(run("rules"))
    assert list(rows[0])[:4] == ["antecedent", "consequent", "excess", "value"]
    assert pair(rows[0]) == {"Gin", "Tonic water"}
    assert rows[0]["value"] == f"{shared_demo.value_of(['gin', 'tonic-water']):.2f}"
    assert rows[0]["customers"] == str(shared_demo.customers_of(["gin", "tonic-water"]))
    assert {"Snacks", "Dips"} in map(pair, table(run("rules --level category")))

    in_station = next(
        row for row in table(run("rules --in-group Station")) if pair(row) == {"Coffee", "Cookies"}
    )
    assert in_station["customers"] == str(shared_demo.customers_of(["coffee", "cookies"], groups="Station"))
    assert {"Coffee", "Cookies"} not in map(pair, table(run("rules --in-group Market")))


def test_the_planted_season_store_and_sequel_come_first(shared_demo, run):
    assert table(run("substitutes 'Diet cola'"))[0]["substitute"] in ("Cola", "Orange juice", "Tonic water")
    assert table(run("rising"))[0]["item"] == "Ice cream"
    assert table(run("next 'Coffee filters'"))[0]["item"] == "Coffee"
    day = shared_demo.sales_period().last_day - timedelta(27)
    assert pair(table(run(f"compare --since {day}"))[0]) == {"Ice cream", "Chocolate"}
    for groups in ("Station", "Harbour --in-group Station"):
        first, *others = table(run(f"compare --in-group {groups}"))
        assert pair(first) == {"Coffee", "Cookies"} not in map(pair, others)
        assert float(first["ratio"]) > 2

    side_by_side = run("compare --in-group Station --in-group Harbour --in-group Market --top 2 --format csv")
    first, _ = csv.DictReader(io.StringIO(side_by_side.out))
    for group in shared_demo.by_group("coffee", "cookies"):
        assert (int(first[f"count {group.group_name}"]), float(first[f"lift {group.group_name}"])) == (
            group.count,
            group.lift,
        )


def test_the_catalogue_can_be_searched_sorted_and_exported(shared_demo, run, tmp_path):
    assert [row["code"] for row in table(run("items MILK co"))] == ["coconut-milk"]
    assert table(run("items --order-by value --reverse --top 1"))[0]["item"] == "Baking powder"
    done = run(f"companions --top 1 --output {tmp_path / 'pages.xlsx'}")
    header, *rows = openpyxl.load_workbook(tmp_path / "pages.xlsx").active.values
    assert header[:2] == ("name", "companion_name")
    assert ("Gin", "Tonic water") in [row[:2] for row in rows]
    assert f"Companions for {len(rows)} of 60 products" in done.err

    listed = run("itemsets --all --format csv").err
    assert (
        f"60 single items and {len(shared_demo.itemsets(min_length=2)):,} itemsets of two or more" in listed
    )


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("rules --min-support 0.02 --min-confidence 0.99", "The highest confidence is 0."),
        ("rules --containing gin limes --min-count 5000", "Try --min-count"),
        ("itemsets --containing gin limes tea --max-length 2", "more than --max-length"),
        ("rules --since 2999-01-01", "The model's sales run from"),
        ("compare --since 2999-01-01 --min-count 9999", "The model's sales run from"),
        ("rising --since 2999-01-01", "Try another --since"),
        ("companions gine", "No basket holds the item 'gine'"),
        ("next Diary --level category", "No basket holds the category 'Diary'"),
        ("items zebra", "Try fewer words"),
        ("recommend", "The cart is empty"),
    ],
)
def test_an_empty_answer_says_why(run, line, reason):
    done = run(line)
    assert not table(done)
    assert reason in done.err


@pytest.mark.filterwarnings("error")
def test_a_table_that_stops_early_says_so_and_an_export_does_not_stop(run):
    for line in ("items", "negative-rules", "rules --order-by value"):
        done = run(line)
        assert len(table(done)) == 20 < len(json.loads(run(f"{line} --top 30 --format json").out))
        assert done.err.endswith("These are the first 20. For more, give --top N or --output FILE.\n")
    assert len(json.loads(run("items --format json").out)) == 60


def test_a_storefront_can_ask_without_the_grant_on_baskets(shared_demo, command_line, role):
    reader = role("storefront")
    shared_demo.grant("public")
    ask = partial(
        command_line,
        "--db",
        make_conninfo(reader.url, dbname=shared_demo.db.connection.info.dbname),
        "--model",
        "demo",
    )
    for line in (
        "rules",
        "items",
        "count Gin Limes",
        "next Gin",
        "trend Gin",
        "rising",
        "groups",
        "companions Gin",
        "rules --in-group Market",
        "rising --pairs",
        "differences",
        "range",
    ):
        done = ask(*line.split())
        assert done.code == 0 and table(done), done.err
    assert "--baskets" in ask("compare", "--in-group", "Market").err


def test_the_advice_of_an_empty_answer_works(run):
    [count] = re.findall(r"Try --min-count (\d+)", run("rules --containing honey --min-count 5000").err)
    assert table(run(f"rules --containing honey --min-count {count}"))
    assert not table(run(f"rules --containing honey --min-count {int(count) + 1}"))


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("rules --in-group station", "Try 'Station'"),
        ("rules --since 1/2/24", "2024-03-31"),
        ("rules --since 2024-02-01 --until 2024-01-01", "Swap"),
        ("rules --in 'SELECT 1' --in-group Market", "either"),
        ("rules --in 'SELECT 1' --customers", "--in-group"),
        ("rules --level aisle", "category, department"),
        ("items --level aisle", "category, department"),
        ("items --top -1", "whole number"),
        ("compare", "--since DATE"),
        ("compare 'SELECT 1'", "two queries"),
        ("groups --then gin", "items first"),
    ],
)
def test_a_mistake_exits_2_with_its_remedy(run, line, remedy):
    assert remedy in run(line, code=2).err


def test_the_examples_of_the_page_run(shared_demo, monkeypatch):
    monkeypatch.setenv("INCDB_URL", shared_demo.db.url)
    page = (Path(__file__).parents[2] / "docs" / "analysis.md").read_text()
    with psycopg.connect(shared_demo.db.url) as connection:
        for code in re.findall(r"^```sql\n(.*?)^```", page, flags=re.S | re.M):
            assert connection.execute(code).fetchall(), code
    [code] = re.findall(r"^```python\n(.*?)^```", page, flags=re.S | re.M)
    exec(code, made := {})
    assert len(made["rules"]) == 10
