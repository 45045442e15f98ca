"""The demo tells a true story, can be run again, and writes only to what it made."""

import re
import shlex

import pytest

from incdb.postgres import server

SMALL = ("demo", "--baskets", 100)


def test_it_runs_on_a_new_private_server_and_so_does_what_it_suggests(
    own_server, command_line, monkeypatch, tmp_path
):
    monkeypatch.chdir(tmp_path)
    try:
        story = command_line("demo", "--baskets", 1000)
        assert story.code == 0
        assert "private server" in story.err
        assert "synthetic" in story.out
        assert re.search("Gin → Tonic water|Tonic water → Gin", story.out)
        assert re.search("Pasta and rice → Sauces|Sauces → Pasta and rice", story.out)
        assert re.search(r"rising in .*\n-.*\nIce cream", story.out)

        deleted, updated, added = re.findall(r"^(?:DELETE|UPDATE|INSERT) +(\d+)", story.out, re.MULTILINE)
        assert f"{added} baskets added, {updated} updated, {deleted} deleted" in story.out
        before, after = re.findall(r"Strawberries → Cream +(\d+) +(\d+)", story.out)[-1]
        assert int(after) - int(before) == int(added) == 20
        assert command_line("--model", "demo", "verify").code == 0

        suggested = [line for line in story.out.splitlines() if line.startswith("incdb ")]
        assert len(suggested) > 3
        for line in suggested:
            done = command_line(*shlex.split(line)[1:])
            assert done.code == 0 and done.out, line
    finally:
        server.stop()


def test_a_second_run_starts_afresh_and_leaves_the_users_things(cli, shop, mined, monkeypatch):
    model = mined("ab a")
    monkeypatch.setenv("INCDB_MODEL", "incdb")
    assert cli(*SMALL).code == 0
    first = shop.execute("SELECT items, count FROM demo.frequent_itemsets ORDER BY 1").fetchall()
    shop.execute("DELETE FROM demo_shop.sales; CREATE TABLE demo_shop.notes AS SELECT 1")

    assert cli(*SMALL).code == 0
    assert shop.execute("SELECT items, count FROM demo.frequent_itemsets ORDER BY 1").fetchall() == first
    assert shop.execute("TABLE demo_shop.notes").fetchall() == [(1,)]
    assert model.status().baskets == 2
    assert shop.execute("SELECT FROM pg_views WHERE schemaname = 'demo_shop'").rowcount == 0


@pytest.mark.parametrize(
    ("ran_before", "users_own", "named"),
    [
        (False, "CREATE SCHEMA demo_shop; CREATE TABLE demo_shop.sales AS SELECT 1", "demo_shop.sales"),
        (
            True,
            "DROP TABLE demo_shop.sales CASCADE; CREATE TABLE demo_shop.sales AS SELECT 1",
            "demo_shop.sales",
        ),
        (True, "CREATE VIEW mine AS SELECT 1 FROM demo_shop.sales LIMIT 1", "mine"),
        (False, "CREATE SCHEMA demo; CREATE TABLE demo.mine AS SELECT 1", "demo.mine"),
    ],
)
def test_it_refuses_to_replace_what_it_did_not_make(cli, shop, ran_before, users_own, named):
    if ran_before:
        cli(*SMALL)
    shop.execute(users_own)
    done = cli(*SMALL)
    assert done.code == 1
    assert named.split(".")[0] in done.err
    assert shop.execute(f"TABLE {named}").fetchall() == [(1,)]


def test_it_leaves_a_users_model_named_demo(cli, shop):
    shop.execute("CREATE TABLE sales AS SELECT 1 AS basket, 'a' AS item")
    cli("--model", "demo", "attach", "sales", "--basket", "basket", "--item", "item")
    assert "not the demo's" in cli(*SMALL).err
    assert shop.execute("SELECT baskets FROM demo.status").fetchone() == (1,)


@pytest.mark.parametrize("options", [("--baskets", 0), ("--baskets", 10**12), ("--model", "other")])
def test_wrong_options_make_nothing(cli, shop, options):
    assert cli("demo", *options).code == 2
    assert shop.execute("SELECT to_regnamespace('demo_shop')").fetchone() == (None,)
