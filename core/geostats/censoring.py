"""Zeros as censored values of the Gaussian field, by expectation propagation (Minka 2001).

Each site at which the field is only known to lie below a bound gets a pseudo-observation with an error variance. These
are chosen so that kriging reproduces the mean and the variance of the site's truncated leave-one-out distribution.
"""

from __future__ import annotations

import numpy as np
from scipy import special

from ..arrays import FloatArray
from .kriging import Kriging
from .models import CovarianceModel
from .survey import Survey

DAMPING = 0.6  # all sites are updated at once, which overshoots among close ones
MAX_BOUND_SCORE = 4.0  # a bound this many standard deviations above the prediction says almost nothing
MIN_BOUND_SCORE = -30.0
LOCAL_NEIGHBOUR_COUNT = 24
MAX_GLOBAL_SITES = 400


def initialise_censored_values(data: Survey) -> Survey:
    """Return `data` with first pseudo-observations, a little below the bound, at its censored rows."""
    std = float(data.modelled_values.std())
    values = data.modelled_values - data.is_censored * std / 2
    return data.copy_with_values(values, np.where(data.is_censored, std**2 / 4, data.error_variances))


def update_censored_values(data: Survey, model: CovarianceModel, sweep_count: int) -> tuple[Survey, FloatArray]:
    """Move the pseudo-observations of `data` towards their fixed point under `model`.

    Args:
        data: Observations with pseudo-observations.
        model: Their covariance.
        sweep_count: Number of updates.

    Returns:
        The updated survey, and per site (s,) the deviance of its bound minus that of its pseudo-observation. The sum
        converts the Gaussian deviance into the censored one.
    """
    sites = data.sites
    site_indices = np.flatnonzero(data.is_censored[sites.first_rows])
    rows = sites.first_rows[site_indices]
    max_points = 0 if len(sites) <= MAX_GLOBAL_SITES else LOCAL_NEIGHBOUR_COUNT
    corrections = np.zeros(len(sites))
    for _ in range(sweep_count):
        kriging = Kriging(data, model, max_points=max_points, global_trend=True)
        mean, variance = kriging.predict_left_out(rows)
        # A site that alone determines a trend coefficient has no leave-one-out distribution.
        mean = np.nan_to_num(mean, nan=data.transform.lower_bound)
        std = np.sqrt(np.maximum(np.nan_to_num(variance, nan=model.sill), 1e-12 * model.sill))
        scores = np.clip((data.transform.lower_bound - mean) / std, MIN_BOUND_SCORE, MAX_BOUND_SCORE)
        mills_ratios = np.sqrt(2 / np.pi) / special.erfcx(-scores / np.sqrt(2))
        shrinkage = mills_ratios * (mills_ratios + scores)
        new_precisions = DAMPING * shrinkage / (1 - shrinkage) / std**2
        old_precisions = (1 - DAMPING) / data.error_variances[rows]
        variances = np.zeros(len(sites))
        variances[site_indices] = 1 / (new_precisions + old_precisions)
        values = np.zeros(len(sites))
        values[site_indices] = variances[site_indices] * (
            new_precisions * (mean - std / (mills_ratios + scores)) + old_precisions * data.modelled_values[rows]
        )
        total_variances = variances[site_indices] + std**2
        pseudo_deviances = np.log(2 * np.pi * total_variances) + (values[site_indices] - mean) ** 2 / total_variances
        corrections[site_indices] = -2 * special.log_ndtr(scores) - pseudo_deviances
        data = data.copy_with_values(
            np.where(data.is_censored, values[sites.row_site_indices], data.modelled_values),
            np.where(data.is_censored, variances[sites.row_site_indices], data.error_variances),
        )
    return data, corrections
