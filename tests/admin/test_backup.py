"""The ways to back a model up that docs/operations.md gives."""

import re
import shlex
import subprocess
from pathlib import Path

import psycopg
import pytest

import incdb
from tests.conftest import database


def restored(pg_bin, url, copy, *options):
    dump = subprocess.run([pg_bin / "pg_dump", "-Fc", *options, url], capture_output=True, check=True)
    subprocess.run([pg_bin / "pg_restore", "--exit-on-error", "-d", copy], input=dump.stdout, check=True)
    return incdb.connect(copy)


def test_a_dump_without_the_large_tables_is_whole_after_a_full_refresh(shop, url, mined, pg_bin):
    before = mined("abc ab c").rules()
    page = (Path(__file__).parents[2] / "docs" / "operations.md").read_text()
    [without_data] = shlex.split(re.findall(r"--exclude-table-data=\S+", page)[0])
    with database() as copy, restored(pg_bin, url, copy, without_data) as model:
        assert model.refresh(full=True).baskets == 3
        assert model.verify() == []
        assert model.rules() == before


def test_a_restore_without_privileges_opens_no_basket_to_a_reader(url, mined, role, pg_bin):
    mined("ab ab")
    reader = role("reader")
    with database() as copy, restored(pg_bin, url, copy, "--no-privileges") as model:
        model.grant(reader.name)
        with psycopg.connect(reader.url, dbname=model.db.connection.info.dbname) as connection:
            assert connection.execute("SELECT count(*) FROM incdb.rules").fetchone() == (2,)
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                connection.execute("SELECT incdb.baskets_with('{a}')")


@pytest.mark.parametrize("snapshots", [[], ["rules", "negative_rules", "companions"]])
def test_a_role_that_may_read_all_data_dumps_the_whole_database(shop, mined, role, pg_bin, snapshots):
    model, backup = mined("ab ab ac"), role("backup")
    for of in snapshots:
        model.create_view(f"kept_{of}", materialized=True, of=of)
    shop.execute(f"GRANT pg_read_all_data TO {backup.name}")
    with database() as copy, restored(pg_bin, backup.url, copy) as back, psycopg.connect(copy) as connection:
        for view in ("rules", *(f"kept_{of}" for of in snapshots)):
            query = f"SELECT v::text FROM incdb.{view} AS v ORDER BY 1"
            assert connection.execute(query).fetchall() == shop.execute(query).fetchall(), view
        connection.rollback()
        back.refresh()
        assert back.verify() == []


def test_a_role_that_may_read_only_the_shop_dumps_it_without_the_model(shop, mined, role, pg_bin):
    mined("ab")
    backup = role("backup")
    shop.execute(f"GRANT SELECT ON sales TO {backup.name}")
    whole = subprocess.run([pg_bin / "pg_dump", backup.url], capture_output=True, text=True)
    assert "permission denied for schema incdb" in whole.stderr
    dump = subprocess.check_output([pg_bin / "pg_dump", "--exclude-schema=incdb", backup.url], text=True)
    assert "COPY public.sales" in dump


def test_a_snapshot_is_restored_as_it_was(shop, url, mined, pg_bin):
    model = mined("ab ab ac")
    model.create_view("kept", materialized=True, min_count=1)
    before = shop.execute("TABLE incdb.kept ORDER BY rank").fetchall()
    shop.execute("DELETE FROM sales WHERE item = 'c'")
    model.refresh()
    with database() as copy, restored(pg_bin, url, copy) as model, psycopg.connect(copy) as connection:
        assert connection.execute("TABLE incdb.kept ORDER BY rank").fetchall() == before != []
        model.refresh_view("kept")
        assert connection.execute("SELECT count(*) FROM incdb.kept").fetchone() == (2,)
