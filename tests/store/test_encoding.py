"""A dump that is restored in another encoding, which changes the items' bytes."""

import subprocess

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

import incdb
from tests.checks import assert_exact
from tests.conftest import administer


@pytest.mark.repairs
@pytest.mark.parametrize("encoding", ["LATIN1", "WIN1252"])
def test_questions_refuse_until_a_refresh_has_made_new_keys(url, shop, model, pg_bin, encoding):
    name = f"{shop.info.dbname}_old"
    old = make_conninfo(url, dbname=name)
    shop.execute(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING {encoding} LOCALE 'C'")
    try:
        with psycopg.connect(old, autocommit=True) as before, incdb.connect(old) as first:
            before.execute("CREATE TABLE sales (basket text, item text)")
            sold = ["café", "thé", "ÿ", "€" if encoding == "WIN1252" else "milk"]
            before.execute(
                "INSERT INTO sales SELECT unnest('{é,b}'::text[]), * FROM unnest(%s::text[])", [sold]
            )
            first.attach("sales", "basket", "item")
        dump = subprocess.run([pg_bin / "pg_dump", old], capture_output=True, check=True).stdout
    finally:
        administer("DROP DATABASE {} WITH (FORCE)", name)
    subprocess.run([pg_bin / "psql", "-qX", url], input=dump, capture_output=True, check=True)

    for question in (
        "rules",
        "rules(0.1)",
        "count_of('{café,thé}')",
        "pairs('{café,thé}')",
        "companions('thé')",
    ):
        with pytest.raises(psycopg.Error, match="Run `incdb refresh`"):
            shop.execute(f"SELECT * FROM incdb.{question}")
    model.refresh()
    assert_exact(shop)
    assert model.verify() == []
