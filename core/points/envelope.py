"""Simulation envelopes, and the test of the studentised maximum absolute deviation (Myllymäki et al. 2017)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import BoolArray, FloatArray
from ..errors import InputError

SIGNIFICANCE_LEVEL = 0.05
TIE_TOLERANCE = 1e-9  # relative: curves that differ by less are equal
# The theoretical curve is used if the patterns' mean misses it by no more than the median deviation times
# MAX_BIAS_RATIO + MONTE_CARLO_ERROR_FACTOR / sqrt(patterns): a small bias, plus the mean's own sampling error.
MAX_BIAS_RATIO = 0.4
MONTE_CARLO_ERROR_FACTOR = 2
SCALE_FLOOR_QUANTILE = 0.25  # of the standard deviations; keeps distances with almost no pairs from deciding the test


@dataclass(frozen=True, eq=False)
class Envelope:
    """Envelopes of L. The observed curve leaves the global envelope if and only if `p_value` <= `global_level`.

    Curves have the shape (steps,), and are NaN at distances where any pattern's L is.
    """

    simulation_count: int
    expected: FloatArray
    pointwise_lower: FloatArray
    pointwise_upper: FloatArray
    pointwise_level: float  # the significance level at one distance chosen in advance
    critical_deviation: FloatArray  # the half-width of the global envelope
    global_level: float
    observed_deviation: float  # the test statistic
    exceedance_count: int  # of the simulations whose deviation is at least as large
    above: BoolArray  # where the observed curve is above the global envelope
    below: BoolArray

    @property
    def p_value(self) -> float:
        return (1 + self.exceedance_count) / (1 + self.simulation_count)

    @property
    def global_lower(self) -> FloatArray:
        return self.expected - self.critical_deviation

    @property
    def global_upper(self) -> FloatArray:
        return self.expected + self.critical_deviation


def compute_envelope(
    observed: FloatArray,
    simulated: FloatArray,
    theoretical: FloatArray | None = None,
    *,
    level: float = SIGNIFICANCE_LEVEL,
    scales: FloatArray | None = None,
) -> Envelope:
    """Rank an observed L curve among simulated ones.

    Args:
        observed: L of the data (steps,).
        simulated: L of the simulated patterns (simulations, steps).
        theoretical: The expected L (steps,). The patterns' mean replaces it if it is None, or if they miss it
            systematically, as they do on small islands.
        level: The significance level. The nearest level that the number of simulations allows is used.
        scales: The divisors (steps,) of the deviations. None selects the curves' standard deviations.

    Returns:
        The pointwise and global envelopes, and the test.

    Raises:
        InputError: If at every distance some curve is NaN.
    """
    curves = np.vstack([observed, simulated])
    curve_count = len(curves)
    is_defined = np.isfinite(curves).all(axis=0)
    if not is_defined.any():
        raise InputError(
            "The border correction leaves no distance at which every simulated pattern has a point far enough from "
            "the boundary, so no test is possible. Set CORRECTION to isotropic, or reduce MAX_DISTANCE."
        )
    expected = _estimate_expected_curve(curves, theoretical, is_defined)
    tolerance = TIE_TOLERANCE * np.abs(expected[is_defined]).max()
    if scales is None:
        scales = _estimate_scales(curves, tolerance)
    tolerance /= scales[is_defined].min()
    scaled_deviations = (curves - expected) / scales
    deviations = np.abs(scaled_deviations)[:, is_defined].max(axis=1)
    observed_deviation = float(deviations[0])
    simulated_deviations = np.sort(deviations[1:])
    exceedance_count = int(np.count_nonzero(simulated_deviations >= observed_deviation - tolerance))

    global_rank = max(1, int(level * curve_count + TIE_TOLERANCE))
    pointwise_rank = max(1, int(level * curve_count / 2 + TIE_TOLERANCE))
    critical_deviation = float(simulated_deviations[-global_rank])
    order_statistics = np.where(is_defined, np.sort(simulated, axis=0), np.nan)
    return Envelope(
        simulation_count=len(simulated),
        expected=expected,
        pointwise_lower=order_statistics[pointwise_rank - 1],
        pointwise_upper=order_statistics[-pointwise_rank],
        pointwise_level=2 * pointwise_rank / curve_count,
        critical_deviation=critical_deviation * scales,
        global_level=global_rank / curve_count,
        observed_deviation=observed_deviation,
        exceedance_count=exceedance_count,
        above=scaled_deviations[0] > critical_deviation + tolerance,
        below=-scaled_deviations[0] > critical_deviation + tolerance,
    )


def _winsorise_curves(curves: FloatArray) -> FloatArray:
    """Replace the extremes of `curves` at each distance, so that a strong departure cannot mask itself."""
    order_statistics = np.sort(curves, axis=0)
    trim_count = 1 if len(curves) > 2 else 0
    return curves.clip(order_statistics[trim_count], order_statistics[-1 - trim_count])


def _estimate_scales(curves: FloatArray, tolerance: float) -> FloatArray:
    """Return the standard deviations of `curves`, with a floor. Those up to `tolerance` are rounding errors."""
    standard_deviations = _winsorise_curves(curves).std(axis=0)
    positive_values = standard_deviations[standard_deviations > tolerance]
    if not len(positive_values):
        return np.ones(curves.shape[1])
    return np.fmax(standard_deviations, np.quantile(positive_values, SCALE_FLOOR_QUANTILE))


def _estimate_expected_curve(curves: FloatArray, theoretical: FloatArray | None, is_defined: BoolArray) -> FloatArray:
    """Return `theoretical` if the `curves` agree with it, and else the L of their winsorised mean K."""
    # The mean includes the observed curve, since the test is exact only if all curves are exchangeable.
    mean_curve = np.where(is_defined, np.sqrt(np.mean(_winsorise_curves(curves) ** 2, axis=0)), np.nan)
    if theoretical is None:
        return mean_curve
    median_deviation = np.median(np.abs(curves - mean_curve)[:, is_defined].max(axis=1))
    max_bias = median_deviation * (MAX_BIAS_RATIO + MONTE_CARLO_ERROR_FACTOR / len(curves) ** 0.5)
    if np.abs(theoretical - mean_curve)[is_defined].max() <= max_bias:
        return np.where(is_defined, theoretical, np.nan)
    return mean_curve
