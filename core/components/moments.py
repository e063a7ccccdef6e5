"""Means and covariances in one pass over chunks of rows, merged as in Chan, Golub and LeVeque (1983)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import FloatArray
from ..threads import parallel_map

CHUNK_VALUE_COUNT = 120_000  # fits in the CPU cache
MIN_CHUNK_ROW_COUNT = 2_048
MIN_CHUNK_ROWS_PER_COLUMN = 8  # so that a chunk's (p, p) result is small beside the chunk
MIN_PARALLEL_VALUE_COUNT = 8 * CHUNK_VALUE_COUNT


@dataclass(frozen=True, eq=False)
class Moments:
    """The first two moments of n rows. Adding two gives those of their union."""

    n: int
    mean: FloatArray  # (p,)
    cross_products: FloatArray  # (p, p) sums of products about the mean

    @classmethod
    def from_rows(cls, values: FloatArray) -> Moments:
        """Return the moments of `values` (n, p) of any precision; n may be 0."""
        n, p = values.shape
        if n == 0:
            return cls(n=0, mean=np.zeros(p), cross_products=np.zeros((p, p)))
        origin = values[0].astype(float)  # shifting by a data row avoids catastrophic cancellation
        shifted = values - origin
        shifted_mean = np.ones(n) @ shifted / n
        cross_products = shifted.T @ shifted - n * np.outer(shifted_mean, shifted_mean)
        return cls(n=n, mean=origin + shifted_mean, cross_products=cross_products)

    def __add__(self, other: Moments) -> Moments:
        n = self.n + other.n
        mean_difference = other.mean - self.mean
        other_fraction = other.n / max(n, 1)
        correction = np.outer(mean_difference, mean_difference) * (self.n * other_fraction)
        return Moments(
            n=n,
            mean=self.mean + mean_difference * other_fraction,
            cross_products=self.cross_products + other.cross_products + correction,
        )

    @property
    def covariance(self) -> FloatArray:
        return self.cross_products / (self.n - 1)


def map_row_chunks[Result](function: Callable[[slice], Result], values: FloatArray) -> list[Result]:
    """Return the results of `function` on consecutive slices of the rows of `values` (n, p)."""
    n, p = values.shape
    chunk_size = max(MIN_CHUNK_ROW_COUNT, CHUNK_VALUE_COUNT // p, MIN_CHUNK_ROWS_PER_COLUMN * p)
    row_slices = [slice(start, start + chunk_size) for start in range(0, n, chunk_size)]
    return parallel_map(function, row_slices, serial=values.size < MIN_PARALLEL_VALUE_COUNT)
