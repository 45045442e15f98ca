"""Loads into one model, or one table, run one after the other."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from incdb.postgres.database import Database, compose, statement
from incdb.progress import progress

POLL_SECONDS = 0.05


@contextmanager
def turns(db: Database) -> Iterator[Callable[[str], None]]:
    """Yield a function that waits for the turn of that name, and keeps it to the end.

    A turn is held on a second connection, since it must outlast the load's commit: until the model has
    taken the lines in, they may have to be taken back. Neither holding nor waiting keeps a snapshot, which
    would hold up vacuum, and for ever an index that `attach` builds.
    """

    def take(name: str) -> None:
        attempt = compose("load/load.try_turn", name=name)
        with progress("Waiting for another load"):
            while not guard.execute(attempt).fetchall()[0].taken:
                time.sleep(POLL_SECONDS)

    with (
        closing(Database(db.url, db.schema)) as guard,
        guard.transaction(f"{statement('load/load.hold_no_snapshot')}; {guard.patience}"),
    ):
        yield take
