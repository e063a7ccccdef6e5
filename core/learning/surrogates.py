"""Variogram-matched surrogates: permutations of a response that preserve its spatial autocorrelation.

Each surrogate assigns the response's values in the rank order of a Gaussian random field with the fitted variogram.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree
from scipy.special import ndtri

from ..arrays import FloatArray, IntArray
from ..numerics.correlation import normalise_ranks
from ..progress import Progress, scale_progress
from ..spatial.row_order import compute_checksum_order
from ..threads import parallel_map
from .batches import split_into_batches
from .random_fields import NestedGaussianVariogram, fit_latent_variogram

AUTOCORRELATION_ALPHA = 0.01  # for the response, and with Bonferroni's correction for the candidates
MAX_QUERY_POINT_COUNT = 2_000
NEIGHBOUR_COUNT = 5
MAX_RANDOM_PAIR_COUNT = 30_000
RANDOM_PAIRS_PER_ROW = 50
JITTER_STD = 1e-7  # breaks ties between normalised distances
DISTANCE_UNIT_FACTOR = 1.4  # times the median distance between points: roughly the map's radius
SIMULATION_BATCH_SIZE = 50  # surrogates that share their frequencies and phases
MAX_STORED_INDEX_COUNT = 20_000_000  # beyond this, surrogates are reused for other candidates
NULL_R2_SURROGATE_COUNT = 100


@dataclass(frozen=True, eq=False)
class SpatialSurrogates:
    """Surrogates of a response, and the autocorrelation of p candidates."""

    permutations: NDArray[np.int32]  # (surrogates, n) the rows that receive the response's ascending values
    neighbour_semivariances: FloatArray  # (p,) of the ranks over their variance: Geary's c
    null_r2: FloatArray  # (p,) mean squared rank correlation with the surrogates


def generate_spatial_surrogates(
    X: FloatArray, y: FloatArray, points: FloatArray, *, count: int, seed: int, progress: Progress
) -> SpatialSurrogates | None:
    """Return surrogates of `y`, if both it and at least one candidate are autocorrelated.

    Args:
        X: Candidates (n, p).
        y: Response (n,).
        points: Embedded coordinates (n, 2) or (n, 3).
        count: Maximum number of surrogates.
        seed: Seed of the random fields.
        progress: Progress callback.

    Returns:
        The surrogates, or None if unrestricted permutations are valid.
    """
    n, p = X.shape
    order = compute_checksum_order(X, y, scale_progress(progress, 0.0, 0.1))
    rng = np.random.default_rng(0)
    points = normalise_points(points[order], rng)
    if not points.any():
        return None
    neighbour_pairs = _find_neighbour_pairs(points + JITTER_STD * rng.normal(size=points.shape))
    pair_count = neighbour_pairs.shape[1]
    y_ranks = normalise_ranks(y[order])
    if not is_any_autocorrelated(compute_semivariances(y_ranks[:, None], neighbour_pairs), pair_count):
        return None

    random_pairs = rng.integers(n, size=(2, min(MAX_RANDOM_PAIR_COUNT, RANDOM_PAIRS_PER_ROW * n)))
    pairs = np.hstack([neighbour_pairs, random_pairs])
    variogram = fit_latent_variogram(points, y_ranks, pairs[:, pairs[0] != pairs[1]], rng)
    surrogate_count = min(count, max(SIMULATION_BATCH_SIZE, MAX_STORED_INDEX_COUNT // n))
    permutations = _simulate_permutations(variogram, points, surrogate_count, seed, scale_progress(progress, 0.1, 0.6))

    sampled_permutations = permutations[:NULL_R2_SURROGATE_COUNT]
    surrogate_ranks = np.empty(sampled_permutations.shape)
    np.put_along_axis(surrogate_ranks, sampled_permutations, np.sort(y_ranks), axis=1)

    def summarise_batch(batch: slice) -> FloatArray:
        ranks = normalise_ranks(X[order, batch])
        return np.array(
            [compute_semivariances(ranks, neighbour_pairs), np.square(surrogate_ranks @ ranks).mean(axis=0)]
        )

    summaries = parallel_map(summarise_batch, split_into_batches(p, n), scale_progress(progress, 0.6, 1.0))
    semivariances, null_r2 = np.hstack(summaries)
    if not is_any_autocorrelated(semivariances, pair_count):
        return None
    return SpatialSurrogates(
        permutations=order.astype(np.int32)[permutations], neighbour_semivariances=semivariances, null_r2=null_r2
    )


def normalise_points(points: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Return `points`, which are in a canonical order, on axes (n, 3) that turn with them, drawn from `rng`."""
    points = points - points[0]
    points -= points.mean(axis=0)
    axes, triangular_factor = np.linalg.qr(points.T @ rng.normal(size=(3, len(points))).T)
    rotated = np.zeros((len(points), 3))
    rotated[:, : len(axes)] = points @ (axes * np.where(np.diag(triangular_factor) < 0, -1, 1))
    distances = np.linalg.norm(np.diff(points, axis=0), axis=1)
    if not distances.any():
        return rotated
    return rotated / (DISTANCE_UNIT_FACTOR * np.median(distances[distances > 0]))


def _find_neighbour_pairs(points: FloatArray) -> IntArray:
    """Return the distinct pairs (2, pairs) of each of the first points with its nearest neighbours."""
    _, neighbours = cKDTree(points).query(points[:MAX_QUERY_POINT_COUNT], NEIGHBOUR_COUNT + 1)
    neighbours = neighbours[:, 1:]
    query_indices = np.arange(len(neighbours), dtype=np.int64)[:, None]
    pair_keys = np.minimum(query_indices, neighbours) * len(points) + np.maximum(query_indices, neighbours)
    return np.array(np.divmod(np.unique(pair_keys), len(points)))


def compute_semivariances(ranks: FloatArray, pairs: IntArray) -> FloatArray:
    """Return the semivariance over `pairs` of each column of normalised `ranks`, as a fraction of its variance."""
    differences = ranks.take(pairs[0], axis=0) - ranks.take(pairs[1], axis=0)
    return np.square(differences).mean(axis=0) * (len(ranks) - 1) / 2


def is_any_autocorrelated(semivariances: FloatArray, pair_count: int) -> bool:
    """Test whether the lowest of `semivariances` over `pair_count` pairs is below 1, with Bonferroni's correction."""
    critical_value = 1 + ndtri(AUTOCORRELATION_ALPHA / len(semivariances)) / pair_count**0.5
    return bool(semivariances.min() < critical_value)


def _simulate_permutations(
    variogram: NestedGaussianVariogram, points: FloatArray, count: int, seed: int, progress: Progress
) -> NDArray[np.int32]:
    """Return the ascending orders (count, n) of random fields at `points`."""
    permutations = np.empty((count, len(points)), dtype=np.int32)

    def simulate_batch(start: int) -> None:
        batch = permutations[start : start + SIMULATION_BATCH_SIZE]
        batch[:] = variogram.simulate_fields(points, len(batch), np.random.default_rng([seed, start])).argsort()

    parallel_map(simulate_batch, range(0, count, SIMULATION_BATCH_SIZE), progress)
    return permutations
