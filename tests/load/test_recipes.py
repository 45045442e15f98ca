"""The recipes of docs/files.md, as written."""

import csv
import gzip
import re
import shlex
from pathlib import Path

import openpyxl
import pyarrow.csv
import pyarrow.parquet
import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "files.md").read_text(encoding="utf-8")
FILES = {
    name: text
    for caption, text in re.findall(r"^(`\w+\..*)\n```\w+\n([^`]*)```", PAGE, re.MULTILINE)
    for name in re.findall("`(.*?)`", caption)
}
FIRST, *OTHERS = re.findall(r"```console\n([^`]*)```", PAGE)
RECIPES = [FIRST * ("tuesday" in recipe) + recipe for recipe in OTHERS]


def save(name, text):
    if name.endswith(".xlsx"):
        book = openpyxl.Workbook()
        for row in csv.reader(text.splitlines()):
            book.active.append(row)
        book.save(name)
    elif name.endswith(".parquet"):
        pyarrow.parquet.write_table(pyarrow.csv.read_csv(pyarrow.py_buffer(text.encode())), name)
    else:
        Path(name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe.split()[3])
def test_a_recipe_gives_what_the_page_shows(recipe, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        save(name, text)
    for command, shown in re.findall(r"^\$ incdb (.*)\n([^$]*)", recipe, re.MULTILINE):
        done = cli(*shlex.split(command))
        assert done.code == 0, done.err
        if shown:
            assert done.out.splitlines() == shown.splitlines()
