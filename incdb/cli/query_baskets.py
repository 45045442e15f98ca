"""The commands about the baskets that hold some items."""

from argparse import Namespace

from incdb.cli import options, query
from incdb.cli.answer import Answer
from incdb.model import Model
from incdb.query.rows import Rows


def register(commands: options.Commands) -> None:
    parser = query.add_command(commands, "count", "count the baskets that hold some items", count)
    parser.add_argument("items", nargs="+", metavar="ITEM", help="the items")
    parser.add_argument("--baskets", action="store_true", help="list the baskets' keys instead")


def count(model: Model, args: Namespace, answer: Answer) -> None:
    if not args.baskets:
        row = args.items, model.count_of(args.items), model.names(args.items)
        answer.show(Rows(["items", "count", "names"], [row]))
    elif not answer.show(Rows(["basket"], ([key] for key in model.baskets_with(args.items)))):
        answer.explain("No basket holds all these items. Try fewer of them.")
