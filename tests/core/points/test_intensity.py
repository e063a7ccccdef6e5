"""Interpolation of intensities that are known only at the points."""

import numpy as np
import pytest

from geovariate.core.points.intensity import IntensitySurface
from geovariate.core.space import EARTH, PLANE

RNG = np.random.default_rng(0)
COORDS = np.vstack([RNG.random((300, 2)), np.full((20, 2), 3.0)])  # the last 20 coincide
QUERY_COORDS = RNG.uniform(0.1, 0.9, (200, 2))


def compute_true_intensity(coords):
    return np.exp(-6 * np.sum((coords - 1.2) ** 2, axis=1))


@pytest.fixture(scope="module", params=[PLANE, EARTH], ids=["plane", "sphere"])
def surface(request):
    return IntensitySurface.from_points(COORDS, compute_true_intensity(COORDS), request.param)


def test_interpolation_recovers_curvature(surface):
    relative_errors = np.abs(surface.evaluate(QUERY_COORDS) / compute_true_intensity(QUERY_COORDS) - 1)
    # Even the true gradient would err by 6 times the squared distance to the nearest point: 0.4 % in the median.
    assert np.median(relative_errors) < 0.002


def test_surface_is_constant_around_coincident_points(surface):
    assert surface.evaluate(np.array([[3.1, 3.0]])) == compute_true_intensity(COORDS)[-1]
