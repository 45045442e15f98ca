"""The commands that list itemsets and rules."""

import logging
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from functools import partial
from math import floor
from typing import Any

from incdb.cli import options, query, segments
from incdb.cli.answer import SHORT_LIST, Answer, Listing
from incdb.cli.options import given
from incdb.cli.query import RULES, SUPPORT
from incdb.errors import UsageError
from incdb.model import Model
from incdb.query.rules import CORRECTIONS, ORDERS
from incdb.words import plural

log = logging.getLogger("incdb")

FEW_BASKETS = 100
"""Below this, nothing can be told from chance, and `incdb rules` lists what there is."""
TABLE_LEAVES_OUT = ("antecedent_count", "consequent_count", "leverage", "conviction")
ITEMSETS = (*SUPPORT, "min_length", "max_length", "containing")
KINDS = {
    "closed": "only those where no superset has the same count",
    "maximal": "only those where no superset is frequent",
    "generators": "only those where no subset has the same count",
}


def register(commands: options.Commands) -> None:
    job = "list what is bought together"
    parser = query.add_command(commands, "itemsets", job, itemsets, *ITEMSETS, "level", "top")
    kinds = parser.add_mutually_exclusive_group()
    for kind, text in KINDS.items():
        kinds.add_argument(f"--{kind}", dest="kind", action="store_const", const=kind, help=text)
    parser.add_argument("--order-by", choices=("count", "value"), help="highest first (default: count)")
    parser.add_argument("--all", action="store_true", help="every itemset at the floor, not a short list")
    options.add_segment(parser)

    job = "list rules; with no options, those worth acting on"
    parser = query.add_command(
        commands, "rules", job, rules, *RULES, "consequent", "max_length", "level", "top"
    )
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
    parser.add_argument("--in", dest="query", metavar="SELECT", help="count within the baskets of this query")
    parser.add_argument(
        "--measures", action="store_true", default=None, help="add Jaccard, cosine and the rest"
    )
    parser.add_argument("--customers", action="store_true", help="add how many customers each rule rests on")
    parser.add_argument("--order-by", choices=ORDERS, help="highest first (default: confidence)")
    lists = parser.add_mutually_exclusive_group()
    lists.add_argument("--all", action="store_true", help="every rule at the floor, not the short list")
    lists.add_argument("--best", action="store_true", help="the short list, also in an export")
    options.add_segment(parser)


def itemsets(model: Model, args: Namespace, answer: Answer) -> None:
    narrowed = given(args, *ITEMSETS, "kind")
    asked = narrowed | given(args, "level", "order_by") | _within(model, args)
    if args.all or (narrowed and not args.order_by):
        found = answer.ask(model.itemsets, **asked, top=args.top)
    else:
        if not asked and answer.is_table and args.top is None:
            # Best-sellers alone would fill the list, so nothing rarer than they are needs reading.
            sellers = model.itemsets(max_length=1, top=SHORT_LIST + 1)
            asked["min_count"] = sellers[-1].count if len(sellers) > SHORT_LIST else None
        found = answer.screenful(model.itemsets, **asked)
    lengths = Counter[bool]()

    def tallied() -> Iterator[Any]:
        for row in found.rows:
            lengths[row.length > 1] += 1
            yield row

    why = partial(_why_no_itemsets, model, answer, asked)
    if answer.show(Listing(found.columns, tallied()), why_none=why) and args.all:
        singles, others = plural(lengths[False], "single item"), plural(lengths[True], "itemset")
        log.info(f"Listed {singles} and {others} of two or more items.")


def rules(model: Model, args: Namespace, answer: Answer) -> None:
    if args.correction and args.alpha is None:
        args.alpha = 0.05
    narrowed = given(args, *RULES, "redundant", "alpha", "correction")
    own = narrowed | given(args, "consequent", "max_length", "measures", "order_by")
    if args.best and own:
        raise UsageError(
            "--best chooses its own thresholds and order. Give it only --top, --level or a segment."
        )
    if args.customers and args.query:
        raise UsageError("--customers cannot count within --in. Use --in-group, --since and --until.")
    scope = given(args, "level") | _within(model, args)
    if args.best or (answer.is_table and not (own or args.all or args.query)):
        _short_list(model, args, answer, scope)
        return
    if narrowed or args.all or args.query:
        found = answer.ask(model.rules, **own, **scope, top=args.top)
    else:
        found = answer.screenful(model.rules, **own, **scope)
    leave_out = () if args.measures else set(TABLE_LEAVES_OUT) - {args.order_by}
    found = _with_customers(model, args, found) if args.customers else found
    shown = answer.show(found, leave_out, partial(_why_no_rules, model, answer, own | scope))
    if shown > SHORT_LIST and args.output and not (own or args.all or args.top):
        log.info("That is every rule at the floor. For the short list, add --best.")


def _short_list(model: Model, args: Namespace, answer: Answer, scope: dict[str, Any]) -> None:
    top = SHORT_LIST if args.top is None else args.top
    others = "For others, give --min-support, --min-confidence or --all."
    if not args.best and 0 < (baskets := _baskets(model, scope)) < FEW_BASKETS:
        log.info(f"Too few baskets ({baskets}) to tell habits from chance. --all lists every rule.")
        found = answer.ask(model.rules, **scope, redundant=False, order_by="support", top=top)
        answer.show(found, TABLE_LEAVES_OUT, partial(_why_no_rules, model, answer, scope))
        return
    found = answer.ask(model.best_rules, **scope, top=top)
    if args.customers or (answer.is_table and answer.sales.has_customer and not args.query):
        found = _with_customers(model, args, found)
    why = segments.why_empty(answer.sales, scope) or f"No rule stands out from chance. {others}"
    if answer.show(found, TABLE_LEAVES_OUT, why) and not args.best:
        log.info(f"Rules worth acting on. {others} For one item, see `incdb companions ITEM`.")


def _with_customers(model: Model, args: Namespace, found: Listing) -> Listing:
    def customers(rule: dict[str, Any]) -> int | None:
        return model.customers_of(
            rule["antecedent"] + rule["consequent"], args.level, **options.segment(args)
        )

    return found.with_column("customers", customers)


def _within(model: Model, args: Namespace) -> dict[str, list[str]]:
    """The keyword that confines a question to the segment, if there is one."""
    segment = given(args, "query") if "query" in args else {}
    segment |= options.segment(args)
    return {"baskets": model.segment(**segment)} if segment else {}


def _baskets(model: Model, asked: dict[str, Any]) -> int:
    return len(asked["baskets"]) if "baskets" in asked else model.count_of([]) or 0


def _why_no_itemsets(model: Model, answer: Answer, asked: dict[str, Any]) -> str:
    return segments.why_empty(answer.sales, asked) or _why_too_rare(model, asked, asked.get("min_length", 1))


def _why_no_rules(model: Model, answer: Answer, asked: dict[str, Any]) -> str:
    """Take away the conditions on a rule's strength, and see whether any rule is left."""
    if reason := segments.why_empty(answer.sales, asked):
        return reason
    strength = ("min_confidence", "min_lift", "alpha", "correction")
    plain = {name: value for name, value in asked.items() if name not in (*strength, "order_by")}
    if asked.keys() & strength and (best := model.rules(**plain, order_by="confidence", top=1)):
        confidence, lift = best[0].confidence, model.rules(**plain, order_by="lift", top=1)[0].lift
        return (
            "Some rules are in enough baskets, but none is strong enough. The highest confidence is"
            f" {floor(confidence * 1000) / 1000}, and the highest lift {floor(lift * 100) / 100}."
            f" {'Leave out --significant, or ask for less.' if 'alpha' in asked else 'Ask for less.'}"
        )
    return _why_too_rare(model, asked, length=2)


def _why_too_rare(model: Model, asked: dict[str, Any], length: int) -> str:
    """Find the most frequent itemset that would do: at the floor or, around given items, below it too."""
    wanted = {*asked.get("containing", ()), *asked.get("consequent", ())[:1]}
    length = max(length, len(wanted))
    if length > asked.get("max_length", length):
        return f"That needs {plural(length, 'item')}, which is more than --max-length."
    found = model.itemsets(
        min_count=2 if wanted and length <= len(wanted) + 1 else None,
        min_length=length,
        max_length=length,
        containing=wanted or None,
        top=1,
        **{name: asked[name] for name in ("level", "baskets") if name in asked},
    )
    if not found:
        return "Nothing of that kind is in enough baskets. Try fewer items, or a lower --min-count."
    return (
        f"The most frequent of that kind is in {plural(found[0].count, 'basket')}."
        f" Try --min-count {found[0].count} or less, and no other threshold."
    )
