"""The tool `pcagwr`, from layer to outputs."""

import numpy as np
import pytest

from geovariate.tests.helpers.layers import read_columns
from geovariate.tests.helpers.processing_runs import TEMPORARY, run_tool
from geovariate.tests.helpers.rasters import read_bands
from geovariate.tests.helpers.reference_data import (
    assert_close,
    get_reference_path,
    read_reference_csv,
    read_reference_json,
)
from geovariate.tests.helpers.reports import ReportParser


def run_dublin_case(case_name, **parameters):
    case = read_reference_json("gwr/expected/pca_gwr/cases.json")[case_name]
    model = {"DEPENDENT": case["dependent"], "EXPLANATORY": case["explanatory"], "INFERENCE": "classical"}
    return run_tool("pcagwr", INPUT=get_reference_path("gwr/data/dublin.gpkg"), OUTPUT=TEMPORARY, **model, **parameters)


@pytest.fixture(scope="module")
def dublin_results(tmp_path_factory):
    directory = tmp_path_factory.mktemp("pcagwr")
    return run_dublin_case("correlation", CRITERION="cv", REPORT=directory / "report.html", RASTER=directory / "b.tif")


def test_outputs_match_reference(dublin_results):
    actual = read_columns(dublin_results["OUTPUT"], "uid")
    expected = read_reference_csv("gwr/expected/pca_gwr/correlation_by_cv.csv")
    assert dublin_results["N_COMPONENTS"] == 5
    assert dublin_results["BANDWIDTH_USED"] == 144
    assert_close(actual["b_PC2"], expected["b_PC2"], 1e-8)
    assert_close(actual["b_Unempl"], expected["original_Unempl"], 1e-8)


def test_report_calls_small_difference_a_tie(dublin_results):
    assert "PCA-GWR ties with GWR on raw fields" in ReportParser(dublin_results["REPORT"]).text


def test_raster_has_component_and_field_bands(dublin_results):
    bands, _ = read_bands(dublin_results["RASTER"])
    assert {"b_PC5", "b_Unempl", "se_Unempl"} <= set(bands)


def test_rows_dropped_for_zeros_have_null_results():
    actual = read_columns(run_dublin_case("clr_drop_zero_rows", MATRIX="logratio", ZEROS="drop")["OUTPUT"])
    expected = read_reference_csv("gwr/expected/pca_gwr/clr_drop_zero_rows_by_aicc.csv")
    assert len(actual["uid"]) == 322
    assert_close(actual["fitted"][np.isin(actual["uid"], expected["uid"])], expected["yhat"], 1e-8)
    assert np.isnan(actual["fitted"]).sum() == 30
