"""Counts, periods and groups."""

from psycopg import sql

from incdb.postgres.database import compose
from incdb.query import remarks
from incdb.query.arguments import (
    FLAG,
    GROUPS,
    ITEMS,
    ITEMSET,
    LEVEL,
    LIMIT,
    MAX_LENGTH,
    MIN_COUNT,
    SEGMENT,
    TEXT,
    TIMES,
    TOP,
    WITHIN,
    Argument,
    order_by,
)
from incdb.query.question import QUESTIONS, Given, declare

declare("count_of", "the number of baskets that hold some items", ITEMSET)
declare("value_of", "the amounts of some items in the baskets that hold them all", ITEMSET, LEVEL)
declare("customers_of", "how many customers have bought some items together", ITEMSET, LEVEL, GROUPS, *TIMES)
declare(
    "baskets_with",
    "the keys of the baskets that hold some items",
    ITEMSET,
    why_none="No basket holds all these items. Try fewer of them.",
    needs_baskets=True,
)
declare("segment", "the keys of the baskets of some groups and times", GROUPS, *TIMES, needs_baskets=True)
declare(
    "item_counts",
    "the products with their sales",
    *(LEVEL, WITHIN, order_by("count", "net_value", "value"), LIMIT),
    order='{} DESC NULLS LAST, count DESC, item COLLATE "C"',
    lesser=lambda given: () if given.get("order_by") == "value" else ("value",),
    after_names=("net_value",),
    source=lambda _, given: compose(
        "query/baskets.item_counts", level=given.get("level"), within=given.get("within")
    ),
)
declare(
    "sales_period",
    "the first and the last sale, and the model's source options",
    source=lambda *_: sql.SQL("sales_period"),
)
declare(
    "groups",
    "the groups",
    LIMIT,
    order='baskets DESC, name COLLATE "C"',
    why_none="The column of --group is NULL in every basket.",
    source=lambda *_: sql.SQL("groups"),
)

RULE = (
    Argument("antecedent", ITEMS, "the items, or the left side of the rule", required=True),
    Argument("consequent", ITEMS, "the right side of the rule", flag="--then"),
)
EVERY = Argument("every", TEXT, "the length of a period (default: week)", ("day", "week", "month"))


def lesser_of_slices(given: Given) -> tuple[str, ...]:
    return ("support",) if given.get("consequent") else ("antecedent_count", "confidence", "lift")


declare(
    "trend",
    "some items, or a rule, over time",
    *(*RULE, EVERY, GROUPS, LEVEL),
    command="trend",
    why_none="None of those baskets has a time. See `incdb status`.",
    lesser=lesser_of_slices,
)
declare(
    "by_group",
    "some items, or a rule, in each group",
    *(*RULE, LEVEL, *TIMES, LIMIT),
    why_none=QUESTIONS["groups"].why_none,
    lesser=lesser_of_slices,
)
declare("item_trends", "every product in each period", EVERY, GROUPS, order='item COLLATE "C", period')
declare("item_groups", "every product in each group", order='item COLLATE "C", group_name COLLATE "C"')

OF_CHANGES = (*SEGMENT, LEVEL, TOP, Argument("falling", FLAG, "those whose share fell"), WITHIN)
declare(
    "rising",
    "the products whose share of the baskets rose most, by default in the last 28 days of sales",
    *OF_CHANGES,
    why_none=remarks.no_rise,
    note=remarks.rise,
    after_names=("customers",),
)
declare(
    "rising_pairs",
    "the pairs whose share of the baskets rose most",
    *(*OF_CHANGES, MIN_COUNT),
    top=20,
    why_none=remarks.no_rise,
    note=remarks.rise,
)
declare(
    "group_differences",
    "the products and pairs that set each group apart from the others",
    *(*SEGMENT, LEVEL, TOP.but(help="how many products, and how many pairs, for each group (default: 10)")),
    *(
        WITHIN,
        MAX_LENGTH.but(help="1 for products only"),
        MIN_COUNT.but(help="only pairs in at least N baskets"),
    ),
    command="differences",
    top=10,
    for_each=lambda _: True,
    why_none="Nothing sets a group apart by more than chance explains, or it has too few customers to tell.",
    note="The rest is the baskets of all other groups. What chance or a few customers explain is left out.",
    lesser=("rest_count",),
)
