"""A file of any layout as clean lines on disk, so that all of it is checked before any is loaded."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from incdb.errors import LimitError
from incdb.load.cells import clean, joined, unpivot
from incdb.load.grid import MAX_COLUMNS, MAX_FIELD, Block, Grid
from incdb.load.layout import Layout
from incdb.postgres.database import MAX_NAME_BYTES
from incdb.progress import progress
from incdb.threads import Ahead

MAX_CODE_BYTES = 1000
"""Of an item and of each part of a basket's key, which both go into indexes."""
RESERVED = ("load_id", "tableoid", "xmin", "xmax", "cmin", "cmax", "ctid")


@dataclass
class Spool:
    """Columns of text with '' for a blank, and last the number of each line in the file."""

    grid: Grid
    layout: Layout
    path: Path
    names: list[str]
    basket: list[str]
    item: str
    time: str | None
    lines: int = 0
    incomplete: int = 0
    """Lines that lack their item, or a part of their basket's key."""

    @property
    def name(self) -> str:
        return self.grid.name.encode(errors="replace").decode()

    @cached_property
    def digest(self) -> bytes:
        return self.digest_of(self.lines)

    @property
    def numbered(self) -> bool:
        """Whether the file has no basket keys, so that its baskets are numbered from 1."""
        return not self.layout.basket

    def rename(self, moves: dict[str, str]) -> None:
        self.names = [moves.get(name, name) for name in self.names]
        self.basket = [moves.get(name, name) for name in self.basket]
        self.item = moves.get(self.item, self.item)
        self.time = self.time and moves.get(self.time, self.time)

    def read(self, names: Sequence[str]) -> Iterator[Block]:
        fields = [self.names.index(name) for name in names] + [len(self.names)]
        options = pa.ipc.IpcReadOptions(included_fields=fields, use_threads=False)
        with pa.OSFile(str(self.path)) as file, pa.ipc.open_file(file, options=options) as reader:
            for batch in map(reader.get_batch, range(reader.num_record_batches)):
                yield Block(batch.columns[-1], [batch[str(field)] for field in fields[:-1]])

    def digest_of(self, left: int) -> bytes:
        """Of the first lines' values, whatever the file's name, format and order of columns."""
        hashes = [(hashlib.sha256(), hashlib.sha256()) for _ in self.names]
        for block in self.read(self.names):
            for values, (sizes, texts) in zip(block.columns, hashes, strict=True):
                if pa.types.is_integer(values.type):
                    sizes.update(values[:left].to_numpy())
                else:
                    sizes.update(pc.binary_length(values[:left]).to_numpy())
                    texts.update(joined(values[:left]))
            left = max(left - len(block.lines), 0)
        return hashlib.sha256(b"".join(sorted(a.digest() + b.digest() for a, b in hashes))).digest()


def write_spool(grid: Grid, layout: Layout, path: Path) -> Spool:
    if layout.item is not None:
        if len(layout.names) > MAX_COLUMNS:
            raise LimitError(f"{grid.name} passes the limit of {MAX_COLUMNS:,} columns. Try --layout matrix.")
        named = dict(enumerate(column_names(layout.names)))
        names, item = list(named.values()), named[layout.item]
        blocks = grid.blocks(layout.start, len(names))
    else:
        carried = list(dict.fromkeys(i for i in (*layout.basket, layout.time) if i is not None))
        item, key, *others = column_names(["item", "basket", *(layout.names[i] for i in carried)])
        named = dict(zip(carried, others, strict=True))
        if len(layout.basket) == 1:
            named[layout.basket[0]] = key
        names = [*([] if layout.basket else [key]), *named.values(), item]
        blocks = unpivot(grid, layout, carried)
    basket = [named[i] for i in layout.basket] or names[:1]
    spool = Spool(
        grid, layout, path, names, basket, item, None if layout.time is None else named[layout.time]
    )

    types = [pa.int64() if spool.numbered and name in spool.basket else pa.string() for name in spool.names]
    schema = pa.schema((str(i), kind) for i, kind in enumerate([*types, pa.int64()]))
    with (
        pa.ipc.new_file(str(path), schema) as writer,
        progress(f"Reading {grid.name!r}", unit="lines") as advance,
        Ahead(blocks, lead=1) as coming,
    ):
        for block in coming:
            batch = _sales(spool, block, schema)
            writer.write_batch(batch)
            spool.lines += len(batch)
            advance(len(batch))
    return spool


def column_names(header: Sequence[str]) -> list[str]:
    """Distinct names that SQL takes without quotes, as far as can be: `Unit Price` is `unit_price`."""
    taken = dict.fromkeys(RESERVED)
    for number, cell in enumerate(header, 1):
        words = "_".join(re.findall(r"\w+", clean(pa.array([cell]))[0].as_py().lower()))
        name = words.encode()[: MAX_NAME_BYTES - 5].decode(errors="ignore") or str(number)
        while name in taken:
            name += f"_{number}"
        taken[name] = None
    return list(taken)[len(RESERVED) :]


def _sales(spool: Spool, block: Block, schema: pa.Schema) -> pa.RecordBatch:
    """The block's lines, cleaned and checked, without blank rows and repeats of the header."""
    columns, present = [], []
    for name, values in zip(spool.names, block.columns, strict=True):
        if pa.types.is_string(values.type):
            values = clean(values)
            sizes = pc.binary_length(values).to_numpy()
            code = name in (*spool.basket, spool.item)
            limit = MAX_CODE_BYTES if code else MAX_FIELD
            if sizes.max(initial=0) > limit:
                complaint = f"passes the limit of {limit:,} bytes in column {name!r}. Check --delimiter."
                raise spool.grid.fault(block.lines[sizes.argmax()].as_py(), complaint, LimitError)
            if b"\0" in joined(values):
                line = block.lines.filter(pc.match_substring(values, "\0"))[0].as_py()
                raise spool.grid.fault(line, "has a NUL, which is not text. Try --encoding utf-16.")
            present += [sizes > 0] * code
        columns.append(values)
    keep = np.any(present, axis=0)
    layout = spool.layout
    if layout.header and layout.item is not None:
        echoes = (pc.equal(columns[i], layout.names[i]) for i in (layout.basket[0], layout.item))
        keep &= ~pc.and_(*echoes).to_numpy(zero_copy_only=False)
    spool.incomplete += int(np.count_nonzero(keep & ~np.all(present, axis=0)))
    batch = pa.record_batch([*columns, block.lines], schema=schema)
    return batch if keep.all() else batch.filter(keep)
