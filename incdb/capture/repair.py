"""After a change in the catalogs: put the triggers right, and log what they may have missed."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from psycopg import errors, sql

from incdb.capture import locks, triggers
from incdb.capture.catalog.fingerprint import Fingerprint
from incdb.capture.catalog.tables import Relation
from incdb.capture.definition import Definition, Name, Unfollowable, invocation
from incdb.capture.survey import Survey, survey
from incdb.errors import Error, NoModel
from incdb.postgres.database import Database, commas, compose, describe

MAX_INSTALLS = 3
"""On one table, in one mending. Each try holds up its tills."""


def repair(db: Database, definition: Definition) -> Survey:
    """Takes a transaction for each table that needs work, and a last one to record the survey."""
    step = partial(_step, db, definition, Counter())
    with explaining(db, definition):
        while not (found := locks.patiently("the source's tables", step)):
            pass
    return found


@contextmanager
def explaining(db: Database, definition: Definition) -> Iterator[None]:
    """Turn a source that can no longer be followed into the advice to attach again."""
    try:
        try:
            yield
        except NoModel:
            # The lock on a missing source fails as the lock on a missing model does.
            with db.model():
                raise vanished(definition) from None
    except Unfollowable as error:
        raise Unfollowable(advice(db, definition, error)) from error


def vanished(definition: Definition) -> Unfollowable:
    return Unfollowable(f"{definition.source} no longer exists: it was renamed or dropped.")


def advice(db: Database, definition: Definition, error: Unfollowable) -> str:
    incdb = invocation(db)
    return (
        f"The model cannot follow its source. {error} Undo the change, or run `{incdb} detach` and attach"
        f" again. It was attached with `{incdb} {definition.command()}`."
    )


def _step(db: Database, definition: Definition, installs: Counter[Name]) -> Survey | None:
    with ExitStack() as stack:
        locks.enter_turn(db, definition, stack)
        found, earlier = survey(db, definition), Fingerprint.read(db)
        unsound = [table for table in found.tables if not triggers.are_sound(db, table, found.installed)]
        strays = triggers.strays(db, found.tables, found.installed)
        if not (unsound or strays):
            _record(db, definition, found, earlier)
            return found
        locks.release_source(db)
        try:
            # Strays go first: one may have the name that a partition is about to inherit.
            if strays:
                triggers.remove(db, strays)
            else:
                triggers.install(db, definition, unsound[0])
                _count_install(unsound[0], installs)
        except errors.InsufficientPrivilege as error:
            reason = earlier and found.fingerprint.change_since(earlier)
            raise Error(
                f"The model's triggers need mending{f', since {reason}' if reason else ''}, and this role may"
                f" not do it: {describe(error)} Run `{invocation(db)} refresh` once as the owner of the model"
                " and of the source's tables."
            ) from None
    return None


def _count_install(table: Relation, installs: Counter[Name]) -> None:
    installs[table.name] += 1
    if installs[table.name] > MAX_INSTALLS:
        raise locks.Blocked(
            f"Something keeps disabling or replacing the model's triggers on {table.name}. Run"
            " `incdb refresh` when that has stopped."
        )


def _record(db: Database, definition: Definition, found: Survey, earlier: Fingerprint | None) -> None:
    """Stay in the savepoint, and so under the pinned settings, until the commit."""
    if earlier and (reason := found.fingerprint.change_since(earlier)):
        db.run("capture/log.log_cause", reason)
        if db.run("postgres/rights.owner", db.schema).fetchall()[0].is_us:
            for table in found.tables:
                triggers.recompile(db, table)
    elif earlier:
        known = set(earlier.partitions)
        for table in found.tables:
            for leaf in table.leaves:
                if leaf is not table and leaf.row.oid not in known:
                    _log_partition(db, table, leaf)
    found.fingerprint.write(db, definition)


def _log_partition(db: Database, table: Relation, partition: Relation) -> None:
    """The rows that a table held when it became a partition have fired no trigger."""
    row = db.run("capture/log.partition", partition.row.oid, table.row.oid).fetchall()[0]
    if row.empty:
        return
    if not (table.key and row.readable):
        db.run("capture/log.log_cause", f"the partition {partition.name} was attached")
        return
    columns = [sql.Identifier(name) for name in table.key]
    db.execute(
        compose(
            "capture/log.log_partition",
            texts=commas([sql.SQL('concat({}) COLLATE "C"').format(column) for column in columns]),
            columns=commas(columns),
            table=table.name.sql,
            partition=partition.row.oid,
            bounds=sql.SQL(row.bounds),
        )
    )
