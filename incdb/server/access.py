"""Who may ask what."""

import re
from dataclasses import dataclass, field
from secrets import compare_digest

from incdb.errors import Error, Forbidden, UsageError
from incdb.query.question import Given, Question

OFFERS = "offers"
PRIVATE_ARGUMENTS = ("baskets", "customer")


class Unauthorized(Error):
    """The request has no valid token."""


@dataclass(frozen=True)
class Tokens:
    reader: str = field(repr=False)
    storefront: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not re.fullmatch("[!-~]+", self.reader + (self.storefront or "")):
            raise UsageError("A token is ASCII with no spaces. Make one with `openssl rand -hex 16`.")
        if self.reader == self.storefront:
            raise UsageError("INCDB_TOKEN and INCDB_STOREFRONT_TOKEN are the same. Give each its own secret.")

    def admit(self, authorization: str, name: str) -> bool:
        """Check a request's header against what it asks for. True if it comes from the storefront."""
        scheme, _, token = authorization.partition(" ")
        sent = token.strip().encode() if scheme.lower() == "bearer" else b""
        if compare_digest(sent, self.reader.encode()):
            return False
        if not (self.storefront and compare_digest(sent, self.storefront.encode())):
            raise Unauthorized("This needs a valid token. Send the header `Authorization: Bearer TOKEN`.")
        if name != OFFERS:
            raise Forbidden("The storefront's token opens only /api/offers. Send INCDB_TOKEN for the rest.")
        return True


def check_question(question: Question) -> None:
    """The SQL guards these by its grants alone, which would not stop a server that connects as the owner."""
    if question.needs_baskets:
        raise Forbidden(
            f"{question.name} is about single baskets, which the server never shows. Ask it in SQL, or with"
            " the command line."
        )


def check_arguments(given: Given, is_storefront: bool) -> None:
    if "baskets" in given:
        raise Forbidden("The server takes no keys of baskets. Give a segment as groups, since and until.")
    if "customer" in given and not is_storefront:
        raise Forbidden("Only /api/offers takes a customer, and only with INCDB_STOREFRONT_TOKEN.")
