"""An answer as JSON, as CSV and as a workbook."""

import io
from collections.abc import Callable, Iterator
from typing import NamedTuple

from incdb.formats import arrangement, text, workbook
from incdb.formats.cells import Row, to_json
from incdb.query.columns import column
from incdb.server.reader import Answer

NUMBER_FORMATS = {"count": "#,##0", "money": "#,##0.00", "share": "0.00%", "ratio": "0.00"}
"""By the kind of a column."""


def _json(answer: Answer, rows: Iterator[Row]) -> bytes:
    file = io.StringIO()
    text.write_json(answer.rows.columns, rows, file)
    date, notes = to_json(answer.knowledge_date), to_json(answer.notes)
    return f'{{"knowledge_date": {date}, "rows": {file.getvalue().rstrip()}, "notes": {notes}}}\n'.encode()


def _csv(answer: Answer, rows: Iterator[Row]) -> bytes:
    file = io.StringIO(newline="")
    text.write_csv(answer.rows.columns, rows, file)
    return file.getvalue().encode()


def _workbook(answer: Answer, rows: Iterator[Row]) -> bytes:
    file = io.BytesIO()
    columns, rows = arrangement.for_workbook(
        answer.rows.columns, rows, lambda code, name: name.strip() or code
    )
    updated = [f"Updated on {answer.knowledge_date:%Y-%m-%d %H:%M:%S%z}."] if answer.knowledge_date else []
    headings = [column(name).heading for name in columns]
    number_formats = [NUMBER_FORMATS.get(column(name).kind) for name in columns]
    workbook.write(headings, rows, file, number_formats, [*updated, *answer.notes])
    return file.getvalue()


class Format(NamedTuple):
    media_type: str
    body: Callable[[Answer, Iterator[Row]], bytes]
    names: bool = False
    """Whether products get their names unasked."""


FORMATS = {
    "": Format("application/json", _json),
    ".csv": Format("text/csv", _csv),
    ".xlsx": Format(
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", _workbook, names=True
    ),
}
"""By the suffix of the route."""
