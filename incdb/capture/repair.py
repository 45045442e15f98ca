"""After a change in the catalogs: put the triggers right, and log what they may have missed."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from psycopg import errors, sql

from incdb.capture import categories, holds, indexes, locks, missed, triggers
from incdb.capture.catalog.fingerprint import MISSED, Fingerprint
from incdb.capture.catalog.tables import Relation
from incdb.capture.definition import Definition, Unfollowable, invocation
from incdb.capture.survey import Survey, survey
from incdb.errors import Error, NoModel
from incdb.postgres.database import Database, commas, compose, describe

MAX_INSTALLS = 3
"""On one table, in one repair. Each try holds up its sales."""


def renew(db: Database, definition: Definition) -> None:
    """For `upgrade`: give the triggers this version's functions, and replace an index that could fail a sale.

    The old functions have logged all that they should, so this has no part of the source read again.
    """

    def rewrite() -> None:
        # The model's zone may have left the server, which the old functions did not survive.
        with holds.holding(db, replace(definition, time_zone=triggers.BUILT_IN_ZONE), db.turn) as hold:
            definition.confirm(db)
            found, earlier = survey(db, definition), Fingerprint.read(db)
            hold.release()
            if earlier and not found.fingerprint.change_since(earlier):
                for table in found.watched:
                    if not triggers.are_sound(db, definition, table, found.installed):
                        triggers.write_function(db, definition, table)

    with explaining(db, definition):
        locks.patiently("the source's tables", rewrite)
    found = repair(db, definition)
    for table, shape in found.unindexed:
        if found.fingerprint.risky_indexes:
            indexes.create(db, table, shape)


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
    except Error as error:
        if isinstance(error.__cause__, errors.InvalidParameterValue):
            with db.model():
                if problem := lost_time_zone(db, definition):
                    raise Unfollowable(problem) from None
        raise


def lost_time_zone(db: Database, definition: Definition) -> str | None:
    if db.execute("SELECT WHERE _knows_time_zone($1)", [definition.time_zone]).rowcount:
        return None
    return (
        f"The server no longer knows the model's time zone, {definition.time_zone}. Sales go on, and stay in"
        f" the log. Install that zone again, or give its new name with `{invocation(db)} set --time-zone`."
    )


def vanished(definition: Definition) -> Unfollowable:
    names = " or ".join(map(str, definition.relations))
    return Unfollowable(f"{names} no longer exists: it was renamed or dropped.")


def advice(db: Database, definition: Definition, error: Unfollowable) -> str:
    incdb = invocation(db)
    return (
        f"The model cannot follow its source. {error} Undo the change, or give the option its new column or"
        f" table with `{incdb} set`. For another source, basket or item, run `{incdb} detach` and attach"
        f" again. It was attached with `{incdb} {definition.command()}`."
    )


def _step(db: Database, definition: Definition, installs: Counter[str]) -> Survey | None:
    with holds.holding(db, definition, db.turn) as hold:
        definition.confirm(db)
        found, earlier = survey(db, definition), Fingerprint.read(db)
        unsound = [
            table for table in found.watched if not triggers.are_sound(db, definition, table, found.installed)
        ]
        strays = triggers.strays(db, found.watched, found.installed)
        can_count = missed.can_count(db)
        if can_count and not (unsound or strays):
            _record(db, definition, found, earlier)
            return found
        hold.release()
        try:
            if not can_count:
                missed.restore(db)
            elif strays:
                # Before the installs, since one may have the name that a partition is about to inherit.
                triggers.remove(db, strays)
            else:
                triggers.install(db, definition, unsound[0])
                count_install(unsound[0], installs)
        except errors.InsufficientPrivilege as error:
            reason = earlier and found.fingerprint.change_since(earlier)
            raise Error(
                f"The model's triggers need repair{f', since {reason}' if reason else ''}, and this role may"
                f" not do it: {describe(error)} Run `{invocation(db)} refresh` once as the owner of the model"
                " and of the source's tables."
            ) from None
    return None


def count_install(table: Relation, installs: Counter[str]) -> None:
    installs[triggers.function(table)] += 1
    if installs[triggers.function(table)] > MAX_INSTALLS:
        raise locks.Blocked(
            f"Something keeps disabling or replacing the model's triggers on {table.name}. Run"
            " `incdb refresh` when that has stopped."
        )


def _record(db: Database, definition: Definition, found: Survey, earlier: Fingerprint | None) -> None:
    """The source stays held, and so the settings pinned, until the commit."""
    found.fingerprint.missed = missed.settle(db)
    if earlier:
        _log_what_was_missed(db, found, earlier)
    found.fingerprint.write(db, definition)


def _log_what_was_missed(db: Database, found: Survey, earlier: Fingerprint) -> None:
    now = found.fingerprint
    reason, recount = now.change_since(earlier), earlier.category_facts != now.category_facts
    if earlier.missed != now.missed:
        reason = reason or MISSED
        if warning := missed.warning(db):
            logging.getLogger("incdb").warning("%s", warning)
    if reason or recount:
        triggers.recompile(db, found.watched)
    if recount:
        categories.ask_for_whole(db)
    if reason:
        db.run("capture/log.log_cause", reason)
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
