"""An intensity function over the whole window, which simulations of an inhomogeneous process need."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import FloatArray
from ..space import Space
from ..threads import parallel_map

NEIGHBOUR_COUNT = 12
BATCH_POINT_COUNT = 20_000
MIN_LENGTH_SCALE = 1e-100  # avoids division by zero among coincident points
WEIGHT_SMOOTHING = 0.1  # added to the scaled squared distances, whose inverses are the weights
RIDGE_PENALTY = 0.01  # regularises collinear points, and the third axis on the sphere


@dataclass(frozen=True, eq=False)
class IntensitySurface:
    """An intensity function and an upper bound on it in the window."""

    evaluate: Callable[[FloatArray], FloatArray]  # at coordinates (n, 2); NaN where no point can occur
    max_value: float

    @classmethod
    def from_points(cls, coords: FloatArray, values: FloatArray, space: Space) -> IntensitySurface:
        """Extend each point's intensity over its Voronoi cell, by a local quadratic regression of the logarithm.

        Points are sparse where the intensity is low. A constant or linear extension would be too high there, and the
        test would reject too often.

        Args:
            coords: The points (n, 2).
            values: Their positive intensities (n,).
            space: The plane or sphere.
        """
        points = space.embed(coords)
        log_values = np.log(values)
        tree = cKDTree(points, balanced_tree=False)

        def fit_batch(start: int) -> FloatArray:
            row_slice = slice(start, start + BATCH_POINT_COUNT)
            _, neighbour_indices = tree.query(points[row_slice], min(NEIGHBOUR_COUNT + 1, len(points)))
            offsets = points[neighbour_indices] - points[row_slice, None]
            log_ratios = log_values[neighbour_indices] - log_values[row_slice, None]
            return _fit_local_quadratics(offsets, log_ratios)

        # One row per point, so that an evaluation gathers each point's parameters at once.
        parameters = np.concatenate(parallel_map(fit_batch, range(0, len(points), BATCH_POINT_COUNT)))

        def evaluate(query_coords: FloatArray) -> FloatArray:
            query_points = space.embed(query_coords)
            _, nearest_indices = tree.query(query_points)
            lower_limits, upper_limits, length_scales, coefficients = np.hsplit(parameters[nearest_indices], [1, 2, 3])
            terms = _build_quadratic_terms((query_points - points[nearest_indices]) / length_scales)
            log_ratios = np.einsum("ij,ij->i", coefficients, terms).clip(lower_limits[:, 0], upper_limits[:, 0])
            return values[nearest_indices] * np.exp(log_ratios)

        return cls(evaluate, float(values.max()))


def _fit_local_quadratics(offsets: FloatArray, log_ratios: FloatArray) -> FloatArray:
    """Return rows of lower limit, upper limit, length scale and coefficients, from neighbours' `offsets` (m, k, d)."""
    squared_distances = np.einsum("ijk,ijk->ij", offsets, offsets)
    length_scales = np.sqrt(squared_distances.mean(axis=1, keepdims=True)) + MIN_LENGTH_SCALE
    X = _build_quadratic_terms(offsets / length_scales[..., None])
    inverse_weights = squared_distances / length_scales**2 + WEIGHT_SMOOTHING
    XtW = (X / inverse_weights[..., None]).transpose(0, 2, 1)
    coefficients = np.linalg.solve(XtW @ X + RIDGE_PENALTY * np.eye(X.shape[2]), XtW @ log_ratios[..., None])
    # The surface may fall below the neighbours' minimum, but never exceeds their maximum.
    upper_limits = log_ratios.max(axis=1)
    lower_limits = log_ratios.min(axis=1) - upper_limits / 2
    return np.column_stack([lower_limits, upper_limits, length_scales, coefficients[..., 0]])


def _build_quadratic_terms(offsets: FloatArray) -> FloatArray:
    """Return `offsets` (..., d), their squares and their products, scaled to make a ridge rotation-invariant."""
    products = [np.sqrt(2) * offsets[..., :i] * offsets[..., i : i + 1] for i in range(1, offsets.shape[-1])]
    return np.concatenate([offsets, offsets**2, *products], axis=-1)
