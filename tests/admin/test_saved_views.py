"""Thresholds saved as a view: live, or as a snapshot."""

import subprocess

import psycopg
import pytest

import incdb
from incdb.admin import views
from tests.conftest import database

NAME = 'My "best" 100%'
QUOTED = 'incdb."My ""best"" 100%"'


def test_a_live_view_follows_the_model_and_a_snapshot_waits(mined, shop, cli, url):
    model = mined("ab ab a c")
    assert cli("view", "create", "live", "--min-confidence", 0.6, "--containing", "a").code == 0
    assert cli("view", "create", NAME, "--materialized", "--min-confidence", 0.6, "--min-lift", 1).code == 0
    snapshot = f"SELECT rank, antecedent, count, knowledge_date FROM {QUOTED} ORDER BY rank"
    then = model.status().knowledge_date
    before = [(1, ["b"], 2, then), (2, ["a"], 2, then)]
    assert shop.execute(snapshot).fetchall() == before

    shop.execute("INSERT INTO sales VALUES (5, 'a')")
    model.refresh()
    assert shop.execute("TABLE incdb.live").fetchall() == model.rules(min_confidence=0.6)
    with psycopg.connect(
        url
    ) as reader:  # Its open transaction would hold up a refresh that locks readers out.
        assert reader.execute(snapshot).fetchall() == before
        model.db.execute("SET lock_timeout = '5s'")
        model.refresh_view(NAME)
    assert shop.execute(snapshot).fetchall() == [(1, ["b"], 2, model.status().knowledge_date)]

    assert [(view.name, view.materialized) for view in model.views()] == [(NAME, True), ("live", False)]
    assert '"min_confidence" => 0.6' in cli("view", "list").out
    assert cli("view", "drop", NAME).code == cli("view", "drop", "live").code == 0
    assert model.views() == []


def test_every_kind_can_be_saved_and_items_stay_text(mined, shop):
    model = mined("ab ab a c c")
    for of in views.THRESHOLDS:
        model.create_view(f"my_{of}", of=of, materialized=True, min_support=0.4)
        assert shop.execute(f"SELECT count(*) FROM incdb.my_{of}").fetchone() == (
            len(getattr(model, of)(0.4)),
        )
    odd = "it's \\ {$1} \"%s\"'); --"
    shop.execute("INSERT INTO sales VALUES (3, %s)", [odd])
    model.refresh()
    model.create_view("odd", containing=odd, min_lift=2)
    assert shop.execute("SELECT count(*) FROM incdb.odd").fetchone() == (0,)
    model.create_view("odder", containing=odd)
    assert sorted(shop.execute("TABLE incdb.odder")) == sorted(model.rules(containing=odd)) != []


def test_a_snapshot_that_was_dropped_by_hand_can_be_made_again(mined, shop):
    model = mined("ab")
    model.create_view("kept", materialized=True)
    with pytest.raises(incdb.Error, match="is taken"):
        model.create_view("kept", materialized=True)
    model.refresh_view("kept")
    shop.execute("DROP TABLE incdb.kept")
    model.create_view("kept", materialized=True, of="frequent_itemsets")
    assert shop.execute("SELECT count(*) FROM incdb.kept").fetchone() == (3,)


def test_mistakes_leave_the_model_as_it_was(mined, shop):
    model = mined("ab ab a c", min_count=2)
    model.create_view("live")
    shop.execute("CREATE VIEW on_top AS TABLE incdb.live")
    for mistake, message in (
        (lambda: model.create_view("rules"), "is taken"),
        (lambda: model.create_view("x" * 64), "63 bytes"),
        (lambda: model.create_view("low", min_count=1), "floor of 2"),
        (lambda: model.create_view("long", max_length=2), "not max_length"),
        (lambda: model.refresh_view("live"), "is live"),
        (lambda: model.drop_view("rules"), "no saved view"),
        (lambda: model.drop_view("live"), "on_top"),
    ):
        with pytest.raises(incdb.Error, match=message):
            mistake()
    assert [view.name for view in model.views()] == ["live"]


def test_saved_views_are_for_readers_and_survive_an_upgrade_and_a_dump(mined, shop, url, role, pg_bin):
    model, reader, stranger = mined("ab ab a c"), role("reader"), role("stranger")
    shop.execute(f"ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO {stranger.name}")
    model.create_view("live")
    model.grant(reader.name)
    model.create_view("kept", materialized=True)
    shop.execute("COMMENT ON VIEW incdb.live IS 'for marketing'; UPDATE incdb.incdb_version SET scripts = ''")
    assert model.upgrade()
    assert [view.name for view in model.views()] == ["kept", "live"]
    both = "SELECT count(*) FROM incdb.live JOIN incdb.kept USING (antecedent)"
    with psycopg.connect(reader.url) as connection:
        assert connection.execute(both).fetchone() == (2,)
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            connection.execute("DELETE FROM incdb.kept")
    assert shop.execute(
        "SELECT has_table_privilege(%s, 'incdb.kept', 'SELECT')", [stranger.name]
    ).fetchone() == (False,)
    with incdb.connect(reader.url) as theirs, pytest.raises(incdb.Error, match="owner"):
        theirs.drop_view("live")

    dump = subprocess.run([pg_bin / "pg_dump", "-Fc", "-d", url], check=True, capture_output=True).stdout
    with database() as copy, psycopg.connect(copy, autocommit=True) as connection:
        subprocess.run([pg_bin / "pg_restore", "--exit-on-error", "-d", copy], input=dump, check=True)
        assert connection.execute(both).fetchone() == (2,)

    model.detach()
    assert shop.execute("SELECT to_regnamespace('incdb')").fetchone() == (None,)
