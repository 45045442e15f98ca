"""Create a model and its triggers. The first build comes later, in a transaction of its own."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from psycopg import errors

from incdb.admin import schema, status
from incdb.admin.detach import detach
from incdb.capture import category_triggers, holds, indexes, locks, options
from incdb.capture import names as item_names
from incdb.capture.catalog.tables import Relation, Tree
from incdb.capture.definition import Definition, Unfollowable, spell
from incdb.capture.repair import renew, repair
from incdb.capture.survey import Survey, survey
from incdb.errors import Error
from incdb.postgres.database import Database, describe
from incdb.source_options import SourceOptions, check_names
from incdb.store.state import State
from incdb.store.storage import Storage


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
                item_names.install(db, definition)
            check_source(db, definition)
            return definition

    check_names(given)
    definition = locks.patiently(source, create)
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
                logging.getLogger("incdb").warning("%s", warning)


def reapply(db: Database) -> None:
    """For `upgrade`, after `sql/installed/`. The next refresh then checks the triggers' version."""
    item_names.install(db, Definition.read(db))
    db.run("capture/log.forget_stamp")


def renew_triggers(db: Database) -> None:
    """For `upgrade`, after its commit. A new version may have triggers that a worker could not install."""
    with db.model():
        definition = Definition.read(db)
    try:
        renew(db, definition)
    except Unfollowable as error:
        logging.getLogger("incdb").warning("%s", error)


def _refuse_publication(db: Database) -> None:
    if publications := [row.name for row in db.run("capture/options.publications", db.schema)]:
        raise Error(
            f"The publication {spell(publications[0])} would take in the model's tables, and its subscribers"
            " would halt at the first sale. Publish the shop's tables by name, or attach on a subscriber."
        )


def check_source(db: Database, definition: Definition) -> Survey:
    """Refuse what cannot be followed, or not by this role."""
    with _as_reader_of_source():
        # What cannot be followed may not be lockable either, and deserves the better message.
        Tree(db, definition)
        category_triggers.tree(db, definition)
        with holds.looking(db, definition):
            found = survey(db, definition)
    for table in found.watched:
        if not table.row.owned:
            raise Error(f"Only the owner of {table.name} can put triggers on it. Run this as that role.")
    return found


def prepare_reading(db: Database, found: Survey) -> None:
    """Build the indexes that refreshes need, and say what will still be slow."""
    for table, shape in found.unindexed:
        indexes.create(db, table, shape)
    _tell_of_slow_tables(found)


@contextmanager
def _as_reader_of_source() -> Iterator[None]:
    try:
        yield
    except errors.InsufficientPrivilege as error:
        raise Error(f"This role may not read the source: {describe(error)} Run this as its owner.") from None


def _tell_of_slow_tables(found: Survey) -> None:
    def advice(table: Relation) -> str:
        if not all(table.holds_key):
            return ""
        keys = " ".join(f"--key {table.name}.{spell(min(names))}" for names in table.holds_key)
        return f" With {keys}, it would cost only its baskets."

    for table in found.tables:
        if not table.key:
            logging.getLogger("incdb").info(
                "%s takes the slow way: a change in it has the whole source compared.%s",
                table.name,
                advice(table),
            )
    for table in found.category_tables:
        if not table.key and any(table.name == each.name and each.key for each in found.tables):
            logging.getLogger("incdb").info(
                "Every sale in %s will have the view of --categories read again. Naming a table avoids that.",
                table.name,
            )
