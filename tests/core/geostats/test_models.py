"""Variogram models against closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from geovariate.core.geostats.models import VariogramModel


@pytest.mark.parametrize(
    ("kind", "shape", "expected_ratio"),
    [
        ("exponential", 1.5, np.log(20)),
        ("gaussian", 1.5, np.log(20) ** 0.5),
        ("spherical", 1.5, 1),
        ("powered", 0.5, np.log(20) ** 2),
        ("powered", 0.1, np.log(20) ** 10),
    ],
)
def test_practical_range_matches_closed_form(kind, shape, expected_ratio):
    model = VariogramModel(kind, nugget=0, partial_sill=1, range=7, shape=shape)
    assert model.practical_range == pytest.approx(7 * expected_ratio, rel=1e-10)


def compute_matern_correlation(distances, shape):
    return VariogramModel("matern", nugget=0, partial_sill=1, range=1, shape=shape).compute_correlation(distances)


@pytest.mark.parametrize("shape", [0.5, 1.5, 2.5])
def test_half_integer_matern_matches_interpolation_table(shape):
    distances = [0, 1e-40, 0.1, 1, 5, 1e9]
    expected = compute_matern_correlation(distances, shape + 1e-10)
    assert_allclose(compute_matern_correlation(distances, shape), expected, atol=1e-9)


@pytest.mark.parametrize("shape", [0.1, 0.8, 1, 3.3, 10])
def test_matern_matches_bessel_function(shape):
    u = np.geomspace(1e-12, 200, 5_000)
    expected = u**shape * special.kv(shape, u) / (2 ** (shape - 1) * special.gamma(shape))
    assert_allclose(compute_matern_correlation(u, shape), expected, rtol=0, atol=1e-12)
