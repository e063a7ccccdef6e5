"""How many patterns of each predictor field enter a regression."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..arrays import FloatArray
from .anomalies import Anomalies
from .spatial_pca import MAX_SEARCHED_PATTERN_COUNT

MIN_TIMES_PER_PATTERN = 3
MIN_LEVERAGE_COMPLEMENT = 1e-9
COLLINEARITY_TOLERANCE = 1e-6  # of a pattern's scores, for the part that earlier patterns do not explain


def compute_candidate_scores(fields: Sequence[Anomalies], max_count: int, components: int | None) -> list[FloatArray]:
    """Return each field's scores (n, k) on the EOFs that are worth trying.

    Args:
        fields: The predictors, at the same times.
        max_count: The maximum number of patterns of all fields together.
        components: The number of each field's patterns, if it is given.
    """
    n, term_count = fields[0].design.shape
    total_count = min(max_count, (n + 1 - term_count) // MIN_TIMES_PER_PATTERN)
    scores = []
    for field in fields:
        count = min(MAX_SEARCHED_PATTERN_COUNT, total_count // len(fields), field.site_values.shape[1] - 1)
        scores.append(field.site_values @ field.eofs[: components or max(1, count)].T)
    return scores


def select_counts_by_press(scores: Sequence[FloatArray], design: FloatArray, response_gram: FloatArray) -> list[int]:
    """Return, for one field after another, the number of EOFs with the minimum PRESS statistic (Allen 1974).

    Args:
        scores: The result of `compute_candidate_scores`.
        design: An orthonormal basis (n, d) of the climatology's terms.
        response_gram: The response's Y Y' (n, n).
    """
    best_projector = np.eye(len(design)) - design @ design.T
    counts = []
    for field_scores in scores:
        projector = best_projector
        min_press = np.inf
        best_count = 1
        for count, column in enumerate(field_scores.T, start=1):
            direction = projector @ column
            if np.linalg.norm(direction) > COLLINEARITY_TOLERANCE * np.linalg.norm(column):
                projector = projector - np.outer(direction, direction / (direction @ direction))
            squared_residuals = np.sum(projector @ response_gram * projector, axis=1)
            press = np.sum(squared_residuals / np.maximum(np.diag(projector), MIN_LEVERAGE_COMPLEMENT) ** 2)
            if press < min_press:
                min_press = press
                best_count = count
                best_projector = projector
        counts.append(best_count)
    return counts
