"""The `view` command: thresholds saved under a name."""

from argparse import Namespace

from incdb.admin.views import SAVABLE
from incdb.cli import options, output, questions
from incdb.cli.catalogue import Catalogue
from incdb.model import Model


def register(commands: options.Commands) -> None:
    view = options.add_command(commands, "view", "save thresholds as a named view, live or as a snapshot")
    actions = view.add_subparsers(title="actions", metavar="ACTION", required=True)
    parsers = (
        options.add_command(actions, "create", "save a view in the model's schema", run=create),
        options.add_command(
            actions, "refresh", "renew a snapshot, without blocking its readers", run=refresh
        ),
        options.add_command(actions, "drop", "remove a saved view", run=drop),
    )
    for parser in parsers:
        parser.add_argument("name", metavar="NAME", help="the view's name")
    options.add_format(options.add_command(actions, "list", "list the saved views", run=list_))

    parser = parsers[0]
    parser.add_argument("--materialized", action="store_true", help="keep an indexed snapshot of the rows")
    parser.add_argument("--of", choices=tuple(SAVABLE), default="rules", help="default: rules")
    questions.add_arguments(parser, [argument for saved in SAVABLE.values() for argument in saved.arguments])


def create(model: Model, args: Namespace) -> None:
    thresholds = Catalogue(model).given(args)
    model.create_view(args.name, materialized=args.materialized, of=args.of, **thresholds)
    output.say(f"Created the view {args.name!r} in the schema {model.db.schema!r}.")


def refresh(model: Model, args: Namespace) -> None:
    model.refresh_view(args.name)
    output.say(f"Refreshed the view {args.name!r}.")


def drop(model: Model, args: Namespace) -> None:
    model.drop_view(args.name)
    output.say(f"Dropped the view {args.name!r}.")


def list_(model: Model, args: Namespace) -> None:
    rows = model.views()
    output.show(rows.columns, rows, args)
