"""The segments that --in-group, --since and --until choose, in words and as baskets."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from incdb.errors import UsageError
from incdb.model import Model
from incdb.words import plural

GROUPS_LISTED = 10


def check_groups(model: Model, args: Namespace) -> None:
    """A misspelt group would silently count as one with no sales."""
    typed = getattr(args, "groups", None)
    if not typed or not model.sales_period().has_group:  # The question itself says how to add groups.
        return
    known = [group.name for group in model.groups()]
    for name in typed:
        if name not in known:
            alike = [other for other in known if name.casefold() in other.casefold()] or known
            hint = f" Try {', '.join(map(repr, alike[:GROUPS_LISTED]))}." if alike else ""
            raise UsageError(f"No basket is in the group {name!r}.{hint} `incdb groups` lists them.")


def described(groups: Sequence[str] = (), since: str | None = None, until: str | None = None) -> str:
    names = ", ".join(groups) if len(groups) <= GROUPS_LISTED else plural(len(groups), "group")
    return " ".join(
        filter(None, [names and f"in {names}", since and f"from {since} on", until and f"before {until}"])
    )


def why_empty(sales: Any, asked: dict[str, Any]) -> str | None:
    """A reason, if the question was confined to a segment that has no baskets."""
    if asked.get("baskets") != []:
        return None
    return f"The segment has no baskets. {period(sales) if sales.has_time else 'Choose a wider one.'}"


def period(sales: Any) -> str:
    """When the model's baskets were sold, as a sentence."""
    if sales.first_sale is None:
        return "No basket has a time."
    return f"The model's sales run from {sales.first_day} to {sales.last_day}."
