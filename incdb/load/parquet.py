"""Parquet files. The column names count as row 0."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from incdb.load.grid import BLOCK, Block, Grid, Row, check_inflation, unreadable

KIND = "a Parquet file of plain columns"


class Parquet(Grid):
    header = True

    def __init__(self, name: str, path: Path) -> None:
        super().__init__(name)
        self.path = path
        with unreadable(name, KIND):
            self.names = pq.read_schema(path).names
            metadata = pq.read_metadata(path)
        self.leaves = [metadata.schema.column(i).path for i in range(metadata.num_columns)]
        self.packed = path.stat().st_size
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        check_inflation(name, self.packed, sum(group.total_byte_size + group.num_rows for group in groups))

    def rows(self, start: int = 0) -> Iterator[Row]:
        if start == 0:
            yield Row(0, self.names)
        for lines, columns in self.blocks(start, len(self.names)):
            for line, *cells in zip(lines.to_pylist(), *(each.to_pylist() for each in columns), strict=True):
                if any(cells):
                    yield Row(line, cells)

    def blocks(self, start: int, width: int) -> Iterator[Block]:
        line, size = 1, 0
        with (
            unreadable(self.name, KIND),
            # Texts come as dictionaries, so that a long one that repeats is weighed before it is copied.
            pq.ParquetFile(
                self.path, read_dictionary=self.leaves, buffer_size=1 << 16, pre_buffer=False
            ) as file,
        ):
            for batch in file.iter_batches(max(BLOCK // 16 // width, 1024), use_threads=False):
                size += sum(map(_weight, batch.columns))
                check_inflation(self.name, self.packed, size)
                lines = pa.array(np.arange(line, line + len(batch)))
                line += len(batch)
                yield _text_block(lines, batch.columns)


def _is_list(values: pa.Array) -> bool:
    return isinstance(values, pa.ListArray | pa.LargeListArray)


def _weight(values: pa.Array) -> int:
    if _is_list(values):
        return _weight(values.flatten())
    if pa.types.is_dictionary(values.type):
        return pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0
    return int(values.nbytes)


def _text_block(lines: pa.Array, columns: list[pa.Array]) -> Block:
    """A row with a list of items becomes a row for each."""
    lists = list(filter(_is_list, columns))
    if len(lists) == 1:
        rows = pc.list_parent_indices(lists[0])
        lines = lines.take(rows)
        columns = [each.flatten() if each is lists[0] else each.take(rows) for each in columns]
    return Block(lines, [_text(values).fill_null("") for values in columns])


def _text(values: pa.Array) -> pa.Array:
    if pa.types.is_nested(values.type):
        return pa.array([None if value is None else str(value) for value in values.to_pylist()], pa.string())
    if isinstance(values.type, pa.UuidType):
        return pa.array([value and str(value) for value in values.to_pylist()], pa.string())
    text = values.cast(pa.string())
    if pa.types.is_floating(values.type):
        # pandas keeps whole numbers as floats once one is missing, and those may be codes.
        whole = pc.and_(pc.equal(values, pc.trunc(values)), pc.less(pc.abs(values), 2.0**63))
        text = pc.if_else(whole, values.cast(pa.int64(), safe=False).cast(pa.string()), text)
        return pc.if_else(pc.is_nan(values), "", text)
    return text
