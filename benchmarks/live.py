"""How long a sale takes to show in `rules`, while `incdb watch` runs."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter, sleep

import numpy as np
import psycopg

from benchmarks import datasets
from benchmarks.shop import Shop
from incdb.mining.ragged import Ragged

BASKETS_A_SECOND = 200
SECONDS = 30
MARKED_EVERY = 7
MARKS = [1_000_001, 1_000_002]
COUNT = "SELECT coalesce(max(count), 0) FROM incdb.rules(containing => %s::text[])"


def latencies(sales: Shop, base: Ragged, floor: int) -> tuple[float, float]:
    """The median and the 99th percentile. Some baskets hold two marker items, whose rule a reader polls."""
    marked = datasets.of_lists([MARKS])
    baskets = datasets.resampled(base, BASKETS_A_SECOND * SECONDS, seed=7)

    def sell() -> list[float]:
        committed, started = [], perf_counter()
        for number in range(baskets.size):
            sleep(max(0, started + number / BASKETS_A_SECOND - perf_counter()))
            sales.insert(baskets.take(np.array([number])) if number % MARKED_EVERY else marked)
            if number % MARKED_EVERY == 0:
                committed.append(perf_counter())
        return committed

    command = [sys.executable, "-m", "incdb", "--db", sales.url, "--model", "incdb", "watch"]
    with (
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as watch,
        psycopg.connect(sales.url, autocommit=True) as reader,
        ThreadPoolExecutor(1) as checkout,
    ):

        def wait_for(count: int) -> float:
            while reader.execute(COUNT, [MARKS]).fetchall()[0][0] < count:
                if watch.poll() is not None:
                    raise RuntimeError("`incdb watch` ended.")
                sleep(0.01)
            return perf_counter()

        try:
            sales.insert(datasets.of_lists([MARKS] * floor))
            wait_for(floor)
            selling = checkout.submit(sell)
            seen = [wait_for(floor + 1 + n) for n in range(len(range(0, baskets.size, MARKED_EVERY)))]
        finally:
            watch.terminate()
    middle, tail = np.percentile(np.subtract(seen, selling.result()), [50, 99])
    return middle, tail
