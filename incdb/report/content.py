"""A report's data, all as of one knowledge date. A list that cannot be had is a text that says why."""

import logging
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from incdb.admin.status import Status
from incdb.errors import Error
from incdb.report import differences, rules
from incdb.report.products import Products
from incdb.report.request import Request, in_words

if TYPE_CHECKING:
    from incdb.model import Model

log = logging.getLogger("incdb")

REFRESHES = 100


def gather(model: "Model", request: Request) -> dict[str, object]:
    warning = _warning(model.status())
    with model.snapshot():
        [shop] = model.db.run("report/report.shop")
        if shop.knowledge_date is None:
            raise Error("The model has not been built yet. Run `incdb refresh`.")
        segment = _segment(model, request)
        baskets = shop.baskets if segment is None else len(segment)
        products = Products(model, shop)
        periods = differences.periods(model, shop, request)
        content = {
            "model": model.db.schema,
            "scope": _scope(shop, request),
            "warning": warning,
            "is_segment": segment is not None,
            "has_value": shop.has_value,
            "has_time": shop.has_time,
            "levels": shop.levels,
            "baskets": baskets,
            "shop_baskets": shop.baskets,
            "product_count": shop.items if segment is None else None,
            "value": products.total_value if shop.has_value and segment is None else None,
            **rules.short_lists(model, shop, request, segment, products),
            **rules.leaders(model, shop, request, segment, products),
            **differences.over_time(model, shop, request, periods, products),
            **differences.between_groups(model, shop, products),
            "refreshes": [
                {**row._asdict(), "knowledge_date": _moment(row.knowledge_date)}
                for row in model.db.run("report/report.refreshes", REFRESHES)
            ],
            # Last, since the parts above may name products beyond the limit.
            **products.content(periods.every, list(periods.baskets), request.groups),
        }
    if warning:
        log.warning(warning)
    return content


def _segment(model: "Model", request: Request) -> list[str] | None:
    if not request.segment:
        return None
    keys = model.segment(groups=request.groups, since=request.since, until=request.until)
    if not keys:
        raise Error(f"There are no baskets {request.segment}. Check --in-group, --since and --until.")
    return keys


def _scope(shop: Any, request: Request) -> str:
    if shop.first_day:
        sales = f"The model holds the sales of {in_words(shop.first_day)} to {in_words(shop.last_day)}"
    else:
        sales = "The model holds sales without their dates"
    segment = f"Only the baskets {request.segment}. " if request.segment else ""
    return f"{segment}{sales}, and is exact as of {_moment(shop.knowledge_date)}."


def _warning(status: Status) -> str:
    if status.health == "broken":
        return "The model cannot be refreshed, so this report may lack recent sales. `incdb status` says why."
    if status.health == "stale" or status.pending or status.lag:
        return (
            "The model is behind: the sales have changed since its last refresh, and this report lacks those"
            " changes. Run `incdb refresh`, and make the report again."
        )
    return ""


def _moment(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
