"""QGIS geometries as two-dimensional, linear, valid shapely geometries."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from qgis.core import Qgis, QgsGeometry, QgsWkbTypes
from shapely import GeometryType

from ...core.arrays import BoolArray, FloatArray, IntArray
from ...core.errors import InputError
from ...core.progress import Progress
from ...core.spatial.longitudes import HALF_TURN, compute_longitude_spans, find_wide_geometries, wrap_geometries
from ...core.threads import parallel_map
from .crs import DistanceFrame

type GeometryArray = NDArray[np.object_]

TYPE_IDS = {
    "point": (GeometryType.POINT, GeometryType.MULTIPOINT),
    "line": (GeometryType.LINESTRING, GeometryType.MULTILINESTRING),
    "polygon": (GeometryType.POLYGON, GeometryType.MULTIPOLYGON),
}
CHUNK_SIZE = 20_000


def is_simple_type(wkb_type: Qgis.WkbType) -> bool:
    """Return whether `wkb_type` has no Z, M or curves."""
    return QgsWkbTypes.singleType(wkb_type) in (Qgis.WkbType.Point, Qgis.WkbType.LineString, Qgis.WkbType.Polygon)


def simplify_type(geometry: QgsGeometry) -> QgsGeometry:
    """Return `geometry` without Z, M and curves."""
    if geometry.isNull() or is_simple_type(geometry.wkbType()):
        return geometry
    linear_geometry = geometry.constGet().segmentize()
    linear_geometry.dropZValue()
    linear_geometry.dropMValue()
    return QgsGeometry(linear_geometry)


def parse_wkb(wkb: Sequence[bytes | None], progress: Progress) -> tuple[GeometryArray, BoolArray]:
    """Return the geometries in `wkb`, None where unusable, and which were repaired. Reports `progress`."""
    chunks = [wkb[start : start + CHUNK_SIZE] for start in range(0, len(wkb) or 1, CHUNK_SIZE)]
    geometry_chunks, repair_chunks = zip(*parallel_map(_parse_chunk, chunks, progress), strict=True)
    return np.concatenate(geometry_chunks), np.concatenate(repair_chunks)


def check_geometry_types(geometries: GeometryArray, accepted_types: Sequence[str], ids: IntArray, label: str) -> None:
    """Refuse `geometries` outside `accepted_types` (keys of `TYPE_IDS`), naming one of `ids` and the layer `label`."""
    type_ids = shapely.get_type_id(geometries)
    accepted_ids = [GeometryType.MISSING, *(type_id for name in accepted_types for type_id in TYPE_IDS[name])]
    is_unsupported = ~np.isin(type_ids, accepted_ids)
    if is_unsupported.any():
        row = is_unsupported.argmax()
        expected = " or ".join(f"{name}s" for name in accepted_types)
        remedy = ', or make points with the QGIS tool "Centroids"' if "point" in accepted_types else ""
        raise InputError(
            f"{label} needs {expected}, but feature {ids[row]} is a {geometries[row].geom_type}. "
            f"Choose a layer of {expected}{remedy}."
        )
    has_several_points = (type_ids == GeometryType.MULTIPOINT) & (shapely.get_num_geometries(geometries) > 1)
    if has_several_points.any():
        raise InputError(
            f"Feature {ids[has_several_points.argmax()]} of {label} holds several points, so it has no one location. "
            'Split it with the QGIS tool "Multipart to singleparts".'
        )


def compute_centroids(geometries: GeometryArray, frame: DistanceFrame) -> FloatArray:
    """Return the centroids (n, 2) of `geometries`, over all their parts, in the coordinates of `frame`."""
    if (shapely.get_num_coordinates(geometries) == 1).all():
        return frame.transform_from_layer(shapely.get_coordinates(geometries))
    geometries = transform_to_frame(geometries, frame)
    if frame.is_spherical:
        rows = find_wide_geometries(geometries)
        wrapped = wrap_geometries(geometries[rows])
        crosses_antimeridian = compute_longitude_spans(wrapped) < HALF_TURN
        geometries[rows[crosses_antimeridian]] = wrapped[crosses_antimeridian]
    return shapely.bounds(shapely.centroid(geometries))[:, :2]


def transform_to_frame(geometries: GeometryArray, frame: DistanceFrame) -> GeometryArray:
    """Return a new array of the layer's `geometries` in the coordinates of `frame`."""
    return shapely.transform(geometries, frame.transform_from_layer) if frame.needs_transform else geometries.copy()


def _parse_chunk(wkb: Sequence[bytes | None]) -> tuple[GeometryArray, BoolArray]:
    geometries = shapely.from_wkb(np.array(wkb, dtype=object), on_invalid="ignore")
    is_repaired = np.zeros(len(geometries), dtype=bool)
    for row in np.flatnonzero(shapely.is_missing(geometries)).tolist():
        if wkb[row] is not None:  # a ring that is open or too short, which shapely cannot parse
            geometry = QgsGeometry()
            geometry.fromWkb(wkb[row])
            geometries[row] = shapely.from_wkb(geometry.makeValid().asWkb().data() or None, on_invalid="ignore")
            is_repaired[row] = True
    geometries[~np.isfinite(shapely.bounds(geometries)).all(axis=1)] = None
    area_rows = np.flatnonzero((shapely.get_dimensions(geometries) == 2) | is_repaired)
    is_polygonal = np.isin(shapely.get_type_id(geometries[area_rows]), TYPE_IDS["polygon"])
    for row in area_rows[~is_polygonal | ~shapely.is_valid(geometries[area_rows])]:
        geometries[row] = _extract_polygons(shapely.make_valid(geometries[row]))
        is_repaired[row] = True
    return geometries, is_repaired


def _extract_polygons(geometry: Any) -> Any:
    """Return the polygons of a repaired geometry, without the lines that its spikes became."""
    parts = shapely.get_parts(shapely.get_parts(geometry))
    parts = parts[shapely.get_dimensions(parts) == 2]
    return shapely.multipolygons(parts) if len(parts) else None
