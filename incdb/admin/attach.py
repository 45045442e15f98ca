"""Create a model and its triggers. The first build comes later, in a transaction of its own."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from psycopg import errors

from incdb.admin import schema
from incdb.admin.detach import detach
from incdb.capture import indexes, locks, options
from incdb.capture import names as item_names
from incdb.capture.catalog.tables import Relation, Tree
from incdb.capture.definition import Definition, spell
from incdb.capture.repair import repair
from incdb.capture.survey import Survey, survey
from incdb.errors import Error
from incdb.postgres.database import Database, describe
from incdb.source_options import SourceOptions, check_names
from incdb.store.state import State
from incdb.store.storage import Storage, check_count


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

    check_names(given)
    names, where, time = given.get("names"), given.get("where"), given.get("time")
    max_basket_size, categories = given.get("max_basket_size"), given.get("categories")

    def create() -> Definition:
        """Every refusal comes in this one transaction, and so leaves nothing behind."""
        with db.transaction():
            table = options.find_table(db, source)

            def column(option: str, name: str | None) -> str | None:
                return None if name is None else options.find_column(db, table, name, option)

            definition = Definition(
                source=table,
                basket=options.find_columns(db, table, basket, "--basket"),
                item=options.find_column(db, table, item, "--item"),
                time_zone=db.run("capture/options.time_zone").fetchall()[0].time_zone,
                names=None if names is None else options.find_names(db, names),
                categories=None if categories is None else options.find_categories(db, categories),
                keys=options.find_keys(db, given.get("key") or ()),
                window=options.check_window(db, time, given.get("window")),
                time=column("--time", time),
                quantity=column("--quantity", given.get("quantity")),
                customer=column("--customer", given.get("customer")),
                group=column("--group", given.get("group")),
                max_basket_size=max_basket_size and int(max_basket_size),
            )
            schema.create(db)
            _refuse_publication(db)
            state = State.read(db)
            storage.apply(state)
            state.write(db)
            if where is not None:
                definition = replace(definition, where=options.resolve(db, definition, "--where", where))
            if (value := given.get("value")) is not None:
                definition = replace(definition, value=options.resolve(db, definition, "--value", value))
            definition.write(db)
            _check_source(db, definition)
            return definition

    check_count("--max-basket-size", max_basket_size)
    definition = locks.patiently(source, create)
    try:
        found = repair(db, definition)
        for table, columns in found.unindexed:
            indexes.create(db, table, columns)
        _tell_of_slow_tables(found)
        yield
    except BaseException:
        with suppress(Error):
            detach(db)
        raise


def reapply(db: Database) -> None:
    """For `upgrade`, after `sql/installed/`. The next refresh then checks the triggers' version."""
    item_names.install(db, Definition.read(db))
    db.run("capture/log.forget_stamp")


def _refuse_publication(db: Database) -> None:
    if publications := [row.name for row in db.run("capture/options.publications", db.schema)]:
        raise Error(
            f"The publication {spell(publications[0])} would take in the model's tables, and its subscribers"
            " would halt at the first sale. Publish the shop's tables by name, or attach on a subscriber."
        )


def _check_source(db: Database, definition: Definition) -> None:
    try:
        item_names.install(db, definition)
        # What cannot be followed may not be lockable either, and deserves the better message.
        Tree(db, definition)
        db.execute(locks.hold_source(definition))
        found = survey(db, definition)
    except errors.InsufficientPrivilege as error:
        raise Error(f"This role may not read the source: {describe(error)} Attach as its owner.") from None
    for table in found.tables:
        if not table.row.owned:
            raise Error(f"Only the owner of {table.name} can put triggers on it. Attach as that role.")
    locks.release_source(db)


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
