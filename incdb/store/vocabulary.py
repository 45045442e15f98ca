"""One level's items: their numbers, which baskets list, and their codes and hashes, for the itemsets."""

from itertools import pairwise

import numpy as np

from incdb.mining.compiled import Array
from incdb.mining.ragged import Ragged, roomy
from incdb.postgres.database import Database, statement
from incdb.store import wire


class Vocabulary:
    """Codes are kept as the server's bytes, so that their order here is its "C" order."""

    def __init__(self, db: Database, level: int) -> None:
        [(numbers, codes)] = db.connection.execute(statement("store/memory.items"), [level], binary=True)
        self._numbers: dict[bytes, int] = dict(zip(codes, numbers, strict=True))
        self._codes = [b""] * (max(numbers, default=-1) + 1)
        for code, number in self._numbers.items():
            self._codes[number] = code
        self._unused = sorted(set(range(len(self._codes))).difference(numbers), reverse=True)
        self._unhashed = list(self._numbers.values())
        self._by_rank = self._ranks = np.zeros(0, np.uint32)
        self._hashes = np.zeros(0, np.int64)
        self._elements = Ragged(np.zeros(1, np.int64), np.zeros(0, np.uint8))
        self._places = np.zeros(0, np.int64)
        """Item `i` is row `_places[i]` of `_elements`: its code as a field of binary COPY."""

    def number(self, code: bytes) -> int:
        """A new item gets a number that an earlier one left, if there is one."""
        if (number := self._numbers.get(code)) is None:
            if not self._unused:
                self._unused.append(len(self._codes))
                self._codes.append(b"")
            number = self._numbers[code] = self._unused.pop()
            self._codes[number] = code
            self._unhashed.append(number)
        return number

    def find(self, code: bytes) -> int | None:
        return self._numbers.get(code)

    def numbered(self, rows: Ragged, texts: Ragged) -> Ragged:
        """Rows of places in `texts`, as rows of item numbers."""
        known, joined = self._numbers, texts.values.tobytes()
        codes = [joined[a:b] for a, b in pairwise(texts.starts.tolist())]
        numbers = [known[code] if code in known else self.number(code) for code in codes]
        return Ragged(rows.starts, np.array(numbers, np.uint32)[rows.values])

    def knows(self, numbers: Array) -> Array:
        return (numbers >= 0) & (numbers < len(self._codes)) & ~np.isin(numbers, self._unused)

    def codes(self, numbers: Array) -> wire.Encoded:
        """As a parameter of type text[]."""
        elements = b"".join(_element(self._codes[number]) for number in numbers.tolist())
        return wire.array_parameter(len(numbers), wire.TEXT, elements)

    def learn(self, db: Database, seed: int) -> None:
        """Get ready to spell the items numbered so far. The server hashes them, as the views will."""
        if not self._unhashed:
            return
        new, self._unhashed = self._unhashed, []
        [[hashes]] = db.run("store/itemsets.hashes", self.codes(np.array(new)), seed)
        self._hashes = roomy(self._hashes, len(self._codes))
        self._hashes[new] = np.frombuffer(hashes, ">i8")

        self._by_rank = np.array(
            sorted([*self._by_rank.tolist(), *new], key=self._codes.__getitem__), np.uint32
        )
        self._ranks = np.zeros(len(self._codes), np.uint32)
        self._ranks[self._by_rank] = np.arange(len(self._by_rank))

        elements = [_element(self._codes[number]) for number in new]
        self._places = roomy(self._places, len(self._codes))
        self._places[new] = self._elements.size + np.arange(len(new))
        added = Ragged.of_lengths(
            np.array([*map(len, elements)]), np.frombuffer(b"".join(elements), np.uint8)
        )
        self._elements = Ragged.joined([self._elements, added])

    def keys(self, itemsets: Ragged) -> Array:
        return np.bitwise_xor.reduceat(self._hashes[itemsets.values], itemsets.starts[:-1])

    def spell(self, numbers: Array) -> wire.Column:
        """Items as texts."""
        return [self._elements.take(self._places[numbers])]

    def spell_sets(self, itemsets: Ragged) -> wire.Column:
        """Itemsets as text arrays, in byte order."""
        ranks = Ragged(itemsets.starts, self._ranks[itemsets.values]).sorted()
        [(starts, elements)] = self.spell(self._by_rank[ranks.values])
        return wire.arrays(itemsets.lengths, wire.TEXT, Ragged(starts[itemsets.starts], elements))


def _element(code: bytes) -> bytes:
    return len(code).to_bytes(4) + code
