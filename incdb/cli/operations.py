"""The commands that keep a model running: watch, status and verify."""

import logging
import os
import signal
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import timedelta
from threading import Event, Thread
from typing import TYPE_CHECKING

from incdb.cli import options
from incdb.cli.output import say, to_json
from incdb.errors import Error
from incdb.model import Model
from incdb.words import plural

if TYPE_CHECKING:
    from incdb.admin.status import Status

# Below the ten seconds after which Docker sends SIGKILL.
GRACE_SECONDS = 3.0

log = logging.getLogger("incdb")


def register(commands: options.Commands) -> None:
    options.add_command(commands, "watch", "stay running, and refresh as changes commit", run=watch)

    parser = options.add_command(
        commands, "status", "show sizes, floor, knowledge date, backlog and health", run=status
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument(
        "--max-lag", metavar="INTERVAL", help="exit 1 if a change has waited longer than this, such as 5min"
    )

    options.add_command(commands, "verify", "recount from the source; exit 1 on any difference", run=verify)


def watch(model: Model, args: Namespace) -> None:
    with _stop_on_signal() as stop:
        model.watch(lambda done: say(f"{done.knowledge_date:%Y-%m-%d %H:%M:%S%z} {done}"), stop)


@contextmanager
def _stop_on_signal() -> Iterator[Event]:
    """SIGTERM and Ctrl-C set the event. A refresh that takes too long to finish is left to roll back."""
    stop, stopped = Event(), Event()

    def wind_down() -> None:
        stop.set()
        if not stopped.wait(GRACE_SECONDS):
            log.warning("Stopped in a refresh. The next one takes over its changes.")
            os._exit(0)  # No exception can reach into a kernel.

    def on_signal(*_: object) -> None:
        # On a thread, because the interrupted code may hold the event's lock.
        Thread(target=wind_down, daemon=True).start()

    before = {number: signal.signal(number, on_signal) for number in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield stop
    finally:
        stopped.set()
        for number, handler in before.items():
            signal.signal(number, handler)


def status(model: Model, args: Namespace) -> None:
    from incdb.admin.status import parse_lag

    max_lag = None if args.max_lag is None else parse_lag(model.db, args.max_lag)
    found = model.status()
    if args.json:
        print(to_json(asdict(found)))
    else:
        for label, value in _describe(found):
            say(f"{label:<16}{value}")
    for warning in found.warnings:
        log.warning("%s", warning)
    if found.problem:
        raise Error(found.problem)
    if max_lag is not None and found.lag > max_lag:
        raise Error(
            f"The model is {_duration(found.lag)} behind, more than {args.max_lag}. Run `incdb refresh`, or"
            " see whether `incdb watch` is running."
        )


def _describe(found: "Status") -> Iterator[tuple[str, str]]:
    yield "Model", found.model
    if found.source:
        yield "Source", found.source
    if found.definition:
        yield "Definition", found.definition
    yield from _sizes(found)
    date = found.knowledge_date
    yield "Knowledge date", f"{date:%Y-%m-%d %H:%M:%S%z}" if date else "none: not built yet"
    if found.pending is not None:
        yield "Pending", f"{found.pending:,} in the log"
    yield "Lag", _duration(found.lag)
    if found.slow_tables:
        yield "Slow tables", f"{', '.join(found.slow_tables)} (a change there compares the whole source)"
    if found.health == "stale":
        yield "Health", f"stale; the next refresh compares the whole source: {found.reason}"
    else:
        yield "Health", found.health


def _sizes(found: "Status") -> Iterator[tuple[str, str]]:
    if found.floor is None or found.disk_bytes is None:
        return  # A storefront is told no count.
    yield "Baskets", f"{found.baskets:,}"
    if found.left_out:
        yield "Left out", f"{found.left_out:,} more, larger than --max-basket-size"
    yield "Items", f"{found.items:,}"
    cap = f", up to {plural(found.max_length, 'item')} long" if found.max_length else ""
    yield "Itemsets", f"{found.itemsets:,} (keeps {found.keep}{cap})"
    support = f", a support of {found.min_support:.4g}" if found.min_support else ""
    how = {"auto": "automatic", "min_count": "pinned", "min_support": "follows --min-support"}[found.floor]
    yield "Floor", f"{found.min_count:,}{support} ({how})"
    if len(set(found.floors.values())) > 1:
        yield "Floor by length", _floors(found.floors)
    for level in found.levels:
        sizes = f"{level.categories:,} categor{'y' if level.categories == 1 else 'ies'}"
        yield (
            "Level",
            f"{level.name}: {sizes} in {plural(level.baskets, 'basket')}, floor {level.min_count:,}",
        )
    yield "On disk", f"{found.disk_bytes / 1e6:,.1f} MB"


def _floors(floors: dict[int, int]) -> str:
    """Such as `2 up to 2 items, 5 up to 3 items, 9 for longer itemsets`."""
    *shorter, (highest, _) = {count: length for length, count in floors.items()}.items()
    steps = [f"{count:,} up to {length} items" for count, length in shorter]
    return ", ".join([*steps, f"{highest:,} for longer itemsets"])


def _duration(time: timedelta) -> str:
    seconds = time.total_seconds()
    return f"{seconds:.1f} s" if seconds < 120 else str(timedelta(seconds=round(seconds)))


def verify(model: Model, args: Namespace) -> None:
    differences = model.verify()
    for difference in differences:
        say(difference)
    if differences:
        raise Error("The model differs from its source. `incdb refresh --full` writes it afresh.")
    say("The model is exact.")
