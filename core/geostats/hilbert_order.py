"""Sorting of coordinates along a Hilbert space-filling curve (Hilbert 1891)."""

from __future__ import annotations

import numpy as np

from ..arrays import FloatArray, IntArray

BITS_PER_AXIS = 16


def compute_hilbert_order(coords: FloatArray) -> IntArray:
    """Return the permutation (m,) of `coords` (m, 2) in which every contiguous range is spatially compact."""
    if not len(coords):
        return np.arange(0)
    axes = np.array(coords.T, order="C")
    axes -= axes.min(axis=1, keepdims=True)
    x, y = (axes * ((2**BITS_PER_AXIS - 1) / (axes.max() or 1.0))).astype(np.uint16)
    curve_indices = np.zeros(len(x), dtype=np.uint32)
    for bit in reversed(range(BITS_PER_AXIS)):
        x_bits = x >> bit & 1
        y_bits = y >> bit & 1
        curve_indices <<= 2
        curve_indices |= 3 * x_bits ^ y_bits
        # Reflect the lower quadrants in a diagonal. `-x_bits` and `y_bits - 1` wrap around to masks of ones.
        reflection_mask = (x ^ y ^ -x_bits) & (y_bits - 1)
        x = x ^ reflection_mask
        y = y ^ reflection_mask
    return np.argsort(curve_indices)
