"""The sentences that go with an answer: why it is empty, and what it covers."""

from math import floor
from typing import Any

from incdb.query.arguments import texts
from incdb.query.question import Ask, Given, Question
from incdb.query.rows import Rows
from incdb.words import plural

GROUPS_LISTED = 10


def on(ask: Ask, question: Question, given: Given, rows: Rows) -> list[str]:
    given = {name: value for name, value in given.items() if value is not None}
    remark = question.note if rows else _why_nothing(ask, given) or question.why_none
    sentence = remark if isinstance(remark, str) else remark(ask, given)
    return [sentence] if sentence else []


def _why_nothing(ask: Ask, given: Given) -> str | None:
    """The reasons that hold for any question."""
    if not ask("count_of")[0][0]:
        return "The model has no baskets. `incdb status` shows what it reads, and what is pending."
    if given.get("top") == 0:
        return "--top 0 asks for no rows."
    if any(given.get(name) == [] for name in ("baskets", "before", "after")):
        return f"The segment has no baskets. {period(ask)}"
    return None


def period(ask: Ask) -> str:
    """When the model's baskets were sold."""
    [sales] = ask("sales_period")
    if sales.first_sale is None:
        return "No basket has a time." if sales.has_time else "Choose a wider one."
    return f"The model's sales run from {sales.first_day} to {sales.last_day}."


def described(groups: Any = None, since: Any = None, until: Any = None) -> str:
    """A segment, such as "in France before 2011-06-01"."""
    groups = texts(groups)
    names = ", ".join(groups) if len(groups) <= GROUPS_LISTED else plural(len(groups), "group")
    return " ".join(
        filter(None, [names and f"in {names}", since and f"from {since} on", until and f"before {until}"])
    )


def no_rules(ask: Ask, given: Given) -> str:
    """Take away the conditions on a rule's strength, and see whether any rule is left."""
    strength = ("min_confidence", "min_lift", "alpha", "correction")
    plain = {name: value for name, value in given.items() if name not in (*strength, "order_by", "top")}
    name = "rules_in" if "baskets" in given else "rules"
    if given.keys() & strength and (best := ask(name, **plain, order_by="confidence", top=1)):
        confidence, lift = best[0].confidence, ask(name, **plain, order_by="lift", top=1)[0].lift
        return (
            "Some rules are in enough baskets, but none is strong enough. The highest confidence is"
            f" {floor(confidence * 1000) / 1000}, and the highest lift {floor(lift * 100) / 100}."
            f" {'Leave out --significant, or ask for less.' if 'alpha' in given else 'Ask for less.'}"
        )
    return no_itemsets(ask, {**given, "min_length": 2})


def no_itemsets(ask: Ask, given: Given) -> str:
    """Find the most frequent itemset that would do: at the floor or, around given items, below it too."""
    wanted = {*texts(given.get("containing")), *texts(given.get("consequent"))[:1]}
    length = max(given.get("min_length", 1), len(wanted))
    if length > given.get("max_length", length):
        return f"That needs {plural(length, 'item')}, which is more than --max-length."
    found = ask(
        "itemsets_in" if "baskets" in given else "frequent_itemsets",
        min_count=2 if wanted and length <= len(wanted) + 1 else None,
        min_length=length,
        max_length=length,
        containing=wanted or None,
        top=1,
        **{name: given[name] for name in ("level", "baskets") if name in given},
    )
    if not found:
        return "Nothing of that kind is in enough baskets. Try fewer items, or a lower --min-count."
    return (
        f"The most frequent of that kind is in {plural(found[0].count, 'basket')}."
        f" Try --min-count {found[0].count} or less, and no other threshold."
    )


def no_suggestions(_: Ask, given: Given) -> str:
    if "among" in given:
        return "None of the items of --among is bought with this cart. Try without it."
    if given.get("cart"):
        return "Nothing is bought with this cart often enough. `incdb items` lists the best-sellers."
    return "The cart is empty. Give its items, or a --customer who has bought something."


def suggestions(_: Ask, given: Given) -> str:
    return "A suggestion with no rule comes from what the customer has bought before." * ("customer" in given)


def no_substitutes(_: Ask, given: Given) -> str:
    if given.get("containing"):
        return "No other product has its customers or its companions. It may have too few sales to tell."
    return "No two best-sellers are alike. Try a lower --min-support, or name one product."


def no_rise(ask: Ask, given: Given) -> str:
    return (
        f"No share {'fell' if given.get('falling') else 'rose'} beyond chance, or the days before have no"
        f" sales. {period(ask)} Try another --since."
    )


def rise(ask: Ask, given: Given) -> str:
    days = described(*map(given.get, ("groups", "since", "until")))
    days = days if "since" in given else f"in the last 28 days of sales {days}".strip()
    return f"The share of the baskets {days}, against as many days before. {period(ask)}"
