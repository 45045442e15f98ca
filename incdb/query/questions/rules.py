"""Itemsets and rules."""

from incdb.query import remarks
from incdb.query.arguments import (
    BASKETS,
    CONTAINING,
    FLAG,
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
    SEGMENT,
    TEXT,
    TOP,
    WHOLE,
    WITHIN,
    Argument,
    order_by,
)
from incdb.query.question import Given, declare

SUPPORT = (MIN_SUPPORT, MIN_COUNT)
MIN_LENGTH = Argument("min_length", WHOLE, "at least N items", clause="where", sql="length >= {}")
HOLDING = CONTAINING.but(clause="where", sql="items @> {}::text[]")
UP_TO = MAX_LENGTH.but(clause="where", sql="length <= {}")

for name, summary, *own in (
    ("frequent_itemsets", "what is bought together", MAX_LENGTH, CONTAINING, *SEGMENT),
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

SIDES = 'antecedent COLLATE "C", consequent COLLATE "C"'
VALUES = ("value", "extra_value")
OF_RULES = (
    *(*SUPPORT, MIN_CONFIDENCE, MIN_LIFT.but(clause="call"), CONTAINING),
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
    *(order_by("confidence", "lift", "support", "leverage", "conviction", *VALUES).but(clause="call"), TOP),
)
ALPHA = Argument("alpha", NUMBER, "the level of significance (default: 0.05)")
CORRECTION = Argument("correction", TEXT, "for testing many (default: holm)", ("holm", "bonferroni", "fdr"))


def lesser_of_rules(given: Given) -> tuple[str, ...]:
    lesser = (
        () if given.get("measures") else ("antecedent_count", "consequent_count", "leverage", "conviction")
    )
    return tuple(column for column in lesser if column != given.get("order_by"))


for name, summary, *own in (
    ("rules", "the rules that reach the thresholds", *SEGMENT),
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
    )

declare(
    "best_rules",
    "a short list of rules worth acting on",
    *(TOP, LEVEL, MIN_SUPPORT, MIN_CONFIDENCE, BASKETS, *SEGMENT, WITHIN),
    top=20,
    why_none="No pair stands out from chance. That takes more baskets, or stronger habits.",
    note=remarks.best_pairs,
    lesser=(*lesser_of_rules({}), "support", "lift", "extra_value"),
    after_names=(*VALUES, "adjusted_lift", "excess", "customers"),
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

TWO_SEGMENTS = (BASKETS.but(name="before", required=True), BASKETS.but(name="after", required=True))
declare(
    "compare_pairs",
    "the pairs that are clearly more common in one of two segments",
    *(*TWO_SEGMENTS, *SUPPORT, MIN_CONFIDENCE, LEVEL, TOP),
    top=20,
    why_none="No pair differs by more than chance explains. --all lists every rule of both sides.",
    note=f"Adjusted lift and customers are those of the side with more of a pair. {remarks.LEFT_OUT}",
    needs_baskets=True,
)
declare(
    "compare_rules",
    "the rules that hold in either of two segments",
    *(*TWO_SEGMENTS, *SUPPORT, MIN_CONFIDENCE, MAX_LENGTH, LEVEL, LIMIT),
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
