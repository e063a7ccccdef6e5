"""Gaussian GWR against a dense reference implementation, on difficult inputs, and under invariances."""

import numpy as np
import pytest

from geovariate.core.errors import Cancelled, InputError
from geovariate.core.local.gwr import gwr
from geovariate.core.local.kernel_sums import near_field, weights
from geovariate.core.local.pca_gwr import pca_gwr
from geovariate.core.space import EARTH
from geovariate.tests.helpers.local_models import (
    REFERENCE_KERNELS,
    compute_planar_distances,
    compute_reference_weights,
    fit_reference_gwr,
    make_clustered_data,
)
from geovariate.tests.helpers.reference_data import assert_close


def assert_matches_reference(fit, data, new_coords, tolerance):
    """Check the estimates of `fit` at the points of `data` and at `new_coords`."""
    coords, X, y = data
    for actual, locations in ((fit.estimates, coords), (fit.estimates_at(new_coords), new_coords)):
        distances = compute_planar_distances(locations, coords)
        expected = fit_reference_gwr(distances, X, y, fit.kernel, fit.bandwidth, fit.adaptive)
        assert_close(actual.coefficients, expected.coefficients, tolerance)
        assert_close(actual.standard_errors**2, fit.measures.sigma2 * expected.unscaled_variances, tolerance)


@pytest.mark.parametrize("kernel", REFERENCE_KERNELS)
@pytest.mark.parametrize(("adaptive", "bandwidth"), [(True, 25), (True, 700), (False, 60.0)])
def test_estimates_match_reference_for_uneven_density(kernel, adaptive, bandwidth):
    data = make_clustered_data(1200)
    fit = gwr(*data, kernel=kernel, adaptive=adaptive, bandwidth=bandwidth)
    assert (fit.kernel, fit.adaptive, fit.bandwidth) == (kernel, adaptive, bandwidth)
    assert_matches_reference(fit, data, np.random.default_rng(1).uniform(20, 80, (300, 2)), 1e-8)


@pytest.fixture
def force_far_field(monkeypatch):
    monkeypatch.setattr(weights, "MIN_FAR_FIELD_NEIGHBOURS", 0)
    monkeypatch.setattr(near_field, "BISECTION_OVERHEAD_PAIRS", 0)
    monkeypatch.setattr(near_field, "CANDIDATE_OVERHEAD_PAIRS", 8)


@pytest.mark.usefixtures("force_far_field")
@pytest.mark.parametrize("kernel", ["bisquare", "boxcar"])
@pytest.mark.parametrize(("adaptive", "bandwidth"), [(True, 300), (True, 900), (True, 1200), (False, 60.0)])
@pytest.mark.parametrize("layout", ["clusters", "ties", "line", "outlier"])
def test_far_field_sums_are_exact(layout, kernel, adaptive, bandwidth):
    coords, X, y = make_clustered_data(1200)
    if layout == "ties":
        coords = (coords / 7).round() * 7
    elif layout == "line":
        coords[:, 1] = 50
    elif layout == "outlier" and adaptive:
        coords[0] = 3000
    fit = gwr(coords, X, y, kernel=kernel, adaptive=adaptive, bandwidth=bandwidth)
    assert_matches_reference(fit, (coords, X, y), np.random.default_rng(1).uniform(30, 70, (300, 2)), 1e-9)
    if adaptive:
        W = compute_reference_weights(compute_planar_distances(coords, coords), kernel, bandwidth)
        local_tss = W @ y**2 - (W @ y) ** 2 / W.sum(axis=1)
        assert_close(fit.local_r2, 1 - W @ fit.residuals**2 / local_tss, 1e-9)


def compute_haversine_distances(coords):
    lon, lat = np.radians(coords.T)
    latitude_terms = np.sin((lat[:, None] - lat) / 2) ** 2
    longitude_terms = np.outer(np.cos(lat), np.cos(lat)) * np.sin((lon[:, None] - lon) / 2) ** 2
    return 2 * 6_371_000 * np.arcsin(np.sqrt(latitude_terms + longitude_terms))


@pytest.mark.parametrize("uses_far_field", [False, True])
@pytest.mark.parametrize(("min_latitude", "fixed_bandwidth"), [(50, 2.5e6), (89, 1e5), (-80, 1.5e7)])
def test_great_circle_distances_cross_pole_and_antimeridian(min_latitude, fixed_bandwidth, uses_far_field, request):
    if uses_far_field:
        request.getfixturevalue("force_far_field")
    _, X, y = make_clustered_data(600)
    coords = np.random.default_rng(2).uniform((-180, min_latitude), (180, 90), (600, 2))
    distances = compute_haversine_distances(coords)
    for options in ({"bandwidth": 40}, {"bandwidth": 400}, {"adaptive": False, "bandwidth": fixed_bandwidth}):
        actual = gwr(coords, X, y, space=EARTH, **options).estimates
        expected = fit_reference_gwr(distances, X, y, "bisquare", **options)
        assert_close(actual.coefficients, expected.coefficients, 1e-8)


def make_regional_indicator_data():
    """Return a 20 by 20 lattice whose second field is 1 in the eastern half."""
    rng = np.random.default_rng(0)
    coords = np.indices((20, 20)).reshape(2, -1).T * 1.0
    X = np.column_stack([rng.normal(size=400), coords[:, 0] >= 10])
    y = X[:, 0] * coords[:, 1] / 5 + X[:, 1] + rng.normal(size=400)
    return coords, X, y


def test_search_skips_singular_bandwidths_and_names_field():
    fit = gwr(*make_regional_indicator_data(), names=["x", "east"])
    assert np.isfinite(fit.estimates.standard_errors).all()
    assert fit.search.bound == "narrowest"
    assert any('"east" is constant' in note and "feature" in note for note in fit.notes)


def test_singular_bandwidth_raises_error_naming_field():
    # At 10 neighbours the radius is 2, so only the two central columns, and a few points beside their ends, have
    # neighbours in both halves.
    with pytest.raises(InputError, match=r'"east" is constant.* around 3\d\d features'):
        gwr(*make_regional_indicator_data(), names=["x", "east"], bandwidth=10)


def make_collinear_data():
    coords, X, y = make_clustered_data(60, field_count=3)
    X[:, 2] = 2 * X[:, 0]
    return coords, X, y


def test_collinear_fields_raise_error_naming_them():
    with pytest.raises(InputError, match=r'^"x1" and "x3" are exactly collinear.*PCA-GWR'):
        gwr(*make_collinear_data())


def test_pca_gwr_accepts_collinear_fields():
    coords, X, y = make_collinear_data()
    actual = pca_gwr(coords, X, y, variance=100, bandwidth=40).gwr.estimates.coefficients
    expected = gwr(coords, X[:, :2], y, bandwidth=40).estimates.coefficients
    assert_close(actual[:, -3] + 2 * actual[:, -1], expected[:, 1], 1e-9)


def test_pca_gwr_with_all_components_equals_gwr():
    coords, X, y = make_clustered_data(150, field_count=3)
    X = (X + X[:, :1]) * (1, 1e3, 1e-3) + (5, -2e3, 0)
    actual = pca_gwr(coords, X, y, components=3, bandwidth=60).gwr.estimates
    expected = gwr(coords, X, y, bandwidth=60).estimates
    np.testing.assert_allclose(actual.coefficients[:, -4:], expected.coefficients, rtol=1e-7)
    np.testing.assert_allclose(actual.standard_errors[:, -4:], expected.standard_errors, rtol=1e-7)


def test_baseline_with_all_fields_equals_gwr():
    data = make_clustered_data(150, field_count=3)
    actual = pca_gwr(*data, components=3).rivals[0]
    expected = gwr(*data)
    assert actual.bandwidth == expected.bandwidth
    assert actual.measures.loo_rmse == pytest.approx(expected.measures.loo_rmse, rel=1e-9)


def test_pca_gwr_screening_excludes_weak_fields():
    coords, X, y = make_clustered_data(300, field_count=4)
    result = pca_gwr(coords, X, y + 3 * X[:, 2] + 2 * X[:, 1], min_correlation=0.3)
    assert result.field_terms == ("x2", "x3")
    assert_close(result.predict(coords, X).predicted, result.gwr.fitted, 1e-10)


@pytest.mark.parametrize("kernel", REFERENCE_KERNELS)
@pytest.mark.parametrize("has_search", [False, True])
def test_coincident_points_give_finite_results_and_warning(kernel, has_search):
    coords, X, y = make_clustered_data(200)
    coords[:60] = coords[0]
    bandwidth = 61 if kernel in ("gaussian", "exponential") else 70
    fit = gwr(coords, X, y, kernel=kernel, bandwidth=None if has_search else bandwidth)
    assert np.isfinite([fit.fitted, fit.local_r2, fit.cooks_d, *fit.estimates.t.T]).all()
    assert "up to 60 at one" in fit.notes[0]


def test_search_succeeds_with_few_rows_per_field():
    assert 7 < gwr(*make_clustered_data(30, field_count=6)).bandwidth <= 30


def test_too_few_rows_raise_error():
    with pytest.raises(InputError, match="at least 11 usable rows"):
        gwr(*make_clustered_data(10, field_count=6))


@pytest.mark.parametrize("bandwidth", [0, 1, 20.5, 101])
def test_invalid_adaptive_bandwidth_raises_error(bandwidth):
    with pytest.raises(InputError, match="whole number of neighbours from 2 to 100"):
        gwr(*make_clustered_data(100), bandwidth=bandwidth)


def test_predictions_at_more_locations_than_rows_are_finite():
    coords, X, _ = make_clustered_data(1000, seed=9)
    assert np.isfinite(gwr(*make_clustered_data(100)).predict(coords, X).predicted).sum() == 1000


def test_repeated_predictions_are_identical():
    fit = gwr(*make_clustered_data(100))
    coords, X, _ = make_clustered_data(1000, seed=9)
    first = fit.predict(coords, X)
    second = fit.predict(coords, X)
    np.testing.assert_array_equal([first.predicted, first.variance], [second.predicted, second.variance])


@pytest.mark.parametrize("kernel", ["bisquare", "gaussian"])
def test_prediction_outside_fixed_kernel_support_is_nan(kernel):
    fit = gwr(*make_clustered_data(100), kernel=kernel, adaptive=False, bandwidth=80)
    assert np.isnan(fit.predict([[50, 50], [5000, 0]], np.ones((2, 2))).predicted).tolist() == [False, True]
    assert np.isnan(fit.predict([[5000, 0]], np.ones((1, 2))).predicted).all()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("adaptive", [True, False])
def test_fit_is_invariant_to_row_order_translation_rotation_and_units(seed, adaptive):
    coords, X, y = make_clustered_data(400, seed)
    rng = np.random.default_rng(seed)
    order = rng.permutation(400)
    angle = rng.uniform(0, 6)
    rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    units = np.array([1e6, 1e-6])
    expected = gwr(coords, X, y, adaptive=adaptive)
    actual = gwr((coords @ rotation + 5e6)[order], ((X + 1e3) * units)[order], 1e3 * y[order], adaptive=adaptive)
    assert actual.bandwidth == pytest.approx(expected.bandwidth, rel=1e-6)
    assert_close(actual.estimates.coefficients[:, 1:] * units / 1e3, expected.estimates.coefficients[order, 1:], 1e-6)


def test_results_are_identical_for_any_thread_count(monkeypatch):
    fits = []
    for thread_count in ("1", "3"):
        monkeypatch.setenv("GEOVARIATE_THREADS", thread_count)
        fits.append(gwr(*make_clustered_data(2500)))
    np.testing.assert_array_equal(fits[0].estimates.t, fits[1].estimates.t)
    np.testing.assert_array_equal(fits[0].search.scores, fits[1].search.scores)


def test_progress_runs_from_zero_to_one():
    fractions = []
    gwr(*make_clustered_data(300), progress=fractions.append)
    assert (fractions[0], fractions[-1]) == (0, 1)


def test_progress_callback_can_cancel():
    def cancel_fit(fraction):
        if fraction > 0.3:
            raise Cancelled

    with pytest.raises(Cancelled):
        gwr(*make_clustered_data(300), progress=cancel_fit)
