"""`incdb report`: one page on what sells together."""

from argparse import Namespace

from incdb.cli import options, questions
from incdb.cli.catalogue import Catalogue
from incdb.cli.output import say
from incdb.model import Model
from incdb.query.arguments import MIN_CONFIDENCE, MIN_SUPPORT, SEGMENT, TOP


def register(commands: options.Commands) -> None:
    parser = options.add_command(commands, "report", "write one self-contained page to browse", run=run)
    parser.add_argument("file", metavar="FILE.html", help="the page to write")
    top = TOP.but(help="how many rules to list by each measure (default: 1000)")
    questions.add_arguments(parser, [MIN_SUPPORT, MIN_CONFIDENCE, top, *SEGMENT])


def run(model: Model, args: Namespace) -> None:
    model.report(args.file, **Catalogue(model).given(args))
    say(f"Wrote {args.file}.")
