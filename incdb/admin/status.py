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
from incdb.capture.source import lookups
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
    """The row of the view `status`, and what the catalogs add to it.

    A storefront gets only the health, the knowledge date and the lag.
    """

    model: str
    baskets: int | None = None
    items: int | None = None
    itemsets: int | None = None
    min_count: int | None = None
    min_support: float | None = None
    pending: int | None = None
    knowledge_date: datetime | None = None
    lag: timedelta = timedelta(0)
    """The age of the oldest change not yet folded in."""
    floor: Literal["auto", "min_count", "min_support"] | None = None
    keep: Literal["all", "closed"] | None = None
    max_length: int | None = None
    left_out: int | None = None
    """Baskets larger than --max-basket-size."""
    disk_bytes: int | None = None
    floors: dict[int, int] = field(default_factory=dict)
    """By the itemsets' length. The last holds for all greater lengths."""
    levels: list[Level] = field(default_factory=list)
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
        [may] = db.run("admin/status.rights")
        found = _sizes(db) if may.see_counts else Status(db.schema)
        (_add_workers_health if may.see_source else _add_readers_health)(db, found)
    return found


def _sizes(db: Database) -> Status:
    [row] = db.run("admin/status.read", db.schema)
    floors = dict(db.execute("SELECT length, min_count FROM floors ORDER BY length").fetchall())
    levels = db.execute("SELECT name, baskets, items, min_count FROM levels WHERE level > 0 ORDER BY level")
    return Status(db.schema, **row._asdict(), floors=floors, levels=[Level(*level) for level in levels])


def _add_readers_health(db: Database, found: Status) -> None:
    [(found.health, found.knowledge_date, found.lag)] = db.execute("TABLE health")
    ask = f"`{invocation(db)} status` tells its owner or a worker why"
    if found.health == "broken":
        found.problem = f"The model is broken, and its answers may be out of date. {ask}."
    elif found.health == "stale":
        found.reason = ask


def _add_workers_health(db: Database, found: Status) -> None:
    seen, definition = health(db), Definition.read(db)
    found.source, found.slow_tables = definition.source.text, seen.slow_tables
    found.definition = f"{invocation(db)} {definition.command()}"
    found.reason, found.problem = seen.reason, seen.problem or failure.last(db)
    found.health = "broken" if found.problem else "stale" if found.reason else "ok"
    found.warnings = [*seen.warnings, *lookups.warnings(db, definition)]
    if not found.problem and (warning := empty_window(db, definition)):
        found.warnings.append(warning)
    if found.knowledge_date and (found.problem or not seen.all_logged):
        # A change that fired no trigger has no time, and may be as old as the knowledge date.
        found.lag = max(found.lag, db.value("SELECT clock_timestamp()") - found.knowledge_date)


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
