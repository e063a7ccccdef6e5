"""The climate tools on months."""

import numpy as np
import pytest
import shapely

from geovariate.benchmarks.calibration.components import generate_forecast, make_month_labels
from geovariate.tests.helpers.layers import make_layer, read_columns
from geovariate.tests.helpers.processing_runs import TEMPORARY, run_tool
from geovariate.tests.helpers.rasters import make_raster, read_bands
from geovariate.tests.helpers.reference_data import assert_close
from geovariate.tests.helpers.reports import ReportParser

ONE_EOF = {"COMPONENTS": 1, "SMOOTHNESS": 0, "SPARSENESS": 0, "SERIES": TEMPORARY}


def write_months(path, values, *, has_dates=True):
    return make_raster(path, values.reshape(-1, 5, 6), names=make_month_labels(len(values)) if has_dates else ())


def run_forecast(directory, X, Y, *, has_dates=True, **parameters):
    return run_tool(
        "pcrforecast",
        PREDICTOR_RASTER=write_months(directory / "x.tif", X, has_dates=has_dates),
        RESPONSE_RASTER=write_months(directory / "y.tif", Y, has_dates=has_dates),
        METHOD="plain",
        VALIDATION=TEMPORARY,
        **parameters,
    )


@pytest.mark.parametrize("has_dates", [True, False])
def test_shared_cycle_and_trend_are_no_skill(tmp_path, has_dates):
    _, X, Y = generate_forecast(np.random.default_rng(0), seasonal_amplitude=3, trend_amplitude=3)
    results = run_forecast(tmp_path, X, Y, has_dates=has_dates, REPORT=tmp_path / "report.html")
    text = ReportParser(results["REPORT"]).text
    assert "Nothing beats climatology" in text
    assert "mean for each calendar month and linear trend" in text


def test_group_of_years_holds_their_months(tmp_path):
    _, X, Y = generate_forecast(np.random.default_rng(0))
    table = read_columns(run_forecast(tmp_path, X, Y, GROUPS="Middle: 2002")["VALIDATION"])
    assert table["rmse"][36] == pytest.approx(np.sqrt(np.mean(table["rmse"][12:24] ** 2)))
    assert table["rmse_se"][36] > table["rmse_se"][-1] > 0


def test_predictor_season_precedes_the_response_season(tmp_path):
    _, X, _ = generate_forecast(np.random.default_rng(0), n=12 * 15)
    Y = np.roll(X[:, :1], 3, axis=0) * np.ones(30)
    results = run_forecast(tmp_path, X, Y, SEASON="JFM", PREDICTOR_SEASON="OND")
    assert read_columns(results["VALIDATION"])["time"][0] == "2002"
    assert results["N_FORECASTS"] == 1
    assert results["RMSE"] < 0.8 * results["RMSE_CLIMATOLOGY"]


def test_season_equals_its_means_given_as_years(tmp_path):
    _, X, _ = generate_forecast(np.random.default_rng(0), n=96)
    actual = run_tool("rasterspatialpca", INPUT=write_months(tmp_path / "a.tif", X), SEASON="JJA", **ONE_EOF)
    means = X.reshape(8, 12, 5, 6)[:, 5:8].mean(axis=1)
    expected = run_tool("rasterspatialpca", INPUT=make_raster(tmp_path / "b.tif", means), **ONE_EOF)
    assert_close(read_columns(actual["SERIES"])["pattern1"], read_columns(expected["SERIES"])["pattern1"], 1e-9)


def test_response_that_sums_two_predictors_is_forecast_at_their_common_times(tmp_path):
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(2, 62, 1))
    X, further, Y = (series + rng.normal(0, 0.05, (62, 30)) for series in (first, second, first + second))
    path = make_raster(tmp_path / "z.tif", 1e4 * further[2:].reshape(60, 3, 10), names=make_month_labels(62)[2:])
    results = run_forecast(tmp_path, X, Y[:61], FURTHER_PREDICTORS=[path], RASTER=tmp_path / "out.tif")
    bands = read_bands(results["RASTER"])[0]
    assert results["RMSE"] < 0.08  # the noise is 0.05, and either predictor alone leaves 1
    np.testing.assert_allclose(bands["f_2006-02"], (first + second)[61, 0], atol=0.1)
    assert "b_x2_pattern1" in bands


def test_region_pools_the_errors_of_its_sites(tmp_path):
    _, X, Y = generate_forecast(np.random.default_rng(0))
    boxes = [shapely.box(500_000, 4_999_000, 500_060, 5_000_000), shapely.box(0, 0, 1, 1)]
    regions = make_layer({"name": ["West", "Elsewhere"]}, boxes)
    results = run_forecast(tmp_path, X, Y, REGIONS=regions, REGION_FIELD="name", RASTER=tmp_path / "out.tif")
    table = read_columns(results["VALIDATION"])
    assert table["time"][-2:].tolist() == ["All times", "West"]
    assert table["rmse"][-1] == pytest.approx(np.sqrt(np.mean(read_bands(results["RASTER"])[0]["rmse"][:, :2] ** 2)))
