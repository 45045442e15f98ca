"""`incdb offers` and `incdb evaluate`."""

import logging
from argparse import Namespace

from incdb.cli import options, output, questions
from incdb.cli.catalogue import Catalogue
from incdb.errors import UsageError
from incdb.model import Model
from incdb.query.questions import QUESTIONS

log = logging.getLogger("incdb")


def register(commands: options.Commands) -> None:
    question = QUESTIONS["offers"]
    parser = options.add_command(commands, "offers", f"list {question.summary}", run=offers)
    questions.add_arguments(parser, question.arguments)
    parser.add_argument("--all", action="store_true", help="list every product's page")
    options.add_format(parser)

    job = "measure the offers for a cart on the shop's own history, beside best-sellers"
    parser = options.add_command(commands, "evaluate", job, run=evaluate)
    add = parser.add_argument
    add("--top", type=int, default=10, metavar="N", help="offers for each cart (default: 10)")
    add("--carts", type=int, default=1000, metavar="N", help="the latest baskets to try (default: 1000)")
    options.add_format(parser)


def offers(model: Model, args: Namespace) -> None:
    if args.all and (args.kind != "page" or args.items or args.customer):
        raise UsageError(
            "--all lists every product's page: `incdb offers page --all`, with no item or customer."
        )
    if args.kind == "again" and args.customer is None:
        raise UsageError("Say who may buy again, with --customer ID.")
    with model.snapshot():
        if model.db.value("SELECT has_function_privilege('count_of'::regproc, 'EXECUTE')"):
            given = Catalogue(model).given(args)
        else:  # A storefront may not look products up by name.
            given = {argument.name: getattr(args, argument.name) for argument in args.declared}
        if args.all:
            rows = model.all_pages(args.top, args.channel, given.get("exclude"))
        else:
            rows = model.offers(**given)
    output.show(rows.columns, rows, args)


def evaluate(model: Model, args: Namespace) -> None:
    rows = model.evaluate(args.top, args.carts)
    output.show(rows.columns, rows, args)
    log.info(
        f"hit_rate is the share of carts whose hidden item was among the first {args.top}. It is uncertain by"
        " about twice the error."
    )
