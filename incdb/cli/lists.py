"""The commands that choose among several questions, or that arrange an answer in a way of their own."""

import logging
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from typing import Any

from incdb.cli import options, questions
from incdb.cli.answer import SHORT_LIST, Answer, Listing
from incdb.cli.catalogue import matches
from incdb.errors import UsageError
from incdb.query.arguments import ITEMSET, LEVEL, LIMIT, PRODUCT, SEGMENT, WITHIN, Argument, is_day
from incdb.query.questions import QUESTIONS
from incdb.query.questions.rules import CORRECTION
from incdb.query.questions.sales import RULE
from incdb.query.rules import KINDS, for_itemsets, for_rules
from incdb.words import plural

log = logging.getLogger("incdb")

FEW_BASKETS = 100
"""Below this, nothing can be told from chance, and `incdb rules` lists what there is."""
SCOPE = {"level", "baskets", "groups", "since", "until", "within", "top"}
"""The arguments that say which rules are meant, and set no threshold."""


def register(commands: options.Commands) -> None:
    def add(name: str, job: str, command: questions.Command, question: str, *more: Argument) -> Any:
        return questions.add(commands, name, job, command, [*more, *QUESTIONS[question].arguments])

    parser = add(
        "rules", "list rules; with no options, those worth acting on", rules, "rules", CORRECTION, WITHIN
    )
    parser.add_argument(
        "--significant",
        nargs="?",
        type=float,
        const=0.05,
        metavar="ALPHA",
        help="only rules that stay significant after a multiple-testing correction (default level: 0.05)",
    )
    parser.add_argument("--in", dest="query", metavar="SELECT", help="count within the baskets of this query")
    parser.add_argument("--customers", action="store_true", help="add how many customers each rule rests on")
    lists = parser.add_mutually_exclusive_group()
    lists.add_argument("--all", action="store_true", help="every rule at the floor, not the short list")
    lists.add_argument("--best", action="store_true", help="the short list, also in an export")

    parser = add("itemsets", "list what is bought together", itemsets, "frequent_itemsets")
    parser.add_argument("--all", action="store_true", help="every itemset at the floor, not a short list")
    kinds = parser.add_mutually_exclusive_group()
    for kind, name in [*KINDS.items()][1:]:
        text = f"only {QUESTIONS[name].summary}"
        kinds.add_argument(f"--{kind}", dest="kind", action="store_const", const=kind, help=text)

    parser = add("items", "list or find products, with their sales", items, "item_counts")
    parser.add_argument("words", nargs="*", metavar="WORD", help="only those with these in the name or code")
    parser.add_argument("--reverse", action="store_true", help="the lowest first")

    parser = add("count", "count the baskets that hold some items", count, "count_of", ITEMSET)
    parser.add_argument("--baskets", action="store_true", help="list the baskets' keys instead")

    add("companions", "list what belongs with a product", companions, "companions")
    product = Argument("item", PRODUCT, "the product (default: pairs of best-sellers)", flag="")
    add("substitutes", "list what could replace a product", substitutes, "substitutes", product)
    parser = add("rising", f"list {QUESTIONS['rising'].summary}", rising, "rising")
    parser.add_argument("--pairs", action="store_true", help="list pairs, and not single products")
    job = "list the groups, or follow some items or a rule across them"
    questions.add(commands, "groups", job, groups, [RULE[0].but(flag=""), RULE[1], LEVEL, LIMIT])


def rules(answer: Answer, given: dict[str, Any], args: Namespace) -> None:
    if args.significant is not None or args.correction:
        given["alpha"] = 0.05 if args.significant is None else args.significant
    if args.customers and args.query:
        raise UsageError("--customers cannot count within --in. Use --in-group, --since and --until.")
    segment = _settle_segment(answer, given, args.query)
    own, is_best = given.keys() - SCOPE, args.best or "within" in given
    if is_best and (own or args.all):
        raise UsageError(
            "--best and --within give the short list, which chooses its own thresholds and order. Give them"
            " only --top, --level or a segment."
        )

    def customers(rule: dict[str, Any]) -> int | None:
        return answer.model.customers_of(rule["antecedent"] + rule["consequent"], args.level, **segment)

    if not (is_best or (answer.is_table and not (own or args.all or args.query))):
        found = answer.ask(*for_rules(given), whole=bool(args.all or args.query))
        shown = answer.show(found.with_column("customers", customers) if args.customers else found)
        if shown > SHORT_LIST and args.output and not (own or args.all or args.top):
            log.info("That is every rule at the floor. For the short list, add --best.")
    elif not is_best and 0 < (baskets := answer.model.count_of([]) or 0) < FEW_BASKETS:
        log.info(f"Too few baskets ({baskets}) to tell habits from chance. --all lists every rule.")
        answer.show(answer.ask(*for_rules({**given, "redundant": False, "order_by": "support"})))
    else:
        answer.show(answer.ask("best_rules", given))
        if not is_best:
            log.info("For other rules, give --min-support, --min-confidence or --all.")


def itemsets(answer: Answer, given: dict[str, Any], args: Namespace) -> None:
    _settle_segment(answer, given)
    whole = args.all or bool(args.kind and not args.order_by)
    if not (given or whole or args.kind) and answer.is_table:
        # Best-sellers alone would fill the list, so nothing rarer than they are needs reading.
        sellers = answer.model.itemsets(max_length=1, top=SHORT_LIST + 1)
        given = {"order_by": "count", "min_count": sellers[-1].count if len(sellers) > SHORT_LIST else None}
    lengths = Counter[bool]()
    found = answer.ask(*for_itemsets({**given, "kind": args.kind or "frequent"}), whole=whole)
    if answer.show(found.watched(lambda row: lengths.update([row.length > 1]))) and args.all:
        singles, others = plural(lengths[False], "single item"), plural(lengths[True], "itemset")
        log.info(f"Listed {singles} and {others} of two or more items.")


def _settle_segment(answer: Answer, given: dict[str, Any], query: str | None = None) -> dict[str, Any]:
    """Return the segment's filters. The questions take whole days, so anything finer goes as basket keys."""
    segment = {argument.name: given[argument.name] for argument in SEGMENT if argument.name in given}
    if query or not all(is_day(name, segment[name]) for name in segment.keys() - {"groups"}):
        given["baskets"] = answer.model.segment(query, **{name: given.pop(name) for name in segment})
    return segment


def rising(answer: Answer, given: dict[str, Any], args: Namespace) -> None:
    answer.show(answer.ask("rising_pairs" if args.pairs else "rising", given))


def items(answer: Answer, given: dict[str, Any], args: Namespace) -> None:
    given.pop("top", None)
    if args.order_by == "value":
        given["order_by"] = "net_value"
    found, words = answer.model.ask("item_counts", **given, names=True), " ".join(args.words)
    rows = [row for row in found if matches(words, row.item, getattr(row, "name", ""))]
    rows = rows[::-1] if args.reverse else rows
    lesser = ["value"] * any(row.net_value is not None for row in found)
    nothing = f"No name or code has all of {words!r}. Try fewer words, or parts of them."
    listing = answer.cut(Listing(found.columns, rows, lesser, [] if rows else [nothing]))
    if answer.is_table and any(getattr(row, "name", row.item) != row.item for row in rows):
        listing = listing.with_column("code", lambda row: row["item"])
    answer.show(listing)


def count(answer: Answer, given: dict[str, Any], args: Namespace) -> None:
    if args.baskets:
        answer.show(answer.ask("baskets_with", given))
        return
    model, items, sales = answer.model, given["items"], answer.model.sales_period()
    row = {"items": items, "count": model.count_of(items), "names": model.names(items)}
    if sales.has_value:
        row["value"] = model.value_of(items)
    if sales.has_customer:
        row["customers"] = model.customers_of(items)
    if sales.has_value and len({*items}) == 1:
        row["net_value"] = next((sold.net_value for sold in model.item_counts() if sold.item in items), None)
    answer.show(Listing(list(row), [list(row.values())], ["value"] * (row.get("net_value") is not None)))
    if row["count"] is None:
        log.info("At most one basket holds them all. To see which it is takes `incdb grant ROLE --baskets`.")


def companions(answer: Answer, given: dict[str, Any], _: Namespace) -> None:
    covered: dict[str, bool] = {}
    found = answer.ask("companions", given).watched(lambda row: covered.setdefault(row.item, not row.weak))
    if answer.show(found) and "item" not in given:
        products = len(answer.model.item_counts())
        log.info(
            f"Companions for {len(covered):,} of {plural(products, 'product')}"
            f" ({100 * len(covered) // products}%). {sum(covered.values()):,} have one that is not weak."
        )


def substitutes(answer: Answer, given: dict[str, Any], _: Namespace) -> None:
    if "item" in given:
        given["containing"] = [given.pop("item"), *given.get("containing", ())]
    found = answer.ask("substitutes", given)
    if answer.is_table and len(given.get("containing", ())) == 1:
        found = _partners(found, given["containing"][0])
    answer.show(found)


def _partners(pairs: Listing, item: str) -> Listing:
    """Of each pair, the item that was not asked about."""

    def rows() -> Iterator[tuple[object, ...]]:
        for pair in pairs.rows:
            other = 1 - pair.items.index(item)
            yield pair.items[other], pair.names[other], pair.shared_customers, pair.count

    columns = ["substitute", "substitute_name", "shared_customers", "baskets_with_both"]
    return pairs._replace(columns=columns, rows=rows())


def groups(answer: Answer, given: dict[str, Any], args: Namespace) -> None:
    if not args.antecedent and (args.consequent or args.level):
        raise UsageError("--then and --level need the items first, as in `incdb groups ITEM --then ITEM`.")
    # Without groups, `by_group` says how to add them.
    name = "by_group" if args.antecedent or not answer.model.sales_period().has_group else "groups"
    answer.show(answer.ask(name, given, whole=True))
