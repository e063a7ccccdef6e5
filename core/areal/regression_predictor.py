"""Prediction at areas that are not in the fitted graph.

A new area takes its nearest training areas for its neighbours, and gets the model's trend plus their contribution, as
in the trend-signal predictor of Goulard, Laurent and Thomas-Agnan (2017). One that lies beyond the training areas'
own neighbour distances is an island. The error variances are those of both rules on the training areas.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import FloatArray
from ..model.prediction import Auxiliary, Prediction, Predictor
from ..progress import Progress, ignore_progress
from ..space import Space
from .graph import Graph
from .regression_models import MODEL_SPECS
from .regression_results import ArealRegressionResult

MAX_NEIGHBOUR_COUNT = 32  # bounds the memory under a wide distance band
MAX_RADIUS_RATIO = 1.5  # at the edge of a map, the nearest neighbours lie about 1.4 times as far away as inside it


@dataclass(frozen=True, eq=False)
class ArealPredictor(Predictor):
    """The state of a fitted areal regression on n training areas and p variables."""

    KIND: ClassVar[str] = "areal"

    space: Space
    coords: FloatArray  # (n, 2)
    neighbour_count: int
    neighbour_radii: FloatArray  # (n,) each training area's chord to the last of its nearest neighbours
    contributions: FloatArray  # (n,) what each adds to a neighbour's prediction, before averaging
    coefficients: FloatArray  # (p + 1,) the intercept first
    island_coefficients: FloatArray  # (p + 1,) the total effects
    centre: FloatArray  # (p,)
    slope_covariance: FloatArray  # (p, p)
    error_variance: float  # at weight 1
    island_error_variance: float

    def predict_rows(
        self, coords: FloatArray, X: FloatArray, auxiliary: Auxiliary, progress: Progress = ignore_progress
    ) -> Prediction:
        distances, neighbours = self._tree.query(self.space.embed(coords), range(1, self.neighbour_count + 1))
        is_linked = distances[:, -1] <= MAX_RADIUS_RATIO * self.neighbour_radii[neighbours].mean(axis=1)
        linked_means = self.coefficients[0] + X @ self.coefficients[1:] + self.contributions[neighbours].mean(axis=1)
        island_means = self.island_coefficients[0] + X @ self.island_coefficients[1:]
        offsets = X - self.centre
        variances = np.einsum("mi,mi->m", offsets @ self.slope_covariance, offsets)
        variances += np.where(is_linked, self.error_variance, self.island_error_variance)
        return Prediction(np.where(is_linked, linked_means, island_means), variances)

    @cached_property
    def _tree(self) -> cKDTree:
        return cKDTree(self.space.embed(self.coords))


def build_areal_predictor(
    result: ArealRegressionResult,
    X: FloatArray,
    graph: Graph,
    coords: FloatArray,
    *,
    space: Space,
    weights: FloatArray | None = None,
) -> tuple[ArealPredictor, FloatArray]:
    """Return the predictor of a fitted model, and its errors at the training areas when each is taken as new.

    Args:
        result: The fitted model.
        X: Its explanatory variables (n, p).
        graph: Its neighbour graph.
        coords: The areas' locations (n, 2).
        space: The space in which distances are measured.
        weights: Its observation weights (n,), if any.
    """
    is_used = result.is_used
    variable_count = X.shape[1]
    coefficients = result.coefficients[: 1 + variable_count]
    lag_coefficients = np.zeros(1 + variable_count)
    lag_coefficients[1:][result.lagged_columns] = result.coefficients[1 + variable_count :]
    island_coefficients = coefficients + lag_coefficients
    lag_effects = X @ lag_coefficients[1:]
    y = result.fitted + result.residuals
    if MODEL_SPECS[result.model].model_class.lags_response:
        contributions = lag_effects + result.rho * y
        island_coefficients /= 1 - result.rho
    else:
        mean = result.trend + graph.build_row_standardised_weights() @ lag_effects
        contributions = lag_effects + result.rho * (y - mean)

    y = y[is_used]
    X = X[is_used]
    contributions = contributions[is_used]
    neighbour_count = min(int(np.median(graph.neighbour_counts[is_used])), MAX_NEIGHBOUR_COUNT, len(y) - 1)
    points = space.embed(coords[is_used])
    distances, neighbours = cKDTree(points).query(points, range(2, neighbour_count + 2))
    errors = y - result.trend[is_used] - contributions[neighbours].mean(axis=1)
    island_errors = y - island_coefficients[0] - X @ island_coefficients[1:]
    used_weights = 1.0 if weights is None else weights[is_used]
    degrees_of_freedom = len(y) - len(result.terms) - 1
    predictor = ArealPredictor(
        space=space,
        coords=coords[is_used],
        neighbour_count=neighbour_count,
        neighbour_radii=distances[:, -1],
        contributions=contributions,
        coefficients=coefficients,
        island_coefficients=island_coefficients,
        centre=X.mean(axis=0),
        slope_covariance=result.covariance[1 : 1 + variable_count, 1 : 1 + variable_count],
        error_variance=float(np.sum(used_weights * errors**2) / degrees_of_freedom),
        island_error_variance=float(np.sum(used_weights * island_errors**2) / degrees_of_freedom),
    )
    return predictor, errors
