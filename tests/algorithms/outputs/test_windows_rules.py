"""The file system rules of Windows, simulated on Linux."""

import errno
import os
import stat
from pathlib import Path

import numpy as np
import processing
import pytest
from qgis.core import QgsProcessingException, QgsVectorLayer

from geovariate.tests.helpers.layers import open_layer, read_columns
from geovariate.tests.helpers.output_files import make_points, run_pca
from geovariate.tests.helpers.processing_runs import RecordingFeedback


@pytest.fixture
def forbid_renaming_open_files(monkeypatch):
    """A file that this process has open can be neither renamed nor replaced."""
    replace = Path.replace

    def replace_unless_open(source, target):
        open_paths = {os.path.realpath(descriptor) for descriptor in Path("/proc/self/fd").iterdir()}
        if not open_paths.isdisjoint({str(source), str(target)}):
            raise PermissionError(errno.EACCES, "The file is being used by another process", str(source))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_unless_open)


@pytest.mark.usefixtures("forbid_renaming_open_files")
@pytest.mark.parametrize("name", ["out.gpkg", "out.sqlite", "store.gpkg|layername=scores"])
def test_rerun_updates_loaded_container(name, tmp_path, project):
    parameters = {"INPUT": make_points(), "OUTPUT": str(tmp_path / name), "LOADINGS": str(tmp_path / "loadings.gpkg")}
    for fields in (["a", "b"], ["a", "b", "c"]):
        processing.runAndLoadResults("geovariate:pca", parameters | {"FIELDS": fields, "COMPONENTS": len(fields)})

    expected = read_columns(parameters["OUTPUT"])
    layers = project.mapLayers().values()
    assert "PC3" in expected
    assert len(layers) == 4
    for layer in layers:
        if layer.isSpatial():
            np.testing.assert_equal(read_columns(layer), expected)
        else:
            assert read_columns(layer)["field"].tolist() == ["a", "b", "c"]


@pytest.mark.usefixtures("forbid_renaming_open_files")
def test_rerun_updates_geopackage_that_is_open_outside_project(tmp_path):
    path = run_pca(OUTPUT=tmp_path / "out.gpkg", COMPONENTS=1)["OUTPUT"]
    with open(path, "rb"):
        run_pca(OUTPUT=path, COMPONENTS=2)
    assert "PC2" in open_layer(path).fields().names()


@pytest.mark.usefixtures("forbid_renaming_open_files")
def test_loaded_shapefile_is_refused_before_computing(tmp_path, project):
    path = run_pca(OUTPUT=tmp_path / "out.shp")["OUTPUT"]
    project.addMapLayer(QgsVectorLayer(path, "My scores"))
    feedback = RecordingFeedback()
    with pytest.raises(QgsProcessingException, match='Remove the layer "My scores" from the project'):
        run_pca(feedback=feedback, OUTPUT=path)
    assert feedback.progress() == 0


@pytest.mark.usefixtures("forbid_renaming_open_files")
def test_file_open_in_another_program_is_refused(tmp_path):
    path = tmp_path / "out.csv"
    with path.open("w"), pytest.raises(QgsProcessingException, match="Close the program that has it open"):
        run_pca(OUTPUT=path)


@pytest.mark.usefixtures("forbid_renaming_open_files")
@pytest.mark.parametrize("suffix", [".gpkg", ".sqlite", ".shp", ".csv", ".xlsx", ".geojson", ".fgb"])
def test_staged_files_are_closed_before_commit(suffix, tmp_path):
    for component_count in (1, 2):
        uri = run_pca(OUTPUT=tmp_path / f"out{suffix}", COMPONENTS=component_count)["OUTPUT"]
    assert "PC2" in read_columns(uri)


def test_staging_directory_inherits_access_rights(tmp_path):
    """Python turns the mode 0o700 of a new directory into an owner-only ACL, which its files keep when renamed."""
    (tmp_path / "reference").mkdir()
    modes = set()
    feedback = RecordingFeedback()
    feedback.progressChanged.connect(
        lambda _: modes.update(stat.S_IMODE(path.stat().st_mode) for path in tmp_path.glob(".geovariate-*"))
    )
    run_pca(feedback=feedback, OUTPUT=tmp_path / "out.gpkg")
    assert modes == {stat.S_IMODE((tmp_path / "reference").stat().st_mode)}


def test_directory_denied_by_acl_is_refused_before_computing(tmp_path, monkeypatch):
    """`os.access` still reports such a directory as writable."""
    make_directory = os.mkdir

    def deny_access(path, *arguments, **options):
        if Path(path).parent == tmp_path:
            raise PermissionError(errno.EACCES, "Access is denied", str(path))
        make_directory(path, *arguments, **options)

    monkeypatch.setattr(os, "mkdir", deny_access)
    feedback = RecordingFeedback()
    with pytest.raises(QgsProcessingException, match=r"cannot be written to the directory .+ Access is denied"):
        run_pca(feedback=feedback, OUTPUT=tmp_path / "out.gpkg")
    assert feedback.progress() == 0
