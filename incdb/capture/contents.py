"""What a basket holds, in SQL: which lines count, and what they add up to. `reading` says which baskets."""

from psycopg import sql

from incdb.capture.catalog.fingerprint import Fingerprint
from incdb.capture.definition import Definition, Expression
from incdb.postgres.database import commas, compose


def cutoff(definition: Definition, moment: sql.Composable) -> sql.Composed:
    """Rows up to this time are out of the window at `moment`. NULL if there is no window."""
    return sql.SQL("({}::timestamptz - {}::interval)").format(moment, definition.window)


def lines(
    definition: Definition, as_typed: bool, *conditions: sql.Composable, rows: sql.Composable | None = None
) -> sql.Composed:
    """The source's rows that pass `--where` and the conditions, under the name `line`.

    `rows` stands in for the source, with the same name and the columns in use.
    """

    def written(expression: Expression) -> sql.Composed:
        return sql.SQL("({}\n)").format(sql.SQL(expression.text if as_typed else expression.resolved))

    columns: list[sql.Composable] = [sql.Identifier(name) for name in definition.columns]
    if definition.value:
        columns.append(compose("capture/contents.value", written(definition.value)))
    if definition.where:
        conditions += (written(definition.where),)
    return compose(
        "capture/contents.lines",
        columns=commas(columns),
        source=rows or definition.source.sql,
        conditions=sql.SQL(" AND ").join(conditions or [sql.SQL("true")]),
    )


def counted_lines(
    definition: Definition, fingerprint: Fingerprint, moment: sql.Composable, rows: sql.Composable | None
) -> sql.Composed:
    """Those with a key and an item, in the window that ends at `moment`."""
    # IS NOT NULL would look inside a composite value.
    conditions = [
        sql.SQL("{} IS DISTINCT FROM NULL").format(sql.Identifier(name))
        for name in (*definition.basket, definition.item)
    ]
    if definition.time and definition.window:
        conditions.append(
            sql.SQL("{} > {}").format(sql.Identifier(definition.time), cutoff(definition, moment))
        )
    return lines(definition, fingerprint.filter_as_typed, *conditions, rows=rows)


def details(definition: Definition) -> list[str]:
    """The columns of the table `basket` that this source has values for, beside the key and `oldest`."""
    used = {
        "too_large": definition.max_basket_size,
        "sold_at": definition.time,
        "customer": definition.customer,
        "group_name": definition.group,
    }
    return [name for name, option in used.items() if option]


def summary(definition: Definition, fingerprint: Fingerprint) -> sql.Composed:
    """Aggregates over the lines of one basket, for `summed_up` to finish."""
    item = _line(definition.item)
    item = sql.SQL("{}::text").format(item) if fingerprint.short_items else abridged(item)
    time = compose("capture/contents.time", _line(definition.time)) if definition.time else None
    parts: dict[str, sql.Composable | None] = {
        "line_items": sql.SQL("array_agg({})").format(item),
        "line_list": compose("capture/contents.listed", item),
        "oldest": time if definition.window else sql.SQL("NULL::timestamptz"),
        "sold_at": time,
    }
    if definition.value or definition.quantity:
        parts["quantities"] = compose(
            "capture/contents.quantities", _line(definition.quantity) if definition.quantity else None
        )
        parts["line_values"] = compose(
            "capture/contents.values", _line("incdb value") if definition.value else None
        )
    for name, column in (("customer", definition.customer), ("group_name", definition.group)):
        if column:
            parts[name] = abridged(compose("capture/contents.least", value=_line(column)))
    return commas(sql.SQL("{} AS {}").format(part, sql.SQL(name)) for name, part in parts.items() if part)


def summed_up(definition: Definition, summaries: sql.Composable) -> sql.Composed:
    """A query of summaries, with `items`, `amounts` and `too_large` added, and the items again as `list`.

    The planner leaves out whichever of the two forms is not asked for.
    """
    netted = "netted" if definition.value or definition.quantity else "as_listed"
    listed = compose("capture/contents.listed", sql.Identifier("item"))
    baskets = compose(
        f"capture/contents.{netted}", summaries=summaries, listed=listed, valued=bool(definition.value)
    )
    limited = "limited" if definition.max_basket_size else "unlimited"
    amounts = compose("capture/contents.checked_amounts") if definition.value else sql.SQL("sold_amounts")
    return compose(
        f"capture/contents.{limited}", baskets=baskets, amounts=amounts, limit=definition.max_basket_size
    )


def abridged(value: sql.Composable) -> sql.Composed:
    return compose("capture/contents.abridged", value=value)


def _line(column: str) -> sql.Composable:
    return sql.Identifier("line", column)
