"""What to offer, and what replaces what."""

from incdb.query import remarks
from incdb.query.arguments import (
    CONTAINING,
    ITEMS,
    ITEMSET,
    LEVEL,
    MIN_SUPPORT,
    PRODUCT,
    SEGMENT,
    TEXT,
    TOP,
    WITHIN,
    Argument,
)
from incdb.query.question import declare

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
    *SEGMENT,
    top=10,
    for_each=lambda given: "item" not in given,
    why_none="Nothing belongs with that yet. `incdb recommend` also offers what sells with everything.",
    note=remarks.weak_rows,
    lesser=lambda given: ("item", "lift") if "item" in given else ("lift",),
    after_names=("adjusted_lift", "customers", "weak"),
    savable=True,
)
declare(
    "substitutes",
    "what could replace a product",
    *(MIN_SUPPORT, CONTAINING, TOP),
    why_none=remarks.no_substitutes,
    note=remarks.substitutes,
    after_names=("shared_customers",),
)
declare("substitutes_by_item", "every product's substitutes", TOP, for_each=lambda _: True)
declare(
    "next_purchases",
    "what customers buy on their next trip",
    *(ITEMSET.but(help="what they bought"), TOP.but(help="how many (default: 10)"), LEVEL),
    command="next",
    top=10,
    why_none="Too few of the customers who bought that have come back. Try fewer items.",
    note=remarks.weak_rows,
    after_names=("customers", "weak"),
)
declare(
    "range_review",
    "what could be delisted: the products with the least sales at risk",
    WITHIN.but(help="the category to review (default: the 200 products that sell least)", flag=""),
    *(TOP.but(help="how many (default: 50)"), LEVEL.but(help="the level of that category"), *SEGMENT),
    command="range",
    top=50,
    why_none="None of those products was sold. Choose another category, or a wider segment.",
    note=remarks.at_risk,
    always_products=True,
)
declare(
    "all_next_purchases",
    "every product's next purchases",
    TOP,
    for_each=lambda _: True,
    order='item COLLATE "C", rank',
)
