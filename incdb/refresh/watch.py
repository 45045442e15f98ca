"""Refreshes as changes commit, for as long as it is left running."""

import logging
from collections.abc import Callable
from datetime import datetime
from itertools import count
from threading import Event
from time import monotonic
from typing import Any

from incdb.capture.definition import BadRow, Unfollowable
from incdb.errors import Error
from incdb.postgres.database import Database, statement
from incdb.refresh import failure
from incdb.refresh.worker import Refresh, Worker

POLL_SECONDS = 0.05
HEAD_START_SECONDS = 0.2
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.1, 10.0
POLL = "SELECT knowledge_date, (SELECT min(changed_at) FROM change) IS NOT NULL AS pending FROM model"
"""The log keeps its empty pages, so it is read through its index."""

log = logging.getLogger("incdb")


def watch(
    worker: Worker, on_refresh: Callable[[Refresh], object] | None = None, stop: Event | None = None
) -> None:
    """Call `on_refresh` after each refresh that changed something, until `stop` is set."""
    db, stop = worker.db, stop or Event()
    with db.model():
        pass  # A wrong address, password or model is a mistake to report, not an outage to sit out.
    log.info("Watching the model %r.", db.schema)
    ours = None
    while _wait_for_work(db, ours, stop) and (done := _refresh_until_done(worker, stop)):
        ours = done.knowledge_date
        if on_refresh and (done.added or done.updated or done.deleted or done.reason):
            on_refresh(done)


def _wait_for_work(db: Database, ours: datetime | None, stop: Event) -> bool:
    """Return when a refresh is due, or False on being stopped.

    The worker that refreshed last has the model in memory, and each change of hands throws that away.
    So it gets a head start, and the others step in only when it does not come.
    """
    latest, refreshed_at, calm_at = ours, monotonic(), monotonic()
    while not stop.wait(POLL_SECONDS):
        try:
            seen = _ask(db, POLL)[0]
            now = monotonic()
            if seen.knowledge_date != latest:
                latest, refreshed_at, calm_at = seen.knowledge_date, now, now
            if not seen.pending and now - refreshed_at < db.limits.idle_refresh_seconds:
                calm_at = now
            elif latest == ours:
                return True
            elif now - calm_at > HEAD_START_SECONDS:
                if not _ask(db, statement("refresh/watch.turn_taken")):
                    return True
                calm_at = now
        except Error:
            return True  # The refresh will meet the same trouble, and knows what to make of it.
    return False


def _ask(db: Database, query: str) -> list[Any]:
    """Outside a transaction it might run as SERIALIZABLE, and a sale that writes the log could then fail."""
    with db.transaction():
        return db.execute(query).fetchall()


def _refresh_until_done(worker: Worker, stop: Event) -> Refresh | None:
    pause = FIRST_RETRY_SECONDS
    for failures in count():
        try:
            done = worker.refresh(quiet=True)
        except Error as error:
            # The shop can correct a row, and a migration can bring back what it has taken away.
            if not (failure.passes(error) or isinstance(error, BadRow | Unfollowable)):
                raise
            log.warning("%s Trying again in %.1f s.", error, pause)
            worker.db.close()
            if stop.wait(pause):
                break
            pause = min(2 * pause, LAST_RETRY_SECONDS)
        else:
            if failures:
                log.info("Watching again.")
            return done
    return None
