"""The memory that a query takes in a server on this machine."""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import psycopg

T = TypeVar("T")

PROCESSES = "SELECT pid FROM pg_stat_activity WHERE %s IN (pid, leader_pid)"


def own_memory(pid: int) -> int:
    """In bytes, without mapped files and shared buffers. It is 0 for an ended process, or off Linux."""
    with suppress(OSError):
        status = Path(f"/proc/{pid}/status").read_text()
        return sum(1024 * int(size) for size in re.findall(r"RssAnon:\s*(\d+)", status))
    return 0


def with_peak(watcher: psycopg.Connection[Any], backend: int, work: Callable[[], T]) -> tuple[T, int]:
    """The result, and the sampled peak of the backend, its parallel workers and what they share."""
    peak, at_rest = 0, _shared()
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(work)
        while True:
            done = running.done()
            pids = watcher.execute(PROCESSES, [backend])
            peak = max(peak, sum(own_memory(pid) for (pid,) in pids) + _shared() - at_rest)
            if done:
                return running.result(), peak
            wait([running], 0.01)


def _shared() -> int:
    total = 0
    for segment in Path("/dev/shm").glob("PostgreSQL.*"):
        with suppress(OSError):
            total += segment.stat().st_size
    return total
