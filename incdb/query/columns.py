"""What each column of an answer is called in plain words, and what kind of value it holds.

A name means the same in every question. The page, the downloads and OpenAPI all take these from here.
"""

from typing import Literal, NamedTuple, TypeAlias

Kind: TypeAlias = Literal[
    "item",  # The code of a product, or the name of a category.
    "items",  # A list of those.
    "text",
    "texts",
    "count",  # A whole number.
    "counts",
    "money",
    "share",  # From 0 to 1.
    "ratio",  # So many times as much. It may be infinite.
    "number",
    "flag",
    "flags",
    "date",
    "moment",
    "seconds",
]


class Column(NamedTuple):
    heading: str
    kind: Kind


_HEADINGS: dict[Kind, dict[str, str]] = {
    "item": {
        "item": "Code",
        "companion": "Companion (code)",
        "substitute": "Substitute (code)",
        "next_item": "Next purchase (code)",
    },
    "items": {"items": "Codes", "antecedent": "Who buys (code)", "consequent": "Also buys (code)"},
    "text": {
        "name": "Name",
        "companion_name": "Companion",
        "substitute_name": "Substitute",
        "next_name": "Next purchase",
        "group_name": "Group",
        "level": "Level",
        "category": "Category",
        "via": "Figures of the category",
        "basket": "Basket",
        "change": "Change",
        "reason": "Reason",
        "health": "Health",
        "floor": "Floor set by",
        "keep": "Itemsets kept",
        "time_zone": "Time zone",
        "every": "Length of a period",
        "ordered_by": "Ordered by",
        "shared_level": "In the same",
    },
    "texts": {
        "names": "Names",
        "antecedent_names": "Who buys",
        "consequent_names": "Also buys",
        "segment": "Keys of the baskets",
        "levels": "Levels",
        "categories": "Categories",
    },
    "count": {
        "rank": "Rank",
        "id": "Number",
        "length": "Size",
        "count": "Baskets",
        "count_of": "Baskets",
        "baskets": "All baskets",
        "antecedent_count": "Baskets with the first",
        "consequent_count": "Baskets with the second",
        "count_before": "Baskets before",
        "count_after": "Baskets now",
        "rest_count": "Baskets elsewhere",
        "customers": "Customers",
        "customers_of": "Customers",
        "shared_customers": "Customers who buy both",
        "products": "Products",
        "days": "Days covered",
        "full_days": "Days in the period",
        "itemsets": "Itemsets",
        "min_count": "Floor, in baskets",
        "max_length": "Longest itemset",
        "pending": "Changes waiting",
        "left_out": "Baskets left out",
        "added": "Baskets added",
        "updated": "Baskets changed",
        "deleted": "Baskets removed",
    },
    "money": {
        "value": "Value in these baskets",
        "value_of": "Value in these baskets",
        "net_value": "Net sales",
        "extra_value": "Extra value",
        "excess": "Excess",
        "basket_value": "Average whole basket",
        "at_risk": "At risk",
    },
    "share": {
        "support": "Share of baskets",
        "support_before": "Share before",
        "support_after": "Share now",
        "rest_support": "Share elsewhere",
        "min_support": "Floor, as a share",
        "confidence": "Confidence",
        "confidence_before": "Confidence before",
        "confidence_after": "Confidence now",
        "alone": "Bought alone",
        "dependence": "Dependence",
    },
    "ratio": {
        "lift": "Lift",
        "adjusted_lift": "Adjusted lift",
        "lift_before": "Lift before",
        "lift_after": "Lift now",
        "ratio": "Times as common",
        "conviction": "Conviction",
        "odds_ratio": "Odds ratio",
    },
    "number": {
        "expected": "Baskets by chance",
        "extra_count": "Extra baskets",
        "leverage": "Leverage",
        "lift_change": "Change of lift",
        "z": "Standard errors",
        "lift_z": "Standard errors of lift",
        "p_value": "p-value",
        "adjusted_p": "Adjusted p-value",
        "fisher_p": "Fisher's p-value",
        "chi_squared": "Chi-squared",
        "jaccard": "Jaccard",
        "cosine": "Cosine",
        "kulczynski": "Kulczynski",
        "imbalance": "Imbalance",
        "zhang": "Zhang's measure",
        "certainty": "Certainty",
    },
    "flag": {
        "weak": "Weak",
        "few_customers": "Few customers",
        "too_small": "Too small to judge",
        "antecedent_negated": "Lacks the first",
        "consequent_negated": "Lacks the second",
        "has_value": "Has values",
        "has_customer": "Has customers",
        "has_time": "Has times",
        "has_group": "Has groups",
    },
    "counts": {"counts": "Baskets by period"},
    "flags": {"are_habits": "Habits"},
    "date": {
        "period": "First day",
        "first_day": "First day of sales",
        "last_day": "Last day of sales",
        "new_since": "New since",
    },
    "moment": {"knowledge_date": "Updated on", "first_sale": "First sale", "last_sale": "Last sale"},
    "seconds": {"lag": "Seconds behind", "duration": "Seconds taken"},
}

COLUMNS = {
    name: Column(heading, kind) for kind, named in _HEADINGS.items() for name, heading in named.items()
}


def column(name: str) -> Column:
    """A column that is not declared is taken for text, under its own name."""
    return COLUMNS.get(name) or Column(name.replace("_", " ").capitalize(), "text")
