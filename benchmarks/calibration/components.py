"""Calibration of the component tools: false skill, false patterns, and their power."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from ...core.areal.proximity import nearest
from ...core.arrays import FloatArray
from ...core.components.forecast_skill import SIGNIFICANCE_LEVEL
from ...core.components.multispati import multispati
from ...core.components.outliers import find_outliers
from ...core.components.pca import pca
from ...core.components.pcr import PredictorField, pcr
from ...core.components.spatial_pca import spatial_pca
from . import register_study

FACTOR_COUNT = 3
MATERN_RANGE = 0.2


def generate_autoregressive_series(rng: np.random.Generator, n: int, p: int, autocorrelation: float) -> FloatArray:
    """Return `p` stationary AR(1) series (n, p) with variance 1."""
    series = rng.normal(size=(n, p))
    for index in range(1, n):
        series[index] = autocorrelation * series[index - 1] + np.sqrt(1 - autocorrelation**2) * series[index]
    return series


def generate_smooth_fields(rng: np.random.Generator, coords: FloatArray, count: int) -> FloatArray:
    """Return `count` standard Gaussian fields (count, p) with a Matérn 3/2 covariance."""
    distances = cdist(coords, coords) / MATERN_RANGE
    covariance = (1 + distances) * np.exp(-distances) + 1e-8 * np.eye(len(coords))
    return (np.linalg.cholesky(covariance) @ rng.normal(size=(len(coords), count))).T


def make_month_labels(n: int) -> list[str]:
    return [f"{2001 + month // 12}-{month % 12 + 1:02}" for month in range(n)]


def generate_forecast(
    rng: np.random.Generator,
    *,
    n: int = 36,
    autocorrelation: float = 0.0,
    trend_amplitude: float = 0.0,
    seasonal_amplitude: float = 0.0,
    coupling: float = 0.0,
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return 30 sites, a predictor and a response. Only `coupling`, their factors' correlation, gives true skill."""
    coords = rng.uniform(size=(30, 2))
    months = np.arange(n)[:, None]
    calendar_effect = trend_amplitude * months / n + seasonal_amplitude * np.sin(2 * np.pi * months / 12)
    predictor_scores, other_scores = np.hsplit(generate_autoregressive_series(rng, n, 6, autocorrelation), 2)
    response_scores = coupling * predictor_scores + np.sqrt(1 - coupling**2) * other_scores
    patterns = np.vsplit(generate_smooth_fields(rng, coords, 2 * FACTOR_COUNT) / np.sqrt(FACTOR_COUNT), 2)
    X, Y = (
        scores @ field_patterns + calendar_effect + rng.normal(0, 0.5, (n, len(coords)))
        for scores, field_patterns in zip((predictor_scores, response_scores), patterns, strict=True)
    )
    return coords, X, Y


@register_study("pcrforecast", "unrelated, with a seasonal cycle", 200, seasonal_amplitude=2.0)
@register_study("pcrforecast", "unrelated, with a trend", 200, trend_amplitude=2.0)
@register_study("pcrforecast", "unrelated, AR(1) 0.8", 200, autocorrelation=0.8)
@register_study("pcrforecast", "unrelated, AR(1) 0.9, 120 months", 50, n=120, autocorrelation=0.9)
@register_study("pcrforecast", "unrelated, 18 months with a cycle", 200, n=18, seasonal_amplitude=2.0)
@register_study("pcrforecast", "unrelated, 20 years, AR(1) 0.5", 200, n=20, is_monthly=False, autocorrelation=0.5)
@register_study("pcrforecast", "two unrelated predictors, AR(1) 0.8", 100, predictor_count=2, autocorrelation=0.8)
@register_study("pcrforecast", "coupling 0.7", 100, coupling=0.7)
@register_study("pcrforecast", "coupling 0.7, AR(1) 0.8", 100, coupling=0.7, autocorrelation=0.8)
@register_study("pcrforecast", "smooth patterns, unrelated, AR(1) 0.8", 40, smoothness=None, autocorrelation=0.8)
@register_study("pcrforecast", "smooth patterns, coupling 0.7", 40, smoothness=None, coupling=0.7)
def simulate_forecast(
    rng: np.random.Generator,
    *,
    n: int = 36,
    is_monthly: bool = True,
    predictor_count: int = 1,
    smoothness: float | None = 0.0,
    **options: Any,
) -> dict[str, Any]:
    coords, X, Y = generate_forecast(rng, n=n + 1, **options)
    times = make_month_labels(n + 1) if is_monthly else [str(2001 + year) for year in range(n + 1)]
    others = [generate_forecast(rng, n=n + 1, **options) for _ in range(predictor_count - 1)]
    further = [PredictorField(other_coords, values[:n]) for other_coords, values, _ in others]
    result = pcr(coords, X[:n], Y[:n], further_predictors=further, times=times[:n], smoothness=smoothness)
    forecast = result.forecast(X[n:], times[n:], further=[values[n:] for _, values, _ in others])
    return {
        "beats climatology": result.has_skill,
        "p < 0.05": result.association.p_value < SIGNIFICANCE_LEVEL,
        "coverage at the next time": np.mean((forecast.lower < Y[n]) & (Y[n] < forecast.upper)),
    }


@register_study("spatialpca", "white noise", 200)
@register_study("spatialpca", "AR(1) 0.5 noise", 200, autocorrelation=0.5)
@register_study("spatialpca", "AR(1) 0.8 noise", 200, autocorrelation=0.8)
@register_study("spatialpca", "AR(1) 0.8 noise and a seasonal cycle", 200, autocorrelation=0.8, seasonal_amplitude=3.0)
@register_study("spatialpca", "white noise, 30 % of rows repeated", 200, repeated_fraction=0.3)
@register_study("spatialpca", "one pattern in white noise", 200, amplitude=0.5)
@register_study("spatialpca", "one pattern in AR(1) 0.8 noise", 200, amplitude=0.5, autocorrelation=0.8)
def simulate_patterns(
    rng: np.random.Generator,
    *,
    amplitude: float = 0.0,
    autocorrelation: float = 0.0,
    seasonal_amplitude: float = 0.0,
    repeated_fraction: float = 0.0,
) -> dict[str, Any]:
    n = 36
    p = 60
    coords = rng.uniform(size=(p, 2))
    pattern, cycle_pattern = generate_smooth_fields(rng, coords, 2)
    Y = generate_autoregressive_series(rng, n, p, autocorrelation)
    Y += amplitude * generate_autoregressive_series(rng, n, 1, autocorrelation) * pattern
    Y += seasonal_amplitude * np.outer(np.sin(2 * np.pi * np.arange(n) / 12), cycle_pattern)
    rows = np.append(np.arange(p), rng.integers(p, size=round(repeated_fraction * p)))
    times = make_month_labels(n) if seasonal_amplitude else None
    result = spatial_pca(coords[rows], Y[:, rows], times=times, sparseness=0.0)
    is_supported = result.count_curve is not None and result.count_curve.has_supported_pattern
    return {"a pattern holds": is_supported, "several patterns hold": is_supported and result.n_components > 1}


def generate_planted_surface(
    rng: np.random.Generator, *, n: int = 200, amplitude: float = 0.0
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return coordinates, 8 fields with a strong factor without geography, and a surface that they hold weakly."""
    coords = rng.uniform(size=(n, 2))
    surface = 2 * np.sin(2 * np.pi * coords[:, 0]) * np.sin(2 * np.pi * coords[:, 1])
    X = 1.5 * rng.normal(size=(n, 1)) + rng.normal(size=(n, 8)) + amplitude * np.outer(surface, [1, -1] * 4)
    return coords, X, surface


@register_study("multispati", "no geography", 400)
@register_study("multispati", "no geography, lognormal fields", 400, is_skewed=True)
@register_study("multispati", "a surface of amplitude 0.3", 200, amplitude=0.3)
@register_study("multispati", "a surface of amplitude 0.5", 200, amplitude=0.5)
def simulate_multispati(rng: np.random.Generator, *, is_skewed: bool = False, **options: Any) -> dict[str, Any]:
    coords, X, surface = generate_planted_surface(rng, **options)
    X = np.exp(X) if is_skewed else X
    result = multispati(X, nearest(coords), permutations=100)
    return {
        "global structure": result.global_p_values[0] < SIGNIFICANCE_LEVEL,
        "local structure": result.local_p_values[0] < SIGNIFICANCE_LEVEL,
        "correlation of sPC1 with the surface": abs(np.corrcoef(result.scores(X)[:, 0], surface)[0, 1]),
        "correlation of PC1 with the surface": abs(np.corrcoef(result.plain.scores(X)[:, 0], surface)[0, 1]),
    }


@register_study("pca", "normal rows", 1_000)
@register_study("pca", "lognormal rows", 1_000, is_skewed=True)
@register_study("pca", "one value off by 6 residual standard deviations", 1_000, shift=6.0)
def simulate_outliers(rng: np.random.Generator, *, is_skewed: bool = False, shift: float = 0.0) -> dict[str, Any]:
    X = 3 * rng.normal(size=(200, 1)) + rng.normal(size=(200, 6))
    X[0, 0] += shift
    X = np.exp(X / 6) if is_skewed else X
    is_outlier = find_outliers(pca(X), X).is_outlier
    return {"any outlier": is_outlier.any(), "the first row is an outlier": is_outlier[0]}
