"""Vectorised 64-bit hashing, with the multipliers of MurmurHash3's finaliser."""

import numpy as np
from numpy.typing import NDArray

HashArray = NDArray[np.uint64]

MULTIPLIERS = (0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53)


def mix_hashes(words: HashArray) -> HashArray:
    """Apply a bijective bit mixer to `words` in place, and return them."""
    for multiplier in MULTIPLIERS:
        words ^= words >> np.uint64(32)
        words *= np.uint64(multiplier)
    return words
