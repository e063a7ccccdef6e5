"""Error metrics, information criteria and leave-one-out (LOO) errors."""

from __future__ import annotations

from dataclasses import dataclass
from math import nan
from typing import Any

import numpy as np

from ..arrays import FloatArray

LEVERAGE_TOLERANCE = 1e-10


def compute_rmse(errors: FloatArray, axis: int | tuple[int, ...] | None = None) -> Any:
    """Return the root mean squared value of `errors` along `axis`, ignoring NaN."""
    return np.sqrt(np.nanmean(errors**2, axis=axis))


def compute_mae(errors: FloatArray) -> float:
    """Return the mean absolute value of `errors`, ignoring NaN."""
    return float(np.nanmean(np.abs(errors)))


@dataclass(frozen=True)
class ErrorMetrics:
    """Accuracy of n predictions."""

    n: int
    rmse: float
    relative_rmse: float  # RMSE over the observed mean; NaN unless that is positive and no value is negative
    mae: float
    bias: float  # predicted minus observed
    r2: float  # 1 - RSS / TSS, so negative if the observed mean predicts better

    @classmethod
    def from_predictions(cls, observed: FloatArray, predicted: FloatArray) -> ErrorMetrics:
        """Return the metrics of `predicted` (n,) against `observed` (n,); NaN if n is 0."""
        if not len(observed):
            return cls(n=0, rmse=nan, relative_rmse=nan, mae=nan, bias=nan, r2=nan)
        errors = predicted - observed
        rmse = float(compute_rmse(errors))
        has_positive_mean = observed.min() >= 0 and observed.any()
        return cls(
            n=len(errors),
            rmse=rmse,
            relative_rmse=rmse / float(observed.mean()) if has_positive_mean else nan,
            mae=compute_mae(errors),
            bias=float(errors.mean()),
            r2=1 - rmse**2 / float(observed.var()) if np.ptp(observed) else nan,
        )


@dataclass(frozen=True)
class FitStatistics:
    """Fit of a linear smoother with hat matrix S, by the conventions of mgwr (Oshan et al. 2019)."""

    n: int
    rss: float
    tss: float
    parameters: float  # effective number of parameters, tr S
    mae: float
    cv: float  # mean squared LOO error

    @classmethod
    def from_residuals(cls, y: FloatArray, residuals: FloatArray, leverage: FloatArray) -> FitStatistics:
        """Return the statistics of a fit to `y` (n,) from its `residuals` and the diagonal of S, `leverage`."""
        return cls(
            n=len(y),
            rss=float(np.sum(residuals**2)),
            tss=float(y.var() * len(y)),
            parameters=float(leverage.sum()),
            mae=compute_mae(residuals),
            cv=float(np.mean(compute_loo_errors(residuals, leverage) ** 2)),
        )

    @property
    def sigma2(self) -> float:
        return self.rss / (self.n - self.parameters)

    @property
    def rmse(self) -> float:
        return (self.rss / self.n) ** 0.5

    @property
    def loo_rmse(self) -> float:
        return self.cv**0.5

    @property
    def r2(self) -> float:
        return 1 - self.rss / self.tss

    @property
    def adjusted_r2(self) -> float:
        return 1 - (1 - self.r2) * (self.n - 1) / (self.n - self.parameters - 1)

    @property
    def log_likelihood(self) -> float:
        return -float(_compute_gaussian_deviance(self.n, np.asarray(self.rss))) / 2

    @property
    def aic(self) -> float:
        return -2 * self.log_likelihood + 2 * (self.parameters + 1)

    @property
    def aicc(self) -> float:
        return float(compute_aicc(self.n, np.asarray(self.rss), np.asarray(self.parameters)))

    @property
    def bic(self) -> float:
        return -2 * self.log_likelihood + (self.parameters + 1) * float(np.log(self.n))


def compute_aicc(n: int, rss: FloatArray, parameter_count: FloatArray) -> FloatArray:
    """Return the corrected AIC of Hurvich, Simonoff and Tsai (1998).

    Args:
        n: Number of observations.
        rss: Residual sums of squares.
        parameter_count: Effective numbers of parameters. The AICc is infinite from n - 2.
    """
    degrees_of_freedom = n - parameter_count - 2
    is_defined = degrees_of_freedom > 0
    penalty = 2.0 * n * (parameter_count + 1) / np.where(is_defined, degrees_of_freedom, 1)
    return np.where(is_defined, _compute_gaussian_deviance(n, rss) + penalty, np.inf)


def compute_leverage_complement(leverage: FloatArray) -> FloatArray:
    """Return 1 - `leverage`; NaN where a row determines its own fit, so that its LOO error is undefined."""
    return np.where(leverage < 1 - LEVERAGE_TOLERANCE, 1 - leverage, np.nan)


def compute_loo_errors(residuals: FloatArray, leverage: FloatArray) -> FloatArray:
    """Return a linear smoother's LOO errors from its `residuals` and `leverage`."""
    return residuals / compute_leverage_complement(leverage)


def _compute_gaussian_deviance(n: int, rss: FloatArray) -> FloatArray:
    """Return -2 times the maximised Gaussian log-likelihood."""
    return n * np.log(2 * np.pi * np.maximum(rss, np.finfo(float).tiny) / n) + n
