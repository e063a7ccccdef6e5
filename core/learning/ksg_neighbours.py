"""Exact k-th nearest neighbours in the Chebyshev metric, and marginal counts, for the KSG estimator.

A batch of data sets shares its y. The plane is partitioned into overlapping strips of y, each sorted by x, where a
short window about a point contains the neighbours of about 90 % of the points. The others double their window along
one axis, until a k-d tree is cheaper. Flat indices refer to raveled (batch, n) arrays.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial import cKDTree

from ..arrays import BoolArray, FloatArray, IntArray, expand_ranges
from ..cancellation import raise_if_cancelled
from .batches import compute_order_and_ranks, take_along_rows

# In typical k-th neighbour distances. These and the two factors affect only speed.
STRIP_HEIGHT = 1.3
STRIP_OVERLAP = 1.4
WINDOW_SIZE_FACTOR = 4  # times k + 1
TYPICAL_RADIUS_FACTOR = 0.8
# Per point, in distance evaluations.
TREE_QUERY_COST = 250
TREE_BUILD_COST = 100

DISTANCE_BLOCK_SIZE = 50_000
TREE_QUERY_BLOCK_SIZE = 50_000  # points between checks for cancellation


@dataclass(frozen=True, eq=False)
class _SortedBatch:
    """Data sets (batch, n), each sorted by x."""

    x: FloatArray
    y: FloatArray
    y_ranks: IntArray  # each point's index in the ascending y


class StripIndex:
    """Neighbour search in data sets that share their y. All values are z-scores without ties.

    Args:
        y: Ascending values (n,).
        k: Number of neighbours, below n.
    """

    def __init__(self, y: FloatArray, k: int) -> None:
        n = len(y)
        self._y = y
        self._k = k
        self._window_size = min(n, WINDOW_SIZE_FACTOR * (k + 1))

        # The strips' cores partition the points. Each strip is its core plus an overlap on both sides.
        typical_radii = _estimate_typical_radii(y, k)
        scaled_gaps = np.diff(y) / np.maximum(typical_radii[1:], typical_radii[:-1])
        scaled_y = np.append(0, np.minimum(scaled_gaps, 2 * STRIP_OVERLAP).cumsum())
        core_edges = np.unique(np.append(scaled_y.searchsorted(np.arange(0, scaled_y[-1], STRIP_HEIGHT)), [0, n]))
        starts = scaled_y.searchsorted(scaled_y[core_edges[:-1]] - STRIP_OVERLAP)
        starts = np.minimum(starts, n - self._window_size)
        ends = scaled_y.searchsorted(scaled_y[core_edges[1:] - 1] + STRIP_OVERLAP, side="right")
        ends = np.maximum(ends, starts + self._window_size)
        sizes = ends - starts

        # An entry is one point in one strip. Its sort key packs the strip, the rank of x and an is-in-core bit,
        # which overflows the default integer of numpy 1 on Windows.
        strip_indices = np.arange(len(sizes), dtype=np.int64)
        strip_by_entry = np.repeat(strip_indices, sizes)
        strip_by_point = np.repeat(strip_indices, np.diff(core_edges))
        self._point_by_entry = expand_ranges(starts, sizes)
        self._strip_shift = n.bit_length() + 1
        is_in_core = strip_by_point[self._point_by_entry] == strip_by_entry
        self._key_template = (strip_by_entry << self._strip_shift) | is_in_core

        entry_offsets = sizes.cumsum() - sizes
        self._min_window_starts = entry_offsets[strip_by_point]
        self._max_window_starts = (entry_offsets + sizes - self._window_size)[strip_by_point]
        padded_y = np.concatenate([[-np.inf], y, [np.inf]])
        self._y_below_strip = padded_y[starts][strip_by_point]
        self._y_above_strip = padded_y[ends + 1][strip_by_point]

    def count_marginal_neighbours(self, x: FloatArray) -> tuple[IntArray, IntArray]:
        """Count the points that are closer along each axis than a point's k-th neighbour, including the point itself.

        Args:
            x: Data sets (batch, n), paired with the ascending y.

        Returns:
            The counts along x and along y, each (batch, n) and in ascending order of x.
        """
        order, x_ranks = compute_order_and_ranks(x)
        batch = _SortedBatch(x=take_along_rows(x, order), y=self._y.take(order), y_ranks=order)
        radii, unresolved = self._search_strips(batch, x_ranks)
        self._resolve_radii(x, batch, radii, unresolved)
        n = x.shape[1]
        row_offsets = np.arange(x.size) // n * n
        x_counts, y_counts = self._count_within_radii(batch, slice(None), row_offsets, radii)
        return x_counts.reshape(x.shape), y_counts.reshape(x.shape)

    def _count_within_radii(
        self, batch: _SortedBatch, flat_indices: IntArray | slice, row_offsets: IntArray, radii: FloatArray
    ) -> tuple[IntArray, IntArray]:
        """Return the marginal counts of the points at `flat_indices`, whose data sets start at `row_offsets`."""
        n = len(self._y)
        flat_x = batch.x.ravel()
        x_counts = _count_in_intervals(flat_x, row_offsets, n, flat_x[flat_indices], radii)
        y_counts = _count_in_intervals(self._y, np.zeros_like(row_offsets), n, batch.y.ravel()[flat_indices], radii)
        return x_counts, y_counts

    def _search_strips(self, batch: _SortedBatch, x_ranks: IntArray) -> tuple[FloatArray, IntArray]:
        """Return flat upper bounds of the k-th distances, and the flat indices of those that may not be exact."""
        batch_size, n = batch.x.shape
        row_indices = np.arange(batch_size)[:, None]
        keys = (x_ranks << 1).take(self._point_by_entry, axis=1)
        keys |= self._key_template
        keys.sort(axis=1)
        core_entries = np.flatnonzero((keys & 1).astype(bool))
        # The keys become flat indices into the batch, in place.
        keys &= (1 << self._strip_shift) - 1
        keys >>= 1
        keys += row_indices * n

        entry_offsets = row_indices * keys.shape[1]
        entry_y = batch.y.take(keys.ravel())
        core_radii, is_unresolved = _search_windows(
            batch.x.take(keys.ravel()),
            entry_y,
            core_entries,
            min_starts=(self._min_window_starts + entry_offsets).ravel(),
            max_starts=(self._max_window_starts + entry_offsets).ravel(),
            window_size=self._window_size,
            k=self._k,
        )
        core_y = entry_y.take(core_entries).reshape(batch_size, n)
        is_unresolved |= core_radii > np.minimum(core_y - self._y_below_strip, self._y_above_strip - core_y).ravel()
        flat_indices = keys.take(core_entries)
        radii = np.empty(batch.x.size)
        radii[flat_indices] = core_radii
        return radii, flat_indices[is_unresolved]

    def _resolve_radii(self, x: FloatArray, batch: _SortedBatch, radii: FloatArray, unresolved: IntArray) -> None:
        """Make the `unresolved` `radii` exact in place, each by a search along the axis with fewer points in range."""
        n = len(self._y)
        row_offsets = unresolved // n * n
        x_counts, y_counts = self._count_within_radii(batch, unresolved, row_offsets, radii[unresolved])
        # The data sets sorted by x, followed by the same sorted by y with the axes swapped.
        primary = np.append(batch.x, np.tile(self._y, len(x)))
        secondary = np.append(batch.y, x)
        queries = np.where(x_counts <= y_counts, unresolved, x.size + row_offsets + batch.y_ranks.take(unresolved))

        window_size = self._window_size
        while len(queries):
            window_size = min(n, 2 * window_size)
            if len(queries) * (window_size - TREE_QUERY_COST) > TREE_BUILD_COST * x.size:
                self._resolve_radii_by_tree(batch, radii, unresolved)
                return
            min_starts = queries // n * n
            radii[unresolved], is_unresolved = _search_windows(
                primary,
                secondary,
                queries,
                min_starts=min_starts,
                max_starts=min_starts + n - window_size,
                window_size=window_size,
                k=self._k,
            )
            queries = queries[is_unresolved]
            unresolved = unresolved[is_unresolved]

    def _resolve_radii_by_tree(self, batch: _SortedBatch, radii: FloatArray, unresolved: IntArray) -> None:
        """Make the `unresolved` `radii` exact in place, with a k-d tree for each data set."""
        n = len(self._y)
        row_indices = unresolved // n
        for row_index in np.unique(row_indices):
            points = np.column_stack([batch.x[row_index], batch.y[row_index]])
            tree = cKDTree(points)
            flat_indices = unresolved[row_indices == row_index]
            for start in range(0, len(flat_indices), TREE_QUERY_BLOCK_SIZE):
                raise_if_cancelled()
                block = flat_indices[start : start + TREE_QUERY_BLOCK_SIZE]
                distances, _ = tree.query(points[block % n], k=[self._k + 1], p=np.inf)
                radii[block] = distances[:, 0]


def _estimate_typical_radii(y: FloatArray, k: int) -> FloatArray:
    """Approximate each point's k-th distance from the density of the ascending `y`, as if x were independent."""
    radii = np.full(len(y), float(k))
    for lag in np.unique(np.geomspace(1, len(y) - 1, 2 * len(y).bit_length()).astype(np.intp)):
        bounds = np.maximum(y[lag:] - y[:-lag], TYPICAL_RADIUS_FACTOR * k / lag)
        np.minimum(radii[lag:], bounds, out=radii[lag:])
        np.minimum(radii[:-lag], bounds, out=radii[:-lag])
    return radii


def _search_windows(
    primary: FloatArray,
    secondary: FloatArray,
    queries: IntArray,
    *,
    min_starts: IntArray,
    max_starts: IntArray,
    window_size: int,
    k: int,
) -> tuple[FloatArray, BoolArray]:
    """Return the k-th distance in a window about each index in `queries`, and whether a closer point may lie outside.

    A window starts between `min_starts` and `max_starts`, and the `primary` coordinate ascends over that range.
    """
    starts = np.minimum(np.maximum(queries - window_size // 2, min_starts), max_starts)
    primary_windows = sliding_window_view(primary, window_size)
    secondary_windows = sliding_window_view(secondary, window_size)
    primary_centres = primary.take(queries)
    secondary_centres = secondary.take(queries)
    radii = np.empty(len(queries))
    block_size = 1 + DISTANCE_BLOCK_SIZE // window_size
    for block_start in range(0, len(queries), block_size):
        raise_if_cancelled()
        block = slice(block_start, block_start + block_size)
        distances = primary_windows[starts[block]]
        secondary_distances = secondary_windows[starts[block]]
        distances -= primary_centres[block, None]
        secondary_distances -= secondary_centres[block, None]
        np.abs(distances, out=distances)
        np.abs(secondary_distances, out=secondary_distances)
        np.maximum(distances, secondary_distances, out=distances)
        distances.partition(k, axis=1)
        radii[block] = distances[:, k]
    exceeds_start = (radii > primary_centres - primary.take(starts - 1)) & (starts > min_starts)
    exceeds_end = (radii > primary.take(starts + window_size, mode="clip") - primary_centres) & (starts < max_starts)
    return radii, exceeds_start | exceeds_end


def _count_in_intervals(
    sorted_values: FloatArray, offsets: IntArray, length: int, centres: FloatArray, radii: FloatArray
) -> IntArray:
    """Count the `length` ascending values from each of `offsets` that lie strictly within `radii` of `centres`.

    This branchless binary search advances all queries together, and is three times as fast as `searchsorted`.
    """
    # Despite rounding error, the neighbour that defines the radius must be excluded and the centre included.
    inner_radii = np.maximum(radii - 4 * np.finfo(float).eps * (np.abs(centres) + radii), 0)
    lower_bounds = centres - inner_radii
    upper_bounds = centres + inner_radii
    starts = offsets.copy()
    ends = offsets.copy()
    while half := length // 2:
        step = np.min_scalar_type(-half - 1).type(half)  # the narrowest signed type is the fastest
        starts += (sorted_values[half:].take(starts, mode="wrap") < lower_bounds) * step
        ends += (sorted_values[half:].take(ends, mode="wrap") <= upper_bounds) * step
        length -= half
    starts += sorted_values.take(starts) < lower_bounds
    ends += sorted_values.take(ends) <= upper_bounds
    return ends - starts
