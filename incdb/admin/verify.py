"""Checks a model in one snapshot, in two steps: its baskets against the source, its itemsets against those.

It takes no turn and writes nothing, so workers and sales go on beside it.
"""

import logging
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

from psycopg import DataError

from incdb.capture import categories, health
from incdb.capture.definition import Definition, invocation
from incdb.errors import Error
from incdb.postgres.database import Database, compose
from incdb.progress import progress
from incdb.store.state import State

MAX_DIFFERENCES = 100
ROW_CHECKS = (
    "basket_rows",
    "category_rows",
    "itemset_rows",
    "paired_rows",
    "single_items",
    "sizes",
)


def verify(db: Database) -> list[str]:
    """A sentence for each difference, up to `MAX_DIFFERENCES`."""
    with progress("Verifying"), health.compared(db, partial(_compare_baskets, db)) as (found, in_baskets):
        # With a change waiting that no logged key points to, a basket that differs need not be a fault.
        undecided = in_baskets and (found.reason or found.unsurveyed)
        differences = _first_few(chain([] if undecided else in_baskets, _check_store(db)))
        if undecided and not differences:
            raise Error(
                "The source cannot be compared with the model until the next refresh:"
                f" {found.reason or 'its partitions have changed'}. Run `{invocation(db)} refresh`,"
                " and verify again."
            )
        if db.run("admin/verify.pending").rowcount:
            logging.getLogger("incdb").info(
                "Baskets with changes in the log were taken as of the knowledge date."
            )
    return differences


def _compare_baskets(db: Database, source: health.Snapshot) -> list[str]:
    query = compose(
        "admin/verify.source", fresh=source.baskets, pending=source.pending, limit=MAX_DIFFERENCES + 1
    )
    in_categories = categories.differences(db, Definition.read(db), MAX_DIFFERENCES + 1)
    try:
        with db.savepoint():
            return [difference for (difference,) in db.execute(query)] + in_categories
    except DataError:
        if source.health.reason:
            return ["A logged key does not fit the retyped basket key."]
        raise


def _check_store(db: Database) -> Iterator[str]:
    from incdb.admin.recount import Recount

    for check in ROW_CHECKS:
        query = compose(
            "admin/verify.first_few", check=compose(f"admin/verify.{check}"), limit=MAX_DIFFERENCES + 1
        )
        yield from (difference for (difference,) in db.execute(query))
    state = State.read(db)
    for level in state.levels:
        yield from Recount(db, state, level).differences()


def _first_few(differences: Iterable[str]) -> list[str]:
    """The recount can name one twice."""
    named: dict[str, None] = {}
    for difference in differences:
        if difference not in named and len(named) == MAX_DIFFERENCES:
            return [*named, "There are more differences."]
        named[difference] = None
    return list(named)
