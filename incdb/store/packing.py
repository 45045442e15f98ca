"""Packs TIDs into about two bytes each. The SQL function `_unpacked` reads them back too.

A run of ascending TIDs is a series of big-endian 16-bit words, which move a counter up from 0. A word below
32,768 adds itself and lists the result. Any other adds 32,768 times its lower 15 bits, and lists nothing.
"""

import numpy as np

from incdb.mining.compiled import Array, kernel
from incdb.mining.ragged import Ragged

LEAP = 1 << 15


def pack(tids: Ragged) -> Ragged:
    """Each row of TIDs, in any order, as the bytes of a run."""
    starts, words = _words(*tids.sorted())
    return Ragged(2 * starts, words.astype(">u2").view(np.uint8))


def unpack(runs: Ragged) -> Ragged:
    words = runs.values.view(">u2").astype(np.int64)
    listed = words < LEAP
    counter = np.append(0, np.where(listed, words, (words - LEAP) * LEAP).cumsum())
    starts = np.append(0, listed.cumsum())[runs.starts // 2]
    return Ragged(starts, counter[1:][listed] - np.repeat(counter[runs.starts[:-1] // 2], np.diff(starts)))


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
