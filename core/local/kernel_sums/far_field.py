"""Far-field expansion of a polynomial kernel in Chebyshev moments, as in Fong and Darve's (2009) multipole method.

The sum of any polynomial over a set of points equals a weighted sum over a small Chebyshev grid, whose weights follow
from the points' moments. So a few dozen nodes replace, exactly, all points well inside a bisquare or boxcar kernel.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache
from math import ceil, log

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from ...arrays import FloatArray, IntArray
from ...cancellation import raise_if_cancelled
from ...space import Space
from ...spatial.projections import compute_tangent_axes

MAX_CHORD_RATIO = 0.9  # chord over the sphere's radius; beyond it, the stereographic projection distorts too much
TRUNCATION_TOLERANCE = 1e-12  # of the series for squared great-circle distances
CHUNK_VALUE_COUNT = 2**17  # basis values computed at once; they fit in the CPU cache
MIN_CHUNK_POINTS = 1024


@dataclass(frozen=True)
class _LocalPlane:
    """Planar coordinates about `origin`: a translation of the plane, or the sphere's stereographic projection."""

    origin: FloatArray  # (d,) embedded coordinates
    sphere_radius: float | None

    def project_points(self, points: FloatArray) -> FloatArray:
        """Return the planar coordinates (2, c) of embedded `points` (d, c)."""
        if self.sphere_radius is None:
            return points - self.origin[:, None]
        scale = 2 / (1 + self.origin @ points / self.sphere_radius**2)
        return np.array(compute_tangent_axes(self.origin)) @ points * scale

    def embed_coords(self, coords: FloatArray) -> FloatArray:
        """Return the embedded points (c, d) of planar `coords` (c, 2)."""
        if self.sphere_radius is None:
            return coords + self.origin
        squared_norms = np.sum(coords**2, axis=1, keepdims=True) / (2 * self.sphere_radius) ** 2
        tangent_vectors = coords @ np.array(compute_tangent_axes(self.origin))
        return (tangent_vectors + (1 - squared_norms) * self.origin) / (1 + squared_norms)


@dataclass(frozen=True)
class FarFieldExpansion:
    """The Chebyshev moments of a table's q columns over a set of points in a bounding box."""

    plane: _LocalPlane
    box_centre: FloatArray  # (2,)
    box_half_widths: FloatArray  # (2,)
    degree: int
    nodes: FloatArray  # (g, d) the Chebyshev grid, embedded
    moments: FloatArray  # (f, q) a row for each product of two Chebyshev polynomials, up to the total degree

    @classmethod
    def from_bounds(
        cls, space: Space, centre: FloatArray, points: FloatArray, degree: int, column_count: int
    ) -> FarFieldExpansion:
        """Return an expansion that has no points yet.

        Args:
            space: The plane or a sphere.
            centre: The embedded origin (d,) of the projection.
            points: Embedded points (d, c) whose bounding box contains all points that will be added.
            degree: The weights' polynomial degree in the plane.
            column_count: The number of columns of the table.
        """
        plane = _LocalPlane(space.compute_centre(centre[None])[0], space.radius)
        coords = plane.project_points(points)
        lower = coords.min(axis=1)
        upper = coords.max(axis=1)
        box_centre = (lower + upper) / 2
        half_widths = np.maximum((upper - lower) / 2, 1e-100)
        if space.radius and degree:
            # Squared arcs are not polynomial, but their series converges geometrically.
            convergence_ratio = half_widths.max() / (3 * space.radius)
            degree += ceil(log(TRUNCATION_TOLERANCE) / log(convergence_ratio)) - 1
        unit_nodes, moments_to_values = _build_chebyshev_grid(degree)
        return cls(
            plane=plane,
            box_centre=box_centre,
            box_half_widths=half_widths,
            degree=degree,
            nodes=plane.embed_coords(box_centre + half_widths * unit_nodes),
            moments=np.zeros((moments_to_values.shape[1], column_count)),
        )

    def add_points(self, points: FloatArray, rows: IntArray, table: FloatArray) -> FarFieldExpansion:
        """Return a copy that also includes embedded `points` (d, c), whose values are `rows` (c,) of `table`."""
        moments = self.moments.copy()
        chunk_size = max(MIN_CHUNK_POINTS, CHUNK_VALUE_COUNT // len(moments))
        for start in range(0, len(rows), chunk_size):
            raise_if_cancelled()
            chunk = slice(start, start + chunk_size)
            moments += self._evaluate_basis(points[:, chunk]) @ table.take(rows[chunk], axis=0)
        return replace(self, moments=moments)

    def _evaluate_basis(self, points: FloatArray) -> FloatArray:
        """Return the products T_i(x) T_j(y) with i + j up to the degree, (f, c), at embedded `points` (d, c)."""
        unit_coords = (self.plane.project_points(points) - self.box_centre[:, None]) / self.box_half_widths[:, None]
        x_basis, y_basis = chebvander(unit_coords, self.degree).transpose(0, 2, 1)
        basis = np.empty((len(self.moments), unit_coords.shape[1]))
        start = 0
        for i in range(self.degree + 1):
            count = self.degree + 1 - i
            np.multiply(x_basis[i], y_basis[:count], out=basis[start : start + count])
            start += count
        return basis

    def compute_node_values(self) -> FloatArray:
        """Return the table (g, q) at `nodes` that has the same weighted sums as the points."""
        return _build_chebyshev_grid(self.degree)[1] @ self.moments


@cache
def _build_chebyshev_grid(degree: int) -> tuple[FloatArray, FloatArray]:
    """Return the nodes (g, 2) in the square from -1 to 1, and the matrix (g, f) from moments to node values."""
    axis_nodes = chebpts1(degree + 1)
    nodes = np.stack(np.meshgrid(axis_nodes, axis_nodes, indexing="ij"), axis=2).reshape(-1, 2)
    axis_transform = np.linalg.inv(chebvander(axis_nodes, degree)).T
    total_degrees = np.add.outer(np.arange(degree + 1), np.arange(degree + 1)).ravel()
    return nodes, np.kron(axis_transform, axis_transform)[:, total_degrees <= degree].astype(float)
