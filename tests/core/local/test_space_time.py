"""Space-time GWR."""

import numpy as np
import pytest

from geovariate.core.errors import InputError
from geovariate.core.local.glm import glm_gwr
from geovariate.core.local.gwr import gwr
from geovariate.tests.helpers.reference_data import read_reference_csv

GWMODEL_AICC = 136.8365683
GWMODEL_OPTIONS = {"kernel": "gaussian", "adaptive": False, "bandwidth": 25, "time_bandwidth": 2.5}


def make_space_time_data(n=300):
    rng = np.random.default_rng(0)
    coords = rng.random((n, 2))
    times = rng.uniform(0, 10, n)
    x = rng.normal(size=n)
    slopes = np.sin(4 * coords[:, 0]) + np.sin(times / 2)
    return coords, x[:, None], slopes * x + 0.2 * rng.normal(size=n), times, slopes


def test_fit_matches_gwmodel():
    table = read_reference_csv("gwr/expected/gwmodel/simulated.csv")
    X = np.column_stack([table[name] for name in "abc"])
    coords = np.column_stack([table["u"], table["v"]])
    fit = gwr(coords, X, table["y"], names=list("abc"), times=table["t"], **GWMODEL_OPTIONS)
    expected = np.column_stack([table[f"gtwr_{term}"] for term in fit.estimates.terms])
    np.testing.assert_allclose(fit.estimates.coefficients, expected, atol=1e-8)
    assert fit.measures.aicc == pytest.approx(GWMODEL_AICC, abs=1e-6)


def test_search_is_as_good_as_a_grid_of_both_bandwidths():
    coords, X, y, times, slopes = make_space_time_data()
    fit = gwr(coords, X, y, times=times)
    grid_scores = [
        gwr(coords, X, y, times=times, bandwidth=bandwidth, time_bandwidth=time_bandwidth).measures.aicc
        for bandwidth in (60, 80, 100, 130)
        for time_bandwidth in (2.5, 3, 4, 6)
    ]
    assert fit.measures.aicc <= min(grid_scores) + 0.5
    spatial_slopes = gwr(coords, X, y).estimates.coefficients[:, 1]
    assert np.std(fit.estimates.coefficients[:, 1] - slopes) < 0.5 * np.std(spatial_slopes - slopes)


@pytest.mark.parametrize("slope_drift", [0, 1])
def test_panel_gets_a_narrow_time_bandwidth_only_if_the_slope_drifts(slope_drift):
    rng = np.random.default_rng(0)
    coords = np.tile(rng.random((60, 2)), (8, 1))
    years = np.repeat(np.arange(8.0), 60)
    x = np.tile(rng.normal(size=60), 8)
    y = (2 * coords[:, 0] + slope_drift * np.sin(years)) * x + rng.normal(size=480) / 2
    fit = gwr(coords, x[:, None], y, times=years, inference="robust")
    assert fit.time_bandwidth < 3 if slope_drift else fit.time_bandwidth > 7


@pytest.mark.parametrize("global_terms", [(), ("x",)])
def test_prediction_at_the_training_rows_equals_the_fit(global_terms):
    coords, X, y, times, _ = make_space_time_data()
    fit = gwr(coords, X, y, names=["x"], times=times, bandwidth=100, time_bandwidth=3, global_terms=global_terms)
    np.testing.assert_allclose(
        fit.predict(coords[::-1], X[::-1], times=times[::-1]).predicted, fit.fitted[::-1], atol=1e-9
    )


def test_later_times_take_the_last_coefficients():
    coords, X, y, times, _ = make_space_time_data()
    fit = gwr(coords, X, y, times=times, bandwidth=150, time_bandwidth=3)
    row = [times.argmax()]
    assert fit.predict(coords[row], X[row], times=[50.0]).predicted == pytest.approx(fit.fitted[row])


def test_poisson_fit_with_a_narrow_time_kernel_equals_a_fit_per_period():
    coords, X, y, times, _ = make_space_time_data()
    counts = np.round(np.exp(1 + y / 3))
    is_late = times > 5
    options = {"family": "poisson", "adaptive": False, "bandwidth": 0.7}
    actual = glm_gwr(coords, X, counts, times=1.0 * is_late, time_bandwidth=0.5, **options)
    expected = glm_gwr(coords[is_late], X[is_late], counts[is_late], **options)
    np.testing.assert_allclose(actual.estimates.coefficients[is_late], expected.estimates.coefficients, atol=1e-8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time_bandwidth": 2}, "there are no times"),
        ({"times": np.ones(300)}, "same time"),
        ({"times": np.arange(300), "time_bandwidth": 0}, "must be positive"),
    ],
)
def test_invalid_time_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        gwr(*make_space_time_data()[:3], **options)
