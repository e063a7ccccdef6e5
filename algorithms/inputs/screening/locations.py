"""Screening of a layer's locations: failed geocodes, remote features and panels."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import shapely
from qgis.core import QgsCoordinateReferenceSystem

from ....core.errors import InputError, SeriousWarning
from ....core.formatting import format_count, format_list
from ...framework.reporter import Reporter
from ..crs import WGS84, DistanceFrame, is_geographic, transform_coords
from ..feature_table import FeatureTable
from .repeated_locations import describe_repeats
from .stray_locations import find_failed_geocodes, find_remote_points

PROJECTED_ORIGIN_TOLERANCE = 1.0  # in map units, since reprojected coordinates are often rounded


def exclude_failed_geocodes(table: FeatureTable, reporter: Reporter, label: str) -> FeatureTable:
    """Return `table` without stray points at (0, 0), in its own CRS or in degrees, and name them to `reporter`.

    `label` is the layer as messages name it.
    """
    if shapely.get_dimensions(table.geometries[0]) != 0:
        return table
    crs = table.frame.crs
    coords = shapely.bounds(table.geometries)[:, :2]
    is_failed = find_failed_geocodes(coords, np.zeros(2), 0.0)
    if crs.isValid() and not is_geographic(crs):
        origin = transform_coords(np.zeros((1, 2)), QgsCoordinateReferenceSystem(WGS84), crs)[0]
        is_failed |= find_failed_geocodes(coords, origin, PROJECTED_ORIGIN_TOLERANCE)
    if is_failed.any():
        description = (
            f"{format_count(is_failed.sum(), 'point')} of {label} at (0, 0), far from the rest, where failed geocodes "
            "end up"
        )
        reporter.warn_excluded(description, table.ids[is_failed], is_serious=True)
    return table.filter_rows(~is_failed)


def mark_remote_features(table: FeatureTable, reporter: Reporter, label: str, *, exclude: bool) -> FeatureTable:
    """Return `table` with its remote features marked or, with `exclude`, left out, and name them to `reporter`.

    `label` is the layer as messages name it.
    """
    is_remote = find_remote_points(table.frame.space.embed(table.coords))
    if not is_remote.any():
        return table
    description = f"{format_count(is_remote.sum(), 'remote feature')} of {label}, far from all the rest"
    if exclude:
        reporter.warn_excluded(description, table.ids[is_remote], is_serious=True)
        table = table.filter_rows(~is_remote)
        return replace(table, frame=DistanceFrame.from_geometries(table.frame.crs, table.geometries))
    message = (
        f"Kept {description} (feature id {format_list(table.ids[is_remote], quote=False)}), without letting it set "
        "any default distance or extent."
    )
    if (
        shapely.get_dimensions(table.geometries[is_remote]) == 2
    ).all():  # an island, where a point may be a typing error
        reporter.warn(message)
    else:
        reporter.warn(SeriousWarning(f"{message} Check the coordinates."))
    return replace(table, is_remote=is_remote)


def check_not_panel(table: FeatureTable, label: str, *, has_time_parameter: bool) -> None:
    """Refuse a `table` that repeats most geometries, naming the layer `label` and, if `has_time_parameter`, that."""
    if table.repeats is not None and table.repeats.is_panel:
        message = describe_repeats(table.repeats, table.source, table.ids, label)
        raise InputError(f"{message} To use all rows, set TIME_FIELD." if has_time_parameter else message)
