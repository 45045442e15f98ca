"""A lane is a few connections and the queue for them. Work in one lane cannot hold up another."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from incdb.errors import Error
from incdb.server.limits import LaneLimits
from incdb.server.reader import Reader

T = TypeVar("T")

CANCEL_AGAIN_SECONDS = 0.1


class Lane:
    def __init__(self, name: str, new_reader: Callable[[], Reader], limits: LaneLimits) -> None:
        self.name, self.limits = name, limits
        self.waiting = 0
        # The last to be freed is used first, so a quiet server opens only one connection.
        self._free = [new_reader() for _ in range(limits.connections)]
        self._turns = asyncio.Semaphore(limits.connections)
        self._threads = ThreadPoolExecutor(limits.connections)
        self._cancels: set[asyncio.Task[None]] = set()

    @property
    def running(self) -> int:
        return self.limits.connections - len(self._free)

    async def run(self, job: Callable[[Reader], T]) -> T:
        """Run a job on a thread, with a connection of its own. Cancelling this cancels its query."""
        if self._turns.locked() and self.waiting >= self.limits.waiting:
            raise Error(f"The server is busy: {self.waiting} requests wait for a connection. Try again soon.")
        cause = "No connection came free in {:g} s. Try again soon."
        try:
            async with asyncio.timeout(self.limits.seconds):
                reader = await self._take()
                cause = "No answer came in {:g} s, which is the limit. Ask for less, or try again later."
                return await self._run_on(reader, job)
        except TimeoutError:
            raise Error(cause.format(self.limits.seconds)) from None

    async def close(self) -> None:
        for _ in range(self.limits.connections):
            (await self._take()).db.close()
        self._threads.shutdown()

    async def _take(self) -> Reader:
        self.waiting += 1
        try:
            await self._turns.acquire()
        finally:
            self.waiting -= 1
        return self._free.pop()

    def _give_back(self, reader: Reader) -> None:
        self._free.append(reader)
        self._turns.release()

    async def _run_on(self, reader: Reader, job: Callable[[Reader], T]) -> T:
        work = asyncio.wrap_future(self._threads.submit(job, reader))
        try:
            await asyncio.wait([work])
        except asyncio.CancelledError:
            cancel = asyncio.create_task(self._cancel(reader, work))
            self._cancels.add(cancel)  # The loop itself does not keep a task alive.
            cancel.add_done_callback(self._cancels.discard)
            raise
        self._give_back(reader)
        return work.result()

    async def _cancel(self, reader: Reader, work: asyncio.Future[Any]) -> None:
        """A cancel that comes between two statements is lost, so it is sent until the job has ended."""
        reader.is_unwanted = True
        while not work.done():
            await asyncio.to_thread(reader.db.cancel)
            await asyncio.wait([work], timeout=CANCEL_AGAIN_SECONDS)
        work.exception()  # Or the loop would log it as overlooked.
        reader.is_unwanted = False
        self._give_back(reader)
