from pathlib import Path
from tempfile import mkdtemp

import pytest

from incdb.load import doubts
from incdb.load.files import read_file
from incdb.load.format import Format
from incdb.load.frames import read_frame
from incdb.load.layout import find_layout
from incdb.load.spool import Spool


@pytest.fixture
def file(tmp_path):
    """Writes a file, with ` / ` between its lines."""

    def file(name, text):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text.replace(" / ", "\n") + "\n", encoding="utf-8")
        return path

    return file


@pytest.fixture
def spool(tmp_path):
    """Reads text, bytes or a data frame as a first load does, with no database."""

    def spool(content, name="sales.csv", **options):
        path, scratch, format = tmp_path / name, Path(mkdtemp(dir=tmp_path)), Format(**options)
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        framed = not isinstance(content, str | bytes | None)
        grid = read_frame(content) if framed else read_file(path, format, scratch)
        spool = Spool(grid, find_layout(grid, format, Format()), scratch / "lines")
        doubts.ask(spool, first=True)
        return spool

    return spool


@pytest.fixture
def lines(spool):
    """The key and the item of each line that has both."""

    def lines(*args, **options):
        spooled = spool(*args, **options)
        batches = spooled.read([*spooled.basket, spooled.item])
        rows = [row for _, columns in batches for row in zip(*(c.to_pylist() for c in columns), strict=True)]
        return [tuple(map(str, row)) for row in rows if "" not in row]

    return lines
