"""Keeps why the last refresh failed, so that `status` does not call such a model healthy."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psycopg

from incdb.capture.definition import Unfollowable, publications
from incdb.capture.locks import Blocked
from incdb.errors import ConnectionLost, Error, UsageError
from incdb.postgres.database import Database

PASSING = ("08", "25006", "40", "53", "55P03", "57", "58")
"""The SQLSTATEs of a lost connection, a primary that became a standby, a deadlock, a full disk, a lock that
was not granted, a cancelled statement and a fault of the server's system."""
RECORD = "UPDATE failure SET (problem, knowledge_date, stamp) = (SELECT $1, knowledge_date, stamp FROM model)"


def passes(error: Exception) -> bool:
    """Whether trying again may work, with nothing changed."""
    cause = error.__cause__
    return isinstance(error, ConnectionLost | Blocked) or (
        isinstance(cause, psycopg.Error) and (cause.sqlstate or "").startswith(PASSING)
    )


@contextmanager
def recorded(db: Database) -> Iterator[None]:
    """Around a refresh, outside its transaction."""
    try:
        yield
    except UsageError:
        raise  # That is no fault of the model's.
    except Exception as error:
        if passes(error):
            raise
        explained = None
        # A role that may not refresh may not write this either. Several workers may fail at once.
        with suppress(Error), db.model("SET TRANSACTION ISOLATION LEVEL READ COMMITTED"):
            explained = _explain(db, error)
            # A worker's `status` finds such a source in the catalogs, and sees at once when it is put right.
            problem = None if isinstance(error, Unfollowable) else explained or str(error) or repr(error)
            db.execute(RECORD, [problem])
        if explained:
            raise Error(explained) from error
        raise


def last(db: Database) -> str | None:
    """Why the last refresh failed, if it did and the model has not changed since."""
    found = db.execute("SELECT problem FROM _last_failure() WHERE problem IS NOT NULL").fetchone()
    return found and f"The last refresh failed. {found.problem}"


def _explain(db: Database, error: Exception) -> str | None:
    """The server's own advice, to give the tables a replica identity, would halt the subscribers."""
    if isinstance(error.__cause__, psycopg.errors.ObjectNotInPrerequisiteState):
        for name in publications(db):
            return (
                f"The publication {name} takes in the model's tables, so they cannot be written."
                " Replace it with one that lists the shop's tables by name, and refresh again."
            )
    return None
