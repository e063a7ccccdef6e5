"""Each row's working response and the variance of its independent noise.

One variance per row carries the weights, a Gaussian response's unequal variance, the mean-variance relation of counts
and binary outcomes (penalised quasi-likelihood; Breslow and Clayton 1993), and the down-weighting of gross responses.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import FloatArray
from ..families import Family

# A response is gross beyond this many standard deviations from its held-out prediction. Its variance is then raised
# until it lies at that distance, so its influence falls to 0 as its error grows.
GROSS_Z = 5.0
# In standard deviations of the response. If it is mostly constant, all its other values would otherwise be gross.
MIN_GROSS_ERROR = 2.0
MIN_GLM_VARIANCE = 1e-6
MAX_FEATURE = 3.0  # the variance function is constant beyond this value of a scaled field or prediction
MAX_LOG_RATIO = 4.0  # a response that is constant in places would otherwise give those rows all the weight
MAX_LOG_VARIANCE_STEP = 2.0
VARIANCE_SCORING_STEP_COUNT = 4
VARIANCE_PRIOR_PRECISION = 10.0  # of each coefficient of the log variance
VARIANCE_SHRINKAGE = 2.0  # no variance function remains of a Wald statistic below this multiple of its null mean


@dataclass(frozen=True, eq=False)
class Observations:
    """The n rows of a fit, in random order."""

    points: FloatArray  # (n, d) in the canonical frame
    X: FloatArray  # (n, p) scaled, the intercept first
    y: FloatArray  # (n,) scaled if Gaussian
    weights: FloatArray  # (n,) with a mean of 1
    offset: FloatArray  # (n,) of the linear predictor
    family: Family | None  # None is Gaussian
    level_scale: float  # the robust standard deviation of a Gaussian `y`

    def take_leading_rows(self, row_count: int) -> Observations:
        """Return the first `row_count` rows."""
        rows = slice(row_count)
        return replace(
            self,
            points=self.points[rows],
            X=self.X[rows],
            y=self.y[rows],
            weights=self.weights[rows],
            offset=self.offset[rows],
        )


@dataclass(frozen=True, eq=False)
class RowNoise:
    """The working response (n,), whose noise variance is `sampling` + `excess` + the nugget times `relative`."""

    response: FloatArray
    sampling: FloatArray  # of a count or binary outcome at its mean
    relative: FloatArray
    excess: FloatArray  # positive for gross responses
    within_ratio: float = 1.0  # as in `SiteLayout.compute_site_noise`

    def compute_variances(self, log_nugget: float) -> FloatArray:
        """Return the noise variances (n,) at `log_nugget`."""
        return self.sampling + self.excess + np.exp(log_nugget) * self.relative


def build_row_noise(
    data: Observations,
    eta: FloatArray,
    *,
    held_out: FloatArray,
    held_out_variance: FloatArray | float,
    log_nugget: float,
    variance_coefficients: FloatArray,
) -> RowNoise:
    """Return the noise of a linearisation at `eta`.

    Args:
        data: The rows.
        eta: The linear predictor (n,) without the offset.
        held_out: Its estimate (n,) from the other sites, against which a response may be gross.
        held_out_variance: That estimate's variance.
        log_nugget: The current log nugget.
        variance_coefficients: The coefficients of `build_variance_features`.
    """
    zeros = np.zeros(len(eta))
    if data.family is None:
        relative = compute_variance_ratios(data.X, held_out / data.level_scale, variance_coefficients) / data.weights
        noise = RowNoise(response=data.y, sampling=zeros, relative=relative, excess=zeros)
        tolerance = zeros + (MIN_GROSS_ERROR * data.level_scale / GROSS_Z) ** 2
    else:
        mean = data.family.compute_mean(eta + data.offset)
        variance = np.maximum(data.family.compute_variance(mean), MIN_GLM_VARIANCE)
        response = eta + (data.y - mean) / variance
        sampling = 1 / (variance * data.weights)
        # A binary outcome can be neither overdispersed nor gross.
        if data.family.name == "logistic":
            return RowNoise(response=response, sampling=sampling, relative=zeros, excess=zeros)
        noise = RowNoise(response=response, sampling=sampling, relative=1 / data.weights, excess=zeros)
        tolerance = variance**-2.0  # an error of a few cases is never gross, however small the mean
    expected_square = held_out_variance + noise.compute_variances(log_nugget) + tolerance
    return replace(noise, excess=np.maximum(((noise.response - held_out) / GROSS_Z) ** 2 - expected_square, 0.0))


def build_variance_features(X: FloatArray, level: FloatArray) -> FloatArray:
    """Return the 2 p regressors of the log variance: the fields of `X` (n, p), `level` (n,) and their squares."""
    clipped = np.column_stack([X[:, 1:], level]).clip(-MAX_FEATURE, MAX_FEATURE)
    return np.column_stack([clipped, clipped**2 / MAX_FEATURE])


def compute_variance_ratios(X: FloatArray, level: FloatArray, coefficients: FloatArray) -> FloatArray:
    """Return the noise variances (n,) over the nugget, from `build_variance_features` and their `coefficients`."""
    return np.exp((build_variance_features(X, level) @ coefficients).clip(-MAX_LOG_RATIO, MAX_LOG_RATIO))


def fit_variance_function(
    features: FloatArray,
    squared_errors: FloatArray,
    base_noise: FloatArray,
    other_variance: FloatArray,
    start: FloatArray,
) -> tuple[FloatArray, float]:
    """Fit the log-linear model of the noise variance (Harvey 1976) to held-out errors, by Fisher scoring.

    The coefficients are shrunk by a positive-part James-Stein factor, so equal variances usually give exactly 0.

    Args:
        features: The regressors (n, q).
        squared_errors: The squared held-out errors (n,).
        base_noise: The noise variances (n,) where the regressors are 0.
        other_variance: The rest (n,) of the errors' variances.
        start: The current coefficients (q,).

    Returns:
        The coefficients (q,), and the change of the log nugget that keeps the geometric mean variance.
    """
    means = features.mean(axis=0)
    design = np.column_stack([np.ones(len(features)), features - means])
    penalty = np.diag(np.r_[1.0, np.full(len(start), VARIANCE_PRIOR_PRECISION)])
    coefficients = np.r_[means @ start, start]
    centre = np.r_[means @ start, 0 * start]
    for _ in range(VARIANCE_SCORING_STEP_COUNT):
        log_ratios = (features @ coefficients[1:]).clip(-MAX_LOG_RATIO, MAX_LOG_RATIO)
        noise = base_noise * np.exp(log_ratios + coefficients[0] - means @ coefficients[1:])
        fractions = noise / (noise + other_variance)
        squared_z_scores = np.minimum(squared_errors / (noise + other_variance), GROSS_Z**2)
        scores = design * (fractions * (squared_z_scores - 1) / 2)[:, None]
        weighted = design * fractions[:, None]
        information = weighted.T @ weighted / 2 + penalty
        step = np.linalg.solve(information, scores.sum(axis=0) - penalty @ (coefficients - centre))
        coefficients += step / max(1.0, np.abs(design @ step).max() / MAX_LOG_VARIANCE_STEP)
    # The sandwich covariance keeps heavy tails from passing for unequal variance.
    inverse = np.linalg.inv(information)
    slope_information = np.linalg.inv(inverse[1:, 1:])
    null_mean = np.vdot(slope_information, (inverse @ (scores.T @ scores) @ inverse)[1:, 1:])
    wald = coefficients[1:] @ slope_information @ coefficients[1:]
    shrunk = coefficients[1:] * max(0.0, 1 - VARIANCE_SHRINKAGE * null_mean / max(wald, np.finfo(float).tiny))
    return shrunk, float(means @ (start - shrunk))
