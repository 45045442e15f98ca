"""Creating a model's schema, and what commands say of one that is missing or too new."""

import pytest
from psycopg import sql

import incdb
from incdb.admin import schema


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


def test_an_older_program_refuses_a_newer_schema(shop, mined, cli):
    mined("ab")
    shop.execute("UPDATE incdb.incdb_version SET version_num = '9999'")
    for command in (
        "upgrade",
        "refresh",
        "watch",
        "status",
        "verify",
        "rules",
        "grant public",
        "detach --yes",
    ):
        result = cli(*command.split())
        assert (result.code, "A newer incdb" in result.err) == (1, True), command


def test_commands_say_when_there_is_no_model(cli):
    for command in ("upgrade", "watch", "status", "verify", "grant public"):
        result = cli(*command.split())
        assert (result.code, "There is no model" in result.err) == (1, True), command
