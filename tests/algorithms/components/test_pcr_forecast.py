"""The tool `pcrforecast`."""

import numpy as np
import pytest

from geovariate.core.components.time_labels import extract_time_keys
from geovariate.tests.helpers.climate_data import (
    DATE_FORMATS,
    YEAR_FIELDS,
    get_climate_path,
    get_error_message,
    make_monthly_labels,
    make_shuffled_indices,
    make_station_data,
)
from geovariate.tests.helpers.layers import make_layer, read_columns
from geovariate.tests.helpers.processing_runs import TEMPORARY, RecordingFeedback, run_tool
from geovariate.tests.helpers.rasters import make_raster, read_bands
from geovariate.tests.helpers.reference_data import SAMPLE_DIRECTORY, read_reference_csv
from geovariate.tests.helpers.reports import ReportParser

REFERENCE_OPTIONS = {"COMPONENTS": 4, "LATITUDE_WEIGHTS": "none", "DISTANCES": "degrees", "DETREND": False, "BUFFER": 0}
SAMPLE_STATIONS = SAMPLE_DIRECTORY / "stations.gpkg"
SAMPLE_PARAMETERS = {
    "PREDICTOR_RASTER": SAMPLE_DIRECTORY / "ocean.tif",
    "RESPONSE": SAMPLE_STATIONS,
    "METHOD": "plain",
    "OUTPUT": TEMPORARY,
}


@pytest.fixture(scope="module")
def height_run(tmp_path_factory):
    """Forecast geopotential height from sea temperature, which has no skill.

    Returns the RMSE of climatology, the validation table, the warnings and the report's text.
    """
    feedback = RecordingFeedback()
    results = run_tool(
        "pcrforecast",
        feedback,
        PREDICTOR_RASTER=get_climate_path("sst_ndjfm_anom.nc"),
        RESPONSE_RASTER=get_climate_path("hgt_djf.tif"),
        SMOOTHNESS=1,
        GROUPS="El Nino: 1983, 1998",
        VALIDATION=TEMPORARY,
        REPORT=tmp_path_factory.mktemp("height_run") / "report.html",
        **REFERENCE_OPTIONS,
    )
    return {
        "climatology_rmse": results["RMSE_CLIMATOLOGY"],
        "validation": read_columns(results["VALIDATION"]),
        "warnings": feedback.text,
        "report": " ".join(ReportParser(results["REPORT"]).text.split()),
    }


@pytest.mark.parametrize(
    ("column", "reference_column", "tolerance"),
    [
        ("rmse", "anomalies_exact_tau1_1", 1e-3),
        ("rmse_plain", "anomalies_pca", 1e-6),
        ("rmse_clim", "climatology", 1e-6),
    ],
)
def test_validation_table_matches_reference(height_run, column, reference_column, tolerance):
    expected = read_reference_csv("spatial_pca/climate/pcr_rmse_by_year.csv")[reference_column]
    actual = height_run["validation"][column]
    np.testing.assert_allclose(actual[:50], expected, rtol=0, atol=tolerance)
    el_nino_rmse = np.sqrt(np.mean(expected[[20, 35]] ** 2))
    assert actual[50] == pytest.approx(el_nino_rmse, abs=1e-3)


def test_validation_table_ends_with_groups_and_total(height_run):
    assert height_run["validation"]["time"][-3:].tolist() == ["El Nino", "All other times", "All times"]


def test_climatology_rmse_matches_reference(height_run):
    assert height_run["climatology_rmse"] == pytest.approx(45.95474195163)


def test_unmatched_response_times_emit_warning(height_run):
    assert "15 times that only the response has" in height_run["warnings"]


def test_report_starts_with_absence_of_skill(height_run):
    assert "regression Nothing beats climatology" in height_run["report"]


@pytest.mark.parametrize(
    ("options", "reference_column", "tolerance"),
    [({"METHOD": "plain"}, "anomalies_pca", 1e-6), ({"SMOOTHNESS": 1}, "anomalies_exact_tau1_1", 1e-3)],
)
def test_forecast_for_2012_matches_reference(tmp_path, options, reference_column, tolerance):
    expected = read_reference_csv("spatial_pca/climate/pcr_forecast_2012.csv")[reference_column]
    results = run_tool(
        "pcrforecast",
        PREDICTOR=get_climate_path("sst_points.gpkg"),
        PREDICTOR_FIELDS=[f"y{year}" for year in range(1963, 2013)],
        RESPONSE_RASTER=get_climate_path("hgt_djf.nc"),
        RESPONSE_BANDS="1..64",
        RASTER=tmp_path / "out.tif",
        **REFERENCE_OPTIONS,
        **options,
    )
    bands = read_bands(results["RASTER"])[0]
    np.testing.assert_allclose(bands["f_2012"].ravel(), expected, rtol=0, atol=tolerance)
    assert np.all((bands["lo_2012"] < bands["f_2012"]) & (bands["f_2012"] < bands["hi_2012"]))


def test_response_fields_are_matched_by_label_in_any_order(tmp_path):
    report_path = tmp_path / "report.html"
    results = run_tool(
        "pcrforecast", **SAMPLE_PARAMETERS, RESPONSE_FIELDS=YEAR_FIELDS[::-1], DETREND=False, REPORT=report_path
    )
    assert 70 < results["RMSE"] < 77 < results["RMSE_CLIMATOLOGY"]  # the planted noise is 70
    assert {"f_2021", "hi_2022", "skill", "rmse_clim", "b_pattern2"} < set(read_columns(results["OUTPUT"]))
    assert "The forecast beats climatology, with" in ReportParser(results["REPORT"]).text


def test_shifted_time_labels_lag_the_predictor():
    synchronous = run_tool("pcrforecast", **SAMPLE_PARAMETERS, RESPONSE_FIELDS=YEAR_FIELDS)
    lagged = run_tool("pcrforecast", **SAMPLE_PARAMETERS, RESPONSE_FIELDS=YEAR_FIELDS, PREDICTOR_TIMES="1992..2023")
    assert lagged["N_FORECASTS"] == 3
    assert lagged["RMSE"] > synchronous["RMSE_CLIMATOLOGY"]


@pytest.mark.parametrize("date_format", DATE_FORMATS)
def test_wide_and_long_tables_are_matched_in_chronological_order(date_format):
    points, values = make_station_data(n=14)
    labels = make_monthly_labels(date_format)
    times, sites = make_shuffled_indices(values)
    feedback = RecordingFeedback()
    results = run_tool(
        "pcrforecast",
        feedback,
        PREDICTOR=make_layer(dict(zip(labels, values, strict=True)), points),
        PREDICTOR_FIELDS=sorted(labels),
        RESPONSE=make_layer({"when": [labels[index] for index in times], "rain": values[times, sites]}, points[sites]),
        RESPONSE_FIELDS=["rain"],
        RESPONSE_TIME_FIELD="when",
        METHOD="plain",
        VALIDATION=TEMPORARY,
    )
    assert read_columns(results["VALIDATION"])["time"].tolist()[:-1] == extract_time_keys(labels)
    assert "put in the order" not in feedback.text


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({}, "have no time labels"),
        ({"PREDICTOR_TIMES": "1..30"}, 'share 0 times, and a forecast needs at least 8. The predictor has "1"'),
        ({"PREDICTOR_TIMES": "1991..2019"}, "29 different labels for 30 times"),
        ({"PREDICTOR_RASTER": None}, "exactly one of"),
        ({"PREDICTOR_TIMES": "1991..2020", "RASTER": TEMPORARY}, "OUTPUT"),
    ],
)
def test_invalid_parameters_are_rejected(tmp_path, overrides, message):
    parameters = {
        "PREDICTOR_RASTER": make_raster(tmp_path / "a.tif", np.random.default_rng(0).normal(size=(30, 4, 4))),
        "RESPONSE": SAMPLE_STATIONS,
        "RESPONSE_FIELDS": YEAR_FIELDS,
    }
    assert message in get_error_message("pcrforecast", **parameters | overrides)


def test_generic_band_names_are_not_time_labels(tmp_path):
    values = np.random.default_rng(0).normal(size=(12, 4, 5))
    message = get_error_message(
        "pcrforecast",
        PREDICTOR_RASTER=make_raster(tmp_path / "x.tif", values, names=[f"Band {i + 1}" for i in range(12)]),
        RESPONSE_RASTER=make_raster(tmp_path / "y.tif", values[2:], names=[f"lyr.{i + 1}" for i in range(10)]),
        RASTER=tmp_path / "forecast.tif",
    )
    assert "no time labels" in message
