"""Finds the basket that a read of the source has failed on, since the server's error does not name it."""

import json

import psycopg

from incdb.capture import holds
from incdb.capture.definition import BadRow, invocation
from incdb.capture.reading import MOMENT, Reader
from incdb.errors import Error
from incdb.postgres.database import Database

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
        with holds.reading(db, definition, db.turn, lambda _: _search(db, reader)) as found:
            basket, complaint = found or (basket, complaint)
    if basket is None and not isinstance(cause, psycopg.DataError):
        return error
    where = f" in the basket {basket!r}" if basket is not None else ""
    return BadRow(
        f"A row of {definition.source}{where} cannot be counted: {complaint} Correct or delete the row, or"
        f" have {' or '.join(definition.expressions) or 'the view'} allow for it. No change is lost:"
        f" `{invocation(db)} refresh` or `watch` then goes on."
    )


def _search(db: Database, reader: Reader) -> tuple[str, str] | None:
    """The logged baskets come first, since they are few and hold what is new."""
    for logged in (True, False):
        db.execute(reader.bad_row_search(MOMENT, logged=logged))
        [(found,)] = db.execute("SELECT nullif(current_setting('incdb.bad_row', true), '')")
        basket, complaint = json.loads(found) if found else (None, "")
        if basket is not None:
            return basket, complaint
        db.run("capture/log.plan_freely")
    return None
