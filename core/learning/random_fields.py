"""Gaussian random fields with a nested variogram, simulated by the spectral method (Shinozuka and Jan 1972).

Distances are in units of roughly the map's radius.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from ..arrays import FloatArray, IntArray
from ..cancellation import raise_if_cancelled

MIN_LAG = 1e-5  # closer points count as coincident
LAG_BIN_EDGES = np.geomspace(MIN_LAG, 2, 31)
MIN_PAIRS_PER_BIN = 30
MIN_SEMIVARIANCE = 1e-6  # keeps the weights finite
REWEIGHTING_ITERATION_COUNT = 3
NNLS_MAX_ITERATION_COUNT = 1_000
# Monte Carlo table from the latent field's semivariance to that of the ranks.
LATENT_SEMIVARIANCE_GRID = np.geomspace(1e-4, 1, 12)
MONTE_CARLO_PAIR_COUNT = 3_000
MAX_TABULATED_SEMIVARIANCE = 10
HARMONICS_PER_STRUCTURE = 40
SIMULATION_BLOCK_SIZE = 2_000


@dataclass(frozen=True, eq=False)
class NestedGaussianVariogram:
    """A nugget plus structures with covariance `partial_sill * exp(-(distance / range)**2 / 2)`."""

    ranges: FloatArray
    partial_sills: FloatArray
    nugget: float

    def simulate_fields(self, points: FloatArray, count: int, rng: np.random.Generator) -> FloatArray:
        """Return `count` fields (count, n) at `points` (n, 3), which share frequencies and phases drawn from `rng`."""
        is_active = self.partial_sills > 0
        ranges = self.ranges[is_active].repeat(HARMONICS_PER_STRUCTURE)
        partial_sills = self.partial_sills[is_active].repeat(HARMONICS_PER_STRUCTURE)
        harmonic_count = len(ranges)
        frequencies = rng.normal(size=(3, harmonic_count)) / (2 * np.pi * ranges)
        phases = rng.uniform(size=harmonic_count)
        amplitudes = rng.normal(size=(count, harmonic_count)) * np.sqrt(2 * partial_sills / HARMONICS_PER_STRUCTURE)
        fields = rng.normal(scale=self.nugget**0.5, size=(count, len(points)))
        for start in range(0, len(points), SIMULATION_BLOCK_SIZE):
            raise_if_cancelled()
            block = slice(start, start + SIMULATION_BLOCK_SIZE)
            cycles = points[block] @ frequencies + phases
            cycles -= np.rint(cycles)  # so that the faster single-precision cosine is accurate
            fields[:, block] += amplitudes @ np.cos(2 * np.pi * cycles.astype(np.float32)).T
        return fields


def fit_latent_variogram(
    points: FloatArray, ranks: FloatArray, pairs: IntArray, rng: np.random.Generator
) -> NestedGaussianVariogram:
    """Fit the variogram of a Gaussian field whose monotone transform has the empirical variogram of `ranks`.

    The ranges are powers of 2. The sills come from iteratively reweighted non-negative least squares.

    Args:
        points: Coordinates (n, 3).
        ranks: The response's ranks (n,), centred and of unit norm.
        pairs: Row indices (2, pairs) of the empirical variogram.
        rng: For the Monte Carlo correction of ties.
    """
    distances = np.linalg.norm(points[pairs[0]] - points[pairs[1]], axis=1)
    order = np.argsort(distances)
    distances = distances[order]
    pairs = pairs[:, order]
    bin_starts = _find_bin_starts(distances)
    bin_sizes = np.diff([*bin_starts, len(distances)])
    lags = np.sqrt(np.add.reduceat(distances**2, bin_starts) / bin_sizes)
    squared_differences = np.square(ranks[pairs[0]] - ranks[pairs[1]])
    rank_semivariances = np.add.reduceat(squared_differences, bin_starts) / bin_sizes * (len(ranks) - 1) / 2
    semivariances = np.maximum(_convert_to_latent_semivariances(rank_semivariances, ranks, rng), MIN_SEMIVARIANCE)

    ranges = 2.0 ** -np.arange(-1, -np.log2(max(lags[0], MIN_LAG)) + 0.5)
    design = np.column_stack([-np.expm1(-np.square(lags[:, None] / ranges) / 2), np.ones(len(lags))])
    # Errors are relative to the fitted values. Relative to the empirical ones, a low bin would bias the fit down.
    fitted = np.maximum.accumulate(semivariances)
    for _ in range(REWEIGHTING_ITERATION_COUNT):
        weights = np.sqrt(np.minimum(bin_sizes, len(ranks))) / fitted
        sills = solve_nnls(design * weights[:, None], semivariances * weights)
        fitted = np.maximum(design @ sills, MIN_SEMIVARIANCE)
    return NestedGaussianVariogram(ranges=ranges, partial_sills=sills[:-1], nugget=sills[-1])


def solve_nnls(A: FloatArray, b: FloatArray) -> FloatArray:
    """Return the non-negative x (p,) that minimises the norm of `A` x - `b`, for `A` (m, p) and `b` (m,)."""
    from scipy.optimize import nnls  # slow to import, and independent rows never need it

    return nnls(A, b, maxiter=NNLS_MAX_ITERATION_COUNT)[0]


def _find_bin_starts(sorted_distances: FloatArray) -> list[int]:
    """Return the first index of each logarithmic lag bin. A bin with too few pairs is merged with the next."""
    bin_starts = [0]
    for start in sorted_distances.searchsorted(LAG_BIN_EDGES):
        if bin_starts[-1] + MIN_PAIRS_PER_BIN <= start <= len(sorted_distances) - MIN_PAIRS_PER_BIN:
            bin_starts.append(start)
    return bin_starts


def _convert_to_latent_semivariances(
    rank_semivariances: FloatArray, ranks: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """Invert the effect of the Gaussian anamorphosis on the semivariance, which ties in `ranks` inflate."""
    sorted_ranks = np.sort(ranks)

    def transform_to_ranks(latent_values: FloatArray) -> FloatArray:
        indices = (ndtr(latent_values) * len(ranks)).astype(np.intp)
        return sorted_ranks[indices.clip(max=len(ranks) - 1)]

    midpoint_draws, difference_draws = rng.normal(size=(2, MONTE_CARLO_PAIR_COUNT, 1))
    midpoints = midpoint_draws * np.sqrt(1 - LATENT_SEMIVARIANCE_GRID / 2)
    half_differences = difference_draws * np.sqrt(LATENT_SEMIVARIANCE_GRID / 2)
    differences = transform_to_ranks(midpoints + half_differences) - transform_to_ranks(midpoints - half_differences)
    tabulated = np.maximum.accumulate(np.square(differences).mean(axis=0))
    tabulated /= tabulated[-1] or 1
    return np.interp(
        rank_semivariances,
        [0, *tabulated, MAX_TABULATED_SEMIVARIANCE],
        [0, *LATENT_SEMIVARIANCE_GRID, MAX_TABULATED_SEMIVARIANCE],
    )
