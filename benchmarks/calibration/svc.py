"""Studies of the varying-coefficient model: coverage, false significance, power and accuracy."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...core.arrays import BoolArray
from ...core.local.svc import svc
from ...core.local.svc.result import SvcResult
from ...core.model.metrics import compute_rmse
from ...core.model.prediction import NORMAL_QUANTILE_95
from . import register_study
from .local_data import RegressionSample, generate_discrete_regression, generate_regression
from .planted_surfaces import SCENARIOS, generate_planted_regression

TEST_ROW_COUNT = 300


def _fit_leading_rows(sample: RegressionSample, row_count: int | None = None) -> tuple[SvcResult, BoolArray]:
    """Return the fit to `row_count` rows of `sample`, and where its intervals cover the slopes."""
    rows = slice(row_count)
    fit = svc(sample.coords[rows], sample.X[rows], sample.y[rows], family=sample.family, exposure=sample.exposure)
    errors = fit.estimates.coefficients[:, 1:] - sample.slopes[rows]
    return fit, np.abs(errors) < NORMAL_QUANTILE_95 * fit.estimates.standard_errors[:, 1:]


def simulate_planted_surfaces(rng: np.random.Generator, row_count: int, **options: Any) -> dict[str, Any]:
    sample = generate_planted_regression(rng, row_count + TEST_ROW_COUNT, **options)
    fit, is_covered = _fit_leading_rows(sample, row_count)
    lower, upper = fit.predict(sample.coords[row_count:], sample.X[row_count:]).compute_limits()
    return {
        "slope RMSE": compute_rmse(fit.estimates.coefficients[:, 1:] - sample.slopes[:row_count]),
        "varying slopes covered": is_covered[:, :2].mean(),
        "constant slopes covered": is_covered[:, 2:].mean(),
        "zero field significant somewhere": fit.estimates.significant[:, -1].any(),
        "new responses covered": np.mean((lower < sample.y[row_count:]) & (sample.y[row_count:] < upper)),
    }


for row_count, replicate_count in ((200, 50), (1_000, 8)):
    for scenario, options in SCENARIOS.items():
        name = f"{row_count:,} rows, {scenario}"
        register_study("svc", name, replicate_count, row_count=row_count, **options)(simulate_planted_surfaces)


def _summarise_constant_slopes(sample: RegressionSample) -> dict[str, Any]:
    fit, is_covered = _fit_leading_rows(sample)
    return {
        "x1 covered": is_covered[:, 0].mean(),
        "x1 significant": fit.estimates.significant[:, 1].mean(),
        "zero field covered": is_covered[:, -1].mean(),
        "zero field significant somewhere": fit.estimates.significant[:, -1].any(),
        "x1 significant on average": fit.mean_slopes.significant[0, 0],
        "zero field significant on average": fit.mean_slopes.significant[0, -1],
        "headline says that slopes vary": fit.variation.is_significant,
        "converged": fit.converged,
    }


@register_study("svc", "constant slopes", 80)
@register_study("svc", "constant slopes, clustered", 50, clustered=True)
@register_study("svc", "constant slopes, heavy tails", 50, misfit="heavy tails")
@register_study("svc", "constant slopes, noise grows with x1", 25, misfit="noise grows with x1")
@register_study("svc", "constant slopes, 30 % of rows copied", 25, misfit="copies")
@register_study("svc", "constant slopes, panel", 25, misfit="panel")
def simulate_gaussian(rng: np.random.Generator, **options: Any) -> dict[str, Any]:
    return _summarise_constant_slopes(generate_regression(rng, **options))


@register_study("svc", "poisson, constant slopes", 25, family="poisson")
@register_study("svc", "poisson, overdispersed", 25, family="poisson", effect_deviation=0.4, effect_spatial_fraction=0)
@register_study("svc", "poisson, varying slope", 25, family="poisson", slope_deviation=0.3)
@register_study("svc", "logistic, constant slopes", 25, family="logistic", site_count=400)
@register_study("svc", "logistic, varying slope", 25, family="logistic", site_count=400, slope_deviation=0.7)
def simulate_discrete(rng: np.random.Generator, **options: Any) -> dict[str, Any]:
    return _summarise_constant_slopes(generate_discrete_regression(rng, **options))
