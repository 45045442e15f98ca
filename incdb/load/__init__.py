"""`incdb load`: sales files into a table of its own, and from there into the model.

A file's reader (`text`, `excel`, `parquet`) gives its cells, `layout` finds the baskets and items among
them, and `spool` keeps them as clean lines. Once every file has passed, `columns` types them and `append`
copies them into the `table`, in one transaction.
"""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import TYPE_CHECKING, Literal

from incdb.errors import Error, UsageError, check_choice
from incdb.load.append import Appender
from incdb.load.format import Format, open_grid
from incdb.load.layout import find_layout
from incdb.load.spool import Spool, write_spool
from incdb.load.table import Table, transaction
from incdb.load.target import Source, Target
from incdb.load.turns import turns
from incdb.refresh.worker import Refresh
from incdb.store.storage import Storage

if TYPE_CHECKING:
    from incdb.model import Model

log = logging.getLogger("incdb")

REPEATS = ("replace", "extend", "apart")


@dataclass(frozen=True)
class Loaded:
    """What one load did."""

    table: str
    files: list[str]
    """Those that were new. The others had been loaded before."""
    lines: int
    refresh: Refresh

    def __str__(self) -> str:
        origin = self.files[0] if len(self.files) == 1 else f"{len(self.files):,} files"
        loaded = f"Loaded {self.lines:,} lines from {origin} into {self.table}."
        return f"{loaded if self.files else 'Nothing new to load.'}\n{self.refresh}"


def load(
    model: "Model",
    *files: str | os.PathLike[str],
    table: str | None = None,
    layout: Literal["lines", "baskets", "matrix"] | None = None,
    basket: str | int | Sequence[str | int] = (),
    item: str | int | None = None,
    repeats: Literal["replace", "extend", "apart"] | None = None,
    header: bool | None = None,
    skip: int | None = None,
    first_item: int | None = None,
    sheet: str | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
    dates: Literal["day-first", "month-first", "year-first"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    names: str | None = None,
    where: str | None = None,
    time: str | None = None,
    window: str | None = None,
    max_basket_size: int | None = None,
    min_count: int | Literal["auto"] | None = None,
    min_support: float | None = None,
    max_length: int | Literal["none"] | None = None,
    keep: Literal["all", "closed"] | None = None,
) -> Loaded:
    """Put all the files in a table, or none. The first load attaches, and every load refreshes."""
    if not files:
        raise UsageError("Name a file to load.")
    if repeats is not None:
        check_choice("--repeats", repeats, REPEATS)
    columns = str(basket).split(",") if isinstance(basket, str | int) else map(str, basket)
    format = Format(
        layout=layout,
        basket=[name.strip() for name in columns],
        item=None if item is None else str(item),
        time=None if time is None else str(time),
        header=header,
        skip=skip,
        first_item=first_item,
        sheet=sheet,
        delimiter={"tab": "\t", r"\t": "\t", "space": " "}.get(delimiter or "", delimiter),
        encoding=encoding,
        dates=dates,
        decimal=decimal,
    )
    source = Source(names, where, format.time, window, max_basket_size)
    storage = Storage(min_count, min_support, max_length, keep)

    with turns(model.db) as take_turn:
        take_turn(f"model {model.db.schema}")
        target = Target(model, source, storage)
        sales = _open_table(target, table, take_turn)
        format = replace(format, time=target.time)
        appender = Appender(sales, format, target.where, repeats)
        with TemporaryDirectory(prefix="incdb-") as scratch:
            spools = [_read(Path(file), format, sales, Path(scratch, str(i))) for i, file in enumerate(files)]
            target.align(sales, spools)
            if unseen := appender.unseen(spools):
                if not (table or target.definition):
                    sales.refuse_if_watched()
                with transaction(model.db):
                    appender.append(unseen)
        with appender.taken_back_on_failure():
            refresh = target.refresh(sales, spools[0])
    if not refresh.baskets and any(spool.lines for spool in spools):
        log.warning("No line of %s counts. Check --where, --window and --max-basket-size.", sales)
    return Loaded(str(sales), [spool.name for spool in unseen], sum(spool.lines for spool in unseen), refresh)


def _open_table(target: Target, name: str | None, take_turn: Callable[[str], None]) -> Table:
    db, definition = target.model.db, target.definition
    with transaction(db):
        table = Table(db, name or (str(definition.source) if definition else "sales"))
    target.check_table(table)
    take_turn(f"table {table}")
    with transaction(db):
        table.open()
    return table


def _read(path: Path, format: Format, table: Table, scratch: Path) -> Spool:
    try:
        with open_grid(path, format, scratch.with_name("unpacked")) as grid:
            return write_spool(grid, find_layout(grid, format, table.earlier), scratch)
    except OSError as error:
        raise Error(f"Reading {path} failed: {error}. Check it, and the room in {gettempdir()}.") from error
