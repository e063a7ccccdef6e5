"""The kernel estimate of the intensity, against direct sums."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import norm

from geovariate.core.points.ripley import ripley_k
from geovariate.tests.helpers.point_patterns import UNIT_SQUARE


def test_estimated_intensity_matches_direct_sums():
    bandwidth = 0.125
    coords = np.random.default_rng(0).random((300, 2)) ** (0.5, 1)
    pattern = ripley_k(coords, UNIT_SQUARE, intensity="estimated", simulations=0).pattern
    coords = pattern.coords
    kernel_masses = (norm.cdf(1, coords, bandwidth) - norm.cdf(0, coords, bandwidth)).prod(axis=1)
    kernel = np.exp(-cdist(coords, coords, "sqeuclidean") / (2 * bandwidth**2)) / (2 * np.pi * bandwidth**2)
    kernel /= kernel_masses[:, None]
    pilot = kernel.sum(axis=1)
    np.testing.assert_allclose(1 / pattern.inverse_intensity, pilot * (kernel @ (1 / pilot)), rtol=0.03)
