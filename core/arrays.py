"""Array type aliases and index arithmetic."""

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.intp]
BoolArray = NDArray[np.bool_]


def expand_ranges(starts: IntArray | int, lengths: IntArray) -> IntArray:
    """Return the concatenation of `arange(start, start + length)` for each of `starts` and `lengths`."""
    indices = np.repeat(starts - lengths.cumsum() + lengths, lengths)
    indices += np.arange(len(indices))
    return indices


def sort_unique[Scalar: np.generic](values: NDArray[Scalar]) -> NDArray[Scalar]:
    """Return the sorted unique elements of `values` (n,). Many times faster than `np.unique`, which hashes."""
    values = np.sort(values)
    if not len(values):
        return values
    return values[np.r_[True, values[1:] != values[:-1]]]
