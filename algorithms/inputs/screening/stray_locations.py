"""Failed geocodes, and features that lie far from all the rest."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from ....core.arrays import BoolArray, FloatArray

MIN_ORIGIN_GAP_RATIO = 5.0  # to the data's spacing; the corner of a lattice or a field plot has close neighbours
MAX_SPACING_SAMPLE_SIZE = 5_000
MIN_REMOTE_DISTANCE_RATIO = 3.0
MAX_REMOTE_FRACTION = 0.05  # a larger group is a second study area
MIN_POINT_COUNT = 10
RELATIVE_TOLERANCE = 1e-9


def find_failed_geocodes(coords: FloatArray, origin: FloatArray, tolerance: float) -> BoolArray:
    """Return which of `coords` (n, 2) lie within `tolerance` of `origin` (2,), if that is far from all the others."""
    distances = np.hypot(*(coords - origin).T)
    is_at_origin = distances <= tolerance
    if not is_at_origin.any():
        return is_at_origin
    is_elsewhere = distances > tolerance
    others = coords[is_elsewhere]
    others = np.unique(others[:: 1 + len(others) // MAX_SPACING_SAMPLE_SIZE], axis=0)
    if len(others) < 2:
        return np.zeros_like(is_at_origin)
    spacing = np.median(cKDTree(others).query(others, [2])[0])
    return is_at_origin & (distances[is_elsewhere].min() > MIN_ORIGIN_GAP_RATIO * spacing)


def find_remote_points(points: FloatArray) -> BoolArray:
    """Return which of the embedded `points` (n, d) are remote.

    They are the few beyond an empty ring: at least `MIN_REMOTE_DISTANCE_RATIO` times as far from the centre as any of
    the rest. The centre is the mean of the half nearest to the mean, iterated, which rotates with the data.
    """
    if len(points) < MIN_POINT_COUNT:
        return np.zeros(len(points), dtype=bool)
    axes = np.ascontiguousarray(points.T)
    distances = _compute_distances(axes, axes.mean(axis=1))
    for _ in range(2):
        is_central = distances <= np.median(distances)
        distances = _compute_distances(axes, axes @ is_central / is_central.sum())
    tail_size = 1 + max(1, int(MAX_REMOTE_FRACTION * len(points)))
    tail = np.sort(np.partition(distances, -tail_size)[-tail_size:])
    has_extent = tail[:-1] > RELATIVE_TOLERANCE * tail[1:]  # or all the rest share one location
    gap_indices = np.flatnonzero((tail[1:] >= MIN_REMOTE_DISTANCE_RATIO * tail[:-1]) & has_extent)
    return distances > (tail[gap_indices[0]] if len(gap_indices) else np.inf)


def _compute_distances(axes: FloatArray, centre: FloatArray) -> FloatArray:
    offsets = axes - centre[:, None]
    return np.sqrt(np.einsum("ij,ij->j", offsets, offsets))
