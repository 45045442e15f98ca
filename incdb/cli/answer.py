"""A model's answer, arranged for its reader: a person at a terminal, a spreadsheet, or a program."""

import logging
from argparse import Namespace
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from decimal import Decimal
from functools import cached_property
from itertools import chain, islice
from operator import itemgetter
from typing import Any, NamedTuple

from incdb.cli import output
from incdb.cli.catalogue import Catalogue
from incdb.model import Model
from incdb.query.asking import BATCH_ROWS
from incdb.query.rows import NAME_COLUMNS, Rows

log = logging.getLogger("incdb")

SHORT_LIST = 20
MONEY = ("extra_value", "value")


class Listing(NamedTuple):
    """Rows that can be read once."""

    columns: Sequence[str]
    rows: Iterable[Any]

    @classmethod
    def of(cls, rows: Rows) -> "Listing":
        return cls(rows.columns, rows)

    def with_column(self, name: str, compute: Callable[[Any], object]) -> "Listing":
        return Listing([*self.columns, name], ((*row, compute(self.cells(row))) for row in self.rows))

    def cells(self, row: Sequence[object]) -> dict[str, Any]:
        return dict(zip(self.columns, row, strict=True))


class Answer(ExitStack):
    """One run of a command. Leaving it closes the cursors of answers that were not read to the end."""

    def __init__(self, model: Model, args: Namespace) -> None:
        super().__init__()
        self._model, self._args = model, args
        self.catalogue = Catalogue(model, getattr(args, "level", None))
        self._has_more = False
        self.is_table = output.format_of(args) == "table"

    @cached_property
    def sales(self) -> Any:
        """The period of the model's sales, and the source options that it has."""
        return self._model.sales_period()

    def ask(self, question: Callable[..., Rows], **asked: Any) -> Listing:
        """The answer with names, read from the server as it is written."""
        batches = self._model.batches(question, **asked, names=True)
        first = next(self.enter_context(closing(batches)))
        return Listing(first.columns, chain(first, chain.from_iterable(batches)))

    def screenful(self, question: Callable[..., Rows], **asked: Any) -> Listing:
        """As `ask`, but a table stops at a screenful unless --top says otherwise."""
        top = SHORT_LIST + 1 if self.is_table and self._args.top is None else self._args.top
        if top is None or top > BATCH_ROWS:
            return self.ask(question, **asked, top=top)
        # With no cursor, the server may share out the work.
        return self.cut(Listing.of(question(**asked, top=top, names=True)))

    def cut(self, listing: Listing) -> Listing:
        """The rows up to --top. Without that, a table gets a screenful and an export gets all."""
        top, rows = self._args.top, iter(listing.rows)
        if top is not None or not self.is_table:
            return Listing(listing.columns, islice(rows, top))

        def some() -> Iterator[Any]:
            yield from islice(rows, SHORT_LIST)
            self._has_more = next(rows, None) is not None

        return Listing(listing.columns, some())

    def show(
        self, listing: Listing, leave_out: Collection[str] = (), why_none: Callable[[], str] | str = ""
    ) -> int:
        """Write the rows, and return their number. If there are none, say why and what to try.

        A table has names in place of codes, and lacks the columns in `leave_out`. An export has everything.
        """
        if self.is_table:
            listing = self._for_table(listing, leave_out)
        elif output.format_of(self._args) == "xlsx":
            listing = self._for_workbook(listing)
        count = output.show(*listing, self._args)
        if self._has_more:
            log.info(f"These are the first {SHORT_LIST}. For more, give --top N or --output FILE.")
        if not count and not self.catalogue.missed:
            log.info(self._general_reason() or (why_none if isinstance(why_none, str) else why_none()))
        return count

    def _general_reason(self) -> str | None:
        if not self._model.count_of([]):
            return "The model has no baskets. `incdb status` shows what it reads, and what is pending."
        return "--top 0 asks for no rows." if getattr(self._args, "top", None) == 0 else None

    def _for_table(self, listing: Listing, leave_out: Collection[str]) -> Listing:
        """Money comes straight after the items."""
        named = _name_columns(listing.columns)
        hidden = {*leave_out, *named.values(), *self._unused(listing.columns)}
        shown = [column for column in listing.columns if column not in hidden]
        items = max((place + 1 for place, column in enumerate(shown) if column in NAME_COLUMNS), default=0)
        shown = list(dict.fromkeys([*shown[:items], *(name for name in MONEY if name in shown), *shown]))
        cells = [self._cell(listing.columns, column, named.get(column)) for column in shown]
        return Listing(shown, ([cell(row) for cell in cells] for row in listing.rows))

    def _for_workbook(self, listing: Listing) -> Listing:
        """Names come first, and codes last."""
        named = _name_columns(listing.columns)
        hidden = {*named, *named.values(), *self._unused(listing.columns)}
        others = [*(column for column in listing.columns if column not in hidden), *named]
        cells: list[Callable[[Any], object]] = [
            *(self._cell(listing.columns, codes, names) for codes, names in named.items()),
            *(itemgetter(listing.columns.index(column)) for column in others),
        ]
        return Listing([*named.values(), *others], ([cell(row) for cell in cells] for row in listing.rows))

    def _unused(self, columns: Sequence[str]) -> Collection[str]:
        return MONEY if "value" in columns and not self.sales.has_value else ()

    def _cell(self, columns: Sequence[str], column: str, of_names: str | None) -> Callable[[Any], object]:
        """What gives one cell of a row as a person should read it."""
        place = columns.index(column)
        if column in MONEY:
            return lambda row: None if row[place] is None else round(Decimal(row[place]), 2)
        if of_names is None:
            return itemgetter(place)
        names, label = columns.index(of_names), self.catalogue.label

        def labelled(row: Any) -> object:
            if isinstance(row[place], str):
                return label(row[place], row[names])
            return row[place] and list(map(label, row[place], row[names]))

        return labelled


def _name_columns(columns: Sequence[str]) -> dict[str, str]:
    """For each column of codes that has one, its column of names."""
    return {column: NAME_COLUMNS[column] for column in columns if NAME_COLUMNS.get(column) in columns}
