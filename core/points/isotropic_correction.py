"""Ripley's (1977) isotropic edge correction, exact in any polygon.

A pair's weight is the inverse of the fraction of the circle, about its centre and through its target, that is inside
the window. The angle of the circle that is outside equals the signed angle that the parts of the boundary inside the
circle subtend at the centre. A segment contributes 0 until the circle touches it, and a constant once the circle
contains it, so only the radii in between need evaluation. The sum is continuous in the radius: a circle through a
vertex is not a special case.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ..arrays import BoolArray, FloatArray, IntArray, expand_ranges
from ..space import Space
from ..spatial.projections import Gnomonic

MAX_EDGE_WEIGHT = 100.0  # as in spatstat
MIN_HALF_ANGLE = 3e-5  # radians: a circle that crosses a line by less is tangent to it, up to rounding
BATCH_CROSSING_COUNT = 2**17
PERTURBATION_DIRECTION = (0.54, 0.84)  # arbitrary, so that it is unlikely to be parallel to a segment
MIN_RADIUS_IN_PERTURBATIONS = 1e3  # a smaller circle joins coincident points, and has weight 1
MIN_SQUARED_LENGTH = 1e-300  # avoids division by zero
PROBE_RADIUS_FACTOR = 1.5  # times the distance to the boundary, so that the circle just crosses it
ANGLE_TOLERANCE = 1e-9
MAX_BUCKET_COUNT = 2**16  # NumPy sorts 16-bit keys by radix sort
MIN_BUCKETS_PER_CENTRE = 16
BUCKETS_PER_CIRCLE = 4


@dataclass(frozen=True, eq=False)
class BoundarySegments:
    """s boundary segments, grouped by m centres, each in coordinates relative to its centre.

    On the sphere, the coordinates are those of the centre's gnomonic projection.
    """

    space: Space
    perturbation: float
    segment_counts: IntArray  # (m,)
    line_distances: FloatArray  # (s,) from the centre to the segment's line, positive on its inner side
    start_positions: FloatArray  # (s,) along that line, from the foot of the perpendicular
    end_positions: FloatArray

    @classmethod
    def from_centres(
        cls,
        centres: FloatArray,
        starts: FloatArray,
        ends: FloatArray,
        is_candidate: BoolArray,
        space: Space,
        perturbation: float,
    ) -> BoundarySegments:
        """Express segments relative to each centre.

        Args:
            centres: Embedded points (m, d).
            starts: The embedded start points (d, e) of e segments.
            ends: Their end points (d, e).
            is_candidate: The segments (m, e) to include for each centre.
            space: The plane or sphere.
            perturbation: A negligible distance by which the centres are moved, so that none is exactly on a vertex.
        """
        segment_counts = np.count_nonzero(is_candidate, axis=1)
        segment_indices = np.flatnonzero(is_candidate)
        segment_indices -= np.repeat(np.arange(len(centres), dtype=np.intp) * is_candidate.shape[1], segment_counts)
        starts = starts.take(segment_indices, axis=1)
        ends = ends.take(segment_indices, axis=1)
        if space.radius is None:
            origins = np.repeat(centres.T, segment_counts, axis=1)
            start_x, start_y = np.subtract(starts, origins, out=starts)
            end_x, end_y = np.subtract(ends, origins, out=ends)
        else:
            projections = _repeat_projections(Gnomonic.from_centres(centres), segment_counts)
            start_x, start_y = projections.project(starts.T)
            end_x, end_y = projections.project(ends.T)

        dx = end_x - start_x
        dy = end_y - start_y
        for x, y in ((start_x, start_y), (end_x, end_y)):
            x += PERTURBATION_DIRECTION[0] * perturbation
            y += PERTURBATION_DIRECTION[1] * perturbation
        inverse_lengths = 1 / np.sqrt(dx * dx + dy * dy + MIN_SQUARED_LENGTH)
        return cls(
            space=space,
            perturbation=perturbation,
            segment_counts=segment_counts,
            line_distances=(start_x * end_y - start_y * end_x) * inverse_lengths,
            start_positions=(start_x * dx + start_y * dy) * inverse_lengths,
            end_positions=(end_x * dx + end_y * dy) * inverse_lengths,
        )

    @cached_property
    def boundary_distances(self) -> FloatArray:
        """Each centre's distance (m,) in `space` to its nearest segment, or infinity if it has none."""
        has_segments = self.segment_counts > 0
        group_starts = self.segment_counts.cumsum() - self.segment_counts
        min_distances = np.minimum.reduceat(self._min_segment_distances, group_starts[has_segments])
        if (sphere_radius := self.space.radius) is not None:
            min_distances = sphere_radius * np.arctan(min_distances / sphere_radius)
        distances = np.full(len(has_segments), np.inf)
        distances[has_segments] = min_distances
        return distances

    def compute_weights(self, radii: FloatArray, max_radius: float) -> tuple[IntArray, FloatArray]:
        """Compute the isotropic weights of the circles that cross the boundary. All other weights are 1.

        Args:
            radii: The radii (m, c) of c circles about each centre.
            max_radius: Circles at least this large are ignored.

        Returns:
            The flat indices into `radii` of the circles that cross the boundary, and their weights.
        """
        is_crossing = radii > self.boundary_distances[:, None]
        is_crossing &= radii > MIN_RADIUS_IN_PERTURBATIONS * self.perturbation
        is_crossing &= radii < max_radius
        flat_indices = np.flatnonzero(is_crossing)
        if not len(flat_indices):
            return flat_indices, np.empty(0)
        all_centres = np.arange(len(radii))
        centre_indices = np.repeat(all_centres, np.count_nonzero(is_crossing, axis=1))

        # Rounding may put a centre on the boundary just outside. A small probe circle then has a negative angle.
        probe_radii = np.minimum(PROBE_RADIUS_FACTOR * self.boundary_distances + self.perturbation, max_radius)
        angles = self._compute_subtended_angles(
            np.concatenate([centre_indices, all_centres]),
            np.concatenate([radii.take(flat_indices), probe_radii]),
            max_radius,
        )
        is_centre_outside = angles[len(flat_indices) :] < -ANGLE_TOLERANCE
        inside_angles = np.where(is_centre_outside, 0.0, 2 * np.pi).take(centre_indices) - angles[: len(flat_indices)]
        return flat_indices, 2 * np.pi / np.maximum(inside_angles, 2 * np.pi / MAX_EDGE_WEIGHT)

    @cached_property
    def _min_segment_distances(self) -> FloatArray:
        """The distance (s,) from the centre to the nearest point of each segment."""
        positions = np.maximum(np.maximum(self.start_positions, -self.end_positions), 0.0)
        return np.sqrt(positions * positions + self.line_distances * self.line_distances)

    @property
    def _max_segment_distances(self) -> FloatArray:
        """The distance (s,) from the centre to the farther end of each segment."""
        positions = np.maximum(-self.start_positions, self.end_positions)
        return np.sqrt(positions * positions + self.line_distances * self.line_distances)

    def _compute_subtended_angles(self, centre_indices: IntArray, radii: FloatArray, max_radius: float) -> FloatArray:
        """Return the signed angle that the boundary within each of `radii` subtends at its centre."""
        if (sphere_radius := self.space.radius) is not None:
            radii = sphere_radius * np.tan(radii / sphere_radius)
            max_radius = sphere_radius * np.tan(max_radius / sphere_radius)

        # The circles are only bucket-sorted by centre and radius, in linear time. A segment is then evaluated for
        # whole buckets, which is exact because its formula holds for any radius.
        centre_count = len(self.segment_counts)
        buckets_per_centre = min(
            MAX_BUCKET_COUNT // centre_count, MIN_BUCKETS_PER_CENTRE + BUCKETS_PER_CIRCLE * len(radii) // centre_count
        )
        bucket_count = centre_count * buckets_per_centre
        scale = (buckets_per_centre - 2) / max_radius
        circle_buckets = centre_indices * buckets_per_centre + (radii * scale).astype(np.intp)
        order = np.argsort(circle_buckets.astype(np.uint16), kind="stable")
        bucket_sizes = np.bincount(circle_buckets, minlength=bucket_count)
        bucket_starts = bucket_sizes.cumsum() - bucket_sizes

        # For each segment, the first bucket whose circles may touch it, and the first whose circles all contain it.
        offsets = np.repeat(np.arange(centre_count) * buckets_per_centre, self.segment_counts)
        last_bucket = buckets_per_centre - 1
        touching_buckets = offsets + np.minimum(self._min_segment_distances * scale, last_bucket).astype(np.intp)
        containing_buckets = offsets + np.minimum(self._max_segment_distances * scale + 1, last_bucket).astype(np.intp)

        sectors = _Sectors.from_segments(self)
        full_angles = sectors.signs * (sectors.end_angles - sectors.start_angles)
        angle_increments = np.bincount(containing_buckets, full_angles, bucket_count)
        contained_angles = angle_increments.reshape(centre_count, buckets_per_centre).cumsum(axis=1)
        first_circles = bucket_starts.take(touching_buckets)
        circle_counts = bucket_starts.take(containing_buckets) - first_circles
        angles = np.empty(len(radii))
        angles[order] = sectors.sum_clipped_angles(1 / radii.take(order), first_circles, circle_counts)
        return angles + contained_angles.take(circle_buckets)


@dataclass(frozen=True, eq=False)
class _Sectors:
    """The angular intervals (s,) of the segments, measured at the centre from the perpendicular to each."""

    line_distances: FloatArray  # absolute
    signs: FloatArray
    start_angles: FloatArray
    end_angles: FloatArray

    @classmethod
    def from_segments(cls, segments: BoundarySegments) -> _Sectors:
        """Return the sectors that `segments` subtend."""
        line_distances = np.abs(segments.line_distances)
        return cls(
            line_distances=line_distances,
            signs=np.copysign(1.0, segments.line_distances),
            start_angles=np.arctan2(segments.start_positions, line_distances),
            end_angles=np.arctan2(segments.end_positions, line_distances),
        )

    def sum_clipped_angles(
        self, inverse_radii: FloatArray, first_circles: IntArray, circle_counts: IntArray
    ) -> FloatArray:
        """Return each circle's sum of signed sectors clipped to it. Each segment has an index range of circles."""
        angles = np.zeros(len(inverse_radii))
        batch_ends = np.arange(BATCH_CROSSING_COUNT, circle_counts.sum(), BATCH_CROSSING_COUNT, dtype=np.intp)
        splits = circle_counts.cumsum().searchsorted(batch_ends).tolist()
        for start, stop in pairwise([0, *splits, len(circle_counts)]):
            counts = circle_counts[start:stop]
            circle_indices = expand_ranges(first_circles[start:stop], counts)
            line_distances, start_angles, end_angles, signs = (
                np.repeat(values[start:stop], counts)
                for values in (self.line_distances, self.start_angles, self.end_angles, self.signs)
            )
            half_angles = np.arccos((line_distances * inverse_radii.take(circle_indices)).clip(0.0, 1.0))
            half_angles *= half_angles > MIN_HALF_ANGLE  # a multiplication is faster than a masked assignment
            clipped = (np.minimum(half_angles, end_angles) - np.maximum(-half_angles, start_angles)).clip(0.0, np.pi)
            angles += np.bincount(circle_indices, clipped * signs, len(angles))
        return angles


def _repeat_projections(projections: Gnomonic, counts: IntArray) -> Gnomonic:
    """Return each of `projections` repeated `counts` times."""
    return Gnomonic(
        centres=np.repeat(projections.centres, counts, axis=1),
        east=np.repeat(projections.east, counts, axis=1),
        north=np.repeat(projections.north, counts, axis=1),
    )
