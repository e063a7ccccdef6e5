"""Regularized spatial PCA (Wang and Huang 2017): smooth, localised and orthonormal patterns of a field.

It minimises |Y - Y P P'|² + smoothness * sum of p' R p + sparseness * sum of |P|, with P'P = I. Y has a row per
time, and R is the thin-plate roughness matrix of the sites, scaled so that their longest range is 1.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import FloatArray, IntArray
from ..errors import InputError, SeriousWarning
from ..formatting import format_count
from ..numerics.blas import limit_blas_threads
from ..progress import Progress, ignore_progress, scale_progress
from ..space import PLANE, Space
from ..validation import validate_coords, validate_vector
from .anomalies import Anomalies, validate_field
from .climatology import CalendarTerms
from .eof_imputation import compute_least_squares_scores
from .pca import fix_signs
from .penalty_selection import Hyperparameters, PatternCountCurve, PenaltyCurve, select_hyperparameters
from .sites import Sites
from .spatial_pca_solver import SpatialPcaSolver
from .thin_plate import MAX_EXACT_SITE_COUNT
from .time_axis import TimeAxis

FOLD_COUNT = 5
MIN_CYCLE_COUNT = 2  # in a single year, the seasonal cycle is what the user is looking for
MAX_SEARCHED_PATTERN_COUNT = 10
MIN_REPORTED_FRACTION = 1e-4  # the smallest that two decimals of a percentage show


@dataclass(frozen=True, eq=False)
class SpatialPcaResult:
    """The k patterns of a field of n times and p sites."""

    patterns: FloatArray  # (p, k) orthonormal, by descending variance, each with its largest entry positive
    series: FloatArray  # (n, k) scores
    total_variance: float
    smoothness: float
    sparseness: float
    eofs: FloatArray  # (p, k) the unpenalised patterns
    eof_variances: FloatArray  # (k,)
    means: FloatArray  # (p,)
    scale_factors: FloatArray  # (p,) multiply the deviations from `means`
    calendar_coefficients: FloatArray  # (d, p)
    sites: Sites
    calendar: CalendarTerms | None = None
    smoothness_curve: PenaltyCurve | None = None
    sparseness_curve: PenaltyCurve | None = None
    count_curve: PatternCountCurve | None = None
    converged: bool = True
    notes: tuple[str, ...] = ()

    @property
    def n_components(self) -> int:
        return self.patterns.shape[1]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"pattern{k + 1}" for k in range(self.n_components))

    @property
    def variances(self) -> FloatArray:
        return np.sum(self.series**2, axis=0) / (len(self.series) - 1)

    @property
    def shares(self) -> FloatArray:
        """Each pattern's fraction (k,) of the total variance."""
        return self.variances / self.total_variance

    @property
    def eof_shares(self) -> FloatArray:
        """Each EOF's fraction (k,) of the total variance."""
        return self.eof_variances / self.total_variance

    def compute_scores(self, Y: ArrayLike, times: TimeAxis | Sequence[str] | None = None) -> FloatArray:
        """Return the scores (m, k) of new values `Y` (m, p), which may contain NaN, at `times` as in `build_terms`."""
        deviations = np.asarray(Y, dtype=float) - self.means
        if self.calendar is not None:
            deviations -= self.calendar.build_terms(times, len(deviations)) @ self.calendar_coefficients
        return compute_least_squares_scores(deviations * self.scale_factors, self.patterns)

    def patterns_at(self, coords: ArrayLike, *, progress: Progress = ignore_progress) -> FloatArray:
        """Return the thin-plate splines (m, k) through the patterns at `coords` (m, 2), reporting `progress`."""
        with limit_blas_threads():
            return self.sites.interpolate_values(self.patterns, validate_coords(coords), progress)


def spatial_pca(
    coords: ArrayLike,
    Y: ArrayLike,
    *,
    components: int | None = None,
    smoothness: float | None = None,
    sparseness: float | None = None,
    weights: ArrayLike | None = None,
    standardize: bool = False,
    centre: bool = True,
    times: TimeAxis | Sequence[str] | None = None,
    anomalies: str = "auto",
    detrend: bool = False,
    folds: ArrayLike | None = None,
    space: Space = PLANE,
    progress: Progress = ignore_progress,
) -> SpatialPcaResult:
    """Return the regularized spatial patterns of a field.

    Args:
        coords: The sites' coordinates (p, 2).
        Y: Values (n times, p sites). NaN is imputed.
        components: The number of patterns. None selects it by cross-validation, as for both penalties.
        smoothness: The roughness penalty, in the squared unit of `Y`.
        sparseness: The lasso penalty, in the squared unit of `Y`.
        weights: The sites' weights (p,), such as cell areas. Anomalies are multiplied by their square roots.
        standardize: Divide each site's anomalies by their standard deviation.
        centre: Subtract each site's mean.
        times: The times or their labels (n,), in chronological order. None stands for even steps without dates.
        anomalies: "seasonal" subtracts each site's seasonal cycle, "mean" does not, and "auto" does if `times` allow.
        detrend: Subtract each site's linear trend.
        folds: Each time's fold number (n,). None takes five contiguous blocks, since the noise is autocorrelated.
        space: The space of `coords`.
        progress: Progress callback.

    Raises:
        InputError: If the field is too small, too large or constant, or an option is out of range.
    """
    values = validate_field(Y)
    sites = Sites.from_field(coords, values, weights, space)
    fold_indices = None if folds is None else validate_vector(folds, len(values), "folds").astype(np.intp)
    calendar = CalendarTerms.from_times(
        times, len(values), anomalies=anomalies, detrend=detrend, min_cycle_count=MIN_CYCLE_COUNT
    )
    with limit_blas_threads():
        result = fit_spatial_pca(
            sites,
            Anomalies.from_field(
                values,
                sites,
                calendar.build_matrix(),
                standardize=standardize,
                centre=centre,
                progress=scale_progress(progress, 0, 0.05),
            ),
            components=components,
            smoothness=smoothness,
            sparseness=sparseness,
            fold_indices=fold_indices,
            progress=scale_progress(progress, 0.05, 1),
        )
    return replace(result, calendar=calendar, notes=calendar.notes + collect_warnings(values, result))


def fit_spatial_pca(
    sites: Sites,
    anomalies: Anomalies,
    *,
    components: int | None,
    smoothness: float | None,
    sparseness: float | None,
    fold_indices: IntArray | None = None,
    exact: bool = True,
    progress: Progress = ignore_progress,
) -> SpatialPcaResult:
    """Return the result of `spatial_pca`, without notes, on prepared inputs.

    Args:
        sites: The sites. They cache their roughness spectrum, so many fits can share them.
        anomalies: The field at those sites.
        components: As in `spatial_pca`.
        smoothness: As in `spatial_pca`.
        sparseness: As in `spatial_pca`.
        fold_indices: As `folds` in `spatial_pca`.
        exact: Refine the patterns under the full roughness matrix if the spectrum is reduced.
        progress: Progress callback.

    Raises:
        InputError: If a penalty or `components` is out of range, or there are too few times to cross-validate.
    """
    for name, penalty in (("SMOOTHNESS", smoothness), ("SPARSENESS", sparseness)):
        if penalty is not None and not 0 <= penalty < np.inf:
            raise InputError(f"{name} must be finite and non-negative, not {penalty:g}. Leave it empty to select it.")
    n = len(anomalies.values)
    if fold_indices is None:
        fold_indices = np.arange(n) * min(FOLD_COUNT, n) // n
    max_count = min(len(anomalies.eigenvalues), len(sites) - 1)
    if None in (components, smoothness, sparseness):
        max_count = min(max_count, _compute_max_training_rank(fold_indices, anomalies.design.shape[1]))
    k = _resolve_pattern_count(components, max_count)
    if components is not None and smoothness == 0 and sparseness == 0:
        unpenalised = Hyperparameters(pattern_count=k, smoothness=0.0, sparseness=0.0)
        return _build_result(sites, anomalies, anomalies.eofs[:k], unpenalised, converged=True)

    sites.get_spectrum(scale_progress(progress, 0, 0.2))
    scale = anomalies.eigenvalues[0]  # cross-validation runs in single precision, so the data are normalised
    solver = SpatialPcaSolver(anomalies.site_values / np.sqrt(scale), sites, fold_indices, anomalies.design)
    normalised = select_hyperparameters(
        solver,
        k,
        select_count=components is None,
        smoothness=None if smoothness is None else smoothness / scale,
        sparseness=None if sparseness is None else sparseness / scale,
        progress=scale_progress(progress, 0.2, 0.65),
    )
    patterns, converged = solver.fit_patterns(
        normalised.pattern_count,
        normalised.smoothness,
        normalised.sparseness,
        exact=exact,
        progress=scale_progress(progress, 0.65, 1),
    )
    selected = Hyperparameters(
        pattern_count=normalised.pattern_count,
        smoothness=normalised.smoothness * scale if smoothness is None else smoothness,
        sparseness=normalised.sparseness * scale if sparseness is None else sparseness,
        smoothness_curve=normalised.smoothness_curve and normalised.smoothness_curve.rescale(scale),
        sparseness_curve=normalised.sparseness_curve and normalised.sparseness_curve.rescale(scale),
        count_curve=normalised.count_curve and normalised.count_curve.rescale(scale),
    )
    return _build_result(sites, anomalies, patterns, selected, converged=converged)


def collect_warnings(Y: FloatArray, result: SpatialPcaResult) -> tuple[str, ...]:
    """Return the caveats of `result`, which was fitted to `Y` (n, p)."""
    notes = []
    sites = result.sites
    is_missing = np.isnan(Y)
    if is_missing.any():
        notes.append(
            f"Imputed {format_count(is_missing.sum(), 'missing value')} ({is_missing.mean():.1%}) at "
            f"{format_count(is_missing.any(axis=0).sum(), 'site')}, from the other sites at the same time."
        )
    if len(sites) < Y.shape[1]:
        row_counts = np.bincount(sites.site_indices)
        shared_counts = row_counts[row_counts > 1]
        notes.append(
            f"{shared_counts.sum():,} sites share {format_count(len(shared_counts), 'location')}. Coincident "
            "sites keep their total weight, and get the same pattern values."
        )
    if len(sites) > MAX_EXACT_SITE_COUNT and result.smoothness:
        modes = sites.get_spectrum().modes
        spanned_fractions = np.sum((modes @ (sites.incidence.T @ result.patterns)) ** 2, axis=0)
        residual_fraction = max(1 - spanned_fractions.min(), MIN_REPORTED_FRACTION)
        notes.append(
            f"With over {MAX_EXACT_SITE_COUNT:,} sites, roughness is exact for the {len(modes):,} smoothest surfaces "
            f"and approximated for finer detail, which is at most {residual_fraction:.2%} of a pattern."
        )
    if result.count_curve is not None:
        if not result.count_curve.has_supported_pattern:
            notes.append(
                SeriousWarning("Cross-validation supports no pattern. The first is kept, but it may be noise.")
            )
        if result.n_components == MAX_SEARCHED_PATTERN_COUNT:
            notes.append(
                f"Cross-validation supports all {MAX_SEARCHED_PATTERN_COUNT} patterns that it tests. "
                "For more, set COMPONENTS."
            )
    if not result.converged:
        notes.append(
            "The patterns had not fully converged at the iteration limit. A lower COMPONENTS converges faster."
        )
    return tuple(notes)


def _compute_max_training_rank(fold_indices: IntArray, term_count: int) -> int:
    """Return the maximum rank of the smallest training set, after `term_count` terms are fitted."""
    n = len(fold_indices)
    if n < FOLD_COUNT:
        raise InputError(
            f"Cross-validation needs at least {FOLD_COUNT} times, and got {n}. Add times, or give the number "
            "of patterns and both penalties (COMPONENTS, SMOOTHNESS, SPARSENESS)."
        )
    fold_sizes = np.unique(fold_indices, return_counts=True)[1]
    return max(1, n - int(fold_sizes.max()) - max(1, term_count))


def _resolve_pattern_count(components: int | None, max_count: int) -> int:
    """Return the requested number of patterns, or the maximum to search if it is None."""
    if components is None:
        return min(max_count, MAX_SEARCHED_PATTERN_COUNT)
    if not 1 <= components <= max_count:
        raise InputError(
            f"COMPONENTS is {components}, but these times and sites allow {format_count(max_count, 'pattern')}. "
            f"Set it to a number from 1 to {max_count}."
        )
    return components


def _build_result(
    sites: Sites, anomalies: Anomalies, site_patterns: FloatArray, selected: Hyperparameters, *, converged: bool
) -> SpatialPcaResult:
    """Sort `site_patterns` (k, sites) by variance, and expand them to the input rows."""
    k = selected.pattern_count
    degrees_of_freedom = len(anomalies.values) - 1
    sums_of_squares = np.sum((site_patterns @ anomalies.site_values.T) ** 2, axis=1)
    patterns = _expand_to_rows(sites, site_patterns[np.argsort(-sums_of_squares, kind="stable")])
    return SpatialPcaResult(
        patterns=patterns + 0.0,  # removes negative zeros
        series=anomalies.values @ patterns,
        total_variance=float(np.vdot(anomalies.values, anomalies.values)) / degrees_of_freedom,
        smoothness=float(selected.smoothness),
        sparseness=float(selected.sparseness),
        eofs=_expand_to_rows(sites, anomalies.eofs[:k]),
        eof_variances=anomalies.eigenvalues[:k] / degrees_of_freedom,
        means=anomalies.means,
        scale_factors=anomalies.scale_factors,
        calendar_coefficients=anomalies.calendar_coefficients,
        sites=sites,
        smoothness_curve=selected.smoothness_curve,
        sparseness_curve=selected.sparseness_curve,
        count_curve=selected.count_curve,
        converged=converged,
    )


def _expand_to_rows(sites: Sites, site_patterns: FloatArray) -> FloatArray:
    """Return patterns (rows, k). Signs are fixed in the sites' order, so that ties do not depend on the row order."""
    row_scales = (1 / np.sqrt(np.bincount(sites.site_indices)))[:, None]
    return sites.incidence @ (fix_signs(site_patterns.T * row_scales) / row_scales)
