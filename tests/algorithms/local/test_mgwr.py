"""The tool `mgwr`, from layer to outputs."""

import numpy as np
import pytest
from qgis.core import QgsProcessingException

from geovariate.tests.helpers.layers import read_columns
from geovariate.tests.helpers.local_tools import REGRESSION_PARAMETERS, make_standard_layer
from geovariate.tests.helpers.processing_runs import TEMPORARY, RecordingFeedback, run_tool
from geovariate.tests.helpers.reference_data import (
    assert_close,
    get_reference_path,
    read_reference_csv,
)
from geovariate.tests.helpers.reports import ReportParser

GEORGIA_FIELDS = ["PctFB", "PctBlack", "PctRural"]
GEORGIA_EXPECTED_PATH = "gwr/expected/mgwr/georgia_points_exact.csv"


def run_georgia_case(**parameters):
    model = {"DEPENDENT": "PctBach", "EXPLANATORY": GEORGIA_FIELDS, "BANDWIDTHS": "101, 101;117 157"}
    path = get_reference_path("gwr/data/georgia_points.gpkg")
    return run_tool("mgwr", INPUT=path, INFERENCE="classical", OUTPUT=TEMPORARY, **model, **parameters)


def run_standard_case(feedback=None, **parameters):
    return run_tool("mgwr", feedback, INPUT=make_standard_layer(), **REGRESSION_PARAMETERS, **parameters)


@pytest.fixture(scope="module")
def global_field_results(tmp_path_factory):
    return run_standard_case(GLOBAL_FIELDS=["b"], REPORT=tmp_path_factory.mktemp("mgwr") / "report.html")


def test_standardised_estimates_match_mgwr():
    actual = read_columns(run_georgia_case(STANDARDISE=True)["OUTPUT"], "uid")
    expected = read_reference_csv(GEORGIA_EXPECTED_PATH)
    for column in (f"{prefix}_{term}" for prefix in ("b", "se", "t") for term in ("Intercept", *GEORGIA_FIELDS)):
        assert_close(actual[column], expected[column], 1e-6, column)


def test_outputs_in_original_units_match_rescaled_mgwr():
    data = read_reference_csv("gwr/data/georgia_points.csv")
    expected = read_reference_csv(GEORGIA_EXPECTED_PATH)
    response_sd = data["PctBach"].std()
    results = run_georgia_case()
    actual = read_columns(results["OUTPUT"], "uid")
    assert results["BANDWIDTHS_USED"] == "101,101,117,157"
    assert results["CONVERGED"] == 1
    assert results["AICC"] == pytest.approx(297.069492339 + 2 * 159 * np.log(response_sd), rel=1e-8)
    for name in GEORGIA_FIELDS:
        assert_close(actual[f"b_{name}"], expected[f"b_{name}"] * response_sd / data[name].std(), 1e-6)
    expected_fitted = data["PctBach"].mean() + response_sd * expected["yhat"]
    linear_predictor = actual["b_Intercept"] + sum(actual[f"b_{name}"] * data[name] for name in GEORGIA_FIELDS)
    assert_close(actual["fitted"], expected_fitted, 1e-6)
    assert_close(linear_predictor, expected_fitted, 1e-6)
    np.testing.assert_array_equal(actual["sig_PctFB"], np.abs(expected["t_PctFB"]) > 2.47869351415)


def test_global_field_has_constant_coefficient(global_field_results):
    assert global_field_results["BANDWIDTHS_USED"].endswith(",global")
    assert np.ptp(read_columns(global_field_results["OUTPUT"])["b_b"]) < 1e-12
    assert "held global" in ReportParser(global_field_results["REPORT"]).text


def test_output_bandwidths_reproduce_fit(global_field_results):
    results = run_standard_case(BANDWIDTHS=global_field_results["BANDWIDTHS_USED"])
    assert results["AICC"] == pytest.approx(global_field_results["AICC"], rel=1e-12)


@pytest.mark.parametrize("bandwidths", [[40, 50.0, "global"], "[40. 50. global]"])
def test_bandwidths_accept_list(bandwidths):
    assert run_standard_case(BANDWIDTHS=bandwidths)["BANDWIDTHS_USED"] == "40,50,global"


def test_sweep_limit_appears_in_outputs_log_and_report(tmp_path):
    feedback = RecordingFeedback()
    results = run_standard_case(feedback, MAX_SWEEPS=2, REPORT=tmp_path / "report.html")
    assert results["CONVERGED"] == 0
    assert "Not converged" in feedback.text
    assert "Not converged, so provisional" in ReportParser(results["REPORT"]).text


def test_report_states_monte_carlo_error(tmp_path, monkeypatch):
    monkeypatch.setattr("geovariate.core.local.multiscale.solver.MAX_DIRECT_ROWS", 0)
    results = run_standard_case(BANDWIDTH=50, INFERENCE="classical", REPORT=tmp_path / "report.html")
    assert "inference is randomised, with 256 probes" in ReportParser(results["REPORT"]).text


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"BANDWIDTHS": "40,50"}, "holds 2 bandwidths, and needs 3"),
        ({"BANDWIDTHS": "40,wide,50"}, 'holds "wide"'),
        ({"BANDWIDTHS": "40,nan,50"}, "whole number"),
        ({"BANDWIDTHS": "40,40,40", "BANDWIDTH": 40}, "Leave one of them empty"),
    ],
)
def test_invalid_parameters_are_rejected(parameters, message):
    with pytest.raises(QgsProcessingException, match=message):
        run_standard_case(**parameters)
