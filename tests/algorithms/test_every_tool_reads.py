"""Every tool's results are invariant to how its input is stored, and invalid input raises a clear error."""

from pathlib import Path

import numpy as np
import pytest
import shapely
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsField,
    QgsGeometry,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsVectorLayerJoinInfo,
)
from qgis.PyQt.QtCore import QMetaType

from geovariate.algorithms.inputs.crs import transform_coords
from geovariate.processing_provider.provider import TOOLS
from geovariate.tests.algorithms.cases import FIELDS, ROW_COUNT, load_cases
from geovariate.tests.helpers.layers import make_layer, open_layer, read_columns
from geovariate.tests.helpers.processing_runs import RecordingFeedback
from geovariate.tests.helpers.reports import ReportParser
from geovariate.tests.helpers.tool_harness import (
    extends_layer,
    parametrize_cases,
    reads_fields,
    reads_geometry,
    reads_layer,
)


def test_every_tool_has_a_case():
    assert {case.tool for case in load_cases()} == {tool.NAME for tool in TOOLS}


def test_every_exemption_names_a_test():
    source = "".join(path.read_text("utf-8") for path in Path(__file__).parent.glob("test_every_tool_*.py"))
    assert not [name for case in load_cases() for name in case.exempt if f"def {name}(" not in source]


@parametrize_cases(reads_layer)
def test_file_formats(harness, tmp_path):
    for suffix in ("gpkg", "shp", "geojson"):
        harness.assert_same_results(harness.compute_results(harness.make_layer(path=tmp_path / f"in.{suffix}")))
    if harness.case.geometry is None:
        harness.assert_same_results(harness.compute_results(make_layer(harness.columns, path=tmp_path / "in.xlsx")))


@parametrize_cases(reads_layer)
def test_csv_with_semicolons_decimal_commas_and_padding(harness, tmp_path):
    lines = [";".join(["WKT", *harness.columns])]
    for row, geometry in enumerate(harness.geometries):
        numbers = [f" {str(harness.columns[name][row]).replace('.', ',')} " for name in FIELDS]
        lines.append(";".join([shapely.to_wkt(geometry, rounding_precision=-1), str(row + 1), *numbers]))
    (tmp_path / "in.csv").write_text("\r\n".join([*lines[:9], "", *lines[9:], "", ""]), encoding="utf-8-sig")
    feedback = RecordingFeedback()
    harness.assert_same_results(harness.compute_results(str(tmp_path / "in.csv"), feedback))
    assert ("no CRS" in feedback.text) == (harness.case.geometry is not None)


@parametrize_cases(reads_layer)
def test_selection_and_filter(harness, tmp_path, project):
    expected = harness.compute_results(harness.make_layer(rows=slice(70)))
    layer = project.addMapLayer(open_layer(harness.make_layer(path=tmp_path / "in.gpkg")))
    layer.selectByExpression("uid <= 70")
    harness.assert_same_results(
        harness.compute_results(QgsProcessingFeatureSourceDefinition(layer.id(), True)), expected
    )
    layer.setSubsetString("uid <= 70")
    harness.assert_same_results(harness.compute_results(layer), expected)


@parametrize_cases(reads_fields)
def test_unsaved_edits(harness, tmp_path):
    name = harness.case.fields[0]
    stored_values = harness.columns[name].copy()
    stored_values[0] += 9
    layer = open_layer(harness.make_layer({name: stored_values}, path=tmp_path / "in.gpkg"))
    layer.startEditing()
    layer.changeAttributeValue(1, layer.fields().indexOf(name), harness.columns[name][0].item())
    harness.assert_same_results(harness.compute_results(layer))
    layer.rollBack()


def drop_column(columns, dropped_name):
    return {name: values for name, values in columns.items() if name != dropped_name}


@parametrize_cases(reads_fields)
def test_joined_field(harness, project):
    name = harness.case.fields[0]
    layer = make_layer(drop_column(harness.columns, name), harness.geometries)
    table = make_layer({key: harness.columns[key][::-1] for key in ("uid", name)})
    project.addMapLayers([layer, table])
    join = QgsVectorLayerJoinInfo()
    join.setJoinLayer(table)
    join.setJoinFieldName("uid")
    join.setTargetFieldName("uid")
    join.setPrefix("")
    layer.addJoin(join)
    harness.assert_same_results(harness.compute_results(layer))


@parametrize_cases(reads_fields)
def test_virtual_field(harness):
    name = harness.case.fields[0]
    columns = drop_column(harness.columns, name) | {"WKT": harness.columns[name] * 2.0}  # the harness ignores "WKT"
    layer = make_layer(columns, harness.geometries)
    layer.addExpressionField("WKT / 2", QgsField(name, QMetaType.Type.Double))
    harness.assert_same_results(harness.compute_results(layer))


@parametrize_cases(reads_geometry)
def test_z_m_curves_and_single_member_collections(harness):
    wkt_geometries = []
    for row, wkt in enumerate(shapely.to_wkt(harness.geometries, rounding_precision=-1)):
        geometry = QgsGeometry.fromWkt(wkt)
        if harness.case.geometry == "polygon":
            geometry = QgsGeometry(geometry.constGet().toCurveType())
        geometry.convertToMultiType()
        geometry.get().addZValue(row * 500.0)
        geometry.get().addMValue(3.0)
        wkt_geometries.append(geometry.asWkt())
    harness.assert_same_results(harness.compute_results(harness.make_layer(geometries=wkt_geometries)))


@parametrize_cases(reads_layer)
def test_row_order(harness):
    harness.assert_same_results(
        harness.compute_results(harness.make_layer(rows=np.random.default_rng(3).permutation(ROW_COUNT)))
    )


@parametrize_cases(reads_layer)
def test_number_of_threads(harness, monkeypatch):
    results = []
    for threads in ("1", "5"):
        monkeypatch.setenv("GEOVARIATE_THREADS", threads)
        results.append(harness.compute_results(harness.make_layer()))
    np.testing.assert_equal(*results)


@parametrize_cases(reads_geometry)
def test_shift_and_rotation(harness):
    rotation = np.array([[0.8, 0.6], [-0.6, 0.8]])
    transformed = shapely.transform(
        harness.geometries, lambda coords: (coords - (495_000, 5_000_000)) @ rotation + (430_000, 4_100_000)
    )
    harness.assert_same_results(harness.compute_results(harness.make_layer(geometries=transformed)))


@parametrize_cases(reads_geometry)
def test_lon_lat_across_the_date_line_and_web_mercator(harness):
    """Congruent geometries at 70 degrees north give one result, whatever their longitude and CRS."""
    lonlat = shapely.transform(
        harness.geometries, lambda coords: (coords - (499_500, 5_000_000)) / (4000, 12000) + (0, 70)
    )
    expected = harness.compute_results(harness.make_layer(geometries=lonlat, crs="EPSG:4326"))

    shifted = shapely.transform(lonlat, lambda coords: coords + np.array([180, 0]))
    is_beyond_180 = shapely.bounds(shifted)[:, 0] > 180
    shifted[is_beyond_180] = shapely.transform(shifted[is_beyond_180], lambda coords: coords - np.array([360, 0]))
    harness.assert_same_results(
        harness.compute_results(harness.make_layer(geometries=shifted, crs="EPSG:4326")), expected
    )

    crs_pair = [QgsCoordinateReferenceSystem(code) for code in ("EPSG:4326", "EPSG:3857")]
    mercator = shapely.transform(lonlat, lambda coords: transform_coords(coords, *crs_pair))
    feedback = RecordingFeedback()
    harness.assert_same_results(
        harness.compute_results(harness.make_layer(geometries=mercator, crs="EPSG:3857"), feedback), expected
    )
    assert "distorts" in feedback.info_text


@parametrize_cases(reads_geometry)
def test_feet_stay_feet(harness):
    """The same numbers in a CRS of feet give the same numbers back."""
    transformed = shapely.transform(harness.geometries, lambda coords: coords + np.array([490_000, -4_800_000]))
    harness.assert_same_results(harness.compute_results(harness.make_layer(geometries=transformed, crs="EPSG:2263")))


@parametrize_cases(lambda case: reads_fields(case) and case.result)
def test_incomplete_rows_are_left_out_counted_and_kept(harness, tmp_path):
    name = harness.case.fields[-1]
    values = harness.columns[name].astype(float).astype(object)
    geometries = harness.geometries.copy()
    values[[3, 20, 41, 50]] = [None, None, float("nan"), float("inf")]
    excluded_rows = [3, 20, 41, 50]
    if harness.case.geometry:
        geometries[[60, 61]] = [None, shapely.from_wkt(f"{harness.case.geometry} empty")]
        excluded_rows += [60, 61]
    feedback = RecordingFeedback()
    valid_rows = np.delete(np.arange(ROW_COUNT), excluded_rows)
    results = harness.compute_results(
        harness.make_layer({name: values}, geometries), feedback, REPORT=tmp_path / "report.html"
    )

    assert (
        np.flatnonzero([value is None or value != value for value in results[harness.case.result]]).tolist()
        == excluded_rows
    )
    valid_results = {
        key: value[valid_rows] if isinstance(key, str) and np.ndim(value) else value for key, value in results.items()
    }
    harness.assert_same_results(valid_results, harness.compute_results(harness.make_layer(rows=valid_rows)))
    for text in (feedback.text, ReportParser(tmp_path / "report.html").text):
        assert f"Left out {len(excluded_rows)} of the {ROW_COUNT} features" in text


@parametrize_cases(lambda case: extends_layer(case) and case.geometry == "polygon")
def test_invalid_polygon_is_repaired_named_and_stored_unchanged(harness):
    geometries = harness.geometries.copy()
    feedback = RecordingFeedback()
    ring = shapely.get_coordinates(geometries[40])[:-1]
    geometries[40] = shapely.Polygon(ring[[1, 0, *range(2, len(ring))]])
    output = harness.run_tool(harness.make_layer(geometries=geometries), feedback)[harness.case.extends]
    assert "Repaired 1 invalid polygon" in feedback.text
    assert "feature id 41" in feedback.text
    assert shapely.from_wkb(open_layer(output).getFeature(41).geometry().asWkb().data()).equals_exact(geometries[40], 0)
    assert len(read_columns(output)["uid"]) == ROW_COUNT


def capture_error_message(harness, layer):
    with pytest.raises(QgsProcessingException) as raised:
        harness.run_tool(layer)
    assert "Traceback" not in str(raised.value)
    return str(raised.value)


@parametrize_cases(reads_fields)
def test_unknown_field_is_refused(harness):
    assert 'no field "nothing"' in capture_error_message(
        harness.rename_fields({harness.case.fields[0]: "nothing"}), harness.make_layer()
    )


@parametrize_cases(reads_fields)
def test_text_that_is_no_number_is_refused_with_field_feature_and_text(harness):
    name = harness.case.fields[-1]
    texts = [str(value) for value in harness.columns[name]]
    texts[11] = "12 kg"
    assert f'"{name}" holds "12 kg" in feature 12' in capture_error_message(harness, harness.make_layer({name: texts}))


@parametrize_cases(reads_fields)
def test_constant_field_is_refused(harness):
    name = harness.case.fields[-1]
    assert f'"{name}" is constant' in capture_error_message(
        harness, harness.make_layer({name: np.full(ROW_COUNT, 4.0)})
    )


@parametrize_cases(reads_layer)
def test_too_few_rows_are_refused(harness):
    assert "at least" in capture_error_message(harness, harness.make_layer(rows=slice(1)))


@parametrize_cases(reads_geometry)
def test_lines_and_plain_tables_are_refused(harness):
    lines = [shapely.LineString([(i, 0), (i, 1)]) for i in range(ROW_COUNT)]
    assert "is a LineString" in capture_error_message(harness, harness.make_layer(geometries=lines))
    assert "Create points layer from table" in capture_error_message(harness, make_layer(harness.columns))
