"""`incdb serve`: the live page and the JSON API."""

import logging
import os
import secrets
import signal
import sys
from argparse import Namespace
from ipaddress import ip_address

from incdb.cli import options
from incdb.cli.output import say
from incdb.errors import Error, NoModel, UsageError
from incdb.model import Model

log = logging.getLogger("incdb")


def register(commands: options.Commands) -> None:
    parser = options.add_command(commands, "serve", "serve the live page and the JSON API", run=run)
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, default=8765, help="0 takes any free one (default: 8765)")
    parser.epilog = (
        "INCDB_TOKEN opens what a plain reader may ask; on a terminal, one is made if it is not set."
        " INCDB_STOREFRONT_TOKEN opens only offers."
    )


def run(model: Model, args: Namespace) -> None:
    from incdb import server

    given = os.environ.get("INCDB_TOKEN")
    if not (given or sys.stdout.isatty()):
        raise UsageError(
            "Set INCDB_TOKEN to a secret, such as the output of `openssl rand -hex 16`. One is made only on a"
            " terminal, so that it reaches no log."
        )
    tokens = server.Tokens(given or secrets.token_urlsafe(), os.environ.get("INCDB_STOREFRONT_TOKEN") or None)
    _check_model(model)
    with server.listen(args.host, args.port) as socket:
        host, port, *_ = socket.getsockname()
        if not ip_address(host).is_loopback:
            log.warning("Other machines can connect, and tokens travel in the clear. Put HTTPS in front.")
        address = f"http://{f'[{host}]' if ':' in host else host}:{port}/"
        running = server.Server(model.db.url, model.db.schema, tokens)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: running.stop())
        say(f"Serving {model.db.schema!r} at {address}{'' if given else f'#token={tokens.reader}'}")
        running.run([socket])


def _check_model(model: Model) -> None:
    """A misspelt model will not mend itself. A database that is down may, and so may an old version."""
    try:
        with model.snapshot():
            pass
    except NoModel:
        raise
    except Error as error:
        log.warning(f"{error} Until then, questions get this as their answer.")
    model.close()
