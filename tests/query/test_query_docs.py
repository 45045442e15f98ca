"""Every example in the SQL reference and the recipes runs on the demo, and finds something."""

import re
import shlex
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_the_examples_run_on_the_demo(cli, shop, url, monkeypatch):
    assert cli("demo", "--baskets", 3000).code == 0
    monkeypatch.setenv("INCDB_URL", url)
    monkeypatch.setenv("INCDB_MODEL", "demo")
    text = (DOCS / "sql.md").read_text() + (DOCS / "recipes.md").read_text()
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", text, flags=re.S | re.M)
    assert {language for language, _ in blocks} == {"sql", "sh", "python"}
    for language, code in blocks:
        if language == "sql":
            assert shop.execute(code).set_result(-1).fetchall(), code
        elif language == "sh":
            for line in code.replace("\\\n", "").splitlines():
                done = cli(*shlex.split(line)[1:])
                assert (done.code, bool(done.out)) == (0, True), done.err
        else:
            exec(code, made := {})
            assert len(made["rules"]), code
