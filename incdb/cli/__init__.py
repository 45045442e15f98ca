"""The command line: parses, opens the model, runs one command, and turns every ending into an exit code."""

import argparse
import gc
import io
import logging
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

import psycopg

from incdb.cli import (
    admin,
    compare,
    demo,
    lifecycle,
    lists,
    load,
    offers,
    operations,
    questions,
    report,
    serve,
    sql,
    views,
)
from incdb.cli.output import printable
from incdb.errors import Error, NoModel, UsageError
from incdb.model import connect
from incdb.postgres.database import describe

COMMAND_MODULES = (
    *(demo, load, lifecycle, operations, admin),
    *(lists, questions, offers, compare, views, report, serve, sql),
)

FAILED, WRONG_USAGE, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141
PASSWORD = re.compile(r"(://[^:/@\s]*:)\S*(?=@)|(password\s*=\s*)(?:\\?'.*'|[^&\s]+)", re.IGNORECASE)


def script() -> NoReturn:
    """The `incdb` command."""
    # One thread imports Numba while another reads from the server, and needs the GIL after each packet.
    sys.setswitchinterval(0.0002)
    gc.set_threshold(100_000)  # Imports and rows make many objects, and next to no garbage.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start a thread a core, for nothing.
    code = main()
    gc.freeze()  # Collecting the imported libraries on the way out would take longer than a small refresh.
    raise SystemExit(code)


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with _notices_on_stderr():
            code = _run(argv)
        sys.stdout.flush()
        return code
    except BrokenPipeError:
        # The reader has had enough. Python flushes once more at exit, and must find something open.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except KeyboardInterrupt:
        _tell("Interrupted.")
        return INTERRUPTED
    except Exception as error:
        sentence = _explain(error)
        if sentence is None and os.environ.get("INCDB_DEBUG"):
            raise
        _tell(
            sentence
            or f"incdb has a fault: {type(error).__name__}: {error}. Run it with INCDB_DEBUG=1 to see where."
        )
        return WRONG_USAGE if isinstance(error, UsageError) else FAILED


def parser() -> argparse.ArgumentParser:
    top = _Parser(
        prog="incdb",
        description="Exact frequent itemsets and association rules, kept up to date inside PostgreSQL.",
        epilog="Start with `incdb demo`. `incdb COMMAND --help` explains a command.",
    )
    top.add_argument("--version", action="store_true", help="print incdb's version")
    top.set_defaults(run=None, run_alone=None, creates_server=False)
    commands = top.add_subparsers(title="commands", metavar="COMMAND")
    for module in COMMAND_MODULES:
        module.register(commands)
    return top


class _Parser(argparse.ArgumentParser):
    """Every command and subcommand is one of these, so --db and --model may stand anywhere."""

    def __init__(self, **settings: object) -> None:
        # Without abbreviations, a new option cannot break a user's script.
        super().__init__(**{**settings, "allow_abbrev": False})  # type: ignore[arg-type]
        # SUPPRESS keeps a command's parser from overwriting what came before the command.
        where = self.add_argument_group("which model", argument_default=argparse.SUPPRESS)
        where.add_argument(
            "--db", metavar="URL", help="the database (default: INCDB_URL, else the private server)"
        )
        where.add_argument("--model", metavar="SCHEMA", help="the model (default: INCDB_MODEL, else incdb)")

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message[:1].upper()}{message[1:].rstrip('.')}. See `{self.prog} --help`.")


def _run(argv: Sequence[str] | None) -> int:
    top = parser()
    try:
        args = top.parse_args(argv, argparse.Namespace(db=None, model=None))
    except SystemExit:  # after --help
        return 0
    if args.version:
        from importlib.metadata import version

        print("incdb", version("incdb"))
        return 0
    if "" in (args.db, args.model):
        # Most likely an unset shell variable. Falling back would aim the command at another model.
        raise UsageError(
            f"--{'db' if args.db == '' else 'model'} is empty. Give it a value, or leave it out."
        )
    if args.run_alone:
        return args.run_alone(args) or 0
    if not args.run:
        top.print_help(sys.stderr)
        return WRONG_USAGE
    url = args.db or os.environ.get("INCDB_URL")
    if not url and args.creates_server:
        from incdb.postgres import server

        url = server.url(create=True)
    with connect(url, args.model) as model:
        try:
            return args.run(model, args) or 0
        except NoModel as error:
            others = ", ".join(repr(row.name) for row in model.db.run("cli/console.models"))
            raise NoModel(f"{error} The database has {others}." if others else str(error)) from None


def _explain(error: Exception) -> str | None:
    """The sentence for a failure that is not incdb's own fault."""
    match error:
        case Error():
            return str(error)
        case psycopg.Error():
            return describe(error)
        case OSError(filename=None):
            return f"{error.strerror or error}."
        case OSError():
            return f"{error.filename}: {error.strerror}."
        case UnicodeEncodeError():
            return f"{error.object[error.start : error.end]!a} is not valid text. Type it in UTF-8."
        case MemoryError():
            return (
                "The machine ran out of memory. Store less with `incdb set --min-count N`, or ask for less."
            )
    return None


def _tell(message: str) -> None:
    hidden = PASSWORD.sub(lambda match: f"{match[1] or match[2]}***", message)
    print(*map(printable, hidden.split("\n")), sep="\n", file=sys.stderr)


@contextmanager
def _notices_on_stderr() -> Iterator[None]:
    class Notices(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            _tell(record.getMessage())

    log, handler = logging.getLogger("incdb"), Notices()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
