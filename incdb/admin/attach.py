"""Create a model and its triggers. The first build comes later, in a transaction of its own."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from psycopg import errors

from incdb.admin import schema, status
from incdb.admin.detach import detach
from incdb.capture import categories, indexes, locks
from incdb.capture.catalog.tables import Tree, categories_tree
from incdb.capture.definition import Columns, Definition, Name, Unfollowable, publications
from incdb.capture.inspection import Inspection, inspect_source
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
            schema.create(db)
            _refuse_publication(db)
            state = State.read(db)
            storage.apply(state)
            state.write(db)
            blank = Definition(Name("", ""), [], "", options.find_time_zone(db))
            with _as_reader_of_source():
                wanted = options.apply(db, blank, {"source": source, "basket": basket, "item": item, **given})
                definition = check_source(db, wanted).reader.definition
                definition.write(db)
                lookups.change(db, None, definition)
            return definition

    check_names(given)
    definition = locks.patiently("the source", create, db.limits)
    try:
        prepare_reading(db, repair(db, definition))
        yield
    except BaseException:
        with suppress(Error):
            detach(db)
        raise
    remark_on_build(db, definition)


def remark_on_build(db: Database, definition: Definition) -> None:
    with db.model():
        for remark in filter(None, (status.empty_window(db, definition), categories.remark(db))):
            log.warning("%s", remark)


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
    """Refuse what cannot be followed, or not by this role. The reader's definition has the proved keys."""
    with _as_reader_of_source():
        # What cannot be followed may not be lockable either, and deserves the better message.
        if not Tree(db, definition).tables:
            raise Unfollowable("The source reads no table, so it has no sales to follow.")
        categories_tree(db, definition)
        with locked_for_a_look(db, definition):
            wants_keys = definition.proved_keys is not None
            found = inspect_source(db, replace(definition, proved_keys=[] if wants_keys else None))
            keys = [
                Columns(each.name, each.proved_key)
                for each in found.tables
                if each.proved_key and not each.key
            ]
            if wants_keys and keys:
                found = inspect_source(db, replace(definition, proved_keys=keys))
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
            log.info("%s takes the slow way: a change in it has the whole source compared.", table.name)
    for table in found.category_tables:
        if not table.key and any(table.name == each.name and each.key for each in found.tables):
            log.info(
                "Every sale in %s will have all of --categories read again. Naming a table avoids that.",
                table.name,
            )


@contextmanager
def _as_reader_of_source() -> Iterator[None]:
    try:
        yield
    except errors.InsufficientPrivilege as error:
        raise Error(f"This role may not read the source: {describe(error)} Run this as its owner.") from None
