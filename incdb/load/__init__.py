"""`incdb load`: sales files into a table of its own, and from there into the model.

`loader` has the steps. A reader (`text`, `workbooks`, `frames`) gives a file's cells as a `grid`. `layout`
finds the baskets and items among them, and `spool` keeps them as a line per item. The `record` tells which
files are new. If those leave no `doubts`, `shape` types their columns and `append` copies them into the
`sales`, in one transaction. Last, the `target` model takes them in.
"""

import os
from collections.abc import Sequence
from typing import Any, Literal, Unpack

from incdb.errors import check_choice
from incdb.load.format import Format
from incdb.load.loader import Loaded, Loader, load_catalogues
from incdb.load.target import Target
from incdb.load.turns import turns
from incdb.refresh.worker import Worker
from incdb.source_options import SourceOptions, check_names
from incdb.store.storage import Storage

__all__ = ["Loaded", "load"]

File = str | os.PathLike[str]
ColumnList = str | int | Sequence[str | int]
CHARACTERS = {"tab": "\t", r"\t": "\t", "space": " ", "none": ""}


def load(
    worker: Worker,
    *files: File | Any,
    table: str | None = None,
    repeats: Literal["replace", "extend", "apart"] | None = None,
    redo: bool = False,
    catalogue: File | Any | Sequence[File | Any] = None,
    layout: Literal["lines", "baskets", "matrix"] | None = None,
    basket: ColumnList | None = None,
    item: str | int | None = None,
    ignore: ColumnList | None = None,
    split: str | None = None,
    blank: str | Sequence[str] | None = None,
    blank_keys: Literal["fill", "drop"] | None = None,
    spanning: bool | None = None,
    header: bool | None = None,
    skip: int | None = None,
    first_item: int | None = None,
    sheet: str | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
    dates: Literal["day-first", "month-first", "year-first"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    codes: Literal["plain", "verbatim"] | None = None,
    min_count: int | Literal["auto"] | None = None,
    min_support: float | None = None,
    max_length: int | Literal["none"] | None = None,
    keep: Literal["all", "closed"] | None = None,
    **options: Unpack[SourceOptions],
) -> Loaded:
    """Put all the files or data frames in a table, or none. The first load attaches, and each refreshes."""
    check_names(options)
    if repeats is not None:
        check_choice("--repeats", repeats, ("replace", "extend", "apart"))
    given = catalogue if isinstance(catalogue, list | tuple) else [catalogue]
    catalogues: list[object] = [each for each in given if each is not None]
    storage = Storage(min_count, min_support, max_length, keep)

    with turns(worker.db) as take_turn:
        take_turn(f"model {worker.db.schema}")
        target = Target(worker, options, storage, redo)
        format = Format(
            layout=layout,
            basket=_listed(basket) or None,
            item=None if item is None else str(item),
            ignore=_listed(ignore),
            split=CHARACTERS.get(split or "", split),
            first_item=first_item,
            blank=_listed(blank),
            blank_keys=blank_keys,
            spanning=spanning,
            dates=dates,
            decimal=decimal,
            codes=codes,
            header=header,
            skip=skip,
            sheet=sheet,
            delimiter=CHARACTERS.get(delimiter or "", delimiter),
            encoding=encoding,
            roles=target.roles,
        )
        if not files:
            return load_catalogues(target, catalogues, encoding)
        return Loader(target, format, table, take_turn, repeats, redo).load(files, catalogues)


def _listed(given: ColumnList | None) -> list[str] | None:
    if given is None or given == "none":
        return None if given is None else []
    names = str(given).split(",") if isinstance(given, str | int) else given
    return [str(name).strip() for name in names]
