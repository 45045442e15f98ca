"""Upgrading to a made-up later version, whose scripts add, change and remove views and functions."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.resources import files
from threading import Event

import psycopg
import pytest
from psycopg import sql

import incdb
from incdb.admin import schema
from incdb.postgres import record, rights, version
from tests.processes import eventually

BEFORE = """
    CREATE FUNCTION best(top int DEFAULT 2) RETURNS TABLE (n int) SECURITY DEFINER
    BEGIN ATOMIC SELECT generate_series(1, top); END;
    CREATE VIEW best AS SELECT * FROM best();
    CALL _open_to_readers('best');
    COMMENT ON VIEW best IS 'Old words.';
    CREATE FUNCTION going() RETURNS int RETURN 1;
    CREATE VIEW retyped AS SELECT 1 AS n;
    CREATE FUNCTION helper() RETURNS int RETURN 1;
"""
AFTER = """
    CREATE TYPE best_row AS (n int, twice int);
    CREATE FUNCTION best(top int DEFAULT 2, step int DEFAULT 1) RETURNS SETOF best_row SECURITY DEFINER
    BEGIN ATOMIC SELECT n, 2 * n FROM generate_series(1, top, step) AS n; END;
    CREATE FUNCTION doubled(n int) RETURNS int RETURN 2 * n;
    CREATE VIEW best AS SELECT n, doubled(n) AS twice FROM best();
    CALL _open_to_readers('best');
    COMMENT ON VIEW best IS 'New words.';
    CREATE VIEW retyped AS SELECT 'one' AS n;
    CREATE FUNCTION helper() RETURNS int SECURITY DEFINER RETURN 1;
    CREATE VIEW for_readers AS SELECT 1 AS n;
    CALL _open_to_readers('for_readers');
    CREATE VIEW undeclared AS SELECT 1 AS n;
"""
MIGRATION = """
from alembic import op

revision, down_revision = "9999", {!r}

def upgrade():
    op.execute({!r})
"""


@pytest.fixture
def release(tmp_path, monkeypatch):
    """Turns this program into one with a further script, and perhaps with a further migration."""
    scripts = version.scripts()

    def release(script, migration=None):
        monkeypatch.setattr(version, "scripts", lambda: [*scripts, script])
        version.digest.cache_clear()
        if migration:
            folder = shutil.copytree(files("incdb.migrations"), tmp_path / "migrations")
            (folder / "versions" / "9999.py").write_text(MIGRATION.format(version.FORMAT, migration))
            monkeypatch.setattr(schema, "MIGRATIONS", str(folder))
            monkeypatch.setattr(version, "FORMAT", "9999")

    release(BEFORE)
    yield release
    version.digest.cache_clear()


def value(connection, query, *params):
    return connection.execute(query, params).fetchone()[0]


def test_no_script_could_replace_a_users_namesake():
    assert not [script for script in version.scripts() if "OR REPLACE" in script]


def test_only_a_change_of_code_asks_for_an_upgrade(release, mined):
    script = """CREATE FUNCTION f(n int) RETURNS text LANGUAGE sql AS $$SELECT 'a -- b' || E'\\'  ' || -n$$;
        CREATE VIEW "a b" AS SELECT 1 AS n; COMMENT ON VIEW "a b" IS 'One; it''s 1.'; SELECT 2;"""
    release(script)
    model = mined("ab")
    for old, new in [
        ("SELECT", "-- It's new.\n    SELECT /* and\n more */"),
        (" || ", "||"),
        ("One;", "A row;"),
        ("2;", "2; COMMENT ON FUNCTION f IS 'Text.';"),
    ]:
        release(script.replace(old, new))
        assert not model.upgrade(), new
    for old, new in [("-- b", "-- c"), ("'  '", "' '"), ('"a b"', '"a  b"'), ("-n", "n"), ("2;", "3;")]:
        release(script.replace(old, new))
        with pytest.raises(incdb.Error, match="incdb upgrade"):
            model.refresh()


def test_any_view_or_function_can_be_added_changed_or_removed(release, shop, mined, cli):
    mined("ab ab a")
    assert "already" in cli("upgrade").out
    release(AFTER)
    for command in ("refresh", "status", "verify", "rules", "grant public", "view list"):
        assert "Run `incdb upgrade`" in cli(*command.split()).err, command
    assert "Upgraded" in cli("upgrade").out
    assert shop.execute("SELECT * FROM incdb.best(1)").fetchall() == [(1, 2)]
    assert value(shop, "SELECT to_regproc('incdb.going')") is None
    assert value(shop, "SELECT obj_description('incdb.best'::regclass)") == "New words."

    shop.execute("DROP VIEW incdb.retyped; CREATE FUNCTION incdb.for_readers() RETURNS int RETURN 1")
    assert "Upgraded" in cli("upgrade").out
    assert value(shop, "TABLE incdb.retyped") == "one"
    assert "function incdb.for_readers()" in cli("detach", "--yes").err
    shop.execute("DROP FUNCTION incdb.for_readers")

    release("")
    assert cli("detach", "--yes").code == 0
    assert value(shop, "SELECT to_regnamespace('incdb')") is None


def test_grants_stay_and_new_objects_follow_each_level(release, shop, mined, role):
    model = mined("ab ab a")
    reader, analyst, worker, stranger = everyone = [*map(role, ("reader", "analyst", "worker", "stranger"))]
    model.grant(reader.name)
    model.grant(analyst.name, baskets=True)
    model.grant(worker.name, worker=True)
    shop.execute(f"""
        GRANT SELECT ON incdb.best TO {stranger.name};
        GRANT SELECT (baskets) ON incdb.status TO {stranger.name};
        GRANT EXECUTE ON FUNCTION incdb.best TO {stranger.name} WITH GRANT OPTION;
        REVOKE SELECT ON incdb.refreshes FROM {reader.name};
        ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC
    """)
    release(AFTER, "CREATE TABLE extra (n int)")
    assert model.upgrade()

    def who_may(name, privilege="SELECT"):
        check = "has_function_privilege" if "(" in name else "has_any_column_privilege"
        query = f"SELECT {check}(%s, %s, %s)"
        return [each for each in everyone if value(shop, query, each.name, f"incdb.{name}", privilege)]

    assert who_may("for_readers") == who_may("rules") == [reader, analyst, worker]
    assert who_may("undeclared") == who_may("changes") == who_may("refreshes") == [analyst, worker]
    assert who_may("helper()", "EXECUTE") == [analyst, worker]
    assert who_may("extra", "UPDATE") == [worker]
    assert who_may("doubled(int)", "EXECUTE") == everyone
    assert who_may("status") == who_may("best(int, int)", "EXECUTE") == everyone
    assert who_may("best(int, int)", "EXECUTE WITH GRANT OPTION") == [stranger]
    shop.execute("INSERT INTO sales VALUES (3, 'b')")
    with incdb.connect(worker.url) as working:
        assert working.refresh().updated == 1


def test_a_storefront_gets_only_what_is_marked_for_it_and_the_version(release, shop, mined, role):
    offer = "CREATE FUNCTION {0}() RETURNS int SECURITY DEFINER RETURN 1; CALL _open_to_{1}('{0}');"
    release(offer.format("first", "storefront") + offer.format("second", "readers"))
    model = mined("ab")
    front, reader, both, guest = map(role, ("front", "reader", "both", "guest"))
    for each in (reader, both):
        model.grant(each.name)
    with model.db.transaction():
        for each in (front, both):
            for command in rights.grants(record.objects(model.db), sql.SQL(each.name), rights.STOREFRONT):
                model.db.execute(command)
    shop.execute(f"GRANT USAGE ON SCHEMA incdb TO {front.name}")
    shop.execute(f"GRANT EXECUTE ON FUNCTION incdb.second TO {guest.name}")

    def open_to(user):
        query = """
            SELECT proname FROM pg_proc
            WHERE pronamespace = 'incdb'::regnamespace AND has_function_privilege(%(role)s, oid, 'EXECUTE')
            UNION SELECT relname FROM pg_class WHERE relnamespace = 'incdb'::regnamespace AND relkind <> 'S'
                AND has_any_column_privilege(%(role)s, oid, 'SELECT')
        """
        return {name for (name,) in shop.execute(query, {"role": user.name})}

    before = open_to(front)
    assert {"incdb_version", "first"} <= before and not before & {"second", "rules", "incdb_object"}
    release("".join(offer.format(name, "storefront") for name in ("first", "second", "third")))
    assert model.upgrade()
    assert open_to(front) == before | {"second", "third"} < open_to(reader)
    assert open_to(guest) & {"first", "second", "third"} == {"second"}
    with incdb.connect(front.url) as theirs, theirs.snapshot():
        assert dict(rights.levels(theirs.db)) == {front.name: 0, reader.name: 1, both.name: 1}
        assert theirs.db.execute("SELECT third()").fetchall() == [(1,)]


def test_what_users_built_on_the_model_survives(release, shop, mined, role, pg_dump):
    model, author, guest = mined("ab ab ac"), role("author"), role("guest")
    model.grant(author.name)
    shop.execute(f"""
        COMMENT ON FUNCTION incdb.best IS 'Ours.'; COMMENT ON COLUMN incdb.best.n IS 'Ours too.';
        CREATE SCHEMA "a b" AUTHORIZATION {author.name};
        SET ROLE {author.name}; SET search_path = "a b";
        CREATE VIEW "100%" WITH (security_barrier) AS
            SELECT n, 'x'::varchar(3) COLLATE "C" AS "x'" FROM incdb.best(3)
            UNION SELECT n, '' FROM incdb.best;
        CREATE MATERIALIZED VIEW indirect AS SELECT random() FROM "100%";
        CREATE MATERIALIZED VIEW kept WITH (fillfactor = 70) AS
            SELECT n, current_user AS who FROM incdb.best(3);
        CREATE MATERIALIZED VIEW unfilled AS TABLE kept WITH NO DATA;
        CREATE MATERIALIZED VIEW plain AS SELECT items FROM incdb.frequent_itemsets;
        CREATE UNIQUE INDEX by_n ON kept (n);
        CREATE VIEW on_top AS TABLE kept;
        CREATE FUNCTION whole_rows() RETURNS SETOF incdb.best LANGUAGE sql AS 'TABLE incdb.best';
        CREATE FUNCTION total() RETURNS bigint RETURN (SELECT sum(n) FROM incdb.best(3));
        CREATE VIEW calling AS SELECT total(), n FROM whole_rows();
        REVOKE ALL ON FUNCTION total FROM PUBLIC;
        GRANT SELECT ON "100%", on_top TO {guest.name};
        GRANT SELECT (n) ON kept TO {guest.name};
        COMMENT ON MATERIALIZED VIEW kept IS 'It''s kept.'; COMMENT ON COLUMN kept.n IS 'A number.';
        COMMENT ON INDEX by_n IS 'Quick.'; COMMENT ON FUNCTION total IS 'Six.';
        COMMENT ON VIEW on_top IS 'Top.';
        RESET ROLE;
        ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC
    """)

    def theirs():
        names = ('"100%"', "indirect", "kept", "plain", "on_top", "calling")
        # A view's text lists all the columns of a function that it calls.
        dump = pg_dump("--schema-only", "--schema", '"a b"').replace("(n, twice)", "(n)")
        return sorted(dump.splitlines()), [sorted(shop.execute(f"TABLE {name}")) for name in names]

    before = theirs()
    release(AFTER)
    assert model.upgrade()
    assert theirs() == before
    assert value(shop, "SELECT obj_description('incdb.best'::regproc)") == "Ours."
    assert value(shop, "SELECT col_description('incdb.best'::regclass, 1)") == "Ours too."
    assert not value(shop, "SELECT relispopulated FROM pg_class WHERE relname = 'unfilled'")


@pytest.fixture
def pg_dump(pg_bin, url):
    def dump(*options):
        lines = subprocess.check_output([pg_bin / "pg_dump", *options, url], text=True).splitlines()
        return "\n".join(line for line in lines if not line.startswith("\\"))

    return dump


def test_what_cannot_be_carried_over_is_named_and_nothing_changes(release, shop, mined):
    model = mined("ab")
    release(AFTER, "DROP TABLE turn")
    for obstacle, name in [
        ("CREATE VIEW own.v AS SELECT incdb.going()", r"view own.v: function going\(\) does not exist"),
        ("CREATE VIEW own.v AS TABLE incdb.retyped", "view own.v: cannot change data type"),
        ("CREATE VIEW own.v AS SELECT FROM incdb.turn", 'view own.v: relation "turn" does not exist'),
        ("CREATE TABLE own.t (rule incdb.best)", "column rule of table own.t"),
        ("CREATE TABLE own.t (n int DEFAULT incdb.helper())", "default value for column n of table own.t"),
        ("CREATE MATERIALIZED VIEW own.m AS SELECT 1 / (incdb.helper() - count(*)) FROM own.filled", "own.m"),
        (
            "CREATE MATERIALIZED VIEW own.m AS SELECT n, -n AS m FROM incdb.best;"
            " CREATE STATISTICS own.s ON n, m FROM own.m",
            "statistics object own.s",
        ),
        ("CREATE VIEW incdb.undeclared AS SELECT", '"undeclared" already exists'),
    ]:
        shop.execute(f"CREATE SCHEMA own; CREATE TABLE own.filled (); {obstacle}")
        shop.execute("INSERT INTO own.filled DEFAULT VALUES")
        with pytest.raises(incdb.Error, match=f"changed nothing.*{name}"):
            model.upgrade()
        assert shop.execute("SELECT incdb.going() FROM incdb.turn").fetchall() == []
        shop.execute("DROP SCHEMA own CASCADE")


def test_an_owner_cannot_replace_anothers_view_and_a_superuser_leaves_all_owned(release, shop, model, role):
    owner = role("owner")
    shop.execute(f"""
        CREATE SCHEMA incdb AUTHORIZATION {owner.name};
        CREATE TABLE sales (basket int PRIMARY KEY, item text); ALTER TABLE sales OWNER TO {owner.name}
    """)
    with incdb.connect(owner.url) as owners:
        owners.attach("sales", "basket", "item")
        shop.execute("CREATE VIEW theirs AS TABLE incdb.rules")
        release(AFTER, "CREATE TABLE extra ()")
        with pytest.raises(incdb.Error, match=r"may not replace the view public.theirs.*superuser"):
            owners.upgrade()
    assert model.upgrade()
    owners = """
        SELECT proowner::regrole::text FROM pg_proc WHERE pronamespace = 'incdb'::regnamespace
        UNION SELECT relowner::regrole::text FROM pg_class WHERE relnamespace = 'incdb'::regnamespace
    """
    assert shop.execute(owners).fetchall() == [(owner.name,)]


def test_upgrade_gives_way_to_an_open_reader(release, shop, url, model):
    shop.execute(
        "CREATE TABLE sales (basket int, item text); CREATE TABLE items AS SELECT 'a' AS id, 'apple' AS name"
    )
    model.attach("sales", "basket", "item", names="items(id,name)")
    release(AFTER)
    with ThreadPoolExecutor(1) as thread, psycopg.connect(url) as reader:
        reader.execute("SELECT * FROM incdb.rules")
        pid, job = model.db.connection.info.backend_pid, thread.submit(model.upgrade)
        eventually(lambda: value(shop, "SELECT count(*) FROM pg_locks WHERE NOT granted AND pid = %s", pid))
        assert value(shop, "SELECT count(*) FROM incdb.rules") == 0
        assert not job.done()
    assert job.result() is True
    assert value(shop, "SELECT incdb.names('{a}')") == ["apple"]


def test_models_that_swap_names_answer_nothing_until_each_is_upgraded(shop, url):
    with incdb.connect(url, "blue") as blue, incdb.connect(url, "green") as green:
        shop.execute("CREATE TABLE sales AS SELECT 1 AS basket, 'a' AS item, 'A' AS class")
        blue.attach("sales", "basket", "item")
        green.attach("sales", "basket", "class")
        blue.create_view("saved", of="frequent_itemsets")
        questions = ("SELECT blue.count_of('{a}')", "SELECT * FROM blue.frequent_itemsets()")
        assert all(shop.execute(question, prepare=True).fetchall() for question in questions)
        shop.execute("""
            ALTER SCHEMA blue RENAME TO x; ALTER SCHEMA green RENAME TO blue; ALTER SCHEMA x RENAME TO green;
            INSERT INTO sales VALUES (2, 'a', 'A')
        """)
        for question in (*questions, "TABLE green.saved", "SELECT * FROM green.recommend('{a}')"):
            with pytest.raises(psycopg.Error, match="incdb upgrade"):
                shop.execute(question, prepare=True)
        for command in (blue.status, blue.verify, green.refresh):
            with pytest.raises(incdb.Error, match=r"was renamed.*incdb upgrade"):
                command()
        for model, item in ((blue, "A"), (green, "a")):
            assert model.upgrade()
            model.refresh()
            assert (model.count_of(item), model.verify()) == (2, [])
        shop.execute("INSERT INTO sales VALUES (3, 'a', 'A')")
        assert blue.refresh().baskets == green.refresh().baskets == 3
        assert value(shop, "SELECT count FROM green.saved") == 3


def test_steady_readers_do_not_keep_an_upgrade_from_its_locks(release, mined, url):
    model, done = mined("abc abc ab"), Event()
    release(AFTER, "ALTER TABLE tally ADD extra int")

    def read(source):
        with psycopg.connect(url, autocommit=True) as connection:
            while not done.wait(0.005):
                # A function that was running when it was replaced may fail.
                with suppress(psycopg.Error):
                    connection.execute(f"SELECT * FROM incdb.{source}")
            return connection.execute(f"SELECT * FROM incdb.{source}").fetchall()

    with ThreadPoolExecutor(4) as threads:
        answers = threads.map(read, ("recommend('{a}')", "rules", "rules(0.1)", "count_of('{a,z}')"))
        try:
            assert model.upgrade()
        finally:
            done.set()
        assert all(answers)
