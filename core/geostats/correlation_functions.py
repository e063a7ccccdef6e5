"""Isotropic correlation functions R(u) of the scaled distance u = distance / range, parameterised as in gstat."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from math import exp, lgamma, log

import numpy as np
from scipy import special

from ..arrays import FloatArray

# exp() is much slower where it underflows, and so is all arithmetic on subnormal results.
MAX_EXPONENT = 100.0
LOG_RANGE_STEP = 1e-4  # of a central difference
MATERN_TABLE_MIN_DISTANCE = 1e-25
MATERN_TABLE_STEP = 1 / 512  # in log u; gives an interpolation error below 1e-12


def _evaluate_exponential(u: FloatArray, shape: float = 0.0) -> FloatArray:
    """Return exp(-u)."""
    np.minimum(u, MAX_EXPONENT, out=u)
    return np.exp(np.negative(u, out=u), out=u)


def _evaluate_spherical(u: FloatArray, shape: float) -> FloatArray:
    """Return 1 - 1.5 u + 0.5 u^3 up to u = 1, and 0 beyond it."""
    np.minimum(u, 1.0, out=u)
    quadratic_factor = u * u
    quadratic_factor -= 3.0
    u *= quadratic_factor
    u += 2.0
    u *= 0.5
    return u


def _evaluate_gaussian(u: FloatArray, shape: float) -> FloatArray:
    """Return exp(-u^2)."""
    return _evaluate_exponential(np.square(u, out=u))


def _evaluate_powered_exponential(u: FloatArray, shape: float) -> FloatArray:
    """Return exp(-u^shape)."""
    return _evaluate_exponential(np.power(u, shape, out=u))


def _evaluate_matern(u: FloatArray, shape: float) -> FloatArray:
    """Return u^v K_v(u) / (2^(v-1) Gamma(v)) for the smoothness v = `shape`, in closed form at half-integers."""
    np.minimum(u, MAX_EXPONENT, out=u)
    if shape == 0.5:
        return _evaluate_exponential(u)
    if shape == 1.5:
        polynomial = 1 + u
    elif shape == 2.5:
        polynomial = 1 + u * (1 + u / 3)
    else:
        return _interpolate_matern(u, shape)
    return np.multiply(_evaluate_exponential(u), polynomial, out=u)


def _interpolate_matern(u: FloatArray, shape: float) -> FloatArray:
    """Evaluate the Matern spline by Horner's rule, which is many times faster than the Bessel function."""
    is_zero = u == 0
    offsets = np.log(np.maximum(u, MATERN_TABLE_MIN_DISTANCE, out=u), out=u)
    offsets -= log(MATERN_TABLE_MIN_DISTANCE)
    offsets /= MATERN_TABLE_STEP
    interval_indices = offsets.astype(np.intp)
    offsets -= interval_indices
    cubic_coefficients, *lower_coefficients = _build_matern_table(shape)
    values = cubic_coefficients.take(interval_indices)
    for coefficients in lower_coefficients:
        values *= offsets
        values += coefficients.take(interval_indices)
    values[is_zero] = 1.0
    return values


@lru_cache(maxsize=4)
def _build_matern_table(shape: float) -> tuple[FloatArray, ...]:
    """Return the coefficients of a cubic Hermite spline in log u, in descending powers."""
    interval_count = log(MAX_EXPONENT / MATERN_TABLE_MIN_DISTANCE) / MATERN_TABLE_STEP
    log_u = log(MATERN_TABLE_MIN_DISTANCE) + MATERN_TABLE_STEP * np.arange(interval_count + 2)
    u = np.exp(log_u)
    scale = np.exp(shape * (log_u - log(2)) + log(2) - lgamma(shape))
    values = scale * special.kv(shape, u)
    slopes = -MATERN_TABLE_STEP * scale * u * special.kv(shape - 1, u)
    increments = np.diff(values)
    left_slopes = slopes[:-1]
    right_slopes = slopes[1:]
    return (
        left_slopes + right_slopes - 2 * increments,
        3 * increments - 2 * left_slopes - right_slopes,
        left_slopes,
        values[:-1],
    )


# Each takes u and the shape parameter, and may overwrite u.
CORRELATION_FUNCTIONS: dict[str, Callable[[FloatArray, float], FloatArray]] = {
    "exponential": _evaluate_exponential,
    "spherical": _evaluate_spherical,
    "gaussian": _evaluate_gaussian,
    "matern": _evaluate_matern,
    "powered": _evaluate_powered_exponential,
}


def compute_log_range_derivatives(kind: str, shape: float, u: FloatArray, values: FloatArray) -> FloatArray:
    """Return -u R'(u), times the scale of `values`, which are proportional to R(`u`) for the function `kind`."""
    if kind == "spherical":
        u = np.minimum(u, 1.0)
        return values * (3 * u * (1 + u) / np.maximum((1 - u) * (2 + u), 1e-300) * (values > 0))
    if kind != "matern":
        power = {"exponential": 1.0, "gaussian": 2.0}.get(kind, shape)
        return values * (u if power == 1 else power * u**power)
    if shape == 1.5:
        return values * u * u / (1 + u)
    ratios = _evaluate_matern(u * exp(-LOG_RANGE_STEP), shape) / _evaluate_matern(u * exp(LOG_RANGE_STEP), shape)
    return values * np.log(ratios) / (2 * LOG_RANGE_STEP)
