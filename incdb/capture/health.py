"""What `status`, `verify` and `grant` need to know of the source. Nothing here writes."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

from psycopg import errors, sql

from incdb.capture.catalog.fingerprint import MISSED, Fingerprint
from incdb.capture.catalog.tables import Tree, categories_tree
from incdb.capture.definition import Definition, Name, Unfollowable, invocation, publications
from incdb.capture.inspection import inspect_source
from incdb.capture.inspection.reading import HiddenRows
from incdb.capture.read import contents, slices
from incdb.capture.read.source_lock import SourceLock, locked_for_a_look, plan_freely, reading
from incdb.capture.read.watchdog import GaveWay
from incdb.capture.repair import advice, explaining, lost_time_zone, missing
from incdb.capture.triggers import missed
from incdb.errors import Error
from incdb.postgres.database import Database

T = TypeVar("T")


@dataclass
class Health:
    slow_tables: list[str]
    """Those in which any change has the whole source compared."""
    warnings: list[str]
    """Sentences on what is amiss, though the model is exact."""
    problem: str | None
    """Why refreshes fail, and what to do about it."""
    reason: str | None
    """Why the next refresh will compare the whole source."""
    all_logged: bool = True
    """Every change that the model lacks is in the log."""
    unsurveyed: bool = False
    """The catalogs have changed in a way that may add to the log."""


def health(db: Database, *, is_locked: bool = False) -> Health:
    """Call it in a transaction on the model. It touches the source only if the catalogs have changed."""
    definition, latest = Definition.read(db), Fingerprint.read(db)
    logged = db.value("SELECT min(cause) FROM change WHERE changed_at > '-infinity'")
    found = Health([], list(_warnings(db)), lost_time_zone(db, definition), logged)
    if not (found.problem or (latest and latest.is_current(db))):
        try:
            with db.savepoint(keep=False) if is_locked else locked_for_a_look(db, definition):
                now = inspect_source(db, definition).reader.fingerprint
            found.reason = (now.change_since(latest) if latest else "this is the first build") or logged
            found.unsurveyed = not latest or not set(now.partitions) <= set(latest.partitions)
            latest = replace(now, missed=latest.missed if latest else 0)
        except (errors.UndefinedTable, errors.InvalidSchemaName):
            gone = missing(db, definition)
            found.problem, found.unsurveyed = advice(db, definition, gone) if gone else None, True
        except Unfollowable as error:
            found.problem = advice(db, definition, error)
        except HiddenRows as error:
            found.problem = str(error)
        except (errors.LockNotAvailable, errors.InsufficientPrivilege, GaveWay):
            found.unsurveyed = True
    if latest:
        if not (found.reason or found.problem or found.unsurveyed) and missed.count(db) != latest.missed:
            found.reason = MISSED
        found.slow_tables = latest.slow_tables
        found.warnings += _index_warnings(db, latest)
    found.all_logged = not (found.problem or found.unsurveyed) and found.reason == logged
    return found


def _index_warnings(db: Database, fingerprint: Fingerprint) -> Iterator[str]:
    for index in fingerprint.missing_indexes:
        yield f"Every refresh reads the whole source, for want of an index. Create one on {index}."
    for index in fingerprint.risky_indexes:
        remedy = f"`{invocation(db)} upgrade` replaces it."
        yield f"The index {index} would refuse a sale with a very long key. {remedy}"


def _warnings(db: Database) -> Iterator[str]:
    if warning := missed.warning(db):
        yield warning
    for name in publications(db):
        yield (
            f"The publication {name} takes in the model's tables, which halts its subscribers."
            " Publish the shop's tables by name."
        )


def readable(db: Database, definition: Definition) -> list[Name]:
    """The shop's relations that a worker must be allowed to SELECT. Call it in a transaction on the model."""
    trees = Tree(db, definition), categories_tree(db, definition)
    return sorted({name for tree in trees if tree for name in tree.readable})


@dataclass
class Snapshot:
    """The source and the model at one moment. Both queries give the fields of `changes.Take`, by name."""

    health: Health
    baskets: sql.Composed
    """Every basket of the source, in the window of the knowledge date."""
    pending: sql.Composed
    """The baskets whose keys are in the log."""


@contextmanager
def compared(db: Database, compare: Callable[[Snapshot], T]) -> Iterator[tuple[Health, T]]:
    """A transaction that starts with `compare` done and the source free again. Refreshes go on beside it.

    `compare` runs while the source is locked, and is called again if it had to give way.
    """
    with db.model():
        definition = Definition.read(db)

    def read(lock: SourceLock) -> tuple[Health, T]:
        definition.confirm(db)
        found = health(db, is_locked=True)
        if found.problem:
            raise Error(found.problem)
        unknown = () if db.value("SELECT _knows_returns()") else contents.RETURNS
        whole = replace(inspect_source(db, definition).reader, as_arrays=True, unknown=unknown)
        with slices.where_needed(lock, whole) as reader:
            plan_freely(db, nested_loops=False)
            moment = sql.SQL("(SELECT knowledge_date FROM model)")
            return found, compare(Snapshot(found, reader.all_baskets(moment), reader.scanned_baskets(moment)))

    def begin(opening: str) -> AbstractContextManager[None]:
        return db.model(f"{db.patience}; {opening}")

    with ExitStack() as stack:
        with explaining(db, definition):
            result = stack.enter_context(reading(db, definition, begin, read))
        yield result
