"""The commands that list itemsets and rules."""

import logging
from argparse import Namespace

from incdb.cli import options, query
from incdb.cli.answer import SHORT_LIST, Answer
from incdb.cli.options import given
from incdb.cli.query import RULES, SUPPORT
from incdb.errors import UsageError
from incdb.model import Model
from incdb.query.rules import CORRECTIONS, ORDERS

log = logging.getLogger("incdb")

FEW_BASKETS = 100
"""Below this, nothing can be told from chance, and `incdb rules` lists what there is."""
TABLE_LEAVES_OUT = ("antecedent_count", "consequent_count", "leverage", "conviction")
ITEMSETS = (*SUPPORT, "min_length", "max_length", "containing")
COMPARE = (*SUPPORT, "min_confidence", "top")


def register(commands: options.Commands) -> None:
    parser = query.add_command(
        commands, "itemsets", "list what is bought together", itemsets, *ITEMSETS, "top"
    )
    kinds = parser.add_mutually_exclusive_group()
    for kind, text in (("closed", "no superset has the same count"), ("maximal", "no superset is frequent")):
        kinds.add_argument(
            f"--{kind}", dest="kind", action="store_const", const=kind, help=f"only those where {text}"
        )
    parser.add_argument("--all", action="store_true", help="every itemset at the floor, not a short list")

    job = "list rules; with no options, those worth acting on"
    parser = query.add_command(commands, "rules", job, rules, *RULES, "top")
    query.add_redundant(parser)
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
    lists.add_argument("--best", action="store_true", help="the short list, also in an export")

    job = "show which rules rose, fell, appeared or went"
    parser = query.add_command(commands, "compare", job, compare, *COMPARE)
    parser.add_argument("before", metavar="BEFORE", help="a SELECT of the first segment's basket keys")
    parser.add_argument("after", metavar="AFTER", help="a SELECT of the second segment's basket keys")


def itemsets(model: Model, args: Namespace, answer: Answer) -> None:
    asked = given(args, *ITEMSETS, "kind", "top")
    if asked or args.all or answer.format != "table":
        shown = answer.stream(model.itemsets, **asked)
    else:
        # Best-sellers alone would fill the list, so nothing rarer than they are needs reading.
        sellers = model.itemsets(max_length=1, top=SHORT_LIST + 1)
        lowest = sellers[-1].count if len(sellers) > SHORT_LIST else None
        shown = answer.screenful(model.itemsets, min_count=lowest)
    if not shown:
        answer.explain("No itemset is in enough baskets. Try a lower --min-count.")


def rules(model: Model, args: Namespace, answer: Answer) -> None:
    asked = given(args, *RULES, "redundant", "alpha", "correction", "measures", "order_by", "segment")
    if args.best and asked:
        raise UsageError("--best chooses its own thresholds and order. Give it only --top and --format.")
    if args.correction:
        asked.setdefault("alpha", 0.05)
    if "segment" in asked:
        asked["baskets"] = model.segment(asked.pop("segment"))
    top = SHORT_LIST if args.top is None else args.top
    leave_out = () if args.measures else tuple(set(TABLE_LEAVES_OUT) - {args.order_by})
    if args.best:
        answer.stream(model.best_rules, leave_out, top=top)
    elif asked or args.all or answer.format != "table":
        answer.stream(model.rules, leave_out, **asked, top=args.top)
    elif (baskets := model.count_of([])) < FEW_BASKETS:
        log.info(f"Too few baskets ({baskets}) to tell habits from chance. --all lists every rule.")
        answer.stream(model.rules, leave_out, redundant=False, order_by="support", top=top)
    else:
        found = answer.stream(model.best_rules, leave_out, top=top)
        log.info(
            f"{'Rules worth acting on' if found else 'No rule stands out from chance'}."
            " For others, give --min-support, --min-confidence or --all. For one item, see"
            " `incdb recommend ITEM`."
        )


def compare(model: Model, args: Namespace, answer: Answer) -> None:
    before, after = model.segment(args.before), model.segment(args.after)
    leave_out = ("support_before", "support_after", "lift_before", "lift_after")
    answer.stream(model.compare_rules, leave_out, before=before, after=after, **given(args, *COMPARE))
