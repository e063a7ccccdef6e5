"""Area and densification of polygons on the sphere."""

from __future__ import annotations

import numpy as np

from ..arrays import FloatArray, expand_ranges

MAX_SEGMENT_DEGREES = 0.1  # a parallel and a great circle then differ by at most 1.2 m on the Earth
APEX_OFFSET = (0.131, 0.173, 0.119)  # an arbitrary direction, so that the apex is no vertex's antipode


def compute_spherical_area(starts: FloatArray, ends: FloatArray, radius: float) -> float:
    """Return the area to the left of closed rings of great-circle arcs.

    It is the sum of signed triangles from one apex, each by the formula of Van Oosterom and Strackee (1983).

    Args:
        starts: The arcs' embedded start points (m, 3). No arcs enclose the whole sphere.
        ends: Their end points (m, 3).
        radius: The sphere's radius.
    """
    if not len(starts):
        return 4 * np.pi * radius**2
    a = starts / radius
    b = ends / radius
    apex = a[0] + np.ptp(a, axis=0).max() * np.array(APEX_OFFSET)
    apex /= np.linalg.norm(apex)
    triple_products = np.cross(a - apex, b - apex) @ apex
    half_solid_angles = np.arctan2(triple_products, 1 + a @ apex + b @ apex + (a * b).sum(axis=1))
    return float(2 * half_solid_angles.sum() % (4 * np.pi)) * radius**2


def densify_arcs(starts: FloatArray, ends: FloatArray, radius: float) -> tuple[FloatArray, FloatArray]:
    """Split the arcs from `starts` to `ends` (m, 3) on a sphere of `radius` into short ones, and return theirs."""
    angles = 2 * np.arcsin(np.linalg.norm(ends - starts, axis=1) / (2 * radius))
    segment_counts = (np.degrees(angles) / MAX_SEGMENT_DEGREES).astype(np.intp) + 1
    arc_indices = np.repeat(np.arange(len(starts)), segment_counts)
    positions = expand_ranges(0, segment_counts)
    arc_angles = angles[arc_indices]

    def interpolate_points(fractions: FloatArray) -> FloatArray:
        start_weights, end_weights = np.sin([(1 - fractions) * arc_angles, fractions * arc_angles]) / np.sin(arc_angles)
        return start_weights[:, None] * starts[arc_indices] + end_weights[:, None] * ends[arc_indices]

    divisors = segment_counts[arc_indices]
    return interpolate_points(positions / divisors), interpolate_points((positions + 1) / divisors)
