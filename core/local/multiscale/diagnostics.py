"""Warnings about a multiscale fit."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...formatting import format_count, format_list
from ..kernel_sums.weights import KernelWeights
from .bandwidth_selection import BandwidthSelection
from .solver import MultiscaleSolution

# A point is isolated if its nearest-neighbour distance reaches both thresholds.
ISOLATION_RADIUS_FRACTION = 0.25  # of the data's radius
ISOLATION_QUANTILE_FACTOR = 10  # times the 90th percentile of those distances


def describe_convergence(solution: MultiscaleSolution, terms: Sequence[str]) -> list[str]:
    """Return warnings on concurvity among `terms`, and on the iteration limits that `solution` reached."""
    selection = solution.selection
    notes = []
    if constrained_terms := [terms[j] for j in selection.constrained_terms]:
        notes.append(
            f"The search excluded narrower bandwidths for {format_list(constrained_terms)}, at which the terms are "
            "locally collinear, for example because a field is constant within each town. Removing that field allows "
            "narrower bandwidths for the other terms."
        )
    if not selection.converged:
        notes.append(
            f"Not converged: the bandwidth search reached its limit of {format_count(selection.sweep_count, 'sweep')}, "
            "so the bandwidths may not be optimal. Increase MAX_SWEEPS."
        )
    if not solution.converged:
        notes.append(
            "Not converged: backfitting reached its iteration limit, so the coefficients and standard errors are "
            "provisional. Increase MAX_SWEEPS, or give wider bandwidths to fields that are almost constant locally."
        )
    return notes


def describe_isolated_point(weighting: KernelWeights, selection: BandwidthSelection) -> list[str]:
    """Return a warning if an isolated point of `weighting` raised the lower bound of a fixed-bandwidth `selection`."""
    if weighting.adaptive or not any(selection.searches):
        return []
    index = weighting.neighbour_index
    distances = index.compute_kth_distances(2)
    threshold = max(ISOLATION_RADIUS_FRACTION * index.radius, ISOLATION_QUANTILE_FACTOR * np.quantile(distances, 0.9))
    if distances.max() < threshold:
        return []
    return [
        f"An isolated feature lies {distances.max():,.6g} from its nearest neighbour. That raises the minimum fixed "
        "bandwidth, so local terms may appear global. Set BANDWIDTH_TYPE to adaptive, or exclude the feature."
    ]
