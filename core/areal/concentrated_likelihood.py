"""The Gaussian likelihood of rho, with the coefficients and the variance concentrated out.

Each model is a generalised least squares (GLS) problem on the columns Z, which are the design matrix and then the
response. Their cross products are polynomials in rho, so the sums over all areas are computed once. Missing responses
are integrated out exactly, by a Schur complement on their block of the precision matrix.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..arrays import FloatArray
from ..numerics.sparse_ldl import SparseLdl

MIN_VARIANCE = 1e-300  # keeps the logarithm finite for an exact fit


@dataclass(frozen=True, eq=False)
class DataColumns:
    """The columns Z and E, or a linear transformation of both."""

    values: FloatArray  # Z (n, k + 1), with 0 for the missing responses
    indicators: sparse.spmatrix  # E (n, m), with a unit vector per missing response

    @classmethod
    def from_data(cls, design: FloatArray, y: FloatArray) -> DataColumns:
        """Join `design` (n, k) and `y` (n,), which is NaN where it is missing."""
        indicators = sparse.identity(len(y), format="csc")[:, np.flatnonzero(np.isnan(y))]
        return cls(np.column_stack([design, np.nan_to_num(y)]), indicators)

    def scale_rows(self, scales: FloatArray) -> DataColumns:
        """Return the columns with each row multiplied by its entry of `scales` (n, 1)."""
        return DataColumns(scales * self.values, sparse.diags(scales[:, 0]) @ self.indicators)

    def apply_matrix(self, matrix: sparse.csr_matrix) -> DataColumns:
        """Return `matrix` (n, n) times the columns."""
        return DataColumns(matrix @ self.values, matrix @ self.indicators)


@dataclass(frozen=True, eq=False)
class GlsSolution:
    """The GLS estimates at one value of rho."""

    coefficients: FloatArray  # (k,)
    unscaled_covariance: FloatArray  # (k, k)
    variance: float
    imputed_responses: FloatArray  # (m,) the conditional means of the missing responses
    partial_log_likelihood: float  # without the term in log|I - rho S|


class ConcentratedLikelihood:
    """The concentrated log-likelihood of a model whose cross products are polynomials in rho.

    Args:
        terms: For each power of rho, the pairs (left, right) whose products left' right sum to its coefficient.
        constant: The part of half the log determinant of the precision that does not depend on rho.
    """

    def __init__(self, terms: Sequence[Sequence[tuple[DataColumns, DataColumns]]], constant: float = 0.0) -> None:
        area_count, self.missing_count = terms[0][0][0].indicators.shape
        self._observed_count = area_count - self.missing_count
        self._constant = constant
        self._gram = [sum(left.values.T @ right.values for left, right in pairs) for pairs in terms]
        self._cross_products = [sum(left.indicators.T @ right.values for left, right in pairs) for pairs in terms]
        self._missing_block = [sum(left.indicators.T @ right.indicators for left, right in pairs) for pairs in terms]

    def factorise_missing_block(self, rho: float) -> SparseLdl:
        """Return a thread-local factorisation of the missing responses' block of the precision at `rho`."""
        return SparseLdl(_evaluate_polynomial(self._missing_block, rho), is_thread_local=True)

    def solve_gls(self, rho: float) -> GlsSolution:
        """Return the estimates that maximise the likelihood at `rho`."""
        gram = _evaluate_polynomial(self._gram, rho)
        cross_products = _evaluate_polynomial(self._cross_products, rho)
        imputation_matrix = cross_products
        constant = self._constant
        if self.missing_count:
            factor = self.factorise_missing_block(rho)
            imputation_matrix = factor.solve_system(cross_products)
            gram = gram - cross_products.T @ imputation_matrix
            constant -= factor.log_determinant / 2
        unscaled_covariance = np.linalg.inv(gram[:-1, :-1])
        coefficients = unscaled_covariance @ gram[:-1, -1]
        residual_sum_of_squares = float(gram[-1, -1] - gram[-1, :-1] @ coefficients)
        variance = max(residual_sum_of_squares / self._observed_count, MIN_VARIANCE)
        return GlsSolution(
            coefficients=coefficients,
            unscaled_covariance=unscaled_covariance,
            variance=variance,
            imputed_responses=imputation_matrix @ np.r_[coefficients, -1],
            partial_log_likelihood=float(constant - self._observed_count / 2 * (np.log(2 * np.pi * variance) + 1)),
        )


def _evaluate_polynomial(coefficients: list[Any], rho: float) -> Any:
    """Evaluate a polynomial with dense or sparse matrix `coefficients`, in ascending powers."""
    return sum((term * rho**power for power, term in enumerate(coefficients[1:], start=1)), coefficients[0])
