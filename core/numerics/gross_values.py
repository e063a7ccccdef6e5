"""Gross values, such as a misplaced decimal mark."""

from __future__ import annotations

import numpy as np

from ..arrays import FloatArray, IntArray

MAX_GROSS_FRACTION = 0.02  # a larger group is a subpopulation
# Unknown missing-value codes are a few distinct values in many rows.
MAX_TIED_GROSS_FRACTION = 0.2
MAX_TIED_DISTINCT_COUNT = 3
MIN_TIED_DEVIATION_RATIO = 10.0
MAX_GROSS_COUNT = 200
TAIL_SPACING_COUNT = 20
MIN_TAIL_SCALE = 0.2  # about that of a normal sample; ties would otherwise give zero
MIN_DEVIATION_RATIO = 3.0
OFFSET_TO_MAD_RATIO = 3.0  # puts the origin of the logarithms below the bulk of the data
SIGNIFICANCE_LEVEL = 2e-3
MAX_MEDIAN_SAMPLE_SIZE = 20_000


def find_gross_values(values: FloatArray) -> IntArray:
    """Return the indices of `values` (n,) that no Pareto tail through the next most extreme ones would produce.

    On each side of the median, the normalised spacings of the log values are exponential under such a tail (Hill
    1975). A spacing is tested against the mean of the next ones, so heavy-tailed fields raise no alarm.
    """
    indices = np.flatnonzero(~np.isnan(values))
    if not len(indices):
        return indices
    sample = values[indices[:: 1 + len(indices) // MAX_MEDIAN_SAMPLE_SIZE]]
    median = np.median(sample)
    offset = OFFSET_TO_MAD_RATIO * float(np.median(np.abs(sample - median)))
    deviations = values[indices] - median
    upper_threshold = _find_threshold(deviations, offset)
    lower_threshold = -_find_threshold(-deviations, offset)
    return indices[(deviations >= upper_threshold) | (deviations <= lower_threshold)]


def _find_threshold(deviations: FloatArray, offset: float) -> float:
    """Return the smallest gross positive deviation, or infinity."""
    max_count = int(np.clip(MAX_GROSS_FRACTION * len(deviations), 1, MAX_GROSS_COUNT))
    max_tied_count = max(int(MAX_TIED_GROSS_FRACTION * len(deviations)), 1)
    tail_size = min(max_tied_count + TAIL_SPACING_COUNT + 1, len(deviations))
    tail = np.sort(np.partition(deviations, -tail_size)[-tail_size:])[::-1]
    tail = tail[tail > 0]
    log_ratios = -np.diff(np.log(tail + offset))
    spacings = log_ratios * np.arange(1, len(tail))
    for index in np.flatnonzero(log_ratios[:max_tied_count] >= np.log(MIN_DEVIATION_RATIO))[::-1]:
        distinct_count = 1 + np.count_nonzero(log_ratios[:index])
        is_tied_group = distinct_count <= MAX_TIED_DISTINCT_COUNT and log_ratios[index] >= np.log(
            MIN_TIED_DEVIATION_RATIO
        )
        if index >= max_count and not is_tied_group:
            continue
        reference = spacings[index + 1 :][:TAIL_SPACING_COUNT]
        if not len(reference):
            continue
        # Tied values are one event, such as the members of one category.
        spacing = log_ratios[index] * distinct_count
        scale = max(float(reference.mean()), MIN_TAIL_SCALE)
        p_value = (1 + spacing / (len(reference) * scale)) ** -len(reference)
        if p_value < SIGNIFICANCE_LEVEL:
            return float(tail[index])
    return np.inf
