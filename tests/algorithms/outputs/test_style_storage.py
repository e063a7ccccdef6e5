"""Results open styled, and a rerun never loses a style of the user's."""

from pathlib import Path

import pytest
from qgis.core import QgsFeatureRenderer, QgsProcessingException, QgsVectorLayer

from geovariate.tests.helpers.layers import make_layer, open_layer
from geovariate.tests.helpers.output_files import (
    COLUMNS,
    POINTS,
    execute_sql,
    limit_file_size,
    list_file_names,
    make_interrupting_feedback,
    make_points,
    read_files,
    run_pca,
)
from geovariate.tests.helpers.processing_runs import RecordingFeedback, run_tool


def open_with_single_symbol(uri):
    layer = open_layer(uri)
    layer.setRenderer(QgsFeatureRenderer.defaultRenderer(layer.geometryType()))
    return layer


def save_user_style(uri, name, *, is_default=False):
    layer = open_with_single_symbol(uri)
    save = getattr(layer, "saveStyleToDatabaseV2", None) or layer.saveStyleToDatabase
    save(name, "", is_default, "")


def list_style_names(uri):
    related_count, _, names, *_ = open_layer(uri).listStylesInDatabase()
    return sorted(names[:related_count])


def read_user_styles(path):
    return execute_sql(path, "SELECT styleName, styleQML FROM layer_styles WHERE description = ''")


@pytest.mark.parametrize("name", ["out.gpkg", "out.shp", "out.sqlite", "store.gpkg|layername=scores"])
def test_rerun_replaces_generated_style(name, tmp_path):
    rules = []
    for fields in (["a", "b"], ["a", "b", "c"]):
        uri = run_tool("pca", INPUT=make_points(), FIELDS=fields, OUTPUT=tmp_path / name)["OUTPUT"]
        layer = open_layer(uri)
        rules.append([rule.filterExpression() for rule in layer.renderer().rootRule().children()])
    assert rules[0] != rules[1]


def test_style_saved_as_default_survives_rerun(tmp_path):
    path = run_pca(OUTPUT=tmp_path / "out.shp")["OUTPUT"]
    layer = open_with_single_symbol(path)
    layer.saveNamedStyle(layer.styleURI())
    feedback = RecordingFeedback()
    run_pca(feedback=feedback, OUTPUT=path)
    assert open_layer(path).renderer().type() == "singleSymbol"
    assert "out.qml may be your own" in feedback.text


def test_style_file_edited_as_text_survives_rerun(tmp_path):
    path = run_pca(OUTPUT=tmp_path / "out.shp")["OUTPUT"]
    style_path = tmp_path / "out.qml"
    expected = style_path.read_text().replace('alpha="1"', 'alpha="0.5"')
    style_path.write_text(expected)
    run_pca(OUTPUT=path)
    assert 'alpha="0.5"' in expected
    assert style_path.read_text() == expected


def test_unsigned_style_file_with_marker_property_is_kept_and_opens(tmp_path):
    """Version 0.1.0 wrote this property, which QGIS also copies into the user's edits of the style."""
    path = run_pca(OUTPUT=tmp_path / "out.shp")["OUTPUT"]
    layer = open_layer(path)
    layer.setCustomProperty("styled_by", "GeoVariate")
    layer.saveNamedStyle(layer.styleURI())
    expected = (tmp_path / "out.qml").read_bytes()
    run_pca(OUTPUT=path)
    assert (tmp_path / "out.qml").read_bytes() == expected
    assert open_layer(path).renderer().type() == "RuleRenderer"


def test_style_file_saved_during_run_survives(tmp_path):
    feedback = RecordingFeedback()
    style_path = tmp_path / "out.qml"
    feedback.progressChanged.connect(lambda percent: percent == 100 and style_path.write_text("mine"))
    run_pca(feedback=feedback, OUTPUT=tmp_path / "out.shp")
    assert style_path.read_text() == "mine"
    assert "was not saved" in feedback.text


@pytest.mark.parametrize("suffix", [".geojson", ".csv", ".fgb", ".sqlite", ".xlsx"])
def test_unrelated_shapefile_is_not_restyled(suffix, tmp_path):
    make_points(path=tmp_path / "towns.shp")
    expected = read_files(tmp_path)
    run_pca(OUTPUT=tmp_path / f"towns{suffix}")
    (tmp_path / f"towns{suffix}").unlink()
    assert read_files(tmp_path) == expected


def test_style_file_of_another_result_is_kept(tmp_path):
    run_pca(OUTPUT=tmp_path / "towns.shp")
    expected = (tmp_path / "towns.qml").read_bytes()
    feedback = RecordingFeedback()
    run_pca(feedback=feedback, OUTPUT=tmp_path / "towns.geojson")
    assert (tmp_path / "towns.qml").read_bytes() == expected
    assert "would also apply to towns.sh" in feedback.text


def test_report_and_project_with_same_stem_do_not_prevent_style(tmp_path):
    (tmp_path / "out.html").write_text("<!DOCTYPE html><html></html>")
    (tmp_path / "out.qgs").write_text("<qgis></qgis>")
    assert open_layer(run_pca(OUTPUT=tmp_path / "out.shp")["OUTPUT"]).renderer().type() == "RuleRenderer"


def test_full_disk_leaves_no_truncated_style_file(tmp_path):
    layer = make_layer({"a": COLUMNS["a"][:5], "b": COLUMNS["b"][:5]}, POINTS[:5])
    with limit_file_size(8_000), pytest.raises(QgsProcessingException, match="could not be read or written"):
        run_pca(layer, OUTPUT=tmp_path / "out.geojson")
    assert list_file_names(tmp_path) == []


@pytest.mark.parametrize("layer_option", ["", "|layername=scores"])
@pytest.mark.parametrize("is_default", [False, True])
def test_named_style_in_geopackage_survives_rerun(layer_option, is_default, tmp_path):
    path = tmp_path / "out.gpkg"
    uri = run_pca(OUTPUT=f"{path}{layer_option}", COMPONENTS=1)["OUTPUT"]
    generated_names = list_style_names(uri)
    save_user_style(uri, "Mine", is_default=is_default)
    expected = read_user_styles(path)
    run_pca(OUTPUT=uri, COMPONENTS=1)
    assert read_user_styles(path) == expected
    assert list_style_names(uri) == sorted([*generated_names, "Mine"])
    assert open_layer(uri).renderer().type() == ("singleSymbol" if is_default else "RuleRenderer")


def test_style_saved_in_geopackage_during_run_survives(tmp_path):
    path = run_pca(OUTPUT=tmp_path / "out.gpkg")["OUTPUT"]
    run_pca(feedback=make_interrupting_feedback(lambda: save_user_style(path, "Mine")), OUTPUT=path)
    assert "Mine" in list_style_names(path)


def test_unsigned_generated_style_is_kept_but_not_default(tmp_path):
    """Version 0.1.0 stored styles without a hash, so an edited one cannot be recognised."""
    path = run_pca(OUTPUT=tmp_path / "out.gpkg", COMPONENTS=1)["OUTPUT"]
    execute_sql(path, "UPDATE layer_styles SET styleQML = substr(styleQML, 1, instr(styleQML, '<!-- GeoVariate') - 1)")
    [(name,)] = execute_sql(path, "SELECT styleName FROM layer_styles WHERE useAsDefault")
    run_pca(OUTPUT=path, COMPONENTS=1)
    assert name in list_style_names(path)
    assert execute_sql(path, "SELECT styleName FROM layer_styles WHERE useAsDefault") == [(f"{name} (new)",)]


@pytest.mark.parametrize("has_qgis_style_table", [False, True])
def test_long_style_names_are_not_truncated(has_qgis_style_table, tmp_path):
    """QGIS declares the column with a width of 30."""
    field = "median household income in thousands"
    path = tmp_path / "store.gpkg"
    if has_qgis_style_table:
        save_user_style(make_points(path=path), "Mine")
    layer = make_points({field: COLUMNS["a"]})
    results = run_tool(
        "gwr", INPUT=layer, DEPENDENT="y", EXPLANATORY=[field], BANDWIDTH=40, OUTPUT=f"{path}|layername=fit"
    )
    assert f"{field} coefficient" in list_style_names(results["OUTPUT"])


def test_styles_are_stored_without_deprecated_method(tmp_path, monkeypatch):
    def raise_attribute_error(_):
        raise AttributeError("saveStyleToDatabase")

    monkeypatch.setattr(QgsVectorLayer, "saveStyleToDatabase", property(raise_attribute_error))
    path = Path(run_pca(OUTPUT=tmp_path / "out.gpkg")["OUTPUT"])
    assert open_layer(path).renderer().type() == "RuleRenderer"
