"""Variogram fitting and model selection on simulated data."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from geovariate.core.errors import InputError
from geovariate.core.geostats.empirical import Binning
from geovariate.core.geostats.kriging import Kriging
from geovariate.core.geostats.models import FixedParameters, VariogramModel
from geovariate.core.geostats.survey import Survey
from geovariate.core.geostats.variogram import variogram
from geovariate.core.space import EARTH
from geovariate.tests.helpers.geostats import (
    make_lattice,
    make_uniform_data,
    make_uniform_survey,
    simulate_exponential_field,
)

SMOOTH_MODEL = VariogramModel("gaussian", nugget=0.01, partial_sill=1, range=15)
TERRAIN_NOISE_STD = 0.3


def evaluate_terrain(coords):
    return 50 * np.sin(coords[:, 0] / 15) * np.cos(coords[:, 1] / 20) + coords[:, 0]


def make_terrain_data(design):
    """Return a survey of a smooth surface with little noise, and 300 targets."""
    rng = np.random.default_rng(1)
    targets, coords = np.split(rng.uniform(0, 100, (450, 2)), [300])
    if design == "transects":
        coords = make_lattice(6, 80) * (18, 1.25) + (5, 0) + rng.normal(size=(480, 2)) / 10
    return Survey(coords, evaluate_terrain(coords) + rng.normal(0, TERRAIN_NOISE_STD, len(coords))), targets


@cache
def make_clustered_data(true_model, seed):
    """Return a survey of 8 tight clusters, and 200 uniform targets with their values."""
    rng = np.random.default_rng(seed)
    coords = np.repeat(rng.uniform(0, 100, (8, 2)), 20, axis=0) + rng.normal(0, 1.5, (160, 2))
    targets = rng.uniform(0, 100, (200, 2))
    all_coords = np.vstack([coords, targets])
    covariances = true_model.compute_covariance(cdist(all_coords, all_coords)) + true_model.nugget * np.eye(360)
    values = np.linalg.cholesky(covariances) @ rng.normal(size=360)
    return Survey(coords, values[:160]), targets, values[160:]


@pytest.mark.parametrize("method", ["wls", "reml"])
def test_fit_on_lattice_with_ties_is_invariant_to_row_order_rotation_and_scale(method):
    def compute_loo_errors(coords, values, max_distance):
        data = Survey(coords, values, trend="quadratic")
        model = variogram(data, "exponential", method=method, binning=Binning(max_distance, sample_size=100)).model
        return Kriging(data, model, max_points=14).leave_one_out().errors

    rng = np.random.default_rng(4)
    coords = make_lattice(13, 11) * 8.0
    values = np.round(simulate_exponential_field(coords, rng, model_range=25, nugget=0.1), 3)
    permutation = rng.permutation(len(coords))
    transformed_coords = coords[permutation] @ np.array([[0.8, 0.6], [-0.6, 0.8]]) * 3 + (4e5, 5e6)
    actual = compute_loo_errors(transformed_coords, values[permutation] * 1e6 + 1e7, 180) / 1e6
    assert_allclose(actual, compute_loo_errors(coords, values, 60)[permutation], atol=1e-6)


def test_white_noise_emits_pure_nugget_warning():
    warning_count = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        fit = variogram(Survey(rng.uniform(10, 20, (50, 2)), rng.normal(size=50), space=EARTH))
        warning_count += any("pure nugget" in note for note in fit.notes)
    assert warning_count >= 9


@pytest.mark.parametrize("seed", range(3))
def test_correlated_data_have_spatial_structure(seed):
    assert variogram(make_uniform_survey(100, seed)).has_spatial_structure


def test_auto_selects_smooth_model_for_smooth_surface():
    coords, _, rng = make_uniform_data(200)
    fit = variogram(Survey(coords, np.sin(coords[:, 0] / 9) + np.cos(coords[:, 1] / 7) + rng.normal(size=200) / 20))
    assert fit.model.is_smooth
    assert len(fit.candidates) == 5


def test_auto_selects_pure_nugget_for_checkerboard():
    coords = make_lattice(10, 10)
    data = Survey(coords, coords.sum(axis=1) % 2)
    model = variogram(data).model
    assert model.partial_sill == 0
    assert Kriging(data, model).predict([[0.1, 0.1]]).predicted == pytest.approx(0.5)


@pytest.mark.parametrize("design", ["transects", "uniform"])
def test_auto_recovers_nugget_below_bin_resolution(design):
    """Least squares gives a Gaussian model no nugget on the transects, and 70 times the true one on uniform sites."""
    data, targets = make_terrain_data(design)
    model = variogram(data).model
    assert model.nugget == pytest.approx(TERRAIN_NOISE_STD**2, rel=0.35)
    assert np.std(Kriging(data, model).predict(targets).predicted - evaluate_terrain(targets)) < 0.5


@pytest.mark.parametrize("design", ["transects", "uniform"])
def test_auto_with_nugget_fixed_at_zero_does_not_overshoot(design):
    data, targets = make_terrain_data(design)
    model = variogram(data, fixed=FixedParameters(nugget=0.0)).model
    assert model.nugget == 0
    assert np.abs(Kriging(data, model).predict(targets).predicted).max() < 150  # the terrain's maximum is 123


def test_range_within_first_bin_is_recovered():
    fit = variogram(make_uniform_survey(12_000, model_range=0.8), "exponential", binning=Binning(sample_size=4_000))
    assert fit.bins.point_count == 4_000
    assert fit.model.sill == pytest.approx(1.2, rel=0.1)
    assert fit.model.practical_range == pytest.approx(2.4, rel=0.3)
    assert fit.best.mean_squared_z == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("design", ["small lattice", "spatial outlier"])
def test_cutoff_is_replaced_if_default_fills_too_few_bins(design):
    if design == "small lattice":
        coords = make_lattice(5, 5) * 8.0
    else:
        coords, _, _ = make_uniform_data(80)
        coords[0] = 1e5
    fit = variogram(Survey(coords, np.sin(coords[:, 0] / 20) + np.cos(coords[:, 1] / 20)))
    assert fit.best.rmse < fit.trend_rmse / 3
    assert len(fit.bins) >= 3


def test_kriging_variance_is_calibrated_between_clusters():
    mean_squared_z = []
    for seed in range(12):
        data, targets, expected = make_clustered_data(SMOOTH_MODEL, seed)
        actual = Kriging(data, variogram(data, "gaussian").model).predict(targets)
        mean_squared_z.append(np.mean((actual.predicted - expected) ** 2 / actual.variance))
    assert np.mean(mean_squared_z) == pytest.approx(1, abs=0.5)


def test_gaussian_model_does_not_overshoot_where_least_squares_gives_no_nugget():
    true_model = VariogramModel("gaussian", nugget=0.001, partial_sill=1, range=15)
    least_squares_nuggets = []
    for seed in range(8):
        data, targets, values = make_clustered_data(true_model, seed)
        least_squares_nuggets.append(variogram(data, "gaussian", method="wls").model.nugget)
        actual = Kriging(data, variogram(data, "gaussian").model).predict(targets)
        optimal = Kriging(data, true_model).predict(targets)
        assert np.std(actual.predicted - values) < 1.5 * np.std(optimal.predicted - values)
    assert 0 in least_squares_nuggets


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bin_count": 0}, "BINS must be positive, not 0"),
        ({"max_distance": 0}, "MAX_DISTANCE must be positive and finite, not 0"),
        ({"sample_size": 50}, "SAMPLE_SIZE is 50"),
    ],
)
def test_invalid_binning_raises_input_error(options, message):
    with pytest.raises(InputError, match=message):
        Binning(**options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "wls", "binning": Binning(max_distance=0.01)}, "needs at least 3"),
        ({"fixed": FixedParameters(nugget=0, partial_sill=0)}, "at least one must be positive"),
        ({"fixed": FixedParameters(range=0)}, "RANGE must be positive, not 0"),
        ({"model": "powered", "fixed": FixedParameters(shape=2.5)}, "SHAPE from 0.1 to 2"),
    ],
)
def test_invalid_option_raises_input_error(options, message):
    with pytest.raises(InputError, match=message):
        variogram(make_uniform_survey(30), **options)
