"""A sales table that can be filled and changed, with a model on it and the recompute beside it."""

import compileall
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import psycopg
from psycopg import sql

import incdb
from benchmarks import datasets, recompute
from benchmarks.harness import database, run, timed
from incdb.mining.ragged import Ragged, portions
from incdb.store import wire

KEYS = {"bigint": "{}", "text": "'R-' || {}", "uuid": "md5({}::text)::uuid"}
ITEMS = {"int": "item", "text": "'SKU-' || item"}


class Shop:
    """Baskets are numbered from 1. `key` and `item` are the types in which the table holds them."""

    def __init__(
        self, url: str, connection: psycopg.Connection[Any], key: str = "bigint", item: str = "int"
    ) -> None:
        self.url, self.connection = url, connection
        self.model = incdb.connect(url, "incdb")
        self.last = 0
        self._key, self._item = sql.SQL(KEYS[key]).format(sql.SQL("number")), sql.SQL(ITEMS[item])
        self._dice = np.random.default_rng(1)
        self._deleted = np.zeros(0, np.int64)
        connection.adapters.register_dumper(wire.Encoded, wire.EncodedDumper)
        table = sql.SQL("CREATE TABLE sales (basket {} NOT NULL, item {} NOT NULL)")
        connection.execute(table.format(sql.SQL(key), sql.SQL(item)))

    def fill(self, baskets: Ragged) -> None:
        self.insert(baskets)
        self.connection.execute("CREATE INDEX ON sales (basket)")
        self.rest()

    def rest(self) -> None:
        """Get the server's background work out of the way of whoever is timed next."""
        self.connection.execute("VACUUM ANALYZE")
        self.connection.execute("CHECKPOINT")

    def insert(self, baskets: Ragged, numbers: Any = None) -> None:
        if numbers is None:
            numbers = self.last + 1 + np.arange(baskets.size)
            self.last += baskets.size
        insert = sql.SQL(
            "INSERT INTO sales SELECT {}, {}"
            " FROM (SELECT unnest(%b::int8[]) AS number, unnest(%b::int[]) AS item) AS line"
        ).format(self._key, self._item)
        for part in portions(baskets.lengths, 1_000_000):
            some = baskets.take(np.arange(part.start, part.stop))
            lines = np.repeat(numbers[part], some.lengths)
            self.connection.execute(
                insert, (wire.parameter(lines, wire.INT8), wire.parameter(some.values, wire.INT4))
            )

    def delete(self, numbers: Any) -> None:
        delete = "DELETE FROM sales WHERE basket = ANY (ARRAY(SELECT {} FROM unnest(%b::int8[]) AS number))"
        self.connection.execute(
            sql.SQL(delete).format(self._key), [wire.parameter(np.asarray(numbers), wire.INT8)]
        )

    def change(self, base: Ragged, size: int) -> None:
        """Of `size` baskets, 80% are new, 10% get other items and 10% are deleted, from anywhere."""
        tenth = size // 10
        fresh = datasets.resampled(base, size - tenth, int(self._dice.integers(2**32)))
        chosen = np.zeros(0, np.int64)
        while len(chosen) < 2 * tenth:
            drawn = self._dice.integers(1, self.last + 1, 2 * tenth - len(chosen))
            chosen = np.union1d(chosen, drawn[~np.isin(drawn, self._deleted)])
        self._dice.shuffle(chosen)
        self._deleted = np.append(self._deleted, chosen[tenth:])
        with self.connection.transaction():
            self.delete(chosen)
            self.insert(fresh.take(np.arange(tenth)), chosen[:tenth])
            self.insert(fresh.take(np.arange(tenth, fresh.size)))

    def resize(self, baskets: Ragged, rows: int) -> None:
        """Hold just the first `rows` of these baskets."""
        self.delete(np.arange(rows + 1, self.last + 1))
        self.insert(baskets.take(np.arange(self.last, rows)))
        self.last = rows

    def check(self, floor: int | None = None, closed: bool = False) -> None:
        recompute.check(
            self.connection,
            recompute.mine(recompute.read(self.connection), floor or self.floors(), closed),
            closed,
        )

    def build(self, **storage: Any) -> float:
        return timed(lambda: self.model.attach("sales", basket="basket", item="item", **storage))

    def command(self, *arguments: str) -> tuple[float, int]:
        """The seconds and peak bytes of its own of the command line, from start to exit."""
        return run("-m", "incdb", *arguments, url=self.url)

    def refreshes(self, base: Ragged, size: int, rounds: int) -> list[float]:
        took = []
        for _ in range(rounds):
            self.change(base, size)
            took.append(timed(self.model.refresh))
        return took

    def floors(self) -> list[int]:
        return list(self.connection.execute("SELECT floors FROM incdb.settings").fetchall()[0][0])

    def recompute(self, floor: int | None = None, closed: bool = False, rounds: int = 1) -> float:
        """Time the cheaper way to recompute, by default at the model's floors, and check the model by it."""
        floors = [floor] if floor else self.floors()
        results: list[recompute.Itemsets] = []

        def once(at_once: bool) -> float:
            return timed(
                lambda: results.append(recompute.recompute(self.connection, floors, closed, at_once))
            )

        # Far below the highest floor, one run would drown in long itemsets.
        ways = (False, True) if floors[0] < floors[-1] <= 1.5 * floors[0] else (False,)
        took = min(median(once(at_once) for _ in range(rounds)) for at_once in ways)
        recompute.check(self.connection, results[-1], closed)
        return took


def warm_up() -> None:
    """Import and compile everything, so that no timing includes that."""
    compileall.compile_dir(Path(incdb.__file__).parent, quiet=1)
    baskets = datasets.of_lists([[1, 2], [1], [2, 3]])
    with shop(baskets) as small:
        small.build()
        small.refreshes(baskets, 10, 1)
        small.recompute(1)
        small.model.verify()


@contextmanager
def shop(baskets: Ragged, key: str = "bigint", item: str = "int") -> Iterator[Shop]:
    with database() as url, psycopg.connect(url, autocommit=True, prepare_threshold=None) as connection:
        made = Shop(url, connection, key, item)
        with made.model:
            made.fill(baskets)
            yield made
