"""Principal component regression against reference forecasts, least squares and a refit."""

import numpy as np
import pytest
from scipy import stats

from geovariate.core.components.forecast_skill import PLAIN, REGULARIZED
from geovariate.core.components.pcr import PredictorField, pcr
from geovariate.core.errors import InputError
from geovariate.tests.helpers.reference_data import assert_close, read_reference_csv, read_reference_json


def read_sea_temperatures(name):
    table = read_reference_csv(f"spatial_pca/climate/{name}.csv")
    values = np.array([table[f"y{year}"] for year in range(1963, 2013)])
    return np.column_stack([table["lon"], table["lat"]]), values


def make_coupled_fields(n=16):
    """Return coordinates, a predictor (n, 40) and a response (n, 6) that share two factors."""
    rng = np.random.default_rng(3)
    coords = rng.uniform(size=(40, 2))
    scores = rng.normal(size=(n, 2))
    X = 3 * scores @ np.sin(4 * coords.T) + rng.normal(size=(n, 40))
    Y = 10 + scores @ rng.normal(size=(2, 6)) + 0.3 * rng.normal(size=(n, 6))
    return coords, X, Y


@pytest.fixture(scope="module")
def sea_temperature_result():
    coords, X = read_sea_temperatures("sst_points_noisy")
    return pcr(coords, X, read_sea_temperatures("sst_points")[1], components=4, detrend=False, buffer=0)


@pytest.fixture(scope="module")
def incomplete_response_case():
    """Return the fields, and their fit without the last time."""
    coords, X, Y = make_coupled_fields()
    Y[[2, 5], 1] = np.nan
    Y[7, 4] = np.nan
    return X, Y, pcr(coords, X[:-1], Y[:-1], components=2, smoothness=0.5, level=80, detrend=False, buffer=0)


def test_rmse_matches_reference(sea_temperature_result):
    expected = read_reference_json("spatial_pca/climate/pcr.json")["control"]
    rmse, plain_rmse, climatology_rmse = sea_temperature_result.rmse()
    assert rmse == pytest.approx(expected["spatpca_cv"]["rmse"], rel=0.005)
    assert plain_rmse == pytest.approx(expected["pca"]["rmse"], rel=1e-9)
    assert climatology_rmse == pytest.approx(expected["climatology_rmse"], rel=1e-9)


def test_intervals_have_nominal_coverage(sea_temperature_result):
    assert sea_temperature_result.coverage == pytest.approx(0.95, abs=0.02)


def test_coefficients_and_intervals_match_ols_on_observed_times(incomplete_response_case):
    X, Y, result = incomplete_response_case
    design = np.column_stack([np.ones(16), (X - X[:-1].mean(axis=0)) @ result.components.patterns])
    new_row = design[-1]
    forecast = result.forecast(X[-1:])
    for site, y in enumerate(Y[:-1].T):
        is_observed = ~np.isnan(y)
        D = design[:-1][is_observed]
        coefficients, (rss,), *_ = np.linalg.lstsq(D, y[is_observed], rcond=None)
        degrees_of_freedom = len(D) - 3
        standard_error = np.sqrt(rss / degrees_of_freedom * (1 + new_row @ np.linalg.inv(D.T @ D) @ new_row))
        expected_interval = stats.t.interval(0.8, degrees_of_freedom, new_row @ coefficients, standard_error)
        assert_close(result.coefficients[:, site], coefficients, 1e-10)
        assert_close([forecast.lower[0, site], forecast.upper[0, site]], expected_interval, 1e-9)


def test_p_value_and_standard_error_of_independent_times_match_scipy(incomplete_response_case):
    *_, result = incomplete_response_case
    mse = result.rmse_by_time**2
    is_complete = ~np.isnan(result.errors[REGULARIZED]).any(axis=1)
    expected_error = stats.sem(mse[REGULARIZED, is_complete]) / (2 * result.rmse(is_complete)[REGULARIZED])
    assert result.association.response_autocorrelation == 0
    assert result.regularization_p_value == pytest.approx(stats.ttest_rel(mse[REGULARIZED], mse[PLAIN]).pvalue)
    assert result.compute_standard_errors(is_complete)[REGULARIZED] == pytest.approx(expected_error)


def test_held_out_error_matches_refit_without_that_time():
    coords, X, Y = make_coupled_fields(12)
    X[[1, 4, 4], [5, 6, 30]] = np.nan
    X[4] *= 5
    is_training = np.arange(12) != 4
    years = np.arange(2000, 2012)
    refit = pcr(coords, X[is_training], Y[is_training], times=years[is_training], standardize=True)
    expected = refit.forecast(X[4:5], years[4:5]).values[0] - Y[4]
    assert_close(pcr(coords, X, Y, standardize=True, buffer=0).errors[REGULARIZED, 4], expected, 1e-7)


def test_selected_pattern_count_recovers_planted_factors():
    result = pcr(*make_coupled_fields(40), smoothness=0)
    assert result.components.n_components in (2, 3)
    assert result.rmse()[REGULARIZED] < 0.4
    assert result.skill_by_site.min() > 0


def test_nearly_all_zero_predictor_is_fitted():
    coords, _, Y = make_coupled_fields(12)
    X = np.zeros((12, 40))
    X[:, 7] = Y[:, 0]
    X[3, 20] = 1
    result = pcr(coords, X, Y, components=2, sparseness=None)
    assert result.rmse_by_site[REGULARIZED, 0] < 0.05 * Y[:, 0].std()


@pytest.mark.parametrize(
    ("predictor_time_count", "response_time_count", "response_factor", "message"),
    [(7, 7, 1, "at least 8 times"), (16, 9, 1, "16 times and the response 9"), (16, 16, 0, "constant over time")],
)
def test_invalid_fields_are_rejected(predictor_time_count, response_time_count, response_factor, message):
    coords, X, Y = make_coupled_fields()
    with pytest.raises(InputError, match=message):
        pcr(coords, X[:predictor_time_count], response_factor * Y[:response_time_count])


def test_second_copy_of_a_predictor_changes_no_forecast():
    coords, X, Y = make_coupled_fields(30)
    options = {"components": 2, "smoothness": 0, "buffer": 0}
    actual = pcr(coords, X, Y, further_predictors=[PredictorField(coords, 100 * X)], **options)
    assert_close(actual.errors, pcr(coords, X, Y, **options).errors, 1e-4)
