"""Predictions from one global linear equation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..arrays import FloatArray
from ..progress import Progress, ignore_progress
from .prediction import Auxiliary, Prediction, Predictor


@dataclass(frozen=True, eq=False)
class LinearPredictor(Predictor):
    """y = b0 + (x - centre)'b + error. Centring keeps the covariance accurate for fields far from zero."""

    KIND: ClassVar[str] = "linear"
    USES_LOCATION: ClassVar[bool] = False
    HOLDS_TRAINING_ROWS: ClassVar[bool] = False

    centre: FloatArray  # (terms,)
    coefficients: FloatArray  # (terms + 1,) the value at the centre first
    covariance: FloatArray  # of the coefficients
    error_variance: float

    def predict_rows(
        self, coords: FloatArray, X: FloatArray, auxiliary: Auxiliary, progress: Progress = ignore_progress
    ) -> Prediction:
        rows = np.column_stack([np.ones(len(X)), X - self.centre])
        variance = self.error_variance + np.einsum("mi,mi->m", rows @ self.covariance, rows)
        return Prediction(np.einsum("mi,i->m", rows, self.coefficients), variance)
