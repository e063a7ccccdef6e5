"""A fitted model with everything that applying it needs: its variables, its transform and its coordinates."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ..arrays import FloatArray
from ..numerics.gross_values import find_gross_values
from ..space import PLANE, Space
from .design import Design, Variable
from .prediction import Prediction, Predictor

MAX_LOG_ERROR = 100.0  # prevents overflow


@dataclass(frozen=True, eq=False)
class LogPrediction(Prediction):
    """A prediction made on the log scale, in the response's units."""

    log_prediction: Prediction

    def compute_limits(self) -> tuple[FloatArray, FloatArray]:
        lower_limits, upper_limits = self.log_prediction.compute_limits()
        return np.exp(lower_limits), np.exp(upper_limits)

    def get_extra_columns(self) -> dict[str, FloatArray]:
        return self.log_prediction.get_extra_columns()


@dataclass(frozen=True)
class CoordinateSystem:
    """How the training data's coordinates were measured."""

    crs_wkt: str = ""  # empty if unknown
    space: Space = PLANE
    unit: str = ""
    needs_transform: bool = False  # the predictor takes longitude and latitude, although the CRS is another
    bounding_box: FloatArray | None = None  # (2, d) of the embedded training points; None if location is unused


@dataclass(frozen=True, eq=False)
class FittedModel:
    """What a tool predicts with, and what a model file stores."""

    title: str
    response: str
    design: Design
    predictor: Predictor
    coordinate_system: CoordinateSystem = CoordinateSystem()
    smearing_factor: float | None = None  # None unless the predictor models the response's logarithm
    auxiliary: Mapping[str, Variable] = field(default_factory=dict)  # by role

    def back_transform(self, prediction: Prediction) -> Prediction:
        """Return the predictor's `prediction` in the response's units: for a log model, the mean, not the median."""
        if self.smearing_factor is None:
            return prediction
        with np.errstate(over="ignore"):
            means = self.smearing_factor * np.exp(prediction.predicted)
            return LogPrediction(means, means**2 * np.expm1(prediction.variance), prediction)


def compute_smearing_factor(log_errors: FloatArray) -> float:
    """Return Duan's (1983) factor from exp(prediction) to the mean, given `log_errors` (n,), ignoring NaN.

    Gross ratios are excluded, since one mistyped response or extrapolated row would scale every prediction.
    """
    ratios = np.exp(np.minimum(log_errors, MAX_LOG_ERROR))
    return float(np.nanmean(np.delete(ratios, find_gross_values(ratios))))
