"""Typing a column: the first reading that fits every one of its values, in all the files of a load."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from incdb.errors import Error
from incdb.load.format import Format
from incdb.load.staging import StagedFile
from incdb.load.values import BOOLEAN, INTEGER, MISSING, MOMENTS, NUMBERS, PLAIN_CODE, SERIALS, TEXT, Reading

log = logging.getLogger("incdb")

SAMPLE = 200
WIDER = {"int8": "numeric", "date": "timestamp"}
"""What a column may become without a loss."""
NOUNS = {
    "int8": "a number",
    "numeric": "a number",
    "bool": "true or false",
    "date": "a date",
    "timestamp": "a date without a time zone",
    "timestamptz": "a date with a time zone",
}

Use = Literal["code", "key", "label", "time", "number", "expression"] | None
"""What the model does with a column. A `key` is one of several columns, and a `label` a customer or group."""


class Cell(NamedTuple):
    value: str
    place: str

    def fault(self, complaint: str) -> Error:
        return Error(f"{self.place} {complaint}")


@dataclass
class Column:
    name: str
    use: Use
    files: list[StagedFile]
    """Those that have it."""
    stored: str | None
    """Its type in the table, unless that is yet to be chosen."""
    known: list[str]
    """Other values that the reading must fit."""
    format: Format
    earlier: Format

    def reading(self) -> Reading:
        """Only a column that the model uses can stop the load. Any other is text if nothing else will do."""
        if self.stored not in NOUNS and (self.stored or self.use in ("code", "label")):
            return self._text()
        if not self.sample:
            kind = self.stored or {"time": "timestamp", "number": "int8"}.get(self.use or "")
            return INTEGER._replace(type=kind) if kind else TEXT
        try:
            return self._typed()
        except Error as error:
            if self.use not in (None, "label"):
                raise
            log.info("%s As the model does not need its type, the column is kept as text.", error)
            return self._text()

    def _text(self) -> Reading:
        codes = self.format.codes or self.earlier.codes
        coded = self.use in ("code", "key")
        if coded and not codes:
            self._check_spellings()
        reading = PLAIN_CODE if self.use == "label" or (coded and codes == "plain") else TEXT
        return reading._replace(type=self.stored) if self.stored and self.stored not in NOUNS else reading

    def _check_spellings(self) -> None:
        """39.0 beside whole numbers, or a code in full-width letters beside the same in ordinary ones."""
        for odd in (r"^\d+\.0$", "[\uff01-\uff5e]"):
            if cell := self._find(partial(_matching, odd)):
                plain = PLAIN_CODE.parse(pa.array([cell.value]))[0].as_py()
                twin = r"^\d+$" if plain.isdecimal() else rf"^\Q{plain}\E$"
                if other := self._find(partial(_matching, twin)):
                    raise cell.fault(
                        f"while {other.place} so one code may be written in two ways. Give --codes plain to"
                        f" read it as {plain!r}, or --codes verbatim to keep each code as it is."
                    )

    def _typed(self) -> Reading:
        readings = self._readings()
        for reading in readings:
            if self._fits(reading):
                reading = self._settle(reading, readings)
                wider = WIDER.get(reading.type, reading.type)
                return reading._replace(type=wider) if wider == self.stored else reading

        nearest = max(readings, key=self._share)
        mostly = self._share(nearest) >= 0.5
        misfit = self._misfit(nearest)
        assert misfit
        complaint = f"which is not {NOUNS[nearest.type]}"
        # As text, dates would still compare, and wrongly.
        dates = mostly and nearest in MOMENTS and self.use == "expression"
        if self.stored or dates or self.use in ("time", "number"):
            example = "2025-01-31 08:26" if nearest.type.startswith(("date", "time")) else "1234.50"
            remedy = (
                " Mend that line."
                if mostly
                else f" Export the column in the form {example}, or name another."
            )
            raise misfit.fault(f"{complaint}.{remedy * bool(self.use)}")
        if mostly and self.use != "key":
            log.warning("%s", misfit.fault(f"{complaint}, so the column is kept as text."))
        return self._text()

    def _readings(self) -> list[Reading]:
        # 1.234 is a fraction where commas separate the fields, and in formats that have numbers of their own.
        point = not self.format.decimal and all(each.grid.delimiter in (",", None) for each in self.files)
        numbers = [each for each in NUMBERS if point or each.option or each is INTEGER]
        moments = [*MOMENTS, *SERIALS] if self.use == "time" else MOMENTS
        wanted = {"time": moments, "key": moments, "number": numbers}.get(self.use or "")
        return [
            each
            for each in (not self.stored and wanted) or [*numbers, BOOLEAN, *moments]
            if not each.option or getattr(self.format, each.option) in (None, each.choice)
            if not self.stored or WIDER.get(each.type, each.type) == WIDER.get(self.stored, self.stored)
        ]

    def _settle(self, first: Reading, readings: list[Reading]) -> Reading:
        """Choose among the readings that fit as well as the first. Its `choice` stays only if proven."""
        if not first.option:
            return first
        later = readings[readings.index(first) + 1 :]
        rivals = [each for each in later if each.type == first.type and each.option and self._fits(each)]
        for each in (first, *rivals):
            if each.choice == getattr(self.earlier, first.option):
                return each
        for rival in rivals:
            if cell := self._find(partial(_disputed, first, rival)):
                one, other = (each.parse(pa.array([cell.value]))[0] for each in (first, rival))
                raise cell.fault(
                    f"which may be {one} or {other}. Give --{first.option} {first.choice} for the first,"
                    f" or --{first.option} {rival.choice} for the second."
                )
        return first._replace(option="", choice="") if rivals else first

    @cached_property
    def sample(self) -> pa.Array:
        """The first distinct values, if the column has any."""
        distinct = (_present(values.unique()[:SAMPLE]) for _, _, values in self._batches())
        return next(filter(len, distinct), pa.array([]))

    def _fits(self, reading: Reading) -> bool:
        return self._share(reading) == 1 and not self._misfit(reading)

    def _share(self, reading: Reading) -> float:
        return float(1 - reading.parse(self.sample).null_count / len(self.sample))

    def _misfit(self, reading: Reading) -> Cell | None:
        return self._find(lambda values: _present(values.filter(reading.parse(values).is_null())))

    def _find(self, pick: Callable[[pa.Array], pa.Array]) -> Cell | None:
        """The first cell whose value is among those that `pick` takes from distinct values."""
        for file, lines, values in self._batches():
            for value in pick(values.unique())[:1].to_pylist():
                has = f"has {value[:60]!r} in column {self.name!r},"
                line = lines and lines[values.index(value).as_py()]
                return Cell(value, str(file.grid.fault(line, has)) if file else f"the table {has}")
        return None

    def _batches(self) -> Iterator[tuple[StagedFile | None, pa.Array, pa.Array]]:
        for file in self.files:
            for lines, (values,) in file.read([self.name]):
                yield file, lines, values
        if self.known:
            yield None, None, pa.array(self.known)


def _matching(pattern: str, values: pa.Array) -> pa.Array:
    return values.filter(pc.match_substring_regex(values, pattern))


def _present(values: pa.Array) -> pa.Array:
    return values.filter(pc.invert(pc.match_substring_regex(values, MISSING))) if values else values


def _disputed(one: Reading, other: Reading, values: pa.Array) -> pa.Array:
    return values.filter(pc.not_equal(one.parse(values), other.parse(values)))
