"""What `status`, `verify` and `grant` need to know of the source. Nothing here writes."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from typing import TypeVar

from psycopg import errors, sql

from incdb.capture import category_triggers, holds, missed, names, slices
from incdb.capture.catalog.fingerprint import MISSED, Fingerprint
from incdb.capture.catalog.tables import Tree
from incdb.capture.definition import Definition, Name, Unfollowable, invocation, spell
from incdb.capture.guard import GaveWay
from incdb.capture.reading import Reader
from incdb.capture.repair import advice, explaining, lost_time_zone, vanished
from incdb.capture.survey import HiddenRows, survey
from incdb.errors import Error
from incdb.postgres.database import Database

T = TypeVar("T")


@dataclass
class Health:
    source: str
    slow_tables: list[str]
    """Those in which any change has the whole source compared."""
    warnings: list[str]
    """Sentences on what is amiss, though the model is exact."""
    problem: str | None = None
    """Why refreshes fail, and what to do about it."""
    reason: str | None = None
    """Why the next refresh will compare the whole source."""
    unsurveyed: bool = False
    """The catalogs have changed in a way that may add to the log."""


def health(db: Database, *, held: bool = False) -> Health:
    """Call it in a transaction on the model. It touches the source only if the catalogs have changed."""
    definition, latest = Definition.read(db), Fingerprint.read(db)
    found = Health(str(definition.source), [], list(_warnings(db, definition)))
    found.reason = db.run("capture/log.cause").fetchall()[0].cause
    found.problem = lost_time_zone(db, definition)
    if not found.problem and (not latest or latest.stamp != latest.current_stamp(db, definition)):
        hold = db.savepoint(keep=False) if held else holds.looking(db, definition)
        latest = _look_again(db, definition, latest, found, hold) or latest
    if latest:
        if not (found.reason or found.problem or found.unsurveyed) and missed.count(db) != latest.missed:
            found.reason = MISSED
        found.slow_tables = latest.slow_tables
        found.warnings += [
            f"Every refresh reads the whole source, for want of an index. Create one on {index}."
            for index in latest.missing_indexes
        ]
        found.warnings += [
            f"The index {index} would refuse a sale with a very long key. `{invocation(db)} upgrade`"
            " replaces it."
            for index in latest.risky_indexes
        ]
    return found


def _look_again(
    db: Database,
    definition: Definition,
    recorded: Fingerprint | None,
    found: Health,
    hold: AbstractContextManager[object],
) -> Fingerprint | None:
    now = None
    try:
        with hold:
            now = survey(db, definition).fingerprint
        now.missed = recorded.missed if recorded else 0
        found.reason = (now.change_since(recorded) if recorded else "this is the first build") or found.reason
        found.unsurveyed = not recorded or not set(now.partitions) <= set(recorded.partitions)
    except (errors.UndefinedTable, errors.InvalidSchemaName):
        found.problem = advice(db, definition, vanished(definition))
    except Unfollowable as error:
        found.problem = advice(db, definition, error)
    except HiddenRows as error:
        found.problem = str(error)
    except (errors.LockNotAvailable, errors.InsufficientPrivilege, GaveWay):
        found.unsurveyed = True
    return now


def _warnings(db: Database, definition: Definition) -> Iterator[str]:
    if definition.names and (fault := names.fault(db, definition.names)):
        yield (
            f"Items are shown by their codes, since {fault}. Undo that change, or run"
            f" `{invocation(db)} set --names`."
        )
    if warning := missed.warning(db):
        yield warning
    for row in db.run("capture/options.publications", db.schema):
        yield (
            f"The publication {spell(row.name)} takes in the model's tables, which halts its subscribers."
            " Publish the shop's tables by name."
        )


def readable(db: Database) -> list[Name]:
    """The shop's relations that a worker must be allowed to SELECT. Call it in a transaction on the model."""
    definition = Definition.read(db)
    trees = Tree(db, definition), category_triggers.tree(db, definition)
    return sorted({name for tree in trees if tree for name in tree.readable})


@dataclass
class Snapshot:
    """The source and the model at one moment. Both queries give the fields of `turn.Take`, by name."""

    health: Health
    baskets: sql.Composed
    """Every basket of the source, in the window of the knowledge date."""
    pending: sql.Composed
    """The baskets whose keys are in the log."""


@contextmanager
def compared(db: Database, compare: Callable[[Snapshot], T]) -> Iterator[tuple[Health, T]]:
    """A transaction that starts with `compare` done and the source free again. Refreshes go on beside it.

    `compare` runs while the source is held, and is called again if it had to give way.
    """
    with db.model():
        definition = Definition.read(db)

    def read(hold: holds.Hold) -> tuple[Health, T]:
        definition.confirm(db)
        found = health(db, held=True)
        if found.problem:
            raise Error(found.problem)
        now = survey(db, definition)
        whole = Reader(definition, now.fingerprint, now.key, as_arrays=True)
        with slices.where_needed(hold, whole) as reader:
            db.run("capture/log.plan_one_pass")
            moment = sql.SQL("(SELECT knowledge_date FROM model)")
            return found, compare(Snapshot(found, reader.all_baskets(moment), reader.scanned_baskets(moment)))

    def begin(opening: str) -> AbstractContextManager[None]:
        return db.model(f"{db.patience}; {opening}")

    with ExitStack() as stack:
        with explaining(db, definition):
            result = stack.enter_context(holds.reading(db, definition, begin, read))
        yield result
