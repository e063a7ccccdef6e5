"""An output that would destroy an input, other data or unsaved edits is refused."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from qgis.core import QgsProcessingException, QgsVectorLayer, QgsVectorLayerJoinInfo

from geovariate.tests.helpers.layers import make_layer, open_layer, read_columns
from geovariate.tests.helpers.output_files import (
    COLUMNS,
    POINTS,
    execute_sql,
    list_file_names,
    list_layer_names,
    make_interrupting_feedback,
    make_points,
    read_files,
    run_pca,
)
from geovariate.tests.helpers.processing_runs import TEMPORARY, RecordingFeedback


@pytest.fixture
def input_path(tmp_path):
    return make_points(path=tmp_path / "data.gpkg")


@pytest.fixture
def result_path(tmp_path):
    return run_pca(OUTPUT=tmp_path / "out.gpkg", COMPONENTS=2)["OUTPUT"]


@pytest.mark.parametrize("directory_name", ["plain", "O'Brien", "back\\slash"])
def test_refusal_for_other_layers_gives_uri_that_adds_a_layer(directory_name, input_path, tmp_path):
    (tmp_path / directory_name).mkdir()
    path = shutil.copy(input_path, tmp_path / directory_name / "store.gpkg")
    with pytest.raises(QgsProcessingException, match='delete its other layers, "data"') as raised:
        run_pca(OUTPUT=path)
    run_pca(OUTPUT=str(raised.value).partition("use: ")[2].strip())
    assert list_layer_names(path) == ["data", "results"]


def test_layers_can_be_added_to_input_file(input_path):
    run_pca(
        input_path,
        OUTPUT=f"ogr:dbname='{input_path}' table=\"scores\" (geom)",
        LOADINGS=f"{input_path}|layername=loadings",
    )
    assert list_layer_names(input_path) == ["data", "loadings", "scores"]


def test_input_layer_is_protected_regardless_of_case(input_path):
    with pytest.raises(QgsProcessingException, match="would overwrite an input"):
        run_pca(input_path, OUTPUT=f"ogr:dbname='{input_path}' table=\"DATA\" (geom)")


@pytest.mark.parametrize("layer_option", ["", "|layername=loadings"])
def test_outputs_with_same_destination_are_refused(layer_option, tmp_path):
    path = tmp_path / "both.gpkg"
    with pytest.raises(QgsProcessingException, match="Give each its own name"):
        run_pca(OUTPUT=path, LOADINGS=f"{path}{layer_option}")


@pytest.mark.parametrize("name", ["in.dbf", "table.gpkg"])
def test_attribute_table_and_joined_layer_are_inputs(name, tmp_path, project):
    layer = open_layer(make_points(path=tmp_path / "in.shp"))
    table = open_layer(make_layer({"uid": COLUMNS["uid"], "more": COLUMNS["c"]}, path=tmp_path / "table.gpkg"))
    project.addMapLayers([layer, table])
    join = QgsVectorLayerJoinInfo()
    join.setJoinLayer(table)
    join.setJoinFieldName("uid")
    join.setTargetFieldName("uid")
    layer.addJoin(join)
    with pytest.raises(QgsProcessingException, match="would overwrite an input"):
        run_pca(layer, OUTPUT=TEMPORARY, LOADINGS=tmp_path / name)


@pytest.mark.parametrize("source", ["?query=select * from places", "?layer=ogr:{path}:t&query=select * from t"])
def test_files_behind_virtual_layer_are_inputs(source, input_path, project):
    project.addMapLayer(QgsVectorLayer(input_path, "places"))
    layer = project.addMapLayer(QgsVectorLayer(source.format(path=input_path), "view", "virtual"))
    with pytest.raises(QgsProcessingException, match="would overwrite an input"):
        run_pca(layer, OUTPUT=input_path)


def test_report_cannot_overwrite_delimited_text_input(tmp_path):
    path = make_layer(COLUMNS, path=tmp_path / "in.csv")
    with pytest.raises(QgsProcessingException, match="would overwrite an input"):
        run_pca(f"delimitedtext://file://{path}?geomType=none", OUTPUT=TEMPORARY, REPORT=path)


def test_missing_directory_is_refused(tmp_path):
    with pytest.raises(QgsProcessingException, match="does not exist"):
        run_pca(OUTPUT=tmp_path / "absent" / "out.gpkg")


def test_dbf_of_unrelated_shapefile_is_refused(tmp_path):
    make_points(path=tmp_path / "towns.shp")
    expected = read_files(tmp_path)
    with pytest.raises(QgsProcessingException, match=r"part of the Shapefile towns\.shp"):
        run_pca(OUTPUT=TEMPORARY, LOADINGS=tmp_path / "towns.dbf")
    assert read_files(tmp_path) == expected


def test_plain_table_in_spatialite_file_is_protected(tmp_path):
    path = tmp_path / "store.sqlite"
    run_pca(OUTPUT=f"{path}|layername=store", LOADINGS=f"{path}|layername=loadings")
    with pytest.raises(QgsProcessingException, match='delete its other layers, "loadings"'):
        run_pca(OUTPUT=path)


def test_table_missing_from_gpkg_contents_is_protected(result_path):
    execute_sql(result_path, "CREATE TABLE notes AS SELECT 'mine' AS note")
    with pytest.raises(QgsProcessingException, match='delete its other layers, "notes"'):
        run_pca(OUTPUT=result_path)


@pytest.mark.parametrize("lock_type", ["IMMEDIATE", "EXCLUSIVE"])
@pytest.mark.parametrize("layer_option", ["", "|layername=scores"])
def test_locked_geopackage_is_refused_before_computing(lock_type, layer_option, result_path, monkeypatch):
    monkeypatch.setattr("geovariate.algorithms.outputs.containers.INSPECTION_TIMEOUT_SECONDS", 0.05)
    feedback = RecordingFeedback()
    with closing(sqlite3.connect(result_path, isolation_level=None)) as connection:
        connection.execute(f"BEGIN {lock_type}")
        with pytest.raises(QgsProcessingException, match="could not be checked: database is locked"):
            run_pca(feedback=feedback, OUTPUT=result_path + layer_option)
    assert feedback.progress() == 0


@pytest.mark.parametrize("suffix", [".gpkg", ".sqlite", ".xlsx"])
def test_unreadable_file_is_refused(suffix, tmp_path):
    path = tmp_path / f"out{suffix}"
    path.write_text("encrypted or damaged " * 100)
    with pytest.raises(QgsProcessingException, match="could not be checked"):
        run_pca(OUTPUT=path)


@pytest.mark.parametrize("layer_option", ["", "|layername=scores"])
def test_empty_file_is_replaced(layer_option, tmp_path):
    (tmp_path / "out.gpkg").touch()
    assert open_layer(run_pca(OUTPUT=f"{tmp_path}/out.gpkg{layer_option}")["OUTPUT"]).featureCount() == len(POINTS)


def test_table_added_during_run_is_protected(result_path, tmp_path):
    feedback = make_interrupting_feedback(lambda: execute_sql(result_path, "CREATE TABLE notes AS SELECT 1"))
    with pytest.raises(QgsProcessingException, match='delete its other layers, "notes"'):
        run_pca(feedback=feedback, OUTPUT=result_path, REPORT=tmp_path / "report.html")
    assert execute_sql(result_path, "SELECT * FROM notes") == [(1,)]
    assert list_file_names(tmp_path) == ["out.gpkg"]


@pytest.mark.parametrize("name", ["out.gpkg", "out.shp", "store.gpkg|layername=scores"])
def test_layer_in_edit_mode_is_refused_before_computing(name, tmp_path, project):
    uri = run_pca(OUTPUT=tmp_path / name)["OUTPUT"]
    layer = project.addMapLayer(QgsVectorLayer(uri, "My scores"))
    layer.startEditing()
    layer.deleteFeature(1)
    feedback = RecordingFeedback()
    with pytest.raises(QgsProcessingException, match='"My scores", which is in edit mode'):
        run_pca(feedback=feedback, OUTPUT=uri)
    assert feedback.progress() == 0
    assert layer.commitChanges()
    assert open_layer(uri).featureCount() == len(POINTS) - 1


def test_edit_mode_started_during_run_is_refused(result_path, project):
    layer = project.addMapLayer(QgsVectorLayer(result_path, "My scores"))
    with pytest.raises(QgsProcessingException, match="in edit mode"):
        run_pca(feedback=make_interrupting_feedback(layer.startEditing), OUTPUT=result_path, COMPONENTS=1)
    assert "PC2" in read_columns(result_path)


def test_edits_to_another_layer_of_file_survive(input_path, project):
    layer = project.addMapLayer(QgsVectorLayer(input_path, "data"))
    layer.startEditing()
    layer.deleteFeature(1)
    run_pca(OUTPUT=f"{input_path}|layername=scores")
    assert layer.commitChanges()
    assert open_layer(f"{input_path}|layername=data").featureCount() == len(POINTS) - 1
    assert open_layer(f"{input_path}|layername=scores").featureCount() == len(POINTS)
