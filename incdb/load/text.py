"""Delimited text: CSV, TSV and FIMI."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TextIO, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from incdb.errors import Error, LimitError
from incdb.load.grid import BLOCK, HEAD_ROWS, MAX_FIELD, MAX_LINE, Block, Grid, Lists, Row

DELIMITERS = "\t;,|"
"""In order of preference: a comma is also a decimal mark, and tabs and semicolons are seldom in values."""

T = TypeVar("T", Block, Lists)


class Text(Grid):
    unit = "line"

    def __init__(self, name: str, path: Path, suffix: str, encoding: str, delimiter: str | None) -> None:
        super().__init__(name)
        self.path, self.encoding = path, encoding
        with self._open(1) as file:
            sample = file.read(BLOCK // 8).split("\n")[:HEAD_ROWS]
        stated = re.fullmatch(r'"?sep=(.)"?\1*', sample[0])  # Excel's convention
        self.first_line = 2 if stated else 1
        self.delimiter = delimiter or (stated[1] if stated else self._find_delimiter(sample, suffix))
        self.decimal_point = self.delimiter == ","
        self.fimi = suffix == ".dat" and self.delimiter == " "

    def rows(self, start: int = 0) -> Iterator[Row]:
        start = max(start, self.first_line)
        with self._open(start) as file:
            yield from (row for row, _ in self._records(_lines(file), start) if _filled(row))

    def blocks(self, start: int, width: int) -> Iterator[Block]:
        return self._pieces(start, partial(self._fast_block, width), partial(self.block, width=width))

    def lists(self, start: int, width: int | None) -> Iterator[Lists]:
        return self._pieces(start, partial(self._fast_lists, width), partial(self.listed, width=width))

    def fit(self, row: Row, width: int) -> list[str]:
        if len(row.cells) != width:
            raise self.fault(
                row.line,
                f"has {len(row.cells)} field{'s' * (len(row.cells) > 1)} where the table has {width}."
                f" Mend that line: a value that holds {self.delimiter!r} needs quotes.",
            )
        return row.cells

    @contextmanager
    def _open(self, start: int) -> Iterator[TextIO]:
        # Bytes that are not text come through as surrogates, so that `_records` can name their line.
        try:
            with self.path.open(encoding=self.encoding, errors="surrogateescape") as file:
                if file.read(1) != "\ufeff":
                    file.seek(0)
                for _ in islice(_lines(file), start - 1):
                    pass
                yield file
        except UnicodeError:
            raise Error(f"{self.name} {self._not_text()}") from None

    def _not_text(self) -> str:
        return f"is not {self.encoding} text. Name its encoding with --encoding, such as cp1252 or utf-16."

    def _pieces(
        self, start: int, fast: Callable[[str, pa.Array], T | None], slow: Callable[[list[Row]], T]
    ) -> Iterator[T]:
        """Arrow takes the pieces whose lines are plainly one row each, and `_records` the rest."""
        line = max(start, self.first_line)
        with self._open(line) as file:
            while piece := file.read(BLOCK) + file.readline(MAX_LINE):
                piece = piece.removesuffix("\n") + "\n"
                end, parsed = line + piece.count("\n"), None
                if len(piece) < MAX_LINE and not self._padded(piece):
                    with suppress(pa.ArrowInvalid, UnicodeError):
                        parsed = fast(piece, pa.array(np.arange(line, end)))
                if parsed:
                    yield parsed
                    line = end
                    continue
                rows, records = [], self._records(chain(io.StringIO(piece), _lines(file)), line)
                while line < end:
                    row, line = next(records)
                    rows.append(row)
                if rows := list(filter(_filled, rows)):
                    yield slow(rows)

    def _records(self, lines: Iterable[str], start: int) -> Iterator[tuple[Row, int]]:
        """Each row, and the line that follows it. This defines how a file is read."""
        pending: list[str] = []

        def checked() -> Iterator[str]:
            size = 0
            for text in lines:
                size = len(text) + (size if pending else 0)
                if size >= MAX_LINE:
                    raise self.fault(
                        start, f"passes the limit of {MAX_LINE:,} characters a line.", LimitError
                    )
                if not text.isascii() and re.search("[\ud800-\udfff]", text):
                    raise self.fault(start + len(pending), self._not_text())
                pending.append(text)
                yield text

        try:
            for cells in csv.reader(checked(), delimiter=self.delimiter, skipinitialspace=True):
                if len(pending) > 1:  # A stray quote must not swallow the sales below it.
                    next(csv.reader(pending, delimiter=self.delimiter, skipinitialspace=True, strict=True))
                yield Row(start, cells), (start := start + len(pending))
                pending.clear()
        except csv.Error:
            if len(pending) > 1:
                raise self.fault(start, "opens a quote that is not closed. Mend that line.") from None
            raise self.fault(
                start, f"passes the limit of {MAX_FIELD:,} characters a field.", LimitError
            ) from None

    def _padded(self, piece: str) -> bool:
        """Whether it has spaces that Arrow would take for delimiters, and `_records` would skip."""
        return self.delimiter == " " and ("  " in piece or "\n " in f"\n{piece}")

    def _fast_block(self, width: int, piece: str, lines: pa.Array) -> Block | None:
        # A quote that is still open at the end swallows this blank row, and the count shows it.
        data = (piece + self.delimiter * (width - 1) + "\n").encode()
        names = list(map(str, range(width)))
        table = pa.csv.read_csv(
            pa.py_buffer(data),
            pa.csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
            pa.csv.ParseOptions(delimiter=self.delimiter, ignore_empty_lines=False),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
        if table.num_rows != len(lines) + 1 or ('"' in piece and any(map(_late_quote, table.columns))):
            return None
        return Block(lines, [column.combine_chunks()[:-1] for column in table.columns])

    def _fast_lists(self, width: int | None, piece: str, lines: pa.Array) -> Lists | None:
        if '"' in piece:
            return None
        cells = pc.split_pattern(pc.split_pattern(pa.array([piece[:-1]]), "\n").values, self.delimiter)
        if width and pc.any(pc.not_equal(pc.list_value_length(cells), width)).as_py():
            return None
        return Lists(lines, cells)

    def _find_delimiter(self, sample: list[str], suffix: str) -> str:
        scores = {}
        for delimiter in DELIMITERS:
            widths = Counter(re.sub('"[^"]*"', "", line).count(delimiter) for line in sample)
            del widths[0]
            # Lines that it splits, and those that it splits alike.
            scores[delimiter] = widths.total() + max(widths.values(), default=0)
        best, second, *_ = sorted(scores, key=lambda delimiter: -scores[delimiter])
        if scores[best]:
            self.rival = (best, second) if 2 * scores[second] > scores[best] else None
            return best
        if suffix == ".dat":
            return " "
        spaced = [line for line in sample if " " in line.strip()]
        if spaced and all(re.fullmatch(r"[\d ]+", line) for line in spaced):
            return " "
        if spaced and suffix not in (".csv", ".tsv"):
            self.rival = (",", " ")
        return ","


def _late_quote(cells: pa.ChunkedArray) -> bool:
    """To Arrow, a quote after a space is no quote, and stays in the cell."""
    indented = cells.filter(pc.starts_with(cells, " "))
    return bool(indented) and pc.any(pc.starts_with(pc.ascii_ltrim(indented, " "), '"')).as_py()


def _lines(file: TextIO) -> Iterator[str]:
    return iter(lambda: file.readline(MAX_LINE), "")


def _filled(row: Row) -> bool:
    return any(map(str.strip, row.cells))
