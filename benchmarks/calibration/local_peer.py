"""The same measures as in `local`, of the Python package mgwr on the same data sets."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from ...core.arrays import FloatArray
from ..peers import run_python_peer
from . import register_study
from .local_data import generate_sample

MEASURE_NAMES = (
    "AICc prefers the local model by more than 3",
    "coverage of x1",
    "coverage of the other slopes",
    "the zero field is significant somewhere",
)
BATCH_SIZE = 10  # data sets per process, which takes seconds to start

MGWR_SCRIPT = """from mgwr.gwr import GWR, MGWR
from mgwr.sel_bw import Sel_BW
from spglm.family import Poisson
def measure(table):
    coords, y, exposure = table[:, :2], table[:, 2:3], table[:, 3:4]
    X, slopes = np.hsplit(table[:, 4:], 2)
    options = {"n_jobs": 1, "family": Poisson(), "offset": exposure} if is_poisson else {"n_jobs": 1}
    aicc = GWR(coords, y, X, 1e9, fixed=True, **options).fit().aicc
    if is_multiscale:
        slopes = slopes * X.std(axis=0)
        X = (X - X.mean(axis=0)) / X.std(axis=0)
        selector = Sel_BW(coords, y, X, multi=True, n_jobs=1)
        selector.search()
        fit = MGWR(coords, y, X, selector, n_jobs=1).fit()
    else:
        fit = GWR(coords, y, X, Sel_BW(coords, y, X, **options).search(), **options).fit()
    is_covered = abs(fit.params[:, 1:] - slopes) <= 1.96 * fit.bse[:, 1:]
    return [fit.aicc < aicc - 3, is_covered[:, 0].mean(), is_covered[:, 1:].mean(), fit.filter_tvals()[:, -1].any()]
measures = np.array([measure(table) for table in tables], dtype=float)
def job():
    return measures"""


@register_study("gwr", "mgwr package: constant slopes", 30)
@register_study("gwr", "mgwr package: clustered sites", 30, clustered=True)
@register_study("gwr", "mgwr package: x1 varies", 30, slope_deviation=0.5, error_spatial_fraction=0.0)
@register_study("gwr", "mgwr package: Poisson", 10, family="poisson")
@register_study("mgwr", "mgwr package: constant slopes", 10, is_multiscale=True)
@register_study(
    "mgwr", "mgwr package: x1 varies", 10, is_multiscale=True, slope_deviation=0.5, error_spatial_fraction=0.0
)
def simulate_mgwr_package(rng: np.random.Generator, **options: Any) -> dict[str, float]:
    seed_sequence: Any = rng.bit_generator.seed_seq
    batch_index, index = divmod(seed_sequence.entropy, BATCH_SIZE)
    return dict(zip(MEASURE_NAMES, _measure_batch(batch_index, **options)[index], strict=True))


@cache
def _measure_batch(batch_index: int, *, is_multiscale: bool = False, **options: Any) -> FloatArray:
    """Return the measures (data sets, measures) for the seeds of `batch_index`."""
    tables = []
    for seed in range(batch_index * BATCH_SIZE, (batch_index + 1) * BATCH_SIZE):
        sample = generate_sample(np.random.default_rng(seed), **options)
        exposure = np.ones(len(sample.y)) if sample.exposure is None else sample.exposure
        tables.append(np.column_stack([sample.coords, sample.y, exposure, sample.X, sample.slopes]))
    peer = run_python_peer(
        "mgwr", MGWR_SCRIPT, tables=np.array(tables), is_poisson="family" in options, is_multiscale=is_multiscale
    )
    return np.full((BATCH_SIZE, len(MEASURE_NAMES)), np.nan) if peer.timed_out else peer.values.reshape(BATCH_SIZE, -1)
