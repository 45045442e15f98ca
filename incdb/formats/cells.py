"""One value as text or as JSON. Users' text stays text in both."""

import json
import math
import re
from collections.abc import Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from functools import lru_cache

from incdb.query.rows import Money

Row = Sequence[object]

# What a terminal would obey and not show: control characters, line separators and overrides of direction.
UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
NEEDS_QUOTES = re.compile(r'[{},;"\\]|[^\S ]|^ | $|^$|^null$', re.IGNORECASE)
JSON = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False)
NUMBERS = {int, float, Decimal, Money}
AS_IN_JSON = {str, int, bool, type(None)}
MAX_ROWS = 1_048_575
"""Below the header of a workbook."""


def is_number(value: object) -> bool:
    return type(value) in NUMBERS


def printable(text: str) -> str:
    return text if text.isprintable() else UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def to_text(value: object) -> str:
    """An array is written as PostgreSQL reads it, so it can be pasted into a query."""
    match value:
        case list() | tuple():
            return "{" + ",".join(map(_element, value)) + "}"
        case None:
            return ""
        case bool():
            return str(value).lower()
        case dict():
            return to_json(value)
    return str(value)


def _element(value: object) -> str:
    if isinstance(value, str):
        return _quoted(value)
    return "NULL" if value is None else to_text(value)


@lru_cache(100_000)
def _quoted(text: str) -> str:
    """Cached, since an export names the same items again and again."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"' if NEEDS_QUOTES.search(text) else text


def to_json(value: object) -> str:
    """Strict JSON on one line. As in PostgreSQL's to_json, infinity is the string "Infinity"."""
    text = JSON.encode(_jsonable(value))
    return UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _jsonable(value: object) -> object:
    match value:
        case None | str() | int():
            return value
        case Money():
            return _jsonable(value.exact)
        case float():
            return value if math.isfinite(value) else json.dumps(value)
        case Decimal():
            return int(value) if value.as_tuple().exponent == 0 else _jsonable(float(value))
        case list() | tuple():
            return [each if type(each) in AS_IN_JSON else _jsonable(each) for each in value]
        case dict():
            return {key: _jsonable(element) for key, element in value.items()}
        case timedelta():
            return value.total_seconds()
        case date() | time():
            return value.isoformat()
    return str(value)
