"""A file of any layout as a line per item on disk, so that all of it is checked before any is loaded."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from zlib import crc32

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from incdb.errors import LimitError
from incdb.load.grid import ABSENT, BETWEEN_ITEMS, PRESENT, Grid, Numbers, Rows, joined
from incdb.load.header import is_number, listed
from incdb.load.items import find_items
from incdb.load.layout import Layout
from incdb.postgres.database import MAX_NAME_BYTES
from incdb.progress import progress
from incdb.threads import Ahead

MAX_COLUMNS = 1000
MAX_CODE_BYTES = 1000
"""Of an item and of each part of a basket's key, which both go into indexes."""
SAMPLE_LINES = 5000
OPENING = 100
"""So many first baskets are compared, to tell a corrected file from a new one."""
RESERVED = ("load_id", "tableoid", "xmin", "xmax", "cmin", "cmax", "ctid")
SALES, INCOMPLETE = "of sales", "without a basket or an item"


class StagedFile:
    """Columns of clean text with '' for a blank, and last the number of each line in the file."""

    def __init__(self, grid: Grid, layout: Layout, source: Path | None, scratch: Path) -> None:
        """A data frame has no `source`."""
        self.grid, self.layout, self._scratch, self.name = grid, layout, scratch, grid.name
        self.path = self.checksum = self.modified = None
        if source:
            sheet = f" [{layout.format.sheet.casefold()}]" if layout.format.sheet else ""
            self.path, self.modified = whole_path(source) + sheet, source.stat().st_mtime
            with source.open("rb") as file:
                self.checksum = hashlib.file_digest(file, "sha256").hexdigest() + sheet
        self.numbered = not layout.basket
        """Whether the file has no basket keys, so that its baskets are numbered from 1."""
        self.lines = self._baskets = 0
        self.rows = Counter[str]()
        """How many of the file's rows there are of each kind."""
        self.blanks = Counter[int | str]()
        """How many lines lack the item, and each column of the key, by the column's place in the file."""
        self.dropped = 0
        """How many of those lack both, and so are not kept."""
        self._above: dict[int | str, pa.Array] = {}
        """For --blank-keys fill: the cells of the last line that had a key."""
        self._named = _table_columns(grid, layout)
        self.names = list(self._named.values())
        self.basket = [self._named[i] for i in layout.basket] or [self._named["number"]]
        self.item = self._named["items" if layout.item is None else layout.item]
        self.roles = {role: self._named[i] for role, i in layout.roles.items()}
        if layout.date_and_time:
            self.roles["time"] = self._named["time"]

        types = [pa.int64() if i == "number" else pa.string() for i in self._named]
        schema = pa.schema((str(i), kind) for i, kind in enumerate([*types, pa.int64()]))
        with (
            pa.ipc.new_file(str(scratch), schema) as writer,
            progress(f"Reading {grid.name!r}", unit="lines") as advance,
            Ahead(grid.rows, lead=1) as coming,
        ):
            for rows in coming:
                if batch := pa.record_batch(self._lines(rows), schema=schema):
                    writer.write_batch(batch)
                    self.lines += len(batch)
                    advance(len(batch))
        self.digest = self.digest_of(self.lines)
        self.opening = opening((None if self.numbered else key, items) for key, items in self.sample)

    def __str__(self) -> str:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in self.rows.items() if count)
        first = [f"  The first basket has {listed(items, 8)}." for _, items in self.sample[:1]]
        return "\n".join([f"{self.name} is {self.layout}", f"  Rows: {kinds}.", *first])

    def rename(self, moves: dict[str, str]) -> None:
        self.names = [moves.get(name, name) for name in self.names]
        self.basket = [moves.get(name, name) for name in self.basket]
        self.item = moves.get(self.item, self.item)
        self.roles = {role: moves.get(name, name) for role, name in self.roles.items()}

    def read(self, names: Sequence[str]) -> Iterator[tuple[pa.Array, list[pa.Array]]]:
        """Batches of the lines' numbers, and of these columns."""
        fields = [self.names.index(name) for name in names] + [len(self.names)]
        options = pa.ipc.IpcReadOptions(included_fields=sorted(set(fields)), use_threads=False)
        with pa.OSFile(str(self._scratch)) as file, pa.ipc.open_file(file, options=options) as reader:
            for batch in map(reader.get_batch, range(reader.num_record_batches)):
                yield batch.columns[-1], [batch[str(field)] for field in fields[:-1]]

    @cached_property
    def sample(self) -> list[tuple[tuple[object, ...], list[str]]]:
        """The key and the items of the first baskets, or of their first runs of lines."""
        _, columns = next(self.read([*self.basket, self.item]), (None, []))
        lines = filter(all, zip(*(values[:SAMPLE_LINES].to_pylist() for values in columns), strict=True))
        return [(key, [line[-1] for line in run]) for key, run in groupby(lines, itemgetter(slice(-1)))]

    def digest_of(self, lines: int) -> bytes:
        """Of so many first lines, whatever the file's name, format and order of columns. It is stored."""
        names = [name for i, name in zip(self._named, self.names, strict=True) if i != "time"]
        hashes = [(hashlib.sha256(), hashlib.sha256()) for _ in names]
        for numbers, columns in self.read(names):
            for values, (sizes, texts) in zip(columns, hashes, strict=True):
                if pa.types.is_integer(values.type):
                    sizes.update(values[:lines].to_numpy())
                else:
                    sizes.update(pc.binary_length(values[:lines]).to_numpy())
                    texts.update(joined(values[:lines]))
            lines = max(lines - len(numbers), 0)
        return hashlib.sha256(b"".join(sorted(a.digest() + b.digest() for a, b in hashes))).digest()

    def _lines(self, batch: Rows) -> list[pa.Array]:
        """A line for each item of the batch's rows, with the other cells of its row."""
        rows = self._body(batch)
        owners, items = find_items(self.grid, self.layout, batch, rows)
        columns: dict[int | str, pa.Array] = {}
        for i in self._named:
            if i == "number":
                columns[i] = pa.array(self._baskets + 1 + np.searchsorted(rows, owners))
            elif i == "time":
                parts = (batch.column(each, owners) for each in self.layout.date_and_time)
                columns[i] = pc.utf8_trim_whitespace(pc.binary_join_element_wise(*parts, " "))
            elif isinstance(i, str) or i == self.layout.item:
                columns[i] = items
            elif i in self.grid.lists:
                columns[i] = pc.replace_substring(batch.column(i, owners), BETWEEN_ITEMS, "; ")
            else:
                columns[i] = batch.column(i, owners)
        self._baskets += len(rows)

        codes = [i for i, name in self._named.items() if name in (*self.basket, self.item) and i != "number"]
        for i in codes:
            columns[i] = self._codes(columns[i], self._named[i], batch.lines[owners])
        if self.layout.format.blank_keys == "fill" and not self.numbered:
            self._fill_keys(columns)
        present = [pc.binary_length(columns[i]).to_numpy() > 0 for i in codes]
        sales = np.count_nonzero(np.bincount(owners[np.all(present, axis=0)]))
        self.rows.update({SALES: int(sales), INCOMPLETE: len(rows) - int(sales)})
        lines, kept = [*columns.values(), pa.array(batch.lines[owners])], np.any(present, axis=0)
        self.dropped += int(np.sum(~kept))
        self.blanks.update({i: int(np.sum(~has)) for i, has in zip(codes, present, strict=True)})
        return lines if kept.all() else [values.filter(kept) for values in lines]

    def _fill_keys(self, columns: dict[int | str, pa.Array]) -> None:
        """A line without a key takes it, and its time, customer and group, from the last line with one."""
        keyed = np.all([pc.binary_length(columns[i]).to_numpy() > 0 for i in self.layout.basket], axis=0)
        shared = {*self.basket, *(name for role, name in self.roles.items() if role != "quantity")}
        for i in [i for i, name in self._named.items() if name in shared]:
            known = [self._above.get(i, pa.array([""])), pc.if_else(keyed, columns[i], None)]
            filled = pc.fill_null_forward(pa.concat_arrays(known))
            self._above[i] = filled[-1:]
            columns[i] = pc.if_else(pc.equal(columns[i], ""), filled[1:], columns[i])

    def _body(self, batch: Rows) -> Numbers:
        """The rows that are neither blank, nor a title or a header."""
        layout, header = self.layout, self.layout.header
        filled = batch.filled()
        rows = filled[batch.lines[filled] >= layout.start]
        headers = int(bool(header and header.line in batch.lines))
        titles, blank = len(filled) - len(rows) - headers, len(batch.lines) - len(filled)
        repeated = self._repeated_headers(batch, rows)
        self.rows.update({SALES: 0, "header": headers + len(repeated), "title": titles, "blank": blank})
        rows = np.delete(rows, np.searchsorted(rows, repeated))
        if layout.kind != "baskets":
            self.grid.check_width(batch, rows, len(layout.names))
        return rows

    def _repeated_headers(self, batch: Rows, rows: Numbers) -> Numbers:
        """The rows that repeat the header. One that looks like a row of a matrix has no repeats."""
        layout, header = self.layout, self.layout.header
        if not header or all(cell in PRESENT + ABSENT or is_number(cell) for cell in header.cells):
            return rows[:0]
        for i in range(len(header.cells))[:10] if layout.item is None else (layout.basket[0], layout.item):
            rows = rows[np.array(pc.equal(batch.column(i, rows), header.cell(i)))]
        return rows

    def _codes(self, values: pa.Array, name: str, lines: Numbers) -> pa.Array:
        for line in lines[pc.binary_length(values).to_numpy() > MAX_CODE_BYTES]:
            complaint = f"passes the limit of {MAX_CODE_BYTES:,} bytes in {name!r}. Check --delimiter."
            raise self.grid.fault(line, complaint, LimitError)
        if b"\0" in joined(values):
            line = lines[np.array(pc.match_substring(values, "\0"))][0]
            raise self.grid.fault(line, "has a NUL, which is not text. Mend that line, or check --encoding.")
        blank = self.layout.format.blank
        return pc.if_else(pc.is_in(values, pa.array(blank)), "", values) if blank else values


def opening(baskets: Iterable[tuple[object, list[str]]]) -> list[int]:
    """A hash of each first basket's key, if it has one, and items."""
    first = islice(baskets, OPENING)
    return [crc32(ascii(("" if key is None else key, sorted(items))).encode()) for key, items in first]


def whole_path(path: Path) -> str:
    return str(path.resolve()).encode(errors="backslashreplace").decode()


def column_names(header: Sequence[str]) -> list[str]:
    """Distinct names that SQL takes without quotes, as far as can be: `Unit Price` is `unit_price`."""
    taken = dict.fromkeys(RESERVED)
    for number, cell in enumerate(header, 1):
        words = "_".join(re.findall(r"\w+", cell.lower()))
        name = words.encode()[: MAX_NAME_BYTES - 5].decode(errors="ignore") or str(number)
        while name in taken:
            name += f"_{number}"
        taken[name] = None
    return list(taken)[len(RESERVED) :]


def _table_columns(grid: Grid, layout: Layout) -> dict[int | str, str]:
    """The name in the table of each column that is kept, of the basket's `number`, and of its `items`."""
    time = [" ".join(layout.names[i] for i in layout.date_and_time)] * bool(layout.date_and_time)
    if layout.item is not None:
        if len(layout.names) > MAX_COLUMNS:
            raise LimitError(f"{grid.name} passes the limit of {MAX_COLUMNS:,} columns. Try --layout matrix.")
        places: list[int | str] = [*range(len(layout.names)), "time"]
        pairs = zip(places, column_names(layout.names + time), strict=False)
        return {i: name for i, name in pairs if i not in layout.ignored}
    carried: list[int] = list(dict.fromkeys([*layout.basket, *layout.roles.values(), *layout.date_and_time]))
    item, key, *others = column_names(["item", "basket", *(layout.names[i] for i in carried), *time])
    named: dict[int | str, str] = {} if layout.basket else {"number": key}
    places = [*carried, "time"]
    for i, name in zip(places, others, strict=False):
        named[i] = key if [i] == layout.basket else name
    return named | {"items": item}
