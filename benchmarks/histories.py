"""Real shops' baskets in the order of their sale, and the carts on which recommenders are judged."""

import csv
import gzip
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from benchmarks import datasets
from incdb.storefront.evaluation import Trial, trials_of

TOP = 10


class Basket(NamedTuple):
    items: list[str]
    customer: str | None = None


class Split(NamedTuple):
    seen: list[Basket]
    trials: list[Trial]


def tuning(history: list[Basket]) -> Split:
    """The ninth tenth of the baskets, on which every constant is chosen."""
    return _split(history[: len(history) * 9 // 10], len(history) * 8 // 10)


def testing(history: list[Basket]) -> Split:
    """The last tenth of the baskets, which is reported."""
    return _split(history, len(history) * 9 // 10)


def _split(history: list[Basket], seen: int) -> Split:
    return Split(history[:seen], trials_of(history[seen:]))


@cache
def retail() -> list[Basket]:
    with gzip.open(datasets.folder() / "fimi" / "retail.dat.gz", "rt") as file:
        return [Basket(line.split()) for line in file]


@cache
def online_retail() -> list[Basket]:
    """Without its returns."""
    return _baskets(
        ((line["InvoiceDate"], line["InvoiceNo"]), line["InvoiceNo"], line["StockCode"], line["CustomerID"])
        for line in _lines("online-retail")
        if int(line["Quantity"]) > 0
    )


@cache
def ta_feng() -> list[Basket]:
    return _baskets(
        (key := (line["TRANSACTION_DT"], line["CUSTOMER_ID"]), key, line["PRODUCT_ID"], line["CUSTOMER_ID"])
        for line in _lines("ta-feng")
    )


def subclasses() -> dict[str, str]:
    """Each Ta-Feng product's most common subclass."""
    seen: dict[str, Counter[str]] = defaultdict(Counter)
    for line in _lines("ta-feng"):
        seen[line["PRODUCT_ID"]][line["PRODUCT_SUBCLASS"]] += 1
    return {product: counts.most_common(1)[0][0] for product, counts in seen.items()}


def _lines(name: str) -> Iterator[dict[str, str]]:
    with gzip.open(datasets.folder() / "shops" / f"{name}.csv.gz", "rt", encoding="utf-8") as file:
        yield from csv.DictReader(file)


def _baskets(lines: Iterator[tuple[tuple[str, str], object, str, str]]) -> list[Basket]:
    baskets: dict[object, Basket] = {}
    for _, key, item, customer in sorted(lines):
        basket = baskets.setdefault(key, Basket([], customer or None))
        if item not in basket.items:
            basket.items.append(item)
    return list(baskets.values())
