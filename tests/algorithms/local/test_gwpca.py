"""The tool `gwpca`, from layer to outputs."""

import numpy as np
import pytest

from geovariate.tests.helpers.layers import read_columns
from geovariate.tests.helpers.processing_runs import TEMPORARY, run_tool
from geovariate.tests.helpers.reference_data import (
    assert_close,
    get_reference_path,
    read_reference_csv,
    read_reference_json,
)


@pytest.fixture(scope="module")
def dublin_results():
    fields = read_reference_json("gwr/expected/gwpca/cases.json")["dublin_bisquare_adaptive"]["variables"]
    path = get_reference_path("gwr/data/dublin.gpkg")
    outputs = {"OUTPUT": TEMPORARY, "PREDICTIONS": TEMPORARY}
    return run_tool("gwpca", INPUT=path, FIELDS=fields, COMPONENTS=3, BANDWIDTH=131, PREDICT_AT=path, **outputs)


def test_output_layer_matches_gwmodel(dublin_results):
    actual = read_columns(dublin_results["OUTPUT"], "uid")
    expected = read_reference_csv("gwr/expected/gwpca/dublin_bisquare_adaptive.csv")
    assert_close(actual["share_PC2"], expected["percent_PC2"], 1e-8)
    assert_close(actual["var_PC3"], expected["eigenvalue_PC3"], 1e-8)
    assert_close(np.abs(actual["PC2_SC1"]), np.abs(expected["loading_PC2_SC1"]), 1e-8)
    assert list(actual["lead_PC1"]) == list(expected["leading_variable_PC1"])


def test_predicted_scores_at_input_features_equal_fitted_scores(dublin_results):
    actual = read_columns(dublin_results["PREDICTIONS"], "uid")
    expected = read_columns(dublin_results["OUTPUT"], "uid")
    assert_close(actual["PC1"], expected["PC1"], 1e-8)
