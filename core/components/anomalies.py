"""Validating a space-time field, and reducing it to weighted anomalies without missing values."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import FloatArray
from ..errors import InputError
from ..formatting import format_count
from ..progress import Progress
from ..validation import check_size_limit
from .eof_imputation import compute_site_means, impute_missing_values
from .eofs import compute_eofs
from .serial_correlation import compute_column_basis
from .site_regression import ResponseField
from .sites import MIN_SITE_COUNT, Sites

MAX_PATTERN_COUNT = 50
MAX_SITE_COUNT = 300_000
MIN_TIME_COUNT = 3
MAX_TIME_COUNT = 5_000
MAX_VALUE_COUNT = 60_000_000
CONSTANT_TOLERANCE = 1e-14  # a standard deviation below this fraction of the mean is rounding error


@dataclass(frozen=True, eq=False)
class Anomalies:
    """A field (n times, p rows) after centring, scaling and imputation, with its ordinary EOFs."""

    means: FloatArray  # (p,)
    scale_factors: FloatArray  # (p,) multiply the deviations from `means`
    values: FloatArray  # (n, p)
    site_values: FloatArray  # (n, sites) with coincident rows merged
    calendar_coefficients: FloatArray  # (d, p)
    design: FloatArray  # (n, rank) an orthonormal basis of the mean and the calendar terms
    eofs: FloatArray  # (k, sites)
    eigenvalues: FloatArray  # (k,) sums of the EOFs' squared scores

    @classmethod
    def from_field(
        cls, Y: FloatArray, sites: Sites, terms: FloatArray, *, standardize: bool, centre: bool, progress: Progress
    ) -> Anomalies:
        """Return the anomalies of a field.

        Args:
            Y: Values (n, p), with NaN where missing.
            sites: The sites of its columns, with their weights.
            terms: The calendar terms (n, d), on which each column is regressed.
            standardize: Divide each column by its standard deviation.
            centre: Subtract each column's mean.
            progress: Progress callback.

        Raises:
            InputError: If every column is constant.
        """
        p = Y.shape[1]
        calendar_coefficients = np.empty((0, p))
        if terms.size:
            all_times = np.ones(len(Y), dtype=bool)
            calendar_coefficients = ResponseField(Y).fit_regression(terms[:, :0], terms, all_times).coefficients[1:]
            Y = Y - terms @ calendar_coefficients
        means = compute_site_means(Y) if centre else np.zeros(p)
        observation_counts = np.sum(~np.isnan(Y), axis=0)
        deviations = np.sqrt(np.nansum((Y - means) ** 2, axis=0) / np.maximum(observation_counts - 1, 1))
        is_variable = deviations > CONSTANT_TOLERANCE * np.abs(means)
        if not is_variable.any():
            raise InputError(
                "Every site is constant over time, so there are no patterns. Choose other fields or bands."
            )
        scale_factors = sites.row_sqrt_weights
        if standardize:
            scale_factors = scale_factors / np.where(is_variable, deviations, np.inf)
        values = impute_missing_values((Y - means) * np.where(is_variable, scale_factors, 0.0), progress)
        if centre:  # imputation moves the means
            imputed_means = values.mean(axis=0)
            values -= imputed_means
            means = means + imputed_means / np.where(scale_factors > 0, scale_factors, np.inf)
        site_values = np.ascontiguousarray(values @ sites.incidence)
        eofs, eigenvalues = compute_eofs(site_values, MAX_PATTERN_COUNT)
        return cls(
            means=means,
            scale_factors=scale_factors,
            values=values,
            site_values=site_values,
            calendar_coefficients=calendar_coefficients,
            design=compute_column_basis(np.hstack([np.ones((len(Y), int(centre))), terms])),
            eofs=eofs,
            eigenvalues=eigenvalues,
        )


def check_field_size(time_count: int, site_count: int) -> None:
    """Raise `InputError` if `time_count`, `site_count` or their product exceeds its limit."""
    remedy = 'Use a coarser grid, as from the QGIS tool "Warp (reproject)", a mask, or fewer times.'
    check_size_limit(site_count, MAX_SITE_COUNT, "site", remedy)
    check_size_limit(time_count, MAX_TIME_COUNT, "time", "Use fewer times, or their monthly or yearly means.")
    check_size_limit(int(time_count) * int(site_count), MAX_VALUE_COUNT, "value", remedy)


def validate_field(Y: ArrayLike) -> FloatArray:
    """Return `Y` (n times, p sites) as floats, with NaN for non-finite values.

    Raises:
        InputError: If `Y` is too small or too large, or has a row or column without values.
    """
    values = np.asarray(Y, dtype=float)
    if values.ndim != 2:
        raise InputError(f"The values must have the shape (times, sites), not {values.shape}.")
    n, p = values.shape
    check_field_size(n, p)
    if n < MIN_TIME_COUNT or p < MIN_SITE_COUNT:
        raise InputError(
            f"Spatial patterns need at least {MIN_TIME_COUNT} times and {MIN_SITE_COUNT} sites, and got "
            f"{format_count(n, 'time')} and {format_count(p, 'site')}. Give a field or a band for each time, at more "
            "sites."
        )
    is_observed = np.isfinite(values)
    if not (is_observed.any(axis=0).all() and is_observed.any(axis=1).all()):
        raise InputError("A site (column) or a time (row) has only missing values. Remove it.")
    return values if is_observed.all() else np.where(is_observed, values, np.nan)
