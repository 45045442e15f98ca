"""A file of any layout as a line per item on disk, so that all of it is checked before any is loaded."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from incdb.errors import LimitError
from incdb.load.grid import BETWEEN_ITEMS, Grid, Numbers, Rows, clean, joined
from incdb.load.header import ABSENT, PRESENT, listed
from incdb.load.layout import Layout
from incdb.postgres.database import MAX_NAME_BYTES
from incdb.progress import progress
from incdb.threads import Ahead

MAX_COLUMNS = 1000
MAX_CODE_BYTES = 1000
"""Of an item and of each part of a basket's key, which both go into indexes."""
SAMPLE_LINES = 5000
RESERVED = ("load_id", "tableoid", "xmin", "xmax", "cmin", "cmax", "ctid")
SALES, INCOMPLETE = "of sales", "without a basket or an item"


class Spool:
    """Columns of clean text with '' for a blank, and last the number of each line in the file."""

    def __init__(self, grid: Grid, layout: Layout, path: Path) -> None:
        self.grid, self.layout, self.path, self.name = grid, layout, path, grid.name
        self.numbered = not layout.basket
        """Whether the file has no basket keys, so that its baskets are numbered from 1."""
        self.lines = self._baskets = 0
        self.rows = Counter[str]()
        """How many of the file's rows there are of each kind."""
        self._named = _table_columns(grid, layout)
        self.names = list(self._named.values())
        self.basket = [self._named[i] for i in layout.basket] or [self._named["number"]]
        self.item = self._named["items" if layout.item is None else layout.item]
        self.roles = {role: self._named[i] for role, i in layout.roles.items()}

        types = [pa.int64() if i == "number" else pa.string() for i in self._named]
        schema = pa.schema((str(i), kind) for i, kind in enumerate([*types, pa.int64()]))
        with (
            pa.ipc.new_file(str(path), schema) as writer,
            progress(f"Reading {grid.name!r}", unit="lines") as advance,
            Ahead(grid.rows, lead=1) as coming,
        ):
            for rows in coming:
                if batch := pa.record_batch(self._lines(rows), schema=schema):
                    writer.write_batch(batch)
                    self.lines += len(batch)
                    advance(len(batch))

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
        options = pa.ipc.IpcReadOptions(included_fields=fields, use_threads=False)
        with pa.OSFile(str(self.path)) as file, pa.ipc.open_file(file, options=options) as reader:
            for batch in map(reader.get_batch, range(reader.num_record_batches)):
                yield batch.columns[-1], [batch[str(field)] for field in fields[:-1]]

    @cached_property
    def sample(self) -> list[tuple[tuple[object, ...], list[str]]]:
        """The key and the items of the first baskets, or of their first runs of lines."""
        _, columns = next(self.read([*self.basket, self.item]), (None, []))
        lines = filter(all, zip(*(values[:SAMPLE_LINES].to_pylist() for values in columns), strict=True))
        return [(key, [line[-1] for line in run]) for key, run in groupby(lines, itemgetter(slice(-1)))]

    def digest(self, lines: int) -> bytes:
        """Of so many first lines, whatever the file's name, format and order of columns. It is stored."""
        hashes = [(hashlib.sha256(), hashlib.sha256()) for _ in self.names]
        for numbers, columns in self.read(self.names):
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
        owners, items = _items(self.grid, self.layout, batch, rows)
        columns: dict[int | str, pa.Array] = {}
        for i in self._named:
            if i == "number":
                columns[i] = pa.array(self._baskets + 1 + np.searchsorted(rows, owners))
            elif isinstance(i, str) or i == self.layout.item:
                columns[i] = items
            elif i in self.grid.lists:
                columns[i] = pc.replace_substring(batch.column(i, owners), BETWEEN_ITEMS, "; ")
            else:
                columns[i] = batch.column(i, owners)
        self._baskets += len(rows)

        present = []
        for i, name in self._named.items():
            if i != "number" and name in (*self.basket, self.item):
                columns[i] = self._codes(columns[i], name, batch.lines[owners])
                present.append(pc.binary_length(columns[i]).to_numpy() > 0)
        sales = np.count_nonzero(np.bincount(owners[np.all(present, axis=0)]))
        self.rows.update({SALES: int(sales), INCOMPLETE: len(rows) - int(sales)})
        lines, kept = [*columns.values(), pa.array(batch.lines[owners])], np.any(present, axis=0)
        return lines if kept.all() else [values.filter(kept) for values in lines]

    def _body(self, batch: Rows) -> Numbers:
        """The rows that are neither blank, nor a title or a header."""
        layout, header = self.layout, self.layout.header
        filled = filled_rows(batch)
        rows = filled[batch.lines[filled] >= layout.start]
        headers = int(bool(header and header.line in batch.lines))
        titles, echoes = len(filled) - len(rows) - headers, rows[:0]
        if header and not set(header.cells) <= {*PRESENT, *ABSENT}:
            echoes = rows
            for i in (
                range(len(header.cells))[:10] if layout.item is None else (layout.basket[0], layout.item)
            ):
                echoes = echoes[np.array(pc.equal(batch.column(i, echoes), header.cell(i)))]
        blank = len(batch.lines) - len(filled)
        self.rows.update({SALES: 0, "header": headers + len(echoes), "title": titles, "blank": blank})
        rows = np.delete(rows, np.searchsorted(rows, echoes))
        if layout.kind != "baskets":
            check_width(self.grid, batch, rows, len(layout.names))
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


def filled_rows(batch: Rows) -> Numbers:
    """Those that are not blank."""
    ends = np.append(0, np.cumsum(pc.binary_length(batch.cells)))
    return np.flatnonzero(np.diff(ends[batch.offsets]))


def check_width(grid: Grid, batch: Rows, rows: Numbers, width: int) -> None:
    """A sheet's row may be short, or have blanks to spare. In text, that shows a value that broke in two."""
    widths = np.diff(batch.offsets)
    for row in rows[widths[rows] != width]:
        if grid.delimiter:
            advice = f"Mend that line: a value that holds {grid.delimiter!r} needs quotes."
            fields = f"{widths[row]} field{'s' * int(widths[row] > 1)}"
            raise grid.fault(batch.lines[row], f"has {fields} where the table has {width}. {advice}")
        if widths[row] > width and joined(batch.cells[batch.offsets[row] + width : batch.offsets[row + 1]]):
            raise grid.fault(batch.lines[row], f"has a value outside the table's {width} columns. Mend it.")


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
    if layout.item is not None:
        if len(layout.names) > MAX_COLUMNS:
            raise LimitError(f"{grid.name} passes the limit of {MAX_COLUMNS:,} columns. Try --layout matrix.")
        return {i: name for i, name in enumerate(column_names(layout.names)) if i not in layout.ignored}
    carried = list(dict.fromkeys([*layout.basket, *layout.roles.values()]))
    item, key, *others = column_names(["item", "basket", *(layout.names[i] for i in carried)])
    named: dict[int | str, str] = dict(zip(carried, others, strict=True))
    if len(layout.basket) < 2:
        named = {(first := layout.basket[0] if layout.basket else "number"): key} | named | {first: key}
    return named | {"items": item}


def _items(grid: Grid, layout: Layout, batch: Rows, rows: Numbers) -> tuple[Numbers, pa.Array]:
    """The row of each item, and the items."""
    if layout.item is not None:
        owners, items = rows, batch.column(layout.item, rows)
    else:
        places = np.flatnonzero(pc.binary_length(batch.cells))
        owners = np.repeat(np.arange(len(batch.lines)), np.diff(batch.offsets))[places]
        columns = places - batch.offsets[owners]
        chosen = np.isin(owners, rows) & ~np.isin(columns, layout.itemless)
        owners, items = owners[chosen], batch.cells.take(places[chosen])
        if layout.kind == "matrix":
            return _bought(grid, layout, batch.lines, owners, columns[chosen], items)
    if grid.lists and layout.item in (None, *grid.lists):
        lists = pc.split_pattern(items, BETWEEN_ITEMS)
    elif separator := layout.format.split:
        lists = pa.array([_split(cell, separator) for cell in items.to_pylist()], pa.list_(pa.string()))
    else:
        return owners, items
    items = clean(lists.flatten())
    filled = np.flatnonzero(pc.binary_length(items))
    return owners[pc.list_parent_indices(lists).to_numpy()[filled]], items.take(filled)


def _split(cell: str, separator: str) -> list[str]:
    """Also a list as Python, JSON or PostgreSQL writes it, where a quoted item may hold the separator."""
    if cell[:1] + cell[-1:] not in ("[]", "{}"):
        return cell.split(separator)
    quoted, bare = r"""(['"])((?:\\.|(?!\1).)*)\1""", f"([^{re.escape(separator)}]+)"
    return [plain or _unescape(text) for _, text, plain in re.findall(rf"\s*(?:{quoted}|{bare})", cell[1:-1])]


def _unescape(text: str) -> str:
    plain = text.encode("latin-1", "backslashreplace").decode("unicode_escape", "replace")
    return plain.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # JSON has surrogate pairs.


def _bought(
    grid: Grid, layout: Layout, lines: Numbers, owners: Numbers, columns: Numbers, cells: pa.Array
) -> tuple[Numbers, pa.Array]:
    """Of these cells of a matrix, those with a mark or a quantity above zero: their rows, and their items."""
    encoded = cells.dictionary_encode()
    meanings = np.array([_mark(cell.lower()) for cell in encoded.dictionary.to_pylist()], int)
    marks = meanings[encoded.indices.to_numpy()]
    for wrong in np.flatnonzero(marks < 0):
        raise grid.fault(
            lines[owners[wrong]],
            f"has {cells[wrong].as_py()[:60]!r} in column {layout.names[columns[wrong]]!r}, where a matrix"
            f" has 0, 1 or a quantity. Give --basket {columns[wrong] + 1} if that column holds the receipt,"
            f" or --ignore {columns[wrong] + 1} to leave it out; else check --layout.",
        )
    labels = list(layout.names)
    if layout.format.first_item is not None and not layout.header:
        numbered = sorted(set(range(len(labels))) - set(layout.itemless))
        for number, column in enumerate(numbered, layout.format.first_item):
            labels[column] = str(number)
    return owners[marks > 0], pa.array(labels).take(columns[marks > 0])


def _mark(cell: str) -> int:
    """1 if it was bought, 0 if not, and -1 if the cell says neither."""
    if re.fullmatch(r"-?\d+([.,]\d+)?", cell):
        return float(cell.replace(",", ".")) > 0
    return 1 if cell in PRESENT else 0 if cell in (*ABSENT, "nan") else -1
