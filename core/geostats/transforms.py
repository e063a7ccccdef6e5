"""Power transforms (Box and Cox 1964) from a variable to its Gaussian scale, and the moments on the way back."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from ..arrays import FloatArray

POWER_NAMES = {1.0: "none", 0.5: "square root", 0.25: "fourth root", 0.0: "log"}
QUADRATURE_NODES, QUADRATURE_WEIGHTS = np.polynomial.legendre.leggauss(32)
QUADRATURE_HALF_WIDTH = 7.5  # in standard deviations
MAX_LOG_VARIANCE = 1e3
MAX_STANDARD_SCORE = 30.0  # keeps normal densities above the underflow limit


@dataclass(frozen=True)
class Transform:
    """y = value^power, or the natural logarithm for the power 0."""

    power: float = 1.0
    detection_limit: float | None = None  # if set, a value below it is recorded as 0: a censored, or tobit, model
    is_non_negative: bool = False  # predictions and limits are at least 0

    @property
    def name(self) -> str:
        return POWER_NAMES[self.power]

    @property
    def is_linear(self) -> bool:
        return self.power == 1 and self.detection_limit is None

    @property
    def lower_bound(self) -> float:
        """The y at and below which the value is 0."""
        if self.detection_limit is not None:
            return float(self.transform_values(np.array(self.detection_limit)))
        return 0.0 if self.power and (self.is_non_negative or self.power != 1) else -np.inf

    def transform_values(self, values: FloatArray) -> FloatArray:
        """Return y. Values below the detection limit give `lower_bound`."""
        if self.detection_limit is not None:
            values = np.maximum(values, self.detection_limit)
        return values**self.power if self.power else np.log(values)

    def compute_derivatives(self, values: FloatArray) -> FloatArray:
        """Return dy / dvalue."""
        return (self.power or 1.0) * values ** (self.power - 1)

    def invert_values(self, y: FloatArray) -> FloatArray:
        """Return the values at `y`. Quantiles transform in this way, but means do not."""
        return np.where(y <= self.lower_bound, 0.0, self._invert_above_bound(np.maximum(y, self.lower_bound)))

    def compute_moments(self, mean: FloatArray, variance: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the mean and the variance of the values, for Gaussian y with `mean` and `variance`."""
        if self.is_linear:
            return self.invert_values(mean), variance
        if self.lower_bound == -np.inf:
            with np.errstate(over="ignore"):
                value_mean = np.exp(mean + variance / 2)
                return value_mean, value_mean**2 * np.expm1(np.minimum(variance, MAX_LOG_VARIANCE))
        median = self.invert_values(mean)
        first_moment = np.zeros(len(mean))
        second_moment = np.zeros(len(mean))
        for _, weights, values in self._iterate_nodes(mean, variance):
            deviations = values - median
            first_moment += weights * deviations
            second_moment += weights * deviations**2
        first_moment[variance == 0] = 0.0
        second_moment[variance == 0] = 0.0
        return np.maximum(median + first_moment, 0.0), np.maximum(second_moment - first_moment**2, 0.0)

    def compute_hermite_coefficients(self, mean: FloatArray, variance: FloatArray, degree: int) -> FloatArray:
        """Return the values' coefficients (degree, m) in the orthonormal Hermite polynomials of y's standard score.

        Two values whose y have the correlation r have the covariance sum_k a_k b_k r^k over k >= 1 (Mehler).
        """
        scores, weights, values = (
            np.array(column) for column in zip(*self._iterate_nodes(mean, variance), strict=True)
        )
        polynomials = np.polynomial.hermite_e.hermevander(scores[1:], degree)[..., 1:]
        norms = np.sqrt(special.factorial(np.arange(1, degree + 1)))
        return np.einsum("nm,nmk->km", (weights * values)[1:], polynomials) / norms[:, None]

    def compute_exceedance(self, mean: FloatArray, variance: FloatArray, threshold: float) -> FloatArray:
        """Return the probability of a value above `threshold`, for Gaussian y with `mean` and `variance`."""
        is_bounded = self.is_non_negative or not self.is_linear
        if is_bounded and (threshold < 0 or (threshold == 0 and self.lower_bound == -np.inf)):
            return np.where(np.isnan(mean), np.nan, 1.0)
        excess = mean - self.transform_values(np.array(threshold, dtype=float))
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(variance == 0, excess > 0, special.ndtr(excess / np.sqrt(variance)))

    def _invert_above_bound(self, y: FloatArray) -> FloatArray:
        if self.power:
            return y ** (1 / self.power)
        with np.errstate(over="ignore"):
            return np.exp(y)

    def _iterate_nodes(
        self, mean: FloatArray, variance: FloatArray
    ) -> Iterator[tuple[FloatArray, FloatArray, FloatArray]]:
        """Yield standard scores, probabilities and values: the point mass at 0, then Gauss-Legendre nodes above it."""
        std = np.sqrt(variance)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            bound_scores = np.nan_to_num((self.lower_bound - mean) / std)
        start = np.clip(bound_scores, -QUADRATURE_HALF_WIDTH, MAX_STANDARD_SCORE)
        yield start, special.ndtr(bound_scores), np.zeros(len(mean))
        # exp(2 y) moves the mass of the second moment's integrand up by 2 standard deviations of y.
        stop = np.maximum(start, 0.0 if self.power else 2 * std) + QUADRATURE_HALF_WIDTH
        half_width = (stop - start) / 2
        for node, weight in zip(QUADRATURE_NODES, QUADRATURE_WEIGHTS, strict=True):
            scores = start + half_width * (1 + node)
            probabilities = weight / np.sqrt(2 * np.pi) * half_width * np.exp(-(scores**2) / 2)
            yield scores, probabilities, self._invert_above_bound(np.maximum(mean + std * scores, self.lower_bound))


IDENTITY = Transform()
LOGARITHM = Transform(power=0.0)
