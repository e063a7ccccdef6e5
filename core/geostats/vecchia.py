"""The sparse approximation of a Gaussian process by Vecchia (1988), in a max-min order (Guinness 2018).

The joint density is a product of conditional densities, each row's given its nearest predecessors. That defines a
sparse matrix W with W'W close to the inverse of the covariance matrix, so W whitens spatially correlated errors:

    approximation = VecchiaApproximation(space.embed(coords))
    factor = approximation.factorise(lambda distances: sill * np.exp(-distances / model_range), nugget)
    whitened = factor.matrix @ np.column_stack([X, y])
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ..arrays import FloatArray, IntArray
from ..numerics.batched_cholesky import factorise_batch
from ..progress import Progress, ignore_progress
from ..threads import parallel_map
from ..validation import DEFAULT_SEED

# Takes Euclidean distances of any shape, which it may overwrite, and returns the covariances without the nugget.
CovarianceFunction = Callable[[FloatArray], FloatArray]
# The same, with the two rows of each distance.
PairCovarianceFunction = Callable[[FloatArray, IntArray, IntArray], FloatArray]

DEFAULT_NEIGHBOUR_COUNT = 20
# Beyond these leading rows, a random order is almost as accurate as a max-min order, and much faster.
MAX_MIN_ROW_COUNT = 1_000
MAX_MIN_CANDIDATE_COUNT = 5_000
TIE_BREAKING_FRACTION = 1e-7  # of a distance: above the rounding error of a rotation
RELATIVE_JITTER = 1e-9  # keeps the systems of coincident points and of smooth models positive definite
QUERY_ROW_COUNT = 20_000
BATCH_ENTRY_COUNT = 2**18  # matrix entries per batched factorisation
MAX_CACHED_DISTANCE_COUNT = 2**23  # 64 MB


@dataclass(frozen=True, eq=False)
class VecchiaFactor:
    """The whitening matrix W of n rows, in their own order."""

    matrix: sparse.csr_matrix  # (r, n) lower triangular in the conditioning order; r = n unless rows were selected
    conditional_std: FloatArray  # (r,) each row's standard deviation given its conditioning set
    order: IntArray  # (n,) the conditioning order

    @property
    def log_determinant(self) -> float:
        """The log determinant of the covariance matrix."""
        return float(2 * np.log(self.conditional_std).sum())

    def unwhiten(self, white_noise: FloatArray, *, transposed: bool = False) -> FloatArray:
        """Return W^-1, or if `transposed` W^-T, times `white_noise` (n,) or (n, c). Requires the factor of all rows."""
        # A triangular matrix has no fill-in, and `spsolve_triangular` is a Python loop in scipy 1.11.
        upper = self.matrix[self.order][:, self.order].T.tocsc()
        solver = splu(upper, permc_spec="NATURAL", diag_pivot_thresh=0.0, relax=1, panel_size=1)
        values = np.empty(white_noise.shape)
        values[self.order] = solver.solve(white_noise[self.order], trans="N" if transposed else "T")
        return values

    def simulate_fields(self, rng: np.random.Generator, count: int) -> FloatArray:
        """Return `count` unconditional simulations (n, count) with a mean of 0, the nugget included."""
        return self.unwhiten(rng.standard_normal((count, len(self.order))).T)


class VecchiaApproximation:
    """The order and the conditioning sets of `points`, which do not depend on the covariance parameters.

    Args:
        points: Cartesian coordinates (n, d), such as those of `Space.embed`. They may coincide.
        neighbour_count: Maximum size of a conditioning set. With n - 1 or more, the result is exact.
        seed: Determines the default order.
        order: The conditioning order (n,). None selects `compute_max_min_order`.
        rows: The rows (r,) whose conditional densities are computed, for a subsampled likelihood. None selects all.
        progress: Receives the completed fraction of the neighbour search.

    Attributes:
        order: The conditioning order (n,).
        conditioning_sets: Per selected row (r, k + 1), its nearest predecessors and then itself; padded with -1.
    """

    def __init__(
        self,
        points: FloatArray,
        *,
        neighbour_count: int = DEFAULT_NEIGHBOUR_COUNT,
        seed: int = DEFAULT_SEED,
        order: IntArray | None = None,
        rows: IntArray | None = None,
        progress: Progress = ignore_progress,
    ) -> None:
        self._points = points
        self.order = compute_max_min_order(points, seed) if order is None else order
        ranks = np.empty(len(points), dtype=np.intp)
        ranks[self.order] = np.arange(len(points))
        k = min(neighbour_count, len(points) - 1)
        rank_sets = find_conditioning_sets(points[self.order], ranks if rows is None else ranks[rows], k, progress)
        self.conditioning_sets: NDArray[Any] = np.append(self.order, -1).astype(np.int32)[rank_sets]
        step = max(1, BATCH_ENTRY_COUNT // (k + 1) ** 2)
        self._batches = [slice(start, start + step) for start in range(0, len(rank_sets), step)]
        self._cached_distances: dict[int, FloatArray] = {}

    def factorise(
        self, covariance: CovarianceFunction, nugget: FloatArray | float = 0.0, progress: Progress = ignore_progress
    ) -> VecchiaFactor:
        """Return the whitening factor for one set of covariance parameters.

        Args:
            covariance: The covariance of two distinct rows, as a function of the distance between their points.
            nugget: The further, independent variance of each row: one value or (n,).
            progress: Receives the completed fraction.
        """
        variances = np.broadcast_to(covariance(np.zeros(1)) + nugget, len(self._points))
        return self.factorise_pairs(lambda distances, *_: covariance(distances), variances, progress)

    def factorise_pairs(
        self, covariance: PairCovarianceFunction, variances: FloatArray, progress: Progress = ignore_progress
    ) -> VecchiaFactor:
        """Return the whitening factor of a non-stationary `covariance`, given each row's total `variances` (n,)."""
        sets = self.conditioning_sets
        variances = variances * (1 + RELATIVE_JITTER)
        lower_indices = np.tril_indices(sets.shape[1], -1)
        scale = float(variances.min())  # `factorise_batch` expects entries of about unit size
        weights = np.empty(sets.shape)

        def factorise_sets(batch: slice) -> None:
            indices = sets[batch].T
            first = indices[lower_indices[0]]
            second = indices[lower_indices[1]]
            covariances = mask_padding(indices, covariance(self._get_distances(batch), first, second) / scale)
            weights[batch] = compute_whitening_weights(covariances, variances[indices] / scale).T / np.sqrt(scale)

        parallel_map(factorise_sets, self._batches, progress)
        is_present = sets >= 0
        row_starts = np.append(0, is_present.sum(axis=1).cumsum())
        matrix = sparse.csr_matrix(
            (weights[is_present], sets[is_present], row_starts), shape=(len(sets), len(self._points))
        )
        return VecchiaFactor(matrix=matrix, conditional_std=1 / weights[:, -1], order=self.order)

    def _get_distances(self, batch: slice) -> FloatArray:
        """Return a new array (k (k + 1) / 2, m) of the distances within each conditioning set of `batch`."""
        if batch.start in self._cached_distances:
            return self._cached_distances[batch.start].copy()
        distances = compute_pair_distances(self._points, self.conditioning_sets[batch].T)
        if len(distances) * len(self.conditioning_sets) <= MAX_CACHED_DISTANCE_COUNT:
            self._cached_distances[batch.start] = distances.copy()
        return distances


def compute_max_min_order(points: FloatArray, seed: int = DEFAULT_SEED) -> IntArray:
    """Return a permutation (n,) whose leading rows are each the farthest from their predecessors, the rest random."""
    order = np.random.default_rng(seed).permutation(len(points))
    candidates = points[order[:MAX_MIN_CANDIDATE_COUNT]]
    tie_breakers = 1 - TIE_BREAKING_FRACTION * np.linspace(0, 1, len(candidates))
    distances = np.full(len(candidates), np.inf)
    leading = np.empty(min(MAX_MIN_ROW_COUNT, len(points)), dtype=np.intp)
    for rank in range(len(leading)):
        index = int(distances.argmax())
        leading[rank] = index
        np.minimum(distances, cdist(candidates[index : index + 1], candidates)[0] * tie_breakers, out=distances)
        distances[index] = -1.0
    return np.concatenate([order[leading], np.delete(order, leading)])


def find_conditioning_sets(
    points: FloatArray, rows: IntArray, neighbour_count: int, progress: Progress = ignore_progress
) -> IntArray:
    """Return, per row of `rows` (r,), its nearest predecessors in `points` (n, d), padded with -1, and then itself."""
    sets = np.full((len(rows), neighbour_count + 1), -1, dtype=np.intp)
    sets[:, -1] = rows

    def search_tree(task: tuple[cKDTree, IntArray]) -> None:
        tree, pending = task
        query_count = 3 * neighbour_count // 2 + 2
        while len(pending):
            query_count = min(query_count, tree.n)
            distances, candidates = tree.query(points[rows[pending]], range(1, query_count + 1))
            # A point beyond the query may tie with the farthest one within it.
            max_distances = distances[:, -1] * (1 - 2 * TIE_BREAKING_FRACTION)
            distances *= 1 + TIE_BREAKING_FRACTION / tree.n * candidates
            distances[candidates >= rows[pending, None]] = np.inf
            columns = np.argsort(distances, kind="stable")[:, :neighbour_count]
            distances = np.take_along_axis(distances, columns, axis=1)
            is_found = np.isfinite(distances)
            sets[pending, : columns.shape[1]] = np.where(is_found, np.take_along_axis(candidates, columns, axis=1), -1)
            pending = pending[(distances > max_distances[:, None]).any(axis=1) & (query_count < tree.n)]
            query_count *= 2

    start = 0
    # The tree grows by a half at each step, so two thirds of its points precede every row that queries it.
    while start < len(points):
        progress(start / len(points))
        stop = min(max(3 * start // 2, 2 * neighbour_count + 2), len(points))
        selected = np.flatnonzero((rows >= start) & (rows < stop))
        if len(selected):
            tree = cKDTree(points[:stop], balanced_tree=False)
            # Queries in the tree's own order reuse the cache.
            selected = selected[np.argsort(np.argsort(tree.indices)[rows[selected]])]
            chunks = np.array_split(selected, 1 + len(selected) // QUERY_ROW_COUNT)
            parallel_map(search_tree, [(tree, chunk) for chunk in chunks])
        start = stop
    return sets


def compute_pair_distances(points: FloatArray, sets: IntArray) -> FloatArray:
    """Return the distances (k (k - 1) / 2, m) within m `sets` (k, m) of `points`, in the order of `np.tril_indices`."""
    k, set_count = sets.shape
    set_points = np.ascontiguousarray(points.take(sets, axis=0).transpose(0, 2, 1))
    squares = np.empty((k * (k - 1) // 2, set_count))
    for i in range(1, k):
        differences = set_points[:i] - set_points[i]
        np.einsum("jdm,jdm->jm", differences, differences, out=squares[i * (i - 1) // 2 : i * (i + 1) // 2])
    return np.sqrt(squares, out=squares)


def compute_whitening_weights(covariances: FloatArray, variances: FloatArray) -> FloatArray:
    """Return the weights (k, m) that turn each of m sets into the standardised conditional error of its last member.

    Args:
        covariances: The covariances within each set, in the layout of `compute_pair_distances`.
        variances: The members' variances (k, m), of about unit size or more.
    """
    return compute_last_inverse_rows(factorise_conditioning_sets(covariances, variances))


def mask_padding(sets: IntArray, covariances: FloatArray) -> FloatArray:
    """Return the `covariances` within `sets` (k, m), with 0 for the pairs that include padding."""
    if sets.min() >= 0:
        return covariances
    first, second = np.tril_indices(len(sets), -1)
    return covariances * ((sets[first] >= 0) & (sets[second] >= 0))


def factorise_conditioning_sets(covariances: FloatArray, variances: FloatArray) -> FloatArray:
    """Return the lower Cholesky factors (k, k, m), for the arguments of `compute_whitening_weights`."""
    size = len(variances)
    factors = np.empty((size, *variances.shape))
    factors[np.tril_indices(size, -1)] = covariances
    factors[np.arange(size), np.arange(size)] = variances
    # `factorise_batch` measures every pivot against the first, which a large nugget would make too large.
    first_std = np.sqrt(variances[0])
    factors[1:, 0] /= first_std
    factors[0, 0] = 1.0
    factorise_batch(factors, size)
    factors[0, 0] = first_std
    return factors


def compute_last_inverse_rows(factors: FloatArray) -> FloatArray:
    """Return the last rows (k, m) of the inverses of the lower triangular `factors` (k, k, m)."""
    unit_vectors = np.zeros(factors.shape[1:])
    unit_vectors[-1] = 1.0
    return solve_transposed_batch(factors, unit_vectors)


def solve_transposed_batch(factors: FloatArray, vectors: FloatArray) -> FloatArray:
    """Overwrite `vectors` (k, m) with L'^-1 times them, for the lower triangular `factors` L (k, k, m)."""
    for j in reversed(range(len(factors))):
        vectors[j] = (vectors[j] - np.einsum("im,im->m", factors[j + 1 :, j], vectors[j + 1 :])) / factors[j, j]
    return vectors
