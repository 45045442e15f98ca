"""What a basket holds, in SQL: which lines count, and what they add up to. `queries` says which baskets."""

from psycopg import sql

from incdb.capture.definition import Definition, Expression
from incdb.postgres.database import commas, compose, fill

LISTED = r"'\x00' || string_agg(textsend({}), '\x00')"
"""The items as the worker takes them. An array takes half as long again to make and send."""
RETURNS = ("returned_items", "returned_amounts")


def cutoff(definition: Definition, moment: sql.Composable) -> sql.Composed:
    """Rows up to this time are out of the window at `moment`. NULL if there is no window."""
    return fill("({}::timestamptz - {}::interval)", moment, definition.window)


def lines(
    definition: Definition, as_typed: bool, *conditions: sql.Composable, rows: sql.Composable | None = None
) -> sql.Composed:
    """The source's rows that pass `--where` and the conditions, under the name `line`.

    The user's expressions see the source under its own name, and none of ours. `rows` stands in for the
    source, with that name and the columns in use.
    """

    def written(expression: Expression) -> sql.Composed:
        # A table's bare name could be taken for one of the model's.
        return fill(
            "({}\n)", sql.SQL(expression.text if as_typed and not expression.tables else expression.resolved)
        )

    columns: list[sql.Composable] = [sql.Identifier(name) for name in definition.columns]
    if definition.value:
        columns.append(fill('{}::numeric AS "incdb value"', written(definition.value)))
    if definition.where:
        conditions += (written(definition.where),)
    where = sql.SQL(" AND ").join(conditions or [sql.SQL("true")])
    rows = rows or fill("{} AS {}", definition.source.sql, sql.Identifier(definition.source.name))
    return fill("(SELECT {} FROM {} WHERE {}) AS line", commas(columns), rows, where)


def counted(definition: Definition, moment: sql.Composable) -> list[sql.Composed]:
    """The conditions on a line: it has a key and an item, and is in the window that ends at `moment`."""
    # IS NOT NULL would look inside a composite value.
    required = map(sql.Identifier, (*definition.basket, definition.item))
    conditions = [fill("{} IS DISTINCT FROM NULL", column) for column in required]
    if definition.time and definition.window:
        conditions.append(fill("{} > {}", sql.Identifier(definition.time), cutoff(definition, moment)))
    return conditions


def details(definition: Definition) -> list[str]:
    """The columns of the table `basket` that this source has values for, beside the key and `oldest`."""
    used = {
        "too_large": definition.max_basket_size,
        "sold_at": definition.time,
        "customer": definition.customer,
        "group_name": definition.group,
        **dict.fromkeys(RETURNS, definition.value and definition.quantity),
    }
    return [name for name, option in used.items() if option]


def summary(definition: Definition, short_items: bool) -> sql.Composed:
    """Aggregates over the lines of one basket, for `summed_up` to finish."""
    item = fill("{}::text", _line(definition.item)) if short_items else abridged(_line(definition.item))
    time = fill("min({}::timestamptz)", _line(definition.time)) if definition.time else None
    parts: dict[str, sql.Composable | None] = {
        "line_items": fill("array_agg({})", item),
        "line_list": fill(LISTED, item),
        "oldest": time if definition.window else sql.SQL("NULL::timestamptz"),
        "sold_at": time,
    }
    if definition.value or definition.quantity:
        parts["quantities"] = fill("array_agg({}::numeric)", _line(definition.quantity))
        parts["line_values"] = fill(
            "array_agg({}::numeric)", _line("incdb value" if definition.value else None)
        )
    for name, column in (("customer", definition.customer), ("group_name", definition.group)):
        if column:
            parts[name] = abridged(compose("capture/contents.least", value=_line(column)))
    return commas(fill("{} AS {}", part, sql.SQL(name)) for name, part in parts.items() if part)


def summed_up(definition: Definition, summaries: sql.Composable) -> sql.Composed:
    """A query of summaries, with `items`, `amounts` and the details added, and the items again as `list`.

    The planner leaves out whichever of the two forms is not asked for.
    """
    if definition.value or definition.quantity:
        listed, valued = fill(LISTED, sql.Identifier("item")), bool(definition.value)
        baskets = compose("capture/contents.netted", summaries=summaries, listed=listed, valued=valued)
    else:
        baskets = fill("SELECT *, line_items AS sold_items, line_list AS sold_list FROM ({}) AS s", summaries)
    limit, form = definition.max_basket_size, "{} AS {}"
    if limit:
        form = "CASE WHEN too_large IS NULL THEN {} END AS {}"
    money = commas(fill(form, value, sql.SQL(name)) for name, value in _money(definition).items())
    if limit:
        return compose("capture/contents.limited", baskets=baskets, money=money, limit=limit)
    return fill("SELECT *, sold_items AS items, sold_list AS list, {} FROM ({}) AS s", money, baskets)


def _money(definition: Definition) -> dict[str, sql.Composable]:
    if not definition.value:
        return {"amounts": sql.SQL("NULL::int8[]")}
    return {
        "amounts": compose("capture/contents.checked", sql.Identifier("sold_amounts")),
        "returned_items": sql.Identifier("unsold_items"),
        "returned_amounts": compose("capture/contents.checked", sql.Identifier("unsold_amounts")),
    }


def abridged(value: sql.Composable) -> sql.Composed:
    return compose("capture/contents.abridged", value=value)


def _line(column: str | None) -> sql.Composable:
    return sql.Identifier("line", column) if column else sql.NULL
