"""A worker's indexes in a file, so that a scheduled run need not read every basket from the server.

The file is mapped copy-on-write, so a run pays only for the pages that it changes. It is never more than a
cache: one that is missing, damaged or cannot be written is passed over, and `memory` checks its revision.

Its layout is a checksum of all that follows, the length of a JSON header, that header, and the arrays.
"""

import json
import mmap
import os
import time
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_64

from incdb.postgres.database import Database, digest

LAYOUT = "3"
"""Part of the file's name. It must change with the parts that are saved."""
ALIGNMENT = 64
UNUSED_SECONDS = 30 * 24 * 3600
"""A file that no worker has used for so long is removed."""


class Saved(NamedTuple):
    parts: list[dict[str, Any]]
    """Numbers and arrays by name."""
    revision: int
    stamp: int


def read(db: Database) -> Saved | None:
    with suppress(OSError, ValueError), _path(db).open("rb") as file:
        if os.fstat(file.fileno()).st_uid != os.geteuid():
            return None
        data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        if data[:8] != xxh3_64(data[8:]).digest():
            return None
        os.utime(file.fileno())
        at = 16 + int.from_bytes(data[8:16])
        saved = Saved(*json.loads(bytes(data[16:at])))
        for parts in saved.parts:
            for name, part in parts.items():
                if isinstance(part, list):
                    dtype, shape = part
                    at += -at % ALIGNMENT
                    parts[name] = np.ndarray(shape, dtype, data, at)
                    at += parts[name].nbytes
        return saved
    return None


def write(db: Database, saved: Saved) -> None:
    """Under another name first, and readable by this user alone."""
    arrays: list[Any] = []

    def describe(array: Any) -> object:
        arrays.append(array)
        return array.dtype.str, array.shape

    header = json.dumps(saved, default=describe).encode()
    with suppress(OSError):
        path = _path(db)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        for old in path.parent.glob("*.baskets*"):
            if old.stat().st_mtime < time.time() - UNUSED_SECONDS:
                old.unlink()
        with NamedTemporaryFile(dir=path.parent, prefix=path.name) as file:
            checksum = xxh3_64()

            def put(data: Any) -> None:
                checksum.update(data)
                file.write(data)

            file.seek(8)
            put(len(header).to_bytes(8) + header)
            for array in arrays:
                put(bytes(-file.tell() % ALIGNMENT))
                put(array.ravel().view(np.uint8))
            file.seek(0)
            file.write(checksum.digest())
            file.flush()
            path.unlink(missing_ok=True)
            path.hardlink_to(file.name)


def remove(db: Database) -> None:
    with suppress(OSError):
        _path(db).unlink()


def _path(db: Database) -> Path:
    from platformdirs import user_cache_path

    info = db.connection.info
    name = digest(LAYOUT, info.host, str(info.port), info.dbname, db.schema)
    return Path(os.environ.get("INCDB_CACHE") or user_cache_path("incdb"), f"{name}.baskets")
