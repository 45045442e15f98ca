"""Packs TIDs into about two bytes each. The SQL function `_unpacked` reads them back too.

A run of ascending TIDs is a series of big-endian 16-bit words, which move a counter up from 0. A word below
32,768 adds itself and lists the result. Any other adds 32,768 times its lower 15 bits, and lists nothing.
"""

import numpy as np

from incdb.mining.compiled import Array, inlined, kernel
from incdb.mining.ragged import Ragged

LEAP = 1 << 15


def pack(tids: Ragged) -> Ragged:
    """Each row of TIDs, in any order, as the bytes of a run."""
    starts, words = _words(*tids.sorted())
    return Ragged(2 * starts, words.astype(">u2").view(np.uint8))


def unpack(runs: Ragged, flips: Ragged) -> Ragged:
    """Each run's TIDs, in which its row of ascending `flips` is merged. Any bytes are safe to read."""
    return Ragged(*_tids(*runs, *flips))


@kernel
def _words(starts: Array, tids: Array) -> tuple[Array, Array]:
    word_starts, words = np.zeros(len(starts), np.int64), np.empty(2 * len(tids), np.uint16)
    end = 0
    for row in range(len(starts) - 1):
        last = 0
        for at in range(starts[row], starts[row + 1]):
            gap, last = tids[at] - last, tids[at]
            if gap >= LEAP:
                words[end] = LEAP + gap // LEAP
                end += 1
            words[end] = gap % LEAP
            end += 1
        word_starts[row + 1] = end
    return word_starts, words[:end]


@kernel
def _tids(starts: Array, packed: Array, flip_starts: Array, flips: Array) -> tuple[Array, Array]:
    tid_starts, tids = np.zeros(len(starts), np.int64), np.empty(len(packed) // 2 + len(flips), np.uint32)
    end = 0
    for row in range(len(starts) - 1):
        tid, flip = 0, flip_starts[row]
        for at in range(starts[row], starts[row + 1] - 1, 2):
            word = np.int64(packed[at]) << 8 | packed[at + 1]
            if word >= LEAP:
                tid += (word - LEAP) * LEAP
                continue
            tid += word
            while flip < flip_starts[row + 1] and flips[flip] < tid:
                end, flip = _flip(tids, tid_starts[row], end, flips[flip]), flip + 1
            tids[end] = tid
            end += 1
        for last in flips[flip : flip_starts[row + 1]]:
            end = _flip(tids, tid_starts[row], end, last)
        tid_starts[row + 1] = end
    return tid_starts, tids[:end]


@inlined
def _flip(tids: Array, first: int, end: int, tid: int) -> int:
    """Take this TID off the end of the list, or else put it there. Returns the new end."""
    if end > first and tids[end - 1] == tid:
        return end - 1
    tids[end] = tid
    return end + 1
