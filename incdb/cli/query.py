"""What the commands that ask a model share: their options, one snapshot, and items given by name."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

from incdb.cli import options, segments
from incdb.cli.answer import Answer
from incdb.cli.options import given as given
from incdb.model import Model
from incdb.query.rows import whole

Command = Callable[[Model, Namespace, Answer], None]

ITEMS: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "ITEM"}
OPTIONS: dict[str, dict[str, Any]] = {
    "min_support": {"type": float, "metavar": "F", "help": "at least this fraction of the baskets"},
    "min_count": {"type": int, "metavar": "N", "help": "at least N baskets"},
    "min_confidence": {"type": float, "metavar": "F", "help": "at least this confidence, from 0 to 1"},
    "min_lift": {"type": float, "metavar": "X", "help": "at least this lift"},
    "min_length": {"type": int, "metavar": "K", "help": "at least K items"},
    "max_length": {"type": int, "metavar": "K", "help": "at most K items"},
    "max_consequent": {"type": int, "metavar": "K", "help": "up to K items in the consequent (default: 1)"},
    "containing": {**ITEMS, "help": "with all these items"},
    "consequent": {**ITEMS, "help": "with only these items on the right"},
    "level": {"metavar": "COL", "help": "about the categories of this level, and not the products"},
    "among": {**ITEMS, "help": "suggest only these items"},
    "top": {"type": int, "metavar": "N", "help": "only the first N"},
}
SUPPORT = ("min_support", "min_count")
RULES = (*SUPPORT, "min_confidence", "min_lift", "containing", "max_consequent")
ITEM_ARGUMENTS = ("items", "containing", "consequent", "among")


def add_command(
    commands: options.Commands, name: str, job: str, run: Command, *shared: str
) -> ArgumentParser:
    parser = options.add_command(commands, name, job, run=partial(_run, run))
    add_options(parser, *shared)
    options.add_format(parser)
    return parser


def add_options(parser: ArgumentParser, *names: str) -> None:
    for name in names:
        parser.add_argument(f"--{name.replace('_', '-')}", **OPTIONS[name])


def add_redundant(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--no-redundant",
        dest="redundant",
        action="store_false",
        default=None,
        help="drop a rule if one with a part of its antecedent is as confident",
    )


def _run(command: Command, model: Model, args: Namespace) -> None:
    whole("top", getattr(args, "top", None))
    with model.snapshot(), Answer(model, args) as answer:
        segments.check_groups(model, args)
        for name in ITEM_ARGUMENTS:
            if typed := getattr(args, name, None):
                setattr(args, name, [answer.catalogue.code(item) for item in typed])
        command(model, args, answer)
