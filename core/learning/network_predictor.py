"""A trained network as plain arrays, which predicts without scikit-learn."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..arrays import BoolArray, FloatArray
from ..model.prediction import Auxiliary, Prediction, Predictor
from ..numerics.standardisation import Standardiser
from ..progress import Progress, ignore_progress
from ..threads import parallel_map

PREDICTION_BLOCK_SIZE = 20_000


@dataclass(frozen=True, eq=False)
class FittedPipeline:
    """A multilayer perceptron on q inputs, with its pre- and postprocessing. Without hidden layers it is linear."""

    clip_limits: FloatArray  # (2, q)
    input_means: FloatArray  # (q,)
    input_stds: FloatArray
    weights: tuple[FloatArray, ...]  # (inputs, units) for each layer
    biases: tuple[FloatArray, ...]
    activation: str
    response_mean: float
    response_std: float
    min_prediction: float
    training_range: FloatArray  # (2, q) each input's minimum and maximum

    def predict(self, X: FloatArray, progress: Progress = ignore_progress) -> FloatArray:
        """Return predictions (m,) from the inputs `X` (m, q), reporting to `progress`."""
        standardiser = Standardiser(self.input_means, self.input_stds)

        def predict_block(start: int) -> FloatArray:
            units = standardiser.standardise_values(X[start : start + PREDICTION_BLOCK_SIZE].clip(*self.clip_limits))
            for weights, biases in zip(self.weights[:-1], self.biases[:-1], strict=True):
                units = units @ weights + biases
                units = np.tanh(units) if self.activation == "tanh" else np.maximum(units, 0)
            return (units @ self.weights[-1] + self.biases[-1])[:, 0]

        z_scores = np.concatenate([[], *parallel_map(predict_block, range(0, len(X), PREDICTION_BLOCK_SIZE), progress)])
        response_standardiser = Standardiser(np.asarray(self.response_mean), np.asarray(self.response_std))
        return np.maximum(response_standardiser.restore_values(z_scores), self.min_prediction)


@dataclass(frozen=True, eq=False)
class NetworkPrediction(Prediction):
    """Predictions of the network, with a flag for extrapolation."""

    is_extrapolated: BoolArray  # (m,) an input lies outside its training range
    min_prediction: float

    def compute_limits(self) -> tuple[FloatArray, FloatArray]:
        lower_limits, upper_limits = super().compute_limits()
        return np.maximum(lower_limits, self.min_prediction), upper_limits

    def get_extra_columns(self) -> dict[str, Any]:
        return {"outside": self.is_extrapolated}


@dataclass(frozen=True, eq=False)
class NetworkPredictor(FittedPipeline, Predictor):
    """The final network, with its held-out mean squared error as a function of the prediction."""

    KIND: ClassVar[str] = "network"
    USES_LOCATION: ClassVar[bool] = False
    HOLDS_TRAINING_ROWS: ClassVar[bool] = False

    input_columns: tuple[int, ...]  # of the design matrix, in the order of the inputs
    error_curve: FloatArray  # (2, bins) mean predictions, and their mean squared errors

    def predict_rows(
        self, coords: FloatArray, X: FloatArray, auxiliary: Auxiliary, progress: Progress = ignore_progress
    ) -> NetworkPrediction:
        inputs = X[:, list(self.input_columns)]
        predicted = self.predict(inputs, progress)
        minima, maxima = self.training_range
        return NetworkPrediction(
            predicted=predicted,
            variance=np.interp(predicted, self.error_curve[0], self.error_curve[1]),
            is_extrapolated=((inputs < minima) | (inputs > maxima)).any(axis=1),
            min_prediction=self.min_prediction,
        )
