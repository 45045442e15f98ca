"""Numbers the items for the miner, and spells itemsets for the server. The numbers are never stored."""

from itertools import pairwise

import numpy as np

from incdb.mining.compiled import Array
from incdb.mining.ragged import Ragged
from incdb.postgres.database import Database
from incdb.store import wire


class Vocabulary:
    def __init__(self) -> None:
        self._numbers: dict[bytes, int] = {}
        self._ranks = self._by_rank = np.zeros(0, np.uint32)
        self._hashes = np.zeros(0, np.int64)
        self._elements = Ragged(np.zeros(1, np.int64), np.zeros(0, np.uint8))

    def number(self, rows: Ragged, texts: Ragged) -> Ragged:
        """Rows of places in `texts`, as rows of item numbers."""
        known, joined = self._numbers, texts.values.tobytes()
        numbers = [known.setdefault(joined[a:b], len(known)) for a, b in pairwise(texts.starts.tolist())]
        return Ragged(rows.starts, np.array(numbers, np.uint32)[rows.values])

    def learn(self, db: Database, seed: int) -> None:
        """Get ready to spell the items numbered so far. The server hashes them, as the views will."""
        known = len(self._by_rank)
        if known == len(self._numbers):
            return
        texts = list(self._numbers)
        order = sorted([*self._by_rank.tolist(), *range(known, len(texts))], key=texts.__getitem__)
        self._by_rank = np.array(order, np.uint32)
        self._ranks = np.empty_like(self._by_rank)
        self._ranks[self._by_rank] = np.arange(len(texts))

        elements = [len(text).to_bytes(4) + text for text in texts[known:]]
        joined = b"".join(elements)
        new = Ragged.of_lengths(np.array([*map(len, elements)]), np.frombuffer(joined, np.uint8))
        self._elements = Ragged.joined([self._elements, new])
        [[hashes]] = db.run("store/store.hashes", wire.array_parameter(new.size, wire.TEXT, joined), seed)
        self._hashes = np.append(self._hashes, np.frombuffer(hashes, ">i8"))

    def keys(self, itemsets: Ragged) -> Array:
        return np.bitwise_xor.reduceat(self._hashes[itemsets.values], itemsets.starts[:-1])

    def spell(self, rows: Ragged) -> wire.Column:
        """Rows of item numbers as text arrays, in byte order."""
        ranks = Ragged(rows.starts, self._ranks[rows.values]).sorted()
        starts, elements = self._elements.take(self._by_rank[ranks.values])
        return wire.arrays(rows.lengths, wire.TEXT, Ragged(starts[rows.starts], elements))
