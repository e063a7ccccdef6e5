"""Fold assignment for spatial, temporal and grouped cross-validation."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..arrays import FloatArray, IntArray
from ..space import Space

RELATIVE_DISTANCE_TOLERANCE = 1e-7  # of a block's length: shorter distances may be rounding error


def assign_spatial_folds(coords: FloatArray, space: Space, fold_count: int) -> IntArray:
    """Return folds that are compact blocks of about equal size, by recursive bisection of their longest axis.

    Only distances are used, with ties broken by row order, so the folds are invariant to translation and rotation.

    Args:
        coords: Coordinates (n, 2).
        space: The space of `coords`.
        fold_count: Maximum number of folds. There can be fewer, since coincident points share a fold.

    Returns:
        Each row's fold index (n,), from 0.
    """
    points = space.embed(coords)
    fold_indices = np.empty(len(points), dtype=np.intp)
    for fold_index, row_indices in enumerate(_bisect_recursively(points, np.arange(len(points)), fold_count)):
        fold_indices[row_indices] = fold_index
    return fold_indices


def assign_temporal_folds(times: NDArray[np.generic], fold_count: int) -> IntArray:
    """Return folds that are contiguous periods of about equal size.

    Args:
        times: Sortable times (n,).
        fold_count: Maximum number of folds. There can be fewer, since equal times share a fold.

    Returns:
        Each row's fold index (n,), from 0 and ascending with time.
    """
    _, time_indices, row_counts = np.unique(times, return_inverse=True, return_counts=True)
    if len(row_counts) <= fold_count:
        return time_indices
    midranks = row_counts.cumsum() - row_counts / 2
    period_indices = (midranks * fold_count / len(times)).astype(np.intp)
    _, fold_by_time = np.unique(period_indices, return_inverse=True)
    return fold_by_time[time_indices]


def assign_group_folds(groups: NDArray[np.generic], fold_count: int, seed: int) -> IntArray:
    """Return folds of whole groups, balanced greedily: each group, the largest first, joins the smallest fold.

    Args:
        groups: Group labels (n,).
        fold_count: Maximum number of folds. There are fewer if there are fewer groups.
        seed: Seed for ordering groups of equal size.

    Returns:
        Each row's fold index (n,), from 0.
    """
    _, group_indices, group_sizes = np.unique(groups, return_inverse=True, return_counts=True)
    tie_breakers = np.random.default_rng(seed).permutation(len(group_sizes))
    fold_sizes = [0] * fold_count
    fold_by_group = np.empty(len(group_sizes), dtype=np.intp)
    for group_index in np.lexsort((tie_breakers, -group_sizes)):
        smallest_fold = fold_sizes.index(min(fold_sizes))
        fold_by_group[group_index] = smallest_fold
        fold_sizes[smallest_fold] += group_sizes[group_index]
    return fold_by_group[group_indices]


def _bisect_recursively(points: FloatArray, row_indices: IntArray, block_count: int) -> list[IntArray]:
    """Partition `row_indices` into at most `block_count` blocks."""
    offsets = points[row_indices] - points[row_indices[0]]
    if block_count == 1 or not offsets.any():
        return [row_indices]
    row_count = len(row_indices)
    axis_start = _find_farthest_point(offsets, offsets.mean(axis=0))
    axis = _find_farthest_point(offsets, axis_start) - axis_start
    projections = (offsets - axis_start) @ axis / (axis @ axis)
    order = np.argsort(projections)

    min_gap = min(RELATIVE_DISTANCE_TOLERANCE, 0.5 / row_count)
    split_candidates = np.flatnonzero(np.diff(projections[order]) > min_gap) + 1
    imbalances = np.abs(split_candidates * block_count - row_count * (block_count // 2))
    split_index = split_candidates[imbalances.argmin()]
    left_block_count = int(np.clip(round(block_count * split_index / row_count), 1, block_count - 1))
    left_rows = np.sort(row_indices[order[:split_index]])
    right_rows = np.sort(row_indices[order[split_index:]])
    return [
        *_bisect_recursively(points, left_rows, left_block_count),
        *_bisect_recursively(points, right_rows, block_count - left_block_count),
    ]


def _find_farthest_point(points: FloatArray, origin: FloatArray) -> FloatArray:
    """Return the first of `points` at the maximum distance from `origin`, to within rounding error."""
    distances = np.linalg.norm(points - origin, axis=1)
    return points[np.argmax(distances >= distances.max() * (1 - RELATIVE_DISTANCE_TOLERANCE))]
