"""The sampler's warm-up: a Laplace approximation gives initial tuning parameters, which adapt in growing windows."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import product
from math import exp

import numpy as np
from scipy import optimize

from ...arrays import FloatArray
from ...progress import Progress, scale_progress
from ...threads import parallel_map
from .gmrf import GaussianApproximation, PseudoLikelihood
from .likelihoods import CountLikelihood
from .priors import MAX_ABS_THETA, GmrfPrior
from .split_hmc import (
    CHAIN_COUNT,
    MAX_LOG_STANDARD_DEVIATION,
    TRAJECTORY_LENGTH,
    Chain,
    Draws,
    HmcParameters,
    advance_chains,
)

WINDOW_FRACTIONS = (0.1, 0.15, 0.25, 0.5)
TARGET_ACCEPTANCE_RATE = 0.85
STEP_SIZE_LEARNING_RATE = 1.5
PROPOSAL_PRIOR_DRAW_COUNT = 60  # the weight of the previous proposal, in draws
PROPOSAL_VARIANCE_INFLATION = 1.2

INITIAL_THETA = (-0.7, 0.0)
INITIAL_SIMPLEX_OFFSETS = ((0.0, 0.0), (0.3, 0.0), (0.0, 1.0))
LAPLACE_ITERATION_COUNT = 3
NEWTON_ITERATION_COUNT = 4
MAX_NEWTON_STEP = 1.0  # of eta, since steps overshoot where the likelihood is flat
INFEASIBLE_COST = 1e300
HESSIAN_STEPS = (0.03, 0.1)
MAX_SECOND_DIFFERENCE = 1e9  # bounds the effect of `INFEASIBLE_COST`
CURVATURE_RANGE = (0.3, 1e6)  # keeps the proposal's scale matrix positive definite and bounded


def warm_up_chains(
    prior: GmrfPrior, likelihood: CountLikelihood, iteration_count: int, seed: int, progress: Progress
) -> list[Chain]:
    """Return `CHAIN_COUNT` tuned chains.

    Args:
        prior: The prior.
        likelihood: The data.
        iteration_count: The number of warm-up iterations per chain.
        seed: The random seed.
        progress: Receives the completed fraction.
    """
    progress(0.0)
    parameters = _initialise_parameters(prior, likelihood)
    generators = [np.random.default_rng([seed, chain_index]) for chain_index in range(CHAIN_COUNT)]
    chains = parallel_map(partial(Chain, prior, likelihood, parameters), generators)
    sampling_progress = scale_progress(progress, 0.15, 1.0)
    completed_fraction = 0.0
    for fraction in WINDOW_FRACTIONS:
        window_progress = scale_progress(sampling_progress, completed_fraction, completed_fraction + fraction)
        completed_fraction += fraction
        draws = advance_chains(chains, max(2, round(fraction * iteration_count)), window_progress)
        acceptance_rate = float(np.mean([chain.acceptance_rate for chain in chains]))
        parameters = _adapt_parameters(parameters, likelihood, draws, acceptance_rate)
        for chain in chains:
            chain.parameters = parameters
    return chains


def _adapt_parameters(
    parameters: HmcParameters, likelihood: CountLikelihood, draws: Draws, acceptance_rate: float
) -> HmcParameters:
    """Return the tuning parameters updated with one window's `draws`."""
    burn_in_count = draws.eta.shape[1] // 4
    etas = draws.eta[:, burn_in_count:].reshape(-1, len(likelihood.cases))

    thetas = draws.theta.reshape(-1, 2)
    sample_weight = len(thetas) / (len(thetas) + PROPOSAL_PRIOR_DRAW_COUNT)
    scale_matrix = sample_weight * PROPOSAL_VARIANCE_INFLATION * np.cov(thetas.T)
    scale_matrix += (1 - sample_weight) * parameters.proposal_cholesky @ parameters.proposal_cholesky.T
    step_size = parameters.step_size * exp(STEP_SIZE_LEARNING_RATE * (acceptance_rate - TARGET_ACCEPTANCE_RATE))
    return HmcParameters(
        pseudo_likelihood=PseudoLikelihood.from_draws(likelihood, etas.astype(float)),
        proposal_mean=sample_weight * thetas.mean(axis=0) + (1 - sample_weight) * parameters.proposal_mean,
        proposal_cholesky=np.linalg.cholesky(scale_matrix),
        step_size=min(TRAJECTORY_LENGTH, step_size),
    )


def _initialise_parameters(prior: GmrfPrior, likelihood: CountLikelihood) -> HmcParameters:
    """Alternate Newton's method for the field's mode with the Nelder-Mead method for the mode of theta."""
    n = len(likelihood.cases)
    theta = np.array(INITIAL_THETA)
    eta = likelihood.estimate_eta()
    for _ in range(LAPLACE_ITERATION_COUNT):
        for _ in range(NEWTON_ITERATION_COUNT):
            pseudo_likelihood = PseudoLikelihood.from_draws(likelihood, eta[None])
            newton_step = GaussianApproximation(prior, theta, pseudo_likelihood).mean[:n] - eta
            eta = eta + newton_step.clip(-MAX_NEWTON_STEP, MAX_NEWTON_STEP)
        compute_cost = partial(_compute_negative_log_posterior, prior, pseudo_likelihood)
        options = {"initial_simplex": theta + np.array(INITIAL_SIMPLEX_OFFSETS), "xatol": 0.1, "fatol": 0.2}
        theta = optimize.minimize(compute_cost, theta, method="Nelder-Mead", options=options).x
    curvatures, axes = np.linalg.eigh(_estimate_hessian(compute_cost, theta))
    return HmcParameters(
        pseudo_likelihood=pseudo_likelihood,
        proposal_mean=theta,
        proposal_cholesky=np.linalg.cholesky(axes / curvatures.clip(*CURVATURE_RANGE) @ axes.T),
        step_size=min(TRAJECTORY_LENGTH / 2, 2.5 / n**0.25),  # HMC's optimal step size scales as n^-1/4
    )


def _compute_negative_log_posterior(prior: GmrfPrior, pseudo_likelihood: PseudoLikelihood, theta: FloatArray) -> float:
    if np.abs(theta).max() < MAX_ABS_THETA - 2 and theta[0] < MAX_LOG_STANDARD_DEVIATION:
        return -GaussianApproximation(prior, theta, pseudo_likelihood).log_marginal_posterior
    return INFEASIBLE_COST


def _estimate_hessian(function: Callable[[FloatArray], float], theta: FloatArray) -> FloatArray:
    """Return the Hessian (2, 2) of `function` at `theta`, by central differences."""
    steps = np.diag(HESSIAN_STEPS)
    differences = np.zeros((2, 2))
    for row, column, first_sign, second_sign in product((0, 1), (0, 1), (1, -1), (1, -1)):
        point = theta + first_sign * steps[column] + second_sign * steps[row]
        differences[row, column] += first_sign * second_sign * function(point)
    differences = differences.clip(-MAX_SECOND_DIFFERENCE, MAX_SECOND_DIFFERENCE)
    return differences / (4 * np.outer(HESSIAN_STEPS, HESSIAN_STEPS))
