"""The commands that make a model, refresh it and change its options."""

from argparse import ArgumentParser, Namespace

from incdb.cli import options
from incdb.cli.output import say
from incdb.errors import UsageError
from incdb.model import Model


def register(commands: options.Commands) -> None:
    parser = options.add_command(
        commands, "attach", "create a model of a table, view or query, and build it", run=attach
    )
    _add_sales(parser, "source", required=True)
    options.add_source(parser)
    options.add_storage(parser)
    options.add_dask(parser)

    parser = options.add_command(
        commands, "refresh", "fold in the changes since the knowledge date", run=refresh
    )
    parser.add_argument("--full", action="store_true", help="compare the whole source")
    options.add_dask(parser)

    parser = options.add_command(
        commands, "set", "change a model's options in place; none removes one", run=set_
    )
    _add_sales(parser, "--source", required=False)
    options.add_source(parser)
    options.add_storage(parser)
    options.add_dask(parser)


def _add_sales(parser: ArgumentParser, source: str, required: bool) -> None:
    add = parser.add_argument
    add(source, metavar="SOURCE", help="the table, view or '(SELECT ...)' that has a row per item sold")
    add("--basket", required=required, metavar="COL[,COL]", help="the columns of the basket key")
    add("--item", required=required, metavar="COL", help="the column of the item")


def attach(model: Model, args: Namespace) -> None:
    given = options.source(args) | options.storage(args)
    say(model.attach(args.source, args.basket, args.item, dask=args.dask, **given))


def refresh(model: Model, args: Namespace) -> None:
    say(model.refresh(args.full, dask=args.dask))


def set_(model: Model, args: Namespace) -> None:
    given = options.source(args) | options.storage(args)
    given |= {"source": args.source, "basket": args.basket, "item": args.item}
    if all(value is None for value in given.values()):
        raise UsageError("There is nothing to set. `incdb set --help` lists the options.")
    model.set(**given, dask=args.dask)
    status = model.status()
    say(f"Now {status.itemsets:,} itemsets at floor {status.min_count:,}.")
