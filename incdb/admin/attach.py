"""Create a model and its triggers. The first build comes later, in a transaction of its own."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from psycopg import errors

from incdb.admin import schema, status
from incdb.admin.detach import detach
from incdb.capture import indexes, locks
from incdb.capture.catalog.tables import Tree, categories_tree
from incdb.capture.definition import Definition, Unfollowable, publications
from incdb.capture.inspection import Inspection, inspect_source
from incdb.capture.inspection.reading import key_options
from incdb.capture.read.source_lock import locked_for_a_look
from incdb.capture.repair import renew, repair
from incdb.capture.source import lookups, options
from incdb.errors import Error
from incdb.postgres.database import Database, describe
from incdb.source_options import SourceOptions, check_names
from incdb.store.state import State
from incdb.store.storage import Storage

log = logging.getLogger("incdb")


@contextmanager
def attached(
    db: Database,
    storage: Storage,
    source: str,
    basket: str | Sequence[str],
    item: str,
    given: SourceOptions,
) -> Iterator[None]:
    """Around the first build of a new model, which is removed again if that fails."""

    def create() -> Definition:
        """Every refusal comes in this one transaction, and so leaves nothing behind."""
        with db.transaction():
            table = options.find_table(db, source)
            definition = Definition(
                source=table,
                basket=options.find_columns(db, table, basket, "--basket"),
                item=options.find_column(db, table, item, "--item"),
                time_zone=options.find_time_zone(db),
            )
            schema.create(db)
            _refuse_publication(db)
            state = State.read(db)
            storage.apply(state)
            state.write(db)
            definition = options.apply(db, definition, given)
            definition.write(db)
            with _as_reader_of_source():
                lookups.change(db, None, definition)
            check_source(db, definition)
            return definition

    check_names(given)
    definition = locks.patiently(source, create, db.limits)
    try:
        prepare_reading(db, repair(db, definition))
        yield
    except BaseException:
        with suppress(Error):
            detach(db)
        raise
    warn_of_empty_window(db, definition)


def warn_of_empty_window(db: Database, definition: Definition) -> None:
    if definition.window:
        with db.model():
            if warning := status.empty_window(db, definition):
                log.warning("%s", warning)


def reapply(db: Database) -> None:
    """For `upgrade`, after `sql/installed/`. The next refresh then checks the triggers' version."""
    lookups.install_names(db, Definition.read(db))
    db.execute("UPDATE source SET fingerprint = fingerprint - 'stamp'")


def renew_triggers(db: Database) -> None:
    """For `upgrade`, after its commit. A new version may have triggers that a worker could not install."""
    with db.model():
        definition = Definition.read(db)
    try:
        renew(db, definition)
    except Unfollowable as error:
        log.warning("%s", error)


def _refuse_publication(db: Database) -> None:
    for name in publications(db):
        raise Error(
            f"The publication {name} would take in the model's tables, and its subscribers"
            " would halt at the first sale. Publish the shop's tables by name, or attach on a subscriber."
        )


def check_source(db: Database, definition: Definition) -> Inspection:
    """Refuse what cannot be followed, or not by this role."""
    with _as_reader_of_source():
        # What cannot be followed may not be lockable either, and deserves the better message.
        Tree(db, definition)
        categories_tree(db, definition)
        with locked_for_a_look(db, definition):
            found = inspect_source(db, definition)
    for table in (*found.tables, *found.category_tables):
        if not table.row.owned:
            raise Error(f"Only the owner of {table.name} can put triggers on it. Run this as that role.")
    return found


def prepare_reading(db: Database, found: Inspection) -> None:
    """Build the indexes that refreshes need, and say what will still be slow."""
    for table, shape in found.unindexed:
        indexes.create(db, table, shape)
    for table in found.tables:
        if not table.key:
            keys = table.proved_key and key_options(table, table.proved_key)
            advice = f" With {keys}, it would cost only its baskets." if keys else ""
            log.info(
                "%s takes the slow way: a change in it has the whole source compared.%s", table.name, advice
            )
    for table in found.category_tables:
        if not table.key and any(table.name == each.name and each.key for each in found.tables):
            log.info(
                "Every sale in %s will have the view of --categories read again. Naming a table avoids that.",
                table.name,
            )


@contextmanager
def _as_reader_of_source() -> Iterator[None]:
    try:
        yield
    except errors.InsufficientPrivilege as error:
        raise Error(f"This role may not read the source: {describe(error)} Run this as its owner.") from None
