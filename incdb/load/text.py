"""Delimited text: CSV, TSV, FIMI and SPMF."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from incdb.errors import Error, LimitError
from incdb.load.format import Format
from incdb.load.grid import Grid, batched

MAX_LINE = 4 << 20
DELIMITERS = "\t;,|"
"""In order of preference: a comma is also a decimal mark, and tabs and semicolons are seldom in values."""
LOOKALIKES = {
    r"(?i)@relation\s": "Weka's ARFF",
    r"[\d <>-]+ -1 +-2\s*$": "SPMF's format for sequences",
    r"\d+( \d+)+ ?:[\d.]+:[\d. ]+$": "SPMF's format for utilities",
}
"""A line of each format that would pass for baskets."""


def read_text(name: str, path: Path, format: Format) -> Grid:
    skipped = format.skip or 0
    rest = chain.from_iterable(_pieces(name, path, format.encoding or "utf-8"))
    sample = list(islice(rest, skipped, skipped + 200))
    lines = chain(sample, rest)
    for pattern, kind in LOOKALIKES.items():
        if any(re.match(pattern, line[:10_000]) for line in sample):
            raise Error(f"{name} is in {kind}, which load does not read. Save it with a basket on each line.")

    first = sample[0].strip() if sample else ""
    if re.match("@CONVERTED_FROM_|@ITEM=", first):
        return Grid(name, batched(name, _spmf_rows(lines, skipped + 1)), " ", layout="baskets")
    stated = re.fullmatch(r'"?sep=(.)"?\1*', first)  # Excel's convention
    given = format.delimiter or (stated and stated[1])
    suffix = path.suffix.lower()
    delimiter, rival = (given, None) if given else _find_delimiter(sample, suffix)
    rows = _rows(name, chain(["\n"], islice(lines, 1, None)) if stated else lines, delimiter, skipped + 1)
    fimi = suffix == ".dat" and delimiter == " "
    return Grid(name, batched(name, rows), delimiter, rival, layout="baskets" if fimi else None)


def _pieces(name: str, path: Path, encoding: str) -> Iterator[io.StringIO]:
    """The file's text, in pieces of whole lines."""
    line, not_text = (
        1,
        f"is not {encoding} text. Name its encoding with --encoding, such as cp1252 or utf-16.",
    )
    try:
        # Bytes that are not text come through as surrogates, so that their line can be named.
        with path.open(encoding=encoding, errors="surrogateescape") as file:
            while piece := file.read(MAX_LINE // 16):
                piece += file.readline(MAX_LINE)
                if bad := not piece.isascii() and re.search("[\ud800-\udfff]", piece):
                    line += piece.count("\n", 0, bad.start())
                    raise Error(f"{name}, line {line}, {not_text}")
                if line == 1 and "\0" in piece[:4]:
                    raise UnicodeError
                yield io.StringIO(piece.removeprefix("\ufeff"))
                line += piece.count("\n")
                if len(piece) >= MAX_LINE + MAX_LINE // 16:
                    raise LimitError(f"{name}, line {line}, passes the limit of {MAX_LINE:,} characters.")
    except UnicodeError:
        raise Error(f"{name} {not_text}") from None


def _rows(name: str, lines: Iterable[str], delimiter: str, first: int) -> Iterator[tuple[int, list[str]]]:
    # Unless it is strict, a stray quote swallows the sales below it.
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = first
    try:
        for row in reader:
            yield line, row
            line = first + reader.line_num
    except csv.Error as error:
        if "limit" in str(error) and first + reader.line_num == line + 1:
            limit = f"{csv.field_size_limit():,} characters in a field"
            raise LimitError(f"{name}, line {line}, passes the limit of {limit}.") from None
        raise Error(
            f"{name}, line {line}, opens a quote that does not close at the end of its field. Mend that line:"
            " a value with a quote in it goes in quotes, with its own quote doubled."
        ) from None


def _spmf_rows(lines: Iterable[str], first: int) -> Iterator[tuple[int, list[str]]]:
    """Lines such as `@ITEM=1=tea` name the numbers in the baskets below them."""
    names = {}
    for line, text in enumerate(lines, first):
        if named := re.match(r"@ITEM=(\d+)=(.*)", text):
            names[named[1]] = named[2]
        yield line, [] if text.startswith(("@", "#", "%")) else [names.get(n, n) for n in text.split()]


def _find_delimiter(sample: list[str], suffix: str) -> tuple[str, str | None]:
    """The one that splits most lines, and most alike; and a rival, if that does nearly as well."""
    scores, unquoted = {}, [re.sub('"[^"]*"', "", line).strip(" \n") for line in sample]
    for delimiter in DELIMITERS:
        widths = Counter(line.count(delimiter) for line in unquoted if delimiter in line)
        scores[delimiter] = widths.total() + max(widths.values(), default=0)
    best, second, *_ = sorted(scores, key=lambda delimiter: -scores[delimiter])
    if scores[best]:
        return best, second if 2 * scores[second] > scores[best] else None
    spaced = [line for line in unquoted if " " in line]
    if suffix == ".dat" or (spaced and all(re.fullmatch(r"[\d ]+", line) for line in spaced)):
        return " ", None
    return ",", " " if spaced and suffix not in (".csv", ".tsv") else None
