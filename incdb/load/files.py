"""The reader for each file, by its suffix."""

import gzip
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory, gettempdir
from typing import IO
from zipfile import ZipFile

from incdb.errors import Error
from incdb.load.format import Format
from incdb.load.frames import read_frame, read_parquet
from incdb.load.grid import Grid, check_inflation, unreadable
from incdb.load.text import read_text

UNREAD = (".numbers", ".bz2", ".xz", ".zst", ".7z", ".tar", ".json", ".jsonl", ".gz", ".zip")


@contextmanager
def read(source: object, format: Format) -> Iterator[Grid]:
    """A file or a data frame. Its rows can be read once, and only inside this block."""
    path = path_of(source)
    try:
        with TemporaryDirectory(prefix="incdb-") as scratch:
            yield _read_file(path, format, Path(scratch)) if path else read_frame(source)
    except OSError as error:
        raise Error(f"Reading {path} failed: {error}. Check it, and the room in {gettempdir()}.") from error


def path_of(source: object) -> Path | None:
    return Path(source) if isinstance(source, str | os.PathLike) else None


def _read_file(path: Path, format: Format, scratch: Path) -> Grid:
    """A gzip or zip file is first unpacked into the folder `scratch`."""
    name, suffix = str(path).encode(errors="replace").decode(), path.suffix.lower()
    if not path.is_file():
        raise Error(f"{name} is not a file." if path.exists() else f"There is no file {name}.")
    if suffix in (".gz", ".zip"):
        path = _unpack(name, path, scratch)
        suffix = path.suffix.lower()
    if suffix in UNREAD:
        raise Error(f"{name} holds {suffix} data. Save it as .csv, .csv.gz, .xlsx or .parquet.")
    if suffix in (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"):
        from incdb.load.workbooks import read_workbook

        return read_workbook(name, path, format.sheet)
    if suffix in (".parquet", ".pq"):
        return read_parquet(name, path)
    return read_text(name, path, format)


def _unpack(name: str, path: Path, scratch: Path) -> Path:
    def save(source: IO[bytes] | gzip.GzipFile, inner_name: str) -> Path:
        target = scratch / f"unpacked{PurePath(inner_name).suffix}"
        with source, target.open("wb") as unpacked:
            while unpacked.write(source.read(1 << 20)):
                check_inflation(name, packed.tell(), unpacked.tell())
        return target

    with path.open("rb") as packed, unreadable(name, f"a whole {path.suffix} file"):
        if path.suffix.lower() == ".gz":
            return save(gzip.GzipFile(fileobj=packed), path.stem)
        archive = ZipFile(packed)
        # Not folders, nor the hidden files that macOS adds.
        members = [member for member in archive.namelist() if not re.search(r"/$|(^|/)\.[^./]", member)]
        if len(members) != 1:
            raise Error(f"{name} holds {len(members)} files. Unzip it, and load those that have sales.")
        return save(archive.open(members[0]), members[0])
