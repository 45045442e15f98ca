"""A model's answer, arranged for its reader: a person at a terminal, a spreadsheet, or a program."""

import logging
from argparse import Namespace
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain, islice
from typing import Any, NamedTuple

from incdb.cli import output
from incdb.cli.catalogue import Catalogue
from incdb.errors import LimitError
from incdb.formats import arrangement
from incdb.formats.cells import MAX_ROWS
from incdb.model import Model
from incdb.query.arguments import TOP
from incdb.query.asking import BATCH_ROWS
from incdb.query.question import Given
from incdb.query.questions import QUESTIONS
from incdb.query.rows import Rows

log = logging.getLogger("incdb")

SHORT_LIST = 20
THRESHOLDS = {"min_support", "min_count", "min_confidence", "min_lift", "min_length", "containing", "alpha"}
"""Whoever gives one of these wants all that reaches it."""
HAS_MORE = "These are the first {}. For more, give --top N or --output FILE."


class Listing(NamedTuple):
    """Rows that can be read once."""

    columns: Sequence[str]
    rows: Iterable[Any]
    lesser: Collection[str] = ()
    notes: Sequence[str] = ()

    def with_column(self, name: str, compute: Callable[[dict[str, Any]], object]) -> "Listing":
        rows = ((*row, compute(dict(zip(self.columns, row, strict=True)))) for row in self.rows)
        return self._replace(columns=[*self.columns, name], rows=rows)

    def watched(self, see: Callable[[Any], object]) -> "Listing":
        def rows() -> Iterator[Any]:
            for row in self.rows:
                see(row)
                yield row

        return self._replace(rows=rows())


class Answer(ExitStack):
    """One run of a command. Leaving it closes the cursors of answers that were not read to the end."""

    def __init__(self, model: Model, args: Namespace) -> None:
        super().__init__()
        self.model, self._args = model, args
        self.catalogue = Catalogue(model)
        self.is_table = output.format_of(args) == "table"

    def ask(self, name: str, given: Given, *, whole: bool = False) -> Listing:
        """The answer, with names. A table stops at a screenful, unless the list is wanted `whole`."""
        question, top = QUESTIONS[name], given.get("top")
        whole = whole or bool(given.keys() & THRESHOLDS and "order_by" not in given)
        if top is None and "top" in question:
            top = question.top or (SHORT_LIST if self.is_table and not whole else None)
        if output.format_of(self._args) == "xlsx" and question.order and (top is None or top > MAX_ROWS):
            self._check_fits_workbook(name, given)
        asked = {**given, "top": top, "names": True, "notes": True}
        rest: Iterator[Rows]
        if top is not None and top < BATCH_ROWS and not question.for_each(given):
            first, rest = self.model.ask(name, **asked), iter(())  # With no cursor, it may run in parallel.
        else:
            rest = self.enter_context(closing(self.model.batches(self.model.ask, name, **asked)))
            first = next(rest)
        lesser = question.lesser(given) if callable(question.lesser) else question.lesser
        notes = [] if self.catalogue.missed and not first else first.notes
        notes += [HAS_MORE.format(top)] * bool(first.is_cut and top)
        return Listing(first.columns, chain(first, chain.from_iterable(rest)), lesser, notes)

    def _check_fits_workbook(self, name: str, given: Given) -> None:
        if self.model.has_more_than(MAX_ROWS, name, **given):
            raise LimitError(
                f"The answer has more than the {MAX_ROWS:,} rows that a workbook holds. Give a threshold or"
                f" --top N{', add --best for the short list' * ('rules' in name)}, or write a .csv file."
            )

    def cut(self, listing: Listing) -> Listing:
        """The rows up to --top. Without that, a table gets a screenful and an export gets all."""
        top = SHORT_LIST if self._args.top is None and self.is_table else self._args.top
        if top is None:
            return listing
        TOP.checked(top)
        rows = list(islice(listing.rows, top + 1))
        notes = [*listing.notes, *[HAS_MORE.format(top)] * (len(rows) > top)]
        return listing._replace(rows=rows[:top], notes=notes)

    def show(self, listing: Listing) -> int:
        """Write the rows and then their notes, and return the number of rows.

        A table has names in place of codes, and lacks the lesser and the empty columns. An export has all.
        """
        format = output.format_of(self._args)
        columns, rows = listing.columns, listing.rows
        if format == "table":
            columns, rows = arrangement.for_table(columns, rows, listing.lesser, self.catalogue.label)
        elif format == "xlsx":
            columns, rows = arrangement.for_workbook(columns, rows, self.catalogue.label)
        count = output.show(columns, rows, self._args)
        for note in listing.notes:
            log.info(note)
        return count
