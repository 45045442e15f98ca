"""The routes as OpenAPI: arguments from the declarations, and columns from the database."""

from contextlib import suppress
from importlib.metadata import version
from typing import Any, TypeAlias

from incdb.errors import Forbidden
from incdb.query.arguments import DAY, MOMENT, MOST, WHOLE, Argument
from incdb.query.asking import nameable
from incdb.query.columns import column
from incdb.query.question import Question
from incdb.query.rows import NAME_COLUMNS
from incdb.server.access import OFFERS, PRIVATE_ARGUMENTS
from incdb.server.bodies import FORMATS
from incdb.server.parameters import NAMES
from incdb.server.reader import SERVED, Reader
from incdb.server.refusals import STATUSES

Json: TypeAlias = dict[str, Any]

TEXT: Json = {"type": "string"}
PYTHON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}
SQL_TYPES: dict[str, Json] = {
    **{name: {"type": ["integer", "null"]} for name in ("int2", "int4", "int8")},
    **{name: {"type": ["number", "null"]} for name in ("numeric", "interval")},
    "float8": {"type": ["number", "string", "null"], "pattern": "^(-?Infinity|NaN)$"},
    "bool": {"type": ["boolean", "null"]},
    "text": {"type": ["string", "null"]},
    "date": {"type": ["string", "null"], "format": "date"},
    "timestamptz": {"type": ["string", "null"], "format": "date-time"},
}


def document(reader: Reader) -> Json:
    """It has the questions that the server's role may ask."""
    paths = {
        "/": _route(
            "page", "The live page. It holds no data, and asks for the token", "text/html", security=[]
        ),
        "/health": _route("alive", "Whether the server can read the model", "application/json", security=[]),
        "/metrics": _route(
            "metrics", "The model's health and the server's work, for Prometheus", "text/plain"
        ),
        "/openapi.json": _route("openapi", "This description", "application/json"),
    }
    with reader.plainly():
        for question in SERVED.values():
            if not question.needs_baskets:
                with suppress(Forbidden):
                    paths |= _routes_of(question, reader)
    error = {"application/json": {"schema": _object({"error": TEXT})}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "incdb", "version": version("incdb")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "responses": {
                str(code): {"description": why, "content": error} for code, why in STATUSES.items()
            },
        },
    }


def _route(name: str, summary: str, media_type: str, schema: Json | None = None, **more: object) -> Json:
    responses = {
        "200": {"description": "The answer.", "content": {media_type: {"schema": schema or {}}}},
        **{str(code): {"$ref": f"#/components/responses/{code}"} for code in STATUSES},
    }
    return {"get": {"operationId": name, "summary": summary, "responses": responses, **more}}


def _routes_of(question: Question, reader: Reader) -> Json:
    parameters = [
        _parameter(argument)
        for argument in (*question.arguments, NAMES)
        if argument.name not in PRIVATE_ARGUMENTS or question.name == OFFERS
    ]
    answer = _object(
        {
            "knowledge_date": SQL_TYPES["timestamptz"],
            "rows": {"type": "array", "items": _row(question, reader)},
            "notes": {"type": "array", "items": TEXT},
        }
    )
    return {
        f"/api/{question.name}{suffix}": _route(
            question.name + suffix.replace(".", "_"),
            question.summary[0].upper() + question.summary[1:],
            format.media_type,
            None if suffix else answer,
            parameters=parameters,
            tags=["downloads" if suffix else "questions"],
        )
        for suffix, format in FORMATS.items()
    }


def _parameter(argument: Argument) -> Json:
    kind = argument.kind
    schema: Json = {"type": PYTHON_TYPES[kind.python_type]}
    if argument.choices:
        schema["enum"] = argument.choices
    elif kind is WHOLE:
        schema |= {"minimum": 0, "maximum": MOST}
    elif kind is DAY:
        schema["format"] = "date"
    elif kind is MOMENT:
        schema["anyOf"] = [{"format": "date"}, {"format": "date-time"}]
    is_negated = (argument.flag or "").startswith("--no-")
    return {
        "name": argument.name,
        "in": "query",
        "description": "if false, " * is_negated + argument.help,
        "required": argument.required and not kind.is_list,
        "schema": {"type": "array", "items": schema} if kind.is_list else schema,
    }


def _row(question: Question, reader: Reader) -> Json:
    """The columns that `names` or another flag adds are there only when they are asked for."""
    always = reader.columns(question.name)
    joins = {argument.name: True for argument in question.arguments if argument.clause == "join"}
    types = reader.columns(question.name, **joins) if joins else dict(always)
    types |= {NAME_COLUMNS[name]: always[name] for name in nameable(always)}
    schemas = {name: {"title": column(name).heading, **_schema(type)} for name, type in types.items()}
    return _object(schemas) | {"required": list(always)}


def _schema(sql_type: str) -> Json:
    if sql_type.endswith("[]"):
        return {"type": ["array", "null"], "items": _schema(sql_type.removesuffix("[]"))}
    return SQL_TYPES.get(sql_type, {})


def _object(properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties)}
