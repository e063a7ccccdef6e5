"""Backfitting (Buja, Hastie and Tibshirani 1989) of multiscale GWR, with Anderson acceleration (Anderson 1965).

Term j's coefficients are a local regression through the origin, b_j = W_j (x_j r_j) / W_j x_j^2, where W_j holds its
kernel weights and r_j = y - sum of x_k b_k over k != j are its partial residuals. A sweep updates each term in turn
(Gauss-Seidel).
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import FloatArray
from ...progress import Progress, ignore_progress, scale_progress
from .smoothers import KernelSmoother, RealArray

ANDERSON_HISTORY_SIZE = 12
BINNED_TOLERANCE = 1e-4  # relative change per sweep; far below the error of binning
CORRECTION_TOLERANCE = 1e-7  # a correction is accurate to about 1 %, so the remaining relative error is about 1e-9
MAX_CORRECTION_COUNT = 20
MIN_SUM_OF_SQUARES = 1e-8  # a smaller weighted sum of x^2 does not identify a coefficient
MIN_DIVISOR = 1e-20  # its reciprocal is finite in single precision


@dataclass(frozen=True, eq=False)
class SmoothTerm:
    """One column of the design matrix, with its smoother."""

    x: RealArray  # (n, 1)
    smoother: KernelSmoother
    inverse_sum_of_squares: RealArray  # (n, 1) 1 / W x^2

    @classmethod
    def from_column(cls, x: FloatArray, smoother: KernelSmoother) -> SmoothTerm:
        """Return the term of the column `x` (n,), in the precision of `smoother`."""
        column: RealArray = x[:, None].astype(smoother.dtype)
        return cls(column, smoother, 1 / np.maximum(smoother.compute_sums(column**2), MIN_DIVISOR))

    def compute_coefficients(self, partial_residuals: RealArray) -> RealArray:
        """Return the local coefficients (n, r) for each column of `partial_residuals` (n, r)."""
        sums = self.smoother.compute_sums(self.x * partial_residuals)
        return np.multiply(sums, self.inverse_sum_of_squares, out=sums)

    def compute_fitted_values(self, partial_residuals: RealArray) -> RealArray:
        """Return T `partial_residuals` (n, r), where T is this term's hat matrix."""
        coefficients = self.compute_coefficients(partial_residuals)
        return np.multiply(coefficients, self.x, out=coefficients)

    def build_residual_matrix(self) -> FloatArray:
        """Return I - T (n, n), where T is this term's hat matrix."""
        matrix = self.smoother.build_weight_matrix()
        matrix *= -self.x.T
        matrix *= self.x * self.inverse_sum_of_squares
        matrix[np.diag_indices(len(matrix))] += 1
        return matrix


def compute_partial_residuals(X: RealArray, responses: RealArray, coefficients: RealArray) -> RealArray:
    """Return the partial residuals (p, n, r) from `X` (n, p), `responses` (n, r) and `coefficients` (p, n, r)."""
    contributions = X.T[:, :, None].astype(coefficients.dtype) * coefficients
    contributions += responses - contributions.sum(axis=0)
    return contributions


def backfit_terms(
    terms: Sequence[SmoothTerm],
    responses: RealArray,
    initial_coefficients: RealArray,
    *,
    offset: RealArray | None = None,
    tolerance: float = BINNED_TOLERANCE,
    max_sweeps: int,
    progress: Progress = ignore_progress,
) -> tuple[RealArray, bool]:
    """Solve the backfitting equations in single precision.

    Args:
        terms: The p terms.
        responses: Columns (n, r) that are fitted independently.
        initial_coefficients: Starting values (p, n, r).
        offset: Added (p, n, r) to the result of each local regression.
        tolerance: Relative change per sweep at which the iteration has converged.
        max_sweeps: Iteration limit.
        progress: Receives the completed fraction.

    Returns:
        The coefficients (p, n, r), and whether they converged.
    """

    def run_sweep(previous: RealArray) -> RealArray:
        updated = np.empty_like(previous)
        residuals = responses.astype(previous.dtype)
        for term, coefficients in zip(terms, previous, strict=True):
            residuals -= term.x * coefficients
        for j, term in enumerate(terms):
            residuals += term.x * previous[j]
            updated[j] = term.compute_coefficients(residuals)
            if offset is not None:
                updated[j] += offset[j]
            residuals -= term.x * updated[j]
        return updated

    return _solve_anderson(run_sweep, initial_coefficients.astype(np.float32), tolerance, max_sweeps, progress)


def backfit_with_defect_correction(
    binned_terms: Sequence[SmoothTerm],
    exact_smoothers: Sequence[KernelSmoother],
    X: FloatArray,
    y: FloatArray,
    *,
    max_sweeps: int,
    progress: Progress,
) -> tuple[FloatArray, bool]:
    """Solve the exact backfitting equations by defect correction (iterative refinement).

    Args:
        binned_terms: Fast approximations, which solve for each correction.
        exact_smoothers: One per term. They are slow, so they only evaluate the defect of the equations.
        X: Design matrix (n, p).
        y: Response (n,).
        max_sweeps: Limit on the sweeps of each solve.
        progress: Receives the completed fraction.

    Returns:
        The coefficients (p, n, 1), and whether they converged.
    """
    p = len(binned_terms)
    response = y[:, None]
    zeros = np.zeros((p, len(y), 1))
    initial_coefficients, converged = backfit_terms(
        binned_terms, response, zeros, max_sweeps=max_sweeps, progress=scale_progress(progress, 0.0, 0.05)
    )
    if not converged:
        return initial_coefficients.astype(float), False
    correction_count = 0

    def apply_correction(coefficients: RealArray) -> RealArray:
        nonlocal correction_count
        remaining_fraction = 0.95 * 0.7**correction_count
        stage = scale_progress(progress, 1 - remaining_fraction, 1 - 0.7 * remaining_fraction)
        correction_count += 1
        defects = -coefficients
        partial_residuals = compute_partial_residuals(X, response, coefficients)[:, :, 0]
        for j, x in enumerate(X.T):
            table = np.column_stack([x * partial_residuals[j], x**2])
            sums = exact_smoothers[j].compute_sums_uncached(table, scale_progress(stage, j / p, (j + 1) / p))
            cross_products, sum_of_squares = sums.T
            defects[j, :, 0] += cross_products / sum_of_squares
        correction, _ = backfit_terms(binned_terms, zeros[0], zeros, offset=defects, max_sweeps=max_sweeps)
        return coefficients + correction

    max_iterations = min(max_sweeps, MAX_CORRECTION_COUNT)
    return _solve_anderson(apply_correction, initial_coefficients.astype(float), CORRECTION_TOLERANCE, max_iterations)


def _solve_anderson(
    function: Callable[[RealArray], RealArray],
    state: RealArray,
    tolerance: float,
    max_iterations: int,
    progress: Progress = ignore_progress,
) -> tuple[RealArray, bool]:
    """Return a fixed point of `function`, starting from `state`, and whether the iteration converged.

    Each iterate is the affine combination of recent results that minimises the norm of their combined residuals.
    Unaccelerated backfitting takes hundreds of sweeps when terms are correlated.
    """
    result_history, residual_history = np.empty((2, ANDERSON_HISTORY_SIZE, state.size), state.dtype)
    gram_matrix = np.zeros((ANDERSON_HISTORY_SIZE, ANDERSON_HISTORY_SIZE))
    result = state
    reference_squared_norm = 0.0
    for iteration in range(max_iterations):
        progress(1 - 0.9**iteration)
        index = iteration % ANDERSON_HISTORY_SIZE
        history_size = min(iteration + 1, ANDERSON_HISTORY_SIZE)
        result = function(state)
        result_history[index] = result.ravel()
        np.subtract(result_history[index], state.ravel(), out=residual_history[index])
        inner_products = residual_history[:history_size] @ residual_history[index]
        gram_matrix[index, :history_size] = inner_products
        gram_matrix[:history_size, index] = inner_products
        # Relative to the first result: a norm that grows with a divergent iterate would signal false convergence.
        if not reference_squared_norm:
            reference_squared_norm = float(result_history[index] @ result_history[index])
        if gram_matrix[index, index] <= tolerance**2 * reference_squared_norm:
            return result, True
        ridge = 100 * np.finfo(state.dtype).eps * np.diag(np.diag(gram_matrix)[:history_size])
        weights = np.linalg.solve(gram_matrix[:history_size, :history_size] + ridge, np.ones(history_size))
        state = ((weights / weights.sum()).astype(state.dtype) @ result_history[:history_size]).reshape(state.shape)
    return result, False
