"""The commands that say what to offer, and what replaces what."""

from argparse import Namespace

from incdb.cli import options, query
from incdb.cli.answer import Answer
from incdb.cli.options import given
from incdb.model import Model

NEGATIVE = ("min_support", "min_confidence", "containing", "top")
SUBSTITUTES = ("min_support", "containing", "top")


def register(commands: options.Commands) -> None:
    parser = query.add_command(commands, "recommend", "suggest items for a cart", recommend, "among")
    parser.add_argument("items", nargs="*", metavar="ITEM", help="the items in the cart")
    parser.add_argument("--top", type=int, default=10, metavar="N", help="how many (default: 10)")

    job = "list rules about what a basket lacks"
    query.add_command(commands, "negative-rules", job, negative_rules, *NEGATIVE)
    job = "list pairs that are seldom bought together"
    query.add_command(commands, "substitutes", job, substitutes, *SUBSTITUTES)


def recommend(model: Model, args: Namespace, answer: Answer) -> None:
    if not answer.stream(model.recommend, cart=args.items, top=args.top, among=args.among):
        answer.explain("Nothing is bought with this cart often enough. `incdb itemsets` lists best-sellers.")


def negative_rules(model: Model, args: Namespace, answer: Answer) -> None:
    show = answer.stream if given(args, *NEGATIVE) else answer.screenful
    if not show(model.negative_rules, **given(args, *NEGATIVE)):
        answer.explain("No negative rule reaches the thresholds. Try a lower --min-support than 0.01.")


def substitutes(model: Model, args: Namespace, answer: Answer) -> None:
    show = answer.stream if given(args, *SUBSTITUTES) else answer.screenful
    if not show(model.substitutes, **given(args, *SUBSTITUTES)):
        answer.explain("No two items are enough alike. Try a lower --min-support.")
