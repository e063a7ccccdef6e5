"""G and F, against the Kaplan-Meier estimates of Gest and Fest in spatstat.explore 3.8-2."""

import numpy as np
import pytest

from geovariate.core.points.nearest_distances import estimate_nearest_distance_curves
from geovariate.core.points.ripley import ripley_k
from geovariate.tests.helpers.point_patterns import L_SHAPE, UNIT_SQUARE, make_uniform_points


@pytest.fixture(scope="module")
def curves():
    result = ripley_k(make_uniform_points(L_SHAPE, 100), L_SHAPE, max_distance=0.08, steps=4, simulations=0)
    return estimate_nearest_distance_curves(result)


def test_g_matches_spatstat(curves):
    np.testing.assert_allclose(curves.G, [0.2232812, 0.6921691, 0.7842244, 0.9424598], atol=1e-6)


def test_f_matches_spatstat_within_sampling_error(curves):
    np.testing.assert_allclose(curves.F, [0.1713, 0.5230, 0.8153, 0.9555], atol=0.012)


def test_cross_g_measures_distance_to_other_type():
    coords = [[0.5, 0.5], [0.51, 0.5], [0.5, 0.65]]
    options = {"types": ["a", "a", "b"], "between": ("a", "b"), "max_distance": 0.2, "steps": 2, "simulations": 0}
    assert estimate_nearest_distance_curves(ripley_k(coords, UNIT_SQUARE, **options)).G.tolist() == [0, 1]
