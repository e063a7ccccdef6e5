"""Jackknife standard errors of least squares: HC3 (MacKinnon and White 1985), and CR3 where rows form clusters."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..arrays import FloatArray, IntArray
from ..cancellation import raise_if_cancelled
from .metrics import LEVERAGE_TOLERANCE
from .ols import DesignQr, OlsResult

MAX_BATCH_VALUE_COUNT = 2**22


@dataclass(frozen=True, eq=False)
class Jackknife:
    """The leave-one-cluster-out covariance and prediction errors."""

    covariance: FloatArray  # (p + 1, p + 1) of the coordinates in the design's orthonormal basis
    degrees_of_freedom: FloatArray  # (p + 1,) for each coefficient's t test
    held_out_errors: FloatArray  # (n,) unweighted; NaN where a term is known from the row's own cluster alone


def compute_jackknife(qr: DesignQr, fit: OlsResult, cluster_indices: IntArray | None = None) -> Jackknife:
    """Leave out each cluster of the least-squares `fit` on `qr`, in closed form.

    A coefficient's degrees of freedom are the effective number of clusters that determine it (after Satterthwaite
    1946), so a rare category's test keeps its level.

    Args:
        qr: The design.
        fit: Its fit.
        cluster_indices: Each row's cluster (n,), numbered from 0. None makes each row its own.
    """
    n, term_count = qr.basis.shape
    if cluster_indices is None:
        cluster_indices = np.arange(n)
    residuals = fit.residuals * qr.root_weights
    sizes = np.bincount(cluster_indices)
    order = np.argsort(cluster_indices, kind="stable")
    starts = sizes.cumsum() - sizes
    covariance = np.zeros((term_count, term_count))
    held_out_errors = np.empty(n)
    for size in np.unique(sizes).tolist():
        rows = order[starts[sizes == size, None] + np.arange(size)]
        for batch_rows in np.array_split(rows, 1 + rows.size * term_count // MAX_BATCH_VALUE_COUNT):
            raise_if_cancelled()
            batch_covariance, held_out_errors[batch_rows] = _leave_out_clusters(
                qr.basis[batch_rows], residuals[batch_rows], fit.measures.sigma2
            )
            covariance += batch_covariance

    membership = sparse.csr_matrix((np.ones(n), (cluster_indices, np.arange(n))))
    variance_shares = membership @ (qr.basis @ qr.coefficient_matrix.T) ** 2
    effective_counts = variance_shares.sum(axis=0) ** 2 / np.sum(variance_shares**2, axis=0)
    degrees_of_freedom = np.clip(effective_counts - 1, 1, max(n - term_count, 1))
    return Jackknife(covariance, degrees_of_freedom, held_out_errors / qr.root_weights)


def _leave_out_clusters(basis: FloatArray, residuals: FloatArray, sigma2: float) -> tuple[FloatArray, FloatArray]:
    """Return the covariance term and held-out errors of g clusters of s rows, from `basis` (g, s, p + 1)."""
    if basis.shape[1] == 1:  # the same decomposition, without a LAPACK call for each row
        singular_values = np.linalg.norm(basis, axis=2)
        left_vectors = np.ones((len(basis), 1, 1))
        right_vectors = basis / singular_values[:, :, None]
    else:
        left_vectors, singular_values, right_vectors = np.linalg.svd(basis, full_matrices=False)
    complements = 1 - singular_values**2
    is_determined = complements > LEVERAGE_TOLERANCE
    shifts = (
        np.einsum("gsk,gs->gk", left_vectors, residuals)
        * singular_values
        / np.where(is_determined, complements, np.inf)
    )
    coefficient_shifts = np.einsum("gk,gkp->gp", shifts, right_vectors)
    # A direction that one cluster alone determines leaves no residual, so it gets the classical variance.
    undetermined_directions = right_vectors[~is_determined]
    covariance = (
        coefficient_shifts.T @ coefficient_shifts + sigma2 * undetermined_directions.T @ undetermined_directions
    )
    errors = residuals + np.einsum("gsp,gp->gs", basis, coefficient_shifts)
    return covariance, np.where(is_determined.all(axis=1, keepdims=True), errors, np.nan)
