"""`incdb report`: one page on what sells together."""

from argparse import Namespace

from incdb.cli import options
from incdb.cli.output import say
from incdb.model import Model


def register(commands: options.Commands) -> None:
    parser = options.add_command(commands, "report", "write one self-contained page to browse", run=run)
    parser.add_argument("file", metavar="FILE.html", help="the page to write")
    parser.add_argument("--min-support", type=float, metavar="F", help="show no rule below this support")
    parser.add_argument(
        "--min-confidence", type=float, metavar="F", help="show no rule below this confidence"
    )
    parser.add_argument(
        "--top", type=int, metavar="N", help="how many rules to list by each measure (default: 1000)"
    )
    options.add_segment(parser)


def run(model: Model, args: Namespace) -> None:
    asked = options.given(args, "min_support", "min_confidence", "top")
    model.report(args.file, **asked, **options.segment(args))
    say(f"Wrote {args.file}.")
