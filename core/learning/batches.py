"""Row-wise operations on batches of variables. With few rows, the overhead of a numpy call exceeds its work."""

from __future__ import annotations

import numpy as np

from ..arrays import FloatArray, IntArray

BATCH_VALUE_COUNT = 25_000  # fits in the CPU cache


def split_into_batches(variable_count: int, row_count: int) -> list[slice]:
    """Return slices over `variable_count` variables of `row_count` values, of about `BATCH_VALUE_COUNT` values each."""
    batch_size = max(1, BATCH_VALUE_COUNT // row_count)
    return [slice(start, start + batch_size) for start in range(0, variable_count, batch_size)]


def compute_order_and_ranks(x: FloatArray) -> tuple[IntArray, IntArray]:
    """Return the ascending order of each row of `x` (batch, n), and its inverse permutation."""
    order = np.argsort(x, axis=1)
    ranks = np.empty(x.size, dtype=np.intp)
    ranks[order + _compute_row_offsets(x)] = np.arange(x.shape[1])
    return order, ranks.reshape(x.shape)


def take_along_rows(x: FloatArray, indices: IntArray) -> FloatArray:
    """Return `np.take_along_axis(x, indices, axis=1)` for `x` and `indices` (batch, n), by faster flat indexing."""
    return x.take(indices + _compute_row_offsets(x))


def _compute_row_offsets(x: FloatArray) -> IntArray:
    """Return the flat index (batch, 1) of each row's first element."""
    return np.arange(0, x.size, x.shape[1], dtype=np.intp)[:, None]
