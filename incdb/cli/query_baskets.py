"""The commands about some items' baskets: how many, when, where, and what followed."""

import logging
from argparse import ArgumentParser, Namespace

from incdb.cli import options, query, segments
from incdb.cli.answer import Answer, Listing
from incdb.cli.catalogue import matches
from incdb.cli.options import given
from incdb.errors import UsageError
from incdb.model import Model

log = logging.getLogger("incdb")

OF_RULES_ONLY = ("antecedent_count", "confidence", "lift")


def register(commands: options.Commands) -> None:
    parser = query.add_command(
        commands, "items", "list or find products, with their sales", items, "level", "top"
    )
    parser.add_argument(
        "words", nargs="*", metavar="WORD", help="only those with these words in the name or code"
    )
    parser.add_argument("--order-by", choices=("count", "value"), default="count", help="default: count")
    parser.add_argument("--reverse", action="store_true", help="the lowest first")

    parser = query.add_command(commands, "count", "count the baskets that hold some items", count)
    parser.add_argument("items", nargs="+", metavar="ITEM", help="the items")
    parser.add_argument("--baskets", action="store_true", help="list the baskets' keys instead")

    parser = query.add_command(commands, "next", "list what customers buy on their next trip", next_, "level")
    parser.add_argument("items", nargs="+", metavar="ITEM", help="what they bought")
    parser.add_argument("--top", type=int, default=10, metavar="N", help="how many (default: 10)")

    parser = query.add_command(commands, "trend", "follow some items, or a rule, over time", trend, "level")
    _add_rule(parser, nargs="+")
    parser.add_argument("--every", choices=("day", "week", "month"), default="week", help="default: week")
    options.add_groups(parser)

    job = "list the products whose share of the baskets rose most"
    parser = query.add_command(commands, "rising", job, rising, "level", "top")
    parser.add_argument("--falling", action="store_true", help="those whose share fell")
    options.add_segment(parser, default="the last 28 days of sales")

    job = "list the groups, or follow some items or a rule across them"
    _add_rule(query.add_command(commands, "groups", job, groups, "level", "top"), nargs="*")


def _add_rule(parser: ArgumentParser, nargs: str) -> None:
    parser.add_argument("items", nargs=nargs, metavar="ITEM", help="the items, or the left side of the rule")
    parser.add_argument("--then", dest="consequent", **query.ITEMS, help="the right side of the rule")


def items(model: Model, args: Namespace, answer: Answer) -> None:
    if args.order_by == "value" and not answer.sales.has_value:
        model.value_of([])  # Its error says how to add values.
    found, words = model.item_counts(args.level, names=True), " ".join(args.words)
    rows = [row for row in found if matches(words, row.item, getattr(row, "name", ""))]
    rows.sort(key=lambda row: getattr(row, args.order_by) or 0, reverse=not args.reverse)
    listing = answer.cut(Listing(found.columns, rows))
    if answer.is_table and any(getattr(row, "name", row.item) != row.item for row in rows):
        listing = listing.with_column("code", lambda row: row["item"])
    answer.show(listing, why_none=f"No name or code has all of {words!r}. Try fewer words, or parts of them.")


def count(model: Model, args: Namespace, answer: Answer) -> None:
    if args.baskets:
        keys = Listing(["basket"], ([key] for key in model.baskets_with(args.items)))
        answer.show(keys, why_none="No basket holds all these items. Try fewer of them.")
        return
    row = {"items": args.items, "count": model.count_of(args.items), "names": model.names(args.items)}
    if answer.sales.has_value:
        row["value"] = model.value_of(args.items)
    if answer.sales.has_customer:
        row["customers"] = model.customers_of(args.items)
    answer.show(Listing(list(row), [list(row.values())]))
    if row["count"] is None:
        log.info("At most one basket holds them all. To see which it is takes `incdb grant ROLE --baskets`.")


def next_(model: Model, args: Namespace, answer: Answer) -> None:
    found = answer.ask(model.next_purchases, **given(args, "items", "top", "level"))
    answer.show(found, why_none="Too few of the customers who bought that have come back. Try fewer items.")


def trend(model: Model, args: Namespace, answer: Answer) -> None:
    found = model.trend(args.items, args.consequent, args.every, args.groups, args.level)
    answer.show(Listing.of(found), _unneeded(args), "None of those baskets has a time. See `incdb status`.")


def rising(model: Model, args: Namespace, answer: Answer) -> None:
    found = answer.screenful(model.rising, **options.segment(args), **given(args, "level", "falling"))
    period = segments.described(**options.segment(args)) if args.since else "in the last 28 days of sales"
    why = (
        f"No share {'fell' if args.falling else 'rose'} beyond chance, or the days before have no sales."
        f" {segments.period(answer.sales)} Try another --since."
    )
    if answer.show(found, why_none=why):
        log.info(
            f"The share of the baskets {period}, against as many days before. {segments.period(answer.sales)}"
        )


def groups(model: Model, args: Namespace, answer: Answer) -> None:
    if not args.items and (args.consequent or args.level):
        raise UsageError("--then and --level need the items first, as in `incdb groups ITEM --then ITEM`.")
    if args.items or not answer.sales.has_group:  # Without groups, this says how to add them.
        found = model.by_group(args.items, args.consequent, args.level)
    else:
        found = model.groups()
    leave_out = [*_unneeded(args), *([] if answer.sales.has_time else ["first_sale", "last_sale"])]
    answer.show(
        Listing(found.columns, found[: args.top]), leave_out, "The column of --group is NULL in every basket."
    )


def _unneeded(args: Namespace) -> tuple[str, ...]:
    return ("support",) if args.consequent else OF_RULES_ONLY
