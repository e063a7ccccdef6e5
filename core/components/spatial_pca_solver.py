"""Regularized spatial PCA at given penalties, on all times or on each cross-validation fold.

Without the lasso penalty it is an eigenproblem. With it, ADMM starts from that solution (Wang and Huang 2017).
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import FloatArray, IntArray
from ..progress import Progress, ignore_progress, scale_progress
from ..threads import parallel_map
from .admm import AdmmResult, AdmmSolver, rotate_to_min_l1_norm
from .penalised_eigensolver import GUARD_VECTOR_COUNT, PenalisedEigensolver, refine_by_davidson
from .sites import Sites
from .thin_plate import MAX_EXACT_SITE_COUNT
from .training_sets import TrainingSets, transpose_matrices


@dataclass(frozen=True)
class StoppingRule:
    """ADMM stops at a step shorter than `tolerance`, or after `max_iterations`."""

    tolerance: float
    max_iterations: int


CV_EIGENSOLVER_TOLERANCE = 1e-4
FINAL_EIGENSOLVER_TOLERANCE = 1e-10
EIGENSOLVER_BATCH_SIZE = 8_000  # penalties times patterns times modes in one task

CV_STOPPING_RULE = StoppingRule(tolerance=1e-3, max_iterations=30)
# After single-precision iterations on a reduced spectrum, these run in double precision.
EXACT_REFINEMENT_RULE = StoppingRule(tolerance=1e-4, max_iterations=80)
REDUCED_REFINEMENT_RULE = StoppingRule(tolerance=1e-4, max_iterations=40)
CONVERGED_STEP_NORM = 2e-3  # a longer last step could be visible on a map
OSCILLATION_STEP_NORM = CONVERGED_STEP_NORM / 10
DAMPING_FACTORS = (2, 6, 20, 100)
# A stable run's last step is shorter than this over its iteration limit, which counts up to the maximum below.
STABLE_PATH_LENGTH = 5
MAX_STABILITY_ITERATIONS = 500
EIGENVALUE_FLOOR = 1e-9  # relative to the largest; keeps rho positive if a fold has no variance along a pattern


class SpatialPcaSolver:
    """Fits k patterns to one field. Cross-validation scores are sums of squares over all folds' held-out times.

    Args:
        Y: Anomalies (n, sites).
        sites: Their sites.
        fold_indices: Each time's fold (n,).
        design: The terms (n, d) of the climatology, which each fold fits to its own training times.
    """

    def __init__(self, Y: FloatArray, sites: Sites, fold_indices: IntArray, design: FloatArray) -> None:
        self.Y = Y
        self.sites = sites
        self.fold_indices = fold_indices
        self.spectrum = sites.get_spectrum()
        self.eigensolver = PenalisedEigensolver(Y, self.spectrum)
        self.folds = TrainingSets.from_masks(fold_indices != np.unique(fold_indices)[:, None], design)
        self._all_times = TrainingSets.from_masks(np.ones((1, len(Y)), dtype=bool), design[:, :0])
        self._fold_starts: dict[tuple[int, float], list[FloatArray]] = {}

    @cached_property
    def held_out_sum_of_squares(self) -> float:
        values = self.eigensolver.modal_values
        total = 0.0
        for is_training, fit_weights in zip(self.folds.masks, self.folds.fit_weights, strict=True):
            climatology = self.folds.design[~is_training] @ (fit_weights.T @ values)
            total += np.sum((values[~is_training] - climatology) ** 2)
        return total

    def cross_validate_smoothness(
        self, k: int, smoothness: FloatArray, progress: Progress
    ) -> tuple[FloatArray, FloatArray]:
        """Return the sum of squares that each pattern explains, without the lasso penalty.

        Args:
            k: The number of patterns.
            smoothness: The penalties (m,) to evaluate.
            progress: Progress callback.

        Returns:
            The sums (m, k) over the held-out times, and those over the training times, scaled to as many times.
        """
        fold_count = len(self.folds)

        def evaluate_batch(penalties: FloatArray) -> FloatArray:
            training = self.folds[np.tile(np.arange(fold_count), len(penalties))]
            patterns = self.eigensolver.solve(k, np.repeat(penalties, fold_count), training, CV_EIGENSOLVER_TOLERANCE)
            squared_scores = training.compute_scores(patterns, self.eigensolver.modal_values) ** 2
            is_training = training.masks[:, :, None]
            held_out_counts = (~is_training).sum(axis=1, keepdims=True)
            training_weights = is_training * held_out_counts / is_training.sum(axis=1, keepdims=True)
            sums = squared_scores @ np.concatenate([~is_training, training_weights], axis=2)
            return sums.reshape(-1, fold_count, k, 2).sum(axis=1)

        batch_count = 1 + len(smoothness) * k * len(self.spectrum.modes) // EIGENSOLVER_BATCH_SIZE
        batches = np.array_split(smoothness, min(len(smoothness), batch_count))
        sums = np.concatenate(parallel_map(evaluate_batch, batches, progress))
        return sums[..., 0], sums[..., 1]

    def cross_validate_sparseness(
        self, k: int, smoothness: float, sparseness: FloatArray, progress: Progress
    ) -> FloatArray:
        """Return the held-out sum of squares (m,) that all patterns together explain.

        Args:
            k: The number of patterns.
            smoothness: The roughness penalty.
            sparseness: The lasso penalties (m,) to evaluate.
            progress: Progress callback.
        """
        if (k, smoothness) not in self._fold_starts:
            penalties = np.full(len(self.folds), smoothness)
            modal_patterns = self.eigensolver.solve(k, penalties, self.folds, CV_EIGENSOLVER_TOLERANCE)
            self._fold_starts[k, smoothness] = parallel_map(
                lambda patterns: rotate_to_min_l1_norm(patterns, self.sites.sqrt_weights),
                list(self.eigensolver.transform_to_sites(modal_patterns)),
                scale_progress(progress, 0, 0.1),
            )
        start: FloatArray = np.array(self._fold_starts[k, smoothness], dtype=np.float32)

        def evaluate_penalty(penalty: float) -> float:
            result = self._run_admm(self.folds, start, 0.0, smoothness, penalty, CV_STOPPING_RULE)
            patterns = result.orthonormal_patterns
            patterns /= np.linalg.norm(patterns, axis=2, keepdims=True)
            return float(np.sum(self.folds.compute_scores(patterns, self.Y) ** 2 * ~self.folds.masks[:, None]))

        return np.array(parallel_map(evaluate_penalty, sparseness.tolist(), scale_progress(progress, 0.1, 1)))

    def fit_smooth_patterns(self, k: int, smoothness: float) -> FloatArray:
        """Return `k` patterns (k, sites) of all times, with the penalty `smoothness` on the spectrum's modes only."""
        return self.eigensolver.transform_to_sites(self._fit_modal_patterns(k, smoothness))[0]

    def fit_patterns(
        self, k: int, smoothness: float, sparseness: float, *, exact: bool, progress: Progress
    ) -> tuple[FloatArray, bool]:
        """Return the patterns (k, sites) of all times, and whether they converged.

        Args:
            k: The number of patterns.
            smoothness: The roughness penalty.
            sparseness: The lasso penalty.
            exact: Refine the solution under the full roughness matrix, up to `MAX_EXACT_SITE_COUNT` sites.
            progress: Progress callback.
        """
        use_full_matrix = (
            exact and smoothness > 0 and not self.spectrum.is_complete and len(self.sites) <= MAX_EXACT_SITE_COUNT
        )
        if sparseness:
            result = self._fit_sparse_patterns(k, smoothness, sparseness, use_full_matrix, progress)
            return result.compute_sparse_patterns(), result.step_norm < CONVERGED_STEP_NORM
        if not use_full_matrix:
            return self.fit_smooth_patterns(k, smoothness), True
        block_size = k + GUARD_VECTOR_COUNT
        start = self.fit_smooth_patterns(block_size, smoothness)
        shift = float(np.sum((start[k - 1] @ self.Y.T) ** 2)) + smoothness * self.spectrum.roughness[block_size]
        smoother = self.sites.make_exact_smoother(smoothness / shift, scale_progress(progress, 0, 0.8))
        return refine_by_davidson(self.Y, start, k, smoother, shift, scale_progress(progress, 0.8, 1)), True

    @cached_property
    def _Y_float32(self) -> FloatArray:
        return self.Y.astype(np.float32)

    def _fit_modal_patterns(self, k: int, smoothness: float) -> FloatArray:
        """Return the smooth patterns (1, k, d) of all times, in modal coordinates."""
        return self.eigensolver.solve(k, np.array([smoothness]), self._all_times, FINAL_EIGENSOLVER_TOLERANCE)

    def _fit_sparse_patterns(
        self, k: int, smoothness: float, sparseness: float, use_full_matrix: bool, progress: Progress
    ) -> AdmmResult:
        """Run ADMM on all times, and continue in double precision if the spectrum is reduced or it oscillates."""
        is_complete = self.spectrum.is_complete
        rule = _choose_stopping_rule(len(self.sites), is_complete)
        start, dual_variables = self._compute_warm_start(k, smoothness)
        start = start.astype(float if is_complete else np.float32)
        result = self._run_admm(
            self._all_times, start, dual_variables, smoothness, sparseness, rule, scale_progress(progress, 0, 0.3)
        )
        is_oscillating = result.step_norm > OSCILLATION_STEP_NORM
        if is_complete and not is_oscillating:
            return result

        damping = result.solver.damping
        if is_oscillating:
            damping *= 2  # shorter steps end the limit cycles that overlapping patterns can enter
        if not is_complete:
            rule = EXACT_REFINEMENT_RULE if use_full_matrix else REDUCED_REFINEMENT_RULE
        start = result.orthonormal_patterns
        solver = self._build_admm_solver(
            self._all_times,
            start,
            smoothness,
            sparseness,
            damping=damping,
            use_full_matrix=use_full_matrix,
            progress=scale_progress(progress, 0.3, 0.6),
        )
        return solver.solve(
            start,
            result.compute_dual_variables(),
            tolerance=rule.tolerance,
            max_iterations=rule.max_iterations,
            progress=scale_progress(progress, 0.6, 1),
        )

    def _compute_warm_start(self, k: int, smoothness: float) -> tuple[FloatArray, FloatArray]:
        """Return the smooth patterns' sparsest rotation (1, k, sites), and dual variables that make it stationary.

        From zero, the dual variables would need about as many iterations as the ratio of the extreme eigenvalues.
        """
        modal_patterns = self._fit_modal_patterns(k, smoothness)
        modal_gradients = modal_patterns * self.eigensolver.compute_mode_penalties(np.array([smoothness]))
        patterns, gradients = self.eigensolver.transform_to_sites(np.concatenate([modal_patterns, modal_gradients]))
        start = rotate_to_min_l1_norm(patterns, self.sites.sqrt_weights)[None]
        return start, np.stack([-2 * start @ patterns.T @ gradients, np.zeros_like(start)])

    def _run_admm(
        self,
        training: TrainingSets,
        start: FloatArray,
        dual_variables: FloatArray | float,
        smoothness: float,
        sparseness: float,
        rule: StoppingRule,
        progress: Progress = ignore_progress,
    ) -> AdmmResult:
        """Run ADMM, and restart it with a larger rho while it is unstable."""
        max_stable_step_norm = STABLE_PATH_LENGTH / min(rule.max_iterations, MAX_STABILITY_ITERATIONS)
        for damping in DAMPING_FACTORS:
            solver = self._build_admm_solver(training, start, smoothness, sparseness, damping=damping)
            result = solver.solve(
                start, dual_variables, tolerance=rule.tolerance, max_iterations=rule.max_iterations, progress=progress
            )
            if result.step_norm < max_stable_step_norm:
                break
        return result

    def _build_admm_solver(
        self,
        training: TrainingSets,
        start: FloatArray,
        smoothness: float,
        sparseness: float,
        *,
        damping: float,
        use_full_matrix: bool = False,
        progress: Progress = ignore_progress,
    ) -> AdmmSolver:
        """Return a solver in the precision of `start`, with rho at `damping` times its estimated minimum."""
        is_single_precision = start.dtype == np.float32
        Y = self._Y_float32 if is_single_precision else self.Y
        rho = damping * self._estimate_min_rho(Y, training, start, smoothness, sparseness)
        if use_full_matrix:
            smoother = self.sites.make_exact_smoother(smoothness / rho.item(), progress)
        else:
            smoother = self.spectrum.make_smoother(smoothness / rho, approximate=is_single_precision)
        rho = rho[:, None, None]
        return AdmmSolver(
            Y=Y,
            training=training,
            smoother=smoother,
            rho=rho.astype(Y.dtype),
            thresholds=(sparseness * self.sites.sqrt_weights / rho).astype(Y.dtype),
            damping=damping,
        )

    def _estimate_min_rho(
        self, Y: FloatArray, training: TrainingSets, start: FloatArray, smoothness: float, sparseness: float
    ) -> FloatArray:
        """Return the minimum rho (batch,) at which ADMM can be stable near `start`."""
        scores = training.compute_scores(start, Y).astype(float) * training.masks[:, None]
        eigenvalues = np.linalg.eigvalsh(scores @ transpose_matrices(scores))
        eigenvalues += EIGENVALUE_FLOOR * self.eigensolver.eof_eigenvalues[0]
        # Rho must exceed what the penalties subtract from a pattern's eigenvalue.
        roughness_penalty = smoothness * self.spectrum.roughness[start.shape[1] - 1]
        l1_norms = (np.abs(start) @ self.sites.sqrt_weights).max(axis=1)
        penalty_bound = 2 * eigenvalues[:, 0] + 8 * roughness_penalty + 4 * sparseness * l1_norms
        # It must also exceed the data term's gradient outside the patterns' span, which strong smoothing makes large.
        gradients = (scores.astype(Y.dtype).reshape(-1, len(Y)) @ Y).reshape(start.shape)
        squared_residuals = np.einsum("bkp,bkp->b", gradients, gradients) - np.sum(eigenvalues**2, axis=1)
        return np.maximum(penalty_bound, squared_residuals / eigenvalues[:, -1])


def _choose_stopping_rule(site_count: int, is_complete: bool) -> StoppingRule:
    """Bound the final fit's time: an iteration's cost is quadratic in the sites if `is_complete`, else linear."""
    if is_complete:
        return StoppingRule(tolerance=1e-11, max_iterations=int(np.clip(4e8 / site_count**2, 400, 3_000)))
    return StoppingRule(tolerance=1e-4, max_iterations=int(np.clip(4e6 / site_count, 100, 300)))
