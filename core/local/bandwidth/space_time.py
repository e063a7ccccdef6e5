"""Joint selection of a spatial and a temporal bandwidth, by profiling the criterion over the temporal one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...progress import Progress, scale_progress
from ..kernel_sums.space_time import SpaceTimeWeights
from .criterion import Criterion
from .criterion_cache import CriterionCache
from .grid import BandwidthGrid
from .selection import CriterionSearchResult, sample_leaves, select_best_bandwidth

MAX_RELATIVE_TIME_BANDWIDTH = 8  # of the time span; every period then has almost the same weight
MIN_RELATIVE_TIME_BANDWIDTH = 2**-9
TIME_GRID_RATIO = 2.0
TIME_REFINEMENT_RATIOS = (2**0.5, 2**0.25, 2**0.125)
SPATIAL_STEP_RATIO = 1.3
SPATIAL_REFINEMENT_RATIOS = (1.1, 1.03)
SAMPLE_LEAF_COUNT = 48  # about 4,500 locations, at which larger data are searched


@dataclass(frozen=True, eq=False, kw_only=True)
class SpaceTimeSearchResult(CriterionSearchResult[Any]):
    """The search for the spatial bandwidth at the best temporal one, which `weighting` holds."""

    weighting: SpaceTimeWeights


def search_space_time(
    build_criterion: Callable[[SpaceTimeWeights], Criterion[Any]],
    weighting: SpaceTimeWeights,
    *,
    bandwidth: float | None,
    time_bandwidth: float | None,
    min_neighbours: int,
    progress: Progress,
) -> SpaceTimeSearchResult:
    """Find the pair of bandwidths that minimises a criterion.

    Args:
        build_criterion: Returns the model's criterion under a kernel.
        weighting: The kernel over the data.
        bandwidth: The spatial bandwidth, or None to search for it.
        time_bandwidth: The temporal one, or None to search for it.
        min_neighbours: The minimum number of points that a local fit needs.
        progress: Receives the completed fraction.

    Raises:
        NoFeasibleBandwidthError: If the criterion is infinite for every pair.
    """
    all_leaves = weighting.neighbour_index.leaves
    leaves = sample_leaves(all_leaves, SAMPLE_LEAF_COUNT)
    grid = [bandwidth] if bandwidth else BandwidthGrid.from_weighting(weighting, min_neighbours).bandwidths
    bounds = (grid[0], grid[-1])
    time_grid = [time_bandwidth] if time_bandwidth else _build_time_grid(weighting)
    caches: dict[float, CriterionCache[Any]] = {}

    def minimise_over_space(lag: float, start: float) -> float:
        """Return the best spatial bandwidth downhill from `start`, at the temporal bandwidth `lag`."""
        stage = scale_progress(progress, 0.9 * (1 - 0.9 ** len(caches)), 0.9 * (1 - 0.9 ** (len(caches) + 1)))
        lag_weighting = replace(weighting, time_bandwidth=lag)
        cache = caches[lag] = CriterionCache(build_criterion(lag_weighting), lag_weighting, leaves)
        cache.bracket_minimum(start, SPATIAL_STEP_RATIO, bounds, stage)
        for bracket in cache.find_local_minima():
            cache.evaluate_bandwidths([cache.interpolate_parabolic_minimum(bracket)], scale_progress(stage, 1.0, 1.0))
        return next(iter(cache.rank_bandwidths()), grid[-1])

    def find_best_lag() -> float:
        return min(caches, key=lambda lag: (min(caches[lag].scores.values()), -lag))

    start = grid[len(grid) // 3]
    for lag in time_grid:
        start = minimise_over_space(lag, start)
        if not caches[lag].rank_bandwidths():
            break
    final_stage = scale_progress(progress, 1.0, 1.0)
    for ratio in TIME_REFINEMENT_RATIOS:
        best_lag = find_best_lag()
        start = select_best_bandwidth(caches[best_lag], final_stage)
        for lag in (best_lag * ratio, best_lag / ratio):
            if time_grid[-1] < lag < time_grid[0]:
                minimise_over_space(lag, start)

    best_weighting = replace(weighting, time_bandwidth=find_best_lag())
    cache = caches[best_weighting.time_bandwidth]
    for ratio in SPATIAL_REFINEMENT_RATIOS:
        cache.bracket_minimum(select_best_bandwidth(cache, final_stage), ratio, bounds, final_stage)
    best = select_best_bandwidth(cache, final_stage)
    is_sampled = len(leaves) < len(all_leaves)
    if is_sampled:  # the sample may have omitted the locations at which the optimum is singular
        full_cache = CriterionCache(cache.criterion, best_weighting)
        while full_cache.evaluate_bandwidths([best], final_stage) and not full_cache.rank_bandwidths():
            best = min(best * SPATIAL_STEP_RATIO, bounds[1])
        best = select_best_bandwidth(full_cache, final_stage)
    bandwidths, scores = cache.get_curve()
    return SpaceTimeSearchResult(
        bandwidth=best,
        bandwidths=bandwidths,
        scores=scores,
        sampled=is_sampled,
        exact_bandwidths=bandwidths,
        exact_sums=cache.get_sums(bandwidths.tolist()),
        weighting=best_weighting,
    )


def _build_time_grid(weighting: SpaceTimeWeights) -> list[float]:
    """Return decreasing temporal bandwidths, down to one at which each period stands alone."""
    times = np.unique(weighting.times)
    span = times[-1] - times[0]
    lower = max(np.diff(times).min() / weighting.kernel.support_radius, MIN_RELATIVE_TIME_BANDWIDTH * span)
    upper = MAX_RELATIVE_TIME_BANDWIDTH * span
    step_count = int(np.ceil(np.log(upper / lower) / np.log(TIME_GRID_RATIO)))
    return np.geomspace(upper, lower, step_count + 1).tolist()
