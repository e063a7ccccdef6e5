"""Winsorising limits for gross outliers, which would dominate the z-scores."""

from __future__ import annotations

import numpy as np

from ..arrays import FloatArray

MIN_DISTINCT_COUNT = 10  # a variable with fewer distinct values is a flag or a class, and is never clipped
TRIM_DIVISOR = 100  # 1 % of the distinct values, plus one, is trimmed at each end
OUTLIER_STD_RATIO = 10  # the standard deviation over the trimmed one, above which a variable is clipped
CLIP_MARGIN = 2  # beyond the trimmed range, in trimmed standard deviations


def compute_clip_limits(sorted_values: FloatArray) -> FloatArray:
    """Return lower and upper limits (2, p) for the ascending rows of `sorted_values` (p, n).

    The limits are infinite unless the standard deviation exceeds `OUTLIER_STD_RATIO` times the trimmed one.
    """
    is_first_occurrence = np.ones(sorted_values.shape, dtype=bool)
    is_first_occurrence[:, 1:] = sorted_values[:, 1:] != sorted_values[:, :-1]
    dense_ranks = is_first_occurrence.cumsum(axis=1)
    distinct_counts = dense_ranks[:, -1:]
    trim_counts = 1 + distinct_counts // TRIM_DIVISOR
    is_discrete = distinct_counts < MIN_DISTINCT_COUNT
    is_retained = is_first_occurrence & (dense_ranks > trim_counts) & (dense_ranks <= distinct_counts - trim_counts)
    is_retained |= is_discrete

    trimmed_std = sorted_values.std(axis=1, where=is_retained)
    lower_limits = sorted_values.min(axis=1, where=is_retained, initial=np.inf) - CLIP_MARGIN * trimmed_std
    upper_limits = sorted_values.max(axis=1, where=is_retained, initial=-np.inf) + CLIP_MARGIN * trimmed_std
    has_outliers = ~is_discrete[:, 0] & (sorted_values.std(axis=1) > OUTLIER_STD_RATIO * trimmed_std)
    return np.where(has_outliers, [lower_limits, upper_limits], [[-np.inf], [np.inf]])
