"""Takes in what the server sends, and decodes it on the side.

The server never waits for the decoding, nor for Numba to be imported or to compile. So the source is
locked only for as long as the server needs to read it.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from importlib import import_module
from typing import TYPE_CHECKING, TypeVar

from incdb.progress import progress

if TYPE_CHECKING:
    from incdb.store.baskets import Arrivals
    from incdb.store.itemsets import ItemArrays

T = TypeVar("T")


class Intake(ThreadPoolExecutor):
    def __init__(self) -> None:
        super().__init__(max_workers=1)
        self._imported = self.submit(import_module, "incdb.refresh.fold")

    def wait_for_imports(self) -> None:
        """Two threads that enter Numba by different modules can break its import, and then deadlock."""
        self._imported.result()

    def baskets(self, chunks: Iterable[bytearray]) -> Iterator["Arrivals"]:
        def decode(chunk: bytearray) -> "Arrivals":
            from incdb.store.baskets import Arrivals

            return Arrivals.of(chunk)

        return self._drain("Reading sales", chunks, decode)

    def item_arrays(self, chunks: Iterable[bytearray]) -> Iterator["ItemArrays"]:
        def decode(chunk: bytearray) -> "ItemArrays":
            from incdb.store.itemsets import ItemArrays

            return ItemArrays.of(chunk)

        return self._drain("Reading the model", chunks, decode)

    def _drain(
        self, label: str, chunks: Iterable[bytearray], decode: Callable[[bytearray], T]
    ) -> Iterator[T]:
        """Read all the chunks now. The iterator lets go of each result as it hands it over."""
        decoded: deque[Future[T]] = deque()
        with progress(label, unit="bytes") as advance:
            for chunk in chunks:
                advance(len(chunk))
                decoded.append(self.submit(decode, chunk))
        return (decoded.popleft().result() for _ in range(len(decoded)))
