"""Quantised z-scores, which are bitwise invariant to units, for methods that amplify rounding error."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import FloatArray

QUANTISATION_STEP = 2.0**-16  # in standard deviations


@dataclass(frozen=True, eq=False)
class Standardiser:
    """Converts between values and z-scores that are multiples of `QUANTISATION_STEP`."""

    mean: FloatArray
    std: FloatArray  # infinite for a constant column, whose z-scores are then 0

    @classmethod
    def from_values(cls, values: FloatArray) -> Standardiser:
        """Return the standardiser of `values` (n,), or of each column of `values` (n, p)."""
        is_varying = np.ptp(values, axis=0) > 0
        return cls(mean=values.mean(axis=0), std=np.where(is_varying, values.std(axis=0), np.inf))

    def standardise_values(self, values: FloatArray) -> FloatArray:
        """Return the quantised z-scores of `values`, in C order."""
        z_scores = np.subtract(values, self.mean, order="C")
        z_scores /= self.std * QUANTISATION_STEP
        np.rint(z_scores, out=z_scores)
        z_scores *= QUANTISATION_STEP
        return z_scores

    def restore_values(self, z_scores: FloatArray) -> FloatArray:
        """Return `z_scores` in the original units."""
        return self.mean + z_scores * np.where(np.isfinite(self.std), self.std, 0.0)
