"""What a report is asked for, and how the page words it."""

from datetime import date
from typing import NamedTuple


class Request(NamedTuple):
    min_support: float | None
    min_confidence: float | None
    top: int
    groups: list[str] | None
    since: date | str | None
    until: date | str | None

    @property
    def thresholds(self) -> str:
        """Such as "at least 80% confidence", or nothing."""
        given = {"support": self.min_support, "confidence": self.min_confidence}
        limits = [f"{100 * share:g}% {name}" for name, share in given.items() if share]
        return f"at least {' and '.join(limits)}" if limits else ""

    @property
    def segment(self) -> str:
        """Such as "of France before 2011-06-01", or nothing for the whole shop."""
        given = {"of": " and ".join(self.groups or ()), "since": self.since, "before": self.until}
        return " ".join(f"{word} {value}" for word, value in given.items() if value)


def in_words(day: date) -> str:
    return f"{day.day} {day:%B} {day.year}"
