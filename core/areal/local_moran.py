"""Local Moran's I (Anselin, 1995), with conditional permutation tests and false discovery rate control."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..arrays import BoolArray, FloatArray
from ..numerics.distributions import compute_normal_p_value
from ..progress import Progress, ignore_progress
from ..validation import DEFAULT_SEED
from .graph import Graph
from .local_permutation import compute_q_values, resolve_permutation_count, run_permutation_tests
from .moran import MIN_VARIANCE, TIE_TOLERANCE, standardise_values


@dataclass(frozen=True, eq=False)
class LocalMoranResult:
    """Local Moran statistics. All arrays have the shape (n,); those that need neighbours are NaN for islands."""

    standardised_values: FloatArray  # with mean 0 and variance 1
    spatial_lags: FloatArray  # their weighted means over the neighbours
    z: FloatArray  # the statistics' z-scores, conditional on the area's own value
    p_values: FloatArray  # two-sided
    q_values: FloatArray  # adjusted for the false discovery rate
    permutations: int

    @property
    def statistics(self) -> FloatArray:
        return self.standardised_values * self.spatial_lags

    @property
    def quadrants(self) -> NDArray[np.object_]:
        """HH, LL, HL or LH: whether the value and its spatial lag are above the mean. None for islands."""
        is_high = self.standardised_values > TIE_TOLERANCE
        has_high_lag = self.spatial_lags > TIE_TOLERANCE
        labels = np.array([["LL", "LH"], ["HL", "HH"]], dtype=object)
        quadrants = labels[is_high.astype(np.intp), has_high_lag.astype(np.intp)]
        quadrants[np.isnan(self.spatial_lags)] = None
        return quadrants

    def significant(self, alpha: float = 0.05, *, fdr: bool = True) -> BoolArray:
        """Return which areas are significant at the level `alpha`: by q-value if `fdr`, and else by p-value."""
        return (self.q_values if fdr else self.p_values) <= alpha


def local_moran(
    y: ArrayLike,
    graph: Graph,
    *,
    second: ArrayLike | None = None,
    permutations: int | None = None,
    seed: int = DEFAULT_SEED,
    name: str = "y",
    second_name: str = "second",
    progress: Progress = ignore_progress,
) -> LocalMoranResult:
    """Compute I_i = z_i (Wz)_i / (z'z / n) for row-standardised W.

    Args:
        y: The values (n,).
        graph: The neighbour graph.
        second: For the bivariate statistic, the values (n,) whose lag replaces that of `y`.
        permutations: The number of conditional permutations. 0 selects the normal approximation. None selects
            9,999, or 99,999 on large maps, or fewer if an area has very many neighbours.
        seed: The random seed.
        name: The name of `y` in error messages.
        second_name: That of `second`.
        progress: Receives the completed fraction.

    Raises:
        InputError: If `y` is constant or incomplete, `graph` has no link, or `permutations` is out of range.
    """
    own_z = standardise_values(y, graph, name)
    z = own_z if second is None else standardise_values(second, graph, second_name)
    n = len(z)
    permutations = resolve_permutation_count(permutations, graph, "LOCAL_PERMUTATIONS")
    W = graph.build_row_standardised_weights()
    spatial_lags = np.where(graph.is_island, np.nan, W @ z)
    lag_variances = n / (n - 2) * (W.power(2) @ np.ones(n) - 1 / (n - 1)) * (1 - z * z / (n - 1))
    lag_scores = (spatial_lags + z / (n - 1)) / np.sqrt(np.where(lag_variances > MIN_VARIANCE, lag_variances, np.inf))
    if permutations:
        p_values = run_permutation_tests(z, spatial_lags, graph, permutations, seed, progress)
    else:
        p_values = compute_normal_p_value(lag_scores)
    p_values[np.abs(own_z) <= TIE_TOLERANCE] = 1.0  # at the mean, I is 0 for any neighbours
    p_values[graph.is_island] = np.nan
    return LocalMoranResult(
        standardised_values=own_z,
        spatial_lags=spatial_lags,
        z=np.sign(own_z) * lag_scores,
        p_values=p_values,
        q_values=compute_q_values(p_values),
        permutations=permutations,
    )
