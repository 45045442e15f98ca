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
