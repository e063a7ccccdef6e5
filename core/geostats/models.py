"""Variogram models, and the parameters that a fit leaves fixed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from math import exp, inf, isfinite
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from ..arrays import FloatArray
from ..errors import InputError
from ..validation import check_choice
from .correlation_functions import CORRELATION_FUNCTIONS

DEFAULT_SHAPE = 1.5
SHAPE_LIMITS = {"matern": (0.1, 10.0), "powered": (0.1, 2.0)}
EXPONENTIAL_SHAPES = {"matern": 0.5, "powered": 1.0}  # at which each equals the exponential model
PRACTICAL_RANGE_CORRELATION = 0.05
LOG_SCALED_DISTANCE_BRACKET = (-20.0, 20.0)  # contains the practical range for every shape within SHAPE_LIMITS


@dataclass(frozen=True)
class VariogramModel:
    """gamma(d) = nugget + partial_sill (1 - R(d / range)) for d > 0.

    Raises:
        InputError: If a parameter is outside its domain.
    """

    kind: str  # a key of CORRELATION_FUNCTIONS
    nugget: float
    partial_sill: float
    range: float  # gstat's range parameter, in distance units
    shape: float = DEFAULT_SHAPE  # the Matern smoothness, or the exponent of the powered exponential

    def __post_init__(self) -> None:
        check_choice(self.kind, CORRELATION_FUNCTIONS, "model")
        if not (self.nugget >= 0 and self.partial_sill >= 0 and 0 < self.sill < inf):
            raise InputError(
                f"NUGGET is {self.nugget:g} and PARTIAL_SILL is {self.partial_sill:g}. Neither may be negative, and "
                "at least one must be positive. Change them, or leave them empty to estimate them."
            )
        if not (isfinite(self.range) and self.range > 0):
            raise InputError(
                f"RANGE must be positive, not {self.range:g}. Change it, or leave it empty to estimate it."
            )
        min_shape, max_shape = SHAPE_LIMITS.get(self.kind, (-inf, inf))
        if not min_shape <= self.shape <= max_shape:
            raise InputError(
                f"The {self.kind} model requires a SHAPE from {min_shape:g} to {max_shape:g}, not {self.shape:g}. "
                "Change SHAPE, or choose another MODEL."
            )

    @property
    def sill(self) -> float:
        return self.nugget + self.partial_sill

    @property
    def structures(self) -> tuple[VariogramModel, ...]:
        return (self,)

    @property
    def phi(self) -> float:
        """The decay rate, 1 / range."""
        return 1 / self.range

    @property
    def has_shape(self) -> bool:
        return self.kind in SHAPE_LIMITS

    @property
    def is_smooth(self) -> bool:
        """Whether the variogram has zero slope at the origin."""
        return self.kind == "gaussian" or self.shape > EXPONENTIAL_SHAPES.get(self.kind, inf)

    @property
    def practical_range(self) -> float:
        """The distance at which the correlation falls to 5 %, or to 0 for the spherical model."""
        if self.kind == "spherical":
            return self.range

        def compute_excess_correlation(log_u: float) -> float:
            return self.compute_correlation(self.range * exp(log_u))[0] - PRACTICAL_RANGE_CORRELATION

        return self.range * exp(brentq(compute_excess_correlation, *LOG_SCALED_DISTANCE_BRACKET, xtol=1e-14))

    def compute_correlation(self, distances: ArrayLike) -> FloatArray:
        """Return R(`distances` / range), the correlation of the spatially structured component."""
        return CORRELATION_FUNCTIONS[self.kind](np.atleast_1d(np.multiply(distances, self.phi)), self.shape)

    def compute_covariance(self, distances: ArrayLike) -> FloatArray:
        """Return the covariance of two distinct observations at `distances`, which excludes the nugget."""
        return self.partial_sill * self.compute_correlation(distances)

    def compute_semivariance(self, distances: ArrayLike) -> FloatArray:
        """Return the semivariance of two distinct observations at `distances`, which is the nugget at 0."""
        return self.sill - self.compute_covariance(distances)


@dataclass(frozen=True)
class NestedModel:
    """A nugget plus the sum of several structures, whose own nuggets are 0."""

    nugget: float
    structures: tuple[VariogramModel, ...]

    @property
    def partial_sill(self) -> float:
        return sum(structure.partial_sill for structure in self.structures)

    @property
    def sill(self) -> float:
        return self.nugget + self.partial_sill

    @property
    def practical_range(self) -> float:
        """The distance at which the correlation of the structures' sum falls to 5 %."""
        max_range = max(structure.practical_range for structure in self.structures)
        target = PRACTICAL_RANGE_CORRELATION * self.partial_sill
        return brentq(
            lambda distance: self.compute_covariance(distance)[0] - target, 0, 2 * max_range, xtol=1e-12 * max_range
        )

    def compute_covariance(self, distances: ArrayLike) -> FloatArray:
        """See `VariogramModel.compute_covariance`."""
        return np.sum([structure.compute_covariance(distances) for structure in self.structures], axis=0)

    def compute_semivariance(self, distances: ArrayLike) -> FloatArray:
        """See `VariogramModel.compute_semivariance`."""
        return self.sill - self.compute_covariance(distances)


type CovarianceModel = VariogramModel | NestedModel


@dataclass(frozen=True)
class FixedParameters:
    """The model parameters that a fit must not change. Those that are None are estimated."""

    nugget: float | None = None
    partial_sill: float | None = None
    range: float | None = None
    shape: float = DEFAULT_SHAPE

    @property
    def is_complete(self) -> bool:
        return None not in (self.nugget, self.partial_sill, self.range)

    def build_model(
        self, kind: str, nugget: float = 1.0, partial_sill: float = 1.0, range: float = 1.0
    ) -> VariogramModel:
        """Return a model of `kind`, with `nugget`, `partial_sill` and `range` wherever they are not fixed."""
        return VariogramModel(
            kind=kind,
            nugget=float(nugget if self.nugget is None else self.nugget),
            partial_sill=float(partial_sill if self.partial_sill is None else self.partial_sill),
            range=float(range if self.range is None else self.range),
            shape=self.shape,
        )


NO_FIXED_PARAMETERS = FixedParameters()


def encode_model(model: CovarianceModel) -> dict[str, Any]:
    """Return `model` as plain values. Model files and variogram files store them, so the keys are fixed."""
    structures = [
        {"kind": part.kind, "partial_sill": part.partial_sill, "range": part.range, "shape": part.shape}
        for part in model.structures
    ]
    return {"nugget": model.nugget, "structures": structures}


def decode_model(values: Mapping[str, Any]) -> CovarianceModel:
    """Return the model whose `encode_model` is `values`.

    Raises:
        ValueError: If a parameter is outside its domain.
    """
    nugget = values["nugget"]
    first, *others = values["structures"]
    model = VariogramModel(nugget=nugget, **first)
    if not others:
        return model
    return NestedModel(nugget, tuple(VariogramModel(nugget=0.0, **part) for part in (first, *others)))
