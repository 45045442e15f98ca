"""The commands that share, upgrade and remove a model, and stop the private server."""

import sys
from argparse import Namespace

from incdb.cli import options
from incdb.cli.output import printable, say
from incdb.errors import Error, UsageError
from incdb.model import Model


def register(commands: options.Commands) -> None:
    parser = options.add_command(commands, "grant", "let a role read itemsets, rules and names", run=grant)
    parser.add_argument("role", metavar="ROLE", help="the role's exact name, or public for every role")
    level = parser.add_mutually_exclusive_group()
    level.add_argument("--storefront", action="store_true", help="only offers and health, with no count")
    level.add_argument("--baskets", action="store_true", help="also what shows single baskets")
    level.add_argument("--worker", action="store_true", help="also read the source and refresh")

    options.add_command(commands, "upgrade", "migrate the model to this version of incdb", run=upgrade)

    parser = options.add_command(commands, "detach", "remove the model and its triggers", run=detach)
    parser.add_argument("--yes", action="store_true", help="do not ask first")

    options.add_command(commands, "stop", "stop the private server, and keep its data", run_alone=stop)


def grant(model: Model, args: Namespace) -> None:
    model.grant(args.role, baskets=args.baskets, worker=args.worker, storefront=args.storefront)
    if args.worker:
        say(f"{args.role} may read the source and the whole model, and refresh it.")
    elif args.storefront:
        say(f"{args.role} may ask for offers, and for the model's health.")
    else:
        say(f"{args.role} may read itemsets, rules and names{', and single baskets' * args.baskets}.")


def upgrade(model: Model, args: Namespace) -> None:
    say("Upgraded the model." if model.upgrade() else "The model already has this version.")


def detach(model: Model, args: Namespace) -> None:
    from incdb.admin.detach import contents

    name = repr(model.db.schema)
    for line in ("Detaching removes:", *(f"  {part}" for part in contents(model.db))):
        print(printable(line), file=sys.stderr)
    if not args.yes:
        if not (sys.stdin and sys.stdin.isatty()):
            raise UsageError(f"There is no terminal to confirm on. To remove the model {name}, add --yes.")
        question = f"Remove the model {name} and its triggers? Your own tables stay. [y/N] "
        print(printable(question), end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise Error("Nothing was removed.")
    model.detach()
    say(f"Removed the model {name} and its triggers.")


def stop(args: Namespace) -> None:
    from incdb.postgres import server

    if args.db:
        raise UsageError("`incdb stop` stops only the private server. Leave out --db.")
    say("Stopped the private server." if server.stop() else "The private server is not running.")
