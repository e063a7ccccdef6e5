"""The Gibbs update of which areas are outliers, in the notation of `priors`.

Given v, an area could hardly change its class. So each also gets a v for the other class, drawn from a Gaussian
approximation of its conditional posterior there, and the class is drawn given both (Carlin and Chib, 1995).
"""

from __future__ import annotations

import numpy as np
from scipy import special

from ...arrays import BoolArray, FloatArray
from .gmrf import PseudoLikelihood
from .likelihoods import CountLikelihood
from .priors import OUTLIER_PROBABILITY, PriorParameters


def update_outliers(
    state: FloatArray,
    is_outlier: BoolArray,
    parameters: PriorParameters,
    likelihood: CountLikelihood,
    pseudo_likelihood: PseudoLikelihood,
    rng: np.random.Generator,
) -> BoolArray:
    """Return new classes (n,), and change eta and v in `state` to match.

    Args:
        state: The latent state, as in `GaussianApproximation`.
        is_outlier: The current classes (n,).
        parameters: The prior at the current theta, without outliers.
        likelihood: The data.
        pseudo_likelihood: Their Gaussian substitute.
        rng: The random generator.
    """
    n = len(is_outlier)
    eta, _, v = state[: 3 * n].reshape(3, n)
    scales = np.array([parameters.mark_outliers(classes).unstructured_scale for classes in (is_outlier, ~is_outlier)])
    structured_eta = eta - scales[0] * v
    precisions = 1 + scales**2 * pseudo_likelihood.weights
    means = scales * (pseudo_likelihood.linear_terms - pseudo_likelihood.weights * structured_eta) / precisions
    other_v = means[1] + rng.standard_normal(n) / np.sqrt(precisions[1])
    other_eta = structured_eta + scales[1] * other_v

    log_weights = (precisions * means**2 - np.log(precisions)) / 2  # the evidence under the pseudo-likelihood
    log_weights += [pseudo_likelihood.compute_remainders(likelihood, values)[0] for values in (eta, other_eta)]
    log_odds = np.where(is_outlier, 1, -1) * (log_weights[0] - log_weights[1])
    new_classes = log_odds + special.logit(OUTLIER_PROBABILITY) > rng.logistic(size=n)
    is_changed = new_classes != is_outlier
    eta[is_changed] = other_eta[is_changed]
    v[is_changed] = other_v[is_changed]
    return new_classes
