"""How much the server takes on. Past any of these, a request gets a quick refusal."""

from typing import NamedTuple


class LaneLimits(NamedTuple):
    connections: int
    """To the database, and so the requests that are answered at once."""
    waiting: int
    seconds: float
    """For a request, from its arrival: to wait, to be answered and to be written."""


class Limits(NamedTuple):
    questions: LaneLimits = LaneLimits(connections=4, waiting=64, seconds=30)
    offers: LaneLimits = LaneLimits(connections=4, waiting=256, seconds=5)
    checks: LaneLimits = LaneLimits(connections=1, waiting=64, seconds=5)
    lock_seconds: float = 2
    """The wait for a table that an upgrade or a migration has locked."""
    rows: int = 200_000
    values: int = 1000
    """Of all the arguments of one request."""
    query_bytes: int = 32_000
    clients: int = 1000


DEFAULT_LIMITS = Limits()
