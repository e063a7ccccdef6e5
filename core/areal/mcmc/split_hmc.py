"""Split Hamiltonian Monte Carlo (Shahbaba and others, 2014) around a Gaussian approximation of the posterior.

The log-likelihood is a Gaussian pseudo-likelihood plus a small remainder. The Gaussian part's dynamics are
an exact rotation, so only the remainder is integrated numerically. Theta is updated by Metropolis-Hastings in a
non-centred parametrisation: the field's perturbation is held fixed, so theta mixes almost as if the field were
integrated out. Both updates have an acceptance test, so the approximation affects only the efficiency.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil, cos, pi, sin

import numpy as np
from numpy.typing import NDArray

from ...arrays import FloatArray
from ...progress import Progress, scale_progress
from ...threads import parallel_map
from .gmrf import GaussianApproximation, PseudoLikelihood
from .likelihoods import CountLikelihood
from .outliers import update_outliers
from .priors import MAX_ABS_THETA, GmrfPrior

CHAIN_COUNT = 4
TRAJECTORY_LENGTH = pi / 2  # this rotation gives an independent draw from the Gaussian part
MAX_LEAPFROG_STEP_COUNT = 24
STEP_SIZE_JITTER_RANGE = (0.7, 1.2)
PROPOSAL_DEGREES_OF_FREEDOM = 4.0  # of the Student's t independence proposal for theta
RANDOM_WALK_INTERVAL = 4  # iterations; a random walk explores regions where that proposal has too little mass
MAX_LOG_STANDARD_DEVIATION = 4.0
ITERATIONS_PER_TASK = 40
MIN_PARALLEL_AREA_COUNT = 1_000  # below it, threads only contend for the GIL


@dataclass(frozen=True, eq=False)
class HmcParameters:
    """The sampler's tuning parameters."""

    pseudo_likelihood: PseudoLikelihood
    proposal_mean: FloatArray  # (2,) of theta
    proposal_cholesky: FloatArray  # (2, 2) the factor of the proposal's scale matrix
    step_size: float  # the rotation angle of one leapfrog step


@dataclass(frozen=True, eq=False)
class Draws:
    """MCMC output. The first two axes are the chain and the iteration."""

    eta: NDArray[np.float32]  # (chains, iterations, n)
    theta: FloatArray  # (chains, iterations, 2)
    coefficients: FloatArray  # (chains, iterations, p)

    @classmethod
    def from_parts(cls, parts: Sequence[Draws], *, axis: int) -> Draws:
        """Concatenate `parts` along `axis`."""
        return cls(
            eta=np.concatenate([part.eta for part in parts], axis=axis),
            theta=np.concatenate([part.theta for part in parts], axis=axis),
            coefficients=np.concatenate([part.coefficients for part in parts], axis=axis),
        )


class Chain:
    """One Markov chain, started at a random state.

    Args:
        prior: The prior.
        likelihood: The data.
        parameters: The initial tuning parameters.
        rng: The chain's own random generator.
    """

    def __init__(
        self, prior: GmrfPrior, likelihood: CountLikelihood, parameters: HmcParameters, rng: np.random.Generator
    ) -> None:
        self.parameters = parameters
        self.area_count = len(likelihood.cases)
        self.acceptance_rate = 1.0  # of the field's updates in the last call of `draw_samples`
        self._prior = prior
        self._likelihood = likelihood
        self._rng = rng
        self._is_outlier = np.zeros(self.area_count, dtype=bool)
        theta = parameters.proposal_mean + parameters.proposal_cholesky @ rng.standard_normal(2)
        self._theta = theta.clip(1 - MAX_ABS_THETA, MAX_ABS_THETA - 1)
        approximation = self._build_approximation(self._theta)
        # A full deviation can lie where the likelihood is so steep that every proposal is rejected.
        self._state = approximation.mean + approximation.draw_deviation(rng) / 2

    def draw_samples(self, iteration_count: int) -> Draws:
        """Advance the chain by `iteration_count` iterations, and return their states."""
        n = self.area_count
        draws = Draws(
            eta=np.empty((1, iteration_count, n), dtype=np.float32),
            theta=np.empty((1, iteration_count, 2)),
            coefficients=np.empty((1, iteration_count, self._prior.design.shape[1])),
        )
        accepted_count = 0
        approximation = self._build_approximation(self._theta)
        for iteration in range(iteration_count):
            if self._update_field(approximation):
                accepted_count += 1
            approximation = self._update_theta(approximation, is_random_walk=iteration % RANDOM_WALK_INTERVAL == 0)
            if self._prior.has_heavy_tails:
                approximation = self._update_outliers(approximation)
            draws.eta[0, iteration] = self._state[:n]
            draws.theta[0, iteration] = self._theta
            draws.coefficients[0, iteration] = self._state[3 * n :]
        self.acceptance_rate = accepted_count / iteration_count
        return draws

    def _build_approximation(self, theta: FloatArray) -> GaussianApproximation:
        return GaussianApproximation(self._prior, theta, self.parameters.pseudo_likelihood, self._is_outlier)

    def _compute_remainder(
        self, approximation: GaussianApproximation, deviation: FloatArray
    ) -> tuple[float, FloatArray]:
        """Return the log-likelihood minus the pseudo-likelihood, and its gradient in eta."""
        eta = approximation.mean[: self.area_count] + deviation[: self.area_count]
        remainders, gradient = self.parameters.pseudo_likelihood.compute_remainders(self._likelihood, eta)
        return float(remainders.sum()), gradient

    def _update_outliers(self, current: GaussianApproximation) -> GaussianApproximation:
        """Redraw which areas are outliers, and return the approximation that then holds."""
        previous_classes = self._is_outlier
        self._is_outlier = update_outliers(
            self._state,
            previous_classes,
            self._prior.compute_parameters(self._theta),
            self._likelihood,
            self.parameters.pseudo_likelihood,
            self._rng,
        )
        return current if np.array_equal(previous_classes, self._is_outlier) else self._build_approximation(self._theta)

    def _update_field(self, approximation: GaussianApproximation) -> bool:
        """Make one HMC transition at fixed theta, and return whether it was accepted."""
        n = self.area_count
        step_count = min(ceil(TRAJECTORY_LENGTH / self.parameters.step_size), MAX_LEAPFROG_STEP_COUNT)
        step_size = min(self.parameters.step_size, TRAJECTORY_LENGTH / step_count)
        step_size *= self._rng.uniform(*STEP_SIZE_JITTER_RANGE)
        position = self._state - approximation.mean
        velocity = approximation.draw_deviation(self._rng)
        log_uniform = -self._rng.exponential()
        remainder, gradient = self._compute_remainder(approximation, position)
        log_acceptance_ratio = -remainder
        for step in range(step_count + 1):
            if step > 0:
                rotated_position = cos(step_size) * position + sin(step_size) * velocity
                velocity = cos(step_size) * velocity - sin(step_size) * position
                position = rotated_position
                remainder, gradient = self._compute_remainder(approximation, position)
            momentum_update = gradient * (step_size if 0 < step < step_count else step_size / 2)
            velocity_update = approximation.apply_covariance(momentum_update)
            # Rotations conserve the Gaussian part's energy, so only the momentum updates change it.
            log_acceptance_ratio -= float(momentum_update @ (velocity[:n] + velocity_update[:n] / 2))
            velocity += velocity_update
        is_accepted = log_acceptance_ratio + remainder > log_uniform
        if is_accepted:
            self._state = approximation.mean + position
        return is_accepted

    def _update_theta(self, current: GaussianApproximation, *, is_random_walk: bool) -> GaussianApproximation:
        """Make one Metropolis-Hastings transition of theta and the field, and return the new approximation."""
        offset = self.parameters.proposal_cholesky @ self._rng.standard_normal(2)
        t_scale = (PROPOSAL_DEGREES_OF_FREEDOM / self._rng.chisquare(PROPOSAL_DEGREES_OF_FREEDOM)) ** 0.5
        log_uniform = -self._rng.exponential()
        theta = current.theta + offset if is_random_walk else self.parameters.proposal_mean + t_scale * offset
        if np.abs(theta).max() >= MAX_ABS_THETA or theta[0] > MAX_LOG_STANDARD_DEVIATION:
            return current
        proposed = self._build_approximation(theta)
        current_deviation = self._state - current.mean
        deviation = proposed.compute_deviation(current.draw_conditional_perturbation(current_deviation, self._rng))
        log_acceptance_ratio = proposed.log_marginal_posterior + self._compute_remainder(proposed, deviation)[0]
        log_acceptance_ratio -= current.log_marginal_posterior + self._compute_remainder(current, current_deviation)[0]
        if not is_random_walk:
            log_acceptance_ratio += self._compute_log_proposal_ratio(current.theta, theta)
        if log_acceptance_ratio > log_uniform:
            self._theta = theta
            self._state = proposed.mean + deviation
            return proposed
        return current

    def _compute_log_proposal_ratio(self, current_theta: FloatArray, proposed_theta: FloatArray) -> float:
        """Return the log density of the independence proposal at `current_theta` minus that at `proposed_theta`."""
        offsets = np.array([current_theta, proposed_theta]) - self.parameters.proposal_mean
        squared_distances = np.sum(np.linalg.solve(self.parameters.proposal_cholesky, offsets.T) ** 2, axis=0)
        current_term, proposed_term = np.log(PROPOSAL_DEGREES_OF_FREEDOM + squared_distances)
        return (PROPOSAL_DEGREES_OF_FREEDOM / 2 + 1) * float(proposed_term - current_term)


def advance_chains(chains: list[Chain], iteration_count: int, progress: Progress) -> Draws:
    """Advance all `chains` by `iteration_count` iterations, reporting to `progress`, and return their states."""
    is_serial = chains[0].area_count < MIN_PARALLEL_AREA_COUNT
    batches = []
    for start in range(0, iteration_count, ITERATIONS_PER_TASK):
        end = min(start + ITERATIONS_PER_TASK, iteration_count)
        chain_draws = parallel_map(
            partial(Chain.draw_samples, iteration_count=end - start),
            chains,
            scale_progress(progress, start / iteration_count, end / iteration_count),
            serial=is_serial,
        )
        batches.append(Draws.from_parts(chain_draws, axis=0))
    return Draws.from_parts(batches, axis=1)
