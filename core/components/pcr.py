"""Principal component regression (PCR) of one field on another, with nested, buffered cross-validation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import BoolArray, FloatArray
from ..errors import InputError
from ..formatting import format_count
from ..numerics.blas import limit_blas_threads
from ..progress import Progress, ignore_progress, scale_progress
from ..space import PLANE, Space
from ..threads import parallel_map
from ..validation import check_size_limit
from .anomalies import Anomalies, validate_field
from .association_test import AssociationTest
from .climatology import CalendarTerms
from .eof_imputation import compute_least_squares_scores
from .forecast_skill import CLIMATOLOGY, METHODS, PLAIN, REGULARIZED, HeldOutErrors
from .pattern_counts import compute_candidate_scores, select_counts_by_press
from .site_regression import ResponseField, SiteRegression
from .sites import Sites
from .spatial_pca import SpatialPcaResult, collect_warnings, fit_spatial_pca
from .time_axis import TimeAxis

MIN_TIME_COUNT = 8
MAX_TIME_COUNT = 1_000
MAX_REFITTED_VALUE_COUNT = 2_000_000_000  # times squared, times predictor sites: each held-out time refits the field
MAX_EXACT_PREDICTOR_SITE_COUNT = 3_000  # above this the full roughness matrix would dominate the run time
MIN_PARALLEL_VALUE_COUNT = 20_000  # smaller unpenalised fits would only contend for the GIL
RESERVED_TIME_COUNT = 3  # the intercept, the held-out time and one residual degree of freedom
MAX_BUFFER_CORRELATION = 0.1  # of the two fields' product, between a held-out time and the nearest training time
MAX_BUFFER_FRACTION = 0.125  # of the times, on each side


@dataclass(frozen=True, eq=False)
class PredictorField:
    """One predictor variable. The attributes are as the arguments of `pcr`."""

    coords: ArrayLike
    values: ArrayLike
    weights: ArrayLike | None = None
    space: Space = PLANE


@dataclass(frozen=True, eq=False)
class Forecast:
    """Predictions and their interval's limits, each (m times, q sites)."""

    values: FloatArray
    lower: FloatArray
    upper: FloatArray
    climatology: FloatArray


@dataclass(frozen=True, eq=False)
class PcrResult(HeldOutErrors):
    """The regression of q response sites on k predictor patterns, and its errors at n held-out times."""

    all_components: tuple[SpatialPcaResult, ...]  # of each predictor
    regression: SiteRegression
    climatology: SiteRegression  # on the calendar terms alone
    calendar: CalendarTerms
    buffer: int  # the number of times left out on each side of a held-out one
    level: float  # of the intervals, in per cent
    coverage: float  # the fraction of held-out values inside their unwidened interval
    interval_factor: float  # widens the intervals where serial correlation makes them too narrow
    notes: tuple[str, ...] = ()

    @property
    def components(self) -> SpatialPcaResult:
        """The first predictor's patterns."""
        return self.all_components[0]

    @property
    def pattern_names(self) -> list[str]:
        """The names of all k patterns. Those of the second predictor start with x2_, and so on."""
        prefixes = ["", *(f"x{number}_" for number in range(2, len(self.all_components) + 1))]
        return [prefix + name for prefix, fit in zip(prefixes, self.all_components, strict=True) for name in fit.names]

    @property
    def coefficients(self) -> FloatArray:
        """Each site's intercept and its slope on each pattern's score (1 + k, q)."""
        return self.regression.coefficients[: 1 + len(self.pattern_names)]

    def forecast(
        self, X: ArrayLike, times: TimeAxis | Sequence[str] | None = None, *, further: Sequence[ArrayLike] = ()
    ) -> Forecast:
        """Return the forecast from `X` (m, p) and any `further` predictors at new `times`; by default the next ones."""
        pairs = zip(self.all_components, (X, *further), strict=True)
        scores = np.hstack([fit.compute_scores(values, times) for fit, values in pairs])
        terms = self.calendar.build_terms(times, len(scores))
        regressors = np.hstack([scores, terms])
        values = self.regression.predict(regressors)
        margins = self.interval_factor * self.regression.compute_margins(regressors, self.level)
        return Forecast(values, values - margins, values + margins, climatology=self.climatology.predict(terms))


def pcr(
    coords: ArrayLike,
    X: ArrayLike,
    Y: ArrayLike,
    *,
    further_predictors: Sequence[PredictorField] = (),
    components: int | None = None,
    smoothness: float | None = None,
    sparseness: float | None = 0.0,
    weights: ArrayLike | None = None,
    standardize: bool = False,
    times: TimeAxis | Sequence[str] | None = None,
    anomalies: str = "auto",
    detrend: bool = True,
    buffer: int | None = None,
    level: float = 95.0,
    space: Space = PLANE,
    progress: Progress = ignore_progress,
) -> PcrResult:
    """Regress each site of a response field on the spatial patterns of a predictor field.

    Climatologies, scales, imputed values, patterns and penalties are estimated again without each held-out time and
    its buffer (Burman, Chow and Nolan 1994).

    Args:
        coords: The predictor's coordinates (p, 2).
        X: The predictor (n, p), with NaN where missing.
        Y: The response (n, q), with NaN where missing.
        further_predictors: Other variables at the same times, each with patterns of its own.
        components: The number of patterns of each predictor. None minimises the PRESS statistic of ordinary EOFs.
        smoothness: As in `spatial_pca`.
        sparseness: As in `spatial_pca`.
        weights: As in `spatial_pca`.
        standardize: As in `spatial_pca`.
        times: As in `spatial_pca`.
        anomalies: As in `spatial_pca`, for both fields and the baseline.
        detrend: Give both fields and the baseline a linear trend, so that a shared trend is no skill.
        buffer: The number of times left out on each side of a held-out one. None follows the serial correlation.
        level: The prediction intervals' confidence level, in per cent.
        space: The space of `coords`.
        progress: Progress callback.

    Raises:
        InputError: If the fields' times differ, are too few or too many, or as in `spatial_pca`.
    """
    inputs = [PredictorField(coords, X, weights, space), *further_predictors]
    predictors = [validate_field(field.values) for field in inputs]
    n = len(predictors[0])
    if any(len(values) != n for values in predictors):
        raise InputError(f"The first predictor has {n} times, and another does not. Give the same times.")
    observed = _validate_response(Y, n)
    value_count = sum(values.size for values in predictors)
    check_size_limit(n, MAX_TIME_COUNT, "shared time", "Use fewer times, or their seasonal means.")
    remedy = "Use a coarser predictor or fewer times."
    check_size_limit(n * value_count, MAX_REFITTED_VALUE_COUNT, "refitted value", remedy)
    if not 0 < level < 100:
        raise InputError(f"LEVEL must be a percentage between 0 and 100, not {level:g}.")
    response = ResponseField(observed)
    all_sites = [
        Sites.from_field(field.coords, values, field.weights, field.space)
        for field, values in zip(inputs, predictors, strict=True)
    ]
    calendar = CalendarTerms.from_times(times, n, anomalies=anomalies, detrend=detrend, min_cycle_count=1)
    terms = calendar.build_matrix()
    design = np.column_stack([np.ones(n), terms])
    all_times = np.ones(n, dtype=bool)
    climatology = response.fit_regression(terms[:, :0], terms, all_times)
    required_count = len(predictors) * (components or 1)
    max_pattern_count = _compute_max_pattern_count(response, required_count, terms.shape[1] + 2 * (buffer or 0))
    response_gram = response.anomalies @ response.anomalies.T
    errors = np.empty((len(METHODS), *observed.shape))

    def fit_predictors(
        is_training: BoolArray, progress: Progress = ignore_progress
    ) -> tuple[list[Anomalies], list[SpatialPcaResult]]:
        """Return each predictor's anomalies and patterns at the training times."""
        options: dict[str, Any] = {
            "standardize": standardize,
            "centre": True,
            "progress": scale_progress(progress, 0, 0.1),
        }
        fields = [
            Anomalies.from_field(values[is_training], sites, terms[is_training], **options)
            for values, sites in zip(predictors, all_sites, strict=True)
        ]
        if components is None:
            candidates = compute_candidate_scores(fields, max_pattern_count, None)
            counts = select_counts_by_press(
                candidates, fields[0].design, response_gram[np.ix_(is_training, is_training)]
            )
        else:
            counts = [components if is_training.all() else min(components, len(field.eofs)) for field in fields]
        options = {"smoothness": smoothness, "sparseness": sparseness, "progress": scale_progress(progress, 0.1, 1)}
        fits = []
        for sites, field, k in zip(all_sites, fields, counts, strict=True):
            exact = bool(is_training.all()) and len(sites) <= MAX_EXACT_PREDICTOR_SITE_COUNT
            fits.append(fit_spatial_pca(sites, field, components=k, exact=exact, **options))
        return fields, fits

    def validate_time(time_index: int) -> FloatArray:
        """Store one held-out time's errors, and return their sizes relative to their intervals' margins."""
        is_training = np.abs(np.arange(n) - time_index) > buffer_length
        fields, fits = fit_predictors(is_training)
        held_out_terms = terms[time_index, None]
        held_out = [
            (values[time_index] - field.means - held_out_terms @ field.calendar_coefficients) * field.scale_factors
            for values, field in zip(predictors, fields, strict=True)
        ]
        patterns_by_method = {
            REGULARIZED: [fit.patterns for fit in fits],
            PLAIN: [fit.eofs for fit in fits],
            CLIMATOLOGY: [fit.patterns[:, :0] for fit in fits],
        }
        for method, patterns in patterns_by_method.items():
            scores = np.hstack([field.values @ matrix for field, matrix in zip(fields, patterns, strict=True)])
            regression = response.fit_regression(scores, terms[is_training], is_training)
            regressors = np.hstack([*map(compute_least_squares_scores, held_out, patterns), held_out_terms])
            errors[method, time_index] = regression.predict(regressors)[0] - observed[time_index]
            if method == REGULARIZED:
                margins = regression.compute_margins(regressors, level)[0]
        ratios = np.abs(errors[REGULARIZED, time_index]) / np.where(margins > 0, margins, np.inf)
        return ratios[response.is_observed[time_index]]

    with limit_blas_threads():
        fields, fits = fit_predictors(all_times, scale_progress(progress, 0, 0.15))
        residuals = np.nan_to_num(observed - climatology.predict(terms))
        candidates = compute_candidate_scores(fields, max_pattern_count, components)
        association = AssociationTest(_interleave_scores(candidates), residuals @ residuals.T, design)
        autocorrelation = association.predictor_autocorrelation * association.response_autocorrelation
        max_buffer = min(int(MAX_BUFFER_FRACTION * n), (max_pattern_count - required_count) // 2)
        buffer_length = _resolve_buffer(buffer, autocorrelation, max_buffer)
        serial = smoothness == 0 and value_count < MIN_PARALLEL_VALUE_COUNT
        ratios = np.hstack(parallel_map(validate_time, range(n), scale_progress(progress, 0.15, 1), serial=serial))
        regression = response.fit_regression(np.hstack([fit.series for fit in fits]), terms, all_times)
    notes = list(calendar.notes)
    for number, (values, fit) in enumerate(zip(predictors, fits, strict=True), start=1):
        label = f"Predictor {number}" if further_predictors else "Predictor"
        notes += [f"{label}: {note}" for note in collect_warnings(values, fit)]
    if missing_count := np.count_nonzero(~response.is_observed):
        notes.append(f"Response: {format_count(missing_count, 'value')} missing. Each site uses its observed times.")
    return PcrResult(
        all_components=tuple(replace(fit, calendar=calendar) for fit in fits),
        regression=regression,
        climatology=climatology,
        calendar=calendar,
        buffer=buffer_length,
        association=association,
        errors=errors,
        level=level,
        coverage=float(np.mean(ratios <= 1)),
        interval_factor=max(1.0, float(np.percentile(ratios, level))) if buffer_length else 1.0,
        notes=tuple(notes),
    )


def _validate_response(Y: ArrayLike, time_count: int) -> FloatArray:
    """Return `Y` as a matrix (time_count, q), with NaN for non-finite values."""
    values = np.asarray(Y, dtype=float)
    values = np.where(np.isfinite(values), values, np.nan).reshape(len(values), -1)
    if len(values) != time_count:
        raise InputError(f"The predictor has {time_count} times and the response {len(values)}. Give the same times.")
    if time_count < MIN_TIME_COUNT:
        raise InputError(
            f"A forecast needs at least {MIN_TIME_COUNT} times with both fields, and got {time_count}. Add times."
        )
    is_missing = np.isnan(values)
    if is_missing.all(axis=1).any() or is_missing.all(axis=0).any():
        raise InputError("A site or a time of the response has only missing values. Remove it.")
    if not (np.nanmax(values, axis=0) > np.nanmin(values, axis=0)).any():
        raise InputError("The response is constant over time at every site. Choose other fields or bands.")
    return values


def _compute_max_pattern_count(response: ResponseField, required_count: int, term_count: int) -> int:
    """Return how many patterns the least observed site supports beside `term_count` terms."""
    min_time_count = int(response.is_observed.sum(axis=0).min())
    max_count = min_time_count - RESERVED_TIME_COUNT - term_count
    if required_count > max_count:
        raise InputError(
            f"A response site has only {format_count(min_time_count, 'time')}, too few for its climatology and "
            f"{format_count(required_count, 'pattern')}. Lower COMPONENTS or BUFFER, or remove such sites."
        )
    return max_count


def _resolve_buffer(buffer: int | None, autocorrelation: float, max_buffer: int) -> int:
    """Return `buffer`, or the shortest one across which `autocorrelation` decays, up to `max_buffer`."""
    if buffer is not None:
        if buffer < 0:
            raise InputError(f"BUFFER must be at least 0, not {buffer}. Leave it empty to select it.")
        return buffer
    return int(np.sum(autocorrelation ** np.arange(1, max_buffer + 1) > MAX_BUFFER_CORRELATION))


def _interleave_scores(scores: Sequence[FloatArray]) -> FloatArray:
    """Return the fields' `scores` (n, k) in one unit: each field's first pattern, then each one's second, and so on."""
    ranks = np.concatenate([np.arange(matrix.shape[1]) for matrix in scores])
    return np.hstack([matrix / np.linalg.norm(matrix) for matrix in scores])[:, np.argsort(ranks, kind="stable")]
