"""The command reference matches the command line, links lead somewhere, and first examples run."""

import argparse
import re
import shlex
from pathlib import Path

import pytest

from incdb import cli

ROOT = Path(__file__).parent.parent
OPTION = re.compile(r"--[a-z][a-z-]*")


def sections(page):
    """The text under each heading, by its anchor."""
    _, *parts = re.split(r"^#+ (.*)\n", re.sub(r"```.*?```", "", page.read_text(), flags=re.S), flags=re.M)
    return {
        re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-"): text
        for title, text in zip(parts[::2], parts[1::2], strict=True)
    }


def commands(parser):
    return {
        name: command
        for action in parser._actions
        if isinstance(action, argparse._SubParsersAction)
        for name, command in action.choices.items()
    }


def options(parser):
    return set(parser._option_string_actions).union(*map(options, commands(parser).values())) - {"-h"}


@pytest.mark.parametrize("name", commands(cli.parser()))
def test_the_reference_has_the_command_and_exactly_its_options(name):
    reference, command = sections(ROOT / "docs/commands.md"), commands(cli.parser())[name]
    own = reference[name]
    links = [("", "every-command"), *re.findall(r"\]\(([\w.-]*)#(.*?)\)", own)]
    shared = [sections(ROOT / "docs" / (page or "commands.md"))[anchor] for page, anchor in links]

    assert options(command) <= set(OPTION.findall(" ".join([own, *shared])))
    assert set(OPTION.findall(" ".join(re.findall(r"^\| (`.*?`) \|", own, flags=re.M)))) <= options(command)
    assert all(f"`{name} {action}" in own for action in commands(command))


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_lead_to_a_page_and_a_heading(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", "".join(sections(page).values())):
        file, _, anchor = target.partition("#")
        linked = page.parent / file if file else page
        assert linked.exists(), target
        assert not anchor or anchor in sections(linked), target


def test_the_readmes_sale_changes_its_rule(cli):
    [session] = re.findall(r"```console\n([^`]*)```", (ROOT / "README.md").read_text())
    for command, shown in re.findall(r"^\$ incdb (.*)\n([^$]*)", session, re.MULTILINE):
        done = cli(*shlex.split(command))
        assert done.code == 0, done.err
        assert not shown or done.out.splitlines() == shown.splitlines()


def test_the_python_example_runs(url, shop, capsys):
    shop.execute("CREATE TABLE sales AS SELECT 1 AS order_id, unnest('{a,b}'::text[]) AS sku")
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    exec(code.replace('"postgresql:///shop"', repr(url)), {})
    assert capsys.readouterr().out.splitlines() == ["0 0 0", "['a'] ['b'] 1.0", "['b'] ['a'] 1.0"]
