"""Every question, declared once. The commands, saved views, the page and the server all work from these."""

from psycopg import sql

from incdb.postgres.database import compose
from incdb.query import remarks
from incdb.query.arguments import (
    BASKETS,
    CONTAINING,
    FLAG,
    GROUPS,
    ITEMS,
    ITEMSET,
    ITEMSETS,
    LEVEL,
    LIMIT,
    MAX_LENGTH,
    MIN_CONFIDENCE,
    MIN_COUNT,
    MIN_LIFT,
    MIN_SUPPORT,
    NUMBER,
    PRODUCT,
    SEGMENT,
    TEXT,
    TIMES,
    TOP,
    WHOLE,
    Argument,
    order_by,
)
from incdb.query.question import QUESTIONS as QUESTIONS
from incdb.query.question import Given, declare

# Itemsets

SUPPORT = (MIN_SUPPORT, MIN_COUNT)
MIN_LENGTH = Argument("min_length", WHOLE, "at least N items", clause="where", sql="length >= {}")
HOLDING = CONTAINING.but(clause="where", sql="items @> {}::text[]")
UP_TO = MAX_LENGTH.but(clause="where", sql="length <= {}")

for name, summary, *own in (
    ("frequent_itemsets", "what is bought together", MAX_LENGTH, CONTAINING),
    (
        "itemsets_in",
        "what is bought together in a segment",
        MAX_LENGTH,
        CONTAINING,
        BASKETS.but(required=True),
    ),
    ("closed_itemsets", "the itemsets where no superset has the same count", UP_TO, HOLDING),
    ("maximal_itemsets", "the itemsets where no superset is frequent", UP_TO, HOLDING),
    ("generators", "the itemsets where no subset has the same count", MAX_LENGTH, HOLDING),
):
    declare(
        name,
        summary,
        *(*SUPPORT, *own, LEVEL, MIN_LENGTH, order_by("count", "value"), LIMIT),
        order='{} DESC, count DESC, length, items COLLATE "C"',
        why_none=remarks.no_itemsets,
        after_names=("value",),
        needs_baskets=name == "itemsets_in",
        savable=name != "itemsets_in",
    )

# Rules

SIDES = 'antecedent COLLATE "C", consequent COLLATE "C"'
VALUES = ("value", "extra_value")
OF_RULES = (
    *(*SUPPORT, MIN_CONFIDENCE, MIN_LIFT, CONTAINING),
    Argument("max_consequent", WHOLE, "up to N items in the consequent (default: 1)"),
    Argument(
        "redundant",
        FLAG,
        "drop a rule if one with a part of its antecedent is as confident",
        flag="--no-redundant",
    ),
    Argument("consequent", ITEMS, "with only these items on the right"),
    *(MAX_LENGTH, LEVEL),
    Argument(
        "measures",
        FLAG,
        "add Jaccard, cosine and the rest",
        clause="join",
        # The support gives back the number of baskets, of the model or of a segment.
        sql="CROSS JOIN measures(count, antecedent_count, consequent_count, round(count / support))",
    ),
    *(order_by("confidence", "lift", "support", "leverage", "conviction", *VALUES), LIMIT),
)
ALPHA = Argument("alpha", NUMBER, "the level of significance (default: 0.05)")
CORRECTION = Argument("correction", TEXT, "for testing many (default: holm)", ("holm", "bonferroni", "fdr"))


def lesser_of_rules(given: Given) -> tuple[str, ...]:
    lesser = (
        () if given.get("measures") else ("antecedent_count", "consequent_count", "leverage", "conviction")
    )
    return tuple(column for column in lesser if column != given.get("order_by"))


def rules_in_place(call: sql.Composed, values: Given) -> sql.Composable:
    """The view has the rows of the function's defaults, and need not put them aside first."""
    defaults = [("max_consequent", 1), ("redundant", True)]
    passed = [(name, value) for name, value in values.items() if QUESTIONS["rules"][name].clause == "call"]
    if any(argument not in defaults for argument in passed):
        return call
    figure = {"support": "count", "value": "value"}.get(values.get("order_by", ""))
    if figure and values.get("top") and "min_lift" not in values:
        return compose("query/rules.leading", figure=sql.Identifier(figure), top=values["top"])
    return sql.SQL("rules")


for name, summary, *own in (
    ("rules", "the rules that reach the thresholds"),
    ("rules_in", "the rules of a segment", BASKETS.but(required=True)),
    ("significant_rules", "the rules that stay significant after a correction", ALPHA, CORRECTION),
):
    declare(
        name,
        summary,
        *(*OF_RULES, *own),
        order=f"{{}} DESC NULLS LAST, count DESC, {SIDES}",
        why_none=remarks.no_rules,
        lesser=lesser_of_rules,
        after_names=VALUES,
        needs_baskets=name == "rules_in",
        savable=name == "rules",
        source=rules_in_place if name == "rules" else None,
    )

declare(
    "best_rules",
    "a short list of rules worth acting on",
    *(TOP, LEVEL, MIN_SUPPORT, MIN_CONFIDENCE, BASKETS),
    top=20,
    why_none="No rule stands out from chance.",
    lesser=lesser_of_rules,
    after_names=VALUES,
)
declare(
    "negative_rules",
    "rules about what a basket lacks",
    *(MIN_SUPPORT, MIN_CONFIDENCE, MIN_LIFT),
    *(CONTAINING.but(clause="where", sql="antecedent || consequent @> {}::text[]"), LIMIT),
    command="negative-rules",
    order=f"lift DESC, count DESC, {SIDES}, antecedent_negated, consequent_negated",
    why_none="No negative rule reaches the thresholds. Try a lower --min-support or --min-confidence.",
    savable=True,
)
declare("pairs", "the rules between any two of some items", ITEMSET, order=SIDES, after_names=VALUES)
declare(
    "compare_rules",
    "the rules that hold in either of two segments",
    *(BASKETS.but(name="before", required=True), BASKETS.but(name="after", required=True)),
    *(*SUPPORT, MIN_CONFIDENCE, MAX_LENGTH, LEVEL, LIMIT),
    why_none="No rule reaches the thresholds on either side. Try a lower --min-count.",
    lesser=("support_before", "support_after", "lift_change"),
    after_names=("lift_change", "lift_z"),
    needs_baskets=True,
)
declare(
    "are_habits",
    "whether itemsets rest on enough customers",
    *(Argument("itemsets", ITEMSETS, "arrays of items, as a JSON array", required=True), BASKETS, LEVEL),
)

# Suggestions

declare(
    "recommend",
    "items to offer beside a cart",
    Argument("cart", ITEMS, "the items in the cart", required=True, flag=""),
    TOP.but(help="how many (default: 10)"),
    Argument("among", ITEMS, "suggest only these items"),
    Argument("customer", TEXT._replace(metavar="ID"), "also use what this customer has bought before"),
    command="recommend",
    top=10,
    why_none=remarks.no_suggestions,
    note=remarks.suggestions,
)
declare(
    "companions",
    "what belongs with a product",
    Argument("item", PRODUCT, "the product (default: every product)", flag=""),
    TOP.but(help="how many for each product (default: 10)"),
    LEVEL.but(help="list categories of this level"),
    top=10,
    for_each=lambda given: "item" not in given,
    why_none="Nothing belongs with that yet. `incdb recommend` also offers what sells with everything.",
    lesser=lambda given: ("item",) if "item" in given else (),
    savable=True,
)
declare(
    "substitutes",
    "what could replace a product",
    *(MIN_SUPPORT, CONTAINING, TOP),
    why_none=remarks.no_substitutes,
)
declare("substitutes_by_item", "every product's substitutes", TOP, for_each=lambda _: True)
declare(
    "next_purchases",
    "what customers buy on their next trip",
    *(ITEMSET.but(help="what they bought"), TOP.but(help="how many (default: 10)"), LEVEL),
    command="next",
    top=10,
    why_none="Too few of the customers who bought that have come back. Try fewer items.",
)
declare(
    "all_next_purchases",
    "every product's next purchases",
    TOP,
    for_each=lambda _: True,
    order='item COLLATE "C", rank',
)

# Counts, periods and groups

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
    *(LEVEL, order_by("count", "value"), LIMIT),
    order='{} DESC, count DESC, item COLLATE "C"',
    after_names=("value",),
    source=lambda _, values: compose("query/baskets.item_counts", values.get("level")),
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
declare(
    "rising",
    "the products whose share of the baskets rose most, by default in the last 28 days of sales",
    *(*SEGMENT, LEVEL, TOP, Argument("falling", FLAG, "those whose share fell")),
    command="rising",
    why_none=remarks.no_rise,
    note=remarks.rise,
)
