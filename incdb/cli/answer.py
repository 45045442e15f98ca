"""A model's answer, arranged for its reader: a person at a terminal, a spreadsheet, or a program."""

import logging
from argparse import Namespace
from collections.abc import Callable, Collection, Iterable
from contextlib import closing
from itertools import chain
from operator import itemgetter
from typing import Any

from incdb.cli import output
from incdb.cli.catalogue import Catalogue
from incdb.cli.cells import Row
from incdb.model import Model
from incdb.query.rows import NAME_COLUMNS, Rows

log = logging.getLogger("incdb")

SHORT_LIST = 20


class Answer:
    def __init__(self, model: Model, args: Namespace) -> None:
        self._model, self._args = model, args
        self.catalogue = Catalogue(model)
        self.format = output.format_of(args)

    def stream(self, question: Callable[..., Rows], leave_out: Collection[str] = (), **asked: Any) -> int:
        """Ask, write the rows as they arrive, and return their number."""
        with closing(self._model.batches(question, **asked, names=True)) as batches:  # type: ignore[type-var]
            first = next(batches)
            return self._write(first.columns, chain(first, chain.from_iterable(batches)), leave_out)

    def screenful(self, question: Callable[..., Rows], leave_out: Collection[str] = (), **asked: Any) -> int:
        """As `stream`, but a table stops at a screenful unless --top says otherwise."""
        if self.format != "table" or asked.get("top") is not None:
            return self.stream(question, leave_out, **asked)
        rows = question(**asked | {"top": SHORT_LIST + 1}, names=True)
        shown = self._write(rows.columns, rows[:SHORT_LIST], leave_out)
        if len(rows) > SHORT_LIST:
            log.info(f"These are the first {SHORT_LIST}. For more, give --top N or --output FILE.")
        return shown

    def show(self, rows: Rows, leave_out: Collection[str] = ()) -> int:
        return self._write(rows.columns, rows, leave_out)

    def explain(self, reason: Callable[[], str] | str) -> None:
        """Say why there are no rows, and what to try."""
        if self.catalogue.missed:
            return  # It has said so already.
        if not self._model.count_of([]):
            log.info("The model has no baskets. `incdb status` shows what it reads, and what is pending.")
        elif getattr(self._args, "top", None) == 0:
            log.info("--top 0 asks for no rows.")
        else:
            log.info(reason if isinstance(reason, str) else reason())

    def _write(self, columns: tuple[str, ...], rows: Iterable[Row], leave_out: Collection[str]) -> int:
        """A table has names in place of codes. An export has both, and every column."""
        named = {code: name for code, name in NAME_COLUMNS.items() if code in columns and name in columns}
        if self.format not in ("table", "xlsx"):
            return output.show(columns, rows, self._args)
        figures = [column for column in columns if column not in (*named, *named.values())]
        if self.format == "xlsx":
            items = [column for column in figures if column in NAME_COLUMNS]
            shown = list(dict.fromkeys([*named.values(), *items, *figures, *named]))
            coded = {name: code for code, name in named.items()}
            cells = [self._cell(columns, coded.get(column, column), column) for column in shown]
        else:
            shown = [column for column in columns if column not in (*leave_out, *named.values())]
            cells = [self._cell(columns, column, named.get(column, column)) for column in shown]
        return output.show(shown, ([cell(row) for cell in cells] for row in rows), self._args)

    def _cell(self, columns: tuple[str, ...], of_codes: str, of_names: str) -> Callable[[Any], object]:
        """What reads one cell from a row. The two columns are the same unless the cell shows names."""
        codes, names, label = columns.index(of_codes), columns.index(of_names), self.catalogue.label

        def labelled(row: Any) -> object:
            if isinstance(row[codes], str):
                return label(row[codes], row[names])
            return row[codes] and list(map(label, row[codes], row[names]))

        return itemgetter(codes) if codes == names else labelled
