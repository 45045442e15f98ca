"""Takes the model's views and functions from under what users have built on them, for an upgrade.

A user's view gets an empty query meanwhile, so it stays the same object, and what rests on it is untouched.
A materialized view or a function cannot be emptied like that, and is dropped and created again. Nothing is
dropped with CASCADE, so PostgreSQL names any other kind of dependent, and the upgrade rolls back.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

import psycopg
from psycopg import errors

from incdb.admin.grants_and_comments import GrantsAndComments
from incdb.errors import Error
from incdb.postgres import rights
from incdb.postgres.database import Database, describe

Key = tuple[int, int]

RECREATED = ("materialized view", "function", "procedure")


def key(found: Any) -> Key:
    return found.catalog, found.oid


def on(db: Database, objects: list[Any]) -> list[Any]:
    """A row for each object that uses one of these directly. Its last two fields are that one's key."""
    catalogs, oids = [found.catalog for found in objects], [found.oid for found in objects]
    return db.run("admin/dependents.on", catalogs, oids).fetchall()


class Affected(NamedTuple):
    dropped: list[Any]
    """The model's scripted objects and some of the users', each after all that it uses."""
    views: list[Any]
    """The users' views that have to be emptied."""

    @property
    def relations(self) -> list[int]:
        """Their OIDs, from the outside in, which is how a query locks them."""
        return [found.oid for found in (*self.views, *reversed(self.dropped)) if found.kind.endswith("view")]


@contextmanager
def dropping(db: Database, scripted: list[Any], affected: Affected) -> Iterator[None]:
    """Inside, the `scripted` objects are gone, and their successors are to be installed."""
    dropped, views = affected
    ours = set(map(key, scripted))
    theirs = [found for found in dropped if key(found) not in ours]
    plans = {key(found): _plan(db, found) for found in (*views, *theirs)}
    given = {key(found): GrantsAndComments.read(db, found) for found in theirs}

    for found in views:
        with _carrying(found):
            db.execute(plans[key(found)].empty)
    for found in reversed(dropped):
        with _carrying(found):
            db.execute(f"DROP {found.kind} {found.identity}")
    yield
    for found in (*theirs, *views):
        with _carrying(found):
            db.execute(plans[key(found)].restore)
            if key(found) in given:
                given[key(found)].put_on(db, found)
    for found in sorted(theirs, key=key):
        if (plan := plans[key(found)]).fill:
            logging.getLogger("incdb").info("Refreshing the materialized view %s.", found.identity)
            # The model shows each session's role only what that role may see.
            with _carrying(found), rights.acting_as(db, plan.owner):
                db.execute(plan.fill)


def find(db: Database, scripted: list[Any], tables: list[Any]) -> Affected:
    """What stands in the way of dropping the `scripted` objects, and of migrating the `tables`."""
    dropped = {key(found): found for found in scripted}
    views: dict[Key, Any] = {}
    uses: defaultdict[Key, set[Key]] = defaultdict(set, {each: set() for each in dropped})
    unexplored = [*scripted, *tables]
    while unexplored:
        users, unexplored = on(db, unexplored), []
        for user in users:
            uses[key(user)].add((user.used_catalog, user.used_oid))
            if key(user) in dropped:
                continue
            if user.kind == "view":
                views[key(user)] = user
            elif user.kind in RECREATED:
                dropped[key(user)] = user
                unexplored.append(user)
    try:
        order = list(TopologicalSorter(uses).static_order())
    except CycleError as error:
        names = sorted({dropped[each].identity for each in error.args[1] if each in dropped})
        raise _obstacle(" and ".join(names), "they use each other.") from None
    return Affected([dropped[each] for each in order if each in dropped], list(views.values()))


def _plan(db: Database, found: Any) -> Any:
    """The statements that empty, restore and fill a user's object."""
    label = {"view": "view", "materialized view": "materialized_view"}.get(found.kind, "function")
    [plan] = db.run(f"admin/dependents.{label}", found.oid)
    if found.kind != "view" and (parts := db.run("admin/dependents.lost_parts", *key(found)).fetchall()):
        raise _obstacle(parts[0].description, "it would be dropped with what it belongs to.")
    return plan


@contextmanager
def _carrying(found: Any) -> Iterator[None]:
    name = f"the {found.kind} {found.identity}"
    try:
        yield
    except (errors.LockNotAvailable, errors.DeadlockDetected, errors.DependentObjectsStillExist):
        raise
    except errors.InsufficientPrivilege as error:
        raise Error(
            f"The upgrade changed nothing, since this role may not replace {name}: {describe(error)} Upgrade"
            " as a role that has the rights of its owner as well as the model's, such as a superuser."
        ) from None
    except psycopg.Error as error:
        raise _obstacle(name, describe(error)) from None


def _obstacle(name: str, reason: str) -> Error:
    return Error(
        f"The upgrade changed nothing, since it cannot carry over {name}: {reason} Drop or change that, and"
        " run `incdb upgrade` again."
    )
