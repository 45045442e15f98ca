"""A model's sizes, floor, backlog and health. Asking for them takes no turn and writes nothing."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from psycopg import DataError, errors, sql

from incdb.capture import contents, holds
from incdb.capture.definition import Definition, invocation
from incdb.capture.guard import GaveWay
from incdb.capture.health import health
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
    """Unknown to a role that may only read the model, and then the fields below are empty."""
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
        floors = dict(db.run("admin/status.floors").fetchall())
        levels = [Level(*level) for level in db.run("admin/status.levels")]
        found = Status(db.schema, **row, floors=floors, levels=levels)
        if not may_see_source:
            return found
        seen, definition = health(db), Definition.read(db)
        found.definition = f"{invocation(db)} {definition.command()}"
        seen.problem = seen.problem or failure.last(db)
        if not seen.problem and (warning := empty_window(db, definition)):
            seen.warnings.append(warning)
        logged_cause = db.run("capture/log.cause").fetchall()[0].cause
    found.source, found.slow_tables, found.warnings = seen.source, seen.slow_tables, seen.warnings
    found.reason, found.problem = seen.reason, seen.problem
    found.health = "broken" if seen.problem else "stale" if seen.reason else "ok"
    if seen.problem or seen.unsurveyed or seen.reason != logged_cause:
        # A change that fired no trigger has no time, and may be as old as the knowledge date.
        found.lag = max(found.lag, since_refresh)
    return found


def empty_window(db: Database, definition: Definition) -> str | None:
    """A warning, if every sale is older than the window. Call it in a transaction on the model."""
    if not (definition.window and definition.time and db.run("admin/status.has_empty_window").rowcount):
        return None
    query = compose(
        "admin/status.newest_sale",
        time=sql.Identifier(definition.time),
        lines=contents.lines(definition, as_typed=False),
        window=definition.window,
    )
    try:
        with holds.looking(db, definition):
            db.run("capture/log.plan_freely")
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
            lag = timedelta(seconds=db.run("admin/status.seconds", text).fetchall()[0].seconds)
            if lag >= timedelta(0):
                return lag
        except (DataError, OverflowError):
            pass
        raise UsageError(f"--max-lag is a length of time, such as 30s, 5min or '1 hour'; not {text!r}.")
