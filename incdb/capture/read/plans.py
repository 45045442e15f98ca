"""Which columns hold the basket key, proved by PostgreSQL's planner.

Asked for one basket of a view, the planner pushes the key down through joins, unions and groupings, as far as
that leaves the result unchanged. If every scan of a table ends up restricted to `column = key`, then no other
row of that table can affect the basket. Under LIMIT, or a window over several baskets, it does not.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from psycopg.types.string import TextLoader

from incdb.capture.catalog.key import Key, Values
from incdb.capture.definition import Definition, Name, unquote
from incdb.capture.read.contents import lines
from incdb.postgres.database import Database, fill

FIRST_MARK = 7_000_001
UNKNOWN = "CASE (SELECT 0) WHEN {} THEN NULL::{} END"
"""The planner cannot fold such a value, and prints its mark wherever it has pushed it."""

_NAME = r'(?:"(?:[^"]|"")+"|\w+)'
_COLUMN = rf"\(?({_NAME})\.({_NAME})(?:\)::({_NAME}\.{_NAME}|[\w ]+))?"
_EQUALS = rf" (?:=|OPERATOR\({_NAME}\.=\)) "
_IS_KEY = re.compile(
    rf"{_COLUMN}{_EQUALS}\(?CASE (?:\$\d+|\(InitPlan \w+\)\.col1) WHEN (\d+) THEN .*", re.DOTALL
)
_IS_COLUMN = re.compile(_COLUMN + _EQUALS + _COLUMN)


@dataclass
class Scan:
    table: Name
    key: list[set[str]]
    """For each column of the basket key, the table's columns that must equal it."""
    converted: bool
    """Such a column is compared after a cast, which no plain index serves."""
    indexed: bool
    digest: Literal["absent", "filtered", "indexed"]
    """How the condition on the key's digest is applied to the table."""


def scans_for_one_basket(
    db: Database, definition: Definition, key: Key, hashable: list[bool], as_typed: bool
) -> list[Scan]:
    marks: Values = [fill(UNKNOWN, mark, column.type) for mark, column in enumerate(key.columns, FIRST_MARK)]
    basket = lines(definition, as_typed, key.equal([column.of() for column in key.columns], marks, hashable))
    cursor = db.connection.cursor()
    # The JSON loader expects UTF-8, which a refresh may not be speaking.
    cursor.adapters.register_loader("json", TextLoader)
    [(plan,)] = cursor.execute(fill("EXPLAIN (VERBOSE, COSTS OFF, FORMAT JSON) SELECT * FROM {}", basket))
    nodes = [node for node in _nodes(json.loads(plan)[0]["Plan"]) if "Relation Name" in node]

    scans = {node["Alias"]: _scan(node, len(key.columns)) for node in nodes}
    for node in nodes:
        scan = scans[node["Alias"]]
        for match in filter(None, map(_IS_KEY.fullmatch, _conditions(node))):
            scan.key[int(match[4]) - FIRST_MARK].add(unquote(match[2]))
            # A type with a schema is the enum under a domain.
            scan.converted |= match[3] not in (None, "text") and "." not in match[3]
    # A correlated subquery is restricted to the key through its outer row.
    for node in nodes:
        for match in filter(None, map(_IS_COLUMN.fullmatch, _conditions(node))):
            one, other = (tuple(map(unquote, match.group(*pair))) for pair in ((1, 2), (4, 5)))
            for (alias, column), (outer, outer_column) in ((one, other), (other, one)):
                if alias == node["Alias"] and outer in scans and {match[3], match[6]} <= {None, "text"}:
                    for own, outers in zip(scans[alias].key, scans[outer].key, strict=True):
                        if outer_column in outers:
                            own.add(column)
    return list(scans.values())


def _scan(node: dict[str, Any], key_columns: int) -> Scan:
    table, key = Name(node["Schema"], node["Relation Name"]), [set[str]() for _ in range(key_columns)]
    return Scan(table, key, converted=False, indexed="Index Cond" in node, digest=_use_of_digest(node))


def _use_of_digest(node: dict[str, Any]) -> Literal["absent", "filtered", "indexed"]:
    if "hash_array_extended" in node.get("Index Cond", ""):
        return "indexed"
    return "filtered" if "hash_array_extended" in node.get("Filter", "") else "absent"


def _nodes(plan: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield plan
    for child in plan.get("Plans", []):
        yield from _nodes(child)


def _conditions(node: dict[str, Any]) -> Iterator[str]:
    """The conditions that all rows of a scan meet, without their outer parentheses."""
    for field in ("Index Cond", "Recheck Cond", "Filter"):
        text, depth, start = node.get(field, "")[1:-1], 0, 0
        parts = []
        for token in re.finditer(r"""'[^']*'|"[^"]*"|[()]| AND """, text):
            depth += (token[0] == "(") - (token[0] == ")")
            if token[0] == " AND " and depth == 0:
                parts.append(text[start : token.start()])
                start = token.end()
        yield from (part[1:-1] for part in [*parts, text[start:]]) if parts else [text]
