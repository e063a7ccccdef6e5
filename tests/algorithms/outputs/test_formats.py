"""Every format that QGIS offers preserves all rows and values, or is refused before computing."""

import json
import re
import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from qgis.core import Qgis, QgsApplication, QgsCoordinateReferenceSystem, QgsProcessingException, QgsVectorFileWriter

from geovariate.algorithms.outputs.formats import FORMATS
from geovariate.tests.algorithms.cases import make_standard_data
from geovariate.tests.helpers.edge_case_values import assert_values_preserved, make_edge_case_layer
from geovariate.tests.helpers.layers import make_layer, open_layer, read_columns
from geovariate.tests.helpers.output_files import COLUMNS, POINTS, list_file_names, make_points, run_pca
from geovariate.tests.helpers.processing_runs import TEMPORARY, RecordingFeedback, run_tool

SPECIAL_STEMS = ["[draft] results", "O'Brien", "'quoted'", "R&D #1 (50%)", "-1", "gpkg_run", "결과 " * 12 + "é"]


def skip_without_driver(suffix):
    if not QgsVectorFileWriter.driverForExtension(suffix):
        pytest.skip("this GDAL lacks the format")


def write_geojson(path, geometries, rows):
    features = [
        {"type": "Feature", "geometry": shapely.geometry.mapping(geometry), "properties": row}
        for geometry, row in zip(geometries, rows, strict=True)
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("is_spatial", [True, False], ids=["layer", "table"])
def test_supported_format_preserves_every_value(suffix, is_spatial, tmp_path):
    skip_without_driver(suffix)
    layer = make_edge_case_layer(is_spatial)
    results = run_pca(layer, OUTPUT=tmp_path / f"my out-1{suffix}", LOADINGS=tmp_path / f"loadings{suffix}")
    has_geometry = is_spatial and suffix not in (".csv", ".xlsx")
    assert_values_preserved(open_layer(results["OUTPUT"]), layer, geometry=has_geometry)
    assert read_columns(results["LOADINGS"])["field"].tolist() == ["a", "b"]


@pytest.mark.parametrize("suffix", [suffix for suffix in FORMATS if suffix != ".dbf"])
@pytest.mark.parametrize("stem", SPECIAL_STEMS)
def test_file_name_with_special_characters_can_be_written_twice(stem, suffix, tmp_path):
    skip_without_driver(suffix)
    directory = tmp_path / stem
    directory.mkdir()
    layer = make_edge_case_layer()
    for _ in range(2):
        results = run_pca(layer, OUTPUT=tmp_path / f"{stem}{suffix}", LOADINGS=directory / f"{stem}{suffix}")
    assert f"{stem}{suffix}" in list_file_names(tmp_path)
    assert len(read_columns(results["OUTPUT"])["PC1"]) == layer.featureCount()
    assert read_columns(results["LOADINGS"])["field"].tolist() == ["a", "b"]


@pytest.mark.parametrize("stem", SPECIAL_STEMS)
def test_sheet_name_is_valid_in_excel(stem, tmp_path):
    with zipfile.ZipFile(run_pca(OUTPUT=tmp_path / f"{stem}.xlsx")["OUTPUT"]) as archive:
        workbook = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    assert re.fullmatch(r"(?!')[^\[\]:*?/\\]{1,31}(?<!')", workbook.find(".//{*}sheet").get("name"))


@pytest.mark.parametrize(
    "name", ["out.gpkg|layername=[draft]", "out.gpkg|layername=layer_styles", "out.sqlite|layername=O'Brien"]
)
def test_invalid_layer_name_is_refused_before_computing(name, tmp_path):
    feedback = RecordingFeedback()
    with pytest.raises(QgsProcessingException, match=r'does not allow\. Use "'):
        run_pca(feedback=feedback, OUTPUT=tmp_path / name)
    assert feedback.progress() == 0


@pytest.mark.parametrize("name", ["OUT.SHP", "out-2.sqlite"])
def test_name_that_gdal_would_change_can_be_written_twice(name, tmp_path):
    for _ in range(2):
        results = run_pca(OUTPUT=tmp_path / name, LOADINGS=tmp_path / "loadings.dbf")
    assert open_layer(results["OUTPUT"]).featureCount() == len(POINTS)
    assert read_columns(results["LOADINGS"])["field"].tolist() == ["a", "b"]


def test_formats_that_are_not_offered_are_refused_before_computing(tmp_path):
    output = QgsApplication.processingRegistry().algorithmById("geovariate:pca").parameterDefinition("OUTPUT")
    offered_extensions = set(output.supportedOutputVectorLayerExtensions())
    other_extensions = set(QgsVectorFileWriter.supportedFormatExtensions()) - offered_extensions
    assert {"ods", "kml", "dxf"} <= other_extensions
    for extension in other_extensions:
        feedback = RecordingFeedback()
        with pytest.raises(QgsProcessingException, match=r"cannot be saved in that format, as .+ Choose GeoPackage"):
            run_pca(make_edge_case_layer(), feedback, OUTPUT=tmp_path / f"out.{extension}")
        assert feedback.progress() == 0
    assert list_file_names(tmp_path) == []


@pytest.mark.parametrize(("suffix", "length", "limit"), [(".shp", 200, "254"), (".xlsx", 20_000, "32,767")])
def test_text_over_byte_limit_is_refused_before_computing(suffix, length, limit, tmp_path):
    layer = make_layer({"a": [1.0, 2, 4], "b": [3.0, 1, 2], "essay": ["", "é" * length, ""]})
    feedback = RecordingFeedback()
    with pytest.raises(QgsProcessingException, match=f'"essay" holds text of more than {limit} bytes'):
        run_pca(layer, feedback, OUTPUT=tmp_path / f"out{suffix}")
    assert feedback.progress() == 0


def test_custom_crs_is_refused_for_geojson(tmp_path):
    layer = make_edge_case_layer()
    layer.setCrs(QgsCoordinateReferenceSystem("PROJ:+proj=laea +lat_0=12 +lon_0=33 +datum=WGS84"))
    with pytest.raises(QgsProcessingException, match="a GeoJSON file would lose it"):
        run_pca(layer, OUTPUT=tmp_path / "out.geojson")


def test_results_match_their_rows_across_batches(tmp_path):
    a = np.arange(5_000.0)
    a[::7] = np.nan
    actual = read_columns(run_pca(make_layer({"a": a, "b": 2 * a}), OUTPUT=tmp_path / "out.gpkg")["OUTPUT"])
    np.testing.assert_allclose(actual["PC1"], 2**0.5 * (a - np.nanmean(a)) / np.nanstd(a, ddof=1), atol=1e-12)


@pytest.mark.parametrize("suffix", [".gpkg", ".shp", ".geojson", ".csv", ".xlsx"])
def test_json_and_list_attributes_are_preserved(suffix, tmp_path):
    nested_values = {"tags": {"k": [1, "é", None]}, "names": ["u", "v,w"], "counts": [1, 2]}
    rows = [{"a": i, "b": i * i, "mixed": i / 4 or "NA"} | (nested_values if i else {}) for i in range(4)]
    path = write_geojson(tmp_path / "in.geojson", [shapely.Point(1, 2)] * 4, rows)
    first, *_, last = open_layer(run_pca(path, OUTPUT=tmp_path / f"out{suffix}")["OUTPUT"]).getFeatures()
    if Qgis.versionInt() >= 34400:  # QGIS 3.40 itself reads such a property as NULL
        assert (first["mixed"], float(last["mixed"])) == ("NA", 0.75)
    for name, expected in nested_values.items():
        assert (json.loads(last[name]) if isinstance(last[name], str) else last[name]) == expected
        assert not first[name]


def test_unique_leading_fid_stays_primary_key(tmp_path):
    fids = 10 * COLUMNS["uid"]
    uri = run_pca(make_layer({"fid": fids} | COLUMNS, POINTS), OUTPUT=tmp_path / "out.gpkg")["OUTPUT"]
    np.testing.assert_array_equal(read_columns(uri)["fid"], fids)


def test_trailing_fid_is_renamed(tmp_path):
    fids = 10 * COLUMNS["uid"]
    uri = run_pca(make_points({"fid": fids}), OUTPUT=tmp_path / "out.gpkg")["OUTPUT"]
    np.testing.assert_array_equal(read_columns(uri)["fid_2"], fids)


def test_reserved_and_duplicate_names_get_suffix(tmp_path):
    values = {"FID": "k", "geom": "g", "A": 1e-30, "pc1": 7}
    layer = make_points({name: [value] * len(POINTS) for name, value in values.items()})
    actual = read_columns(run_pca(layer, OUTPUT=tmp_path / "out.gpkg")["OUTPUT"])
    assert [actual[name][-1] for name in ("FID_2", "geom_2", "A_2", "pc1")] == list(values.values())
    assert actual["PC1_2"].std() > 1


def test_shapefile_preserves_tiny_values(tmp_path):
    layer = make_points({"y": COLUMNS["y"] * 1e-20})
    parameters = {"INPUT": layer, "DEPENDENT": "y", "EXPLANATORY": ["a"], "BANDWIDTH": 40}
    expected = read_columns(run_tool("gwr", OUTPUT=TEMPORARY, **parameters)["OUTPUT"])
    actual = read_columns(run_tool("gwr", OUTPUT=tmp_path / "out.shp", **parameters)["OUTPUT"])
    for name in ("b_a", "y"):
        np.testing.assert_allclose(actual[name], expected[name], rtol=1e-10)


@pytest.mark.parametrize("suffix", [None, ".gpkg", ".shp", ".fgb", ".sqlite"])
def test_mixed_polygons_and_multipolygons_are_preserved(suffix, tmp_path):
    columns, polygons = make_standard_data("polygon")
    geometries = [shapely.multipolygons([polygon]) if i % 2 else polygon for i, polygon in enumerate(polygons)]
    rows = [{"a": a, "b": b} for a, b in zip(columns["a"], columns["b"], strict=True)]
    path = write_geojson(tmp_path / "in.geojson", geometries, rows)
    layer = open_layer(run_pca(path, OUTPUT=tmp_path / f"out{suffix}" if suffix else TEMPORARY)["OUTPUT"])
    np.testing.assert_allclose([feature.geometry().area() for feature in layer.getFeatures()], shapely.area(polygons))
