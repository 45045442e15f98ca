"""The private PostgreSQL that incdb uses when it is given no database."""

import fcntl
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from incdb.errors import Error
from incdb.postgres.cluster import Cluster
from incdb.progress import progress

log = logging.getLogger("incdb")

# Bulk writes and large sorts by few connections. Durability is PostgreSQL's default: loaded sales live here.
SETTINGS = {
    "shared_buffers": "256MB",
    "work_mem": "64MB",
    "maintenance_work_mem": "256MB",
    "max_wal_size": "4GB",
    "random_page_cost": 1.1,
    "jit": "off",
    "log_checkpoints": "off",
}


def home() -> Path:
    if chosen := os.environ.get("INCDB_HOME"):
        return Path(chosen).expanduser().resolve()
    from platformdirs import user_data_path

    return user_data_path("incdb")


def cluster() -> Cluster:
    return Cluster(home() / "postgres")


def url(create: bool = False) -> str:
    """The URL of the private server, which is started if need be. Only `create` makes one."""
    server = cluster()
    if not (create or server.exists()):
        raise Error(
            f"No database was given, and there is no private server in {home()}. Give one with --db or"
            " INCDB_URL, or create the private server with `incdb demo` or `incdb load`."
        )
    with progress("Starting the private server"), _alone():
        if not server.exists():
            server.create(SETTINGS)
        if was_down := not server.answers():
            server.start()
    if was_down:
        log.info("Started the private server. It runs until `incdb stop`.")
    log.info("Using the private server: %s", server.url)
    return server.url


def stop() -> bool:
    """Stop the private server, and keep its data. False if it was not running."""
    server = cluster()
    if not server.exists():
        return False
    with _alone():
        if running := server.answers():
            server.stop()
        server.drop_link()
        return running


@contextmanager
def _alone() -> Iterator[None]:
    """Keep other processes from creating, starting or stopping the server meanwhile."""
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    with (home() / "postgres.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
