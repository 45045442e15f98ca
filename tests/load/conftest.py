from pathlib import Path
from tempfile import mkdtemp

import pytest

from incdb import Error
from incdb.load import ambiguities, baskets
from incdb.load.files import read
from incdb.load.format import Format
from incdb.load.layout import find_layout
from incdb.load.staging import StagedFile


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
def stage(tmp_path):
    """Reads text, bytes or a data frame as a first load does, with no database."""

    def stage(content, name="sales.csv", **options):
        path, scratch, format = tmp_path / name, Path(mkdtemp(dir=tmp_path)), Format(**options)
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        framed = not isinstance(content, str | bytes | None)
        with read(content if framed else path, format) as grid:
            file = StagedFile(grid, find_layout(grid, format, Format()), None, scratch / "lines")
        for question in (*ambiguities.questions(file), *baskets.questions(file, first=True)):
            raise Error(f"{file.name} {question}")
        return file

    return stage


@pytest.fixture
def lines(stage):
    """The key and the item of each line that has both."""

    def lines(*args, **options):
        staged = stage(*args, **options)
        batches = staged.read([*staged.basket, staged.item])
        rows = [row for _, columns in batches for row in zip(*(c.to_pylist() for c in columns), strict=True)]
        return [tuple(map(str, row)) for row in rows if "" not in row]

    return lines
