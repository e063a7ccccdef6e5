"""Coordinate reference systems: the frame for distances, and layers whose CRS is wrong."""

import numpy as np
import pytest
import shapely
from qgis.core import QgsCoordinateReferenceSystem, QgsProcessingException

from geovariate.algorithms.inputs.crs import DistanceFrame
from geovariate.tests.algorithms.cases import make_standard_data
from geovariate.tests.helpers.layers import make_layer
from geovariate.tests.helpers.processing_runs import TEMPORARY, RecordingFeedback, run_tool

COLUMNS, POINTS = make_standard_data("point")


def run_gwr(layer, **overrides):
    return run_tool("gwr", **{"INPUT": layer, "DEPENDENT": "y", "EXPLANATORY": ["a"], "OUTPUT": TEMPORARY} | overrides)


@pytest.mark.parametrize(
    ("crs", "coords", "is_spherical", "unit"),
    [
        ("EPSG:27700", [(100e3, 10e3), (650e3, 1200e3)], False, "m"),
        ("EPSG:32631", [(0, 0), (1, 1)], False, "m"),
        ("EPSG:32631", [(500e3, 5e6), (2500e3, 5e6)], True, "m"),
        ("EPSG:2263", [(980e3, 190e3), (990e3, 200e3)], False, "ft"),
        ("EPSG:3857", [(0, 0), (1000, 1000)], True, "m"),
        ("EPSG:4087", [(0, 6e6), (1000, 6e6)], True, "m"),
        ("EPSG:6933", [(0, 6e6), (1000, 6e6)], True, "m"),
        ("EPSG:4326", [(350, 10), (10, 20)], True, "m"),
    ],
)
def test_only_a_badly_distorted_projection_uses_the_sphere(crs, coords, is_spherical, unit):
    frame = DistanceFrame.from_crs(QgsCoordinateReferenceSystem(crs), np.array(coords, dtype=float))
    assert frame.is_spherical == is_spherical
    assert frame.unit.startswith(unit)


def test_a_distorted_projection_in_feet_gives_true_feet():
    coords = np.array([[0.0, 2e7], [0.0, 2e7 + 1000]])  # plate carree is true along meridians
    frame = DistanceFrame.from_crs(QgsCoordinateReferenceSystem("PROJ:+proj=eqc +R=6371000 +units=ft"), coords)
    points = frame.space.embed(frame.transform_from_layer(coords))
    assert frame.is_spherical
    assert frame.space.compute_distances(points, points)[0, 1] == pytest.approx(1000)


def test_metres_labelled_as_degrees_are_refused():
    with pytest.raises(QgsProcessingException, match="Assign projection"):
        run_gwr(make_layer(COLUMNS, POINTS, "EPSG:4326"))


def test_a_second_layer_with_a_wrong_crs_is_named():
    utm = shapely.transform(POINTS, lambda coords: coords - coords.min(axis=0) + (5e5, 5e6))
    degrees = shapely.transform(POINTS, lambda coords: (coords - coords.min(axis=0)) / np.ptp(coords) + (3, 45))

    def collect_warnings(layer, geometries, crs):
        feedback = RecordingFeedback()
        run_gwr(
            layer,
            feedback=feedback,
            BANDWIDTH=40,
            PREDICT_AT=make_layer(COLUMNS, geometries, crs),
            PREDICTIONS=TEMPORARY,
        )
        return feedback.text

    projected = make_layer(COLUMNS, utm)
    with pytest.raises(QgsProcessingException, match=r"PREDICT_AT\) cannot be transformed.*Assign projection"):
        collect_warnings(projected, utm, "EPSG:4326")
    with pytest.raises(QgsProcessingException, match=r"PREDICT_AT\) has coordinates that lie nowhere"):
        collect_warnings(make_layer(COLUMNS, degrees, "EPSG:4326"), utm, None)
    assert "1 without a location in the input's CRS" in collect_warnings(projected, [utm[0], *degrees[1:]], "EPSG:4326")
    assert f"{len(POINTS)} features further from the input" in collect_warnings(projected, degrees, "EPSG:32631")
    assert not collect_warnings(projected, utm, "EPSG:32631")
