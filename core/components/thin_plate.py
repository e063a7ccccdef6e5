"""Thin-plate splines (Duchon 1977) on a line, in the plane and on the sphere."""

from __future__ import annotations

from dataclasses import dataclass
from math import log, pi

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ..arrays import FloatArray, IntArray
from ..progress import Progress, ignore_progress, scale_progress
from ..space import Space
from ..spatial.projections import compute_tangent_axes
from ..threads import parallel_map
from .panel_cholesky import PANEL_WIDTH, PanelCholesky

MAX_EXACT_SITE_COUNT = 12_000  # the dense factorisation takes cubic time
INTERPOLATION_KNOT_COUNT = 3_000
RESIDUAL_NEIGHBOUR_COUNT = 6
# In radii. With this unit inside the logarithm, the sphere's first harmonics have the energy that the squared
# Laplacian gives them, so the kernel is positive definite on the whole sphere.
SPHERE_LOG_UNIT = 4.6
MIN_HEMISPHERE_COSINE = 1e-6
COLLINEARITY_TOLERANCE = 1e-6  # ratio of the coordinates' singular values
KERNEL_BLOCK_VALUE_COUNT = 250_000
MIN_KERNEL_BLOCK_ROW_COUNT = 64
MIN_RIDGE_PER_SITE = 1e-15  # relative to the kernel's scale; keeps the factorisation positive definite
KNOT_TIE_TOLERANCE = 1e-7


@dataclass(frozen=True, eq=False)
class ThinPlateBasis:
    """The radial kernel and its polynomial null space, in coordinates whose longest range is 1."""

    space: Space
    origin: FloatArray  # (d,) embedded
    axes: FloatArray  # (d, 0 to 2) directions of unpenalised slopes; none for global data
    length_scale: float

    @classmethod
    def from_coords(cls, coords: FloatArray, space: Space) -> ThinPlateBasis:
        """Return the basis for distinct sites at `coords` (p, 2) in `space`."""
        points = space.embed(coords)
        origin = points.mean(axis=0)
        axes = np.eye(2)
        if space.radius is not None:
            if (points @ origin).min() <= MIN_HEMISPHERE_COSINE * space.radius**2:  # wider than a hemisphere
                return cls(space=space, origin=np.zeros(3), axes=np.zeros((3, 0)), length_scale=2 * space.radius)
            axes = np.column_stack(compute_tangent_axes(origin))
        _, singular_values, directions = np.linalg.svd((points - origin) @ axes, full_matrices=False)
        if singular_values[1] < COLLINEARITY_TOLERANCE * singular_values[0]:
            axes = axes @ directions[:1].T
        length_scale = float(np.ptp((points - origin) @ axes, axis=0).max())
        return cls(space=space, origin=origin, axes=axes, length_scale=length_scale)

    @property
    def is_one_dimensional(self) -> bool:
        return self.axes.shape[1] == 1

    def normalise_coords(self, coords: FloatArray) -> FloatArray:
        """Return `coords` (m, 2) as the normalised points (m, d) that the other methods take."""
        points = (self.space.embed(coords) - self.origin) / self.length_scale
        if not self.is_one_dimensional:
            return points
        positions = points @ self.axes
        if self.space.radius is None:
            return positions
        radius = self.space.radius / self.length_scale
        return radius * np.arcsin(np.clip(positions / radius, -1, 1))

    def evaluate_kernel(self, points: FloatArray, knots: FloatArray) -> FloatArray:
        """Return the kernel between `points` and `knots`: r³ / 12 on a line, else r² ln(r) / 8π, r the chord."""
        if self.is_one_dimensional:
            return np.abs(points - knots.T) ** 3 / 12
        squared_distances = cdist(points, knots, "sqeuclidean")
        values = np.log(squared_distances + 1e-300)
        if self.space.radius is not None:
            values -= 2 * log(SPHERE_LOG_UNIT * self.space.radius / self.length_scale)
        values *= squared_distances
        values /= 16 * pi
        return values

    def evaluate_trend(self, points: FloatArray) -> FloatArray:
        """Return the null space's basis functions (m, 1 to 3) at `points` (m, d)."""
        linear_terms = points if self.is_one_dimensional else points @ self.axes
        return np.column_stack([np.ones(len(points)), linear_terms])

    def multiply_kernel(
        self, points: FloatArray, knots: FloatArray, coefficients: FloatArray, progress: Progress = ignore_progress
    ) -> FloatArray:
        """Return the kernel between `points` and `knots` times `coefficients`, in blocks that report `progress`."""
        product = np.empty((len(points), coefficients.shape[1]))
        block_size = max(MIN_KERNEL_BLOCK_ROW_COUNT, KERNEL_BLOCK_VALUE_COUNT // len(knots))

        def multiply_block(start: int) -> None:
            row_slice = slice(start, start + block_size)
            product[row_slice] = self.evaluate_kernel(points[row_slice], knots) @ coefficients

        parallel_map(multiply_block, range(0, len(points), block_size), progress)
        return product


class SplineSystem:
    """The factorised system (C + ridge I) a = x, where C is the weighted kernel with the trend projected out.

    The roughness matrix is the pseudo-inverse of C.

    Args:
        basis: The spline basis.
        points: Distinct normalised points (p, d).
        sqrt_weights: Square roots (p,) of their weights. Right-hand sides come multiplied by these.
        ridge: Added to the diagonal; 0 interpolates.
        progress: Progress callback.
    """

    def __init__(
        self, basis: ThinPlateBasis, points: FloatArray, sqrt_weights: FloatArray, ridge: float, progress: Progress
    ) -> None:
        row_scales = sqrt_weights[:, None]
        Q = np.linalg.qr(basis.evaluate_trend(points) * row_scales)[0]
        kernel_scale = np.abs(basis.evaluate_kernel(points[:1], points)).max() * np.mean(sqrt_weights**2)
        # (I - Q Q') K (I - Q Q') + kernel_scale Q Q' is the low-rank update K - Q W' - W Q'.
        W = basis.multiply_kernel(points, points, Q * row_scales, scale_progress(progress, 0, 0.1)) * row_scales
        W -= Q @ (Q.T @ W + kernel_scale * np.eye(Q.shape[1])) / 2
        left_factor = np.hstack([Q, W])
        right_factor = np.hstack([W, Q])
        ridge = max(ridge, MIN_RIDGE_PER_SITE * len(points) * kernel_scale)

        def build_panel(start: int) -> FloatArray:
            column_slice = slice(start, start + PANEL_WIDTH)
            panel = basis.evaluate_kernel(points[start:], points[column_slice])
            panel *= row_scales[start:]
            panel *= sqrt_weights[column_slice]
            panel -= left_factor[start:] @ right_factor[column_slice].T
            panel[np.diag_indices(panel.shape[1])] += ridge
            return panel

        panels = parallel_map(build_panel, range(0, len(points), PANEL_WIDTH), scale_progress(progress, 0.1, 0.2))
        self._trend_basis = Q
        self._cholesky = PanelCholesky(panels, scale_progress(progress, 0.2, 1))

    def solve(self, rows: FloatArray) -> FloatArray:
        """Return the solutions (m, p) for the right-hand sides `rows` (m, p), after removing their trend."""
        return self._cholesky.solve(rows - rows @ self._trend_basis @ self._trend_basis.T)


def interpolate_spline(
    basis: ThinPlateBasis,
    points: FloatArray,
    values: FloatArray,
    targets: FloatArray,
    progress: Progress = ignore_progress,
) -> FloatArray:
    """Return the interpolating splines' values (m, k) at `targets`.

    Above `MAX_EXACT_SITE_COUNT` points the spline interpolates a subset, and inverse distance weighting adds its
    residuals at the others.

    Args:
        basis: The spline basis.
        points: Distinct normalised points (p, d).
        values: The values (p, k) at `points`.
        targets: Normalised points (m, d).
        progress: Progress callback.
    """
    is_exact = len(points) <= MAX_EXACT_SITE_COUNT
    if is_exact:
        knot_indices = np.arange(len(points))
    else:
        knot_indices = sample_farthest_points(points, INTERPOLATION_KNOT_COUNT, scale_progress(progress, 0, 0.1))
    knots = points[knot_indices]
    knot_values = values[knot_indices]
    system = SplineSystem(basis, knots, np.ones(len(knots)), 0.0, scale_progress(progress, 0.1, 0.4))
    kernel_coefficients = system.solve(knot_values.T).T
    del system  # the factor can take 600 MB
    trend_values = knot_values - basis.multiply_kernel(knots, knots, kernel_coefficients)
    trend_coefficients = np.linalg.lstsq(basis.evaluate_trend(knots), trend_values, rcond=None)[0]

    def evaluate_spline(locations: FloatArray, progress: Progress) -> FloatArray:
        kernel_part = basis.multiply_kernel(locations, knots, kernel_coefficients, progress)
        return kernel_part + basis.evaluate_trend(locations) @ trend_coefficients

    interpolated = evaluate_spline(targets, scale_progress(progress, 0.4, 0.8))
    if not is_exact:
        residuals = values - evaluate_spline(points, scale_progress(progress, 0.8, 1))
        distances, neighbour_indices = cKDTree(points).query(targets, RESIDUAL_NEIGHBOUR_COUNT)
        weights = 1 / (distances**2 + 1e-30)
        weights /= weights.sum(axis=1, keepdims=True)
        interpolated += np.einsum("mj,mjk->mk", weights, residuals[neighbour_indices])
    return interpolated


def sample_farthest_points(points: FloatArray, count: int, progress: Progress) -> IntArray:
    """Return the indices of `count` of `points` (p, d) by farthest-point sampling, and report `progress`.

    The first is the farthest from the centroid. Ties go to the lowest index.
    """
    min_squared_distances = cdist(points.mean(axis=0, keepdims=True), points, "sqeuclidean")[0]
    indices = np.empty(count, dtype=np.intp)
    for i in range(count):
        progress(i / count)
        indices[i] = np.argmax(min_squared_distances >= min_squared_distances.max() * (1 - KNOT_TIE_TOLERANCE))
        squared_distances = cdist(points[indices[i], None], points, "sqeuclidean")[0]
        min_squared_distances = np.minimum(min_squared_distances, squared_distances) if i else squared_distances
    return indices
