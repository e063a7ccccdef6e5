"""Codes, totals, panels and headers in CSV files, whose fields are all text."""

import re

import numpy as np
import pytest
from qgis.core import QgsProcessingException

from geovariate.tests.helpers.layers import read_columns, write_csv
from geovariate.tests.helpers.processing_runs import TEMPORARY, RecordingFeedback, run_tool

RNG = np.random.default_rng(0)
A = RNG.normal(50, 10, 60).round(1)
LON, LAT = RNG.uniform(4, 5, (2, 60)).round(5)
COLUMNS = {"lon": LON, "lat": LAT, "a": A, "v": (2 * A + RNG.normal(size=60)).round(2)}


def run_ols(directory, columns, feedback=None, **parameters):
    path = write_csv(directory / "input.csv", columns)
    defaults = {"DEPENDENT": "v", "EXPLANATORY": "a", "OUTPUT": TEMPORARY, "COEFFICIENTS": TEMPORARY}
    return run_tool("ols", feedback, INPUT=path, **defaults | parameters)


def find_excluded_rows(results):
    return np.flatnonzero(np.isnan(read_columns(results["OUTPUT"])["fitted"])).tolist()


@pytest.mark.parametrize(("code", "missing_values"), [(-9999, ""), (-99, ""), (1234, "1234")])
def test_code_in_coordinates_excludes_the_row(tmp_path, code, missing_values):
    columns = COLUMNS | {"lon": np.r_[code, LON[1:]], "lat": np.r_[code, LAT[1:]]}
    assert find_excluded_rows(run_ols(tmp_path, columns, MISSING_VALUES=missing_values)) == [0]


@pytest.mark.parametrize("codes", [[-9998] * 9, [8888, 9998, 9999, 9999]])
def test_repeated_unknown_codes_are_named(tmp_path, codes):
    feedback = RecordingFeedback()
    run_ols(tmp_path, COLUMNS | {"a": np.r_[codes, A[len(codes) :]]}, feedback)
    assert f'"a" is {codes[0]} in feature 1' in feedback.text


@pytest.mark.parametrize("codes", [[-9998, -9999, -9999], [997, 998, 999, 999]])
def test_series_of_codes_is_missing(tmp_path, codes):
    results = run_ols(tmp_path, COLUMNS | {"a": np.r_[codes, A[len(codes) :]]})
    assert find_excluded_rows(results) == list(range(len(codes)))


def test_total_row_is_refused_beside_incomplete_rows(tmp_path):
    columns = {"a": ["", *A[1:], A[1:].sum()], "v": [*LON[:-1], "", LON[:-1].sum()]}
    with pytest.raises(QgsProcessingException, match="feature 61, is the total"):
        run_ols(tmp_path, columns)


def test_prediction_layer_may_hold_a_sum(tmp_path):
    targets = write_csv(tmp_path / "targets.csv", {"a": [30, 31, 32, 33, 126]})
    results = run_ols(tmp_path, {"a": A, "v": 2 * A}, PREDICT_AT=targets, PREDICTIONS=TEMPORARY)
    assert read_columns(results["PREDICTIONS"])["predicted"] == pytest.approx([60, 62, 64, 66, 252])


def test_suggested_panel_filter_can_be_applied(tmp_path):
    columns = {"lon": np.tile(LON[:30], 2), "lat": np.tile(LAT[:30], 2), "a": A, "year": [2020] * 30 + [2021] * 30}
    path = write_csv(tmp_path / "panel.csv", columns)
    with pytest.raises(QgsProcessingException) as error:
        run_tool("moran", INPUT=path, FIELD="a", OUTPUT=TEMPORARY)
    expression = re.search(r"such as (.*) \(Layer", str(error.value))[1]
    results = run_tool("moran", INPUT=f"{path}|subset={expression}", FIELD="a", OUTPUT=TEMPORARY)
    assert results["OUTPUT"].featureCount() == 30


def test_disabling_codes_keeps_the_category_none(tmp_path):
    columns = COLUMNS | {"garage": ["None", "Attached"] * 30}
    assert find_excluded_rows(run_ols(tmp_path, columns, EXPLANATORY="garage", MISSING_VALUES="none")) == []


@pytest.mark.parametrize(("levels", "expected_rows"), [(["1", "2"], [0, 1]), (["EU", "AF"], [1])])
def test_na_is_missing_only_among_numeric_codes(tmp_path, levels, expected_rows):
    columns = COLUMNS | {"zone": ["NA", "#N/A", *levels * 29]}
    assert find_excluded_rows(run_ols(tmp_path, columns, CATEGORICAL_FIELDS="zone")) == expected_rows


def test_boolean_text_is_numeric(tmp_path):
    results = run_ols(tmp_path, {"a": [3, 5] * 10, "v": ["FALSE", "true"] * 10})
    assert read_columns(results["COEFFICIENTS"])["estimate"] == pytest.approx([-1.5, 0.5])


def test_zero_padded_months_are_dates(tmp_path):
    months = np.arange(60)
    results = run_ols(tmp_path, {"a": [f"{m % 12 + 1:02}.{2010 + m // 12}" for m in months], "v": months})
    assert read_columns(results["COEFFICIENTS"])["estimate"][1] == pytest.approx(12, abs=0.01)


def test_prediction_layer_with_one_year_in_its_header(tmp_path):
    targets = write_csv(tmp_path / "targets.csv", {"a": [40, 50], "2001": [1, 2]})
    results = run_ols(tmp_path, {"a": A, "v": 2 * A}, PREDICT_AT=targets, PREDICTIONS=TEMPORARY)
    assert read_columns(results["PREDICTIONS"])["predicted"] == pytest.approx([80, 100])
