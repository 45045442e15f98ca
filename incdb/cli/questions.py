"""A command for each question that declares one, and what all commands that ask a model share."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from incdb.cli import options
from incdb.cli.answer import Answer
from incdb.model import Model
from incdb.query.arguments import FLAG, ITEMS, Argument
from incdb.query.questions import QUESTIONS

Command = Callable[[Answer, dict[str, Any], Namespace], object]
"""It gets the declared arguments that were given, with items as their codes; and all options."""


def register(commands: options.Commands) -> None:
    for name, question in QUESTIONS.items():
        if question.command:
            add(
                commands,
                question.command,
                f"list {question.summary}",
                partial(_show, name),
                question.arguments,
            )


def _show(name: str, answer: Answer, given: dict[str, Any], _: Namespace) -> None:
    answer.show(answer.ask(name, given))


def add(
    commands: options.Commands, name: str, job: str, command: Command, arguments: Iterable[Argument]
) -> ArgumentParser:
    parser = options.add_command(commands, name, job, run=partial(_run, command))
    add_arguments(parser, arguments)
    options.add_format(parser)
    return parser


def add_arguments(parser: ArgumentParser, arguments: Iterable[Argument]) -> None:
    """Of several with one name, the first counts."""
    declared: dict[str, Argument] = {}
    for argument in arguments:
        declared.setdefault(argument.name, argument)
    for argument in declared.values():
        _add_argument(parser, argument)
    parser.set_defaults(declared=list(declared.values()))


def _add_argument(parser: ArgumentParser, argument: Argument) -> None:
    kind, flag = argument.kind, argument.flag
    value: dict[str, Any] = {"help": argument.help, "type": kind.python_type}
    value |= {"choices": argument.choices} if argument.choices else {"metavar": kind.metavar}
    if flag == "":
        parser.add_argument(argument.name, nargs="*" if kind.is_list else "?", **value)
    elif argument.required:
        parser.add_argument(argument.name, nargs="+" if kind.is_list else None, **value)
    else:
        flag = flag or f"--{argument.name.replace('_', '-')}"
        if kind is FLAG:
            value = {"help": argument.help, "action": "store_const", "const": not flag.startswith("--no-")}
        elif kind.is_list:
            value |= {"action": "extend", "nargs": "+"} if kind is ITEMS else {"action": "append"}
        parser.add_argument(flag, dest=argument.name, **value)


def _run(command: Command, model: Model, args: Namespace) -> None:
    with model.snapshot(), Answer(model, args) as answer:
        command(answer, answer.catalogue.given(args), args)
