"""The options that say how files are written, and the reader for each format."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from isal import igzip, isal_zlib

from incdb.errors import Error, UsageError, check_choice
from incdb.load.grid import BLOCK, Grid, check_inflation
from incdb.load.text import Text

CHOICES = {
    "layout": ("lines", "baskets", "matrix"),
    "dates": ("day-first", "month-first", "year-first"),
    "decimal": ("point", "comma"),
}
UNREAD = (
    ".xls",
    ".xlsb",
    ".ods",
    ".numbers",
    ".zip",
    ".bz2",
    ".xz",
    ".zst",
    ".7z",
    ".tar",
    ".json",
    ".jsonl",
)


@dataclass(frozen=True)
class Format:
    """What is left at None is told from the file."""

    layout: str | None = None
    basket: Sequence[str] = ()
    item: str | None = None
    time: str | None = None
    header: bool | None = None
    skip: int | None = None
    first_item: int | None = None
    sheet: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    dates: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) is not None:
                check_choice(f"--{name}", getattr(self, name), choices)
        if self.item and self.layout not in (None, "lines"):
            raise UsageError(f"In the {self.layout} layout no one column holds the item. Leave out --item.")
        if self.delimiter is not None and not (
            self.delimiter.isascii() and len(self.delimiter.strip('"\r\n\0')) == 1
        ):
            raise UsageError(f"--delimiter is one character, or tab or space; not {self.delimiter!r}.")
        if self.skip is not None and self.skip < 0:
            raise UsageError(f"--skip is a number of lines, not {self.skip}.")
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except LookupError:
            raise UsageError(f"There is no --encoding {self.encoding!r}. Try cp1252 or utf-16.") from None


@contextmanager
def open_grid(path: Path, format: Format, scratch: Path) -> Iterator[Grid]:
    """A reader for the file, by its suffix. A gzipped file is first unpacked into `scratch`."""
    name = str(path)
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    if suffix in UNREAD:
        raise Error(f"{name} is a {suffix} file. Save it as .csv, .csv.gz, .xlsx or .parquet.")
    if not path.is_file():
        raise Error(f"{name} is not a file." if path.exists() else f"There is no file {name}.")
    if name.lower().endswith(".gz"):
        _unpack(path, scratch)
        path = scratch
    if suffix in (".xlsx", ".xlsm"):
        from incdb.load.excel import open_sheet

        with open_sheet(name, path, format.sheet) as sheet:
            yield sheet
    elif suffix in (".parquet", ".pq"):
        from incdb.load.parquet import Parquet

        yield Parquet(name, path)
    else:
        yield Text(name, path, suffix, format.encoding or "utf-8", format.delimiter)


def _unpack(path: Path, target: Path) -> None:
    with path.open("rb") as packed, igzip.IGzipFile(fileobj=packed) as source, target.open("wb") as unpacked:
        try:
            while unpacked.write(source.read(BLOCK)):
                check_inflation(str(path), packed.tell(), unpacked.tell())
        except (igzip.BadGzipFile, EOFError, isal_zlib.error) as error:
            raise Error(f"{path} is not a whole gzip file ({error}). Fetch it again.") from None
