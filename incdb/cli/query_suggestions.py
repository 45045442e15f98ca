"""The commands that say what to offer, and what replaces what."""

import logging
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from incdb.cli import options, query
from incdb.cli.answer import Answer, Listing
from incdb.cli.options import given
from incdb.model import Model
from incdb.words import plural

log = logging.getLogger("incdb")

NEGATIVE = ("min_support", "min_confidence", "containing")


def register(commands: options.Commands) -> None:
    parser = query.add_command(commands, "companions", "list what belongs with a product", companions)
    parser.add_argument("item", nargs="?", metavar="ITEM", help="the product (default: every product)")
    parser.add_argument("--top", type=int, default=10, metavar="N", help="how many for each (default: 10)")
    # The item stays a product, so this is not the `level` by which typed items are looked up.
    parser.add_argument(
        "--level", dest="companion_level", metavar="COL", help="list categories of this level"
    )

    parser = query.add_command(commands, "recommend", "suggest items for a cart", recommend, "among")
    parser.add_argument("items", nargs="*", metavar="ITEM", help="the items in the cart")
    parser.add_argument("--top", type=int, default=10, metavar="N", help="how many (default: 10)")
    parser.add_argument("--customer", metavar="ID", help="also use what this customer has bought before")

    job = "list what could replace a product"
    parser = query.add_command(commands, "substitutes", job, substitutes, "min_support", "containing", "top")
    parser.add_argument(
        "item", nargs="?", metavar="ITEM", help="the product (default: pairs of best-sellers)"
    )

    job = "list rules about what a basket lacks"
    query.add_command(commands, "negative-rules", job, negative_rules, *NEGATIVE, "top")


def companions(model: Model, args: Namespace, answer: Answer) -> None:
    item = None if args.item is None else answer.catalogue.code(args.item)
    found = answer.ask(model.companions, item=item, top=args.top, level=args.companion_level)
    if item is not None:
        rows = list(found.rows)
        leave_out = ["item", *([] if any(row.via for row in rows) else ["via"])]
        why = (
            "Nothing belongs with that product yet. `incdb recommend` also offers what sells with everything."
        )
        answer.show(Listing(found.columns, rows), leave_out, why)
        return
    covered = set()

    def noted() -> Iterator[Any]:
        for row in found.rows:
            covered.add(row.item)
            yield row

    if answer.show(Listing(found.columns, noted()), why_none="No two products share two baskets yet."):
        products = len(model.item_counts())
        share = 100 * len(covered) // products
        log.info(f"Companions for {len(covered):,} of {plural(products, 'product')} ({share}%).")


def recommend(model: Model, args: Namespace, answer: Answer) -> None:
    found = answer.ask(model.recommend, cart=args.items, **given(args, "top", "among", "customer"))
    if args.among:
        why = "None of the items of --among is bought with this cart. Try without it."
    elif args.items:
        why = "Nothing is bought with this cart often enough. `incdb items` lists the best-sellers."
    else:
        why = "The cart is empty. Give its items, or a --customer who has bought something."
    rows = list(found.rows)
    answer.show(Listing(found.columns, rows), why_none=why)
    if any(row.antecedent is None for row in rows):
        log.info("A suggestion with no rule comes from what the customer has bought before.")


def substitutes(model: Model, args: Namespace, answer: Answer) -> None:
    if args.item is not None:
        args.containing = [answer.catalogue.code(args.item), *(args.containing or ())]
    asked = given(args, "min_support", "containing")
    if args.item is None and asked:
        found = answer.ask(model.substitutes, **asked, top=args.top)
    else:
        found = answer.screenful(model.substitutes, **asked)
    if answer.is_table and len(args.containing or ()) == 1:
        found = _partners(found, args.containing[0])
    if args.containing:
        why = "No other product has its customers or its companions. It may have too few sales to tell."
    else:
        why = "No two best-sellers are alike. Try a lower --min-support, or name one product."
    answer.show(found, why_none=why)


def _partners(pairs: Listing, item: str) -> Listing:
    """Of each pair, the item that was not asked about."""

    def rows() -> Iterator[tuple[object, ...]]:
        for pair in pairs.rows:
            other = 1 - pair.items.index(item)
            yield pair.items[other], pair.names[other], pair.count, pair.lift

    return Listing(["substitute", "substitute_name", "baskets_with_both", "lift"], rows())


def negative_rules(model: Model, args: Namespace, answer: Answer) -> None:
    asked = given(args, *NEGATIVE)
    found = (
        answer.ask(model.negative_rules, **asked, top=args.top)
        if asked
        else answer.screenful(model.negative_rules)
    )
    answer.show(
        found,
        why_none="No negative rule reaches the thresholds. Try a lower --min-support or --min-confidence.",
    )
