"""The answers that a report holds. It gets passed on, so they are a plain reader's, whoever makes it."""

import base64
import gzip
import json
import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from psycopg.errors import InsufficientPrivilege

from incdb.errors import Error, LimitError
from incdb.formats.cells import to_json
from incdb.query import remarks
from incdb.query.question import Given
from incdb.query.questions import QUESTIONS

if TYPE_CHECKING:
    from incdb.model import Model

log = logging.getLogger("incdb")

HEAT_MAP_PRODUCTS = 12


def gather(model: "Model", filters: Given, top: int) -> dict[str, object]:
    """Each question gets those of the `filters` that it takes, and all have one knowledge date."""
    status = model.status()
    is_behind = status.health == "stale" or bool(status.pending or status.lag)
    with model.snapshot(), model.db.savepoint(keep=False):
        model.db.execute("SET LOCAL incdb.plain_reader = on")
        knowledge_date = model.db.value("SELECT knowledge_date FROM health")
        if knowledge_date is None:
            raise Error("The model has not been built yet. Run `incdb refresh`.")
        answers = [
            {"question": name, "given": given, "packed": _answer(model, name, filters, given)}
            for name, given in _questions(model, filters, top)
        ]
    if status.health == "broken":
        log.warning("The model cannot be refreshed, so the report may lack sales. `incdb status` says why.")
    elif is_behind:
        log.warning("The model is behind the sales. Run `incdb refresh`, and make the report again.")
    return {
        "model": model.db.schema,
        "state": {
            "health": status.health,
            "is_behind": is_behind,
            "knowledge_date": knowledge_date.isoformat(),
        },
        "top": top,
        "filters": {name: value for name, value in filters.items() if value},
        "answers": answers,
    }


def _questions(model: "Model", filters: Given, top: int) -> Iterator[tuple[str, Given]]:
    """What `views.js` asks. Where that names a product or a group, this asks for all at once."""
    segment = {name: filters[name] for name in ("groups", "since", "until")}
    shop = _shop(model, segment)
    for name in ("page_shop", "page_delisting", "range_review"):
        yield name, {}
    for level in (None, *shop.levels):
        at_level = {"level": level} if level else {}
        for name in ["page_items", "best_rules", "page_companions"] + ["page_trend"] * shop.has_time:
            yield name, at_level
    for pairs in (True, False):
        yield "page_rules", {"pairs": pairs, "top": top}
    yield "pairs", {"items": [row.item for row in model.ask("page_items", top=HEAT_MAP_PRODUCTS, **segment)]}
    yield "refreshes", {"top": 100}
    if shop.has_time:
        yield "page_periods", {}
        yield "rising_pairs", {}
        for falling in (False, True):
            yield "rising", {"falling": falling, "top": 50}
    if shop.has_time and shop.has_customer:
        yield "page_next", {}
    if shop.has_group:
        yield "page_groups", {}
        yield "group_differences", {}


def _shop(model: "Model", segment: Given) -> Any:
    try:
        return model.ask("page_shop", **segment)[0]
    except Error as error:
        if isinstance(error.__cause__, InsufficientPrivilege) and any(segment.values()):
            raise Error(
                f"There are too few baskets {remarks.described(**segment)}: a report needs 20, and five"
                " customers. Widen --in-group, --since or --until."
            ) from error
        raise


def _answer(model: "Model", name: str, filters: Given, given: Given) -> str:
    """Compressed, so that the file can be mailed, and the browser reads only what it shows."""
    taken = {argument: value for argument, value in filters.items() if argument in QUESTIONS[name]}
    try:
        rows = model.ask(name, names=True, notes=True, **taken, **given)
        notes = rows.notes + [f"These are the first {len(rows):,}."] * rows.is_cut
        text = to_json(
            {"columns": rows.columns, "rows": [[*map(_short, row)] for row in rows], "notes": notes}
        )
    except LimitError as error:
        text = json.dumps({"error": str(error)})
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=5)).decode()


def _short(value: object) -> object:
    """Six digits are more than the page shows, and halve its size. An amount keeps all of its own."""
    return float(f"{value:.6g}") if type(value) is float else value
