"""A row order and a coordinate frame that depend on the data alone, and the anchors that stand in for many rows."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ...arrays import FloatArray, IntArray
from ...spatial.row_order import compute_distance_key
from ...threads import parallel_map

# Of the extent. Rounding to this step removes the error of a shift or rotation, which would break distance ties.
COORDINATE_STEP = 2.0**-26
UNIFORM_VARIANCE_RATIO = 6  # a square's squared side over the total variance of uniform points in it
# If most points lie in a few distant clusters, such as towns, the extent is limited to a multiple of the radius that
# holds a fraction of all points. Ranges within a town then stay plausible under the priors.
EXTENT_SAMPLE_SIZE = 400
CLUSTER_FRACTION = 1 / 12
CLUSTER_QUANTILE = 0.75
MAX_CLUSTER_RADIUS_RATIO = 20  # uniform points have a ratio of about 5
MAX_ANCHOR_COUNT = 30_000
OUTLYING_ANCHOR_COUNT = 5_000  # of those; placed at the points that are farthest from the other anchors
QUERY_ROW_COUNT = 50_000


def compute_random_order(points: FloatArray, values: FloatArray, seed: int) -> IntArray:
    """Return a random permutation of the rows that is invariant to their order, and to shifts and rotations.

    Args:
        points: Embedded coordinates (n, d).
        values: Attributes (n, q) that break ties.
        seed: Seed of the permutation.
    """
    distance_key = compute_distance_key(np.linalg.norm(points - points.mean(axis=0), axis=1))
    order = np.lexsort([*points.T, *values.T, distance_key])
    return order[np.random.default_rng(seed).permutation(len(order))]


def compute_frame(ordered_points: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the origin (d,) and the scaled axes (d, d) that give `ordered_points` (n, d) an extent of about 1."""
    origin = ordered_points.mean(axis=0)
    centred = ordered_points - origin
    extent = np.sqrt(UNIFORM_VARIANCE_RATIO * centred.var(axis=0).sum())
    distances = np.sort(cdist(centred[:EXTENT_SAMPLE_SIZE], centred[:EXTENT_SAMPLE_SIZE]), axis=1)
    cluster_radius = np.quantile(distances[:, int(np.ceil(CLUSTER_FRACTION * len(distances)))], CLUSTER_QUANTILE)
    if cluster_radius > COORDINATE_STEP * extent:
        extent = min(extent, MAX_CLUSTER_RADIUS_RATIO * cluster_radius)
    axes, triangle = np.linalg.qr(centred.T @ np.random.default_rng(0).random(centred.shape))
    return origin, axes * np.where(np.diag(triangle) < 0, -1.0, 1.0) / extent


def transform_points(points: FloatArray, origin: FloatArray, axes: FloatArray) -> FloatArray:
    """Return the rounded coordinates of `points` (m, d) in the frame of `origin` and `axes`."""
    return np.round((points - origin) @ axes / COORDINATE_STEP) * COORDINATE_STEP


def compute_cluster_means(points: FloatArray, labels: IntArray) -> tuple[FloatArray, IntArray]:
    """Return the means (c, d) of the non-empty clusters `labels` of `points`, and each point's index among them."""
    counts = np.bincount(labels)
    is_used = counts > 0
    sums = np.column_stack([np.bincount(labels, column) for column in points.T])
    return sums[is_used] / counts[is_used, None], (is_used.cumsum() - 1)[labels]


def select_anchors(points: FloatArray) -> tuple[FloatArray, IntArray]:
    """Return the anchors (a, d) in k-d tree order, and the anchor of each of `points` (s, d).

    Basis functions are evaluated at anchors only. Up to `MAX_ANCHOR_COUNT` points are their own anchors. More are
    binned, which displaces them by a small fraction of the knot spacing, and by nothing on average.
    """
    anchors = points
    anchor_indices = np.arange(len(points))
    if len(points) > MAX_ANCHOR_COUNT:
        seed_count = MAX_ANCHOR_COUNT - OUTLYING_ANCHOR_COUNT
        # Sorted, so that the anchors do not depend on the points' order.
        sort_order = np.argsort(points[:, 0] + 1j * points[:, 1])
        sorted_points = points[sort_order]
        seeds = np.random.default_rng(0).choice(sorted_points, seed_count, replace=False)
        distances, labels = _find_nearest(seeds, sorted_points)
        outlying = np.argsort(distances, kind="stable")[-OUTLYING_ANCHOR_COUNT:]
        labels[outlying] = seed_count + np.arange(OUTLYING_ANCHOR_COUNT)
        anchors, anchor_indices[sort_order] = compute_cluster_means(sorted_points, labels)
    order = cKDTree(anchors).indices
    return anchors[order], np.argsort(order)[anchor_indices]


def _find_nearest(candidates: FloatArray, points: FloatArray) -> tuple[FloatArray, IntArray]:
    """Return the distance to the nearest of `candidates` for each of `points`, and its index."""
    tree = cKDTree(candidates)
    results = parallel_map(tree.query, np.array_split(points, 1 + len(points) // QUERY_ROW_COUNT))
    return np.concatenate([result[0] for result in results]), np.concatenate([result[1] for result in results])
