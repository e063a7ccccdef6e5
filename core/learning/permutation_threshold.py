"""Permutation test of mutual information, with the family-wise error rate controlled by Šidák's (1967) correction.

The corrected quantile lies beyond the largest null score, so it is extrapolated from a Weibull tail.
Reports and outputs call the threshold the chance level.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..arrays import FloatArray, IntArray
from ..progress import Progress
from ..threads import parallel_map
from .batches import split_into_batches, take_along_rows
from .mutual_information import MutualInformationEstimator
from .random_fields import solve_nnls
from .surrogates import SpatialSurrogates

ALPHA = 0.05
MIN_PERMUTATION_COUNT = 50
MAX_PERMUTATION_COUNT = 100_000
DEFAULT_PERMUTED_VALUE_COUNT = 2_000_000  # rows times permutations
DEFAULT_PERMUTATION_COUNT_RANGE = (100, 400)
TAIL_FRACTION = 0.25  # of the null scores, to which the tail is fitted
# Reciprocals of the Weibull shape: 0.5 approximates a normal tail, and 1 is exponential.
INDEPENDENT_TAIL_EXPONENT = 0.75
SPATIAL_TAIL_EXPONENT = 1.0
MIN_SHIFTS_PER_CANDIDATE = 4
MIN_SEMIVARIANCE = 1e-9  # keeps its logarithm finite
MIN_NULL_SCALE = 1e-12


@dataclass(frozen=True, eq=False)
class PermutationThreshold:
    """Significance thresholds of p candidates' mutual information, in nats."""

    levels: FloatArray  # (p,) under the null hypothesis, at least one is exceeded with probability `ALPHA`
    uncorrected_level: float  # for one prespecified candidate; the median if the candidates differ
    null_scores: FloatArray  # (permutations,)
    # Which autocorrelation of the response the permutations preserve. With neither, all levels are equal.
    is_spatial: bool
    is_temporal: bool = False

    @property
    def level(self) -> float:
        """The median of `levels`."""
        return float(np.median(self.levels))


def get_default_permutation_count(row_count: int) -> int:
    """Return fewer permutations for a large `row_count`, where each costs more and the threshold is near zero."""
    return int(np.clip(DEFAULT_PERMUTED_VALUE_COUNT // row_count, *DEFAULT_PERMUTATION_COUNT_RANGE))


def compute_independent_threshold(
    X: FloatArray,
    ranking: IntArray,
    estimator: MutualInformationEstimator,
    *,
    permutation_count: int,
    seed: int,
    progress: Progress,
) -> PermutationThreshold:
    """Return one threshold for all candidates, assuming exchangeable rows.

    Args:
        X: Candidates (n, p).
        ranking: Column indices (p,) in an order that does not depend on that of the columns.
        estimator: Holds the response.
        permutation_count: Each permutation is scored against one column, sampled systematically from `ranking`.
        seed: Seed of the permutations.
        progress: Progress callback.
    """
    candidate_count = len(ranking)
    sampled_columns = ranking[np.linspace(0, candidate_count, permutation_count, endpoint=False).astype(np.intp)]

    def permute_batch(z_scores: FloatArray, batch: slice) -> FloatArray:
        return np.random.default_rng([seed, batch.start]).permuted(np.sort(z_scores), axis=1)

    null_scores = _compute_null_scores(X, sampled_columns, estimator, permute_batch, progress)
    quantiles = _extrapolate_tail_quantiles(null_scores, candidate_count, INDEPENDENT_TAIL_EXPONENT)
    level, uncorrected_level = np.maximum(quantiles, 0)
    return PermutationThreshold(
        levels=np.full(candidate_count, level),
        uncorrected_level=float(uncorrected_level),
        null_scores=null_scores,
        is_spatial=False,
    )


def compute_spatial_threshold(
    X: FloatArray,
    surrogates: SpatialSurrogates,
    estimator: MutualInformationEstimator,
    *,
    permutation_count: int,
    progress: Progress,
) -> PermutationThreshold:
    """Return a threshold for each candidate, since its null distribution depends on its autocorrelation.

    The null scores follow a location-scale regression on the candidates' autocorrelation, with one common tail.

    Args:
        X: Candidates (n, p).
        surrogates: Permutations that preserve the response's variogram.
        estimator: Holds the response.
        permutation_count: Each permutation is scored against one column.
        progress: Progress callback.
    """
    row_count, candidate_count = X.shape
    semivariances = np.maximum(surrogates.neighbour_semivariances, MIN_SEMIVARIANCE)
    null_r2 = surrogates.null_r2 + 1 / row_count
    sampled_columns = _sample_columns(semivariances, null_r2, permutation_count)
    permute_batch = partial(_apply_surrogates, surrogates.permutations)
    null_scores = _compute_null_scores(X, sampled_columns, estimator, permute_batch, progress)

    intercept = np.ones(candidate_count)
    location_design = np.column_stack([intercept, np.log(semivariances), null_r2])
    location = location_design @ np.linalg.lstsq(location_design[sampled_columns], null_scores, rcond=1e-8)[0]
    residuals = null_scores - location[sampled_columns]
    scale_design = np.column_stack([intercept, np.maximum(location, 0), null_r2])
    scale = scale_design @ solve_nnls(scale_design[sampled_columns], np.abs(residuals)) + MIN_NULL_SCALE

    quantiles = _extrapolate_tail_quantiles(residuals / scale[sampled_columns], candidate_count, SPATIAL_TAIL_EXPONENT)
    levels, uncorrected_levels = np.maximum(location + scale * quantiles[:, None], 0)
    return PermutationThreshold(
        levels=levels,
        uncorrected_level=float(np.median(uncorrected_levels)),
        null_scores=null_scores,
        is_spatial=True,
    )


def compute_temporal_threshold(
    X: FloatArray,
    ranking: IntArray,
    permutations: NDArray[np.int32],
    estimator: MutualInformationEstimator,
    *,
    permutation_count: int,
    progress: Progress,
) -> PermutationThreshold:
    """Return a threshold for each candidate, from its own mean null score and a scale and tail that all share.

    Args:
        X: Candidates (n, p).
        ranking: Column indices (p,) in an order that does not depend on that of the columns.
        permutations: The surrogates of `generate_shift_surrogates`.
        estimator: Holds the response.
        permutation_count: The total number of null scores, unless that leaves a candidate too few.
        progress: Progress callback.
    """
    candidate_count = len(ranking)
    shift_count = max(MIN_SHIFTS_PER_CANDIDATE, permutation_count // candidate_count)
    permute_batch = partial(_apply_surrogates, permutations)
    null_scores = _compute_null_scores(X, ranking.repeat(shift_count), estimator, permute_batch, progress)
    scores_by_column = null_scores.reshape(candidate_count, shift_count)[np.argsort(ranking)]
    location = scores_by_column.mean(axis=1)
    # Scaled to the error of a new score, which includes that of the mean.
    residuals = (scores_by_column - location[:, None]) * np.sqrt((shift_count + 1) / (shift_count - 1))
    scale_design = np.column_stack([np.ones(candidate_count), np.maximum(location, 0)])
    scale = scale_design @ solve_nnls(scale_design, np.abs(residuals).mean(axis=1)) + MIN_NULL_SCALE
    quantiles = _extrapolate_tail_quantiles(
        (residuals / scale[:, None]).ravel(), candidate_count, SPATIAL_TAIL_EXPONENT
    )
    levels, uncorrected_levels = np.maximum(location + scale * quantiles[:, None], 0)
    return PermutationThreshold(
        levels=levels,
        uncorrected_level=float(np.median(uncorrected_levels)),
        null_scores=null_scores,
        is_spatial=False,
        is_temporal=True,
    )


def _apply_surrogates(permutations: NDArray[np.int32], z_scores: FloatArray, batch: slice) -> FloatArray:
    return take_along_rows(z_scores, permutations[(batch.start + np.arange(len(z_scores))) % len(permutations)])


def _sample_columns(semivariances: FloatArray, null_r2: FloatArray, sample_size: int) -> IntArray:
    """Sample columns systematically, weighted by `null_r2` so that a minority of smooth ones is represented."""
    columns = np.argsort(semivariances.round(10), kind="stable")
    cumulative_weights = (null_r2 + null_r2.mean())[columns].cumsum()
    targets = (np.arange(sample_size) + 0.5) / sample_size * cumulative_weights[-1]
    return columns[cumulative_weights.searchsorted(targets)]


def _compute_null_scores(
    X: FloatArray,
    sampled_columns: IntArray,
    estimator: MutualInformationEstimator,
    permute_batch: Callable[[FloatArray, slice], FloatArray],
    progress: Progress,
) -> FloatArray:
    """Return the mutual information of one permutation of each of `sampled_columns`."""

    def score_batch(batch: slice) -> FloatArray:
        unique_columns, inverse_indices = np.unique(sampled_columns[batch], return_inverse=True)
        z_scores = estimator.standardise_rows(X.T[unique_columns])[inverse_indices]
        return estimator.estimate_standardised(permute_batch(z_scores, batch))

    return np.concatenate(parallel_map(score_batch, split_into_batches(len(sampled_columns), len(X)), progress))


def _extrapolate_tail_quantiles(null_scores: FloatArray, candidate_count: int, exponent: float) -> FloatArray:
    """Return the corrected and the uncorrected upper `ALPHA` quantile, from a line fitted to a Weibull Q-Q plot."""
    tail = np.sort(null_scores)[::-1][: int(TAIL_FRACTION * len(null_scores))]
    exceedance_probabilities = (np.arange(len(tail)) + 0.5) / len(null_scores)
    slope, intercept = np.polyfit((-np.log(exceedance_probabilities)) ** exponent, tail, 1)
    sidak_alpha = 1 - (1 - ALPHA) ** (1 / candidate_count)
    return intercept + slope * (-np.log([sidak_alpha, ALPHA])) ** exponent
