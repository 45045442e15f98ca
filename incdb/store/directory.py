"""Where each stored itemset has its count, so that a refresh need not ask the server's index for thousands.

An itemset never moves, and blocks are numbered as they are written. So the directory stays true by taking in
the blocks after its last. A deleted itemset's entry is not looked up again until its return has replaced it.
"""

from dataclasses import dataclass, field

import numpy as np

from incdb.errors import Inconsistent
from incdb.mining.compiled import Array, kernel
from incdb.postgres.database import Database, statement
from incdb.store.state import State

SLOT_BITS = 8


@dataclass
class Directory:
    """A hash table with open addressing, at most half full. The keys are hashes already."""

    table: Array = field(default_factory=lambda: np.zeros((1, 2), np.int64))
    """Rows of a key and a place, which is `block << SLOT_BITS | slot`. An empty row has the place 0."""
    entries: int = 0
    last_block: int = -1

    def catch_up(self, db: Database, state: State) -> int:
        """Take in the new blocks, and return how many itemsets that were."""
        if self.last_block == state.last_block:
            return 0
        rows = self._after(db, self.last_block)
        if 2 * (self.entries + len(rows)) >= len(self.table):
            # Starting afresh also sheds the deleted itemsets.
            rows = self._after(db, -1) if self.entries else rows
            self.table, self.entries = np.zeros((3 * len(rows) + 1024, 2), np.int64), 0
        self.table[_cells(self.table, rows[:, 0].copy(), True)] = rows
        self.entries, self.last_block = self.entries + len(rows), state.last_block
        return len(rows)

    def find(self, keys: Array) -> tuple[Array, Array]:
        """The blocks and the slots of these itemsets."""
        places = self.table[_cells(self.table, keys, False), 1]
        if not places.all():
            raise Inconsistent("a stored itemset is missing")
        return np.divmod(places, 1 << SLOT_BITS)

    @staticmethod
    def _after(db: Database, block: int) -> Array:
        [[rows]] = db.connection.execute(statement("store/memory.places"), [block, SLOT_BITS], binary=True)
        return np.frombuffer(rows, ">i8").astype(np.int64).reshape(-1, 2)


@kernel
def _cells(table: Array, keys: Array, claim: bool) -> Array:
    """The row that has each key, or else the empty row where it belongs. With `claim`, that is taken."""
    cells = np.empty(len(keys), np.int64)
    for number, key in enumerate(keys):
        cell = key % len(table)
        while table[cell, 1] and table[cell, 0] != key:
            cell = (cell + 1) % len(table)
        if claim:
            table[cell, 0], table[cell, 1] = key, 1
        cells[number] = cell
    return cells
