"""The stored form of robust errors: their ratios to the classical ones at anchors, interpolated to any location."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from ...arrays import FloatArray
from ...spatial.shepard import compute_shepard_weights


@dataclass(frozen=True, eq=False)
class ErrorAdjustment:
    """Converts classical errors to robust ones. A model file stores the fields."""

    points: FloatArray  # (a, d) the embedded anchors
    error_ratios: FloatArray  # (a, terms) of the robust standard errors to the classical ones
    prediction_factors: FloatArray  # (a, p, p) the robust covariance for prediction, over the classical standard errors

    @cached_property
    def _tree(self) -> cKDTree:
        return cKDTree(self.points)

    def adjust_errors(self, points: FloatArray, standard_errors: FloatArray) -> FloatArray:
        """Return the robust errors at embedded `points` (m, d), from classical `standard_errors` (m, terms)."""
        neighbours, weights = compute_shepard_weights(self._tree, points)
        return standard_errors * np.einsum("mk,mkt->mt", weights, self.error_ratios[neighbours])

    def adjust_covariances(self, points: FloatArray, covariances: FloatArray) -> FloatArray:
        """Return the error covariances for prediction at `points`, from classical `covariances` (m, p, p).

        The intercept's error includes the correlated error at the location, so it grows with the distance to the data.
        """
        neighbours, weights = compute_shepard_weights(self._tree, points)
        deviations = np.sqrt(np.abs(np.einsum("mjj->mj", covariances)))
        factors = np.einsum("mk,mkij->mij", weights, self.prediction_factors[neighbours])
        return factors * deviations[:, :, None] * deviations[:, None, :]
