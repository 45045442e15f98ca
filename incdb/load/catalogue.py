"""Small tables about the items: a catalogue file, or the names that the sales themselves have."""

import re

import pyarrow as pa

from incdb.capture.definition import Name, spell
from incdb.errors import Error
from incdb.load.files import path_of, read
from incdb.load.format import Format
from incdb.load.grid import Rows
from incdb.load.header import ITEM_NAMES, Head, first_rows, matching
from incdb.load.sales import Sales
from incdb.load.staging import column_names
from incdb.load.table import Table, find_name
from incdb.load.target import Target
from incdb.postgres.database import Database, statement

CATALOGUE_MARK = "A catalogue from a file, which incdb load overwrites."
NAMES_MARK = "The most common name of each item in the sales, which incdb load overwrites."


def load_catalogue(target: Target, source: object, format: Format, beside: str | None) -> Table:
    """Make the table that is named after the file hold just its rows, as text."""
    path = path_of(source)
    with read(source, Format(encoding=format.encoding)) as grid:
        stem = re.sub(r"\.[^.]*(\.gz|\.zip)?$", "", path.name) if path else "catalogue"
        table = _own_table(target, stem, beside)
        head = Head(first_rows(grid, None), Format())
        header = head.rows[0] if grid.named else head.top
        columns = column_names(header.cells)
        if missing := [name for name in table.columns if name not in columns]:
            raise Error(
                f"{grid.name} has no column {missing[0]!r}. Export it with that, or drop it from {table}."
            )

        def cells(batch: Rows) -> list[pa.Array]:
            rows = batch.filled()
            rows = rows[batch.lines[rows] > header.line]
            grid.check_width(batch, rows, len(columns))
            return [batch.column(i, rows) for i in range(len(columns))]

        _empty(table, columns, key=columns[next(iter(matching(columns, ITEM_NAMES)), 0)])
        table.copy(columns, map(cells, grid.rows))
    target.notes.append(f"The catalogue {grid.name} is the table {table}({', '.join(table.columns)}).")
    return table


def is_catalogue(db: Database, name: Name) -> bool:
    found = db.run("load/load.describe", name.sql.as_string()).fetchone()
    return bool(found and found.comment.startswith(CATALOGUE_MARK))


def _own_table(target: Target, stem: str, beside: str | None) -> Table:
    """Where another model has the catalogue of that name, this model's has the model's name in front."""
    db = target.db
    comment = f"{CATALOGUE_MARK} It belongs to the model {db.schema}."
    plain, own = (find_name(db, spell(column_names([text])[0])) for text in (stem, f"{db.schema} {stem}"))
    for name in (plain, own):
        table = Table(db, name, CATALOGUE_MARK, beside)
        unclaimed = table.comment == CATALOGUE_MARK and set(table.models) <= {db.schema}
        if unclaimed or table.comment == comment:
            table.comment = comment
            if unclaimed and table.columns:
                table.write_comment()
            target.given |= target.pointed_at({plain: name})
            return table
    raise Error(f"{plain} and {own} are catalogues of other models. Give the file another name.")


def names_table(sales: Name) -> Name:
    return sales._replace(name=f"{sales.name}_names")


def gather_names(sales: Sales, item: str, name: str, beside: str | None) -> Table:
    """Looking a name up among the sales would read every line of its item, for every answer."""
    table = Table(sales.db, names_table(sales.name), NAMES_MARK, beside)
    _empty(table, [item, name], key=item)
    table.run(statement("load/load.gather_names"), sales=sales.place.sql, item=item, name=name)
    return table


def _empty(table: Table, columns: list[str], key: str) -> None:
    table.key = [key]
    table.add_columns(dict.fromkeys(columns, "text"))
    table.run("DELETE FROM {table}")
    table.index()
