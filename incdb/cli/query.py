"""The commands that ask a model about itemsets, rules and carts."""

import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

from incdb.cli import options, output
from incdb.errors import UsageError
from incdb.model import Model
from incdb.query.rows import NAME_COLUMNS, Rows
from incdb.query.rules import CORRECTIONS, ORDERS

log = logging.getLogger("incdb")

Command = Callable[[Model, Namespace], None]

SHORT_LIST = 20
FEW_BASKETS = 100
"""Below this, nothing can be told from chance, and `incdb rules` lists what there is."""
TABLE_LEAVES_OUT = ("antecedent_count", "consequent_count", "leverage", "conviction")

OPTIONS: dict[str, dict[str, Any]] = {
    "min_support": {"type": float, "metavar": "F", "help": "at least this fraction of the baskets"},
    "min_count": {"type": int, "metavar": "N", "help": "at least N baskets"},
    "min_confidence": {"type": float, "metavar": "F", "help": "at least this confidence, from 0 to 1"},
    "min_lift": {"type": float, "metavar": "X", "help": "at least this lift"},
    "min_length": {"type": int, "metavar": "K", "help": "at least K items"},
    "max_length": {"type": int, "metavar": "K", "help": "at most K items"},
    "max_consequent": {"type": int, "metavar": "K", "help": "up to K items in the consequent (default: 1)"},
    "containing": {"nargs": "+", "action": "extend", "metavar": "ITEM", "help": "with all these items"},
    "top": {"type": int, "metavar": "N", "help": "print only the first N"},
}
SUPPORT = ("min_support", "min_count")
ITEMSETS = (*SUPPORT, "min_length", "max_length", "containing")
RULES = (*SUPPORT, "min_confidence", "min_lift", "containing", "max_consequent")
NEGATIVE = ("min_support", "min_confidence", "containing", "top")
SUBSTITUTES = ("min_support", "containing", "top")
COMPARE = (*SUPPORT, "min_confidence", "top")


def register(commands: options.Commands) -> None:
    def command(name: str, job: str, run: Command, *shared: str) -> ArgumentParser:
        parser = options.add_command(commands, name, job, run=partial(_run, run))
        add_options(parser, *shared)
        options.add_format(parser)
        return parser

    parser = command("itemsets", "list what is bought together", itemsets, *ITEMSETS, "top")
    kinds = parser.add_mutually_exclusive_group()
    for kind, text in (("closed", "no superset has the same count"), ("maximal", "no superset is frequent")):
        kinds.add_argument(
            f"--{kind}", dest="kind", action="store_const", const=kind, help=f"only those where {text}"
        )
    parser.add_argument("--all", action="store_true", help="every itemset at the floor, not a short list")

    parser = command("rules", "list rules; with no options, those worth acting on", rules, *RULES, "top")
    add_redundant(parser)
    parser.add_argument(
        "--significant",
        dest="alpha",
        nargs="?",
        type=float,
        const=0.05,
        metavar="ALPHA",
        help="only rules that stay significant after a multiple-testing correction (default level: 0.05)",
    )
    parser.add_argument("--correction", choices=CORRECTIONS, help="for --significant (default: holm)")
    parser.add_argument(
        "--in", dest="segment", metavar="SELECT", help="count within the baskets of this query"
    )
    parser.add_argument(
        "--measures", action="store_true", default=None, help="add Jaccard, cosine and the rest"
    )
    parser.add_argument("--order-by", choices=ORDERS, help="highest first (default: confidence)")
    lists = parser.add_mutually_exclusive_group()
    lists.add_argument("--all", action="store_true", help="every rule at the floor, not the short list")
    lists.add_argument("--best", action="store_true", help="the short list, also as CSV or JSON")

    command("negative-rules", "list rules about what a basket lacks", negative_rules, *NEGATIVE)
    command("substitutes", "list pairs that are seldom bought together", substitutes, *SUBSTITUTES)

    parser = command("compare", "show which rules rose, fell, appeared or went", compare, *COMPARE)
    parser.add_argument("before", metavar="BEFORE", help="a SELECT of the first segment's basket keys")
    parser.add_argument("after", metavar="AFTER", help="a SELECT of the second segment's basket keys")

    parser = command("recommend", "suggest items for a cart", recommend)
    parser.add_argument("cart", nargs="*", metavar="ITEM", help="the items in the cart")
    parser.add_argument("--top", type=int, default=10, metavar="N", help="how many (default: 10)")
    parser.add_argument(
        "--among", nargs="+", action="extend", metavar="ITEM", help="suggest only these items"
    )

    parser = command("count", "count the baskets that hold some items, even below the floor", count)
    parser.add_argument("items", nargs="+", metavar="ITEM", help="the items")
    parser.add_argument("--baskets", action="store_true", help="list the baskets' keys instead")


def add_options(parser: ArgumentParser, *names: str) -> None:
    for name in names:
        parser.add_argument(f"--{name.replace('_', '-')}", **OPTIONS[name])


def add_redundant(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--no-redundant",
        dest="redundant",
        action="store_false",
        default=None,
        help="drop a rule if one with a part of its antecedent is as confident",
    )


def given(args: Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def itemsets(model: Model, args: Namespace) -> None:
    asked = given(args, *ITEMSETS, "kind", "top")
    if asked or args.all or args.format != "table":
        _show(model.itemsets(**asked, names=True), args)
        return
    with model.snapshot():
        # Best-sellers alone would fill the list, so nothing rarer than they are needs reading.
        sellers = model.itemsets(max_length=1, top=SHORT_LIST + 1)
        lowest = sellers[-1].count if len(sellers) > SHORT_LIST else None
        _show_some(partial(model.itemsets, min_count=lowest), args)


def rules(model: Model, args: Namespace) -> None:
    asked = given(args, *RULES, "redundant", "alpha", "correction", "measures", "order_by", "segment")
    if args.best and asked:
        raise UsageError("--best chooses its own thresholds and order. Give it only --top and --format.")
    if args.correction:
        asked.setdefault("alpha", 0.05)
    with model.snapshot():
        if "segment" in asked:
            asked["baskets"] = model.segment(asked.pop("segment"))
        top = SHORT_LIST if args.top is None else args.top
        if args.best:
            found = model.best_rules(top, names=True)
        elif asked or args.all or args.format != "table":
            found = model.rules(**asked, top=args.top, names=True)
        elif (baskets := model.count_of([])) < FEW_BASKETS:
            log.info(f"Too few baskets ({baskets}) to tell habits from chance. --all lists every rule.")
            found = model.rules(redundant=False, order_by="support", top=top, names=True)
        else:
            found = model.best_rules(top, names=True)
            log.info(
                f"{'Rules worth acting on' if found else 'No rule stands out from chance'}."
                " For others, give --min-support, --min-confidence or --all. For one item, see"
                " `incdb recommend ITEM`."
            )
    _show(found, args, leave_out=() if args.measures else tuple(set(TABLE_LEAVES_OUT) - {args.order_by}))


def negative_rules(model: Model, args: Namespace) -> None:
    _show_some(model.negative_rules, args, *NEGATIVE)


def substitutes(model: Model, args: Namespace) -> None:
    _show_some(model.substitutes, args, *SUBSTITUTES)


def compare(model: Model, args: Namespace) -> None:
    with model.snapshot():
        segments = model.segment(args.before), model.segment(args.after)
        found = model.compare_rules(*segments, **given(args, *COMPARE), names=True)
    _show(found, args, leave_out=("support_before", "support_after", "lift_before", "lift_after"))


def recommend(model: Model, args: Namespace) -> None:
    _show(model.recommend(args.cart, args.top, args.among, names=True), args)


def count(model: Model, args: Namespace) -> None:
    if args.baskets:
        output.write(["basket"], ([key] for key in model.baskets_with(args.items)), args.format)
    else:
        output.write(["items", "count"], [[args.items, model.count_of(args.items)]], args.format)


def _run(command: Command, model: Model, args: Namespace) -> None:
    """An unknown item is no error, but it is likely a slip, or a name where the code is needed."""
    command(model, args)
    typed = [item for name in ("cart", "items", "containing") for item in getattr(args, name, None) or ()]
    if (unknown := next((item for item in typed if not model.count_of(item)), None)) is not None:
        alike = [
            repr(row.items[0]) + (f" ({row.names[0]})" if row.names != row.items else "")
            for row in model.itemsets(max_length=1, names=True)
            if unknown.casefold() in f"{row.items[0]} {row.names[0]}".casefold()
        ]
        hint = f" Try {' or '.join(alike[:3])}." if alike else ""
        log.info(f"No basket holds the item {unknown!r}.{hint}")


def _show_some(ask: Callable[..., Rows], args: Namespace, *names: str) -> None:
    """All that was asked for. With no option at all, that is a screenful."""
    asked = given(args, *names)
    if asked or args.format != "table":
        rows = ask(**asked, names=True)
    else:
        rows = ask(top=SHORT_LIST + 1, names=True)
        if len(rows) > SHORT_LIST:
            log.info(f"These are the first {SHORT_LIST}. For more, give --top, a threshold or --format csv.")
            rows.pop()
    _show(rows, args)


def _show(rows: Rows, args: Namespace, leave_out: tuple[str, ...] = ()) -> None:
    """A table is for reading, and has names in place of codes. An export has both, and every column."""
    if args.format != "table":
        output.write(rows.columns, rows, args.format)
        return
    columns = [name for name in rows.columns if name not in (*leave_out, *NAME_COLUMNS.values())]
    places = [rows.columns.index(NAME_COLUMNS.get(name, name)) for name in columns]
    output.write(columns, ([row[place] for place in places] for row in rows))
