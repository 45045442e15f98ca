"""Finds the basket that a read of the source has failed on, since the server's error does not name it."""

from dataclasses import replace

import psycopg
from psycopg import sql

from incdb.capture.definition import BadRow, invocation
from incdb.capture.read.queries import MOMENT, Reader
from incdb.capture.read.source_lock import plan_freely, reading
from incdb.errors import Error
from incdb.postgres.database import Database, commas, compose, fill

AMOUNT_TOO_LARGE = "22IN1"
"""The SQLSTATE of `_refuse_amount`."""


def explain(db: Database, reader: Reader, error: Error) -> Error:
    """What to raise in place of the error. Call it once the read's transaction has ended."""
    cause, definition, basket, complaint = error.__cause__, reader.definition, None, str(error)
    if not isinstance(cause, psycopg.Error) or isinstance(cause, psycopg.OperationalError):
        return error
    if cause.sqlstate == AMOUNT_TOO_LARGE:
        basket = cause.diag.message_detail
    elif definition.expressions:
        with reading(db, definition, db.turn, lambda _: _search(db, reader)) as found:
            basket, complaint = found or (basket, complaint)
    if basket is None and not isinstance(cause, psycopg.DataError):
        return error
    where = f" in the basket {basket!r}" if basket is not None else ""
    return BadRow(
        f"A row of {definition.source}{where} cannot be counted: {complaint} Correct or delete the row, or"
        f" have {' or '.join(definition.expressions) or 'the source'} allow for it. No change is lost:"
        f" `{invocation(db)} refresh` or `watch` then goes on."
    )


def _search(db: Database, reader: Reader) -> list[str] | None:
    """A basket and its error. The changed baskets come first, since they are few and hold what is new."""
    source, columns = reader.definition.source, [sql.Identifier(name) for name in reader.definition.columns]
    fields = commas(fill('"incdb row".{0} AS {0}', column) for column in columns)
    row = fill("(SELECT {} OFFSET 0) AS {}", fields, sql.Identifier(source.name))
    for wanted in (reader.is_changed(MOMENT), True):
        body = compose(
            "capture/reading.find_bad_row",
            key=reader.key.text(reader.key.in_source()),
            columns=commas(columns),
            source=source.sql,
            wanted=wanted,
            one_line=replace(reader, rows=row).lines(MOMENT),
        )
        db.execute(fill("DO {}", body.as_string()))
        if found := db.value("SELECT nullif(current_setting('incdb.bad_row', true), '')::text[]"):
            return list(found)
        plan_freely(db)
    return None
