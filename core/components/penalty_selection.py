"""Selecting the penalties and the number of patterns by cross-validation over times, on logarithmic grids."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import FloatArray
from ..progress import Progress, scale_progress
from .serial_correlation import compute_column_basis, estimate_autocorrelation, whiten_series
from .spatial_pca_solver import SpatialPcaSolver

STEPS_PER_DECADE = 8
ZERO_PENALTY_INDEX = -np.inf
ERROR_TIE_TOLERANCE = 1e-9
COUNT_TIE_TOLERANCE = 1e-3
MIN_AUTOCORRELATION = 0.1  # less is not worth a second search
NOISE_STANDARD_ERRORS = 4  # a pattern's held-out variance must exceed the noise variance by this many
# A penalty this far below or above the data's eigenvalues smooths nothing or everything.
MIN_RELATIVE_SMOOTHNESS = 1e-3
MAX_RELATIVE_SMOOTHNESS = 1e3
# Relative to a pattern's sum of squares over its L1 norm: about a hundredth to ten times, ends included.
MIN_RELATIVE_SPARSENESS = 0.009
MAX_RELATIVE_SPARSENESS = 11
MIN_SPARSENESS_GAIN = 0.05  # of one time's explained or unexplained sum of squares, whichever is less


@dataclass(frozen=True, eq=False)
class PenaltyCurve:
    """The held-out sum of squared errors, averaged over folds, at ascending penalties from zero."""

    penalties: FloatArray
    errors: FloatArray

    @property
    def best_penalty(self) -> float:
        """The penalty with the minimum error; among ties, the smallest."""
        is_minimal = self.errors <= self.errors.min() + ERROR_TIE_TOLERANCE * self.errors.max()
        return float(self.penalties[np.argmax(is_minimal)])

    def rescale(self, factor: float) -> PenaltyCurve:
        """Return the curve of data whose sums of squares are `factor` times as large."""
        return PenaltyCurve(penalties=self.penalties * factor, errors=self.errors * factor)


@dataclass(frozen=True, eq=False)
class PatternCountCurve:
    """The variance of the last of 1, 2... patterns, each fitted at the best smoothness for that count."""

    held_out_variances: FloatArray
    thresholds: FloatArray  # a held-out variance above its threshold supports the pattern
    best_count: int

    @property
    def has_supported_pattern(self) -> bool:
        return bool((self.held_out_variances > self.thresholds)[: self.best_count].any())

    def rescale(self, factor: float) -> PatternCountCurve:
        """Return the curve of data whose sums of squares are `factor` times as large."""
        return PatternCountCurve(self.held_out_variances * factor, self.thresholds * factor, self.best_count)


@dataclass(frozen=True, eq=False)
class Hyperparameters:
    """The number of patterns and both penalties. A curve is None where its value was given."""

    pattern_count: int
    smoothness: float
    sparseness: float
    smoothness_curve: PenaltyCurve | None = None
    sparseness_curve: PenaltyCurve | None = None
    count_curve: PatternCountCurve | None = None


class LogGridSearch:
    """Maximises scores over the penalties `base_penalty` * 10 ** (index / `STEPS_PER_DECADE`), and zero.

    Args:
        evaluate: Returns a row of scores for each of an array of penalties.
        base_penalty: The penalty at index 0.
        min_penalty: The lower bound of positive penalties.
        max_penalty: The upper bound.
        progress: Progress callback.
    """

    def __init__(
        self,
        evaluate: Callable[[FloatArray, Progress], FloatArray],
        *,
        base_penalty: float,
        min_penalty: float,
        max_penalty: float,
        progress: Progress,
    ) -> None:
        self._evaluate = evaluate
        self._base_penalty = base_penalty
        self._min_penalty = min_penalty
        self._max_penalty = max_penalty
        self._progress = progress
        self.scores: dict[float, FloatArray] = {}  # by grid index

    def evaluate_indices(self, indices: Iterable[float]) -> bool:
        """Evaluate those of the grid `indices` that are new and within bounds, and return whether there were any."""
        new_indices = [index for index in sorted(set(indices)) if index not in self.scores and self._is_allowed(index)]
        if not new_indices:
            return False
        # The number of evaluations is unknown, so progress approaches 1 geometrically.
        start = 1 - 0.85 ** len(self.scores)
        end = 1 - 0.85 ** (len(self.scores) + len(new_indices))
        scores = self._evaluate(self._compute_penalties(new_indices), scale_progress(self._progress, start, end))
        self.scores.update(zip(new_indices, scores, strict=True))
        return True

    def evaluate_neighbours(self, stride: int, columns: Sequence[int]) -> bool:
        """Call `evaluate_indices` at `stride` on both sides of the best index of each of the score's `columns`."""
        return self.evaluate_indices(
            self.find_best_index(column) + offset for column in columns for offset in (-stride, stride)
        )

    def bracket_maxima(self, stride: int, columns: Sequence[int]) -> None:
        """Extend the grid by `stride` until the maximum of each of `columns` is bracketed or at a bound."""
        while self.evaluate_neighbours(stride, columns):
            continue

    def find_best_index(self, column: int) -> float:
        """Return the grid index of the positive penalty with the highest score in `column`."""
        indices = (index for index in self.scores if index != ZERO_PENALTY_INDEX)
        return max(indices, key=lambda index: self.scores[index][column])

    def build_curve(self, solver: SpatialPcaSolver, column: int) -> PenaltyCurve:
        """Return the errors of `solver`'s folds, given that `column` holds explained sums of squares."""
        indices = sorted(self.scores)
        explained = np.array([self.scores[index][column] for index in indices])
        errors = (solver.held_out_sum_of_squares - explained) / len(solver.folds)
        return PenaltyCurve(penalties=self._compute_penalties(indices), errors=errors)

    def _compute_penalties(self, indices: list[float]) -> FloatArray:
        return self._base_penalty * 10 ** (np.array(indices) / STEPS_PER_DECADE)

    def _is_allowed(self, index: float) -> bool:
        if index == ZERO_PENALTY_INDEX:
            return True
        return bool(self._min_penalty <= self._compute_penalties([index])[0] <= self._max_penalty)


def select_hyperparameters(
    solver: SpatialPcaSolver,
    k: int,
    *,
    select_count: bool,
    smoothness: float | None,
    sparseness: float | None,
    progress: Progress,
) -> Hyperparameters:
    """Cross-validate what is not given: first the smoothness and the number of patterns, then the sparseness.

    Args:
        solver: The field with its folds.
        k: The number of patterns, or its maximum with `select_count`.
        select_count: Select the number of patterns.
        smoothness: The roughness penalty, or None to select it.
        sparseness: The lasso penalty, or None to select it.
        progress: Progress callback.
    """
    smoothness_curve = None
    sparseness_curve = None
    count_curve = None
    if select_count:
        count_solver = _build_count_solver(solver)
        count_progress = scale_progress(progress, 0, 0.25)
        if smoothness is None:
            smoothness_curve, count_curve = _search_smoothness(count_solver, k, select_count, count_progress)
            if count_solver is not solver:
                smoothness_curve = None
        else:
            held_out, training = count_solver.cross_validate_smoothness(k, np.array([smoothness]), count_progress)
            count_curve = _build_count_curve(count_solver, np.tile(np.cumsum(held_out), (k, 1)), training[0])
    if count_curve is not None:
        k = count_curve.best_count
    if smoothness is None:
        if smoothness_curve is None:
            smoothness_curve, _ = _search_smoothness(solver, k, False, scale_progress(progress, 0.25, 0.4))
        smoothness = smoothness_curve.best_penalty
    if sparseness is None:
        sparseness, sparseness_curve = _search_sparseness(solver, k, smoothness, scale_progress(progress, 0.4, 1))
    return Hyperparameters(
        pattern_count=k,
        smoothness=smoothness,
        sparseness=sparseness,
        smoothness_curve=smoothness_curve,
        sparseness_curve=sparseness_curve,
        count_curve=count_curve,
    )


def _build_count_solver(solver: SpatialPcaSolver) -> SpatialPcaSolver:
    """Return a solver for the same field with white noise, which the choice of the number of patterns assumes.

    Serially correlated noise would recur in the held-out times, and repeated rows would multiply a site's variance.
    The noise's autocorrelation is that of the differences between nearest sites, in which smooth patterns cancel.
    """
    sites = solver.sites
    row_counts = np.bincount(sites.site_indices)
    nearest_indices = cKDTree(sites.points).query(sites.points, [2])[1][:, 0]
    unweighted = solver.Y / sites.sqrt_weights
    autocorrelation = estimate_autocorrelation(unweighted - unweighted[:, nearest_indices], solver.folds.design)
    if autocorrelation < MIN_AUTOCORRELATION and row_counts.max() == 1:
        return solver
    design = compute_column_basis(whiten_series(solver.folds.design, autocorrelation))
    whitened = whiten_series(solver.Y / np.sqrt(row_counts), autocorrelation)
    return SpatialPcaSolver(whitened - design @ (design.T @ whitened), sites, solver.fold_indices, design)


def _search_smoothness(
    solver: SpatialPcaSolver, k: int, select_count: bool, progress: Progress
) -> tuple[PenaltyCurve, PatternCountCurve | None]:
    """Return the error curve of `k` patterns, or with `select_count` that of the best number up to `k`."""
    count_curve = None

    def evaluate_penalties(penalties: FloatArray, progress: Progress) -> FloatArray:
        """Return the cumulative held-out sums, then the training sums. `k` decreases once the count is selected."""
        held_out, training = solver.cross_validate_smoothness(k, penalties, progress)
        return np.hstack([np.cumsum(held_out, axis=1), training])

    spectrum = solver.spectrum
    roughness = spectrum.roughness[spectrum.roughness > 0]
    last_eigenvalue = solver.eigensolver.get_eof_eigenvalue(k)
    search = LogGridSearch(
        evaluate_penalties,
        base_penalty=last_eigenvalue / roughness[int(len(roughness) ** 0.5) - 1],
        min_penalty=MIN_RELATIVE_SMOOTHNESS * last_eigenvalue / spectrum.residual_roughness,
        max_penalty=MAX_RELATIVE_SMOOTHNESS * solver.eigensolver.eof_eigenvalues[0] / roughness[0],
        progress=progress,
    )
    search.evaluate_indices([ZERO_PENALTY_INDEX, *range(-3 * STEPS_PER_DECADE, 1, STEPS_PER_DECADE)])
    search.bracket_maxima(STEPS_PER_DECADE, range(k) if select_count else [k - 1])
    if select_count:
        best_scores = np.array([search.scores[search.find_best_index(column)] for column in range(k)])
        count_curve = _build_count_curve(solver, best_scores[:, :k], np.diag(best_scores[:, k:]))
        k = count_curve.best_count
    for stride in (STEPS_PER_DECADE // 2, STEPS_PER_DECADE // 4):
        search.evaluate_neighbours(stride, [k - 1])
    return search.build_curve(solver, k - 1), count_curve


def _build_count_curve(
    solver: SpatialPcaSolver, cumulative_sums: FloatArray, training_sums: FloatArray
) -> PatternCountCurve:
    """Select the number of patterns by the error of the covariance matrix that they imply (Wang and Huang 2017).

    The held-out reconstruction error decreases with every pattern. The covariance error decreases only if the pattern
    retains, on held-out times, over half of its variance above the noise.

    Args:
        solver: The field with its folds.
        cumulative_sums: Row j (k, k) has the cumulative held-out sums at the best smoothness for j + 1 patterns.
        training_sums: The training sum (k,) of pattern j + 1 at that smoothness.
    """
    n, p = solver.Y.shape
    cumulative_variances = cumulative_sums / n
    training_variances = training_sums / n
    residual_variances = solver.held_out_sum_of_squares / n - np.diag(cumulative_variances)
    noise_variances = residual_variances / (p - 1 - np.arange(len(training_sums)))
    noise_limits = noise_variances * (1 + NOISE_STANDARD_ERRORS * np.sqrt(2 / n))
    thresholds = np.maximum((training_variances + noise_variances) / 2, noise_limits)
    held_out_variances = np.diag(np.diff(cumulative_variances, axis=1, prepend=0.0))
    # Cumulative, because patterns with similar eigenvalues exchange variance between folds.
    improvements = np.cumsum(np.maximum(training_variances - thresholds, 0) * (held_out_variances - thresholds))
    is_maximal = improvements >= improvements.max() - COUNT_TIE_TOLERANCE * abs(improvements.max())
    return PatternCountCurve(held_out_variances, thresholds, best_count=1 + int(np.argmax(is_maximal)))


def _search_sparseness(
    solver: SpatialPcaSolver, k: int, smoothness: float, progress: Progress
) -> tuple[float, PenaltyCurve]:
    """Return the lasso penalty and its curve. Any positive one rotates the patterns, so it needs a minimum gain."""
    patterns = solver.fit_smooth_patterns(k, smoothness)
    penalty_scales = np.sum((patterns @ solver.Y.T) ** 2, axis=1) / (np.abs(patterns) @ solver.sites.sqrt_weights)

    def evaluate_penalties(penalties: FloatArray, progress: Progress) -> FloatArray:
        return solver.cross_validate_sparseness(k, smoothness, penalties, progress)[:, None]

    search = LogGridSearch(
        evaluate_penalties,
        base_penalty=penalty_scales.min(),
        min_penalty=MIN_RELATIVE_SPARSENESS * penalty_scales.min(),
        max_penalty=MAX_RELATIVE_SPARSENESS * penalty_scales.max(),
        progress=progress,
    )
    stride = STEPS_PER_DECADE // 2
    search.evaluate_indices([ZERO_PENALTY_INDEX, -2 * stride, -stride, 0])
    search.bracket_maxima(stride, [0])
    search.evaluate_neighbours(stride // 2, [0])
    curve = search.build_curve(solver, 0)
    baseline = search.scores[ZERO_PENALTY_INDEX][0]
    gain = search.scores[search.find_best_index(0)][0] - baseline
    min_gain = MIN_SPARSENESS_GAIN * min(baseline, solver.held_out_sum_of_squares - baseline) / len(solver.Y)
    return (curve.best_penalty if gain > min_gain else 0.0), curve
