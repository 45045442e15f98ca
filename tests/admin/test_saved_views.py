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
    for number, (of, thresholds) in enumerate(
        [
            *((of, {"min_support": 0.4}) for of in views.SAVABLE if of != "companions"),
            ("companions", {"top": 1}),
            ("rules", {"consequent": "b", "max_length": 2}),
            ("frequent_itemsets", {"containing": "b"}),
        ]
    ):
        model.create_view(f"v{number}", of=of, materialized=True, **thresholds)
        expected = getattr(model, of)(**thresholds)
        saved = shop.execute(f"SELECT {', '.join(expected.columns)} FROM incdb.v{number}").fetchall()
        assert sorted(saved) == sorted(expected) != [], of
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
    shop.execute("DROP VIEW incdb.kept")
    model.create_view("kept", materialized=True, of="frequent_itemsets")
    assert shop.execute("SELECT count(*) FROM incdb.kept").fetchone() == (3,)
    shop.execute("DROP VIEW incdb.kept")
    model.create_view("kept")
    assert [(view.name, view.materialized) for view in model.views()] == [("kept", False)]


def test_mistakes_leave_the_model_as_it_was(mined, shop):
    model = mined("ab ab a c", min_count=2)
    model.create_view("live")
    shop.execute("CREATE VIEW on_top AS TABLE incdb.live")
    for mistake, message in (
        (lambda: model.create_view("rules"), "is taken"),
        (lambda: model.create_view("x" * 64), "63 bytes"),
        (lambda: model.create_view("high", min_support=2), "a fraction"),
        (lambda: model.create_view("aisles", level="aisle"), "--categories"),
        (lambda: model.create_view("long", of="closed_itemsets", top=2), "not top"),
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
        assert connection.execute(
            "SELECT has_table_privilege('incdb.kept', 'INSERT, UPDATE, DELETE')"
        ).fetchone() == (False,)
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


def test_no_saved_view_shows_a_plain_reader_a_single_basket(mined, shop, role):
    model, reader, analyst = mined("ab ab ab ac ac c c d d", min_count=1), role("reader"), role("analyst")
    model.grant(reader.name)
    model.grant(analyst.name, baskets=True)
    for of in views.SAVABLE:
        model.create_view(f"live_{of}", of=of)
        model.create_view(f"kept_{of}", of=of, materialized=True)
    shop.execute("INSERT INTO sales VALUES (10, 'a'), (10, 'secret')")
    model.refresh()
    for of in views.SAVABLE:
        model.refresh_view(f"kept_{of}")
    shop.execute("UPDATE incdb.incdb_version SET scripts = ''")
    model.upgrade()

    def rows(user, name):
        with psycopg.connect(user.url) as connection:
            return [row for (row,) in connection.execute(f"SELECT to_json(v) FROM incdb.{name} AS v")]

    for of in views.SAVABLE.keys() - {"negative_rules"}:
        for name in (f"live_{of}", f"kept_{of}"):
            assert rows(reader, name) and all(row["count"] >= 2 for row in rows(reader, name)), name
    for name in ("live_rules", "kept_rules", "kept_closed_itemsets"):
        assert "secret" in str(rows(analyst, name))
    assert sorted(row["rank"] for row in rows(reader, "kept_rules")) == [1, 2, 3, 4]

    # A negative rule's figures tell how many baskets hold both its sides.
    def pairs(user):
        return {
            "".join(sorted(row["antecedent"] + row["consequent"]))
            for row in rows(user, "kept_negative_rules")
        }

    assert pairs(reader) == {"ab", "ac"} < pairs(analyst)


def test_a_readers_own_conditions_see_no_hidden_row_and_use_the_index(mined, shop, role):
    model = mined("ab ab ab ac ac as at au", min_count=1)
    reader, worker, guest = map(role, ("reader", "worker", "guest"))
    model.grant(reader.name)
    model.grant(worker.name, worker=True)
    model.create_view("kept", materialized=True)
    shop.execute(f"GRANT USAGE ON SCHEMA incdb TO {guest.name}; GRANT SELECT ON incdb.kept TO {guest.name}")
    for user in (reader, guest):
        with psycopg.connect(user.url) as connection:
            seen = set()
            connection.add_notice_handler(lambda notice, seen=seen: seen.update(notice.message_primary))
            # The planner calls an operator on sampled values, and the executor calls a cheap one first.
            connection.execute("""
                CREATE FUNCTION pg_temp.note(text[], text[]) RETURNS boolean LANGUAGE plpgsql COST 0.001
                AS $$ BEGIN RAISE NOTICE '%', array_to_string($1, ''); RETURN true; END $$;
                CREATE OPERATOR pg_temp.=== (
                    FUNCTION = pg_temp.note, LEFTARG = text[], RIGHTARG = text[], RESTRICT = scalarltsel
                );
                SELECT FROM incdb.kept WHERE antecedent OPERATOR(pg_temp.===) '{}'
            """)
            assert seen == set("abc")
            connection.execute("SET enable_seqscan = off")
            plan = str(
                connection.execute("EXPLAIN SELECT * FROM incdb.kept WHERE antecedent @> '{a}'").fetchall()
            )
            assert "Index Cond: (antecedent @>" in plan and "Seq Scan" not in plan
    parts = "SELECT count(*), bool_or(has_table_privilege(%s, oid, 'SELECT, INSERT')) FROM pg_class"
    parts += " WHERE relname ~ '^snapshot_.*_(shared|singles)$'"
    assert shop.execute(parts, [worker.name]).fetchone() == (2, False)
    model.drop_view("kept")
    assert shop.execute(parts, [worker.name]).fetchone() == (0, None)


def test_detach_lists_what_it_will_remove(mined, cli, role):
    model, reader = mined("ab"), role("reader")
    model.grant(reader.name)
    model.create_view("live")
    model.create_view("kept", materialized=True)
    unconfirmed = cli("detach")
    assert (unconfirmed.code, len(model.views())) == (2, 2)
    for part in (
        "view incdb.live",
        "view incdb.kept",
        reader.name,
        "triggers on public.sales",
        "incdb_key_",
    ):
        assert part in unconfirmed.err
