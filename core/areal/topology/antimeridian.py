"""Periodic copies of polygons in longitude and latitude, so that planar tests work across the antimeridian."""

from __future__ import annotations

import numpy as np
import shapely

from ...arrays import FloatArray, IntArray
from .contacts import NEAR_MISS_FRACTION, compute_longitude_scales
from .vertex_hashing import GeometryArray


def add_periodic_copies(
    polygons: GeometryArray, bounds: FloatArray, tolerance_degrees: float
) -> tuple[GeometryArray, IntArray]:
    """Append a copy, shifted 360 degrees west, of each polygon that can touch the map's western edge.

    Args:
        polygons: Valid shapely polygons (n,).
        bounds: Their bounding boxes (n, 4).
        tolerance_degrees: The contiguity tolerance, in degrees of latitude.

    Returns:
        The polygons followed by the copies, and the original row of each.
    """
    polygons = polygons.copy()
    for row in np.flatnonzero(bounds[:, 2] - bounds[:, 0] > 180):
        polygons[row] = _unwrap_polygon(polygons[row])
    west, south, east, north = shapely.bounds(polygons).T
    longitude_tolerances = tolerance_degrees / compute_longitude_scales(np.maximum(-south, north))
    search_radii = np.maximum(NEAR_MISS_FRACTION * (north - south), longitude_tolerances)
    copied_rows = np.flatnonzero(east + search_radii >= west.min() + 360)
    copies = shapely.transform(polygons[copied_rows], lambda coords: coords - np.array([360.0, 0.0]))
    return np.r_[polygons, copies], np.r_[np.arange(len(polygons)), copied_rows]


def _unwrap_polygon(polygon: shapely.Geometry) -> shapely.Geometry:
    """Move parts with an edge that jumps across the antimeridian, as from 179 to -179, to longitudes 0 to 360."""
    parts = shapely.get_parts(polygon)
    shifted_parts = shapely.transform(parts, lambda coords: np.column_stack([coords[:, 0] % 360, coords[:, 1]]))
    shifted_widths = _compute_widths(shifted_parts)
    is_wrapped = (_compute_widths(parts) > 180) & (shifted_widths > 0) & (shifted_widths < 180)
    if not is_wrapped.any():
        return polygon
    return shapely.union_all(shapely.make_valid(np.where(is_wrapped, shifted_parts, parts)))


def _compute_widths(polygons: GeometryArray) -> FloatArray:
    west, _, east, _ = shapely.bounds(polygons).T
    return east - west
