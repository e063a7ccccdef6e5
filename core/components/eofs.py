"""Ordinary empirical orthogonal functions (EOFs): the right singular vectors of a matrix of times by sites."""

from __future__ import annotations

import numpy as np

from ..arrays import FloatArray

RANK_TOLERANCE = 1e-12  # eigenvalues below this fraction of the largest are rounding error


def compute_eofs(Y: FloatArray, max_count: int) -> tuple[FloatArray, FloatArray]:
    """Return the leading EOFs, from the smaller of the two Gram matrices.

    Args:
        Y: Anomalies (n, p).
        max_count: The number of EOFs. Fewer are returned if the rank of `Y` is lower.

    Returns:
        The EOFs as rows (k, p), and their eigenvalues of Y'Y (k,), descending.
    """
    is_wide = len(Y) < Y.shape[1]
    eigenvalues, eigenvectors = np.linalg.eigh(Y @ Y.T if is_wide else Y.T @ Y)
    indices = np.flatnonzero(eigenvalues > RANK_TOLERANCE * eigenvalues[-1])[::-1][:max_count]
    if is_wide:
        return (eigenvectors[:, indices] / np.sqrt(eigenvalues[indices])).T @ Y, eigenvalues[indices]
    return eigenvectors[:, indices].T, eigenvalues[indices]
