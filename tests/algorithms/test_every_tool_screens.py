"""Every tool screens its input: missing value codes, outliers, remote and repeated locations, and tables of points."""

import numpy as np
import pytest
import shapely
from qgis.core import QgsProcessingException

from geovariate.tests.algorithms.cases import FIELDS, ROW_COUNT
from geovariate.tests.helpers.layers import make_layer, open_layer
from geovariate.tests.helpers.processing_runs import RecordingFeedback
from geovariate.tests.helpers.tool_harness import extends_layer, parametrize_cases, reads_fields, reads_geometry

SPHERE_CRS = "PROJ:+proj=longlat +R=6371229"


def reads_points(case):
    return reads_geometry(case) and case.geometry == "point"


def to_lonlat(geometries):
    return shapely.transform(geometries, lambda coords: (coords - (499_500, 5_000_000)) / (4000, 12000) + (20, 70))


@parametrize_cases(reads_fields)
def test_missing_value_code_equals_null(harness):
    name = harness.case.fields[-1]
    coded = harness.columns[name].astype(float)
    coded[[3, 20, 41]] = -9999
    feedback = RecordingFeedback()
    actual = harness.compute_results(harness.make_layer({name: coded}), feedback)
    harness.assert_same_results(
        actual, harness.compute_results(harness.make_layer({name: np.where(coded == -9999, np.nan, coded)}))
    )
    assert f'-9999 in "{name}" (3 features)' in feedback.text


@parametrize_cases(reads_fields)
def test_gross_value_is_named_with_its_feature(harness):
    name = harness.case.fields[-1]
    values = harness.columns[name].astype(float)
    values[11] = 4321
    feedback = RecordingFeedback()
    harness.run_tool(harness.make_layer({name: values}), feedback)
    assert f'"{name}" is 4321 in feature 12' in feedback.text


@parametrize_cases(reads_points)
def test_failed_geocodes_are_excluded_and_named(harness):
    lonlat = to_lonlat(harness.geometries)
    expected = harness.compute_results(harness.make_layer(geometries=[None, None, *lonlat[2:]], crs="EPSG:4326"))
    lonlat[:2] = shapely.Point(0, 0)
    feedback = RecordingFeedback()
    harness.assert_same_results(
        harness.compute_results(harness.make_layer(geometries=lonlat, crs="EPSG:4326"), feedback), expected
    )
    assert "at (0, 0), far from the rest" in feedback.text
    assert "feature id 1 and 2" in feedback.text


@parametrize_cases(reads_geometry)
def test_remote_feature_is_named(harness):
    geometries = harness.geometries.copy()
    geometries[-1] = shapely.transform(geometries[-1], lambda coords: coords + np.array([0, 3e5]))
    feedback = RecordingFeedback()
    harness.run_tool(harness.make_layer(geometries=geometries), feedback)
    assert "1 remote feature" in feedback.text
    assert f"(feature id {ROW_COUNT})" in feedback.text


@parametrize_cases(reads_geometry)
def test_stacked_years_are_refused_with_a_filter(harness):
    """A tool whose method is valid for a panel is exempt, and shows that in a test of its own."""
    stacked = {name: np.tile(values, 2) for name, values in harness.columns.items()}
    stacked |= {"uid": np.arange(2 * ROW_COUNT), "year": np.repeat([2019, 2020], ROW_COUNT)}
    layer = make_layer(stacked, np.tile(harness.geometries, 2))
    with pytest.raises(QgsProcessingException, match=r'162 rows lie at 81 locations.*"year" = 2020'):
        harness.run_tool(layer)


@parametrize_cases(reads_geometry)
def test_lon_lat_on_a_sphere_equals_wgs84(harness):
    lonlat = to_lonlat(harness.geometries)
    actual = harness.compute_results(harness.make_layer(geometries=lonlat, crs=SPHERE_CRS))
    harness.assert_same_results(actual, harness.compute_results(harness.make_layer(geometries=lonlat, crs="EPSG:4326")))


@parametrize_cases(reads_points)
def test_csv_with_coordinate_fields_equals_a_point_layer(harness, tmp_path):
    lines = [";".join(["Rechtswert", "Hochwert", "uid", *FIELDS])]
    for row, coords in enumerate(shapely.get_coordinates(harness.geometries)):
        numbers = [*coords, row + 1, *(harness.columns[name][row] for name in FIELDS)]
        lines.append(";".join(str(number).replace(".", ",") for number in numbers))
    (tmp_path / "in.csv").write_text("\n".join(lines))
    parameters = {"X_FIELD": "Rechtswert", "Y_FIELD": "Hochwert", "CRS": "EPSG:32631"}
    actual = harness.compute_results(str(tmp_path / "in.csv"), **parameters)
    harness.assert_same_results({name: value for name, value in actual.items() if name not in parameters.values()})


@parametrize_cases(lambda case: reads_points(case) and extends_layer(case))
def test_csv_with_lon_and_lat_gives_a_point_layer_by_default(harness, tmp_path):
    lonlat = shapely.get_coordinates(to_lonlat(harness.geometries))
    table = np.column_stack([lonlat, *harness.columns.values()])
    np.savetxt(tmp_path / "in.csv", table, "%.17g", ",", header=",".join(["Lon", "Lat", *harness.columns]), comments="")
    results = harness.run_tool(str(tmp_path / "in.csv"), **{harness.case.extends: tmp_path / "out.gpkg"})
    output = open_layer(results[harness.case.extends])
    assert output.crs().authid() == "EPSG:4326"
    np.testing.assert_array_equal([list(row.geometry().asPoint()) for row in output.getFeatures()], lonlat)
