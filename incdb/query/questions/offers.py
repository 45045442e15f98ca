"""What a storefront shows."""

from incdb.query.arguments import ITEMS, TEXT, TOP, Argument
from incdb.query.question import declare

KINDS = ("page", "cart", "instead", "again")

HOW_MANY = TOP.but(help="how many (default: 10, at most 100)")
CHANNEL = Argument("channel", TEXT._replace(metavar="NAME"), "only what is sellable in this channel")
EXCLUDE = Argument("exclude", ITEMS, "never offer these items")

declare(
    "offers",
    "what to show on a page, in a cart, instead of a product, or to buy again",
    Argument("kind", TEXT._replace(metavar="KIND"), "where they are shown", KINDS, required=True),
    Argument("items", ITEMS, "the product, or the items in the cart", flag=""),
    HOW_MANY,
    Argument("customer", TEXT._replace(metavar="ID"), "whose cart it is, or who may buy again"),
    *(CHANNEL, EXCLUDE),
    top=10,
    for_storefront=True,
)
declare(
    "all_pages",
    "the offers on every product's page",
    *(HOW_MANY, CHANNEL, EXCLUDE),
    top=10,
    for_each=lambda _: True,
    for_storefront=True,
)
