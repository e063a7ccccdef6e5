"""The observation window (study area): any polygons, in the plane or on the sphere."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ..arrays import BoolArray, FloatArray, expand_ranges
from ..cancellation import raise_if_cancelled
from ..errors import InputError
from ..space import PLANE, Space
from ..spatial.longitudes import FULL_TURN, remove_seam, wrap_longitudes
from ..spatial.neighbour_search import split_into_leaves
from ..spatial.projections import Gnomonic
from .isotropic_correction import BoundarySegments
from .rectangle import Rectangle
from .spherical_polygons import MAX_SEGMENT_DEGREES, compute_spherical_area, densify_arcs

BOUNDARY_SAMPLE_COUNT = 4096.37  # fractional, so that rounding never decides the count on a square's side
BATCH_SEGMENT_PAIR_COUNT = 2**18  # points times candidate segments
BOUNDING_RADIUS_FACTOR = 0.501  # times a chord: the radius about its midpoint that also contains its short arc
MAX_HULL_RADIUS_DEGREES = 85  # the gnomonic projection diverges at 90
MIN_HULL_COMPACTNESS = 1e-9  # area over squared perimeter, below which the points are collinear
COORDINATE_ERROR_ULPS = 64
# Fractions of the window's size.
BOUNDARY_TOLERANCE = 1e-10
CENTRE_PERTURBATION = 1e-12
VERTEX_MERGE_TOLERANCE = 1e-12


@dataclass(frozen=True, eq=False)
class Window:
    """A boundary of directed segments, with the interior on their left. On the sphere they are great-circle arcs."""

    space: Space
    segment_starts: FloatArray  # (segments, d) embedded
    segment_ends: FloatArray
    area: float
    mask_inside: Callable[[FloatArray], BoolArray]  # tests coordinates (n, 2); on the boundary, rounding decides
    hull_vertices: FloatArray | None = None  # the coordinates that span the window, if it is a hull
    free_region: Window | None = None  # of a concave hull: the part in which the other points can lie

    @classmethod
    def from_polygons(cls, polygons: Any, space: Space = PLANE) -> Window:
        """Return the union of shapely `polygons` in `space`. On the sphere, edges are linear in longitude and latitude.

        Raises:
            InputError: If the polygons are invalid or have no area.
        """
        parts = shapely.get_parts(polygons)
        if not len(parts) or (shapely.get_dimensions(parts) != 2).any() or not shapely.is_valid(parts).all():
            raise InputError(
                "The study area (WINDOW) must consist of valid polygons. Repair them, or choose another layer."
            )
        union = parts[0] if len(parts) == 1 else shapely.union_all(parts)
        if not union.area > 0:
            raise InputError("The study area (WINDOW) has an area of zero. Choose other polygons.")
        if space.radius is None:
            return cls(space, *_extract_segments(union), union.area, _make_point_in_polygon_test(union))

        west = union.bounds[0]
        union = remove_seam(union)
        starts, ends = _extract_segments(shapely.segmentize(union, MAX_SEGMENT_DEGREES))
        longitudes, latitudes = ((starts + ends) / 2).T
        # The shifted copies from `remove_seam` and edges along a pole are not part of the boundary.
        is_boundary = (longitudes >= west) & (longitudes < west + FULL_TURN) & (np.abs(latitudes) < 90)
        starts = space.embed(starts[is_boundary])
        ends = space.embed(ends[is_boundary])
        mask_inside_union = _make_point_in_polygon_test(union)

        def mask_inside(coords: FloatArray) -> BoolArray:
            return mask_inside_union(np.column_stack([wrap_longitudes(coords[:, 0], west), coords[:, 1]]))

        return cls(space, starts, ends, compute_spherical_area(starts, ends, space.radius), mask_inside)

    @classmethod
    def from_convex_hull(cls, coords: FloatArray, space: Space = PLANE) -> Window:
        """Return the convex hull of `coords` (n, 2) in `space`, or the whole sphere if they span nearly a hemisphere.

        Raises:
            InputError: If the points are collinear.
        """
        if space.radius is None:
            window = cls.from_map_polygon(_compute_convex_hull(coords), space, None)
            return replace(window, hull_vertices=window.segment_starts)

        points = space.embed(coords)
        centroid = space.compute_centre(points)
        if space.compute_distances(centroid, points).max() > np.radians(MAX_HULL_RADIUS_DEGREES) * space.radius:
            return cls.from_polygons(shapely.box(-180, -90, 180, 90), space)
        projection = Gnomonic.from_centres(centroid)  # great circles are straight, so convexity is preserved
        map_coords = np.column_stack(projection.project(points))
        hull = _compute_convex_hull(map_coords)
        map_vertices, _ = _extract_segments(hull)
        _, vertex_indices = cKDTree(map_coords, balanced_tree=False).query(map_vertices)
        return replace(cls.from_map_polygon(hull, space, projection), hull_vertices=coords[vertex_indices])

    @classmethod
    def from_map_polygon(cls, polygon: Any, space: Space, projection: Gnomonic | None) -> Window:
        """Return the window in `space` of a valid shapely `polygon` in `projection`, which is None in the plane."""
        starts, ends = _extract_segments(polygon)
        mask_inside_polygon = _make_point_in_polygon_test(polygon)
        if projection is None or space.radius is None:
            return cls(space, starts, ends, polygon.area, mask_inside_polygon)

        def mask_inside(coords: FloatArray) -> BoolArray:
            points = space.embed(coords)
            is_in_hemisphere = points @ projection.centres[:, 0] > 0
            return mask_inside_polygon(np.column_stack(projection.project(points))) & is_in_hemisphere

        starts, ends = densify_arcs(projection.unproject(starts), projection.unproject(ends), space.radius)
        return cls(space, starts, ends, compute_spherical_area(starts, ends, space.radius), mask_inside)

    @property
    def segment_count(self) -> int:
        return len(self.segment_starts)

    @cached_property
    def segment_lengths(self) -> FloatArray:
        """The segments' chord lengths."""
        return np.linalg.norm(self.segment_ends - self.segment_starts, axis=1)

    @property
    def segment_coords(self) -> FloatArray:
        """The coordinates (segments, 2, 2) of each segment's start and end."""
        return np.stack([self.space.unembed(self.segment_starts), self.space.unembed(self.segment_ends)], axis=1)

    @cached_property
    def rectangle(self) -> Rectangle | None:
        """The window as a rectangle in the plane, if it is one."""
        if self.space.radius is not None:
            return None
        return Rectangle.from_segments(self.segment_starts, self.segment_ends, self.area)

    @cached_property
    def tolerance(self) -> float:
        """The distance from the boundary within which a point is on it."""
        rounding_error = COORDINATE_ERROR_ULPS * float(np.spacing(np.abs(self.segment_starts).max(initial=0.0)))
        return max(BOUNDARY_TOLERANCE * self.area**0.5, rounding_error)

    def mask_covered(self, coords: FloatArray) -> BoolArray:
        """Return which of `coords` (n, 2) are inside the window or on its boundary."""
        is_covered = self.mask_inside(coords)
        outside_indices = np.flatnonzero(~is_covered)
        distances = self.compute_boundary_distances(coords[outside_indices], 2 * self.tolerance)
        is_covered[outside_indices] = distances <= self.tolerance
        return is_covered

    def bound_boundary_distances(self, points: FloatArray, max_distance: float) -> FloatArray:
        """Return fast lower bounds (n,) on the distances to the boundary.

        Args:
            points: Embedded coordinates (n, d).
            max_distance: Larger distances may be returned as infinity.
        """
        if self.rectangle:
            return np.abs(self.rectangle.compute_side_distances(points).min(axis=0)) - self.tolerance
        tree, covering_radius = self._boundary_samples
        sample_distances, _ = tree.query(points, distance_upper_bound=max_distance + 2 * covering_radius)
        return sample_distances - covering_radius

    def compute_boundary_distances(self, coords: FloatArray, max_distance: float) -> FloatArray:
        """Return the exact distances (n,) to the boundary.

        Args:
            coords: Coordinates (n, 2).
            max_distance: Larger distances may be overestimated, up to infinity.
        """
        if self.rectangle:
            side_distances = self.rectangle.compute_side_distances(coords)
            return np.maximum(side_distances.min(axis=0), np.linalg.norm(np.minimum(side_distances, 0.0), axis=0))
        points = self.space.embed(coords)
        distances = np.full(len(coords), np.inf)
        candidate_indices = np.flatnonzero(self.bound_boundary_distances(points, max_distance) <= max_distance)
        for leaf in split_into_leaves(points[candidate_indices], self.space):
            for row_slice, segments in self.generate_boundary_segments(leaf.points, max_distance):
                distances[candidate_indices[leaf.rows[row_slice]]] = segments.boundary_distances
        return distances

    def generate_boundary_segments(
        self, points: FloatArray, max_distance: float
    ) -> Iterator[tuple[slice, BoundarySegments]]:
        """Find the segments near each point, in batches.

        Args:
            points: Embedded coordinates (m, d), which should be spatially compact.
            max_distance: Every segment within this distance of a point is included.

        Yields:
            A slice of `points`, and their segments.
        """
        midpoints, bounding_radii = self._bounding_spheres
        centroid = points.mean(axis=0, keepdims=True)
        search_radius = max_distance + cdist(centroid, points).max()
        segment_indices = np.flatnonzero(cdist(centroid, midpoints)[0] - bounding_radii <= search_radius)
        midpoints = midpoints[segment_indices]
        max_squared_distances = (max_distance + bounding_radii[segment_indices]) ** 2
        starts = self.segment_starts[segment_indices].T.copy()
        ends = self.segment_ends[segment_indices].T.copy()
        perturbation = CENTRE_PERTURBATION * self.area**0.5
        batch_size = max(1, BATCH_SEGMENT_PAIR_COUNT // max(1, len(segment_indices)))
        for start in range(0, len(points), batch_size):
            raise_if_cancelled()
            row_slice = slice(start, start + batch_size)
            centres = points[row_slice]
            is_candidate = cdist(centres, midpoints, "sqeuclidean") <= max_squared_distances
            yield (
                row_slice,
                BoundarySegments.from_centres(centres, starts, ends, is_candidate, self.space, perturbation),
            )

    @cached_property
    def _bounding_spheres(self) -> tuple[FloatArray, FloatArray]:
        """The centre and the radius of a sphere around each segment."""
        return (self.segment_starts + self.segment_ends) / 2, self.segment_lengths * BOUNDING_RADIUS_FACTOR

    @cached_property
    def _boundary_samples(self) -> tuple[cKDTree, float]:
        """A k-d tree of points along the boundary, and the maximum distance from the boundary to the nearest one."""
        lengths = self.segment_lengths
        sample_counts = np.ceil(lengths * BOUNDARY_SAMPLE_COUNT / (lengths.sum() or 1.0)).astype(np.intp)
        segment_indices = np.repeat(np.arange(self.segment_count), sample_counts)
        fractions = (expand_ranges(0, sample_counts) + 0.5) / sample_counts[segment_indices]
        directions = self.segment_ends - self.segment_starts
        samples = self.segment_starts[segment_indices] + fractions[:, None] * directions[segment_indices]
        sagittas = lengths**2 / (8 * (self.space.radius or np.inf))
        covering_radius = float((lengths / sample_counts * BOUNDING_RADIUS_FACTOR + sagittas).max(initial=0.0))
        return cKDTree(samples, leafsize=32, balanced_tree=False), covering_radius


def _compute_convex_hull(coords: FloatArray) -> Any:
    """Return the convex hull of planar `coords` (n, 2) as a shapely polygon."""
    hull = shapely.convex_hull(shapely.linestrings(coords))
    if not hull.area > MIN_HULL_COMPACTNESS * hull.length**2:
        raise InputError(
            "The points lie on one line, so their convex hull has an area of zero. Set a study area (WINDOW)."
        )
    return hull


def _extract_segments(geometry: Any) -> tuple[FloatArray, FloatArray]:
    """Return the starts and ends of the oriented boundary segments. Vertices that differ by rounding are merged."""
    rings, part_indices = shapely.get_rings(shapely.get_parts(geometry), return_index=True)
    is_shell = np.diff(part_indices, prepend=-1) > 0
    oriented_rings = np.where(shapely.is_ccw(rings) == is_shell, rings, shapely.reverse(rings))
    vertices, ring_indices = shapely.get_coordinates(oriented_rings, return_index=True)

    min_separation = VERTEX_MERGE_TOLERANCE * np.ptp(vertices, axis=0).max()
    differs_from_next = np.abs(np.diff(vertices, axis=0)).max(axis=1) > min_separation
    start_indices = np.flatnonzero(differs_from_next & (np.diff(ring_indices) == 0))
    starts = vertices[start_indices]
    ring_indices = ring_indices[start_indices]

    next_indices = np.arange(1, len(starts) + 1)
    is_last_of_ring = np.diff(ring_indices, append=-1) != 0
    next_indices[is_last_of_ring] = np.flatnonzero(np.diff(ring_indices, prepend=-1))
    ends = starts[next_indices]
    has_length = (starts != ends).any(axis=1)
    return starts[has_length], ends[has_length]


def _make_point_in_polygon_test(geometry: Any) -> Callable[[FloatArray], BoolArray]:
    """Return a thread-safe test of coordinates (n, 2) against a prepared copy of `geometry`."""
    prepared = shapely.from_wkb(shapely.to_wkb(geometry))
    shapely.prepare(prepared)
    lock = threading.Lock()

    def mask_inside(coords: FloatArray) -> BoolArray:
        with lock:  # GEOS builds a prepared geometry's index on first use, which is not thread-safe
            return shapely.intersects_xy(prepared, coords[:, 0], coords[:, 1])

    return mask_inside
