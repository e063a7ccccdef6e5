"""Back-transformed moments and probabilities, against closed forms and numerical integration."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

from geovariate.core.geostats.transforms import LOGARITHM, Transform


@pytest.mark.parametrize("mean", [-1.0, 0.8, 6.0])
@pytest.mark.parametrize("power", [1.0, 0.5, 0.25, 0.0])
def test_censored_moments_match_numerical_integration(power, mean):
    def integrate_moment(order):
        def evaluate_integrand(y):
            return (y ** (1 / power) if power else np.exp(y)) ** order * stats.norm.pdf(y, mean, 0.7)

        return integrate.quad(evaluate_integrand, 0.05**power if power else np.log(0.05), mean + 12, epsabs=0)[0]

    actual = Transform(power, 0.05, True).compute_moments(np.array([mean]), np.array([0.49]))
    expected = [integrate_moment(1), integrate_moment(2) - integrate_moment(1) ** 2]
    assert_allclose(np.ravel(actual), expected, rtol=1e-5)


def test_hermite_coefficients_give_the_lognormal_covariance():
    coefficients = LOGARITHM.compute_hermite_coefficients(np.array([0.5, 1.0]), np.array([0.64, 0.25]), 8)
    actual = coefficients.prod(axis=1) @ 0.6 ** np.arange(1, 9)
    assert actual == pytest.approx(np.exp(1.5 + 0.89 / 2) * np.expm1(0.6 * 0.8 * 0.5), rel=1e-6)


@pytest.mark.parametrize(
    ("transform", "threshold", "expected"),
    [
        (Transform(), -1.0, stats.norm.sf(-1, 1, 2)),
        (LOGARITHM, 5.0, stats.lognorm.sf(5, 2, scale=np.e)),
        (LOGARITHM, 0.0, 1.0),
        (Transform(0.5, 0.25, True), 0.0, stats.norm.sf(0.5, 1, 2)),
        (Transform(0.5, 0.25, True), -1.0, 1.0),
    ],
)
def test_exceedance_matches_closed_form(transform, threshold, expected):
    assert transform.compute_exceedance(np.ones(1), np.full(1, 4.0), threshold)[0] == pytest.approx(expected)
