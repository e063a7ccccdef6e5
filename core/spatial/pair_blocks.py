"""Parallel sums over all pairs of points within a distance, by blocks, so that the pairs are never stored at once.

A block is the dense distance matrix between one k-d tree leaf and its candidate neighbours. Callers reduce the whole
matrix, and put the entries that are not pairs into an overflow bin.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np
from scipy.spatial.distance import cdist

from ..arrays import BoolArray, FloatArray, IntArray, expand_ranges
from ..cancellation import raise_if_cancelled
from ..progress import Progress, ignore_progress
from ..space import PLANE, Space
from ..threads import parallel_map
from .neighbour_search import LEAF_SIZE, RADIUS_SAFETY_FACTOR, split_into_leaves

BLOCK_PAIR_COUNT = 2**16  # a few arrays of this size fit in a core's cache
MAX_TASK_COUNT = 256
MIN_PARALLEL_POINT_COUNT = 1_000  # with fewer, threads only contend for the GIL
COORDINATE_ERROR_ULPS = 256  # bounds the rounding error of a translation or rotation
MIN_RELATIVE_PADDING = 1e-10
MAX_RELATIVE_PADDING = 1e-6


@dataclass(frozen=True, eq=False)
class PairBlock:
    """The distances from m points to c candidates. Entries that are not pairs exceed `search_radius`."""

    rows: IntArray  # (m,) indices into the coordinates
    columns: IntArray  # (c,) likewise
    squared_chords: FloatArray  # (m, c) between the embedded points
    search_radius: float  # the maximum distance after `pad_distance`
    space: Space

    @cached_property
    def distances(self) -> FloatArray:
        """The distances (m, c) in `space`."""
        distances = self.space.convert_chord_to_arc(np.sqrt(self.squared_chords))
        radius = self.space.radius
        if radius is not None and self.search_radius > 2 * radius:
            # Masked entries were clipped to half the circumference, which may be within the search radius.
            distances[self.squared_chords > (3 * radius) ** 2] = 2 * self.search_radius
        return distances

    def compute_bin_indices(self, bin_count: int) -> IntArray:
        """Return each entry's bin (m, c) among `bin_count` equal distance bins, or `bin_count` if it is not a pair.

        A bin includes its upper edge, and the first also distance 0.
        """
        scaled_distances = self.distances * (bin_count / self.search_radius)
        return scaled_distances.clip(0.0, bin_count, out=scaled_distances).astype(np.intp)

    def compute_differences(self, values: FloatArray) -> FloatArray:
        """Return the column's minus the row's value (m, c), from `values` (n,) of all points."""
        return values.take(self.columns) - values.take(self.rows)[:, None]


class PairIndex:
    """A spatial index for sums over pairs. The summation order depends on the data only, not on the thread count.

    Args:
        coords: Coordinates (n, 2).
        space: The plane or sphere in which distances are measured.
        leaf_size: The maximum number of rows per block.
    """

    def __init__(self, coords: FloatArray, space: Space = PLANE, *, leaf_size: int = LEAF_SIZE) -> None:
        self.space = space
        self._leaf_size = leaf_size
        self._points = space.embed(coords)
        leaves = split_into_leaves(self._points, space, leaf_size, halvings=0)
        self._order = np.concatenate([leaf.rows for leaf in leaves])
        self._sorted_points = self._points.take(self._order, axis=0)
        self._sorted_axes = np.ascontiguousarray(self._sorted_points.T)
        self._leaf_sizes = np.array([len(leaf.rows) for leaf in leaves], dtype=np.intp)
        self._leaf_starts = self._leaf_sizes.cumsum() - self._leaf_sizes
        self._leaf_minima = np.minimum.reduceat(self._sorted_axes, self._leaf_starts, axis=1)
        self._leaf_maxima = np.maximum.reduceat(self._sorted_axes, self._leaf_starts, axis=1)
        self._max_coordinate = float(np.abs(self._sorted_axes).max())

    def sum_pairs(
        self,
        reduce_block: Callable[[PairBlock], FloatArray],
        max_distance: float,
        progress: Progress = ignore_progress,
        *,
        block_pair_count: int = BLOCK_PAIR_COUNT,
    ) -> FloatArray:
        """Sum over blocks that hold every unordered pair once, in either orientation.

        Args:
            reduce_block: Returns one block's sums. It is called at least once, on several threads, and may overwrite
                the block's distances.
            max_distance: The maximum distance of a pair, inclusive.
            progress: Receives the completed fraction.
            block_pair_count: The approximate number of entries per block.

        Returns:
            The sum of the results of `reduce_block`.
        """
        search_radius = pad_distance(max_distance, self._max_coordinate)
        lower_triangle = np.tri(self._leaf_sizes.max(), dtype=bool)

        def generate_blocks(leaf_index: int) -> Iterator[PairBlock]:
            row_count = int(self._leaf_sizes[leaf_index])
            candidates = self._find_candidates(
                self._leaf_minima[:, leaf_index], self._leaf_maxima[:, leaf_index], search_radius, leaf_index
            )
            columns = self._order[candidates]
            points = self._sorted_points.take(candidates, axis=0)  # the leaf's own points come first
            block_count = ceil(len(candidates) * row_count / block_pair_count)
            column_count = max(row_count, ceil(len(candidates) / block_count))
            for start in range(0, len(candidates), column_count):
                column_slice = slice(start, start + column_count)
                squared_chords = cdist(points[:row_count], points[column_slice], "sqeuclidean")
                if start == 0:
                    is_masked = lower_triangle[:row_count, :row_count]
                    np.copyto(squared_chords[:, :row_count], 4 * search_radius**2, where=is_masked)
                yield PairBlock(columns[:row_count], columns[column_slice], squared_chords, search_radius, self.space)

        serial = len(self._points) < MIN_PARALLEL_POINT_COUNT
        return sum_over_blocks(len(self._leaf_sizes), generate_blocks, reduce_block, progress, serial=serial)

    def sum_pairs_by_centre(
        self,
        reduce_block: Callable[[PairBlock], FloatArray],
        max_distance: float,
        centre_indices: IntArray,
        progress: Progress = ignore_progress,
        *,
        is_target: BoolArray | None = None,
        block_pair_count: int = BLOCK_PAIR_COUNT,
    ) -> FloatArray:
        """Sum over blocks of ordered pairs, in which each centre is one row that holds all its neighbours.

        Args:
            reduce_block: As in `sum_pairs`.
            max_distance: The maximum distance of a pair, inclusive.
            centre_indices: The points at which pairs start. It must not be empty.
            progress: Receives the completed fraction.
            is_target: The points (n,) at which pairs may end. None selects all.
            block_pair_count: The approximate number of entries per block.

        Returns:
            The sum of the results of `reduce_block`.
        """
        search_radius = pad_distance(max_distance, self._max_coordinate)
        leaves = split_into_leaves(self._points[centre_indices], self.space, self._leaf_size, halvings=0)

        def generate_blocks(leaf_index: int) -> Iterator[PairBlock]:
            leaf = leaves[leaf_index]
            rows = centre_indices[leaf.rows]
            candidates = self._find_candidates(leaf.points.min(axis=0), leaf.points.max(axis=0), search_radius)
            if is_target is not None:
                candidates = candidates[is_target[self._order[candidates]]]
            columns = self._order[candidates]
            points = self._sorted_points.take(candidates, axis=0)
            row_count = max(1, block_pair_count // max(1, len(candidates)))
            for start in range(0, len(rows), row_count):
                row_slice = slice(start, start + row_count)
                squared_chords = cdist(leaf.points[row_slice], points, "sqeuclidean")
                np.copyto(squared_chords, 4 * search_radius**2, where=rows[row_slice, None] == columns)
                yield PairBlock(rows[row_slice], columns, squared_chords, search_radius, self.space)

        return sum_over_blocks(len(leaves), generate_blocks, reduce_block, progress)

    def _find_candidates(
        self, box_minimum: FloatArray, box_maximum: FloatArray, search_radius: float, first_leaf: int = 0
    ) -> IntArray:
        """Return the sorted indices of the points within `search_radius` of a box, from `first_leaf` on."""
        max_squared_chord = (self.space.convert_arc_to_chord(search_radius) * RADIUS_SAFETY_FACTOR) ** 2

        def mask_within_radius(minima: FloatArray, maxima: FloatArray) -> BoolArray:
            gaps = np.maximum(np.maximum(minima - box_maximum[:, None], box_minimum[:, None] - maxima), 0.0)
            return np.einsum("ij,ij->j", gaps, gaps) <= max_squared_chord

        is_candidate_leaf = mask_within_radius(self._leaf_minima[:, first_leaf:], self._leaf_maxima[:, first_leaf:])
        leaf_indices = first_leaf + np.flatnonzero(is_candidate_leaf)
        indices = expand_ranges(self._leaf_starts[leaf_indices], self._leaf_sizes[leaf_indices])
        points = self._sorted_axes.take(indices, axis=1)
        return indices[mask_within_radius(points, points)]


def pad_distance(distance: float, max_coordinate: float) -> float:
    """Return `distance` plus the rounding error of coordinates up to `max_coordinate`.

    A pair exactly `distance` apart is then still included after a translation or rotation.
    """
    rounding_error = COORDINATE_ERROR_ULPS * float(np.spacing(max_coordinate))
    return distance + min(max(MIN_RELATIVE_PADDING * distance, rounding_error), MAX_RELATIVE_PADDING * distance)


def sum_over_blocks[Block](
    group_count: int,
    generate_blocks: Callable[[int], Iterator[Block]],
    reduce_block: Callable[[Block], FloatArray],
    progress: Progress,
    *,
    serial: bool = False,
) -> FloatArray:
    """Sum over groups of blocks in parallel, in an order that does not depend on the thread count.

    Args:
        group_count: The number of groups, such as leaves.
        generate_blocks: Yields the blocks of the group with the given index.
        reduce_block: Returns one block's sums.
        progress: Receives the completed fraction.
        serial: Use one thread.

    Returns:
        The sum of the results of `reduce_block`.
    """

    def sum_groups(group_indices: range) -> FloatArray:
        total = np.zeros(())
        for group_index in group_indices:
            for block in generate_blocks(group_index):
                raise_if_cancelled()
                total = total + reduce_block(block)
        return total

    # Strided for load balance, since the first groups have the most candidates.
    tasks = [range(first, group_count, MAX_TASK_COUNT) for first in range(min(group_count, MAX_TASK_COUNT))]
    return np.sum(parallel_map(sum_groups, tasks, progress, serial=serial), axis=0)
