"""The translation edge correction (Ohser 1983).

A pair's weight is the inverse of the fraction of the window that overlaps its copy translated by the pair's
difference vector. That fraction is the window's normalised set covariance.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from ..arrays import FloatArray, expand_ranges
from ..cancellation import raise_if_cancelled
from ..errors import InputError
from ..progress import Progress, ignore_progress
from ..spatial.projections import CylindricalEqualArea
from ..threads import parallel_map
from .isotropic_correction import MAX_EDGE_WEIGHT
from .window import Window

# The resolution of the table, which gives an error of about 0.1 %.
DIRECTION_COUNT = 240
SHIFT_COUNT = 512
MAX_SCANLINE_COUNT = 1024
MIN_SCANLINE_COUNT = 128
TARGET_CROSSING_COUNT = 8 * MAX_SCANLINE_COUNT  # in a ragged window, each scanline costs more and samples more
SHIFT_SAFETY_FACTOR = 1.2  # covers the projection's distortion of distances
MIN_PARALLEL_SEGMENT_COUNT = 10_000  # with fewer, threads only contend for the GIL
MAX_ANGULAR_RADIUS_DEGREES = 30  # a larger window on the sphere is too distorted to translate


class TranslationCorrection:
    """Translation weights: exact in a rectangle, and otherwise interpolated in a polar table of the set covariance.

    The table is computed for the whitened window. That linear map preserves area fractions, and suits thin windows.

    Args:
        window: The study area.
        projection: The equal-area projection in which the window is translated.
        max_distance: The maximum distance of a pair.
        progress: Receives the completed fraction.

    Raises:
        InputError: If the window covers too much of the sphere.
    """

    def __init__(
        self,
        window: Window,
        projection: CylindricalEqualArea,
        max_distance: float,
        progress: Progress = ignore_progress,
    ) -> None:
        _check_angular_radius(window, projection.origin)
        self._projection = projection
        self._table: FloatArray | None = None
        if window.rectangle:
            self._transform = projection.axes @ window.rectangle.axes.T / window.rectangle.side_lengths
            return

        starts = projection.project(window.segment_starts)
        ends = projection.project(window.segment_ends)
        covariance = np.cov(((starts + ends) / 2).T, aweights=window.segment_lengths, ddof=0)
        variances, eigenvectors = np.linalg.eigh(covariance)
        self._transform = eigenvectors / np.sqrt(variances) @ eigenvectors.T
        starts = starts @ self._transform
        ends = ends @ self._transform
        diameter = 2 * np.linalg.norm(starts, axis=1).max()
        self._max_shift = min(SHIFT_SAFETY_FACTOR * max_distance / variances[0] ** 0.5, diameter)

        angles = np.arange(DIRECTION_COUNT) * np.pi / DIRECTION_COUNT
        compute_row = partial(_compute_overlap_fractions, starts, ends, self._max_shift)
        rows = parallel_map(compute_row, angles.tolist(), progress, serial=len(starts) < MIN_PARALLEL_SEGMENT_COUNT)
        self._table = np.array([*rows, *rows[:2]])  # periodic, for interpolation up to an angle of pi

    @property
    def is_exact(self) -> bool:
        return self._table is None

    def transform_points(self, points: FloatArray) -> FloatArray:
        """Return the coordinates (2, n) of embedded `points` (n, d) whose differences `compute_weights` takes."""
        return np.ascontiguousarray((self._projection.project(points) @ self._transform).T)

    def compute_weights(self, dx: FloatArray, dy: FloatArray) -> FloatArray:
        """Return the weights (p,) of the pairs with the differences `dx` and `dy` (p,), which may be overwritten."""
        if self._table is None:
            fractions = np.subtract(1.0, np.abs(dx, out=dx), out=dx)
            fractions *= np.subtract(1.0, np.abs(dy, out=dy), out=dy)
            return np.divide(1.0, fractions.clip(1 / MAX_EDGE_WEIGHT, 1.0, out=fractions), out=fractions)
        # The set covariance is symmetric, so directions are reflected into [0, pi].
        directions = np.arctan2(np.abs(dy), dx * np.copysign(1.0, dy)) * (DIRECTION_COUNT / np.pi)
        shifts = np.minimum(np.sqrt(dx * dx + dy * dy) * (SHIFT_COUNT / self._max_shift), SHIFT_COUNT)
        return 1 / np.maximum(_interpolate_bilinear(self._table, directions, shifts), 1 / MAX_EDGE_WEIGHT)


def _check_angular_radius(window: Window, origin: FloatArray) -> None:
    """Raise `InputError` if a window on the sphere extends too far from `origin` (1, 3)."""
    radius = window.space.radius
    if radius is None:
        return
    max_distance = np.radians(MAX_ANGULAR_RADIUS_DEGREES) * radius
    if window.area > radius**2 or window.space.compute_distances(origin, window.segment_starts).max() > max_distance:
        raise InputError(
            f"The translation correction needs a study area within {MAX_ANGULAR_RADIUS_DEGREES} degrees of the "
            "points' centroid, and this one covers too much of the globe. Set CORRECTION to isotropic."
        )


def _interpolate_bilinear(table: FloatArray, rows: FloatArray, columns: FloatArray) -> FloatArray:
    """Return `table` at the fractional indices `rows` and `columns`, which are overwritten."""
    row_indices = np.floor(rows)
    column_indices = np.floor(columns)
    width = table.shape[1]
    flat_indices = (row_indices * width + column_indices).astype(np.intp)
    row_fractions = np.subtract(rows, row_indices, out=rows)
    column_fractions = np.subtract(columns, column_indices, out=columns)
    values = table.ravel()
    lower = values.take(flat_indices)
    lower += (values[1:].take(flat_indices) - lower) * column_fractions
    upper = values[width:].take(flat_indices)
    upper += (values[width + 1 :].take(flat_indices) - upper) * column_fractions
    return lower + (upper - lower) * row_fractions


def _compute_overlap_fractions(starts: FloatArray, ends: FloatArray, max_shift: float, angle: float) -> FloatArray:
    """Return the overlap fractions (SHIFT_COUNT + 2,) along `angle`, at multiples of `max_shift` / SHIFT_COUNT."""
    positions, signs, total_chord_length = _intersect_scanlines(starts, ends, angle, SHIFT_COUNT / max_shift)
    second_differences = _compute_second_differences(positions, signs)
    return 1 + np.append(0.0, second_differences.cumsum().cumsum()) / total_chord_length


def _intersect_scanlines(
    starts: FloatArray, ends: FloatArray, angle: float, scale: float
) -> tuple[FloatArray, FloatArray, float]:
    """Return the sorted positions and signs of the boundary's crossings with scanlines, and the length inside."""
    rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    start_x, start_y = rotation @ starts.T
    end_x, end_y = rotation @ ends.T
    min_y = start_y.min()
    height = np.ptp(start_y)
    scanline_count = TARGET_CROSSING_COUNT * height / np.abs(end_y - start_y).sum()
    scanline_count = int(np.clip(scanline_count, MIN_SCANLINE_COUNT, MAX_SCANLINE_COUNT))

    # Rescale y so that the scanlines are at the integers.
    start_y = (start_y - min_y) * (scanline_count / height) - 0.5
    end_y = (end_y - min_y) * (scanline_count / height) - 0.5
    first_scanlines = np.ceil(np.minimum(start_y, end_y)).astype(np.intp)
    crossing_counts = np.ceil(np.maximum(start_y, end_y)).astype(np.intp) - first_scanlines
    slopes = (end_x - start_x) / np.where(crossing_counts > 0, end_y - start_y, 1.0)
    intercepts = start_x - start_y * slopes

    scanlines = expand_ranges(first_scanlines, crossing_counts)
    signs = np.repeat(np.sign(end_y - start_y), crossing_counts)
    positions = (np.repeat(intercepts, crossing_counts) + scanlines * np.repeat(slopes, crossing_counts)) * scale
    total_chord_length = float(signs @ positions)
    positions += scanlines * (np.ptp(positions) + SHIFT_COUNT + 2)  # concatenated, with gaps wider than any shift
    order = np.argsort(positions)
    return positions.take(order), signs.take(order), total_chord_length


def _compute_second_differences(positions: FloatArray, signs: FloatArray) -> FloatArray:
    """Return the second differences (SHIFT_COUNT + 1,) of the overlap length at integer shifts."""
    # The overlap is piecewise linear in the shift, with a knot at the distance between each two crossings.
    node_count = SHIFT_COUNT + 1
    padded_positions = np.append(positions, np.inf)
    right_indices = np.arange(len(signs))
    left_positions = positions
    left_signs = -signs
    slope_changes = np.zeros(node_count)
    first_moments = np.zeros(node_count)
    while len(right_indices):
        raise_if_cancelled()
        right_indices += 1
        knots = padded_positions.take(right_indices) - left_positions
        active_indices = np.flatnonzero(knots < node_count)
        right_indices = right_indices.take(active_indices)
        left_positions = left_positions.take(active_indices)
        left_signs = left_signs.take(active_indices)
        knots = knots.take(active_indices)
        node_indices = knots.astype(np.intp)
        sign_products = left_signs * signs.take(right_indices)
        slope_changes += np.bincount(node_indices, sign_products, node_count)
        first_moments += np.bincount(node_indices, sign_products * knots, node_count)

    # Linear binning divides each slope change between the nodes on either side of its knot.
    next_node_parts = first_moments - slope_changes * np.arange(node_count)
    initial_slope = -len(signs) / 2
    return slope_changes - next_node_parts + np.append(initial_slope, next_node_parts[:-1])
