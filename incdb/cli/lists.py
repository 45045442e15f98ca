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
from incdb.query.arguments import GROUPS, ITEMSET, LEVEL, LIMIT, PRODUCT, TIMES, Argument
from incdb.query.questions import CORRECTION, QUESTIONS, RULE
from incdb.query.rules import KINDS, for_itemsets, for_rules
from incdb.words import plural

log = logging.getLogger("incdb")

FEW_BASKETS = 100
"""Below this, nothing can be told from chance, and `incdb rules` lists what there is."""
SEGMENT = (GROUPS, *TIMES)
SCOPE = {"level", "baskets", "top"}
"""The arguments that say which rules are meant, and set no threshold."""


def register(commands: options.Commands) -> None:
    def add(name: str, job: str, command: questions.Command, question: str, *more: Argument) -> Any:
        return questions.add(commands, name, job, command, [*more, *QUESTIONS[question].arguments])

    parser = add(
        "rules", "list rules; with no options, those worth acting on", rules, "rules", CORRECTION, *SEGMENT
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

    parser = add("itemsets", "list what is bought together", itemsets, "frequent_itemsets", *SEGMENT)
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
    job = "list the groups, or follow some items or a rule across them"
    questions.add(commands, "groups", job, groups, [RULE[0].but(flag=""), RULE[1], LEVEL, LIMIT])


def rules(answer: Answer, given: dict[str, Any], args: Namespace) -> None:
    if args.significant is not None or args.correction:
        given["alpha"] = 0.05 if args.significant is None else args.significant
    if args.customers and args.query:
        raise UsageError("--customers cannot count within --in. Use --in-group, --since and --until.")
    segment = _as_keys(answer, given, args.query)
    own = given.keys() - SCOPE
    if args.best and own:
        raise UsageError(
            "--best chooses its own thresholds and order. Give it only --top, --level or a segment."
        )

    def customers(rule: dict[str, Any]) -> int | None:
        return answer.model.customers_of(rule["antecedent"] + rule["consequent"], args.level, **segment)

    if not (args.best or (answer.is_table and not (own or args.all or args.query))):
        found = answer.ask(*for_rules(given), whole=bool(args.all or args.query))
        shown = answer.show(found.with_column("customers", customers) if args.customers else found)
        if shown > SHORT_LIST and args.output and not (own or args.all or args.top):
            log.info("That is every rule at the floor. For the short list, add --best.")
        return
    baskets = len(given["baskets"]) if "baskets" in given else answer.model.count_of([]) or 0
    if not args.best and 0 < baskets < FEW_BASKETS:
        log.info(f"Too few baskets ({baskets}) to tell habits from chance. --all lists every rule.")
        answer.show(answer.ask(*for_rules({**given, "redundant": False, "order_by": "support"})))
        return
    found = answer.ask("best_rules", given, whole=True)
    if args.customers or (answer.is_table and answer.model.sales_period().has_customer and not args.query):
        found = found.with_column("customers", customers)
    answer.show(found)
    if not args.best:
        log.info(
            "For other rules, give --min-support, --min-confidence or --all. See also `incdb companions`."
        )


def itemsets(answer: Answer, given: dict[str, Any], args: Namespace) -> None:
    _as_keys(answer, given)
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


def _as_keys(answer: Answer, given: dict[str, Any], query: str | None = None) -> dict[str, Any]:
    """Put the keys of the segment's baskets in the place of its filters, and return those."""
    segment = {argument.name: given.pop(argument.name) for argument in SEGMENT if argument.name in given}
    if segment or query:
        given["baskets"] = answer.model.segment(query, **segment)
    return segment


def items(answer: Answer, given: dict[str, Any], args: Namespace) -> None:
    given.pop("top", None)
    found, words = answer.model.ask("item_counts", **given, names=True), " ".join(args.words)
    rows = [row for row in found if matches(words, row.item, getattr(row, "name", ""))]
    rows = rows[::-1] if args.reverse else rows
    nothing = f"No name or code has all of {words!r}. Try fewer words, or parts of them."
    listing = answer.cut(Listing(found.columns, rows, notes=[] if rows else [nothing]))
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
    answer.show(Listing(list(row), [list(row.values())]))
    if row["count"] is None:
        log.info("At most one basket holds them all. To see which it is takes `incdb grant ROLE --baskets`.")


def companions(answer: Answer, given: dict[str, Any], _: Namespace) -> None:
    covered: set[str] = set()
    found = answer.ask("companions", given, whole=True).watched(lambda row: covered.add(row.item))
    if answer.show(found) and "item" not in given:
        products = len(answer.model.item_counts())
        share = 100 * len(covered) // products
        log.info(f"Companions for {len(covered):,} of {plural(products, 'product')} ({share}%).")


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
            yield pair.items[other], pair.names[other], pair.count, pair.lift

    return pairs._replace(columns=["substitute", "substitute_name", "baskets_with_both", "lift"], rows=rows())


def groups(answer: Answer, given: dict[str, Any], args: Namespace) -> None:
    if not args.antecedent and (args.consequent or args.level):
        raise UsageError("--then and --level need the items first, as in `incdb groups ITEM --then ITEM`.")
    # Without groups, `by_group` says how to add them.
    name = "by_group" if args.antecedent or not answer.model.sales_period().has_group else "groups"
    answer.show(answer.ask(name, given, whole=True))
