"""`incdb offers`."""

from incdb.cli import options


def register(commands: options.Commands) -> None:
    pass
