"""Has a released incdb build a small shop, and writes its dump and its answers beside this file.

    INCDB_TEST_URL=postgresql://... python -m tests.admin.released.make b42022c

It needs a superuser on a server of PostgreSQL 14 or 15, since later dumps do not load on 14.
"""

import json
import lzma
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
from psycopg.conninfo import make_conninfo

from incdb.postgres import cluster
from tests.admin.released import ANSWERS, ATTACHED, DUMP, FILES, LOADED, MODELS, ROLES, answers
from tests.conftest import administer, database

SHOP = """
    CREATE TABLE products (sku text PRIMARY KEY, name text);
    INSERT INTO products VALUES ('a', 'Apples'), ('b', 'Bread'), ('c', 'Café'), ('d', 'Dates');
    CREATE TABLE receipts AS
    SELECT id, id % 9 > 0 AS paid, CASE WHEN id % 7 = 0 THEN timestamptz '1900-01-01 00:00Z'
        ELSE timestamptz '2026-01-01 00:00Z' + id * interval '1 hour' END AS sold_at
    FROM generate_series(1, 60) AS id;
    ALTER TABLE receipts ADD PRIMARY KEY (id);
    SELECT setseed(0.25);
    CREATE TABLE sales AS
    SELECT CASE WHEN receipt % 2 = 0 THEN 'North, "old"' ELSE 'South' END AS store, receipt, sku,
        CASE WHEN random() < 0.05 THEN -1 ELSE 1 END AS quantity
    FROM generate_series(1, 48) AS receipt,
        unnest('{a,b,c,d,e,f,É}'::text[]) WITH ORDINALITY AS item (sku, place)
    WHERE receipt = 5 OR random() < 0.85 - 0.11 * place;
    CREATE VIEW paid AS SELECT receipt, sku, quantity, sold_at
    FROM sales JOIN receipts ON id = receipt WHERE paid
"""
FOLDED_IN = """
    DELETE FROM sales WHERE receipt IN (1, 8) OR (receipt, sku) = (3, 'a');
    INSERT INTO sales VALUES ('South', 49, 'a', 1), ('South', 49, 'b', 1),
        ('South', 49, 'rare', 1), ('South', 3, 'f', 1)
"""
BACKLOG = """
    DELETE FROM sales WHERE receipt = 2;
    UPDATE sales SET sku = 'new' WHERE (receipt, sku) = (49, 'rare');
    INSERT INTO sales VALUES ('South', 51, 'a', 1), ('South', 51, 'c', 1);
    UPDATE receipts SET paid = NOT paid WHERE id IN (9, 10)
"""
COMMANDS = [
    "view create strong --min-support 0.1 --min-confidence 0.5 --min-lift 1.05 --no-redundant",
    "view create marketing --containing a --min-count 3",
    "view create weekly --materialized --min-confidence 0.9",
    "view create lacking --materialized --of negative_rules --min-support 0.1 --min-confidence 0.8",
    "--model closed view create largest --materialized --of maximal_itemsets",
    *(f"--model {model} grant released_reader" for model in MODELS),
    *(f"--model {model} grant released_analyst --baskets" for model in MODELS),
    *(f"--model {model} grant released_worker --worker" for model in MODELS),
]
USERS_OWN = """
    COMMENT ON VIEW incdb.marketing IS 'For marketing.';
    COMMENT ON TABLE closed.largest IS 'For the buyers.';
    COMMENT ON VIEW incdb.rules IS 'Ask the analysts.';
    CREATE VIEW storefront AS
    SELECT *, incdb.names(consequent) FROM incdb.rules(0.1, 0.6) WHERE cardinality(antecedent) = 1;
    GRANT SELECT ON storefront TO released_reader;
    CREATE MATERIALIZED VIEW digest AS SELECT items, count FROM closed.frequent_itemsets WHERE length = 2;
    CREATE UNIQUE INDEX ON digest (items)
"""


def unpack(commit, folder):
    """Lay the commit out as its package is installed."""
    archive = subprocess.check_output(["git", "archive", commit, "incdb", "sql", "migrations"])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    for part in ("sql", "migrations"):
        (folder / part).rename(folder / "incdb" / part)


def build(url, folder):
    as_owner = make_conninfo(url, options="-c role=released_owner")

    def incdb(command):
        subprocess.run(
            [sys.executable, "-m", "incdb", "--db", as_owner, *command.split()], cwd=folder, check=True
        )

    def refresh():
        for model in MODELS:
            incdb(f"--model {model} refresh")

    with psycopg.connect(url, autocommit=True) as shop:
        shop.execute(f"ALTER DATABASE {shop.info.dbname} OWNER TO released_owner; SET ROLE released_owner")
        shop.execute(SHOP)
        for model, command in ATTACHED.items():
            incdb(f"--model {model} {command}")
        for name, text in FILES.items():
            (folder / name).write_text(text)
        for model, commands in LOADED.items():
            for command in commands:
                incdb(f"--model {model} {command}")
        shop.execute(FOLDED_IN)
        refresh()
        for command in COMMANDS:
            incdb(command)
        shop.execute(USERS_OWN)
        shop.execute(BACKLOG)

        pg_dump = cluster.binaries(shop.info.server_version // 10_000) / "pg_dump"
        dump = subprocess.check_output([pg_dump, "--rows-per-insert=1000", url], text=True)
        # Without psql's own commands, any client can load it.
        DUMP.write_bytes(lzma.compress(re.sub(r"(?m)^\\(un)?restrict .*\n", "", dump).encode()))
        dumped = answers(shop)
        refresh()
        ANSWERS.write_bytes(
            lzma.compress(json.dumps({"dumped": dumped, "refreshed": answers(shop)}).encode())
        )


def main(commit):
    for role in ROLES:
        administer("CREATE ROLE {}", role)
    try:
        with TemporaryDirectory() as folder, database() as url:
            unpack(commit, Path(folder))
            build(url, Path(folder))
    finally:
        for role in ROLES:
            administer("DROP ROLE {}", role)


if __name__ == "__main__":
    main(*sys.argv[1:])
