"""Errors and warnings about bandwidths at which the local fits of a regression are singular."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arrays import FloatArray
from ..errors import InputError
from ..formatting import format_count
from .bandwidth.selection import CriterionSearchResult
from .design import ScaledDesign
from .kernel_sums.space_time import SpaceTimeWeights
from .singular_terms import MAX_BINDING_RATIO, describe_held_terms
from .specification import Specification

BANDWIDTH_REMEDY = "Increase BANDWIDTH, or leave it empty to search."


def check_bandwidth_feasible(
    design: ScaledDesign, bandwidth: float, singular_counts: FloatArray, hat_trace: float
) -> None:
    """Check that a fit is defined at every location and has residual degrees of freedom.

    Args:
        design: The regression's data.
        bandwidth: The fit's bandwidth.
        singular_counts: The number of singular local fits (p,), by the term at which they failed.
        hat_trace: The effective number of parameters.

    Raises:
        InputError: If the bandwidth is too small.
    """
    if singular_counts.any():
        raise InputError(
            f"The bandwidth {bandwidth:g} is too small: {design.describe_singular_terms(singular_counts)}, "
            f"so the local fits there are singular. {BANDWIDTH_REMEDY}"
        )
    if hat_trace >= design.sampling.location_count - 2:
        count = format_count(design.sampling.location_count, "location" if design.sampling.has_repeats else "feature")
        raise InputError(
            f"The bandwidth {bandwidth:g} is too small: the model has {hat_trace:,.1f} effective parameters for "
            f"{count}, so it interpolates the data. {BANDWIDTH_REMEDY}"
        )


def describe_specification(design: ScaledDesign, specification: Specification[Any]) -> list[str]:
    """Return the warnings about the `specification` of `design`."""
    model = specification.model
    notes = describe_held_terms([design.terms[1 + j] for j in specification.held_columns])
    if not (design.sampling.has_repeats or isinstance(model.weighting, SpaceTimeWeights)):
        notes += model.weighting.describe_coincident_points()
    if specification.search:
        notes += describe_singular_bandwidths(specification.search, model.design, adaptive=model.weighting.adaptive)
    return notes


def describe_singular_bandwidths(
    search: CriterionSearchResult[Any], design: ScaledDesign, *, adaptive: bool
) -> list[str]:
    """Return a warning if `search` met singular fits of `design`, close enough to its `adaptive` optimum to move it."""
    singular_counts = search.exact_sums.singular_counts
    singular_indices = np.flatnonzero(singular_counts.any(axis=1))
    if not len(singular_indices):
        return []
    max_bandwidth = search.exact_bandwidths[singular_indices[-1]]
    if search.bandwidth > MAX_BINDING_RATIO * max_bandwidth or (adaptive and max_bandwidth <= len(design.terms) + 1):
        return []
    cause = design.describe_singular_terms(singular_counts[singular_indices[-1]])
    warning = (
        f"The search skipped {format_count(len(singular_indices), 'bandwidth')} at which local fits are singular. "
        f"At the largest of them, {max_bandwidth:,.6g}, {cause}."
    )
    if not adaptive:
        warning += " An isolated feature has the same effect, which an adaptive bandwidth avoids."
    return [warning]
