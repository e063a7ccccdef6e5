"""Variograms and kriging in longitude and latitude."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from geovariate.core.errors import InputError
from geovariate.core.geostats.anisotropy import Anisotropy
from geovariate.core.geostats.correlation_functions import CORRELATION_FUNCTIONS
from geovariate.core.geostats.empirical import Binning, compute_empirical_variogram
from geovariate.core.geostats.kriging import Kriging
from geovariate.core.geostats.models import VariogramModel
from geovariate.core.geostats.survey import Survey
from geovariate.core.space import EARTH
from geovariate.tests.helpers.geostats import MODEL, make_uniform_data, solve_reference_kriging


def compute_haversine_distances(first_lonlat, second_lonlat):
    first_lon, first_lat = np.radians(first_lonlat.T)[:, :, None]
    second_lon, second_lat = np.radians(second_lonlat.T)
    longitude_term = np.cos(first_lat) * np.cos(second_lat) * np.sin((first_lon - second_lon) / 2) ** 2
    return 2 * 6_371_000 * np.arcsin(np.sqrt(np.sin((first_lat - second_lat) / 2) ** 2 + longitude_term))


def make_antimeridian_data():
    """Return a survey of 50 Arctic points on both sides of the antimeridian, and 20 targets."""
    _, values, rng = make_uniform_data(50)
    lonlat = np.c_[(rng.uniform(150, 210, 70) + 180) % 360 - 180, rng.uniform(60, 89, 70)]
    return Survey(lonlat[:50], values, space=EARTH), lonlat[50:]


def make_global_data():
    """Return 400 points over the whole sphere, with two aliases each of a pole and an antimeridian point."""
    rng = np.random.default_rng(2)
    lonlat = np.c_[rng.uniform(-180, 180, 400), np.degrees(np.arcsin(rng.uniform(-1, 1, 400)))]
    lonlat[:4] = [[0, 90], [50, 90], [180, 10], [-180, 10]]
    return lonlat, np.sin(np.radians(lonlat[:, 1]))


def test_kriging_across_antimeridian_uses_great_circle_distances():
    data, targets = make_antimeridian_data()
    scale = 4e4
    actual = Kriging(data, VariogramModel("exponential", 0.2, 1, 15 * scale)).predict(targets)
    expected = solve_reference_kriging(
        distances=compute_haversine_distances(data.coords, data.coords) / scale,
        target_distances=compute_haversine_distances(data.coords, targets) / scale,
        values=data.observed,
        terms=np.ones((50, 1)),
        target_terms=np.ones((20, 1)),
    )
    assert_allclose([actual.predicted, actual.variance], [expected.mean, expected.variance], atol=1e-9)


def test_bins_across_antimeridian_use_great_circle_distances():
    data, _ = make_antimeridian_data()
    distances = compute_haversine_distances(data.coords, data.coords)[np.triu_indices(50, 1)]
    expected, _ = np.histogram(distances, 4, (0, 2e6))
    actual = compute_empirical_variogram(data, Binning(max_distance=2e6, bin_count=4))
    assert actual.pair_counts.tolist() == expected.tolist()


@pytest.mark.parametrize("max_points", [0, 20])
@pytest.mark.parametrize("kind", CORRELATION_FUNCTIONS)
def test_model_is_positive_definite_on_whole_sphere(kind, max_points):
    lonlat, values = make_global_data()
    data = Survey(lonlat[:300], values[:300], space=EARTH)
    kriging = Kriging(data, VariogramModel(kind, 0, 1, 1.5e7), max_points=max_points)
    assert_allclose(kriging.predict(lonlat[300:]).predicted, values[300:], atol=0.05)
    assert kriging.leave_one_out().rmse < 0.02


def test_anisotropy_on_whole_sphere_raises_input_error():
    lonlat, values = make_global_data()
    with pytest.raises(InputError, match="too much of the globe"):
        Survey(lonlat, values, space=EARTH, anisotropy=Anisotropy(0, 0.5))


def test_anisotropy_in_small_region_matches_plane():
    coords, values, _ = make_uniform_data(80)
    metres_per_degree = EARTH.radius * np.pi / 180
    lonlat = (coords - 50) / (metres_per_degree * np.cos(np.radians(60)), metres_per_degree) + (180, 60)
    anisotropy = Anisotropy(30, 0.4)
    actual = Kriging(Survey(lonlat, values, anisotropy=anisotropy, space=EARTH), MODEL).leave_one_out()
    expected = Kriging(Survey(coords, values, anisotropy=anisotropy), MODEL).leave_one_out()
    assert_allclose(actual.errors, expected.errors, atol=1e-4)
