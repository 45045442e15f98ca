"""Small tables about the items: a catalogue file, or the names that the sales themselves have."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
from psycopg import sql

from incdb.capture.definition import Name, spell
from incdb.errors import Error
from incdb.load.files import read_file
from incdb.load.format import Format
from incdb.load.grid import Rows
from incdb.load.header import ITEM_NAMES, Head, first_rows, matching
from incdb.load.sales import Sales, find_name
from incdb.load.spool import column_names
from incdb.load.table import Table, names
from incdb.postgres.database import Database

CATALOGUE_MARK = "A catalogue from a file, which incdb load overwrites."
NAMES_MARK = "The most common name of each item in the sales, which incdb load overwrites."


def load_catalogue(db: Database, path: Path, encoding: str | None) -> Table:
    """Make the table that is named after the file hold just its rows, as text."""
    [name] = column_names([re.sub(r"\.[^.]*(\.gz|\.zip)?$", "", path.name)])
    table = Table(db, find_name(db, spell(name)), CATALOGUE_MARK)
    with TemporaryDirectory(prefix="incdb-") as scratch:
        grid = read_file(path, Format(encoding=encoding), Path(scratch))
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
    return table


def names_table(sales: Name) -> Name:
    return sales._replace(name=f"{sales.name}_names")


def gather_names(sales: Sales, item: str, name: str) -> Table:
    """Looking a name up among the sales would read every line of its item, for every answer."""
    table = Table(sales.db, names_table(sales.name), NAMES_MARK)
    _empty(table, [item, name], key=item)
    table.run("gather_names", sales=sales.name.sql, item=sql.Identifier(item), name=sql.Identifier(name))
    return table


def _empty(table: Table, columns: list[str], key: str) -> None:
    if not table.columns:
        table.create(dict.fromkeys(columns, "text"))
        table.run("index", key=names([key]))
    table.add_columns(dict.fromkeys(columns, "text"))
    table.run("empty")
