"""Reading a table that migrations will not leave alone for as long as one query needs.

The table is then read a few pages at a time, in one snapshot, and migrations run in between. That takes
longer, so it is kept for a read that has given way more than once. A view or a query has no pages,
and is tried again.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import psycopg
from psycopg import sql

from incdb.capture.definition import Name
from incdb.capture.read.queries import Reader
from incdb.capture.read.source_lock import SourceLock
from incdb.capture.read.watchdog import GaveWay
from incdb.postgres.database import commas, fill


@contextmanager
def where_needed(lock: SourceLock, reader: Reader) -> Iterator[Reader]:
    """The reader whose queries to run inside. It may let go of the source, so read all else before."""
    db, source, used = lock.db, reader.definition.source, reader.definition.columns
    table, where = source.sql.as_string(), reader.definition.where
    stands_alone = isinstance(source, Name) and not (where and where.tables)
    if not (stands_alone and lock.interruptions >= db.limits.slices_after) or not (
        conditions := [text for (text,) in db.run("capture/slices.conditions", table, db.limits.slice_pages)]
    ):
        yield reader
        return

    def layout() -> object:
        return db.run("capture/slices.layout", table, reader.fingerprint.relations, used).fetchall()

    query = fill("SELECT {} FROM {}", commas(map(sql.Identifier, used)), source.sql).as_string()
    columns = commas(sql.SQL(text) for (text,) in db.run("capture/slices.columns", table, used))
    rows = fill(
        "_in_slices({}, {}::text[]) AS {} ({})", query, conditions, sql.Identifier(source.name), columns
    )
    before = layout()
    lock.unlock()
    try:
        with db.savepoint():
            yield replace(reader, rows=rows)
    except psycopg.errors.DatatypeMismatch as retyped:
        raise GaveWay from retyped
    except (psycopg.ProgrammingError, psycopg.InternalError, psycopg.DataError):
        if layout() == before:
            raise
    if layout() != before:
        raise GaveWay
