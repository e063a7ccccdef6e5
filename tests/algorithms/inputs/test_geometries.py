"""Geometry repair, centroids and multipoints."""

import numpy as np
import pytest
import shapely
from qgis.core import QgsCoordinateReferenceSystem, QgsProcessingException

from geovariate.algorithms.inputs.crs import DistanceFrame
from geovariate.algorithms.inputs.geometries import compute_centroids, parse_wkb
from geovariate.core.progress import ignore_progress
from geovariate.tests.algorithms.cases import make_standard_data
from geovariate.tests.helpers.layers import make_layer
from geovariate.tests.helpers.processing_runs import TEMPORARY, run_tool

COLUMNS, POINTS = make_standard_data("point")


def test_centroid_of_a_polygon_split_by_the_antimeridian_lies_on_it():
    halves = shapely.multipolygons([shapely.box(179, 0, 180, 2), shapely.box(-180, 0, -179, 2)])
    frame = DistanceFrame.from_crs(QgsCoordinateReferenceSystem("EPSG:4326"), np.zeros((1, 2)))
    np.testing.assert_allclose(compute_centroids(np.array([halves]), frame), [[180, 1]])


def test_open_ring_and_self_intersection_are_repaired():
    square = shapely.to_wkb(shapely.box(0, 0, 2, 2))
    open_ring = square[:9] + (4).to_bytes(4, "little") + square[13:-16]
    bow_tie = shapely.to_wkb(shapely.Polygon([(0, 0), (2, 2), (2, 0), (0, 2)]))
    geometries, repaired = parse_wkb([square, open_ring, bow_tie, None], ignore_progress)
    np.testing.assert_array_equal(shapely.area(geometries), [4, 4, 2, np.nan])
    assert repaired.tolist() == [False, True, True, False]


def test_a_multipoint_of_several_points_is_refused():
    geometries = [shapely.multipoints(POINTS[i : i + 1 + (i == 4)]) for i in range(len(POINTS))]
    with pytest.raises(QgsProcessingException, match=r"Feature 5 .* Multipart|Multipart to singleparts"):
        run_tool("gwr", INPUT=make_layer(COLUMNS, geometries), DEPENDENT="y", EXPLANATORY="a", OUTPUT=TEMPORARY)
