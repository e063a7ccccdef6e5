"""The warnings of Poisson and logistic GWR: non-integer counts, separation and overdispersion."""

from __future__ import annotations

import numpy as np

from ..arrays import FloatArray
from ..formatting import format_count
from .bandwidth.selection import CriterionSearchResult
from .dispersion import Dispersion
from .families import Family
from .feasibility import BANDWIDTH_REMEDY
from .local_likelihood import GlmSums
from .singular_terms import MAX_BINDING_RATIO

MIN_REPORTED_DIFFERENCE = 0.1  # between the two dispersion estimates, which are printed to one decimal


def describe_noninteger_counts(y: FloatArray, response: str) -> list[str]:
    """Return a warning if the field `response`, with values `y`, has any that are not integers."""
    noninteger_count = int(np.sum(y != y.round()))
    if not noninteger_count:
        return []
    return [
        f'"{response}" is not a whole number in {format_count(noninteger_count, "row")}. If it is a rate, the standard '
        "errors are wrong: give the count as the response, and the population as the exposure."
    ]


def describe_global_separation(response: str) -> str:
    """Return the error message for a global GLM of the field `response` that has no finite fit."""
    return (
        f'The global model has no finite fit: the fields predict some values of "{response}" perfectly '
        "(separation). Remove the field that does, or merge its rare classes."
    )


def describe_separated_bandwidths(search: CriterionSearchResult[GlmSums], family: Family) -> list[str]:
    """Return a warning if `search` rejected bandwidths near its optimum, at which fits of `family` were separated."""
    separated_counts = search.exact_sums.separated_counts
    if not separated_counts.any():
        return []
    index = np.flatnonzero(separated_counts)[-1]
    if search.bandwidth > MAX_BINDING_RATIO * search.exact_bandwidths[index]:
        return []
    return [
        f"The search skipped bandwidths with local separation, where {family.separation_description}. "
        f"The largest was {search.exact_bandwidths[index]:,.6g}, with "
        f"{format_count(round(separated_counts[index]), 'feature')} affected."
    ]


def describe_separated_fits(separated_count: int, family: Family) -> list[str]:
    """Return a warning if `separated_count` local fits of `family` are separated, unless that is zero."""
    if not separated_count:
        return []
    return [
        f"Local separation around {format_count(separated_count, 'feature')}: {family.separation_description}, "
        f"so no finite coefficients exist there, and they are NULL. {BANDWIDTH_REMEDY}"
    ]


def describe_overdispersion(dispersion: Dispersion, *, quasi: bool | None, has_search: bool) -> str:
    """Return the warning for `dispersion`, under the option `quasi` and for a fit that `has_search` or not."""
    finding = f"Overdispersion: the counts vary {dispersion.pearson:,.1f} times as much as a Poisson model expects"
    if dispersion.scale > dispersion.pearson + MIN_REPORTED_DIFFERENCE:
        finding += f", and those with the highest leverage {dispersion.scale:,.1f} times"
    if quasi:
        adjusted = "The bandwidth, the standard errors" if has_search else "The standard errors"
        return f"{finding}. Quasi-likelihood was used. {adjusted} and significance allow for it."
    error_bias = f"about {dispersion.scale**0.5:,.1f} times too small"
    if quasi is None:
        return (
            f"{finding}. Significance allows for it, by a higher critical t. The standard errors themselves are those "
            f"of the Poisson model, {error_bias}; to scale them instead, set the overdispersion (QUASI) to always."
        )
    bandwidth_bias = ", and the bandwidth may be too small" if has_search else ""
    return f"{finding}. The standard errors are {error_bias}{bandwidth_bias}. Set the overdispersion (QUASI) to auto."
