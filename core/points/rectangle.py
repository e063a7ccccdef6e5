"""Rectangular windows in any orientation, whose isotropic weights have a closed form."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import FloatArray
from ..spatial.pair_lists import PairBatch

COORDINATE_ERROR_ULPS = 4
AREA_TOLERANCE_FACTOR = 8  # times the coordinates' error and half the perimeter
PERIMETER_TOLERANCE = 1e-6  # relative; detects slits, which have no area
MIN_DISTANCE = 1e-200  # avoids division by zero at coincident points


@dataclass(frozen=True, eq=False)
class Rectangle:
    """A rectangle in the plane."""

    centre: FloatArray  # (2,)
    axes: FloatArray  # (2, 2) unit rows
    side_lengths: FloatArray  # (2,) along the axes
    tolerance: float  # the rounding error of its coordinates

    @classmethod
    def from_segments(cls, starts: FloatArray, ends: FloatArray, area: float) -> Rectangle | None:
        """Return the rectangle that a polygon equals, collinear vertices aside, or None if it is not one.

        Args:
            starts: The start points (m, 2) of the polygon's boundary segments.
            ends: Their end points (m, 2).
            area: The polygon's area.
        """
        segment_lengths = np.linalg.norm(ends - starts, axis=1)
        cos, sin = (ends - starts)[segment_lengths.argmax()] / segment_lengths.max()
        axes = np.array([[cos, sin], [-sin, cos]])
        rotated = (starts - starts[0]) @ axes.T
        side_lengths = np.ptp(rotated, axis=0)
        tolerance = COORDINATE_ERROR_ULPS * float(np.spacing(np.abs(starts).max()))
        has_same_area = side_lengths.prod() - area <= AREA_TOLERANCE_FACTOR * tolerance * side_lengths.sum()
        has_same_perimeter = abs(segment_lengths.sum() / (2 * side_lengths.sum()) - 1) < PERIMETER_TOLERANCE
        if not (has_same_area and has_same_perimeter):
            return None
        centre = starts[0] + (rotated.min(axis=0) + rotated.max(axis=0)) / 2 @ axes
        return cls(centre=centre, axes=axes, side_lengths=side_lengths, tolerance=tolerance)

    def compute_side_distances(self, points: FloatArray) -> FloatArray:
        """Return the distances (2, n) from `points` (n, 2) to the nearer side along each axis, negative outside."""
        return self.side_lengths[:, None] / 2 - np.abs(self.axes @ (points - self.centre).T)


def compute_rectangle_weights(
    side_distances: FloatArray, batch: PairBatch, search_radius: float, *, symmetric: bool
) -> FloatArray | None:
    """Compute the isotropic weights of circles that are too small to cross two opposite sides.

    Args:
        side_distances: Each point's distances (2, n) to the nearer side along each axis, the smaller first.
        batch: The pairs.
        search_radius: The maximum distance of a pair.
        symmetric: Average the weights of the circles about the centre and about the target.

    Returns:
        The weights (p,), or None if all are 1.
    """
    first_distances, second_distances = side_distances
    min_first, min_second = side_distances[:, batch.centre_slice].min(axis=1, initial=np.inf) / search_radius
    # A circle about a centre extends one search radius from it, and a circle about its target two.
    getters_by_extent = {1: batch.get_centre_values}
    if symmetric:
        getters_by_extent[2] = batch.get_target_values
    if min_first > max(getters_by_extent):
        return None

    inverse_radii = np.add(batch.distances, MIN_DISTANCE)
    np.divide(1.0, inverse_radii, out=inverse_radii)
    terms = []
    for extent, get_values in getters_by_extent.items():
        outside_angles = _compute_half_angles(get_values(first_distances), inverse_radii)
        if min_second <= extent:
            pair_second_distances = get_values(second_distances)
            corner_indices = np.flatnonzero(pair_second_distances < batch.distances)
            angle_sums = outside_angles.take(corner_indices)
            angle_sums += _compute_half_angles(
                pair_second_distances.take(corner_indices), inverse_radii.take(corner_indices)
            )
            # If the half-angles sum to more than a right angle, the two arcs overlap beyond the corner.
            outside_angles[corner_indices] = np.minimum(angle_sums, angle_sums / 2 + np.pi / 4)
        inside_angles = np.subtract(np.pi, outside_angles, out=outside_angles)
        terms.append(np.divide(np.pi / len(getters_by_extent), inside_angles, out=inside_angles))
    return np.add(terms[0], terms[1], out=terms[0]) if symmetric else terms[0]


def _compute_half_angles(line_distances: FloatArray, inverse_radii: FloatArray) -> FloatArray:
    """Return half the angle of each circle's arc beyond a line, overwriting `line_distances`."""
    cosines = np.multiply(line_distances, inverse_radii, out=line_distances)
    return np.arccos(cosines.clip(0.0, 1.0, out=cosines), out=cosines)
