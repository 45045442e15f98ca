"""A model's sizes, floor, backlog and health. Asking for them takes no turn and writes nothing."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from psycopg import DataError, errors, sql

from incdb.capture.definition import Definition, invocation
from incdb.capture.health import health
from incdb.capture.read import contents
from incdb.capture.read.source_lock import locked_for_a_look, plan_freely
from incdb.capture.read.watchdog import GaveWay
from incdb.errors import UsageError
from incdb.postgres.database import Database, compose
from incdb.refresh import failure


@dataclass
class Level:
    """The categories of one column of --categories."""

    name: str
    baskets: int
    categories: int
    min_count: int


@dataclass
class Status:
    """The row of the view `status`, and what the catalogs add to it."""

    model: str
    baskets: int
    items: int
    itemsets: int
    min_count: int
    min_support: float | None
    pending: int
    knowledge_date: datetime | None
    lag: timedelta
    """The age of the oldest change not yet folded in."""
    floor: Literal["auto", "min_count", "min_support"]
    keep: Literal["all", "closed"]
    max_length: int | None
    left_out: int
    """Baskets larger than --max-basket-size."""
    disk_bytes: int
    floors: dict[int, int]
    """By the itemsets' length. The last holds for all greater lengths."""
    levels: list[Level]
    health: Literal["ok", "stale", "broken", "unknown"] = "unknown"
    """To a role that may only read the model, it is unknown from a change in the catalogs until the next
    refresh. Such a role is told nothing of the source, and only a general reason or problem."""
    source: str | None = None
    definition: str | None = None
    """The command line that attaches this source with these source options."""
    slow_tables: list[str] = field(default_factory=list)
    reason: str | None = None
    """If stale, why the next refresh will compare the whole source."""
    problem: str | None = None
    """If broken, why refreshes fail and what to do about it."""
    warnings: list[str] = field(default_factory=list)


def status(db: Database) -> Status:
    with db.model():
        row = db.run("admin/status.read", db.schema).fetchall()[0]._asdict()
        may_see_source, since_refresh = row.pop("may_see_source"), row.pop("since_refresh")
        floors = dict(db.execute("SELECT length, min_count FROM floors ORDER BY length").fetchall())
        levels = db.execute(
            "SELECT name, baskets, items, min_count FROM levels WHERE level > 0 ORDER BY level"
        )
        found = Status(db.schema, **row, floors=floors, levels=[Level(*level) for level in levels])
        all_logged = _add_workers_health(db, found) if may_see_source else _add_readers_health(db, found)
    if not all_logged:
        # A change that fired no trigger has no time, and may be as old as the knowledge date.
        found.lag = max(found.lag, since_refresh)
    return found


def _add_readers_health(db: Database, found: Status) -> bool:
    """Returns whether every change that the model lacks is in the log."""
    [(found.health, all_logged)] = db.execute("SELECT * FROM _health()")
    ask = f"`{invocation(db)} status` tells its owner or a worker why"
    if found.health == "broken":
        found.problem = f"The model is broken, and its answers may be out of date. {ask}."
    elif found.health == "stale":
        found.reason = ask
    return bool(all_logged)


def _add_workers_health(db: Database, found: Status) -> bool:
    seen, definition = health(db), Definition.read(db)
    found.source, found.slow_tables, found.warnings = str(definition.source), seen.slow_tables, seen.warnings
    found.definition = f"{invocation(db)} {definition.command()}"
    found.reason, found.problem = seen.reason, seen.problem or failure.last(db)
    found.health = "broken" if found.problem else "stale" if found.reason else "ok"
    if not found.problem and (warning := empty_window(db, definition)):
        found.warnings.append(warning)
    return seen.all_logged and not found.problem


def empty_window(db: Database, definition: Definition) -> str | None:
    """A warning, if every sale is older than the window. Call it in a transaction on the model."""
    is_empty = "SELECT baskets = 0 AND knowledge_date IS NOT NULL FROM settings"
    if not (definition.window and definition.time and db.value(is_empty)):
        return None
    query = compose(
        "admin/status.newest_sale",
        time=sql.Identifier(definition.time),
        lines=contents.lines(definition, as_typed=False),
        window=definition.window,
    )
    try:
        with locked_for_a_look(db, definition):
            plan_freely(db)
            found = db.execute(query).fetchone()
    except (errors.LockNotAvailable, errors.InsufficientPrivilege, GaveWay):
        return None
    return found and (
        f"The window of {definition.window} holds no sale: the newest is from {found.newest}. Widen it with"
        f" `{invocation(db)} set --window`, or remove it with `--window none`."
    )


def parse_lag(db: Database, text: str) -> timedelta:
    """An interval as PostgreSQL reads it: `5min`, `1 hour`, or a number of seconds."""
    with db.transaction():
        try:
            lag = timedelta(seconds=db.value("SELECT extract(epoch FROM $1::text::interval)::float8", text))
            if lag >= timedelta(0):
                return lag
        except (DataError, OverflowError):
            pass
        raise UsageError(f"--max-lag is a length of time, such as 30s, 5min or '1 hour'; not {text!r}.")
