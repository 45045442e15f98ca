"""What a question can be given: the kinds of value, and the arguments that several questions share."""

import json
import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from typing import Any, Literal, NamedTuple, Self, TypeAlias

from psycopg import sql

from incdb.errors import UsageError, check_choice

Items: TypeAlias = str | int | Iterable[object]
"""One item or several. Each is taken as its text."""
Day: TypeAlias = str | date
"""A day in the model's time zone, also as ISO 8601 text."""
Moment: TypeAlias = str | date | datetime
"""A date or a time, also as ISO 8601 text. Unless it names a time zone, it is in the model's."""

MOST = 2**31 - 1


def texts(items: Items | None) -> list[str]:
    if isinstance(items, str) or not isinstance(items, Iterable):
        items = [items]
    return [_row_text(item) if isinstance(item, tuple) else str(item) for item in items if item is not None]


def _row_text(parts: tuple[object, ...]) -> str:
    """A key of several columns as PostgreSQL writes a row. A row of one column is that column."""
    fields = [str(part) for part in parts]
    if len(fields) == 1:
        return fields[0]
    quoted = (
        '"' + re.sub(r'["\\]', r"\g<0>\g<0>", field) + '"'
        if re.search(r'["\\(),\s]|^$', field, re.ASCII)
        else field
        for field in fields
    )
    return f"({','.join(quoted)})"


def _whole(name: str, value: Any) -> int:
    try:
        if 0 <= operator.index(value) <= MOST:
            return int(value)
    except TypeError:
        pass
    raise UsageError(f"{name} is a whole number from 0 to {MOST:,}, not {value!r}.")


def _number(name: str, value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise UsageError(f"{name} is a number, not {value!r}.") from None


def _parsed(name: str, given: Moment) -> datetime:
    """ISO 8601 only, since the server would read 01/02/2024 by a setting that the user cannot see."""
    try:
        return datetime.fromisoformat(str(given))
    except ValueError:
        raise UsageError(
            f"{name} is a date or a time, written as 2024-03-31 or '2024-03-31 18:00'; not {given!r}."
        ) from None


def _moment(name: str, given: Moment) -> datetime | sql.Composed:
    moment = _parsed(name, given)
    return moment if moment.tzinfo else sql.SQL("_moment_of({}, _time_zone())").format(moment)


def is_day(name: str, given: Moment) -> bool:
    moment = _parsed(name, given)
    return not moment.tzinfo and moment.time() == time.min


def _day(name: str, given: Moment) -> date:
    if not is_day(name, given):
        raise UsageError(f"{name} is a whole day here, such as {_parsed(name, given).date()}.")
    return _parsed(name, given).date()


class Kind(NamedTuple):
    metavar: str
    checked: Callable[[str, Any], object]
    """From an argument's name and a caller's value, to what the SQL gets."""
    python_type: type[str | int | float | bool] = str
    is_list: bool = False


TEXT = Kind("TEXT", lambda _, value: str(value))
WHOLE = Kind("N", _whole, int)
NUMBER = Kind("F", _number, float)
FLAG = Kind("", lambda _, value: bool(value), bool)
DAY, MOMENT = Kind("DATE", _day), Kind("DATE", _moment)
NAMES = Kind("NAME", lambda _, values: texts(values), is_list=True)
ITEMS = NAMES._replace(metavar="ITEM")
"""Products, or the categories of the question's level. The command line also takes them by name."""
PRODUCT = TEXT._replace(metavar="ITEM")
"""One product, whatever the level."""
ITEMSETS = Kind("JSON", lambda _, sets: sets if isinstance(sets, str) else json.dumps([*map(texts, sets)]))


@dataclass(frozen=True)
class Argument:
    name: str
    kind: Kind
    help: str
    choices: tuple[str, ...] = ()
    required: bool = False
    """On the command line, it is then given without a flag."""
    flag: str | None = None
    """Its option on the command line, if that is not its name. An empty one makes it positional."""
    clause: Literal["call", "where", "join", "order", "limit"] = "call"
    """Where it goes in the statement. Only the first is the function's business."""
    sql: str = "{}"
    """What it puts there, with a hole for its value."""

    def but(self, **changes: Any) -> Self:
        return replace(self, **changes)

    def checked(self, value: object) -> object:
        if self.choices:
            check_choice(self.name, value, self.choices)
        return self.kind.checked(self.name, value)


MIN_SUPPORT = Argument("min_support", NUMBER, "at least this fraction of the baskets")
MIN_COUNT = Argument("min_count", WHOLE, "at least N baskets")
MIN_CONFIDENCE = Argument("min_confidence", NUMBER, "at least this confidence, from 0 to 1")
MIN_LIFT = Argument("min_lift", NUMBER, "at least this lift", clause="where", sql="lift >= {}")
MAX_LENGTH = Argument("max_length", WHOLE, "at most N items")
CONTAINING = Argument("containing", ITEMS, "with all these items")
LEVEL = Argument("level", TEXT._replace(metavar="COL"), "about the categories of this level, not products")
TOP = Argument("top", WHOLE, "only the first N")
LIMIT = TOP.but(clause="limit")
"""For a function that has no `top` of its own."""
ITEMSET = Argument("items", ITEMS, "the items", required=True)
BASKETS = Argument("baskets", NAMES, "the keys of a segment's baskets")

WITHIN = Argument("within", TEXT._replace(metavar="CATEGORY"), "only those with a product of this category")

GROUPS = Argument("groups", NAMES, "only this branch, country or channel (repeatable)", flag="--in-group")
SINCE = Argument("since", DAY, "only the baskets from this date on")
UNTIL = Argument("until", DAY, "only the baskets before this date")
SEGMENT = (GROUPS, SINCE, UNTIL)
TIMES = (SINCE.but(kind=MOMENT), UNTIL.but(kind=MOMENT))


def order_by(*columns: str) -> Argument:
    return Argument("order_by", TEXT, f"highest first (default: {columns[0]})", columns, clause="order")
