"""First-order autoregressive, AR(1), models of the serial correlation that many series share."""

from __future__ import annotations

import numpy as np

from ..arrays import FloatArray, IntArray

AUTOCORRELATION_GRID = np.arange(0, 0.96, 0.05)
MAX_SAMPLED_VALUE_COUNT = 100_000  # more series would not change the choice on that grid
MIN_SAMPLED_SERIES_COUNT = 50
RANK_TOLERANCE = 1e-9


def whiten_series(values: FloatArray, autocorrelation: float) -> FloatArray:
    """Return the innovations (n, p) of AR(1) series `values` with `autocorrelation`, at the series' variance."""
    innovations = (values[1:] - autocorrelation * values[:-1]) / np.sqrt(1 - autocorrelation**2)
    return np.concatenate([values[:1], innovations])


def compute_column_basis(design: FloatArray) -> FloatArray:
    """Return an orthonormal basis (n, rank) of the columns of `design` (n, d)."""
    if not design.size:
        return design
    vectors, singular_values, _ = np.linalg.svd(design, full_matrices=False)
    return vectors[:, singular_values > RANK_TOLERANCE * singular_values[0]]


def estimate_autocorrelation(values: FloatArray, design: FloatArray) -> float:
    """Return the non-negative lag-1 autocorrelation of `values` (n, p) about their regressions on `design` (n, d).

    It maximises the restricted likelihood (REML). The residuals' own autocorrelation is far too low where many terms
    are fitted to a short record.
    """
    n, p = values.shape
    series_count = max(MIN_SAMPLED_SERIES_COUNT, MAX_SAMPLED_VALUE_COUNT // n)
    sample = values[:, :: 1 + p // series_count]
    basis = compute_column_basis(design)
    deviances = []
    for autocorrelation in AUTOCORRELATION_GRID:
        orthonormal, triangular = np.linalg.qr(whiten_series(basis, autocorrelation))
        whitened = whiten_series(sample, autocorrelation)
        residual_sum = np.sum((whitened - orthonormal @ (orthonormal.T @ whitened)) ** 2)
        if residual_sum == 0:
            return 0.0
        log_determinant = (n - 1) * np.log1p(-(autocorrelation**2)) + np.sum(np.log(np.diag(triangular) ** 2))
        deviances.append((n - basis.shape[1]) * np.log(residual_sum) + log_determinant)
    return float(AUTOCORRELATION_GRID[np.argmin(deviances)])


def compute_effective_count(time_indices: IntArray, autocorrelation: float) -> float:
    """Return how many independent values have a mean as precise as that of an AR(1) series at `time_indices`."""
    lags = np.abs(time_indices[:, None] - time_indices)
    return len(time_indices) ** 2 / float(np.sum(autocorrelation**lags))
