"""The recipes of docs/files.md, as written."""

import re
import shlex
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "files.md").read_text(encoding="utf-8")
FILES = {
    name: text
    for caption, text in re.findall(r"^(`\w+\..*)\n```\w+\n([^`]*)```", PAGE, re.MULTILINE)
    for name in re.findall("`(.*?)`", caption)
}
RECIPES = re.findall(r"```console\n([^`]*)```", PAGE)


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe.split()[3])
def test_a_recipe_gives_what_the_page_shows(recipe, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text, encoding="utf-8")
    for command, shown in re.findall(r"^\$ incdb (.*)\n([^$]*)", recipe, re.MULTILINE):
        done = cli(*shlex.split(command))
        assert done.code == 0, done.err
        if shown:
            assert done.out.splitlines() == shown.splitlines()
