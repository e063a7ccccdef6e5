"""A permutation test of whether a response field depends on the leading patterns of a predictor field."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import FloatArray
from ..cancellation import raise_if_cancelled
from .serial_correlation import compute_column_basis, estimate_autocorrelation, whiten_series
from .training_sets import transpose_matrices

PERMUTATION_COUNT = 999
BATCH_SIZE = 100
MAX_RESPONSE_PATTERN_COUNT = 50


@dataclass(frozen=True, eq=False)
class AssociationTest:
    """Two fields at n times, both without their climatologies."""

    predictor_scores: FloatArray  # (n, k) on the leading EOFs
    response_gram: FloatArray  # (n, n) Y Y'
    design: FloatArray  # (n, d) the climatologies' terms

    # Chance agreement comes from the leading patterns, so both estimates weight each pattern by its squared variance.
    @cached_property
    def predictor_autocorrelation(self) -> float:
        weighted_scores = self.predictor_scores * np.linalg.norm(self.predictor_scores, axis=0)
        return estimate_autocorrelation(weighted_scores, self.design)

    @cached_property
    def response_autocorrelation(self) -> float:
        return estimate_autocorrelation(self.response_gram, self.design)

    @cached_property
    def p_value(self) -> float:
        """The chance that unrelated fields would agree as well, at the best of 1 to k patterns.

        Each pattern's scores are made exchangeable by an AR(1) filter of their own. The statistic is the response's
        explained sum of squares, standardised for each number of patterns.
        """
        autocorrelation = self.response_autocorrelation
        basis = compute_column_basis(whiten_series(self.design, autocorrelation))

        def remove_climatology(values: FloatArray) -> FloatArray:
            return values - basis @ (basis.T @ values)

        eigenvalues, eigenvectors = np.linalg.eigh(self.response_gram)
        response = (eigenvectors * np.sqrt(np.maximum(eigenvalues, 0)))[:, -MAX_RESPONSE_PATTERN_COUNT:]
        response = remove_climatology(whiten_series(response, autocorrelation))
        columns = np.hsplit(self.predictor_scores, self.predictor_scores.shape[1])
        scores = np.hstack([whiten_series(column, estimate_autocorrelation(column, self.design)) for column in columns])
        scores = remove_climatology(scores)
        orders = np.tile(np.arange(len(scores)), (1 + PERMUTATION_COUNT, 1))
        orders[1:] = np.random.default_rng(0).permuted(orders[1:], axis=1)
        batches = []
        for start in range(0, len(orders), BATCH_SIZE):
            raise_if_cancelled()
            unit_scores = np.linalg.qr(remove_climatology(scores[orders[start : start + BATCH_SIZE]]))[0]
            batches.append(np.sum((transpose_matrices(unit_scores) @ response) ** 2, axis=2))
        explained = np.cumsum(np.concatenate(batches), axis=1)
        statistics = np.max((explained - explained.mean(axis=0)) / explained.std(axis=0), axis=1)
        return float(np.mean(statistics >= statistics[0]))
