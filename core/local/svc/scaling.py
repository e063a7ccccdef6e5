"""Validation of an SVC model's data, and their conversion to the order, frame and scale of the fit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...arrays import FloatArray, IntArray
from ..design import ScaledDesign
from ..families import FAMILIES
from .geometry import compute_frame, compute_random_order, transform_points
from .noise import GROSS_Z, Observations

SCALE_QUANTILE = 0.9  # of the response's non-zero absolute deviations from its median
NORMAL_SCALE_QUANTILE = 1.645  # its value for a standard normal response
MIN_RELATIVE_SCALE = 1e-3  # of the response's own scale, for a response that the fields determine exactly
MIN_RELATIVE_WEIGHT = 1e-12


@dataclass(frozen=True, eq=False)
class ScaledData:
    """The observations of a fit, with what converts its results back."""

    observations: Observations
    inverse_order: IntArray  # (n,) each input row's index in `observations`
    origin: FloatArray  # (d,)
    axes: FloatArray  # (d, d)
    response_centre: float  # on the scale of the link
    response_scale: float

    @classmethod
    def from_design(
        cls,
        design: ScaledDesign,
        points: FloatArray,
        *,
        family: str,
        exposure: FloatArray,
        weights: FloatArray,
        seed: int,
    ) -> ScaledData:
        """Order and scale the data.

        Args:
            design: The fields and the response.
            points: The embedded locations (n, d), which are not all equal.
            family: "gaussian", "poisson" or "logistic".
            exposure: Positive values (n,).
            weights: Positive values (n,) with a mean of 1.
            seed: Seed of the order.
        """
        order = compute_random_order(points, np.column_stack([weights, exposure, design.X, design.y]), seed)
        origin, axes = compute_frame(points[order])
        X = design.scale_rows(design.X[order])
        y = design.y[order]
        offset = np.log(exposure[order])
        scale = 1.0
        level_scale = 1.0
        if family == "gaussian":
            centre = float(np.median(y))
            scale, response_std = _estimate_scales(X, y - centre)
            y = (y - centre) / scale
            level_scale = response_std / scale
        else:
            centre = float(FAMILIES[family].fit_intercept(np.asarray(y.sum()), np.asarray(exposure.sum())))
            offset += centre
        observations = Observations(
            points=transform_points(points[order], origin, axes),
            X=X,
            y=y,
            weights=np.maximum(weights[order], MIN_RELATIVE_WEIGHT),
            offset=offset,
            family=FAMILIES.get(family),
            level_scale=level_scale,
        )
        return cls(observations, np.argsort(order), origin, axes, response_centre=centre, response_scale=scale)


def _estimate_scales(X: FloatArray, deviations: FloatArray) -> tuple[float, float]:
    """Return robust standard deviations of the OLS residuals and of the response, from its `deviations`."""
    response_std = float(np.quantile(np.abs(deviations[deviations != 0]), SCALE_QUANTILE)) / NORMAL_SCALE_QUANTILE
    clipped = deviations.clip(-GROSS_Z * response_std, GROSS_Z * response_std)
    residuals = clipped - X @ np.linalg.lstsq(X, clipped, rcond=None)[0]
    return max(float(residuals.std()), MIN_RELATIVE_SCALE * response_std), response_std
