"""The tool `pca` on tables without geometry."""

import numpy as np

from geovariate.tests.helpers.layers import make_layer, read_columns, save_layer
from geovariate.tests.helpers.processing_runs import TEMPORARY, run_tool
from geovariate.tests.helpers.reference_data import (
    get_reference_path,
    read_reference_csv,
    read_reference_json,
)
from geovariate.tests.helpers.reports import ReportParser


def test_scores_and_loadings_of_csv_match_reference(tmp_path):
    expected = read_reference_json("pca/student_expected.json")["correlation"]
    table = read_reference_csv("pca/student.csv")
    fields = ["x1", "x2", "x3", "x4", "x5"]
    targets = save_layer(make_layer({name: table[name][:3] for name in reversed(fields)}), tmp_path / "targets.csv")
    outputs = dict.fromkeys(("OUTPUT", "LOADINGS", "PREDICTIONS"), TEMPORARY)
    results = run_tool("pca", INPUT=get_reference_path("pca/student.csv"), FIELDS=fields, PREDICT_AT=targets, **outputs)
    scores, loadings, target_scores = (read_columns(results[name]) for name in outputs)
    assert results["N_COMPONENTS"] == 2
    assert list(loadings["field"]) == fields
    for actual, key in (
        (scores["PC2"], "scores"),
        (loadings["PC2"], "rotation"),
        (loadings["r_PC2"], "variable_component_correlation"),
        (target_scores["PC2"], "scores"),
    ):
        np.testing.assert_allclose(actual, np.array(expected[key])[: len(actual), 1], atol=1e-9)


def test_lower_triangle_of_a_matrix_gives_the_loadings_of_its_data():
    expected = read_reference_json("pca/student_expected.json")["correlation"]["rotation"]
    table = read_reference_csv("pca/student.csv")
    fields = ["x1", "x2", "x3", "x4", "x5"]
    covariance = np.cov([table[name] for name in fields])
    covariance[np.triu_indices(5, 1)] = np.nan
    layer = make_layer(dict(zip(fields, covariance.T, strict=True)))
    results = run_tool("pca", INPUT=layer, FIELDS=fields[::-1], INPUT_FORM="matrix", OUTPUT=TEMPORARY, REPORT=TEMPORARY)
    np.testing.assert_allclose(read_columns(results["OUTPUT"])["PC2"], np.array(expected)[:, 1], atol=1e-9)


def test_outlier_is_marked_and_named_by_its_label(tmp_path):
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(100, 2)), 2, axis=1) + 0.1 * rng.normal(size=(100, 4))
    X[7] = [1, -1, 0, 0]
    layer = make_layer(dict(zip("abcd", X.T, strict=True)) | {"name": [f"site {row}" for row in range(100)]})
    options = {"OUTLIERS": True, "ROTATION": "varimax", "LABEL_FIELD": "name", "REPORT": tmp_path / "report.html"}
    results = run_tool("pca", INPUT=layer, FIELDS=list("abcd"), OUTPUT=TEMPORARY, **options)
    assert np.flatnonzero(read_columns(results["OUTPUT"])["outlier_p"] < 0.05).tolist() == [7]
    assert "8: site 7" in ReportParser(results["REPORT"]).text
