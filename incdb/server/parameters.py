"""From the query of an address to the arguments of a question."""

import math
from collections import defaultdict
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

from incdb.errors import LimitError, UsageError, check_choice
from incdb.query.arguments import FLAG, Argument
from incdb.query.question import Question
from incdb.server.limits import Limits

NAMES = Argument("names", FLAG, "add a column of names for each column of products")
"""Every question takes it."""


def parse(question: Question, query: bytes, limits: Limits) -> dict[str, Any]:
    if len(query) > limits.query_bytes or query.count(b"&") >= limits.values:
        raise LimitError(
            f"A request's arguments hold at most {limits.values:,} values and {limits.query_bytes:,} bytes."
            " Send fewer."
        )
    try:
        pairs = parse_qsl(query.decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise UsageError("An argument is not valid text. Percent-encode it in UTF-8.") from None
    texts = defaultdict(list)
    for name, text in pairs:
        texts[name].append(text)
    given = {name: _value(NAMES if name == NAMES.name else question[name], texts[name]) for name in texts}
    for argument in question.arguments:
        # An address cannot spell an empty list, except by leaving it out.
        if argument.required and not argument.kind.is_list and argument.name not in given:
            raise UsageError(f"{question.name} needs the argument {argument.name}: {argument.help}.")
    return given


def _value(argument: Argument, texts: list[str]) -> object:
    name, wanted = argument.name, argument.kind.python_type
    if any("\0" in text for text in texts):
        raise UsageError(f"{name} holds a NUL character, which PostgreSQL's text cannot. Remove it.")
    if argument.kind.is_list:
        return texts
    if len(texts) > 1:
        raise UsageError(f"{name} takes one value, not {len(texts)}.")
    [text] = texts
    if wanted is str:
        return text
    if wanted is bool:
        check_choice(name, text.lower(), ("true", "false"))
        return text.lower() == "true"
    with suppress(ValueError, OverflowError):
        if math.isfinite(number := float(text) if wanted is float else int(text)):
            return number
    raise UsageError(f"{name} is a {'number' if wanted is float else 'whole number'}, not {text!r}.")
