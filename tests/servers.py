"""Servers that last as long as a `with` block: from this machine's programs, or in a container."""

import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from incdb.postgres import cluster

SETTINGS = {"fsync": "off", "jit": "off", "wal_level": "logical", "max_prepared_transactions": 10}


class Throwaway(cluster.Cluster):
    def crash(self):
        """End every process with no checkpoint. The next `start` has to recover."""
        self.stop("immediate")


@contextmanager
def throwaway_server(**settings):
    # Not in pytest's folders: as root, the server's account could not reach a second server's socket there.
    parent = Path(tempfile.mkdtemp(prefix="incdb-test-"))
    parent.chmod(0o711)
    server = Throwaway(parent / "postgres")
    try:
        server.create(SETTINGS | settings, durable=False)
        server.start()
        yield server
    finally:
        if (server.folder / "postmaster.pid").exists():
            server.crash()
        shutil.rmtree(parent)


@contextmanager
def container_server():
    from testcontainers.postgres import PostgresContainer

    image = os.environ.get("INCDB_TEST_IMAGE", "postgres:18")
    container = PostgresContainer(image, username="postgres", password=secrets.token_hex(), driver=None)
    container.with_command([f"--{name}={value}" for name, value in SETTINGS.items()])
    with container:
        yield SimpleNamespace(url=container.get_connection_url())


def docker_runs():
    return shutil.which("docker") and subprocess.run(["docker", "info"], capture_output=True).returncode == 0
