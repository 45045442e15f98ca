"""PostgreSQL's binary format, read and written in bulk. A Python object per TID would cost more than mining.

A COPY row is a 16-bit field count, then each field as a 32-bit length (-1 for NULL) and its bytes. An
array field is five 32-bit words (dimensions, has-nulls, element type, length, lower bound), then each
element with its own length. An empty array stops after three. Everything is big-endian.
"""

from typing import NamedTuple

import numpy as np
from psycopg import adapt, pq

from incdb.mining.compiled import Array, inlined, kernel
from incdb.mining.ragged import Ragged, copy_spans

HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
TRAILER = b"\xff\xff"
BOOL, INT8, INT4, TEXT = 16, 20, 23, 25
DTYPES = {BOOL: "?", INT4: ">i4", INT8: ">i8"}
ARRAY_HEADER_BYTES = 20

Column = list[Ragged]
"""Runs of bytes that, row by row and put end to end, make one or more fields."""


class Fields(NamedTuple):
    """Where the fields of some COPY rows lie in a buffer."""

    buffer: Array
    begins: Array
    lengths: Array

    @classmethod
    def of(cls, chunk: bytearray, width: int) -> "Fields":
        buffer = np.frombuffer(chunk, np.uint8)[len(HEADER) if chunk.startswith(HEADER) else 0 :]
        return cls(buffer, *_split(buffer, width))

    def null(self, field: int) -> Array:
        return self.lengths[:, field] < 0

    def numbers(self, field: int, dtype: str) -> Array:
        """A field of fixed width, with 0 for NULL."""
        present = ~self.null(field)
        values = np.zeros(len(present), np.int64)
        values[present] = self._spans(self.begins[present, field], self.lengths[present, field]).values.view(
            dtype
        )
        return values

    def times(self, field: int) -> Array:
        """Timestamps as unsigned numbers in the same order, with 0 for NULL, which is before -infinity."""
        times = self.numbers(field, ">i8").view(np.uint64) ^ np.uint64(1 << 63)
        return np.where(self.null(field), np.uint64(0), np.maximum(times, np.uint64(1)))

    def integer_arrays(self, field: int, element: int) -> Ragged:
        """A NULL array is taken for an empty one."""
        layout = _field_layout(DTYPES[element])
        lengths = np.maximum(self.lengths[:, field] - ARRAY_HEADER_BYTES, 0) // layout.itemsize
        _, elements = self._spans(self.begins[:, field] + ARRAY_HEADER_BYTES, lengths * layout.itemsize)
        return Ragged.of_lengths(lengths, elements.view(layout)["value"].astype(np.int64))

    def text_lists(self, field: int) -> tuple[Ragged, Ragged]:
        """Each row's distinct texts, as places among all distinct texts; and the bytes of those.

        The field has a zero byte before each text, and no text of PostgreSQL's holds one.
        """
        lists = self._spans(self.begins[:, field], self.lengths[:, field].clip(0))
        starts, codes, begins, ends = _intern(*lists, len(lists.values) - int(np.count_nonzero(lists.values)))
        return Ragged(starts, codes), Ragged.of_spans(lists.values, begins, ends - begins)

    def from_field(self, field: int) -> Ragged:
        """The rest of each row, as it came."""
        begins = self.begins[:, field] - 4
        return self._spans(begins, self.begins[:, -1] + np.maximum(self.lengths[:, -1], 0) - begins)

    def _spans(self, begins: Array, lengths: Array) -> Ragged:
        return Ragged.of_spans(self.buffer, np.ascontiguousarray(begins), np.ascontiguousarray(lengths))


class Encoded(bytes):
    """A query parameter that is in binary format already. The statement casts it to its type."""


class EncodedDumper(adapt.Dumper):
    format = pq.Format.BINARY

    def dump(self, obj: Encoded) -> bytes:
        return obj


def parameter(values: Array, element: int) -> Encoded:
    """An array of booleans or integers."""
    return array_parameter(len(values), element, _with_lengths(values, DTYPES[element]).tobytes())


def slices(rows: Ragged) -> tuple[Encoded, Encoded, Encoded]:
    """Rows of integers as the parameters firsts, lasts and values. SQL takes `values[first:last]`."""
    return (
        parameter(rows.starts[:-1] + 1, INT4),
        parameter(rows.starts[1:], INT4),
        parameter(rows.values, INT4),
    )


def array_parameter(length: int, element: int, elements: bytes) -> Encoded:
    return Encoded(np.array([1, 0, element, length, 1], ">i4").tobytes() + elements)


def numbers(values: Array, dtype: str) -> Column:
    return [_even(_with_lengths(values, dtype))]


def integer_arrays(rows: Ragged, element: int) -> Column:
    fields = _with_lengths(rows.values, DTYPES[element])
    return arrays(rows.lengths, element, Ragged(rows.starts * fields.itemsize, fields.view(np.uint8)))


def strings(rows: Ragged) -> Column:
    return [_even(rows.lengths.astype(">i4")), rows]


def arrays(lengths: Array, element: int, elements: Ragged) -> Column:
    """Arrays, from each row's elements with their lengths in front."""
    headers = np.empty((len(lengths), 6), ">i4")
    headers[:] = 0, 1, 0, element, 0, 1
    headers[:, 0], headers[:, 4] = ARRAY_HEADER_BYTES + elements.lengths, lengths
    return [_even(headers), elements]


def rows(width: int, *columns: Column) -> Array:
    """COPY rows of `width` fields."""
    runs = [run for column in columns for run in column]
    runs.insert(0, _even(np.full(runs[0].size, width, ">i2")))
    lengths = [run.lengths for run in runs]
    places = Ragged.of_lengths(np.sum(lengths, axis=0), runs[0].values).starts
    buffer = np.empty(places[-1], np.uint8)
    for run, length in zip(runs, lengths, strict=True):
        copy_spans(buffer, places, run.values, run.starts, length)
        places[:-1] += length
    return buffer


def _field_layout(dtype: str) -> np.dtype[np.void]:
    return np.dtype([("length", ">i4"), ("value", dtype)])


def _with_lengths(values: Array, dtype: str) -> Array:
    fields = np.empty(len(values), _field_layout(dtype))
    fields["length"], fields["value"] = np.dtype(dtype).itemsize, values
    return fields


def _even(records: Array) -> Ragged:
    return Ragged(np.arange(len(records) + 1) * records[:1].nbytes, records.ravel().view(np.uint8))


@inlined
def _length(buffer: Array, at: int) -> int:
    return np.int64(np.int32(buffer[at] << 24 | buffer[at + 1] << 16 | buffer[at + 2] << 8 | buffer[at + 3]))  # type: ignore[return-value]


@kernel
def _split(buffer: Array, width: int) -> tuple[Array, Array]:
    most = len(buffer) // (2 + 4 * width)
    begins, lengths = np.empty((most, width), np.int64), np.empty((most, width), np.int64)
    at = row = 0
    while at + 2 < len(buffer):  # The trailer is two bytes.
        at += 2
        for field in range(width):
            begins[row, field], lengths[row, field] = at + 4, _length(buffer, at)
            at += 4 + max(lengths[row, field], 0)
        row += 1
    return begins[:row], lengths[:row]


@kernel
def _intern(bounds: Array, buffer: Array, total: int) -> tuple[Array, Array, Array, Array]:
    """Number the `total` texts in these lists by first appearance, through an open-addressing hash table.

    Returns each list's distinct numbers, ragged, and where each numbered text begins and ends.
    """
    rows = len(bounds) - 1
    starts, codes = np.zeros(rows + 1, np.int64), np.empty(total, np.uint32)
    text_begins, text_ends = np.empty(total, np.int64), np.empty(total, np.int64)
    last_row = np.empty(total, np.uint32)
    slots = np.zeros(2 * total + 1, np.uint32)
    texts = size = 0
    for row in range(rows):
        end = bounds[row]
        while end < bounds[row + 1]:
            begin = end = end + 1
            digest = np.uint64(1)
            while end < bounds[row + 1] and buffer[end]:
                digest = (digest ^ buffer[end]) * np.uint64(0x9E3779B97F4A7C15)
                end += 1
            slot = np.int64((digest >> np.uint64(32)) * np.uint64(len(slots)) >> np.uint64(32))
            while slots[slot]:
                other = slots[slot] - 1
                same, step = text_ends[other] - text_begins[other] == end - begin, 0
                while same and step < end - begin:
                    same, step = buffer[begin + step] == buffer[text_begins[other] + step], step + 1
                if same:
                    break
                slot = (slot + 1) % len(slots)
            if not slots[slot]:
                text_begins[texts], text_ends[texts], last_row[texts] = begin, end, rows
                texts += 1
                slots[slot] = texts
            code = slots[slot] - 1
            if last_row[code] != row:
                last_row[code], codes[size] = row, code
                size += 1
        starts[row + 1] = size
    return starts, codes[:size], text_begins[:texts], text_ends[:texts]
