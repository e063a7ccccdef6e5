"""Duplicates and rounded coordinates."""

import numpy as np
import pytest
import shapely

from geovariate.core.errors import SeriousWarning
from geovariate.core.points.ripley import ripley_k
from geovariate.core.points.rounding import detect_coordinate_grid
from geovariate.core.space import EARTH, PLANE
from geovariate.tests.helpers.point_patterns import UNIT_SQUARE, make_lattice

LONLAT = np.random.default_rng(0).uniform([-1.7, 53.7], [-1.4, 53.9], (200, 2))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_rounding_step_is_detected(dtype):
    grid = detect_coordinate_grid(LONLAT.round(2).astype(dtype).astype(float), EARTH)
    np.testing.assert_allclose(grid.steps, 0.01, rtol=1e-4)
    np.testing.assert_allclose(grid.cell_sides, [1112 * np.cos(np.radians(53.8)), 1112], rtol=1e-2)


@pytest.mark.parametrize("point_count", [2, 5, 30, 20_000])
def test_continuous_coordinates_have_no_grid(point_count):
    assert detect_coordinate_grid(np.random.default_rng(0).random((point_count, 2)), PLANE) is None


@pytest.mark.parametrize("window", [None, shapely.box(-1.7, 53.7, -1.4, 53.9)], ids=["hull", "box"])
def test_simulations_of_rounded_points_have_no_pairs_within_a_cell(window):
    result = ripley_k(LONLAT.round(2), window, space=EARTH, simulations=19)
    assert not result.envelope.pointwise_upper[result.r < 650].any()
    assert result.envelope.p_value > 0.05


def test_fully_occupied_grid_shows_no_departure():
    coords = np.tile((make_lattice(6) + 0.5) / 6, (4, 1))
    assert ripley_k(coords, UNIT_SQUARE, simulations=19).envelope.p_value == 1


def test_lattice_without_duplicates_has_serious_warning():
    notes = ripley_k((make_lattice(9) + 0.5) / 9, UNIT_SQUARE, simulations=0).notes
    assert isinstance(notes[0], SeriousWarning)
    assert "taken as exact" in notes[0]
