"""Detection of failed geocodes, remote features and repeated geometries."""

import numpy as np
import pytest
import shapely

from geovariate.algorithms.inputs.screening.repeated_locations import find_repeated_locations
from geovariate.algorithms.inputs.screening.stray_locations import find_failed_geocodes, find_remote_points
from geovariate.benchmarks.calibration.screening import CLEAN_PATTERNS


@pytest.mark.parametrize("n", [30, 400])
@pytest.mark.parametrize("name", CLEAN_PATTERNS)
def test_clean_patterns_have_no_remote_points(name, n):
    rng = np.random.default_rng(0)
    assert np.mean([find_remote_points(CLEAN_PATTERNS[name](rng, n)).any() for _ in range(300)]) <= 0.01


def test_remote_points_at_several_distances_are_found():
    points = np.vstack([[[8, 0], [0, -300], [5e4, 5e4]], np.random.default_rng(0).uniform(size=(100, 2))])
    assert np.flatnonzero(find_remote_points(points)).tolist() == [0, 1, 2]


def test_second_study_area_is_not_remote():
    points = np.random.default_rng(0).uniform(size=(100, 2))
    points[:20] += 50
    assert not find_remote_points(points).any()


@pytest.mark.parametrize("failed_count", [1, 60])
def test_points_at_the_origin_far_from_the_rest_are_failed_geocodes(failed_count):
    lonlat = np.random.default_rng(0).uniform([-10, 36], [30, 60], (100, 2))
    lonlat[:failed_count] = 0
    assert find_failed_geocodes(lonlat, np.zeros(2), 0).sum() == failed_count


def test_corner_of_a_lattice_is_not_a_failed_geocode():
    assert not find_failed_geocodes(np.indices((10, 10)).reshape(2, -1).T * 5.0, np.zeros(2), 0).any()


def test_concentric_polygons_are_not_repeats():
    squares = shapely.box([-1, -2], [-1, -2], [1, 2], [1, 2])
    assert find_repeated_locations(np.zeros((2, 2)), squares) is None


@pytest.mark.parametrize(("rows", "is_panel"), [([0, 1, 2, 3, 4, 0], False), ([0, 1, 2, 0, 1, 2], True)])
def test_panel_is_told_from_a_few_coincident_points(rows, is_panel):
    coords = np.random.default_rng(0).uniform(size=(5, 2))[rows]
    repeats = find_repeated_locations(coords, shapely.points(coords))
    assert repeats.location_indices.tolist() == rows
    assert repeats.is_panel == is_panel
