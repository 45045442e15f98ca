"""The storage options of `attach`, `load` and `set`."""

from dataclasses import dataclass
from numbers import Integral
from typing import Literal

from incdb.errors import UsageError
from incdb.store.state import State

MAX_COUNT = 2**31 - 1


@dataclass(frozen=True)
class Storage:
    """What to store. An option left at None stays as it is."""

    min_count: int | Literal["auto"] | None = None
    min_support: float | None = None
    max_length: int | Literal["none"] | None = None
    keep: Literal["all", "closed"] | None = None

    def __post_init__(self) -> None:
        check_count("--min-count", self.min_count, "auto")
        check_count("--max-length", self.max_length, "none")
        if self.min_support is not None:
            if self.min_count is not None:
                raise UsageError("--min-count and --min-support both set the floor. Give one of them.")
            if not (isinstance(self.min_support, int | float) and 0 < self.min_support <= 1):
                raise UsageError(
                    f"--min-support is a fraction above 0 and up to 1, not {self.min_support!r}."
                    " For a number of baskets, use --min-count (min_count)."
                )
        if self.keep not in (None, "all", "closed"):
            raise UsageError(f"--keep is all or closed, not {self.keep!r}.")
        _check_lossless(self.keep, None if self.max_length == "none" else self.max_length)

    def apply(self, state: State) -> None:
        if self.min_count is not None or self.min_support is not None:
            state.pinned_count = None if self.min_count in (None, "auto") else int(self.min_count)
            state.pinned_support = self.min_support
        if self.max_length is not None:
            state.max_length = None if self.max_length == "none" else int(self.max_length)
        state.keep = self.keep or state.keep
        _check_lossless(state.keep, state.max_length)


def check_count(option: str, value: object, word: str | None = None) -> None:
    if value not in (None, word) and not (isinstance(value, Integral) and 1 <= int(value) <= MAX_COUNT):
        other = f", or {word}" if word else ""
        raise UsageError(f"{option} is a whole number from 1 to {MAX_COUNT:,}{other}; not {value!r}.")


def _check_lossless(keep: str | None, max_length: int | None) -> None:
    if keep == "closed" and max_length is not None:
        raise UsageError(
            "--keep closed cannot go with --max-length: a short itemset's count lives in its closure,"
            " which may be long. Use --keep all, or --max-length none."
        )
