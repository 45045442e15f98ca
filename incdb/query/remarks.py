"""The sentences that go with an answer: why it is empty, and what it covers."""

from math import floor
from typing import Any

from incdb.query.arguments import texts
from incdb.query.question import Ask, Given, Question
from incdb.query.rows import Rows
from incdb.words import plural

GROUPS_LISTED = 10
LEFT_OUT = "What chance or a few customers explain is left out, and so are near copies of a listed pair."


def on(ask: Ask, question: Question, given: Given, rows: Rows) -> list[str]:
    given = {name: value for name, value in given.items() if value is not None}
    if rows:
        sentence = question.note(ask, given, rows) if callable(question.note) else question.note
    else:
        why = _why_nothing(ask, given) or question.why_none
        sentence = why(ask, given) if callable(why) else why
    return [sentence] if sentence else []


def _why_nothing(ask: Ask, given: Given) -> str | None:
    """The reasons that hold for any question."""
    if not ask("count_of")[0][0]:
        return "The model has no baskets. `incdb status` shows what it reads, and what is pending."
    if given.get("top") == 0:
        return "--top 0 asks for no rows."
    if any(given.get(name) == [] for name in ("baskets", "before", "after")):
        return f"The segment has no baskets. {period(ask)}"
    if given.keys() & {"since", "until"} and (sales := ask("sales_period")[0]).first_day:
        since, until = str(given.get("since", ""))[:10], str(given.get("until", "9999"))[:10]
        if since > str(sales.last_day) or until <= str(sales.first_day):
            return f"The segment has no baskets. {period(ask)} Try another --since or --until."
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
        **{name: given[name] for name in ("level", "baskets", "groups", "since", "until") if name in given},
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


def suggestions(_: Ask, given: Given, rows: Rows) -> str:
    usual = any(row.antecedent is None for row in rows)
    return "A suggestion with no rule comes from what the customer has bought before." * usual


def best_pairs(_: Ask, given: Given, rows: Rows) -> str:
    if rows[0].value is None:
        return f"Ordered by excess, which is a pair's baskets beyond chance. {LEFT_OUT}"
    return (
        "A pair's value is what its two items earned in the baskets that hold both. The list is ordered by"
        f" excess, which is the part of that beyond chance. {LEFT_OUT}"
    )


def weak_rows(_: Ask, given: Given, rows: Rows) -> str:
    borrowed = " A row with a via has the figures of that whole category." * any(
        getattr(row, "via", None) for row in rows
    )
    if all(row.weak for row in rows):
        return (
            f"Nothing here stands out from chance, so every row is weak: a guess, and no finding.{borrowed}"
        )
    return f"A weak row could be chance, or the habit of a few customers.{borrowed}" * any(
        row.weak for row in rows
    )


def substitutes(ask: Ask, given: Given, rows: Rows) -> str:
    by = "shared customers" if ask("sales_period")[0].has_customer else "shared companions"
    sentence = f"Ranked by {by} beyond chance, within the nearest category if there are categories."
    if len(wanted := texts(given.get("containing"))) == 1:
        companions = {row.companion for row in ask("companions", item=wanted[0], top=100) if not row.weak}
        if both := sum(bool(companions & {*row.items}) for row in rows):
            sentence += f" Of these, {both} are also bought with it, and may be parts of a set."
    return sentence


def at_risk(ask: Ask, given: Given, _: Rows) -> str:
    [sales] = ask("sales_period")
    unnamed = "Of the 200 least sold products whose figures you may see; name a category for others. "
    scope = "" if "within" in given else unnamed
    what = "a product's sales" if sales.has_value else "a product's baskets"
    if not sales.has_customer:
        return (
            f"{scope}Without --customer, nobody is known to buy a substitute, so all of {what} are at risk."
        )
    return (
        f"{scope}At risk are {what} to unknown customers, and to those who have never bought one of its first"
        " three substitutes."
    )


def no_substitutes(_: Ask, given: Given) -> str:
    if given.get("containing"):
        return "No other product has its customers or its companions. It may have too few sales to tell."
    return "No two best-sellers are alike. Try a lower --min-support, or name one product."


def no_rise(ask: Ask, given: Given) -> str:
    return (
        f"No share {'fell' if given.get('falling') else 'rose'} beyond chance, or the days before have no"
        f" sales. {period(ask)} Try another --since."
    )


def rise(ask: Ask, given: Given, _: Rows) -> str:
    days = described(*map(given.get, ("groups", "since", "until")))
    days = days if "since" in given else f"in the last 28 days of sales {days}".strip()
    return (
        f"The share of the baskets {days}, against as many days before. {period(ask)} What chance or a few"
        " customers explain is left out."
    )
