"""False alarms and power of the screening that every tool shares."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ...algorithms.inputs.screening.missing_codes import ValueCounts, find_codes
from ...algorithms.inputs.screening.stray_locations import find_remote_points
from ...core.numerics.gross_values import find_gross_values
from . import register_study

type Generator = Callable[[np.random.Generator, int], Any]

ROW_COUNTS = (30, 100, 400, 2_000)
CLEAN_FIELDS: dict[str, Generator] = {
    "normal": lambda rng, n: rng.normal(600, 100, n),
    "rounded temperature": lambda rng, n: np.round(rng.normal(8, 6, n)),
    "lognormal": lambda rng, n: rng.lognormal(3, 1, n),
    "wide rounded lognormal": lambda rng, n: np.round(rng.lognormal(2, 1.5, n)),
    "count": lambda rng, n: rng.poisson(3, n),
    "overdispersed count": lambda rng, n: rng.negative_binomial(0.5, 0.05, n),
    "zero-inflated count": lambda rng, n: rng.poisson(20, n) * (rng.random(n) < 0.2),
    "zero-inflated lognormal": lambda rng, n: np.round(rng.lognormal(1, 1, n), 1) * (rng.random(n) < 0.3),
}
CLEAN_PATTERNS: dict[str, Generator] = {
    "uniform": lambda rng, n: rng.uniform(size=(n, 2)),
    "strip": lambda rng, n: rng.uniform(size=(n, 2)) * [100, 1],
    "normal": lambda rng, n: rng.normal(size=(n, 2)),
    "clustered": lambda rng, n: rng.uniform(size=(5, 2))[rng.integers(5, size=n)] + rng.normal(0, 0.02, (n, 2)),
}


def simulate_field(rng: np.random.Generator, generate: Generator) -> dict[str, bool]:
    values = generate(rng, int(rng.choice(ROW_COUNTS))).astype(float)
    return {
        "a clean value is taken for a code": bool(find_codes(ValueCounts.from_values(values))),
        "a clean value is called gross": len(find_gross_values(values)) > 0,
        "one -9999 is found": -9999 in find_codes(ValueCounts.from_values(np.r_[-9999, values])),
        "100 times the maximum is called gross": 0 in find_gross_values(np.r_[100 * values.max(), values]),
    }


def simulate_pattern(rng: np.random.Generator, generate: Generator) -> dict[str, bool]:
    points = generate(rng, int(rng.choice(ROW_COUNTS)))
    remote_point = points.mean(axis=0) + 5 * np.ptp(points, axis=0)
    return {
        "a clean point is called remote": bool(find_remote_points(points).any()),
        "a point 5 map widths away is found": bool(find_remote_points(np.vstack([remote_point, points]))[0]),
    }


for _name, _generate in CLEAN_FIELDS.items():
    register_study("screening", f"{_name} field", 2_000, generate=_generate)(simulate_field)
for _name, _generate in CLEAN_PATTERNS.items():
    register_study("screening", f"{_name} points", 2_000, generate=_generate)(simulate_pattern)
