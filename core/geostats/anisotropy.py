"""Geometric anisotropy in the plane."""

from __future__ import annotations

from dataclasses import dataclass
from math import cos, isfinite, radians, sin

import numpy as np

from ..arrays import FloatArray
from ..errors import InputError


@dataclass(frozen=True)
class Anisotropy:
    """An elliptical range, as gstat's `anis = c(angle, ratio)`."""

    angle: float = 0.0  # azimuth of the major axis, in degrees clockwise from north
    ratio: float = 1.0  # minor range / major range

    def __post_init__(self) -> None:
        if not (0 < self.ratio <= 1 and isfinite(self.angle)):
            raise InputError(
                f"The anisotropy ratio is {self.ratio:g} and the angle {self.angle:g}. Set ANISOTROPY_RATIO to the "
                "minor range divided by the major range (above 0, at most 1), and ANISOTROPY_ANGLE to the "
                "azimuth of the major axis."
            )

    @property
    def is_isotropic(self) -> bool:
        return self.ratio == 1

    def transform_coords(self, planar_coords: FloatArray) -> FloatArray:
        """Rotate and scale `planar_coords` (n, 2) so that the major range applies in every direction."""
        east = sin(radians(self.angle))
        north = cos(radians(self.angle))
        return planar_coords @ np.array([[north / self.ratio, east], [-east / self.ratio, north]])


ISOTROPIC = Anisotropy()
