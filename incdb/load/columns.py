"""Typing a column: the first reading that fits every one of its values, in all the files of a load."""

import logging
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from incdb.errors import Error
from incdb.load.format import Format
from incdb.load.spool import Spool
from incdb.load.values import BOOLEAN, DAY, DECIMAL, GROUPED, INTEGER, MISSING, MOMENTS, TEXT, Reading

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


class Cell(NamedTuple):
    spool: Spool
    line: int
    column: str
    value: str

    def fault(self, complaint: str) -> Error:
        return self.spool.grid.fault(
            self.line, f"has {self.value[:60]!r} in column {self.column!r}, {complaint}"
        )


class Column:
    def __init__(self, name: str, spools: list[Spool], format: Format, earlier: Format) -> None:
        self.name, self.format, self.earlier = name, format, earlier
        self.spools = [spool for spool in spools if name in spool.names]
        self._shares: dict[Reading, float] = {}

    @cached_property
    def sample(self) -> pa.Array:
        """The first distinct values, if the column has any."""
        distinct = (_present(values.unique()[:SAMPLE]) for _, _, values in self._blocks())
        return next(filter(len, distinct), pa.array([]))

    def reading(self, stored: str | None, table: str, filtered: bool) -> Reading:
        """How to read it into a column of the type `stored`, or a new one. `filtered`: --where names it."""
        spool = self.spools[0]
        timed, keyed = self.name == spool.time, self.name in spool.basket
        code = self.name == spool.item or ([self.name] == spool.basket and not timed)
        if stored not in NOUNS and (stored or code):
            return TEXT._replace(type=stored or "text")
        if not self.sample:
            if filtered and not (stored or timed):
                log.warning("%s has no values in column %r, so it is kept as text.", spool.name, self.name)
            return INTEGER._replace(type=stored or "timestamp") if stored or timed else TEXT

        readings = self._readings(stored, only_moments=(timed or keyed) and not stored)
        for reading in readings:
            if self._fits(reading):
                reading = self._settle(reading, readings)
                return (
                    reading._replace(type=stored) if stored and WIDER.get(reading.type) == stored else reading
                )

        nearest = max(readings, key=self._share)
        misfit = self._misfit(nearest)
        assert misfit
        complaint = f"which is not {NOUNS[nearest.type]}"
        if stored and not timed:
            retype = f'ALTER TABLE {table} ALTER "{self.name}" TYPE text'
            raise misfit.fault(f"{complaint}. Mend that line, or let the column hold any text: {retype}.")
        mostly = self._share(nearest) >= 0.5
        # As text, dates would still compare, and wrongly.
        if timed or (filtered and mostly and nearest in MOMENTS):
            raise misfit.fault(f"{complaint}. Mend that line; 2024-01-31 08:30 is one way to write it.")
        if not keyed and (mostly or (filtered and any(map(str.isdigit, misfit.value)))):
            log.warning("%s", misfit.fault(f"{complaint}, so the column is kept as text."))
        return TEXT

    def _readings(self, stored: str | None, only_moments: bool) -> list[Reading]:
        point = self.format.decimal is None and all(spool.grid.decimal_point for spool in self.spools)
        dated = stored or pc.any(pc.match_substring_regex(self.sample, DAY)).as_py()
        moments = MOMENTS if dated else MOMENTS[:1]  # With no day in sight, one does to say so.
        others = [] if only_moments else [INTEGER, *[DECIMAL] * point, *GROUPED, BOOLEAN]
        return [
            each
            for each in others + moments
            if not each.option or getattr(self.format, each.option) in (None, each.choice)
            if not stored or WIDER.get(each.type, each.type) == WIDER.get(stored, stored)
        ]

    def _settle(self, first: Reading, readings: list[Reading]) -> Reading:
        """Choose among the readings that fit as well as the first. Its `choice` stays only if proven."""
        if not first.option:
            return first
        rivals = [
            each
            for each in readings[readings.index(first) + 1 :]
            if (each.type, each.option) == (first.type, first.option) and self._fits(each)
        ]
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

    def _fits(self, reading: Reading) -> bool:
        return self._share(reading) == 1 and not self._misfit(reading)

    def _share(self, reading: Reading) -> float:
        if reading not in self._shares:
            self._shares[reading] = 1 - reading.parse(self.sample).null_count / len(self.sample)
        return self._shares[reading]

    def _misfit(self, reading: Reading) -> Cell | None:
        return self._find(lambda values: _present(values.filter(reading.parse(values).is_null())))

    def _find(self, pick: Callable[[pa.Array], pa.Array]) -> Cell | None:
        """The first cell whose value is among those that `pick` takes from distinct values."""
        for spool, lines, values in self._blocks():
            if picked := pick(values.unique()):
                return Cell(
                    spool, lines[values.index(picked[0]).as_py()].as_py(), self.name, picked[0].as_py()
                )
        return None

    def _blocks(self) -> Iterator[tuple[Spool, pa.Array, pa.Array]]:
        for spool in self.spools:
            for lines, (values,) in spool.read([self.name]):
                yield spool, lines, values


def _present(values: pa.Array) -> pa.Array:
    return values.filter(pc.invert(pc.match_substring_regex(values, MISSING))) if values else values


def _disputed(one: Reading, other: Reading, values: pa.Array) -> pa.Array:
    return values.filter(pc.not_equal(one.parse(values), other.parse(values)))
