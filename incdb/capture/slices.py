"""Reading a table that migrations will not leave alone for as long as one query needs.

The table is then read a few pages at a time, in one snapshot, and migrations run in between. That takes
longer, so it is kept for a read that has given way more than once. A view has no pages, and is tried again.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import psycopg
from psycopg import sql

from incdb.capture.guard import GaveWay
from incdb.capture.holds import Hold
from incdb.capture.reading import Reader
from incdb.postgres.database import commas, compose

AFTER_INTERRUPTIONS = 2
PAGES = 256


@contextmanager
def where_needed(hold: Hold, reader: Reader) -> Iterator[Reader]:
    """The reader whose queries to run inside. It may let go of the source, so read all else before."""
    db, definition = hold.db, reader.definition
    table = definition.source.sql.as_string()
    if hold.interruptions < AFTER_INTERRUPTIONS or not (
        conditions := [text for (text,) in db.run("capture/slices.conditions", table, PAGES)]
    ):
        yield reader
        return

    def layout() -> object:
        return db.run(
            "capture/slices.layout", table, reader.fingerprint.relations, definition.columns
        ).fetchall()

    query = compose(
        "capture/slices.query", commas(map(sql.Identifier, definition.columns)), definition.source.sql
    )
    rows = compose(
        "capture/slices.source",
        query=query.as_string(),
        conditions=conditions,
        name=sql.Identifier(definition.source.name),
        columns=commas(
            sql.SQL(text) for (text,) in db.run("capture/slices.columns", table, definition.columns)
        ),
    )
    before = layout()
    hold.unlock()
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
