"""Options that several commands share."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from incdb.cli import output
from incdb.source_options import HELP

Commands: TypeAlias = "argparse._SubParsersAction[Any]"


def add_command(commands: Commands, name: str, job: str, **defaults: object) -> argparse.ArgumentParser:
    """A command whose one-line job shows both in the list of commands and in its own help."""
    parser: argparse.ArgumentParser = commands.add_parser(
        name, help=job, description=f"{job[0].upper()}{job[1:]}."
    )
    parser.set_defaults(**defaults)
    return parser


def add_source(parser: argparse.ArgumentParser, without: tuple[str, ...] = ()) -> None:
    group = parser.add_argument_group("what to read")
    special: dict[str, dict[str, Any]] = {
        "key": {"action": "append"},
        "max_basket_size": {"type": _count_or("none")},
    }
    for name, (metavar, text) in HELP.items():
        if name not in without:
            group.add_argument(
                f"--{name.replace('_', '-')}", metavar=metavar, help=text, **special.get(name, {})
            )


def source(args: argparse.Namespace) -> dict[str, Any]:
    """The source options, as keywords for `Model.attach`, `load` and `set`."""
    return {name: getattr(args, name) for name in HELP if name in args}


def add_storage(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("what to store")
    group.add_argument(
        "--min-count",
        type=_count_or("auto"),
        metavar="N|auto",
        help="the floor: store every itemset in at least N baskets (a new model has auto)",
    )
    group.add_argument(
        "--min-support", type=float, metavar="F", help="a floor that is this fraction of the baskets"
    )
    group.add_argument(
        "--max-length", type=_count_or("none"), metavar="K|none", help="store no itemset of more than K items"
    )
    group.add_argument(
        "--keep", choices=("all", "closed"), help="store all itemsets, or only the closed ones"
    )


def storage(args: argparse.Namespace) -> dict[str, Any]:
    """The storage options, as keywords for `Model.attach`, `load` and `set`."""
    return {name: getattr(args, name) for name in ("min_count", "min_support", "max_length", "keep")}


def add_dask(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dask", metavar="ADDRESS", help="search for itemsets on this Dask cluster")


def add_format(parser: argparse.ArgumentParser) -> None:
    """For a command that gives its rows to `output.show`."""
    add = parser.add_mutually_exclusive_group().add_argument
    add("--format", choices=tuple(output.WRITERS), default="table", help="default: table")
    add("--output", type=_output_file, metavar="FILE", help="write a .csv, .json or .xlsx file")


def _output_file(name: str) -> Path:
    file = Path(name)
    if file.suffix.lower() not in output.SUFFIXES:
        raise argparse.ArgumentTypeError(f"{name!r} must end in .csv, .json or .xlsx")
    if not file.parent.is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder {str(file.parent)!r}")
    return file


def _count_or(word: str) -> Callable[[str], int | str]:
    def parse(text: str) -> int | str:
        try:
            return text if text == word else int(text)
        except ValueError:
            hint = " (a fraction of the baskets is --min-support)" if word == "auto" else ""
            raise argparse.ArgumentTypeError(f"{text!r} is neither a whole number nor {word}{hint}") from None

    return parse
