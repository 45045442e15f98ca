"""After a change in the catalogs: put the triggers right, and log what they may have missed."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from psycopg import errors, sql

from incdb.capture import categories, indexes, locks
from incdb.capture.catalog.fingerprint import MISSED, Fingerprint
from incdb.capture.catalog.tables import Relation, vanished
from incdb.capture.definition import Definition, Unfollowable, invocation
from incdb.capture.inspection import Inspection, inspect_source
from incdb.capture.read.source_lock import Begin, SourceLock, locked, reading
from incdb.capture.triggers import missed, pairs
from incdb.errors import Error, NoModel
from incdb.postgres.database import Database, commas, compose, describe, fill

MAX_INSTALLS = 3
"""On one table, in one repair. Each try holds up its sales."""
LOG_CAUSE = "INSERT INTO change (changed_at, action, cause) VALUES (clock_timestamp(), 'alter', $1)"


def repair(db: Database, definition: Definition) -> Inspection:
    with explaining(db, definition):
        return reconcile(db, definition, partial(_turn, db, definition), partial(_record, db))


def reconcile(
    db: Database, definition: Definition, begin: Begin, finish: Callable[[Inspection], object]
) -> Inspection:
    """Give the tables the triggers that the definition needs, and no others.

    Each table that needs work takes a transaction. A last one finds all sound, and calls `finish` while the
    source is locked.
    """
    installs: Counter[str] = Counter()

    def step() -> Inspection | None:
        with locked(db, definition, begin) as lock:
            found = inspect_source(db, definition)
            if not (mend := _next_repair(db, found, installs)):
                finish(found)
                return found
            lock.release()
            earlier = Fingerprint.read(db)
            try:
                mend()
            except errors.InsufficientPrivilege as error:
                reason = earlier and found.reader.fingerprint.change_since(earlier)
                raise Error(
                    f"The model's triggers need repair{f', since {reason}' if reason else ''}, and this role"
                    f" may not do it: {describe(error)} Run `{invocation(db)} refresh` once as the owner"
                    " of the model and of the source's tables."
                ) from None
        return None

    while not (found := locks.patiently("the source's tables", step, db.limits)):
        pass
    return found


def _next_repair(db: Database, found: Inspection, installs: Counter[str]) -> Callable[[], None] | None:
    def install(pair: pairs.Pair) -> None:
        pair.install()
        installs[pair.function] += 1
        if installs[pair.function] > MAX_INSTALLS:
            raise locks.Blocked(
                f"Something keeps disabling or replacing the model's triggers on {pair.table.name}. Run"
                " `incdb refresh` when that has stopped."
            )

    if not missed.can_count(db):
        return partial(missed.restore, db)
    # Before the installs, since a stray may have the name that a partition is about to inherit.
    if strays := pairs.strays(found.triggers, found.installed):
        return partial(pairs.remove, db, strays)
    return partial(install, found.unsound[0]) if found.unsound else None


def renew(db: Database, definition: Definition) -> None:
    """For `upgrade`: give the triggers this version's functions, and replace an index that could fail a sale.

    The old functions have logged all that they should, so this has no part of the source read again.
    """

    def outdated(_: SourceLock) -> list[pairs.Pair]:
        found, earlier = inspect_source(db, definition), Fingerprint.read(db)
        bodies, unsound = {row.body for row in found.installed}, found.unsound
        reworded = [pair for pair in found.triggers if pair not in unsound and pair.body not in bodies]
        return reworded + (unsound if earlier and not found.reader.fingerprint.change_since(earlier) else [])

    # The model's zone may have left the server, and the old functions then fail every sale.
    zoneless = replace(definition, time_zone=pairs.BUILT_IN_ZONE)
    with (
        explaining(db, definition),
        reading(db, zoneless, partial(_turn, db, definition), outdated) as unsound,
    ):
        for pair in unsound:
            pair.write_function()
    found = repair(db, definition)
    for table, shape in found.unindexed:
        if found.reader.fingerprint.risky_indexes:
            indexes.create(db, table, shape)


@contextmanager
def _turn(db: Database, definition: Definition, opening: str) -> Iterator[None]:
    with db.turn(opening):
        definition.confirm(db)
        yield


@contextmanager
def explaining(db: Database, definition: Definition) -> Iterator[None]:
    """Turn a source that can no longer be followed into advice."""
    try:
        try:
            yield
        except NoModel:
            # The lock on a missing source fails as the lock on a missing model does.
            with db.model():
                back_again = locks.Blocked("A migration took the source away for a moment. Run this again.")
                raise missing(db, definition) or back_again from None
    except Unfollowable as error:
        raise Unfollowable(advice(db, definition, error)) from error
    except Error as error:
        if isinstance(error.__cause__, errors.InvalidParameterValue):
            with db.model():
                if problem := lost_time_zone(db, definition):
                    raise Unfollowable(problem) from None
        raise


def lost_time_zone(db: Database, definition: Definition) -> str | None:
    if db.value("SELECT _knows_time_zone($1)", definition.time_zone):
        return None
    return (
        f"The server no longer knows the model's time zone, {definition.time_zone}. Sales go on, and stay in"
        f" the log. Install that zone again, or give its new name with `{invocation(db)} set --time-zone`."
    )


def missing(db: Database, definition: Definition) -> Unfollowable | None:
    return next((vanished(table) for table in definition.relations if not table.column_names(db)), None)


def advice(db: Database, definition: Definition, error: Unfollowable) -> str:
    incdb = invocation(db)
    return (
        f"The model cannot follow its source. {error} Undo the change, or give the source or the option anew"
        f" with `{incdb} set`. The model's definition is `{incdb} {definition.command()}`."
    )


def _record(db: Database, found: Inspection) -> None:
    """The source stays locked, and so the settings pinned, until the commit."""
    found.reader.fingerprint.missed = missed.settle(db)
    if earlier := Fingerprint.read(db):
        _log_what_was_missed(db, found, earlier)
    found.reader.fingerprint.write(db)


def _log_what_was_missed(db: Database, found: Inspection, earlier: Fingerprint) -> None:
    now = found.reader.fingerprint
    reason, recount = now.change_since(earlier), earlier.category_facts != now.category_facts
    if earlier.missed != now.missed:
        reason = reason or MISSED
        if warning := missed.warning(db):
            logging.getLogger("incdb").warning("%s", warning)
    if reason or recount:
        pairs.recompile(db, found.installed)
    if recount:
        categories.ask_for_whole(db)
    if reason:
        db.execute(LOG_CAUSE, [reason])
        return
    known = set(earlier.partitions)
    for table in found.tables:
        for leaf in table.leaves:
            if leaf is not table and leaf.row.oid not in known:
                _log_partition(db, table, leaf)


def _log_partition(db: Database, table: Relation, partition: Relation) -> None:
    """The rows that a table held when it became a partition have fired no trigger."""
    row = db.run("capture/log.partition", partition.row.oid, table.row.oid).fetchall()[0]
    if row.empty:
        return
    if not (table.key and row.readable):
        db.execute(LOG_CAUSE, [f"the partition {partition.name} was attached"])
        return
    columns = [sql.Identifier(name) for name in table.key]
    db.execute(
        compose(
            "capture/log.log_partition",
            texts=commas(fill('concat({}) COLLATE "C"', column) for column in columns),
            columns=commas(columns),
            table=table.name.sql,
            partition=partition.row.oid,
            bounds=sql.SQL(row.bounds),
        )
    )
