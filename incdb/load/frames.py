"""Typed columns: Parquet files, and pandas, Polars or Arrow tables. The column names count as row 0."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from incdb.errors import UsageError
from incdb.load.grid import BATCH_CELLS, BETWEEN_ITEMS, Grid, Rows, check_inflation, clean, unreadable

LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType)


def read_parquet(name: str, path: Path) -> Grid:
    def batches() -> Iterator[pa.RecordBatch]:
        size = 0
        # Texts come as dictionaries, so that a long one that repeats is weighed before it is copied. In
        # nanoseconds, Spark's dates would end in 2262.
        with pq.ParquetFile(
            path,
            read_dictionary=leaves,
            coerce_int96_timestamp_unit="us",
            buffer_size=1 << 16,
            pre_buffer=False,
        ) as file:
            for batch in file.iter_batches(_batch_rows(schema), use_threads=False):
                size += sum(map(_weight, batch.columns))
                check_inflation(name, path.stat().st_size, size)
                yield batch

    with unreadable(name, "Parquet"):
        schema, metadata = pq.read_schema(path), pq.read_metadata(path)
    leaves = [metadata.schema.column(i).path for i in range(metadata.num_columns)]
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    check_inflation(name, path.stat().st_size, sum(each.total_byte_size + each.num_rows for each in groups))
    return _grid(name, schema, batches())


def read_frame(frame: Any) -> Grid:
    name = f"the {type(frame).__name__}"
    if not hasattr(frame, "__arrow_c_stream__"):
        raise UsageError(f"load takes paths, and pandas, Polars or Arrow tables; not {type(frame).__name__}.")
    with unreadable(name, "a table"):
        table = pa.table(_from_pandas(frame) if hasattr(frame, "select_dtypes") else frame)
    return _grid(name, table.schema, table.to_batches(_batch_rows(table.schema)))


def _from_pandas(frame: Any) -> pa.Table:
    """An index is a column only if it has a name. Codes may mix numbers and text, which Arrow refuses."""
    frame = frame.reset_index([level for level in frame.index.names if level and level not in frame])
    for name in frame.columns[frame.dtypes == "object"]:
        if frame[name].map(type).eq(str).any():
            frame[name] = frame[name].astype("string")
    return pa.Table.from_pandas(frame.rename(columns=str), preserve_index=False)


def _grid(name: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Grid:
    def rows() -> Iterator[Rows]:
        line, width = 1, len(schema)
        yield Rows(np.array([0]), np.array([0, width]), clean(pa.array(schema.names, pa.string())))
        with unreadable(name, "a table"):
            for batch in filter(len, batches):
                cells = pa.concat_arrays(list(map(_text, batch.columns, schema.types))).fill_null("")
                by_row = np.arange(len(cells)).reshape(width, -1).T.ravel()
                numbers = np.arange(len(batch) + 1)
                yield Rows(line + numbers[:-1], width * numbers, clean(cells.take(by_row)))
                line += len(batch)

    lists = tuple(i for i, kind in enumerate(schema.types) if isinstance(kind, LISTS))
    return Grid(
        name, rows(), named=True, lists=lists, layout="baskets" if len(schema) == len(lists) == 1 else None
    )


def _batch_rows(schema: pa.Schema) -> int:
    return max(BATCH_CELLS // max(len(schema), 1), 256)


def _weight(values: pa.Array) -> int:
    if isinstance(values.type, LISTS):
        return _weight(values.flatten())
    if pa.types.is_dictionary(values.type):
        return pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0
    return int(values.nbytes)


def _text(values: pa.Array, stored: pa.DataType = None) -> pa.Array:
    """Values as CSV would have them. Digests depend on these spellings."""
    kind = values.type
    if pa.types.is_dictionary(kind):
        return _text(values.dictionary).take(values.indices)
    if isinstance(kind, LISTS):
        offsets = np.append(0, np.cumsum(pc.list_value_length(values).fill_null(0)))
        elements = _text(values.flatten()).fill_null("")
        return pc.binary_join(pa.ListArray.from_arrays(offsets, elements), BETWEEN_ITEMS)
    if pa.types.is_floating(kind):
        # pandas keeps whole numbers as floats once one is missing, and those may be codes.
        values = values.cast(pa.float32()) if kind == pa.float16() else values
        whole = pc.and_(pc.equal(values, pc.trunc(values)), pc.less(pc.abs(values), 2.0**63))
        digits = values.cast(pa.int64(), safe=False).cast(pa.string())
        return pc.if_else(pc.is_nan(values), "", pc.if_else(whole, digits, values.cast(pa.string())))
    if pa.types.is_timestamp(kind) and stored == pa.timestamp("ns") != kind:
        return pc.binary_join_element_wise(values.cast(pa.string()), "000", "")
    if "binary" in str(kind) or pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
        return pa.array(
            [None if value is None else _spell(value) for value in values.to_pylist()], pa.string()
        )
    return values.cast(pa.string())


def _spell(value: object) -> str:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
