"""Has a released incdb build a small shop, and writes its dump and its answers beside this file.

    INCDB_TEST_URL=postgresql://... python -m tests.admin.released.make format_0002 RELEASE/bin/incdb

A step of the shop's `HISTORY` is a command if it begins with `incdb`, and otherwise SQL. This needs a
superuser on a server of PostgreSQL 14 or 15, since later dumps do not load on 14.
"""

import json
import lzma
import re
import shlex
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
from psycopg.conninfo import make_conninfo

from incdb.postgres import cluster
from tests.admin import released
from tests.conftest import administer, database


def build(release, program, url, folder):
    as_owner = make_conninfo(url, options="-c role=released_owner")
    for name, text in release.FILES.items():
        (folder / name).write_text(text)

    def take(steps):
        for step in steps:
            if step.startswith("incdb "):
                subprocess.run([program, "--db", as_owner, *shlex.split(step)[1:]], cwd=folder, check=True)
            else:
                shop.execute(step)

    with psycopg.connect(url, autocommit=True) as shop:
        shop.execute(f"ALTER DATABASE {shop.info.dbname} OWNER TO released_owner; SET ROLE released_owner")
        take(release.HISTORY)
        pg_dump = cluster.binaries(shop.info.server_version // 10_000) / "pg_dump"
        dump = subprocess.check_output([pg_dump, "--rows-per-insert=1000", url], text=True)
        # Without psql's own commands, any client can load it.
        dump = re.sub(r"(?m)^\\(un)?restrict .*\n", "", dump)
        released.dump_file(release).write_bytes(lzma.compress(dump.encode()))

        answers = {"dumped": released.answers(release, shop)}
        take(f"incdb --model {model} refresh" for model in release.MODELS)
        answers["refreshed"] = released.answers(release, shop)
        released.answers_file(release).write_bytes(lzma.compress(json.dumps(answers).encode()))


def main(name, program):
    for role in released.ROLES:
        administer("CREATE ROLE {}", role)
    try:
        with TemporaryDirectory() as folder, database() as url:
            build(import_module(f"{released.__name__}.{name}"), Path(program).absolute(), url, Path(folder))
    finally:
        for role in released.ROLES:
            administer("DROP ROLE {}", role)


if __name__ == "__main__":
    main(*sys.argv[1:])
