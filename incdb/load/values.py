"""The ways in which numbers and dates are written."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache, partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

MISSING = r"(?i)^(|-|n/?a|nan|nat|null|none|\\N|#[a-z/0]+[!?]?)$"
"""What stands for no value among numbers and dates. Among texts it is a text."""

WHOLE = r"(0|[1-9]\d{0,17})"  # With a leading zero or more digits, it is a code.
EXPONENT = r"([eE][+-]?\d{1,3})?"
DAY = r"\d{1,4}[-./ ]+(?:\d\d?|[A-Za-z]{3,9})[-./ ,]+\d{1,4}|[A-Za-z]{3,9}\.? \d\d?,? \d{4}|\d{8}"
MINUTES = r":[0-5]\d(?::[0-5]\d(?:\.\d{1,9})?)?"
CLOCK = rf"(?:,? +|T)(?:(?:0?[1-9]|1[0-2]){MINUTES} ?[AaPp][Mm]|(?:[01]?\d|2[0-3]){MINUTES})"
ZONE = r" ?(?:Z|UTC|GMT|[PME][SD]T|CES?T|[+-](?:0\d|1[0-4])(?::?[0-5]\d)?)"
TIMES = {"date": "", "timestamp": f"(?:{CLOCK})?", "timestamptz": CLOCK + ZONE}
CURRENCY = (
    r"[A-Z]{0,3}\p{Sc}|Rp\.?|Rs\.?|kr\.?|zł|Kč|Ft|lei|AUD|BRL|CAD|CHF|DKK|EUR|GBP|IDR|INR|NOK|PLN|SEK|USD"
)
SPREADSHEET_EPOCH = datetime(1899, 12, 30)
CLEAR_DAYS = ("%Y %m %d", "%Y %b %d", "%Y%m%d", "%b %d %Y", "%b %d %y", "%d %b %Y", "%d %b %y")
ORDERED_DAYS = {
    "day-first": ("%d %m %Y", "%d %m %y"),
    "month-first": ("%m %d %Y", "%m %d %y"),
    "year-first": ("%y %m %d",),
}


class Reading(NamedTuple):
    type: str
    parse: Callable[[pa.Array], pa.Array]
    """Gives each value as PostgreSQL reads it, or NULL if it does not fit."""
    option: str = ""
    choice: str = ""
    """With `option`, what picks this reading where another would fit too."""

    def convert(self, values: pa.Array) -> pa.Array:
        return values if self == TEXT else _by_distinct(self.parse, values)


def _by_distinct(parse: Callable[[pa.Array], pa.Array], values: pa.Array) -> pa.Array:
    encoded = values.dictionary_encode()
    return parse(encoded.dictionary).take(encoded.indices)


def _only(pattern: str, values: pa.Array) -> pa.Array:
    return pc.if_else(pc.match_substring_regex(values, f"^(?:{pattern})$"), values, None)


def _plain_code(values: pa.Array) -> pa.Array:
    """Without full-width letters, and without the .0 that it got as a floating-point number."""
    return pc.replace_substring_regex(pc.utf8_normalize(values, "NFKC"), r"^(\d+)\.0$", r"\1")


def _grouped_number(mark: str, separator: str, values: pa.Array) -> pa.Array:
    """As people write them: 1,234.50, -$3, or (3) for -3."""
    values = pc.utf8_normalize(values, "NFKC")  # Full-width digits, and every kind of space.
    values = pc.replace_substring_regex(
        values, rf"^([-(\x{{2212}}]?) *(?:{CURRENCY}) *| *(?:{CURRENCY})(\)?)$", r"\1\2"
    )
    values = pc.replace_substring_regex(values, r"^\((.*)\)$|^(.*)-$|^\x{2212}(.*)$", r"-\1\2\3")
    gap = rf"[{separator} '\x{{2019}}]"
    indian = rf"(?:[{separator}]\d\d){{1,5}}[{separator}]\d{{3}}"  # 1,23,456
    whole = rf"({WHOLE}|[1-9]\d?\d?(({gap}\d{{3}}){{1,5}}|{indian}))"
    values = _only(rf"-?({whole}([{mark}]\d{{1,40}})?|[{mark}]\d{{1,40}}){EXPONENT}", values)
    return pc.replace_substring(pc.replace_substring_regex(values, gap, ""), mark, ".")


def _iso_moment(kind: str, values: pa.Array) -> pa.Array:
    """The fast path: PostgreSQL reads these as they are, once the day is known to exist."""
    values = _only(rf"\d{{4}}-\d\d-\d\d{TIMES[kind]}", values)
    return pc.if_else(pc.is_valid(_days("", pc.utf8_slice_codeunits(values, 0, 10))), values, None)


def _moment(kind: str, order: str, values: pa.Array) -> pa.Array:
    day, time = pc.extract_regex(values, f"^(?P<day>{DAY})(?P<time>{TIMES[kind]})$").flatten()
    return pc.binary_join_element_wise(_days(order, day), time, "")


def _serial_moment(kind: str, values: pa.Array) -> pa.Array:
    """Days since 1900, as a spreadsheet shows a date that has lost its format. These are 1982 to 2091."""

    def moment(days: str) -> str:
        return str(SPREADSHEET_EPOCH + timedelta(seconds=round(86400 * float(days.replace(",", ".")))))

    days = _only(r"[3-6]\d{4}" + r"([.,]\d+)?" * (kind == "timestamp"), values)
    return pa.array([each and moment(each) for each in days.to_pylist()], pa.string())


def _days(order: str, values: pa.Array) -> pa.Array:
    return _by_distinct(
        lambda days: pa.array([_day(order, day) for day in days.to_pylist()], pa.string()), values
    )


@lru_cache(1 << 14)
def _day(order: str, text: str) -> str | None:
    words = " ".join(re.findall(r"\d+|(?<![a-z])[a-z]{3}", text.lower()))  # A month by its first letters.
    for pattern in (*CLEAR_DAYS, *ORDERED_DAYS.get(order, ())):
        with suppress(ValueError):
            return datetime.strptime(words, pattern).date().isoformat()
    return None


TEXT = Reading("text", lambda values: values)
PLAIN_CODE = Reading("text", _plain_code)
INTEGER = Reading("int8", partial(_only, f"-?{WHOLE}"))
NUMBERS = [
    INTEGER,
    Reading("numeric", partial(_only, rf"-?{WHOLE}(\.\d{{1,40}})?{EXPONENT}")),
    Reading("numeric", partial(_grouped_number, ".", ","), "decimal", "point"),
    Reading("numeric", partial(_grouped_number, ",", "."), "decimal", "comma"),
]
BOOLEAN = Reading("bool", partial(_only, "(?i)true|false|yes|no"))
MOMENTS = [Reading(kind, partial(_iso_moment, kind)) for kind in TIMES] + [
    Reading(kind, partial(_moment, kind, order), "dates", order) for kind in TIMES for order in ORDERED_DAYS
]
SERIALS = [Reading(kind, partial(_serial_moment, kind)) for kind in ("date", "timestamp")]
