"""What a run loads, reports and releases."""

import weakref

import processing
from qgis.core import QgsProcessingContext

from geovariate.tests.helpers.output_files import make_points, run_pca
from geovariate.tests.helpers.processing_runs import TEMPORARY, RecordingFeedback
from geovariate.tests.helpers.reports import ReportParser


def test_each_run_loads_into_new_group(tmp_path, project):
    parameters = {"INPUT": make_points(), "FIELDS": ["a", "b"], "OUTPUT": str(tmp_path / "out.gpkg")}
    for _ in range(2):
        processing.runAndLoadResults("geovariate:pca", dict(parameters))
    layer_counts = {group.name(): len(group.findLayers()) for group in project.layerTreeRoot().findGroups()}
    assert layer_counts == {"PCA of 2 fields": 1, "PCA of 2 fields (2)": 1}


def test_report_warns_that_its_command_cannot_read_memory_layer(tmp_path):
    report = ReportParser(run_pca(OUTPUT=TEMPORARY, REPORT=tmp_path / "report.html")["REPORT"])
    assert "exist only in QGIS" in report.text
    assert "--OUTPUT=output.gpkg" in report.command


def test_finished_run_releases_its_context(tmp_path):
    context = QgsProcessingContext()
    parameters = {"INPUT": make_points(path=tmp_path / "data.gpkg"), "FIELDS": ["a", "b"], "OUTPUT": TEMPORARY}
    processing.run("geovariate:pca", parameters, context=context)
    reference = weakref.ref(context)
    del context
    assert reference() is None


def test_unknown_parameter_emits_warning():
    feedback = RecordingFeedback()
    run_pca(feedback=feedback, OUTPUT=TEMPORARY, VARAINCE=50)
    assert '"VARAINCE"' in feedback.text
