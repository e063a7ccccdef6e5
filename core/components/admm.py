"""Patterns with the lasso penalty, by the alternating direction method of multipliers (ADMM; Boyd et al. 2011).

As in Wang and Huang (2017), the patterns are split into a smooth, an orthonormal and a sparse copy. Here the data
term is linearised in the orthonormal copy's update, which makes that a step of the power method. The penalty parameter
rho then scales with the weakest pattern instead of ten times the strongest, and all folds share one smoother.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ..arrays import FloatArray
from ..cancellation import raise_if_cancelled
from ..progress import Progress
from .roughness import Smoother
from .training_sets import TrainingSets, transpose_matrices

CHECK_INTERVAL = 5  # iterations between convergence checks
MAX_EXTRAPOLATED_STEP_NORM = 1e-4  # below this the support is stable, and the iteration is nearly linear
EXTRAPOLATION_STATE_COUNT = 8
EXTRAPOLATION_RIDGE = 1e-12
POLAR_EIGENVALUE_FLOOR = 1e-15
MAX_ORTHOGONALISATION_ITERATIONS = 200
ORTHOGONALITY_TOLERANCE = 1e-12
MAX_ROTATION_SWEEPS = 8
ROTATION_TOLERANCE = 1e-3  # of the relative decrease of the L1 norm in a sweep


@dataclass(frozen=True, eq=False)
class AdmmSolver:
    """A batch of problems.

    A state (3, batch, k, p) holds the orthonormal copy, and then the smooth copy plus the scaled dual variable of each
    constraint: orthonormality and sparsity.
    """

    Y: FloatArray  # (n, p)
    training: TrainingSets
    smoother: Smoother
    rho: FloatArray  # (batch, 1, 1) the augmented Lagrangian's penalty parameter
    thresholds: FloatArray  # (batch, 1, p) of soft thresholding
    damping: float  # rho over the minimum that can be stable

    def solve(
        self,
        start: FloatArray,
        dual_variables: FloatArray | float,
        *,
        tolerance: float,
        max_iterations: int,
        progress: Progress,
    ) -> AdmmResult:
        """Iterate until convergence or `max_iterations`.

        Args:
            start: Initial patterns (batch, k, p), whose dtype the iteration uses.
            dual_variables: Initial unscaled dual variables (2, batch, k, p), or 0.
            tolerance: The norm of a step at which all problems have converged.
            max_iterations: The iteration limit.
            progress: Progress callback.
        """
        state = np.stack([start] * 3)
        state[1:] += dual_variables / self.rho
        step_norm = 1.0
        history: list[FloatArray] = []
        for iteration in range(1, max_iterations + 1):
            raise_if_cancelled()
            previous_state = state
            state = self._update_state(state)
            if iteration % CHECK_INTERVAL != 0:
                continue
            progress(iteration / max_iterations)
            step_norm = float(np.sqrt(np.sum((state - previous_state) ** 2, axis=(0, 2, 3)).max()))
            if step_norm < tolerance:
                break
            history = [*history, state] if step_norm < MAX_EXTRAPOLATED_STEP_NORM else []
            can_recover = iteration + CHECK_INTERVAL * EXTRAPOLATION_STATE_COUNT <= max_iterations
            if len(history) == EXTRAPOLATION_STATE_COUNT and can_recover:
                state = _extrapolate_states(np.array(history))
                history = []
        return AdmmResult(solver=self, state=state, step_norm=step_norm)

    def _update_state(self, state: FloatArray) -> FloatArray:
        """Return the state after one iteration."""
        patterns, orthonormal_input, sparse_input = state
        new_state = np.empty_like(state)
        new_patterns, orthonormal_dual, sparse_dual = new_state
        gradient_step = self.training.multiply_gram(patterns, self.Y) * (2 / self.rho)
        new_patterns[:] = _compute_polar_factor(gradient_step + orthonormal_input)
        np.subtract(orthonormal_input, new_patterns, out=orthonormal_dual)
        # Soft thresholding leaves the clipped value as its residual.
        np.minimum(np.maximum(sparse_input, -self.thresholds), self.thresholds, out=sparse_dual)
        new_state[1:] += self.smoother((new_patterns - orthonormal_dual + sparse_input) / 2 - sparse_dual)
        return new_state


@dataclass(frozen=True, eq=False)
class AdmmResult:
    """The last state of `solver`, and the norm of its last checked step."""

    solver: AdmmSolver
    state: FloatArray  # (3, batch, k, p)
    step_norm: float

    @property
    def orthonormal_patterns(self) -> FloatArray:
        """The orthonormal copy (batch, k, p), in double precision."""
        return self.state[0].astype(float)

    def compute_dual_variables(self) -> FloatArray:
        """Return the unscaled dual variables (2, batch, k, p), which can start a solver with any rho."""
        patterns, orthonormal_input, sparse_input = self.state
        thresholds = self.solver.thresholds
        return np.stack([orthonormal_input - patterns, sparse_input.clip(-thresholds, thresholds)]) * self.solver.rho

    def compute_sparse_patterns(self) -> FloatArray:
        """Return the first problem's orthonormal patterns (k, p), with the exact zeros of the sparse copy."""
        orthonormal_patterns, _, sparse_input = self.state[:, 0]
        support = np.abs(sparse_input) >= self.solver.thresholds[0]
        support |= ~support.any(axis=1, keepdims=True)
        patterns = orthonormal_patterns * support
        # Restore the orthogonality that the zeros cost, within the support.
        for _ in range(MAX_ORTHOGONALISATION_ITERATIONS):
            raise_if_cancelled()
            patterns /= np.linalg.norm(patterns, axis=1, keepdims=True)
            inner_products = patterns @ patterns.T - np.eye(len(patterns))
            if np.abs(inner_products).max() < ORTHOGONALITY_TOLERANCE:
                break
            shared_norms = support @ (patterns**2).T
            patterns -= support * (inner_products / (2 * (shared_norms + shared_norms.T) + 1e-300) @ patterns)
        return patterns


def rotate_to_min_l1_norm(patterns: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the rotation of `patterns` (k, p) that locally minimises their L1 norm with site `weights` (p,).

    This is the solution in the limit of a weak lasso penalty. It is found by sweeps of Jacobi rotations.
    """
    patterns = patterns.copy()
    for _ in range(MAX_ROTATION_SWEEPS):
        relative_decrease = 0.0
        for i, j in combinations(range(len(patterns)), 2):
            raise_if_cancelled()
            pair = patterns[i] + 1j * patterns[j]
            # The norm is concave between the angles that make an entry zero, so one of those is optimal.
            angles = np.angle(pair) % (np.pi / 2)
            order = np.argsort(angles)
            angles = angles[order]
            partial_sums = np.cumsum((weights * np.abs(pair))[order] * np.exp(1j * angles))
            total = partial_sums[-1]
            norms = (((total - partial_sums) * (1 - 1j) + partial_sums * (1 + 1j)) * np.exp(-1j * angles)).real
            relative_decrease += 1 - norms.min() / (total.real + total.imag)
            pair *= np.exp(-1j * angles[norms.argmin()])
            patterns[i] = pair.real
            patterns[j] = pair.imag
        if relative_decrease < ROTATION_TOLERANCE:
            break
    return patterns


def _extrapolate_states(states: FloatArray) -> FloatArray:
    """Estimate the limit of linearly converging `states` by reduced rank extrapolation."""
    steps = np.diff(states.reshape(len(states), -1), axis=0)
    gram = steps @ steps.T
    if (np.diff(gram.diagonal()) > 0).any():  # the iteration may be leaving a saddle point, which would be the limit
        return states[-1]
    weights = np.linalg.solve(gram + EXTRAPOLATION_RIDGE * np.trace(gram) * np.eye(len(gram)), np.ones(len(gram)))
    return np.tensordot(weights / weights.sum(), states[1:], 1)


def _compute_polar_factor(patterns: FloatArray) -> FloatArray:
    """Return the matrices with orthonormal rows that are nearest to `patterns` (batch, k, p)."""
    patterns_float64 = patterns.astype(float, copy=False)
    eigenvalues, eigenvectors = np.linalg.eigh(patterns_float64 @ transpose_matrices(patterns_float64))
    singular_values = np.sqrt(np.maximum(eigenvalues, POLAR_EIGENVALUE_FLOOR * eigenvalues[:, -1:]))
    inverse_sqrt = eigenvectors / singular_values[:, None] @ transpose_matrices(eigenvectors)
    return inverse_sqrt.astype(patterns.dtype) @ patterns
