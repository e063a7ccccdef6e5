"""Weighted least squares (WLS) fit of a variogram model, by variable projection (Golub and Pereyra 1973).

For a given range, the non-negative nugget and partial sill have a closed form. Only the range is searched, on a grid
that is refined around its minimum, so no starting values are needed.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import FloatArray
from ..errors import InputError
from ..formatting import format_count
from .empirical import EmpiricalVariogram
from .models import NO_FIXED_PARAMETERS, FixedParameters, VariogramModel

MIN_BIN_COUNT = 3
MAX_RANGE_RATIO = 100  # upper bound of the practical range, relative to the last bin's distance
INITIAL_GRID_SIZE = 400
REFINED_GRID_SIZE = 21
LOG_RANGE_TOLERANCE = 2e-5
MIN_BASIS_VARIANCE = 1e-18  # below this, the partial sill cannot be separated from the nugget
# Relative differences of the criterion that are rounding error.
RANGE_TIE_TOLERANCE = 1e-12
SILL_TIE_TOLERANCE = 1e-13
CURVATURE_TOLERANCE = 1e-11


@dataclass(frozen=True, eq=False)
class _SillFits:
    """The optimal linear parameters at each of r ranges."""

    weighted_sse: FloatArray  # (r,)
    nuggets: FloatArray  # (r,)
    partial_sills: FloatArray  # (r,)


def fit_least_squares(
    bins: EmpiricalVariogram, kind: str, fixed: FixedParameters = NO_FIXED_PARAMETERS
) -> VariogramModel:
    """Return the model that minimises the squared residuals weighted by pair count / distance^2, as in gstat.

    Args:
        bins: The empirical variogram.
        kind: The correlation function.
        fixed: The parameters that are not estimated.

    Raises:
        InputError: If there are fewer than `MIN_BIN_COUNT` bins, or every semivariance is 0.
    """
    if fixed.is_complete:
        return fixed.build_model(kind)
    unit_range_model = replace(fixed.build_model(kind), range=1.0)
    _check_bins(bins)
    weights = _compute_weights(bins)

    def fit_at_ranges(log_ranges: FloatArray) -> _SillFits:
        basis = 1 - unit_range_model.compute_correlation(bins.distances / np.exp(log_ranges)[:, None])
        return _fit_sills(bins.semivariances, weights, basis, fixed)

    if fixed.range is None:
        practical_bounds = np.array([bins.distances[bins.distances > 0][0], MAX_RANGE_RATIO * bins.distances[-1]])
        lower, upper = np.log(practical_bounds / unit_range_model.practical_range)
        log_range = _minimise_on_grid(lambda log_ranges: fit_at_ranges(log_ranges).weighted_sse, lower, upper)
    else:
        log_range = np.log(fixed.range)
    fit = fit_at_ranges(np.array([log_range]))
    return fixed.build_model(kind, fit.nuggets[0], fit.partial_sills[0], np.exp(log_range))


def _check_bins(bins: EmpiricalVariogram) -> None:
    """Raise `InputError` unless `bins` can determine a model."""
    if len(bins) < MIN_BIN_COUNT:
        raise InputError(
            f"The point pairs within a distance of {bins.cutoff:g} fill only {format_count(len(bins), 'bin')}, and a "
            f"fit needs at least {MIN_BIN_COUNT}. Use more points, or change MAX_DISTANCE."
        )
    if not bins.semivariances.any():
        raise InputError(
            f"All point pairs within a distance of {bins.cutoff:g} have equal values. Increase MAX_DISTANCE."
        )


def _compute_weights(bins: EmpiricalVariogram) -> FloatArray:
    """Return the bins' weights, which sum to 1."""
    # Coincident points can reduce the first bin's mean distance to 0, which would give it all the weight.
    weights = bins.pair_counts / np.maximum(bins.distances, bins.upper_edges / 10) ** 2
    weights /= weights.sum()
    return weights


def _fit_sills(gamma: FloatArray, weights: FloatArray, basis: FloatArray, fixed: FixedParameters) -> _SillFits:
    """Fit gamma = nugget + partial_sill * basis by non-negative least squares, for each row of `basis` (r, bins)."""
    zeros = np.zeros(len(basis))

    def fit_partial_sills(nuggets: FloatArray) -> FloatArray:
        slopes = (basis * (gamma - nuggets[:, None])) @ weights / np.maximum(basis**2 @ weights, 1e-300)
        return np.maximum(slopes, 0.0)

    def fit_nuggets(partial_sills: FloatArray) -> FloatArray:
        return np.maximum((gamma - partial_sills[:, None] * basis) @ weights, 0.0)

    if fixed.nugget is None and fixed.partial_sill is None:
        # The optimum is the unconstrained one, or has one parameter at zero.
        centred_basis = basis - (basis @ weights)[:, None]
        basis_variances = centred_basis**2 @ weights
        basis_variances = np.where(basis_variances > MIN_BASIS_VARIANCE, basis_variances, np.inf)
        slopes = np.maximum(centred_basis @ (weights * gamma) / basis_variances, 0.0)
        candidates = [(fit_nuggets(zeros), zeros), (fit_nuggets(slopes), slopes), (zeros, fit_partial_sills(zeros))]
    else:
        nuggets = zeros + (fixed.nugget or 0.0)
        partial_sills = fit_partial_sills(nuggets) if fixed.partial_sill is None else zeros + fixed.partial_sill
        if fixed.nugget is None:
            nuggets = fit_nuggets(partial_sills)
        candidates = [(nuggets, partial_sills)]

    nuggets, partial_sills = np.array(candidates).transpose(1, 0, 2)
    weighted_sse = (gamma - nuggets[..., None] - partial_sills[..., None] * basis) ** 2 @ weights
    best_candidates = np.argmax(weighted_sse <= weighted_sse.min(axis=0) * (1 + SILL_TIE_TOLERANCE), axis=0)
    selection = (best_candidates, np.arange(len(basis)))
    return _SillFits(weighted_sse[selection], nuggets[selection], partial_sills[selection])


def _minimise_on_grid(compute_criterion: Callable[[FloatArray], FloatArray], lower: float, upper: float) -> float:
    """Return the minimiser between `lower` and `upper`, by successive grid refinement."""
    grid = np.linspace(lower, upper, INITIAL_GRID_SIZE)
    while True:
        values = compute_criterion(grid)
        # The first of tied values, so that rounding error does not choose within a plateau.
        best_index = int(np.argmax(values <= values.min() * (1 + RANGE_TIE_TOLERANCE)))
        if grid[1] - grid[0] < LOG_RANGE_TOLERANCE:
            return _interpolate_parabolic_minimum(grid, values, best_index)
        grid = np.linspace(grid[max(best_index - 1, 0)], grid[min(best_index + 1, len(grid) - 1)], REFINED_GRID_SIZE)


def _interpolate_parabolic_minimum(grid: FloatArray, values: FloatArray, best_index: int) -> float:
    """Return the vertex of the parabola through the best grid point and its two neighbours."""
    if not 0 < best_index < len(grid) - 1:
        return grid[best_index]
    left, centre, right = values[best_index - 1 : best_index + 2]
    curvature = left + right - 2 * centre
    if min(left, right) <= centre or curvature < CURVATURE_TOLERANCE * centre:
        return grid[best_index]
    return grid[best_index] + (grid[1] - grid[0]) * (left - right) / (2 * curvature)
