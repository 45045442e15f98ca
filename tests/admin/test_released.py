"""Upgrading what the released versions really stored. `released/make.py` made the dumps."""

import json
import lzma
import re
import secrets
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from types import SimpleNamespace

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

import incdb
from incdb.admin import schema
from tests.admin import released
from tests.admin.released import format_0001, format_0002
from tests.conftest import administer, database

RELEASES = {"0001": format_0001, "0002": format_0002}
every_release = pytest.mark.parametrize("release", RELEASES.values(), ids=RELEASES)


@contextmanager
def restored(release):
    """The released shop in a new database, with roles of its own, since those belong to the whole server."""
    suffix, password = secrets.token_hex(4), secrets.token_hex()
    dump = lzma.decompress(released.dump_file(release).read_bytes()).decode()
    roles = {name.removeprefix("released_"): f"{name}_{suffix}" for name in released.ROLES}
    with ExitStack() as stack:
        for name in released.ROLES:
            administer("CREATE ROLE {} LOGIN PASSWORD {}", f"{name}_{suffix}", password)
            stack.callback(administer, "DROP ROLE {}", f"{name}_{suffix}")
            dump = dump.replace(name, f"{name}_{suffix}")
        url = stack.enter_context(database())
        with psycopg.connect(url) as loading:
            loading.execute(f"ALTER DATABASE {loading.info.dbname} OWNER TO {roles['owner']}; {dump}")
        urls = {key: make_conninfo(url, user=name, password=password) for key, name in roles.items()}
        shop = stack.enter_context(psycopg.connect(urls["owner"], autocommit=True))
        yield SimpleNamespace(**urls, roles=roles, shop=shop, release=release)


def each_model(db, role):
    for name in db.release.MODELS:
        with incdb.connect(getattr(db, role), name) as model:
            yield model


@pytest.fixture(scope="module", params=RELEASES)
def upgraded(request):
    """With the answers right after the upgrade, and after a worker's refresh."""
    release = RELEASES[request.param]
    with restored(release) as db:
        db.columns = {name: columns(db.shop, name) for name in getattr(release, "BUILT_ON_RANKED", ())}
        assert all(model.upgrade() for model in each_model(db, "owner"))
        db.answers = {"dumped": released.answers(release, db.shop)}
        for model in each_model(db, "worker"):
            model.refresh()
        db.answers["refreshed"] = released.answers(release, db.shop)
        yield db


def columns(connection, relation):
    return [column.name for column in connection.execute(f"TABLE {relation}").description]


def canonical(rows, columns):
    def rounded(cell):
        return round(float(cell), 9) + 0.0 if type(cell) in (int, float) else cell

    # A restore adds log entries with no basket.
    rows = [row for row in rows if "action" not in row or row["basket"]]
    return sorted(json.dumps([rounded(row[column]) for column in columns]) for row in rows)


def rows(connection, model, query):
    with connection.transaction():
        connection.execute(f"SET LOCAL search_path = {model}")
        return connection.execute(query).fetchall()


@pytest.mark.parametrize("moment", ["dumped", "refreshed"])
def test_every_answer_is_the_releases(upgraded, moment):
    for question, expected in released.recorded(upgraded.release)[moment].items():
        found = upgraded.answers[moment][question]
        columns = list(expected[0] if expected else ())
        assert all(list(row)[: len(columns)] == columns for row in found), question
        assert canonical(found, columns) == canonical(expected, columns), question


def test_each_model_is_exact_and_healthy(upgraded):
    for model in each_model(upgraded, "worker"):
        assert (model.verify(), model.status().health) == ([], "ok")


def test_an_upgraded_model_equals_a_fresh_one(upgraded, command_line, pg_bin):
    def run(model, command):
        done = command_line("--db", upgraded.owner, "--model", model, *command.split())
        assert done.code == 0, done.err

    old = upgraded.release.RICHEST
    run("fresh", upgraded.release.ATTACHED[old])
    if upgraded.release is format_0002:
        for command in format_0002.VIEWS:
            if command.startswith(f"--model {old} "):
                run("fresh", command.removeprefix(f"--model {old} "))
    for role, option in (("reader", ""), ("analyst", "--baskets"), ("worker", "--worker")):
        run("fresh", f"grant {upgraded.roles[role]} {option}")

    def layout(model):
        dump = subprocess.check_output([pg_bin / "pg_dump", "-s", "-n", model, upgraded.owner], text=True)
        # A trigger function's body holds a digest of the model's name.
        dump = re.sub(
            r"(?m)^(\\|--).*|(?<=_)[0-9a-f]{12}\b", "", re.sub(rf"\b({old}|fresh)\b", "MODEL", dump)
        )
        # PostgreSQL 18 makes up these names, and an older server's dump lacks them.
        dump = re.sub(r"CONSTRAINT \w+ NOT NULL", "NOT NULL", dump)
        # Saved views of companions keep the columns that they had, which another test checks.
        other = (
            rf"{upgraded.roles['guest']}|CREATE TABLE MODEL\.pages |CREATE VIEW .*MODEL\.companions\(top => 3"
        )
        statements = {each.strip() for each in dump.split(";\n") if not re.search(other, each, re.DOTALL)}
        return {*statements, *rows(upgraded.shop, model, "TABLE incdb_object")}

    assert layout(old) ^ layout("fresh") == set()
    for query in upgraded.release.RANKED:
        found, fresh = (sorted(map(repr, rows(upgraded.shop, model, query))) for model in (old, "fresh"))
        assert found == fresh, query
    run("fresh", "detach --yes")


def test_saved_views_grants_and_comments_are_as_they_were(upgraded):
    with incdb.connect(upgraded.reader) as model, psycopg.connect(upgraded.reader, autocommit=True) as reader:
        saved = {view.name: view for view in model.views()}
        assert {name for name in saved if not saved[name].materialized} == {"marketing", "strong"}
        assert {"lacking", "weekly"} < saved.keys()
        assert "lift >= 1.05" in saved["strong"].definition and "'{a}'" in saved["marketing"].definition
        assert all(reader.execute(query).description for query in format_0001.SAVED if "digest" not in query)
        least = "SELECT min(count) FROM incdb.weekly"
        assert upgraded.shop.execute(least).fetchone() == (1,) < reader.execute(least).fetchone()
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            reader.execute("TABLE incdb.baskets")
    with incdb.connect(upgraded.analyst) as model:
        assert model.baskets_with("a")
    comments = "SELECT obj_description('incdb.rules'::regclass), obj_description('incdb.marketing'::regclass)"
    assert upgraded.shop.execute(comments).fetchone() == ("Ask the analysts.", "For marketing.")
    with incdb.connect(upgraded.owner, "closed") as model:
        model.refresh_view("largest")
        assert upgraded.shop.execute("SELECT count(*) FROM closed.largest").fetchone() == (
            len(model.maximal_itemsets()),
        )


@pytest.mark.parametrize("upgraded", ["0002"], indirect=True)
def test_views_on_ranked_lists_follow_them_and_keep_their_columns(upgraded):
    shop = upgraded.shop
    with incdb.connect(upgraded.owner, "rich") as model, psycopg.connect(upgraded.reader) as reader:
        before = columns(shop, "rich.pages")
        model.refresh_view("pages")
        assert columns(shop, "rich.pages") == before
        listed = ", ".join(name for name in before if name != "knowledge_date")
        renewed = reader.execute(f"SELECT {listed} FROM rich.pages").fetchall()
        assert set(renewed) == set(reader.execute(f"SELECT {listed} FROM rich.companions(top => 3)")) != set()
    for name, query in format_0002.BUILT_ON_RANKED.items():
        if "kept" in name:
            shop.execute(f"REFRESH MATERIALIZED VIEW {name}")
        assert columns(shop, name) == upgraded.columns[name]
        expected = shop.execute(f"SELECT {', '.join(upgraded.columns[name])} FROM ({query}) AS answer")
        assert sorted(map(repr, shop.execute(f"TABLE {name}"))) == sorted(map(repr, expected)) != [], name


@pytest.mark.parametrize("upgraded", ["0002"], indirect=True)
def test_grants_by_hand_open_what_they_did_and_no_more(upgraded):
    with psycopg.connect(upgraded.guest, autocommit=True) as guest:
        for query in ("TABLE rich.aisles", "TABLE rich.pages", "SELECT baskets FROM rich.status"):
            assert guest.execute(query).rowcount, query
        for query in ("TABLE rich.status", "TABLE rich.rules", "SELECT rich.best_rules()"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                guest.execute(query)


def test_snapshots_have_no_policy_and_all_can_be_renewed(upgraded):
    shop = upgraded.shop
    assert shop.execute("SELECT relname FROM pg_class WHERE relrowsecurity").fetchall() == []
    with (
        incdb.connect(upgraded.owner) as model,
        psycopg.connect(upgraded.analyst, autocommit=True) as analyst,
    ):
        for view in model.views():
            if view.materialized:
                model.refresh_view(view.name)
        renewed = analyst.execute(f"SELECT {', '.join(model.rules().columns[:3])} FROM incdb.weekly")
        assert sorted(renewed) == sorted(rule[:3] for rule in model.rules(min_confidence=0.9))
    if upgraded.release is format_0002:
        assert shop.execute("SELECT col_description('incdb.weekly'::regclass, 8)").fetchone() == (
            "Mind small counts.",
        )
        assert shop.execute("SELECT FROM pg_indexes WHERE indexname = 'by_lift'").rowcount == 1


def test_a_users_policy_on_a_snapshot_is_not_silently_lost():
    with restored(format_0002) as db, incdb.connect(db.owner) as model:
        db.shop.execute("CREATE POLICY mine ON incdb.weekly AS RESTRICTIVE USING (lift > 2)")
        with pytest.raises(incdb.Error, match=r"changed nothing.*'weekly'.*'mine'"):
            model.upgrade()


def test_files_that_the_release_loaded_are_recognised(upgraded, command_line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in upgraded.release.FILES.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "wednesday.csv").write_text("order_id,item\n7,a\n7,e\n")
    lines = "SELECT (SELECT count(*) FROM loaded), (SELECT count(*) FROM listed)"
    loaded, listed = upgraded.shop.execute(lines).fetchone()
    commands = [
        f"--model {model} {each}" for model, loads in upgraded.release.LOADED.items() for each in loads
    ]
    for command in (*commands, "--model files load wednesday.csv --table loaded"):
        done = command_line("--db", upgraded.owner, *command.split())
        assert done.code == 0, done.err
    assert upgraded.shop.execute(lines).fetchone() == (loaded + 2, listed)


@every_release
def test_sales_go_on_during_an_upgrade_and_a_released_model_can_be_detached(release, monkeypatch):
    install = schema.install

    with restored(release) as db, incdb.connect(db.owner) as model:

        def sell_and_install(connection):
            """By now the upgrade holds every lock that it will take."""
            install(connection)
            try:
                db.shop.execute("INSERT INTO sales VALUES ('South', 52, 'meanwhile', 1)")
            except psycopg.errors.LockNotAvailable:
                pytest.fail("The sale waited for the upgrade.")

        with psycopg.connect(db.owner) as early, incdb.connect(db.owner, "lists") as other:
            early.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
            assert other.upgrade()
            # Its snapshot lacks the rows of any table that a migration made.
            for view in ("lists.rules", "lists.item_counts"):
                with suppress(psycopg.errors.SerializationFailure), early.transaction():
                    assert sorted(early.execute(f"TABLE {view}")) == sorted(db.shop.execute(f"TABLE {view}"))

        with pytest.raises(incdb.Error, match="An older incdb"):
            model.refresh()
        monkeypatch.setattr(schema, "install", sell_and_install)
        db.shop.execute("SET lock_timeout = '5s'")
        assert model.upgrade()
        assert db.shop.execute("SELECT count(*) FROM incdb.changes WHERE basket = '52'").fetchone() == (1,)
        model.refresh()
        assert (model.count_of("meanwhile"), model.verify()) == (1, [])

        theirs = (
            "SELECT viewname, 'VIEW' FROM pg_views WHERE schemaname = 'public' AND viewname !~ 'paid|till'"
        )
        theirs += " UNION SELECT matviewname, 'MATERIALIZED VIEW' FROM pg_matviews"
        for name, kind in db.shop.execute(theirs).fetchall():
            db.shop.execute(f"DROP {kind} {name}")
        for each in each_model(db, "owner"):
            each.detach()
        left = "SELECT nspname FROM pg_namespace WHERE nspname = ANY (%s) UNION SELECT tgname FROM pg_trigger"
        assert db.shop.execute(f"{left} WHERE NOT tgisinternal", [list(release.MODELS)]).fetchall() == []


@every_release
def test_a_role_that_was_granted_views_by_hand_still_reads_them(release):
    views = "rules", "frequent_itemsets", "closed_itemsets", "maximal_itemsets", "status", "strong"
    with restored(release) as db, psycopg.connect(db.reader, autocommit=True) as reader:
        name = reader.info.user
        db.shop.execute(f"""
            REVOKE ALL ON ALL TABLES IN SCHEMA incdb FROM {name};
            GRANT SELECT ON {", ".join(f"incdb.{view}" for view in views)} TO {name}
        """)
        assert all(reader.execute(f"TABLE incdb.{view}").rowcount for view in views)
        with incdb.connect(db.owner) as model:
            assert model.upgrade()
        assert all(reader.execute(f"TABLE incdb.{view}").rowcount for view in views)


def test_returns_are_unknown_until_a_refresh_has_compared_the_source():
    known = "SELECT rich._knows_returns(), incdb._knows_returns(), EXISTS (TABLE rich.returned_lines)"
    with restored(format_0002) as db, incdb.connect(db.owner, "rich") as model:
        assert all(each.upgrade() for each in each_model(db, "owner"))
        assert db.shop.execute(known).fetchone() == (False, True, False)
        assert db.shop.execute("SELECT FROM rich.change WHERE cause ~ 'amounts of returns'").rowcount == 1
        assert (model.status().health, model.verify()) == ("stale", [])
        model.refresh()
        assert db.shop.execute(known).fetchone() == (True, True, True)
