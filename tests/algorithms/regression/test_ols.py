"""The tools `ols` and `applymodel`."""

import numpy as np
import pytest
from qgis.core import QgsProcessingException

from geovariate.tests.helpers.layers import make_layer, read_columns
from geovariate.tests.helpers.messy_inputs import generate_stacked_years
from geovariate.tests.helpers.processing_runs import TEMPORARY, run_tool
from geovariate.tests.helpers.reference_data import ROOT, SAMPLE_DIRECTORY
from geovariate.tests.helpers.reports import ReportParser

COLUMBUS = {"INPUT": SAMPLE_DIRECTORY / "columbus.gpkg", "DEPENDENT": "CRIME", "EXPLANATORY": ["INC", "HOVAL"]}


def test_columbus_equals_the_published_regression():
    """Anselin (1988), as R's lm and lmtest's bptest reproduce it."""
    results = run_tool("ols", **COLUMBUS, OUTPUT=TEMPORARY, COEFFICIENTS=TEMPORARY)
    table = read_columns(results["COEFFICIENTS"])
    np.testing.assert_allclose(table["estimate"], [68.6190, -1.5973, -0.2739], atol=1e-4)
    np.testing.assert_allclose(table["classic_se"], [4.7355, 0.3341, 0.1032], atol=1e-4)
    assert results["R2"] == pytest.approx(0.5524, abs=1e-4)
    assert results["AIC"] == pytest.approx(382.754, abs=1e-3)
    assert results["BREUSCH_PAGAN_P"] == pytest.approx(0.0271, abs=1e-4)


def test_stacked_years_of_noise_give_no_finding(tmp_path):
    geometries, columns = generate_stacked_years(np.random.default_rng(0))
    layer = make_layer(columns, geometries)
    results = run_tool("ols", INPUT=layer, DEPENDENT="y", EXPLANATORY="x", OUTPUT=TEMPORARY, REPORT=tmp_path / "r.html")
    assert results["RESIDUAL_MORAN_P"] > 0.05
    assert "No single field is clearly associated" in ReportParser(results["REPORT"]).text


def test_selected_fields_feed_another_tool():
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 100))
    # Orthogonal to the response and the true predictors, so that it cannot lower the AICc.
    y = a - b + noise
    basis = np.linalg.qr(np.column_stack([np.ones(100), a, b, y]))[0]
    unrelated = rng.normal(size=100)
    layer = make_layer({"y": y, "a": a, "b": b, "c": unrelated - basis @ (basis.T @ unrelated)})
    selected = run_tool("ols", INPUT=layer, DEPENDENT="y", EXPLANATORY="a;c;b", SELECTION="stepwise", OUTPUT=TEMPORARY)
    assert selected["SELECTED"] == "a;b"
    loadings = run_tool("pca", INPUT=layer, FIELDS=selected["SELECTED"], OUTPUT=TEMPORARY, LOADINGS=TEMPORARY)[
        "LOADINGS"
    ]
    assert read_columns(loadings)["field"].tolist() == ["a", "b"]


def test_stepwise_may_select_nothing(tmp_path):
    layer = make_layer({"y": [1.0, 2, 2, 1] * 5, "a": [1.0, 1, 2, 2] * 5})
    outputs = {"OUTPUT": TEMPORARY, "PREDICTIONS": TEMPORARY, "REPORT": tmp_path / "r.html"}
    results = run_tool(
        "ols", INPUT=layer, DEPENDENT="y", EXPLANATORY="a", SELECTION="stepwise", PREDICT_AT=layer, **outputs
    )
    assert results["SELECTED"] == ""
    np.testing.assert_allclose(read_columns(results["PREDICTIONS"])["predicted"], 1.5)
    assert "No field improves on the mean" in ReportParser(results["REPORT"]).text


def test_saved_model_gives_identical_predictions(tmp_path):
    targets = {"PREDICT_AT": COLUMBUS["INPUT"], "PREDICTIONS": TEMPORARY}
    fitted = run_tool("ols", **COLUMBUS, **targets, OUTPUT=TEMPORARY, MODEL_FILE=tmp_path / "model.gvmodel")
    applied = run_tool("applymodel", MODEL_FILE=fitted["MODEL_FILE"], **targets)
    np.testing.assert_equal(read_columns(applied["PREDICTIONS"]), read_columns(fitted["PREDICTIONS"]))
    assert applied["TEST_RMSE"] == fitted["TEST_RMSE"]


def test_version_1_file_opens():
    """The file holds the published Columbus regression."""
    model_path = ROOT / "tests" / "data" / "models" / "linear_v1.gvmodel"
    targets = make_layer({"INC": [10.0], "HOVAL": [30.0]})
    results = run_tool("applymodel", MODEL_FILE=model_path, PREDICT_AT=targets, PREDICTIONS=TEMPORARY)
    assert read_columns(results["PREDICTIONS"])["predicted"] == pytest.approx([68.6190 - 15.973 - 8.217], abs=2e-3)


def test_saved_model_needs_somewhere_to_predict():
    with pytest.raises(QgsProcessingException, match="nowhere to predict"):
        run_tool("applymodel", MODEL_FILE=ROOT / "tests" / "data" / "models" / "linear_v1.gvmodel")
