"""Creating a model's schema, and upgrading it."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files

import psycopg
import pytest
from psycopg import sql

import incdb
from incdb.admin import schema, upgrade
from incdb.postgres import database
from tests.processes import eventually

NEXT_MIGRATION = '''
from alembic import op

revision, down_revision = "9999", "{}"

def upgrade():
    op.execute("""
        CREATE TABLE extra (n int);
        CREATE VIEW for_readers AS SELECT 1 AS n;
        COMMENT ON VIEW for_readers IS 'Open to every reader.';
        CREATE VIEW unlabelled AS SELECT 1 AS n;
        CREATE FUNCTION lends_rights() RETURNS int SECURITY DEFINER RETURN 1;
        {}
    """)
'''


@pytest.fixture
def next_version(tmp_path, monkeypatch):
    """Turns this program into a later one, whose migration ends with the statement given."""

    def install(ending=""):
        folder = tmp_path / "migrations"
        shutil.copytree(files("incdb.migrations"), folder)
        (folder / "versions" / "9999.py").write_text(NEXT_MIGRATION.format(database.SCHEMA_VERSION, ending))
        monkeypatch.setattr(schema, "MIGRATIONS", str(folder))
        for module in (database, upgrade):
            monkeypatch.setattr(module, "SCHEMA_VERSION", "9999")

    return install


def create(model):
    with model.db.transaction():
        schema.create(model.db)
        return schema.was_created(model.db)


def value(connection, query, *params):
    return connection.execute(query, params).fetchone()[0]


def test_a_schema_remembers_whether_it_came_with_the_model(shop, url, model):
    shop.execute("CREATE SCHEMA prepared")
    assert create(model)
    with incdb.connect(url, "prepared") as other:
        assert not create(other)


@pytest.mark.parametrize(
    ("setup", "complaint"),
    [
        ("CREATE TABLE incdb.mine ()", "holds table .*mine"),
        ("CREATE FUNCTION incdb.mine() RETURNS int RETURN 1", "holds function .*mine"),
        ("CREATE TYPE incdb.mine AS ENUM ()", "holds type .*mine"),
        ("GRANT CREATE ON SCHEMA incdb TO PUBLIC", "Other roles may create"),
    ],
)
def test_a_schema_that_others_use_is_refused(shop, model, setup, complaint):
    shop.execute(f"CREATE SCHEMA incdb; {setup}")
    with pytest.raises(incdb.Error, match=complaint):
        create(model)
    assert value(shop, "SELECT to_regclass('incdb.model')") is None


def test_a_second_model_in_one_schema_is_refused(model):
    create(model)
    with pytest.raises(incdb.Error, match=r"already exists.*incdb detach"):
        create(model)


def test_a_role_that_may_not_create_schemas_can_use_one_made_for_it(shop, role):
    owner = role("owner")
    with incdb.connect(owner.url) as model:
        with pytest.raises(incdb.Error, match="CREATE on the database"):
            create(model)
        shop.execute(sql.SQL("CREATE SCHEMA incdb AUTHORIZATION {}").format(sql.Identifier(owner.name)))
        assert not create(model)


def test_upgrade_keeps_grants_and_views_and_extends_each_level(shop, mined, role, cli, next_version):
    model = mined("ab ab a")
    reader, analyst, worker, stranger = map(role, ("reader", "analyst", "worker", "stranger"))
    model.grant(reader.name)
    model.grant(analyst.name, baskets=True)
    model.grant(worker.name, worker=True)
    shop.execute(f"""
        CREATE VIEW mine AS SELECT * FROM incdb.rules(0.5) UNION SELECT * FROM incdb.rules;
        GRANT SELECT ON incdb.status TO {stranger.name};
        REVOKE SELECT ON incdb.refreshes FROM {reader.name};
        ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC
    """)
    assert "already" in cli("upgrade").out
    next_version("DROP VIEW changes")
    assert "Run `incdb upgrade`" in cli("refresh").err
    assert "Upgraded" in cli("upgrade").out

    def who_may(check, name, privilege):
        roles = (reader, analyst, worker, stranger)
        return [r for r in roles if value(shop, f"SELECT {check}(%s, %s, %s)", r.name, name, privilege)]

    assert who_may("has_table_privilege", "incdb.for_readers", "SELECT") == [reader, analyst, worker]
    assert who_may("has_table_privilege", "incdb.unlabelled", "SELECT") == [analyst, worker]
    assert who_may("has_function_privilege", "incdb.lends_rights()", "EXECUTE") == [analyst, worker]
    assert who_may("has_table_privilege", "incdb.changes", "SELECT") == [analyst, worker]
    assert who_may("has_table_privilege", "incdb.extra", "SELECT") == [worker]
    assert who_may("has_table_privilege", "incdb.status", "SELECT") == [reader, analyst, worker, stranger]
    assert who_may("has_table_privilege", "incdb.refreshes", "SELECT") == [analyst, worker]
    assert value(shop, "SELECT count(*) FROM mine") == 2
    shop.execute("INSERT INTO sales VALUES (3, 'b')")
    assert model.refresh().updated == 1


def test_a_failed_upgrade_changes_nothing(shop, mined, model, next_version):
    mined("ab")
    version = database.SCHEMA_VERSION
    next_version("SELECT 1 / 0")
    with pytest.raises(incdb.Error, match="division by zero"):
        model.upgrade()
    assert value(shop, "SELECT to_regclass('incdb.extra')") is None
    assert value(shop, "SELECT version_num FROM incdb.incdb_version") == version


def test_what_a_superusers_upgrade_creates_belongs_to_the_owner(shop, model, role, next_version):
    owner = role("owner")
    shop.execute(f"CREATE SCHEMA incdb AUTHORIZATION {owner.name}")
    shop.execute(
        f"CREATE TABLE sales (basket int PRIMARY KEY, item text); ALTER TABLE sales OWNER TO {owner.name}"
    )
    with incdb.connect(owner.url) as owners:
        owners.attach("sales", "basket", "item")
    next_version()
    assert model.upgrade()
    assert (
        value(shop, "SELECT proowner::regrole::text FROM pg_proc WHERE proname = 'lends_rights'")
        == owner.name
    )


def test_upgrade_gives_way_to_an_open_reader(shop, url, model):
    shop.execute(
        "CREATE TABLE sales (basket int, item text); CREATE TABLE items AS SELECT 'a' AS id, 'apple' AS name"
    )
    model.attach("sales", "basket", "item", names="items(id,name)")
    with ThreadPoolExecutor(1) as thread, psycopg.connect(url) as reader:
        reader.execute("SELECT * FROM incdb.rules")
        pid, job = model.db.connection.info.backend_pid, thread.submit(model.upgrade)
        eventually(
            lambda: value(
                shop,
                "SELECT count(*) FROM pg_locks WHERE NOT granted AND pid = %s",
                pid,
            )
        )
        assert value(shop, "SELECT count(*) FROM incdb.rules") == 0
        assert not job.done()
    assert job.result() is False
    assert value(shop, "SELECT incdb.names('{a}')") == ["apple"]


def test_an_older_program_refuses_a_newer_schema(shop, mined, cli):
    mined("ab")
    shop.execute("UPDATE incdb.incdb_version SET version_num = '9999'")
    for command in ("upgrade", "refresh", "watch", "status", "verify", "rules", "grant public"):
        result = cli(*command.split())
        assert (result.code, "A newer incdb" in result.err) == (1, True), command


def test_commands_say_when_there_is_no_model(cli):
    for command in ("upgrade", "watch", "status", "verify", "grant public"):
        result = cli(*command.split())
        assert (result.code, "There is no model" in result.err) == (1, True), command
