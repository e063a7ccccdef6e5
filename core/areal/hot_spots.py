"""The Gi* statistic of hot and cold spots (Getis and Ord, 1992; Ord and Getis, 1995)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..arrays import FloatArray
from ..numerics.distributions import compute_normal_p_value
from ..progress import Progress, ignore_progress
from ..validation import DEFAULT_SEED
from .graph import Graph
from .local_permutation import compute_q_values, resolve_permutation_count, run_permutation_tests
from .moran import MIN_VARIANCE, standardise_values


@dataclass(frozen=True, eq=False)
class HotSpotResult:
    """Gi* tests. All arrays have the shape (n,), and are NaN for islands."""

    z: FloatArray  # Gi*, which is a z-score
    p_values: FloatArray  # two-sided
    q_values: FloatArray  # adjusted for the false discovery rate
    permutations: int

    def classify_areas(self, alpha: float = 0.05, *, fdr: bool = True) -> NDArray[np.str_]:
        """Return "hot", "cold", "ns" or "island" at the level `alpha`: by q-value if `fdr`, and else by p-value."""
        is_significant = (self.q_values if fdr else self.p_values) <= alpha
        conditions = [np.isnan(self.z), is_significant & (self.z > 0), is_significant & (self.z < 0)]
        return np.select(conditions, ["island", "hot", "cold"], "ns")


def find_hot_spots(
    y: ArrayLike,
    graph: Graph,
    *,
    permutations: int | None = None,
    seed: int = DEFAULT_SEED,
    name: str = "y",
    progress: Progress = ignore_progress,
) -> HotSpotResult:
    """Test whether the sum of `y` over each area and its neighbours is unusually high or low.

    An area's weight on itself is that of its strongest link. The permutations keep its own value, so they test the
    neighbours. If those deviate one way and Gi* the other, the area is an outlier and no hot spot, and its p is 1.

    Args:
        y: The values (n,).
        graph: The neighbour graph.
        permutations: The number of conditional permutations, as in `local_moran`. 0 selects the normal approximation.
        seed: The random seed.
        name: The name of `y` in error messages.
        progress: Receives the completed fraction.

    Raises:
        InputError: If `y` is constant or incomplete, `graph` has no link, or `permutations` is out of range.
    """
    z = standardise_values(y, graph, name)
    n = len(z)
    permutations = resolve_permutation_count(permutations, graph, "PERMUTATIONS")
    W = graph.build_row_standardised_weights()
    own_weights = W.max(axis=1).toarray().ravel()
    spatial_lags = np.where(graph.is_island, np.nan, W @ z)
    variances = (n * (W.power(2) @ np.ones(n) + own_weights**2) - (1 + own_weights) ** 2) / (n - 1)
    scores = (spatial_lags + own_weights * z) / np.sqrt(np.where(variances > MIN_VARIANCE, variances, np.inf))
    p_values = compute_normal_p_value(scores)
    if permutations:
        p_values = run_permutation_tests(z, spatial_lags, graph, permutations, seed, progress)
        p_values[scores * (spatial_lags + z / (n - 1)) <= 0] = 1.0
        p_values[graph.is_island] = np.nan
    return HotSpotResult(scores, p_values, compute_q_values(p_values), permutations)
