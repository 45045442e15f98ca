"""The refreshes, and what only the page asks."""

from psycopg import sql

from incdb.query.arguments import (
    FLAG,
    GROUPS,
    LEVEL,
    LIMIT,
    MIN_CONFIDENCE,
    MIN_SUPPORT,
    SEGMENT,
    TEXT,
    TOP,
    WITHIN,
    Argument,
)
from incdb.query.question import declare

declare(
    "refreshes",
    "the recent refreshes, the latest first",
    LIMIT,
    order="id DESC",
    why_none="There has been no refresh.",
    source=lambda *_: sql.SQL("refreshes"),
)

SUBJECT = Argument("subject", TEXT, "a product, or a category of the level (default: every one)")
MEASURES = ("count", "confidence", "lift", "extra_count", "value", "extra_value")

declare("page_shop", "for the page: the size of the shop, and what the model knows", *SEGMENT)
declare(
    "page_items",
    "for the page: products or categories, with their baskets and net sales",
    *(SUBJECT, LEVEL, WITHIN, Argument("within_level", TEXT, "the level of that category"), *SEGMENT, LIMIT),
    order='count DESC, item COLLATE "C"',
)
declare(
    "page_rules",
    "for the page: the leading rules by a measure, with their customers",
    Argument("measure", TEXT, "what to order by (default: a list for each)", MEASURES),
    Argument("pairs", FLAG, "only pairs, each in its more confident direction"),
    *(
        TOP.but(help="how many by each measure (default: 1000)"),
        MIN_SUPPORT,
        MIN_CONFIDENCE,
        *SEGMENT,
        WITHIN,
    ),
    top=1000,
    for_each=lambda _: True,
    why_none="There is no such rule.",
)
declare(
    "page_companions",
    "for the page: what belongs with a product or category",
    *(SUBJECT, LEVEL, *SEGMENT),
    why_none="Nothing is bought with it clearly more often than by chance.",
)
declare("page_delisting", "for the page: a product's substitutes, and its sales at risk", SUBJECT)
declare(
    "page_next",
    "for the page: a product's next purchases",
    SUBJECT,
    why_none="Too few of its buyers came back for the same thing.",
)
declare(
    "page_periods",
    "for the page: the latest days, weeks or months",
    GROUPS,
    why_none="There are too few dated sales to draw.",
)
declare(
    "page_trend",
    "for the page: the baskets of a product or category in each of those periods",
    *(SUBJECT, LEVEL, GROUPS),
    why_none="It has no dated sales to draw.",
)
declare("page_groups", "for the page: the groups and their sizes", why_none="No basket has a group.")
