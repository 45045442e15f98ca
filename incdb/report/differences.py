"""What sets one period or group of the baskets apart from another."""

from collections import defaultdict
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from incdb.errors import LimitError
from incdb.postgres.database import compose
from incdb.report.habits import CANDIDATES, Habits
from incdb.report.products import Products
from incdb.report.request import Request, in_words

if TYPE_CHECKING:
    from incdb.model import Model

Every: TypeAlias = Literal["day", "week", "month"]

PERIODS = 36
RECENT = timedelta(days=28)
PRODUCTS, PAIRS = 30, 20
GROUPS_WITH_PAIRS = 50
PAIR_SUPPORT, PAIR_COUNT = 0.0005, 20
"""A rarer pair is not compared: it could hardly differ beyond chance, and such pairs are very many."""

NO_TIME = "The model does not know when a basket was sold. `incdb set --time COL` adds that."
TOO_NEW = "This takes more than four weeks of sales, so that there are earlier ones to compare with."
NO_GROUPS = "The model has no groups, such as branches or countries. `incdb set --group COL` adds them."
NEEDS_BASKETS = (
    "This is counted from single baskets, so the report's maker needs `incdb grant ROLE --baskets`."
)


class Periods(NamedTuple):
    every: Every
    baskets: dict[date, int]
    """By each period's first day, oldest first."""


def periods(model: "Model", shop: Any, request: Request) -> Periods:
    """The latest days, weeks or months: the finest of them that covers all the sales, if one does.

    A period of one basket is left out, since its products would be that basket.
    """
    if not shop.first_day:
        return Periods("month", {})
    days = (shop.last_day - shop.first_day).days
    every: Every = "day" if days < PERIODS else "week" if days < 7 * (PERIODS - 1) else "month"
    rows = model.trend([], every=every, groups=request.groups)
    return Periods(every, {row.period: row.baskets for row in rows[-PERIODS:] if row.baskets > 1})


def over_time(
    model: "Model", shop: Any, request: Request, periods: Periods, products: Products
) -> dict[str, object]:
    """Rising and falling are judged on the last four weeks of the sales, against the four before."""
    if not shop.has_time:
        return {"every": periods.every, "periods": NO_TIME}
    [(until,)] = model.db.run("report/differences.end", shop.last_day, request.until and str(request.until))
    since = until - RECENT
    too_new = not shop.first_day or shop.first_day >= since

    def changed(falling: bool) -> list[dict[str, object]] | str:
        if too_new:
            return TOO_NEW
        rows = model.rising(since, until, request.groups, top=PRODUCTS, falling=falling)
        return [_shares(row, products) for row in rows]

    def pairs() -> list[dict[str, object]] | str:
        if too_new:
            return TOO_NEW
        if not shop.sees_baskets:
            return NEEDS_BASKETS
        before = model.segment(groups=request.groups, since=since - RECENT, until=since)
        after = model.segment(groups=request.groups, since=since, until=until)
        return _closer_pairs(model, products, "against_baskets", after, before)

    return {
        "every": periods.every,
        "periods": [{"period": str(period), "baskets": count} for period, count in periods.baskets.items()],
        "compared": f"in the four weeks to {in_words(until - timedelta(days=1))} than in the four before",
        "rising": changed(falling=False),
        "falling": changed(falling=True),
        "rising_pairs": pairs(),
    }


def between_groups(model: "Model", shop: Any, products: Products) -> dict[str, object]:
    """Each group against all the others together."""
    if not shop.has_group:
        return {"groups": NO_GROUPS}
    standing_out = defaultdict(list)
    for row in model.db.run("report/differences.group_products", PRODUCTS):
        standing_out[row.group_name].append(_shares(row, products))
    sizes = {group.name: group.baskets for group in model.groups()}

    def pairs(place: int, name: str) -> list[dict[str, object]] | str:
        if not shop.sees_baskets:
            return NEEDS_BASKETS
        if place >= GROUPS_WITH_PAIRS:
            return (
                f"A report compares the pairs of the {GROUPS_WITH_PAIRS} largest groups. Try `incdb compare`."
            )
        segment = model.segment(groups=[name])
        if 2 * len(segment) < shop.baskets:
            return _closer_pairs(model, products, "against_rest", segment, shop.baskets)
        # It has so many pairs that searching the rest is quicker than counting each in the whole shop.
        return _closer_pairs(model, products, "against_baskets", segment, [*{*model.segment()} - {*segment}])

    return {
        "groups": [
            {"name": name, "baskets": baskets, "products": standing_out[name], "pairs": pairs(place, name)}
            for place, (name, baskets) in enumerate(sizes.items())
        ]
    }


def _shares(row: Any, products: Products) -> dict[str, object]:
    figures = {name: getattr(row, name) for name in ("count_after", "support_before", "support_after")}
    return {"item": products.number(row.item), **figures}


def _closer_pairs(
    model: "Model", products: Products, comparison: str, segment: list[str], others: list[str] | int
) -> list[dict[str, object]] | str:
    """The pairs whose lift is clearly higher in a segment than in the other baskets of a comparison."""
    query = compose("report/differences.closer_pairs", comparison=compose(f"report/differences.{comparison}"))
    try:
        with model.snapshot():
            asked = [CANDIDATES * PAIRS, segment, PAIR_SUPPORT, PAIR_COUNT, others]
            rows = model.db.execute(query, asked).fetchall()
    except LimitError:
        return "These baskets hold too many pairs to compare. Try `incdb compare` with --min-support."
    return [{**row._asdict(), **products.numbered(row)} for row in Habits(model, segment).first(rows, PAIRS)]
