"""The likelihoods of counts, as functions of the linear predictor eta. Both use their canonical link.

A censored count is known only to lie in a range. Its likelihood is the sum over that range, so its derivatives are
those of the exact count, with the count's conditional mean and variance.
"""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np
from scipy import special

from ...arrays import FloatArray

MAX_ETA = 50.0  # prevents overflow of exp(eta)


class CountLikelihood(ABC):
    """An exponential family: log p(k) = log h(k) + k (eta + offset) - A(eta + offset).

    Args:
        min_cases: The counts, or their lower bounds (n,). An area without data has 0.
        max_cases: Their upper bounds (n,).
        sizes: The Poisson exposures or the binomial totals (n,). An area without data has 0.
        offsets: The constants that are added to eta (n,).
    """

    def __init__(self, min_cases: FloatArray, max_cases: FloatArray, sizes: FloatArray, offsets: FloatArray) -> None:
        self.cases = min_cases
        self.sizes = sizes
        self.offsets = offsets
        self._log_constants = self._compute_log_base_measure(min_cases, sizes)
        self._censored_rows = np.flatnonzero(max_cases > min_cases)
        rows = self._censored_rows
        widths = (max_cases - min_cases)[rows, None]
        self._increments = np.arange(widths.max(initial=0) + 1)
        candidates = min_cases[rows, None] + np.minimum(self._increments, widths)
        log_measures = self._compute_log_base_measure(candidates, sizes[rows, None]) - self._log_constants[rows, None]
        self._log_increment_weights = np.where(self._increments <= widths, log_measures, -np.inf)

    def evaluate(self, eta: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return each area's log-likelihood at `eta` (n,), and its derivative."""
        natural = eta + self.offsets
        log_partitions, means = self._compute_partition(natural)
        log_likelihoods = self._log_constants + self.cases * natural - log_partitions
        gradient = self.cases - means
        if len(rows := self._censored_rows):
            log_sums, probabilities = self._sum_censored_range(natural)
            log_likelihoods[rows] += log_sums
            gradient[rows] += probabilities @ self._increments
        return log_likelihoods, gradient

    def compute_curvatures(self, eta: FloatArray) -> FloatArray:
        """Return the negative second derivatives (n,) of the log-likelihood at `eta` (n,)."""
        natural = eta + self.offsets
        curvatures = self._compute_variances(natural)
        probabilities = self._sum_censored_range(natural)[1]
        curvatures[self._censored_rows] -= probabilities @ self._increments**2 - (probabilities @ self._increments) ** 2
        return curvatures.clip(0)

    def _sum_censored_range(self, natural: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the censored rows' log P(range) / P(lower bound), and the conditional probabilities of the counts."""
        terms = self._log_increment_weights + natural[self._censored_rows, None] * self._increments
        maxima = terms.max(axis=1, keepdims=True)
        terms = np.exp(terms - maxima)
        sums = terms.sum(axis=1, keepdims=True)
        return (maxima + np.log(sums))[:, 0], terms / sums

    @abstractmethod
    def estimate_eta(self) -> FloatArray:
        """Return starting values (n,): the raw ratios, shrunk by one pseudo-observation."""

    @abstractmethod
    def _compute_log_base_measure(self, counts: FloatArray, sizes: FloatArray) -> FloatArray: ...

    @abstractmethod
    def _compute_partition(self, natural: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return A and its derivative, the mean count."""

    @abstractmethod
    def _compute_variances(self, natural: FloatArray) -> FloatArray: ...


class PoissonLikelihood(CountLikelihood):
    """cases ~ Poisson(size exp(eta + offset))."""

    def estimate_eta(self) -> FloatArray:
        overall_risk = self.cases.sum() / self.sizes.sum()
        return np.log(overall_risk * (self.cases + 1) / (overall_risk * self.sizes + 1)) - self.offsets

    def _compute_log_base_measure(self, counts: FloatArray, sizes: FloatArray) -> FloatArray:
        return special.xlogy(counts, sizes) - special.gammaln(counts + 1)

    def _compute_partition(self, natural: FloatArray) -> tuple[FloatArray, FloatArray]:
        means = self._compute_variances(natural)
        return means, means

    def _compute_variances(self, natural: FloatArray) -> FloatArray:
        return self.sizes * np.exp(np.minimum(natural, MAX_ETA))


class BinomialLikelihood(CountLikelihood):
    """cases ~ Binomial(size, p), with logit(p) = eta + offset."""

    def estimate_eta(self) -> FloatArray:
        rates = special.expit(self.offsets)
        pseudo_sizes = 1 / np.minimum(rates, 1 - rates)
        return special.logit((self.cases + pseudo_sizes * rates) / (self.sizes + pseudo_sizes)) - self.offsets

    def _compute_log_base_measure(self, counts: FloatArray, sizes: FloatArray) -> FloatArray:
        return special.gammaln(sizes + 1) - special.gammaln(counts + 1) - special.gammaln(sizes - counts + 1)

    def _compute_partition(self, natural: FloatArray) -> tuple[FloatArray, FloatArray]:
        return self.sizes * np.logaddexp(0, natural), self.sizes * special.expit(natural)

    def _compute_variances(self, natural: FloatArray) -> FloatArray:
        return self.sizes * special.expit(natural) * special.expit(-natural)
