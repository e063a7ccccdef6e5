"""`mask_near_data`: the grid cells that lie near the data."""

import numpy as np
import pytest

from geovariate.core.space import PLANE
from geovariate.core.spatial.grid import Grid, mask_near_data

CELL_CENTRES = Grid.from_bounds((0.05, 0.05, 0.95, 0.95), None).compute_centres()


@pytest.fixture(params=[3_000, 30_000])
def points(request):
    return np.random.default_rng(request.param).uniform(size=(request.param, 2))


def compute_radii(coords):
    return np.hypot(*(coords - 0.5).T)


def test_mask_of_uniform_points_has_no_holes(points):
    assert mask_near_data(CELL_CENTRES, points, PLANE).all()


def test_mask_excludes_a_region_without_points(points):
    outer_points = points[compute_radii(points) > 0.2]
    inner_cells = CELL_CENTRES[compute_radii(CELL_CENTRES) < 0.1]
    assert not mask_near_data(inner_cells, outer_points, PLANE).any()
