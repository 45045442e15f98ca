"""The index on the basket key, where the shop has none. No key is too long for it, so it fails no sale."""

import logging
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import psycopg
from psycopg import sql

from incdb.capture import locks
from incdb.capture.catalog.key import index_digest
from incdb.capture.catalog.tables import Relation
from incdb.capture.definition import Name, spell
from incdb.capture.read.plans import Scan
from incdb.capture.read.watchdog import Watchdog
from incdb.errors import Error
from incdb.postgres.database import Database, commas, describe, digest, fill
from incdb.progress import progress

B_TREE_BYTES = 2500
"""A B-tree refuses an entry of more than a third of a page."""
BUILD_SETTINGS = {
    "lock_timeout": 0,
    "statement_timeout": 0,
    "default_transaction_isolation": "read committed",
}
"""A serializable read of the table could make a sale fail."""
IS_UNFINISHED = "SELECT NOT indisvalid FROM pg_catalog.pg_index WHERE indexrelid = pg_catalog.to_regclass($1)"


class Shape(NamedTuple):
    columns: list[str]
    sql: sql.Composed
    """What follows the table's name in CREATE INDEX."""


def exists(db: Database, table: Relation, columns: list[str], scans: list[Scan]) -> bool:
    """Whether each of the table's partitions has an index that leads to one basket's rows."""
    by_digest = {scan.table for scan in scans if scan.digest == "indexed"}
    leaves = [leaf.row.oid for leaf in table.leaves if leaf.name not in by_digest]
    return not db.run("capture/indexes.lacking", leaves, columns).rowcount


def safe_shape(table: Relation, columns: list[str], hashable: list[bool], scans: list[Scan]) -> Shape | None:
    """The index to build. There may be none that both takes any key and would be used."""
    names: list[sql.Composable] = [sql.Identifier(name) for name in columns]
    leaves = {leaf.name for leaf in table.leaves}
    if _is_short(map(table.column, columns)):
        return Shape(columns, sql.SQL("({})").format(commas(names)))
    if hashable == [True]:
        return Shape(columns, sql.SQL("USING hash ({})").format(*names))
    if any(hashable) and all(scan.digest != "absent" for scan in scans if scan.table in leaves):
        return Shape(columns, sql.SQL("({})").format(index_digest(names, hashable)))
    return None


def risky(db: Database, table: Relation) -> list[Name]:
    """The B-trees of incdb's making that a key can outgrow, as it can after its column was retyped."""
    return [
        Name(row.schema, row.name)
        for row in db.run("capture/indexes.own_b_trees", table.row.oid)
        if not _is_short(table.columns[number] for number in row.numbers)
    ]


def _is_short(columns: Iterable[Any]) -> bool:
    return sum(column.most_bytes or B_TREE_BYTES for column in columns) < B_TREE_BYTES


def create(db: Database, table: Relation, shape: Shape | None) -> None:
    """Give the table that index, in place of any risky one."""
    if shape:
        _build(db, table, shape)
    with db.transaction():
        replaced = risky(db, table)
    for index in replaced:
        _drop(db, index, table.name)


def _build(db: Database, table: Relation, shape: Shape) -> None:
    """Build it on each partition while writes go on, and then tie those together under their parents."""
    columns = ", ".join(map(spell, shape.columns))
    everything = [table, *table.partitions]
    # OIDs keep the names apart when a table is swapped for another that takes its name.
    names = {
        each.row.oid: Name(each.row.schema, f"incdb_key_{digest(str(each.row.oid), shape.sql.as_string())}")
        for each in everything
    }

    def create_index(form: str, relation: Relation) -> sql.Composed:
        return fill(form, sql.Identifier(names[relation.row.oid].name), relation.name.sql, shape.sql)

    def tie() -> None:
        with db.transaction():
            locks.stop_writes(db, table.name, and_reads=True)
            for each in everything:
                if each.row.kind == "p":
                    # Without ONLY it would adopt the shop's own indexes, and drop them when it goes.
                    db.execute(create_index("CREATE INDEX IF NOT EXISTS {} ON ONLY {} {}", each))
            for each in reversed(table.partitions):
                parent, index = names[each.row.parent], names[each.row.oid]
                db.execute(fill("ALTER INDEX {} ATTACH PARTITION {}", parent.sql, index.sql))

    def build(leaf: Relation) -> None:
        index = names[leaf.row.oid].sql
        try:
            if db.value(IS_UNFINISHED, index.as_string()):
                _concurrently(db, fill("DROP INDEX CONCURRENTLY IF EXISTS {}", index))
            _concurrently(db, create_index("CREATE INDEX CONCURRENTLY IF NOT EXISTS {} ON {} {}", leaf))
        except psycopg.Error as error:
            raise Error(
                f"The basket key of {leaf.name} could not be indexed: {describe(error)} Create an index on"
                f" ({columns}), and attach again."
            ) from error

    with progress(f"Indexing {table.name}"):
        for leaf in table.leaves:
            locks.patiently(leaf.name, partial(build, leaf), db.limits)
        if table.row.kind == "p":
            locks.patiently(table.name, tie, db.limits)
    logging.getLogger("incdb").info(
        "Created the index %s on %s (%s), without blocking writes. Detaching drops it.",
        names[table.row.oid].name,
        table.name,
        columns,
    )


def _concurrently(db: Database, command: sql.Composed) -> None:
    """Such a command runs outside any transaction, and would keep a migration waiting to its end."""
    with db.exclusively():
        # Behind a pooler the settings stay as they are, since a change would reach its other clients.
        is_direct = db.value("SELECT pg_catalog.pg_backend_pid()") == db.connection.info.backend_pid
        settings = BUILD_SETTINGS if is_direct else {}
        db.execute("; ".join(f"SET {name} = '{value}'" for name, value in settings.items()))
        try:
            with Watchdog(db) as watchdog:
                watchdog.watch_statement(command.as_string())
                db.execute(command)
        finally:
            db.execute("; ".join(f"RESET {name}" for name in settings))


def drop_unused(db: Database) -> None:
    """Models on one table share its index, which goes with the last of their triggers."""
    with db.transaction():
        unused = db.run("capture/indexes.unused").fetchall()
    for row in unused:
        _drop(db, Name(row.schema, row.name), Name(row.schema, row.table))


def _drop(db: Database, index: Name, table: Name) -> None:
    def attempt() -> None:
        with db.transaction():
            locks.stop_writes(db, table, and_reads=True)
            db.execute(fill("DROP INDEX IF EXISTS {}", index.sql))

    locks.patiently(table, attempt, db.limits)
