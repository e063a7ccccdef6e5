"""Iterative EOF imputation of scattered missing values, after Beckers and Rixen (2003).

The rank is chosen by the singular value threshold of Gavish and Donoho (2014).
"""

from __future__ import annotations

import numpy as np

from ..arrays import FloatArray
from ..cancellation import raise_if_cancelled
from ..progress import Progress, ignore_progress
from .eofs import compute_eofs

MAX_RANK = 20
MAX_ITERATIONS = 40
TOLERANCE = 1e-7  # of the imputed values' mean squared change, relative to the variance
THRESHOLD_POLYNOMIAL = (0.56, -0.95, 1.82, 1.43)  # in the aspect ratio: the threshold over the median singular value
MIN_OBSERVED_FRACTION = 0.05  # of a pattern's squared norm; the score of one that is less observed shrinks to 0


def compute_site_means(Y: FloatArray) -> FloatArray:
    """Return the column means (p,) of `Y` (n, p), ignoring NaN; 0 for a column without values."""
    return np.nansum(Y, axis=0) / np.maximum(np.sum(~np.isnan(Y), axis=0), 1)


def impute_missing_values(Y: FloatArray, progress: Progress = ignore_progress) -> FloatArray:
    """Return `Y` with each NaN replaced by its site's mean plus the leading EOFs' reconstruction.

    Each EOF is shrunk by the noise's fraction of its variance, so that noise is not imputed.

    Args:
        Y: Values (n times, p sites). It is returned itself if it has no NaN.
        progress: Progress callback.
    """
    is_missing = np.isnan(Y)
    if not is_missing.any():
        return Y
    Y = np.where(is_missing, compute_site_means(Y), Y)
    threshold_factor = np.polyval(THRESHOLD_POLYNOMIAL, min(Y.shape) / max(Y.shape)) ** 2
    for iteration in range(MAX_ITERATIONS):
        progress(iteration / MAX_ITERATIONS)
        raise_if_cancelled()
        means = Y.mean(axis=0)
        anomalies = Y - means
        eofs, eigenvalues = compute_eofs(anomalies, len(Y))
        if len(eigenvalues) == 0:
            break
        all_eigenvalues = np.pad(eigenvalues, (0, min(Y.shape) - len(eigenvalues)))
        signal_rank = np.sum(eigenvalues > threshold_factor * np.median(all_eigenvalues))
        k = int(np.clip(signal_rank, 1, min(MAX_RANK, len(all_eigenvalues) - 1)))
        shrinkage = 1 - all_eigenvalues[k] / eigenvalues[:k]
        imputed = (means + (anomalies @ eofs[:k].T * shrinkage) @ eofs[:k])[is_missing]
        mean_squared_change = np.mean((imputed - Y[is_missing]) ** 2)
        Y[is_missing] = imputed
        if mean_squared_change < TOLERANCE * eigenvalues.sum() / Y.size:
            break
    return Y


def compute_least_squares_scores(anomalies: FloatArray, patterns: FloatArray) -> FloatArray:
    """Return the scores (m, k) of `anomalies` (m, p) on orthonormal `patterns` (p, k), from the non-NaN sites."""
    is_missing = np.isnan(anomalies)
    scores = np.where(is_missing, 0.0, anomalies) @ patterns
    for time_index in np.flatnonzero(is_missing.any(axis=1)):
        observed_patterns = patterns[~is_missing[time_index]]
        eigenvalues, eigenvectors = np.linalg.eigh(observed_patterns.T @ observed_patterns)
        eigenvalues = np.maximum(eigenvalues, MIN_OBSERVED_FRACTION)
        scores[time_index] = eigenvectors @ (scores[time_index] @ eigenvectors / eigenvalues)
    return scores
