"""What a view, a query or a filter uses, read from the parse tree that PostgreSQL stores for it.

`pg_depend` will not do: it lists no built-in function, such as now(), and does not say which of a view's
columns needs what.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from incdb.capture.definition import Unfollowable
from incdb.postgres.database import Database

WHOLE_ROW = 0
FIRST_USER_OID = 16384
RELATION, JOIN = "0", "2"
"""Kinds of range table entry."""
LAST_CLOCK_KEYWORD = 8
"""CURRENT_DATE to LOCALTIMESTAMP(n). CURRENT_USER and its like follow."""

TIMESTAMPTZ = {"1184", "1185", "3910"}
"""With its array and its range."""
READ_BY_SETTINGS = {"790", "1082", "1114", "1184", "1266"}
"""Money, date, timestamp, timestamptz and timetz, whose input depends on the connection."""
TYPE_FIELDS = re.compile(r"(var|const|(func|op)?result|case|coalesce|agg|win|minmax|param)type|array_typeid")
FUNCTION_FIELDS = ("funcid", "opfuncid", "aggfnoid", "winfnoid")

CLOCK = re.compile(r"now|(clock|statement|transaction)_timestamp|timeofday|age")
PRINTING = re.compile(
    r"concat(_ws)?|format|textanycat|anytextcat|array_to_string|quote_(literal|nullable)"
    r"|to_(char|date|number|jsonb?)|jsonb?_build_(array|object)"
)
"""Not immutable only because of settings that incdb pins. The time zone, though, is the user's to choose."""

UNDERSTOOD = re.compile(
    r"""
    QUERY | ALIAS | FROMEXPR | JOINEXPR | TARGETENTRY | RTE | RTEPERMISSIONINFO | RANGETBL(ENTRY|FUNCTION|REF)
    | COMMONTABLEEXPR | CTE(CYCLE|SEARCH)CLAUSE | SETOPERATIONSTMT | SUBLINK | TABLEFUNC
    | SORTGROUPCLAUSE | GROUPING(FUNC|SET) | AGGREF | WINDOW(CLAUSE|FUNC)
    | VAR | CONST | PARAM | FIELDSELECT | SUBSCRIPTINGREF | BOOLEANTEST | NULLTEST
    | (BOOL|DISTINCT|FUNC|NAMEDARG|NULLIF|OP|SCALARARRAYOP|XML|CASETEST)EXPR
    | (ARRAY|CASE|COALESCE|COLLATE|MINMAX|ROW|ROWCOMPARE)(EXPR)? | (CASE)?WHEN
    | ARRAYCOERCEEXPR | COERCETODOMAIN | COERCEVIAIO | CONVERTROWTYPEEXPR | RELABELTYPE
    | JSON(BEHAVIOR|CONSTRUCTOREXPR|EXPR|FORMAT|ISPREDICATE|RETURNING|VALUEEXPR)
    | JSONTABLE(PATH|PATHSCAN|SIBLINGJOIN)
    """,
    re.VERBOSE,
)
"""The types of node, by their names in PostgreSQL 14 to 18, that hide nothing from `Uses`."""

Node = dict[str, Any]


def parse(tree: str) -> Any:
    """A pg_node_tree as lists and dictionaries. A node's type is under the key "node"."""
    tokens = iter(re.findall(r"[(){}]|(?:\\.|[^ \n\t(){}\\])+", tree, re.DOTALL))

    def value(token: str) -> Any:
        if token == "(":
            return [value(each) for each in iter(tokens.__next__, ")")]
        if token != "{":
            return [] if token == "<>" else token
        node = {"node": next(tokens)}
        for name in iter(tokens.__next__, "}"):
            # Other tokens are the bytes of a constant.
            if name.startswith(":"):
                node[name[1:]] = value(next(tokens))
        return node

    return value(next(tokens))


@dataclass
class Uses:
    """What has been found in one view or filter. `owner` names it in errors."""

    owner: str
    columns: defaultdict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    """The column numbers in use, by relation. A relation can matter through its rows alone."""
    functions: dict[int, bool] = field(default_factory=dict)
    """Whether each function is given a timestamptz."""
    types: set[int] = field(default_factory=set)

    def add_view(self, tree: str, wanted: set[int]) -> None:
        """Follow what the view's rows and its wanted columns depend on."""
        (query,) = parse(tree)
        if WHOLE_ROW not in wanted and query["hasTargetSRFs"] == "false":
            query["targetList"] = [
                entry
                for entry in query["targetList"]
                if int(entry["resno"]) in wanted or entry["ressortgroupref"] != "0"
            ]
        self._walk(query, [])

    def check_functions(self, db: Database) -> list[Any]:
        """Refuse what can change its result with no write. Returns the functions that are the user's."""
        functions = db.run("capture/catalog.functions", list(self.functions)).fetchall()
        mutable = [function for function in functions if not function.immutable]
        for function in mutable:
            if function.oid < FIRST_USER_OID and CLOCK.fullmatch(function.name):
                self._refuse_clock(function.signature)
        for function in mutable:
            if function.oid >= FIRST_USER_OID:
                self._refuse(
                    f"calls {function.signature}, which is not IMMUTABLE, so its result can change with no"
                    " write to the source. Join the tables that it reads instead, or declare it IMMUTABLE if"
                    " it is."
                )
            if self.functions[function.oid] or not PRINTING.fullmatch(function.name):
                self._refuse_settings(function.signature, function.volatile)
        return [function for function in functions if function.oid >= FIRST_USER_OID]

    def _walk(self, node: Any, scopes: list[list[Node]]) -> None:
        if isinstance(node, list):
            for each in node:
                self._walk(each, scopes)
        elif isinstance(node, dict):
            if node["node"] == "QUERY":
                scopes = [*scopes, node["rtable"]]
            self._visit(node, scopes)
            for name, child in node.items():
                # A join lists all the columns of both sides, used or not.
                if name != "joinaliasvars":
                    self._walk(child, scopes)

    def _visit(self, node: Node, scopes: list[list[Node]]) -> None:
        self.types.update(map(int, _types(node)))
        for name in FUNCTION_FIELDS:
            if oid := int(node.get(name, 0)):
                zoned = any(_is_zoned(argument) for argument in node.get("args", []))
                self.functions[oid] = self.functions.get(oid, False) or zoned
        match node["node"]:
            case "RANGETBLREF" if (entry := scopes[-1][int(node["rtindex"]) - 1])["rtekind"] == RELATION:
                self.columns[int(entry["relid"])] |= set()
            case "VAR":
                self._visit_column(node, scopes[: len(scopes) - int(node["varlevelsup"])])
            case "SQLVALUEFUNCTION" if int(node["op"]) <= LAST_CLOCK_KEYWORD:
                self._refuse_clock("CURRENT_DATE or its like")
            case "SQLVALUEFUNCTION":
                self._refuse_settings("CURRENT_USER or its like")
            case "COERCEVIAIO" if _is_zoned(node["arg"]) or node["resulttype"] in READ_BY_SETTINGS:
                self._refuse_settings("a cast between text and a date, time or money")
            case "TABLESAMPLECLAUSE":
                self._refuse("takes a TABLESAMPLE, which changes when rows move. Filter on a column instead.")
            case "ROWMARKCLAUSE":
                self._refuse(
                    "locks the rows that it reads, which would hold up sales. Remove its FOR clause."
                )
            case "JSONRETURNING" if node["typid"] in READ_BY_SETTINGS:
                self._refuse_settings("a date, time or money taken from JSON")
            case "TABLEFUNC" if READ_BY_SETTINGS.intersection(node["coltypes"]):
                self._refuse_settings("a date, time or money taken from JSON or XML")
            case kind if not UNDERSTOOD.fullmatch(kind):
                self._refuse(
                    f"uses a construct that incdb does not understand, which PostgreSQL calls {kind}. Write"
                    " it in another way."
                )

    def _visit_column(self, node: Node, scopes: list[list[Node]]) -> None:
        entry, number = scopes[-1][int(node["varno"]) - 1], int(node["varattno"])
        if number < 0:
            self._refuse("reads a system column, which can change with no write. Leave that column out.")
        if entry["rtekind"] == RELATION:
            self.columns[int(entry["relid"])].add(number)
        elif entry["rtekind"] == JOIN:
            merged = entry["joinaliasvars"]
            self._walk(merged if number == WHOLE_ROW else merged[number - 1], scopes)

    def _refuse_clock(self, through: str) -> None:
        self._refuse(
            f"reads the clock, through {through}, so its rows change with no write. To keep recent sales"
            " only, use --time COL --window '90 days'."
        )

    def _refuse_settings(self, through: str, volatile: bool = False) -> None:
        if volatile:
            self._refuse(f"calls {through}, whose result changes from call to call. Leave that call out.")
        self._refuse(
            f"depends on the connection's settings, through {through}. Use a constant or an immutable form"
            " instead, such as (sold_at AT TIME ZONE 'UTC')::date for a timestamptz, or"
            " day::timestamp for a date."
        )

    def _refuse(self, complaint: str) -> None:
        raise Unfollowable(f"{self.owner} {complaint}")


def _types(node: Node) -> Iterator[str]:
    return (value for name, value in node.items() if TYPE_FIELDS.fullmatch(name))


def _is_zoned(node: Any) -> bool:
    return isinstance(node, dict) and not TIMESTAMPTZ.isdisjoint(_types(node))
