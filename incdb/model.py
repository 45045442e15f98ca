"""The Python interface: one object per model, which the command line only dresses.

Each job imports its module when it is called, so that an idle scheduled refresh pays for psycopg alone.
"""

import os
from collections.abc import Callable, Sequence
from threading import Event
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack

from incdb.admin.views import SavedViews
from incdb.postgres.database import Database
from incdb.query.baskets import Baskets
from incdb.query.rules import Rules
from incdb.query.suggestions import Suggestions
from incdb.refresh.worker import Refresh, Worker
from incdb.source_options import SourceOptions, check_names
from incdb.store.storage import Storage
from incdb.storefront import Storefront

if TYPE_CHECKING:
    from incdb.admin.status import Status
    from incdb.load import Loaded

Path = str | os.PathLike[str]


def connect(url: str | None = None, model: str | None = None) -> "Model":
    """Open a model. The defaults are `INCDB_URL`, else the private server, and `INCDB_MODEL`, else incdb."""
    url = url or os.environ.get("INCDB_URL")
    if not url:
        from incdb.postgres import server

        url = server.url()
    return Model(Database(url, model or os.environ.get("INCDB_MODEL") or "incdb"))


class Model(Rules, Suggestions, Baskets, Storefront, SavedViews):
    """One model, over one connection. Threads that share it take turns."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self._worker = Worker(db)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.db.close()

    def attach(
        self,
        source: str,
        basket: str | Sequence[str],
        item: str,
        *,
        min_count: int | Literal["auto"] | None = None,
        min_support: float | None = None,
        max_length: int | Literal["none"] | None = None,
        keep: Literal["all", "closed"] | None = None,
        dask: str | None = None,
        **options: Unpack[SourceOptions],
    ) -> Refresh:
        """Create the model and its triggers, and build it. A refused build leaves no model behind."""
        from incdb.admin import attach

        storage = Storage(min_count, min_support, max_length, keep)
        with attach.attached(self.db, storage, source, basket, item, options):
            return self.refresh(dask=dask)

    def detach(self) -> None:
        """Remove the model and its triggers."""
        from incdb.admin import detach

        detach.detach(self.db)

    def load(self, *files: Path | Any, **options: Any) -> "Loaded":
        """Put sales files or data frames in a table, and refresh. It takes the options of `incdb load`."""
        from incdb.load import load

        return load(self._worker, *files, **options)

    def refresh(self, full: bool = False, *, dask: str | None = None) -> Refresh:
        """Fold in the changes since the knowledge date. With `full`, compare the whole source."""
        return self._worker.refresh(full=full, dask=dask)

    def watch(self, on_refresh: Callable[[Refresh], object] | None = None, stop: Event | None = None) -> None:
        """Refresh as changes commit, until `stop` is set."""
        from incdb.refresh.watch import watch

        watch(self._worker, on_refresh, stop)

    def set(
        self,
        *,
        source: str | None = None,
        basket: str | Sequence[str] | None = None,
        item: str | None = None,
        min_count: int | Literal["auto"] | None = None,
        min_support: float | None = None,
        max_length: int | Literal["none"] | None = None,
        keep: Literal["all", "closed"] | None = None,
        dask: str | None = None,
        **options: Unpack[SourceOptions],
    ) -> None:
        """Change options in place. One that is omitted stays, and a source option of "none" goes."""
        check_names(options)
        storage = Storage(min_count, min_support, max_length, keep)
        given = {"source": source, "basket": basket, "item": item, **options}
        if any(value is not None for value in given.values()):
            from incdb.admin.redefine import redefine

            redefine(self._worker, given, storage, dask)
        else:
            self._worker.set(storage, dask=dask)

    def status(self) -> "Status":
        """Sizes, floor, knowledge date, backlog and health."""
        from incdb.admin.status import status

        return status(self.db)

    def verify(self) -> list[str]:
        """Recount from the source, and describe each difference. An exact model gives an empty list."""
        from incdb.admin.verify import verify

        return verify(self.db)

    def grant(
        self, role: str, *, baskets: bool = False, worker: bool = False, storefront: bool = False
    ) -> None:
        """Let a role read itemsets and rules; also single baskets; or refresh; or only get offers."""
        from incdb.admin.roles import grant

        grant(self.db, role, baskets=baskets, worker=worker, storefront=storefront)

    def upgrade(self) -> bool:
        """Migrate the model to this program's version. False if it already had it."""
        from incdb.admin.upgrade import upgrade

        return upgrade(self.db)

    def report(self, file: Path, **options: Any) -> None:
        """Write one self-contained page of charts. `incdb.report.write` lists the options."""
        from incdb.report import write

        write(self, file, **options)
