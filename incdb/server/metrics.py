"""The model's health and the server's work, in Prometheus' text format."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from incdb.errors import Forbidden
from incdb.server.lanes import Lane
from incdb.server.reader import Reader

MEDIA_TYPE = "text/plain; version=0.0.4"
HELP = {
    "up": "1 if the server can read the model.",
    "healthy": "1 if the model's health is ok.",
    "lag_seconds": "The age of the oldest change that the model lacks.",
    "knowledge_date_seconds": "When the model was last exact, in seconds since 1970.",
    "baskets": "The baskets in the model.",
    "items": "The products in the model.",
    "itemsets": "The itemsets that are stored.",
    "pending": "The changes that wait for a refresh.",
    "requests_running": "The requests that have a connection.",
    "requests_waiting": "The requests that wait for a connection.",
    "requests_total": "The requests that have ended. Status 499 is a client that left.",
    "request_seconds_total": "The time that those requests took.",
}
DOWN: dict[str, float] = {"up": 0, "healthy": 0}


def of_model(reader: Reader) -> dict[str, float]:
    with reader.plainly():
        [health] = reader.ask("health")
        found = {"up": 1, "healthy": int(health.health == "ok"), "lag_seconds": health.lag.total_seconds()}
        if health.knowledge_date:
            found["knowledge_date_seconds"] = health.knowledge_date.timestamp()
        with suppress(Forbidden):  # A storefront's role sees no sizes.
            [status] = reader.ask("status")
            found |= {name: getattr(status, name) for name in ("baskets", "items", "itemsets", "pending")}
    return found


class Metrics:
    def __init__(self, lanes: Iterable[Lane]) -> None:
        self._lanes = list(lanes)
        self._requests = Counter[str]()
        self._seconds = defaultdict[str, float](float)

    def count(self, route: str, status: int, seconds: float) -> None:
        """`route` is one of the server's own words, so that no client can add a label."""
        labels = f'{{route="{route}",status="{status}"}}'
        self._requests[labels] += 1
        self._seconds[labels] += seconds

    def lines(self, of_model: Mapping[str, float]) -> Iterator[str]:
        samples: dict[str, Mapping[str, float]] = {
            **{name: {"": value} for name, value in of_model.items()},
            "requests_running": {f'{{lane="{lane.name}"}}': lane.running for lane in self._lanes},
            "requests_waiting": {f'{{lane="{lane.name}"}}': lane.waiting for lane in self._lanes},
            "requests_total": self._requests,
            "request_seconds_total": self._seconds,
        }
        for name, values in samples.items():
            yield f"# HELP incdb_{name} {HELP[name]}\n"
            yield f"# TYPE incdb_{name} {'counter' if name.endswith('_total') else 'gauge'}\n"
            yield from (f"incdb_{name}{labels} {value}\n" for labels, value in values.items())
