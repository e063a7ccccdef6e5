"""A window's bounding box in an equal-area projection."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import FloatArray
from ..spatial.projections import CylindricalEqualArea
from .rejection_sampler import align_projection, compute_root_half_sides
from .window import Window


@dataclass(frozen=True, eq=False)
class BoundingBox:
    """A rectangle whose own coordinates run from 0 to `side_lengths`."""

    projection: CylindricalEqualArea
    lower_corner: FloatArray  # (2,) in the projection
    side_lengths: FloatArray  # (2,)

    @classmethod
    def from_window(cls, window: Window, projection: CylindricalEqualArea) -> BoundingBox:
        """Return the box around `window` along the axes of `projection`, or `window` itself if it is a rectangle."""
        if window.rectangle:
            projection, half_sides = align_projection(projection, window.rectangle)
            return cls(projection, -half_sides, 2 * half_sides)
        half_sides = compute_root_half_sides(window, projection)
        if half_sides[0] > half_sides[1]:  # the whole sphere
            return cls(projection, -half_sides, 2 * half_sides)
        vertices = projection.project(window.segment_starts)
        return cls(projection, vertices.min(axis=0), np.ptp(vertices, axis=0))

    def project(self, coords: FloatArray) -> FloatArray:
        """Return the box coordinates (n, 2) of `coords` (n, 2)."""
        return self.projection.project(self.projection.space.embed(coords)) - self.lower_corner

    def unproject(self, box_coords: FloatArray) -> FloatArray:
        """Return the coordinates (n, 2) of `box_coords` (n, 2)."""
        return self.projection.unproject(box_coords + self.lower_corner)
