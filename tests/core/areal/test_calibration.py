"""Short runs of the studies in docs/calibration.md. The bounds allow for their Monte Carlo error."""

import pytest

from geovariate.benchmarks.calibration import get_study


@pytest.mark.parametrize("scenario", ["noise of unequal variance, car", "noise under a distance band, car"])
def test_regression_rarely_finds_anything_in_noise(scenario):
    estimates = get_study("arealregression", scenario).run(15)
    for measure in ("x is significant", "rho is significant", "the residual test rejects"):
        assert estimates[f"robust: {measure}"].mean <= 0.2, measure


def test_residual_test_finds_an_omitted_spatial_error():
    estimates = get_study("arealregression", "power: lag 0.5 and error 0.4, lag").run(12)
    assert estimates["robust: the residual test rejects"].mean >= 0.4


def test_prediction_limits_cover_new_areas():
    estimates = get_study("arealregression", "prediction at scattered areas, durbin").run(6)
    assert estimates["coverage of the limits"].mean == pytest.approx(0.95, abs=0.03)
    assert estimates["RMSE over that of OLS"].mean < 0.9


@pytest.mark.parametrize("scenario", ["noise of unequal variance", "raw rates in North Carolina"])
def test_robust_moran_holds_its_size_where_the_classical_test_does_not(scenario):
    estimates = get_study("moran", scenario).run(100)
    assert estimates["robust: the permutation test rejects"].mean <= 0.1
    assert estimates["classical: the permutation test rejects"].mean > 0.1


def test_bivariate_test_allows_for_smooth_fields():
    estimates = get_study("moran", "bivariate, independent smooth fields").run(60)
    assert estimates["robust: the test rejects"].mean <= 0.15
    assert estimates["classical: the test rejects"].mean > 0.3
