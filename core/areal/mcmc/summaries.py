"""Posterior summaries, and the widely applicable information criterion (WAIC; Watanabe, 2010)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...arrays import FloatArray, IntArray
from ...progress import Progress
from .diagnostics import Diagnostics, map_quantity_blocks
from .likelihoods import CountLikelihood

QUANTILE_LEVELS = (0.025, 0.5, 0.975)


@dataclass(frozen=True, eq=False)
class PosteriorSummary:
    """Posterior summaries, with a value per quantity."""

    mean: FloatArray
    sd: FloatArray
    lower: FloatArray  # the 2.5 % quantile
    median: FloatArray
    upper: FloatArray  # the 97.5 % quantile
    rhat: FloatArray
    ess: FloatArray

    @classmethod
    def from_statistics(cls, statistics: FloatArray, diagnostics: Diagnostics) -> PosteriorSummary:
        """Join `statistics` (5, quantities), in the order of the attributes, and `diagnostics`."""
        mean, sd, lower, median, upper = statistics
        return cls(mean, sd, lower, median, upper, rhat=diagnostics.rhat, ess=diagnostics.ess)


def summarise_parameters(draws: FloatArray, diagnostics: Diagnostics) -> PosteriorSummary:
    """Return the summary of `draws` (chains, iterations, quantities), with their `diagnostics`."""
    return PosteriorSummary.from_statistics(map_quantity_blocks(_compute_statistics, draws), diagnostics)


def summarise_risks(
    eta: NDArray[np.float32], diagnostics: Diagnostics, threshold: float, order: IntArray, progress: Progress
) -> tuple[PosteriorSummary, FloatArray]:
    """Summarise the relative risks exp(eta).

    Args:
        eta: The draws of the log relative risks (chains, iterations, n).
        diagnostics: Their diagnostics.
        threshold: The relative risk whose exceedance probability is computed.
        order: The areas' indices in `eta`, in the order of the results (n,).
        progress: Receives the completed fraction.

    Returns:
        The summary, and the exceedance probabilities (n,).
    """

    def summarise_block(block: FloatArray) -> FloatArray:
        risks = np.exp(block)
        return np.vstack([_compute_statistics(risks), np.mean(risks > threshold, axis=(1, 2))])

    statistics = map_quantity_blocks(summarise_block, eta, progress)[:, order]
    return PosteriorSummary.from_statistics(statistics[:-1], diagnostics.select_quantities(order)), statistics[-1]


def compute_waic(eta: NDArray[np.float32], likelihood: CountLikelihood, progress: Progress) -> tuple[float, float]:
    """Return the WAIC and its effective number of parameters.

    Args:
        eta: The draws of the linear predictor (chains, iterations, n).
        likelihood: The data.
        progress: Receives the completed fraction.
    """
    draws = eta.reshape(-1, eta.shape[2])
    reference = likelihood.evaluate(draws[0].astype(float))[0]  # subtracted, so that the sums stay accurate
    log_sums = np.full(len(reference), -np.inf)
    sums = np.zeros(len(reference))
    square_sums = np.zeros(len(reference))
    for index, draw in enumerate(draws):
        progress(index / len(draws))
        differences = likelihood.evaluate(draw.astype(float))[0] - reference
        log_sums = np.logaddexp(log_sums, differences)
        sums += differences
        square_sums += differences**2
    log_predictive_density = float(np.sum(reference + log_sums - np.log(len(draws))))
    effective_parameter_count = float(np.sum(square_sums - sums**2 / len(draws)) / (len(draws) - 1))
    return 2 * (effective_parameter_count - log_predictive_density), effective_parameter_count


def _compute_statistics(block: FloatArray) -> FloatArray:
    """Return the mean, the standard deviation and the quantiles of `block` (quantities, chains, iterations)."""
    draws = np.sort(block.reshape(len(block), -1))  # np.quantile is faster on sorted rows
    return np.array([draws.mean(axis=1), draws.std(axis=1, ddof=1), *np.quantile(draws, QUANTILE_LEVELS, axis=1)])
