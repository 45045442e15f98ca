"""`incdb offers`."""

from argparse import Namespace

from incdb.cli import options, output, questions
from incdb.cli.catalogue import Catalogue
from incdb.errors import UsageError
from incdb.model import Model
from incdb.query.questions import QUESTIONS


def register(commands: options.Commands) -> None:
    question = QUESTIONS["offers"]
    parser = options.add_command(commands, "offers", f"list {question.summary}", run=offers)
    questions.add_arguments(parser, question.arguments)
    parser.add_argument("--all", action="store_true", help="list every product's page")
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
