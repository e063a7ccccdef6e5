"""Patterns without the lasso penalty: the leading eigenvectors of Y'Y - smoothness * R.

They are found in the eigenbasis of the roughness matrix R by batched LOBPCG (Knyazev 2001). If that basis is
truncated, Davidson's (1975) method refines them under the full matrix.
"""

from __future__ import annotations

import numpy as np

from ..arrays import FloatArray
from ..cancellation import raise_if_cancelled
from ..progress import Progress
from .eofs import RANK_TOLERANCE, compute_eofs
from .roughness import RoughnessSpectrum, Smoother
from .training_sets import TrainingSets, transpose_matrices

MAX_DIRECT_DIMENSION = 100  # above this, iteration is faster than a dense eigendecomposition
MIN_DIMENSION_PER_BLOCK_VECTOR = 5  # LOBPCG's search space has three times the block size
GUARD_VECTOR_COUNT = 2  # extra vectors, in case the next eigenvalue is close to the last requested one
MAX_RELATIVE_PENALTY = 1e7  # a mode at this penalty is already excluded; a larger one would only lose precision
START_PERTURBATION = 0.01  # gives the starting block full rank if the data have a lower one
PRECONDITIONER_FLOOR_DIVISOR = 100
MAX_LOBPCG_ITERATIONS = 300
RAYLEIGH_RITZ_RIDGE = 1e-11
MAX_DAVIDSON_ITERATIONS = 40
DAVIDSON_RIDGE = 1e-13
DAVIDSON_TOLERANCE = 1e-8
DAVIDSON_ROUNDING_TOLERANCE = 1e-13  # relative to the largest eigenvalue


class PenalisedEigensolver:
    """The eigenproblem in modal coordinates, in which the penalty is diagonal.

    The coordinates are the modes of `spectrum`, followed by a basis of the part of `Y` that they do not span.

    Args:
        Y: Anomalies (n, p).
        spectrum: The sites' roughness spectrum.
    """

    def __init__(self, Y: FloatArray, spectrum: RoughnessSpectrum) -> None:
        self._modes = spectrum.modes
        self._residual_basis = np.empty((0, Y.shape[1]))
        self.modal_values = Y @ spectrum.modes.T  # (n, d)
        self.roughness = spectrum.roughness  # (d,)
        if not spectrum.is_complete:
            residuals = Y - self.modal_values @ spectrum.modes
            residual_eofs, eigenvalues = compute_eofs(residuals, len(Y))
            self._residual_basis = residual_eofs[eigenvalues > RANK_TOLERANCE * np.vdot(Y, Y)]
            self.modal_values = np.hstack([self.modal_values, residuals @ self._residual_basis.T])
            residual_roughness = np.full(len(self._residual_basis), spectrum.residual_roughness)
            self.roughness = np.concatenate([self.roughness, residual_roughness])
        self._eofs, self.eof_eigenvalues = compute_eofs(self.modal_values, len(Y))

    def transform_to_sites(self, modal_patterns: FloatArray) -> FloatArray:
        """Return `modal_patterns` (..., d) as values at the sites (..., p)."""
        rows = modal_patterns.reshape(-1, modal_patterns.shape[-1])
        mode_count = len(self._modes)
        patterns = rows[:, :mode_count] @ self._modes + rows[:, mode_count:] @ self._residual_basis
        return patterns.reshape(*modal_patterns.shape[:-1], -1)

    def compute_mode_penalties(self, smoothness: FloatArray) -> FloatArray:
        """Return the penalty's diagonal (batch, 1, d) for each `smoothness` (batch,)."""
        return np.minimum(smoothness[:, None, None] * self.roughness, MAX_RELATIVE_PENALTY * self.eof_eigenvalues[0])

    def get_eof_eigenvalue(self, k: int) -> float:
        """Return the `k`th largest eigenvalue of Y'Y, or the smallest positive one if the rank is lower."""
        return self.eof_eigenvalues[:k][-1]

    def solve(self, k: int, smoothness: FloatArray, training: TrainingSets, tolerance: float) -> FloatArray:
        """Return the leading eigenvectors (batch, k, d) in modal coordinates, by descending eigenvalue.

        Args:
            k: The number of eigenvectors.
            smoothness: Each problem's penalty (batch,).
            training: Each problem's times.
            tolerance: The maximum norm of a preconditioned residual.
        """
        penalties = self.compute_mode_penalties(smoothness)
        dimension = len(self.roughness)
        block_size = k + GUARD_VECTOR_COUNT
        if dimension <= max(MAX_DIRECT_DIMENSION, MIN_DIMENSION_PER_BLOCK_VECTOR * block_size):
            identity = np.broadcast_to(np.eye(dimension), (len(smoothness), dimension, dimension))
            matrices = training.multiply_gram(identity, self.modal_values) - penalties * identity
            return transpose_matrices(np.linalg.eigh(matrices)[1])[:, : -k - 1 : -1]
        start = np.eye(block_size, dimension) * START_PERTURBATION
        start[: len(self._eofs)] += self._eofs[:block_size]
        damped_start = start / (1 + penalties / self.get_eof_eigenvalue(k))
        # A very large penalty would leave the damped rows linearly dependent.
        basis = np.ascontiguousarray(transpose_matrices(np.linalg.qr(transpose_matrices(damped_start))[0]))
        return self._run_lobpcg(basis, k, penalties, training, tolerance)

    def _run_lobpcg(
        self, basis: FloatArray, k: int, penalties: FloatArray, training: TrainingSets, tolerance: float
    ) -> FloatArray:
        """Iterate from `basis` (batch, block, d), with the diagonal penalty as the preconditioner."""
        batch_size, block_size, dimension = basis.shape
        preconditioner_floor = self.get_eof_eigenvalue(k) / PRECONDITIONER_FLOOR_DIVISOR
        eigenvectors = np.empty((batch_size, k, dimension))
        active_indices = np.arange(batch_size)
        for iteration in range(MAX_LOBPCG_ITERATIONS):
            raise_if_cancelled()
            products = training.multiply_gram(basis, self.modal_values) - penalties * basis
            ritz_values, coefficients = _solve_rayleigh_ritz(basis, products, block_size)
            ritz_vectors = coefficients @ basis
            residuals = coefficients @ products - ritz_values * ritz_vectors
            residuals /= penalties + np.maximum(np.abs(ritz_values), preconditioner_floor)
            eigenvectors[active_indices] = ritz_vectors[:, :k]
            is_active = np.einsum("bkd,bkd->bk", residuals, residuals)[:, :k].max(axis=1) > tolerance**2
            if not is_active.any():
                break
            directions = residuals
            if iteration > 0:
                previous_steps = coefficients[:, :, block_size:] @ basis[:, block_size:]
                directions = np.concatenate([residuals, previous_steps], axis=1)
            directions -= directions @ transpose_matrices(ritz_vectors) @ ritz_vectors
            basis = np.concatenate([ritz_vectors, directions], axis=1)
            if not is_active.all():
                basis = basis[is_active]
                penalties = penalties[is_active]
                training = training[is_active]
                active_indices = active_indices[is_active]
        return eigenvectors


def refine_by_davidson(
    Y: FloatArray, start: FloatArray, k: int, smoother: Smoother, shift: float, progress: Progress
) -> FloatArray:
    """Return the leading eigenvectors (k, p) of Y'Y - smoothness * R, with the full roughness matrix R.

    R is never applied. Each basis vector is the smoother's image of a known vector, its preimage, and
    `shift` * preimage equals (`shift` I + smoothness * R) times the basis vector.

    Args:
        Y: Anomalies (n, p).
        start: At least `k` approximate eigenvectors, as rows.
        k: The number of eigenvectors.
        smoother: The inverse of I + smoothness * R / `shift`, which is also the preconditioner.
        shift: A positive estimate of the magnitude of the `k`th eigenvalue.
        progress: Progress callback.
    """
    block_size = len(start)
    basis = np.empty((0, Y.shape[1]))
    preimages = np.empty_like(basis)
    directions = start
    for iteration in range(MAX_DAVIDSON_ITERATIONS):
        progress(1 - 0.8**iteration)
        raise_if_cancelled()
        # Orthogonalise twice, and before smoothing, or rounding error would accumulate in the preimages.
        for _ in range(2):
            directions = np.linalg.qr((directions - directions @ basis.T @ preimages).T)[0].T
        smoothed = smoother(directions[None]).reshape(directions.shape)
        whitening = np.linalg.inv(np.linalg.cholesky(smoothed @ directions.T + DAVIDSON_RIDGE * np.eye(len(smoothed))))
        basis = np.vstack([basis, whitening @ smoothed])
        preimages = np.vstack([preimages, whitening @ directions])

        orthonormaliser = np.linalg.inv(np.linalg.qr(basis.T, mode="r").T)
        scores = orthonormaliser @ (basis @ Y.T)
        projected_penalty = shift * orthonormaliser @ (preimages @ basis.T) @ orthonormaliser.T
        eigenvalues, eigenvectors = np.linalg.eigh(scores @ scores.T - projected_penalty)
        ritz_values = eigenvalues[::-1][:block_size]
        coefficients = eigenvectors.T[::-1][:block_size] @ orthonormaliser
        ritz_vectors = coefficients @ basis

        residuals = ritz_vectors @ Y.T @ Y - shift * coefficients @ preimages - ritz_values[:, None] * ritz_vectors
        tolerances = DAVIDSON_TOLERANCE * (np.abs(ritz_values) + shift) + DAVIDSON_ROUNDING_TOLERANCE * ritz_values[0]
        is_active = np.linalg.norm(residuals, axis=1) > tolerances
        if not is_active[:k].any():
            break
        directions = residuals[is_active]
    return ritz_vectors[:k]


def _solve_rayleigh_ritz(basis: FloatArray, products: FloatArray, count: int) -> tuple[FloatArray, FloatArray]:
    """Return the largest Ritz values (batch, count, 1), and their vectors' coefficients in the rows of `basis`."""
    basis_size = basis.shape[1]
    gram = basis @ transpose_matrices(basis)
    row_norms = np.sqrt(np.einsum("bii->bi", gram))[:, :, None] + 1e-150
    column_norms = transpose_matrices(row_norms)
    # The ridge guards against dependent search directions. The first rows, the current Ritz vectors, need none.
    ridge = np.diag(np.where(np.arange(basis_size) < count, 0.0, RAYLEIGH_RITZ_RIDGE))
    whitening = np.linalg.inv(np.linalg.cholesky(gram / row_norms / column_norms + ridge))
    projected = basis @ transpose_matrices(products) / row_norms / column_norms
    projected -= ridge * np.abs(projected[:, :count, :count]).max(axis=(1, 2), keepdims=True) * 2
    eigenvalues, eigenvectors = np.linalg.eigh(whitening @ projected @ transpose_matrices(whitening))
    largest = slice(None, -count - 1, -1)
    return eigenvalues[:, largest, None], transpose_matrices(eigenvectors)[:, largest] @ whitening / column_norms
