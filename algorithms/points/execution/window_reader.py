"""Reads the study area from a polygon layer, in the points' distance frame."""

from __future__ import annotations

import numpy as np
import shapely

from ....core.arrays import FloatArray
from ....core.errors import InputError
from ....core.points.spherical_polygons import MAX_SEGMENT_DEGREES
from ....core.points.window import Window
from ....core.spatial.longitudes import TURN_OFFSETS, find_wide_geometries, fix_antimeridian
from ...framework.arguments import Arguments
from ...framework.reporter import Reporter
from ...inputs.feature_table import FeatureTable
from ...inputs.geometries import GeometryArray, transform_to_frame
from ...inputs.vector_reader import POLYGONS, read_features

MIN_SEGMENT_COUNT = 500  # of a projected boundary, before it is transformed to longitude and latitude
MAX_LATITUDE = 90.000001  # allows for rounding
POINT_SAMPLE_SIZE = 1_000  # for deciding whether a polygon crosses the antimeridian


def read_window(arguments: Arguments, reporter: Reporter, points: FeatureTable) -> Window | None:
    """Return the union of WINDOW's polygons in the frame of `points`, or None if WINDOW is not set.

    Raises:
        InputError: If the polygons are invalid, or cannot be transformed.
    """
    if not arguments.is_set("WINDOW"):
        return None
    features = read_features(arguments, reporter, "WINDOW", geometry_types=POLYGONS, target_frame=points.frame)
    reporter.start_stage("Joining the study area", 0.03)
    polygons = _convert_to_space(shapely.get_parts(features.geometries), points)
    return Window.from_polygons(polygons, points.frame.space)


def _convert_to_space(polygons: GeometryArray, points: FeatureTable) -> GeometryArray:
    """Return `polygons` in the coordinates of `points`: unchanged in the plane, else in continuous longitudes."""
    frame = points.frame
    if frame.space.radius is None:
        return polygons
    if frame.needs_transform:  # edges are straight in the projection, and curved in longitude and latitude
        max_segment_length = min(
            np.radians(MAX_SEGMENT_DEGREES) * frame.space.radius, shapely.length(polygons).sum() / MIN_SEGMENT_COUNT
        )
        polygons = transform_to_frame(shapely.segmentize(polygons, max_segment_length), frame)
    vertices = shapely.get_coordinates(polygons)
    if not (np.isfinite(vertices).all() and np.abs(vertices[:, 1]).max() <= MAX_LATITUDE):
        raise InputError(
            "Part of the study area (WINDOW) has invalid coordinates in the points' CRS. Check both layers' CRS, or "
            'convert both to longitude and latitude with the QGIS tool "Reproject layer".'
        )
    sample_coords = points.coords[:: 1 + len(points) // POINT_SAMPLE_SIZE]
    for index in find_wide_geometries(polygons):
        original = polygons[index]
        unwrapped = fix_antimeridian(original)
        # An edge from 170 to -170 degrees is ambiguous. The version that contains more points was intended.
        if frame.needs_transform or _count_inside(unwrapped, sample_coords) > _count_inside(original, sample_coords):
            polygons[index] = unwrapped
    return polygons


def _count_inside(polygon: shapely.Geometry, lonlat: FloatArray) -> int:
    """Return the number of points of `lonlat` (n, 2) in `polygon`, up to a full turn of longitude."""
    longitudes = np.add.outer(TURN_OFFSETS, lonlat[:, 0])
    return int(shapely.intersects_xy(polygon, longitudes, lonlat[:, 1]).any(axis=0).sum())
