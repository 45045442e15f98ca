"""The tutorial's commands print what the page shows, on the real file."""

import re
import shlex
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "tutorial.md"
STEP = re.compile(r"^\$ incdb (.*\n(?:    [-'].*\n)*)((?:(?!\$|```).*\n)*)", re.MULTILINE)


def test_each_step_prints_what_the_page_shows(cli, data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("online-retail.csv.gz").symlink_to(data / "shops" / "online-retail.csv.gz")
    steps = STEP.findall(PAGE.read_text(encoding="utf-8"))
    assert len(steps) > 10
    for command, shown in steps:
        done = cli(*shlex.split(command.replace("\\\n", "")))
        assert done.code == 0, done.err
        assert not shown or done.out == shown, command
    assert Path("bundles.xlsx").exists()
