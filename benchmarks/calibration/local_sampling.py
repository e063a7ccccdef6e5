"""Local regression on repeated locations, and its screening for gross responses."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...core.areal.moran import compute_residual_moran
from ...core.local.gross_responses import find_gross_responses
from ...core.local.gwr import gwr
from . import register_study

LOCATION_COUNT = 150
SALE_COUNT = 3000
MISTYPED_COUNT = 15


@register_study("gwr", "white noise, no repeats", 100, copy_count=0)
@register_study("gwr", "white noise, 10 % of rows are copies", 100, copy_count=17)
@register_study("gwr", "white noise, 40 % of rows are copies", 100, copy_count=100)
def simulate_repeated_noise(rng: np.random.Generator, copy_count: int) -> dict[str, Any]:
    """Measure the structure that GWR finds in noise at `LOCATION_COUNT` locations, with `copy_count` further rows."""
    coords = rng.random((LOCATION_COUNT, 2))
    x, y = rng.normal(size=(2, LOCATION_COUNT))
    rows = np.r_[:LOCATION_COUNT, rng.integers(0, LOCATION_COUNT, copy_count)]
    fit = gwr(coords[rows], x[rows, None], y[rows], inference="robust")
    moran = compute_residual_moran(coords, fit.std_residuals[:LOCATION_COUNT])
    return {
        "AICc prefers GWR by 3": fit.measures.aicc < fit.ols.measures.aicc - 3,
        "residuals cluster": moran is not None and moran.p_value < 0.05 and moran.z > 0,
        "R²": fit.measures.r2,
    }


@register_study("gwr", "3,000 prices, 15 of them times ten", 100, transform=np.asarray)
@register_study("gwr", "the logarithms of those prices", 100, transform=np.log)
def simulate_mistyped_prices(rng: np.random.Generator, transform: Any) -> dict[str, Any]:
    """Measure the screening of prices under `transform`, with errors of 20 %."""
    coords = rng.random((SALE_COUNT, 2))
    area = rng.lognormal(4.7, 0.3, SALE_COUNT)
    prices = area * np.exp(0.4 * np.sin(6 * coords[:, 0]) + 0.2 * rng.normal(size=SALE_COUNT))
    prices[:MISTYPED_COUNT] *= 10
    is_gross = find_gross_responses(coords, area[:, None], transform(prices))
    return {"mistyped rows found": is_gross[:MISTYPED_COUNT].mean(), "any other row": is_gross[MISTYPED_COUNT:].any()}


@register_study("gwr", "clean responses, 50 rows", 200, row_count=50)
@register_study("gwr", "clean responses, 1,000 rows", 200, row_count=1000)
def simulate_clean_responses(rng: np.random.Generator, row_count: int) -> dict[str, Any]:
    """Measure how often the screening leaves out any of `row_count` rows, by the response's distribution."""
    coords = rng.random((row_count, 2))
    X = rng.normal(size=(row_count, 2))
    responses = {
        "normal": rng.normal(size=row_count),
        "lognormal": rng.lognormal(0, 1, row_count),
        "counts": rng.poisson(2.0, row_count).astype(float),
        "zero-inflated": rng.gamma(0.7, size=row_count) * (rng.random(row_count) < 0.6),
        "t with 3 degrees of freedom": rng.standard_t(3, row_count),
    }
    return {name: find_gross_responses(coords, X, y).any() for name, y in responses.items()}
