"""The index on the basket key, where the shop has none."""

import logging
from functools import partial

import psycopg
from psycopg import sql

from incdb.capture import locks
from incdb.capture.catalog.tables import Relation
from incdb.capture.definition import Name, spell
from incdb.errors import Error
from incdb.postgres.database import Database, commas, compose, describe, digest
from incdb.progress import progress


def create(db: Database, table: Relation, columns: list[str]) -> None:
    """Build it on each partition while writes go on, and then tie those together under their parents."""
    first = table.column(columns[0])
    # A B-tree would refuse the sale whose key is longer than a third of a page.
    method = (
        "hash" if len(columns) == 1 and first.unbounded and first.base in ("text", "varchar") else "btree"
    )
    shape = sql.SQL("USING {} ({})").format(sql.SQL(method), commas(map(sql.Identifier, columns)))
    everything = [table, *table.partitions]
    # OIDs keep the names apart when a table is swapped for another that takes its name.
    names = {
        each.row.oid: Name(each.row.schema, f"incdb_key_{digest(str(each.row.oid), *columns)}")
        for each in everything
    }

    def parts(relation: Relation) -> dict[str, sql.Composable]:
        index = names[relation.row.oid]
        return {
            "name": sql.Identifier(index.name),
            "index": index.sql,
            "table": relation.name.sql,
            "shape": shape,
        }

    def tie() -> None:
        with db.transaction():
            locks.stop_writes(db, table.name, and_reads=True)
            for each in everything:
                if each.row.kind == "p":
                    db.execute(compose("capture/options.index_parent", **parts(each)))
            for each in reversed(table.partitions):
                db.execute(
                    compose("capture/options.tie_index", parent=names[each.row.parent].sql, **parts(each))
                )

    with progress(f"Indexing {table.name}"):
        for leaf in table.leaves:
            try:
                if db.run("capture/options.is_invalid_index", names[leaf.row.oid].sql.as_string()).fetchall():
                    db.execute(compose("capture/options.drop_unfinished_index", **parts(leaf)))
                db.execute(compose("capture/options.index_concurrently", **parts(leaf)))
            except psycopg.Error as error:
                raise Error(
                    f"The basket key of {leaf.name} could not be indexed: {describe(error)} Create an"
                    f" index on ({', '.join(map(spell, columns))}), and attach again."
                ) from error
        if table.row.kind == "p":
            locks.patiently(table.name, tie)
    logging.getLogger("incdb").info(
        "Created the index %s on %s (%s), without blocking writes. Detaching drops it.",
        names[table.row.oid].name,
        table.name,
        ", ".join(map(spell, columns)),
    )


def drop_unused(db: Database) -> None:
    """Models on one table share its index, which goes with the last of their triggers."""

    def drop(index: Name, table: Name) -> None:
        with db.transaction():
            locks.stop_writes(db, table, and_reads=True)
            db.execute(compose("admin/detach.drop_index", index=index.sql))

    with db.transaction():
        unused = db.run("admin/detach.unused_indexes").fetchall()
    for row in unused:
        table = Name(row.schema, row.table)
        locks.patiently(table, partial(drop, Name(row.schema, row.name), table))
