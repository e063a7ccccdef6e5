"""Groups of rows that share a location."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from ..arrays import FloatArray, IntArray

DEFAULT_RELATIVE_TOLERANCE = 1e-6


def group_coincident_points(points: FloatArray, order: IntArray | None = None) -> tuple[IntArray, IntArray]:
    """Group the rows of `points` (n, d) that are exactly equal.

    Args:
        points: Coordinates, with any further columns that must also be equal.
        order: The permutation in which rows are visited. None visits them as they are.

    Returns:
        The first visited row of each group (g,), and each row's group (n,), numbered in order of first visit.
    """
    if order is None:
        order = np.arange(len(points))
    visited_points = points[order]
    # Both sorts are stable, so each group starts with its first visit. One key is twice as fast as two.
    if points.shape[1] == 2:
        sort_order = np.argsort(visited_points[:, 0] + 1j * visited_points[:, 1], kind="stable")
    else:
        sort_order = np.lexsort(visited_points.T)
    sorted_points = visited_points[sort_order]
    is_group_start = np.ones(len(order), dtype=bool)
    is_group_start[1:] = (sorted_points[1:] != sorted_points[:-1]).any(axis=1)
    first_visits = sort_order[is_group_start]
    is_first_visit = np.zeros(len(order), dtype=bool)
    is_first_visit[first_visits] = True
    group_indices = np.empty_like(order)
    group_indices[order[sort_order]] = (is_first_visit.cumsum() - 1)[first_visits][is_group_start.cumsum() - 1]
    return order[is_first_visit], group_indices


def compute_group_means(values: FloatArray, group_indices: IntArray) -> FloatArray:
    """Return the means (g, ...) of the rows of `values` (n, ...) in each group of `group_indices` (n,)."""
    fractions = 1 / np.bincount(group_indices)[group_indices]
    return sparse.csr_matrix((fractions, (group_indices, np.arange(len(group_indices))))) @ values


def cluster_close_points(points: FloatArray, tolerance: float | None = None) -> IntArray:
    """Return single-linkage cluster labels (n,), numbered in lexicographic order of the points.

    Args:
        points: Cartesian coordinates (n, d).
        tolerance: The linkage distance. None takes `DEFAULT_RELATIVE_TOLERANCE` times the data's radius.
    """
    unique_points, unique_indices = np.unique(points, axis=0, return_inverse=True)
    if not tolerance:
        radius = float(np.linalg.norm(unique_points - unique_points.mean(axis=0), axis=1).max())
        tolerance = DEFAULT_RELATIVE_TOLERANCE * radius
    pairs = cKDTree(unique_points).query_pairs(tolerance, output_type="ndarray")
    adjacency = sparse.coo_matrix((np.ones(len(pairs)), pairs.T), shape=(len(unique_points),) * 2)
    return connected_components(adjacency, directed=False)[1][unique_indices.ravel()]
