"""Cholesky factorisation of many small symmetric matrices, vectorised over the last, contiguous axis."""

from __future__ import annotations

from functools import cache

import numpy as np

from ..arrays import FloatArray, IntArray

# A pivot is rounding error below these fractions of its own diagonal entry, and of the sum of weights.
PIVOT_TOLERANCE_DIAGONAL = 1e-10
PIVOT_TOLERANCE_WEIGHT = 1e-12


def compute_packed_products(columns: FloatArray) -> FloatArray:
    """Return each row's outer product of `columns` (n, q), as a packed upper triangle (n, q(q+1)/2)."""
    row_count, q = columns.shape
    packed_indices = _build_packed_indices(q)
    products = np.empty((row_count, q * (q + 1) // 2))
    for j in range(q):
        packed_row = slice(packed_indices[j, j], packed_indices[j, -1] + 1)
        np.multiply(columns[:, j : j + 1], columns[:, j:], out=products[:, packed_row])
    return products


def unpack_symmetric(packed: FloatArray, q: int) -> FloatArray:
    """Return the symmetric matrices (`q`, `q`, ...) whose upper triangles are `packed` (q(q+1)/2, ...)."""
    return packed[_build_packed_indices(q)]


def factorise_batch(matrices: FloatArray, p: int) -> IntArray:
    """Factorise m matrices M = LL' in place, and forward-substitute r right-hand sides v for each.

    Args:
        matrices: (p + r, p, m), each M stacked above its v'. The first column is the intercept's, and the others
            have about unit scale. On return, the top's lower triangle holds L, and the rows below it (L^-1 v)'.
        p: The order of M.

    Returns:
        The first column (m,) at which each M is singular, or -1.
    """
    diagonal = np.einsum("jjm->jm", matrices[:p])
    min_pivots = PIVOT_TOLERANCE_DIAGONAL * diagonal + PIVOT_TOLERANCE_WEIGHT * np.maximum(diagonal[0], 1.0)
    is_singular = np.empty(min_pivots.shape, dtype=bool)
    for j in range(p):
        column = matrices[j:, j]
        if j > 0:
            column -= np.einsum("ikm,km->im", matrices[j:, :j], matrices[j, :j])
        np.less_equal(column[0], min_pivots[j], out=is_singular[j])
        # An infinite pivot zeroes the column, so that a singular system stays finite.
        column *= 1 / np.sqrt(np.where(is_singular[j], np.inf, column[0]))
    if not is_singular.any():
        return np.full(is_singular.shape[1], -1)
    return np.where(is_singular.any(axis=0), is_singular.argmax(axis=0), -1)


def invert_batch(matrices: FloatArray) -> tuple[FloatArray, IntArray]:
    """Return the inverses (m, p, p) of `matrices` (p, p, m), and their singular columns as `factorise_batch` does."""
    p, _, m = matrices.shape
    augmented = np.concatenate([matrices, np.broadcast_to(np.eye(p)[:, :, None], (p, p, m))])
    singular_columns = factorise_batch(augmented, p)
    inverse_factors = np.ascontiguousarray(augmented[p:].transpose(2, 0, 1))
    return inverse_factors @ inverse_factors.transpose(0, 2, 1), singular_columns


def compute_quadratic_forms(matrices: FloatArray, x: FloatArray) -> FloatArray:
    """Return x'Mx (m,) for `matrices` (m, p, p) and vectors `x` (m, p)."""
    return np.einsum("mi,mi->m", np.einsum("mij,mj->mi", matrices, x), x)


def transform_coefficients(
    coefficients: FloatArray, covariance: FloatArray, transform: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return linear combinations (m, t) of coefficients, and their standard errors (m, t).

    Args:
        coefficients: (m, p).
        covariance: Their covariance matrices (m, p, p).
        transform: A row of weights per combination (t, p).
    """
    outer_products = (transform[:, :, None] * transform[:, None, :]).reshape(len(transform), -1)
    variances = covariance.reshape(len(coefficients), -1) @ outer_products.T
    return coefficients @ transform.T, np.sqrt(np.maximum(variances, 0.0))


@cache
def _build_packed_indices(q: int) -> IntArray:
    """Return the index (q, q) of each entry of a symmetric matrix in its packed upper triangle."""
    indices = np.zeros((q, q), dtype=np.intp)
    indices[np.triu_indices(q)] = np.arange(q * (q + 1) // 2)
    return np.maximum(indices, indices.T)
