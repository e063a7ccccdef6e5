"""The Gaussian approximation of the latent field's posterior, in the notation of `priors`.

Sum-to-zero constraints are applied by conditioning by kriging (Rue and Held, 2005). Samples come from solving the
normal equations with a randomly perturbed right-hand side (Papandreou and Yuille, 2010).
"""

from __future__ import annotations

from dataclasses import dataclass
from math import sqrt

import numpy as np

from ...arrays import BoolArray, FloatArray
from .likelihoods import CountLikelihood
from .priors import GmrfPrior


@dataclass(frozen=True, eq=False)
class PseudoLikelihood:
    """A Gaussian substitute for the log-likelihood of eta: linear_terms' eta - weights' eta^2 / 2."""

    weights: FloatArray  # (n,) the precisions of the pseudo-observations
    linear_terms: FloatArray  # (n,) the pseudo-observations times `weights`

    @classmethod
    def from_draws(cls, likelihood: CountLikelihood, etas: FloatArray) -> PseudoLikelihood:
        """Match the mean gradient and curvature of `likelihood` over `etas` (draws, n), so as to fit all of them."""
        weights = np.mean([likelihood.compute_curvatures(eta) for eta in etas], axis=0)
        gradient = np.mean([likelihood.evaluate(eta)[1] for eta in etas], axis=0)
        return cls(weights, weights * etas.mean(axis=0) + gradient)

    def compute_remainders(self, likelihood: CountLikelihood, eta: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return each area's log `likelihood` at `eta` (n,) minus its substitute, and the derivative of that."""
        log_likelihoods, gradient = likelihood.evaluate(eta)
        weighted_eta = self.weights * eta
        return log_likelihoods + (
            weighted_eta / 2 - self.linear_terms
        ) * eta, gradient + weighted_eta - self.linear_terms


@dataclass(frozen=True, eq=False)
class Perturbation:
    """The random terms on the right-hand side of the normal equations. Their distribution is independent of theta."""

    observations: FloatArray  # N(0, diag(weights))
    coefficients: FloatArray  # N(0, their prior precision)
    laplacian: FloatArray  # N(0, L), for u
    identity: FloatArray  # N(0, I), for u
    unstructured: FloatArray  # N(0, I), for v


class GaussianApproximation:
    """The posterior of the latent state at one theta under a pseudo-likelihood.

    A state is one vector (3 n + p,): eta, u, v and the coefficients. An instance holds a thread-local `SparseLdl`,
    so it must be released on the thread that created it.

    Args:
        prior: The prior.
        theta: The hyperparameters (2,).
        pseudo_likelihood: The substitute for the likelihood.
        is_outlier: Which areas (n,) are outliers.
    """

    def __init__(
        self,
        prior: GmrfPrior,
        theta: FloatArray,
        pseudo_likelihood: PseudoLikelihood,
        is_outlier: BoolArray | bool = False,
    ) -> None:
        self.theta = theta
        self._prior = prior
        self._parameters = prior.compute_parameters(theta).mark_outliers(is_outlier)
        self._weights = pseudo_likelihood.weights
        weights = pseudo_likelihood.weights
        linear_terms = pseudo_likelihood.linear_terms
        a = self._parameters.structured_scale
        s = self._parameters.unstructured_scale
        X = prior.design

        # Eliminate v, which is independent between areas.
        shrinkage = 1 / (1 + s * s * weights)
        self._shrinkage = shrinkage
        self._cross_precision = (a * shrinkage * weights)[:, None] * X  # between u and the coefficients

        # Eliminate u, under its constraints.
        diagonal = self._parameters.identity_weight + a * a * shrinkage * weights
        self._factor = prior.factorise_precision(self._parameters.laplacian_weight, diagonal)
        right_hand_sides = np.column_stack([np.ones(len(X)), a * shrinkage * linear_terms, self._cross_precision])
        solutions = self._factor.solve_system(right_hand_sides)
        group_sums = prior.constraint_matrix @ solutions
        self._kriging_weights = solutions[:, 0] / group_sums[prior.constraint_groups, 0]
        solutions = solutions[:, 1:] - self._kriging_weights[:, None] * group_sums[prior.constraint_groups, 1:]
        self._coefficient_effects = solutions[:, 1:]  # the decrease of u per unit of each coefficient

        data_precision = X.T @ ((shrinkage * weights)[:, None] * X)
        schur_complement = data_precision - self._cross_precision.T @ self._coefficient_effects
        schur_complement += prior.coefficient_precision
        self._coefficient_covariance = np.linalg.inv(schur_complement)
        self.mean = self._back_substitute(solutions[:, 0], linear_terms, 0.0, 0.0)

        log_determinant = self._factor.log_determinant + np.log(group_sums[:, 0]).sum()
        log_determinant += np.linalg.slogdet(schur_complement)[1]
        log_evidence = (np.log(shrinkage).sum() - log_determinant + linear_terms @ self.mean[: len(X)]) / 2
        self.log_marginal_posterior = float(self._parameters.log_density + log_evidence)  # of theta, up to a constant

    def apply_covariance(
        self,
        eta_terms: FloatArray,
        u_terms: FloatArray | float = 0.0,
        v_terms: FloatArray | float = 0.0,
        coefficient_terms: FloatArray | float = 0.0,
    ) -> FloatArray:
        """Return the state's covariance times the vector (`eta_terms`, `u_terms`, `v_terms`, `coefficient_terms`)."""
        a = self._parameters.structured_scale
        s = self._parameters.unstructured_scale
        groups = self._prior.constraint_groups
        u = self._factor.solve_system(a * self._shrinkage * (eta_terms - s * self._weights * v_terms) + u_terms)
        u -= self._kriging_weights * np.bincount(groups, u)[groups]
        return self._back_substitute(u, eta_terms, v_terms, coefficient_terms)

    def draw_deviation(self, rng: np.random.Generator) -> FloatArray:
        """Return a random state minus the mean, drawn with `rng`."""
        return self.compute_deviation(self._draw_perturbation(rng))

    def compute_deviation(self, perturbation: Perturbation) -> FloatArray:
        """Return the state minus the mean that results from `perturbation`."""
        u_terms = sqrt(self._parameters.laplacian_weight) * perturbation.laplacian
        u_terms += sqrt(self._parameters.identity_weight) * perturbation.identity
        return self.apply_covariance(
            perturbation.observations, u_terms, perturbation.unstructured, perturbation.coefficients
        )

    def draw_conditional_perturbation(self, deviation: FloatArray, rng: np.random.Generator) -> Perturbation:
        """Draw a perturbation with `rng`, conditional on its resulting in `deviation`."""
        n = len(self._weights)
        perturbation = self._draw_perturbation(rng)
        residual = deviation - self.compute_deviation(perturbation)
        eta, u, v = residual[: 3 * n].reshape(3, n)
        return Perturbation(
            observations=perturbation.observations + self._weights * eta,
            coefficients=perturbation.coefficients + self._prior.coefficient_precision @ residual[3 * n :],
            laplacian=perturbation.laplacian + sqrt(self._parameters.laplacian_weight) * (self._prior.laplacian @ u),
            identity=perturbation.identity + sqrt(self._parameters.identity_weight) * u,
            unstructured=perturbation.unstructured + v,
        )

    def _draw_perturbation(self, rng: np.random.Generator) -> Perturbation:
        precision = self._prior.coefficient_precision
        incidence = self._prior.incidence
        observations, identity, unstructured = rng.standard_normal((3, len(self._weights)))
        return Perturbation(
            observations=np.sqrt(self._weights) * observations,
            coefficients=np.linalg.cholesky(precision) @ rng.standard_normal(len(precision)),
            laplacian=incidence @ rng.standard_normal(incidence.shape[1]),
            identity=identity,
            unstructured=unstructured,
        )

    def _back_substitute(
        self, u: FloatArray, eta_terms: FloatArray, v_terms: FloatArray | float, coefficient_terms: FloatArray | float
    ) -> FloatArray:
        """Return the whole state, from the solution `u` for zero coefficients."""
        a = self._parameters.structured_scale
        s = self._parameters.unstructured_scale
        X = self._prior.design
        reduced_terms = self._shrinkage * (eta_terms - s * self._weights * v_terms)
        b = self._coefficient_covariance @ (reduced_terms @ X + coefficient_terms - u @ self._cross_precision)
        u = u - self._coefficient_effects @ b
        structured_eta = X @ b + a * u
        v = self._shrinkage * (s * (eta_terms - self._weights * structured_eta) + v_terms)
        return np.concatenate([structured_eta + s * v, u, v, b])
