"""One trend for the whole map, by generalised least squares (GLS) under Vecchia's approximation."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import FloatArray
from .covariance import NormalisedCovariance
from .sites import Sites
from .vecchia import VecchiaApproximation

MAX_TREND_SITES = 20_000  # a random sample of this size determines a trend about as well as all sites do
TREND_RIDGE = 1e-3  # a term that the sample misses keeps its OLS coefficient


@dataclass(frozen=True, eq=False)
class GlobalTrend:
    """The GLS fit of the OLS residuals on the p trend terms, with variances relative to the sill."""

    coefficients: FloatArray  # (p,)
    covariance_factor: FloatArray  # (p, p) F, such that FF' is the covariance of the coefficients
    innovations: FloatArray  # the whitened residuals of the leading sites, which are independent under the model


def estimate_global_trend(sites: Sites, covariance: NormalisedCovariance) -> GlobalTrend:
    """Fit the trend to the leading `MAX_TREND_SITES` of `sites`, which have `covariance`."""
    sample = sites.take_sites(np.arange(min(len(sites), MAX_TREND_SITES)))
    nuggets = covariance.compute_site_variances(sample) - covariance.compute_covariances(np.zeros(1))
    approximation = VecchiaApproximation(sample.points, order=sample.conditioning_order)
    matrix = approximation.factorise(covariance.compute_covariances, nuggets).matrix
    terms = matrix @ sample.terms
    residuals = matrix @ sample.residuals
    Q, R = np.linalg.qr(np.concatenate([terms, TREND_RIDGE * np.eye(terms.shape[1])]))
    covariance_factor = np.linalg.inv(R)
    coefficients = covariance_factor @ (residuals @ Q[: len(terms)])
    return GlobalTrend(coefficients, covariance_factor, innovations=residuals - terms @ coefficients)
