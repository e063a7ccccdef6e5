"""Longitude arithmetic and geometries across the antimeridian. All angles are in degrees."""

from __future__ import annotations

from typing import Any

import numpy as np
import shapely

from ..arrays import FloatArray, IntArray

FULL_TURN = 360.0
HALF_TURN = 180.0
TURN_OFFSETS = (-FULL_TURN, 0.0, FULL_TURN)  # the shifts under which a location may also appear on a map
LONGITUDE_TOLERANCE = 1e-9
MAX_UNWRAPPED_SPAN_RATIO = 0.9  # data that unwrapping would not narrow to this fraction are global


def wrap_longitudes(longitudes: Any, west: Any = -HALF_TURN) -> Any:
    """Shift `longitudes` by whole turns into [`west`, `west` + 360). Values already there are unchanged."""
    return longitudes - FULL_TURN * np.floor((longitudes - west) / FULL_TURN)


def align_longitudes(longitudes: Any, reference: Any) -> Any:
    """Shift `longitudes` by whole turns to within 180 degrees of `reference`."""
    return longitudes - FULL_TURN * np.round((longitudes - reference) / FULL_TURN)


def unwrap_coords(lonlat: FloatArray) -> FloatArray:
    """Shift the longitudes of `lonlat` (n, 2) so that data across the antimeridian or meridian 0 are contiguous."""
    longitudes, latitudes = lonlat.T
    if len(lonlat) < 2 or np.ptp(longitudes) <= HALF_TURN:
        return lonlat
    sorted_longitudes = np.sort(longitudes % FULL_TURN)
    gaps = np.diff(sorted_longitudes, append=sorted_longitudes[0] + FULL_TURN)
    if FULL_TURN - gaps.max() > MAX_UNWRAPPED_SPAN_RATIO * np.ptp(longitudes):
        return lonlat
    west = wrap_longitudes(sorted_longitudes[(gaps.argmax() + 1) % len(gaps)])
    return np.column_stack([wrap_longitudes(longitudes, west - LONGITUDE_TOLERANCE), latitudes])


def shift_geometries(geometries: Any, offset: float) -> Any:
    """Return shapely `geometries` moved east by `offset`."""
    return shapely.transform(geometries, lambda coords: coords + np.array([offset, 0.0]))


def wrap_geometries(geometries: Any) -> Any:
    """Return shapely `geometries` with longitudes in [0, 360), which joins those that cross the antimeridian."""
    return shapely.transform(geometries, lambda coords: np.column_stack([coords[:, 0] % FULL_TURN, coords[:, 1]]))


def compute_longitude_spans(geometries: Any) -> Any:
    """Return the width of each of the shapely `geometries`' bounding boxes."""
    bounds = shapely.bounds(geometries)
    return bounds[..., 2] - bounds[..., 0]


def find_wide_geometries(geometries: Any) -> IntArray:
    """Return the indices of `geometries` wider than 180 degrees, which may be drawn across the antimeridian."""
    return np.flatnonzero(compute_longitude_spans(geometries) > HALF_TURN)


def remove_seam(geometry: Any) -> Any:
    """Join a `geometry` that circles the globe to its shifted copies, so that the map's edge is not a boundary."""
    if compute_longitude_spans(geometry) < FULL_TURN:
        return geometry
    return shapely.union_all([shift_geometries(geometry, offset) for offset in TURN_OFFSETS])


def fix_antimeridian(polygon: Any) -> Any:
    """Return a planar version of `polygon`, whose edges take the short way across the antimeridian or a pole."""
    shell, *holes = (_unwrap_ring(ring) for ring in shapely.get_rings(polygon))
    if not holes:
        return shell
    hole_copies = [shift_geometries(hole, offset) for hole in holes for offset in TURN_OFFSETS]
    return shapely.difference(shell, shapely.union_all(hole_copies))


def _unwrap_ring(ring: Any) -> Any:
    """Return the polygon inside `ring`, with continuous longitudes, closed through the pole if it circles one."""
    longitudes, latitudes = shapely.get_coordinates(ring).T
    is_on_antimeridian = np.abs(np.abs(longitudes) - HALF_TURN) < LONGITUDE_TOLERANCE
    longitudes = np.where(is_on_antimeridian, np.round(longitudes), longitudes)
    longitudes = align_longitudes(longitudes, np.unwrap(longitudes, period=FULL_TURN))
    if abs(longitudes[-1] - longitudes[0]) > HALF_TURN:
        pole_latitude = np.copysign(90, latitudes.mean())
        longitudes = np.append(longitudes, longitudes[[-1, 0]])
        latitudes = np.append(latitudes, [pole_latitude, pole_latitude])
    return shapely.buffer(shapely.polygons(np.column_stack([longitudes, latitudes])), 0)
