"""Conditional simulation: sequential Gaussian simulation, as one sparse triangular solve of a Vecchia factor."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import FloatArray
from ..progress import Progress, ignore_progress, scale_progress
from ..validation import DEFAULT_SEED, check_size_limit, validate_coords
from .kriging import Kriging
from .vecchia import VecchiaApproximation, VecchiaFactor, compute_max_min_order

NEIGHBOUR_COUNT = 30
MAX_TARGET_COUNT = 1_000_000
MAX_VALUE_COUNT = 50_000_000  # targets times simulations: 400 MB, of which the solver holds four copies


def check_simulation_size(target_count: int, simulation_count: int) -> None:
    """Raise `InputError` if `simulation_count` simulations of `target_count` targets would exceed a size limit."""
    remedy = "Give a larger CELL_SIZE, a smaller EXTENT or fewer SIMULATIONS."
    check_size_limit(target_count, MAX_TARGET_COUNT, "simulated cell", remedy)
    check_size_limit(target_count * simulation_count, MAX_VALUE_COUNT, "simulated value", remedy)


def simulate_conditionally(
    kriging: Kriging,
    coords: ArrayLike,
    X: ArrayLike | None = None,
    *,
    count: int,
    seed: int = DEFAULT_SEED,
    progress: Progress = ignore_progress,
) -> FloatArray:
    """Draw fields of new observations that agree with the data. Each draws its own trend coefficients.

    Args:
        kriging: The data and their model.
        coords: Target coordinates (m, 2).
        X: The trend's covariates (m, q) at the targets, if the survey has any.
        count: Number of simulations.
        seed: Determines the order of the targets, and the draws.
        progress: Receives the completed fraction.

    Returns:
        The simulated values (count, m), in the variable's own units.

    Raises:
        InputError: If the simulation exceeds a size limit.
    """
    data = kriging.data
    sites = data.sites
    target_coords = validate_coords(coords)
    check_simulation_size(len(target_coords), count)
    points = data.geometry.embed_coords(target_coords)
    terms = data.compute_terms(target_coords, X)
    target_order = compute_max_min_order(points, seed)
    approximation = VecchiaApproximation(
        np.concatenate([sites.points, points]),
        neighbour_count=NEIGHBOUR_COUNT,
        order=np.concatenate([np.arange(len(sites)), len(sites) + target_order]),
        rows=len(sites) + np.arange(len(points)),
        progress=scale_progress(progress, 0.0, 0.3),
    )
    covariance = kriging.covariance
    variances = np.append(
        covariance.compute_site_variances(sites), np.full(len(points), covariance.compute_variances())
    )
    nuggets = variances - covariance.compute_covariances(np.zeros(1))
    factor = approximation.factorise(covariance.compute_covariances, nuggets, scale_progress(progress, 0.3, 0.8))

    rng = np.random.default_rng(seed)
    std = np.sqrt(kriging.model.sill)
    trend = kriging.trend
    draws = rng.standard_normal((len(trend.coefficients), count))
    coefficients = trend.coefficients[:, None] + std * trend.covariance_factor @ draws
    innovations = rng.standard_normal((len(points), count))
    innovations *= std * np.sqrt(kriging.compute_variance_factors(points))[:, None]
    site_matrix = factor.matrix[:, : len(sites)]
    innovations -= (site_matrix @ sites.residuals)[:, None] - (site_matrix @ sites.terms) @ coefficients
    target_factor = VecchiaFactor(factor.matrix[:, len(sites) :], factor.conditional_std, target_order)
    fields = target_factor.unwhiten(innovations)
    fields += terms @ (coefficients + data.coefficients[:, None])
    return data.transform.invert_values(fields.T)
