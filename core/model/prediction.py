"""What every fitted model predicts, and the interface through which it does."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..arrays import FloatArray
from ..progress import Progress, ignore_progress

NORMAL_QUANTILE_95 = 1.959963984540054

# Per-row inputs besides the design matrix, by role, such as "exposure" or "time". Raster cells have none.
type Auxiliary = Mapping[str, FloatArray]


@dataclass(frozen=True, eq=False)
class Prediction:
    """Predictions at m locations, in the units of the response. A model may extend it with its own fields."""

    HAS_OBSERVATION_LIMITS: ClassVar[bool] = True  # false if the limits are those of a probability or a rate

    predicted: FloatArray  # (m,)
    variance: FloatArray  # (m,) of the error in predicting a new observation

    @property
    def standard_error(self) -> FloatArray:
        return np.sqrt(self.variance)

    def compute_limits(self) -> tuple[FloatArray, FloatArray]:
        """Return the 95 % prediction limits (m,) of a new observation. A model with skewed errors overrides it."""
        half_width = NORMAL_QUANTILE_95 * self.standard_error
        return self.predicted - half_width, self.predicted + half_width

    def get_extra_columns(self) -> dict[str, NDArray[Any]]:
        """Return the model's further fields (m,) for a prediction layer, such as local coefficients."""
        return {}


class Predictor(ABC):
    """The minimal state from which a fitted model predicts.

    A subclass is a frozen dataclass whose fields are numbers, text, None, numeric arrays, a `Space`, or tuples and
    dicts of those. The fields are what a model file stores, so their names are part of its format. Whatever is
    derived from them is a `cached_property`.
    """

    KIND: ClassVar[str]  # identifies the class in a model file
    USES_LOCATION: ClassVar[bool] = True
    HOLDS_TRAINING_ROWS: ClassVar[bool] = True

    @abstractmethod
    def predict_rows(
        self, coords: FloatArray, X: FloatArray, auxiliary: Auxiliary, progress: Progress = ignore_progress
    ) -> Prediction:
        """Predict m >= 1 rows; NaN where that is impossible.

        Args:
            coords: The locations (m, 2); arbitrary unless `USES_LOCATION`.
            X: The finite design matrix (m, terms), without an intercept.
            auxiliary: Further inputs (m,). A role that is absent takes a neutral default.
            progress: Receives the completed fraction.
        """

    def predict_geometries(
        self,
        geometries: NDArray[np.object_],
        transform_coords: Callable[[FloatArray], FloatArray],
        X: FloatArray,
        progress: Progress = ignore_progress,
    ) -> Prediction | None:
        """Predict means over `geometries` (m,), or return None to have `predict_rows` predict at their centroids.

        Args:
            geometries: Points or polygons, in the layer's CRS.
            transform_coords: Converts coordinates from that CRS to the model's.
            X: As in `predict_rows`.
            progress: Receives the completed fraction.
        """
        return None


class SurfacePredictor(Predictor):
    """A predictor whose costly part is q parameters that depend on location alone, and vary smoothly with it.

    On a raster they are interpolated from a lattice, wherever that is accurate.
    """

    @abstractmethod
    def compute_parameters(self, coords: FloatArray, progress: Progress = ignore_progress) -> FloatArray:
        """Return the parameters (q, m) at `coords` (m, 2), NaN where they are undefined, reporting `progress`."""

    @abstractmethod
    def apply_parameters(self, parameters: FloatArray, X: FloatArray, auxiliary: Auxiliary) -> Prediction:
        """Predict from `parameters` (q, m), with `X` and `auxiliary` as in `predict_rows`."""

    def predict_rows(
        self, coords: FloatArray, X: FloatArray, auxiliary: Auxiliary, progress: Progress = ignore_progress
    ) -> Prediction:
        return self.apply_parameters(self.compute_parameters(coords, progress), X, auxiliary)
