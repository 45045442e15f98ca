"""`incdb sql`: one query, or psql, with the model's views and functions in reach."""

import logging
import os
import re
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import psycopg
from psycopg import pq, sql
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.rows import tuple_row
from psycopg.types.string import TextLoader

from incdb.cli import options, output
from incdb.errors import Error, UsageError
from incdb.model import Model
from incdb.postgres.database import Database, compose

# Python's types cannot hold every value of these ('infinity', a month), so they keep the server's spelling.
TYPES_AS_TEXT = ("date", "time", "timetz", "timestamp", "timestamptz", "interval", "bytea")


def register(commands: options.Commands) -> None:
    parser = options.add_command(commands, "sql", "run a query, or open psql", run=run)
    parser.add_argument("query", nargs="?", metavar="QUERY", help="statements to run as one transaction")
    options.add_format(parser)


def run(model: Model, args: Namespace) -> None:
    db = model.db
    [(path, pid)] = db.run("cli/console.search_path", db.schema)
    if args.query is None:
        if args.output:
            raise UsageError('--output needs a query, as in `incdb sql "TABLE rules" --output rules.csv`.')
        # A pooler refuses settings at connection time. It shows by handing out process ids of its own.
        _become_psql(db, path if pid == db.connection.info.backend_pid else None)
    db.connection.add_notice_handler(lambda notice: logging.getLogger("incdb").info(notice.message_primary))
    for result in _execute(db, path, args.query):
        if result.description is not None:
            output.show([column.name for column in result.description], result, args)
        elif result.statusmessage:
            print(result.statusmessage, file=sys.stdout if output.format_of(args) == "table" else sys.stderr)


def _execute(db: Database, path: str, query: str) -> Iterator[psycopg.Cursor[Any]]:
    cursor = db.connection.cursor(row_factory=tuple_row)
    for name in TYPES_AS_TEXT:
        cursor.adapters.register_loader(name, TextLoader)
    try:
        cursor.execute(compose("cli/console.with_search_path", path, sql.SQL(query)))
    except psycopg.errors.ActiveSqlTransaction:
        # VACUUM and its like must come alone. Several statements are never repeated: some may have committed.
        if ";" in query.rstrip("; \n"):
            raise
        yield cursor.execute(query)
    except psycopg.ProgrammingError as error:
        if error.sqlstate:
            raise
        raise UsageError("COPY cannot use STDIN or STDOUT here. Use --format csv, or `incdb load`.") from None
    if db.connection.info.transaction_status != pq.TransactionStatus.IDLE:
        raise UsageError("The query left a transaction open, which is rolled back. End it with COMMIT.")
    while cursor.nextset():
        yield cursor


def _become_psql(db: Database, path: str | None) -> None:
    """Secrets stay out of psql's arguments, which every user of the machine can read."""
    settings, environment = conninfo_to_dict(db.url), dict(os.environ)
    if "password" in settings:
        environment["PGPASSWORD"] = str(settings["password"])
    for option in pq.Conninfo.get_defaults():
        if option.dispchar == b"*" or option.keyword.startswith(b"scram_"):
            settings.pop(option.keyword.decode(), None)
    if path:
        escaped = re.sub(r"[\s\\]", r"\\\g<0>", path)
        settings["options"] = f"{db.connection.info.options} -c search_path={escaped}"
    program = _psql()
    db.close()
    os.execve(program, ["psql", "--dbname", make_conninfo("", **settings)], environment)


def _psql() -> str:
    from incdb.postgres.cluster import binaries

    try:
        return shutil.which("psql") or str(binaries() / "psql")
    except Error:
        raise Error(
            'psql is not installed. Install it, or give the query: `incdb sql "SELECT ..."`.'
        ) from None
