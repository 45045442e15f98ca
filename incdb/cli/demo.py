"""`incdb demo`: a shop is mined, its sales change, and the rules follow."""

import os
import shlex
import shutil
import sys
from argparse import Namespace
from decimal import Decimal
from pathlib import Path
from typing import Any

from incdb.cli import options, output
from incdb.cli.output import say
from incdb.errors import UsageError
from incdb.model import Model, connect

RULES_SHOWN, OTHERS_SHOWN = 6, 3
NEXT_COMMANDS = (
    "rules",
    "recommend spaghetti gin",
    "trend 'Ice cream'",
    "compare --in-group Harbour --in-group Station",
    "sql \"DELETE FROM demo_shop.sales WHERE sku = 'limes'\"",
    "refresh",
    'sql "SELECT antecedent, consequent, lift FROM rules(0.01, 0.5)"',
    "report demo.html",
)


def register(commands: options.Commands) -> None:
    job = "make a small shop, mine it, change some sales, and show which rules moved"
    parser = options.add_command(commands, "demo", job, run=run, creates_server=True)
    parser.add_argument("--baskets", type=int, default=20_000, metavar="N", help="its size (default: 20000)")


def run(given: Model, args: Namespace) -> None:
    from incdb import demo

    if args.model not in (None, demo.MODEL):
        raise UsageError(f"The demo's model is always {demo.MODEL!r}. Leave out --model.")
    with connect(given.db.url, demo.MODEL) as model:
        lines = demo.open_shop(model, args.baskets)
        _step("1. A synthetic shop, in demo_shop.items, .transactions and .sales")
        say(
            f"{args.baskets:,} baskets with {lines:,} lines. Its products, customers and habits are invented."
        )

        _step("2. Mine it once (the first run on a machine also compiles the miner)")
        say(demo.mine(model))
        say()
        _show_rules("rule", model.best_rules(top=RULES_SHOWN, names=True))

        _step("3. Categories, seasons, customers and stores, from the same model")
        _show_rules("rule between categories", model.best_rules(top=RULES_SHOWN, level="category"))
        say()
        _show_customers_and_time(model)
        before = _pair_rules(model)

        _step("4. The sales change, in plain SQL")
        for change in demo.trade(model.db, args.baskets):
            say(change)

        _step("5. Refresh, which reads only those baskets")
        say(model.refresh())
        say()
        _show_moves(before, _pair_rules(model))

    _step("6. Your turn")
    on_demo = f"{_program()}{' --db URL' if args.db else ''} --model {demo.MODEL}"
    for command in NEXT_COMMANDS:
        say(f"{on_demo} {command}")
    if not (args.db or os.environ.get("INCDB_URL")):
        say(f"{_program()} stop")
    say()
    say(f"Or see it all in a browser, live: {on_demo} serve")


def _show_rules(heading: str, rules: list[Any]) -> None:
    output.write(
        [heading, "sales beyond chance", "baskets", "confidence %", "adjusted lift"],
        [
            (
                _title(rule),
                round(rule.excess),
                rule.count,
                _percent(rule.confidence),
                _tenths(rule.adjusted_lift),
            )
            for rule in rules
        ],
    )


def _show_customers_and_time(model: Model) -> None:
    output.write(
        ["rising in the last 28 days", "% of baskets before", "now"],
        [
            (row.name, _percent(row.support_before), _percent(row.support_after))
            for row in model.rising(top=OTHERS_SHOWN, names=True)
        ],
    )
    say()
    output.write(
        ["next trip after coffee filters", "% of trips", "lift"],
        [
            (row.name, _percent(row.confidence), _tenths(row.lift))
            for row in model.next_purchases("coffee-filters", 1, names=True)
        ],
    )
    say()
    output.write(
        ["Coffee → Cookies in", "confidence %"],
        [(row.group_name, _percent(row.confidence or 0)) for row in model.by_group("coffee", "cookies")],
    )


def _pair_rules(model: Model) -> dict[str, Any]:
    skus = [product.item for product in model.item_counts()]
    return {_title(rule): rule for rule in model.pairs(skus, names=True)}


def _show_moves(before: dict[str, Any], after: dict[str, Any]) -> None:
    moves = [(title, before[title], rule) for title, rule in after.items() if title in before]
    moves.sort(key=lambda move: -abs(move[2].confidence - move[1].confidence))
    output.write(
        ["rule that moved most", "baskets before", "after", "confidence % before", "after"],
        [
            (title, old.count, new.count, _percent(old.confidence), _percent(new.confidence))
            for title, old, new in moves[:RULES_SHOWN]
        ],
    )


def _title(rule: Any) -> str:
    """Categories have no names besides themselves."""
    left, right = (
        getattr(rule, "antecedent_names", rule.antecedent),
        getattr(rule, "consequent_names", rule.consequent),
    )
    return f"{left[0]} → {right[0]}"


def _tenths(number: float) -> Decimal:
    return round(Decimal(number), 1)


def _percent(fraction: float) -> int:
    return round(100 * fraction)


def _step(title: str) -> None:
    print(f"\n{title}\n", flush=True)


def _program() -> str:
    """How to call incdb from here. `make demo` runs one that is not on the PATH."""
    called = Path(sys.argv[0])
    return shlex.quote(str(called)) if called.name == "incdb" and not shutil.which("incdb") else "incdb"
