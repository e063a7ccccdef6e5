import numpy as np
import pytest

from geovariate.core.areal.graph import Graph
from geovariate.core.areal.proximity import compute_max_nearest_distance, connect_components, nearest, within_distance
from geovariate.core.errors import InputError
from geovariate.core.space import EARTH
from geovariate.tests.helpers.areal_maps import (
    intersect_all_pairs,
    list_pairs,
    make_squares,
)


def make_polar_points():
    """Return coordinates near the pole, and their distance matrix."""
    coords = np.random.default_rng(0).uniform((-180, 60), (180, 89), (200, 2))
    return coords, EARTH.compute_distances(EARTH.embed(coords), EARTH.embed(coords))


def test_nearest_neighbours_match_brute_force():
    coords, distances = make_polar_points()
    is_neighbour = distances <= np.sort(distances)[:, 5, None]
    expected = np.argwhere(np.triu(is_neighbour | is_neighbour.T, 1)).tolist()
    assert list_pairs(nearest(coords, 5, space=EARTH)) == expected


def test_distance_band_matches_brute_force():
    coords, distances = make_polar_points()
    assert list_pairs(within_distance(coords, 4e5, space=EARTH)) == np.argwhere(np.triu(distances <= 4e5, 1)).tolist()


def test_max_nearest_distance_matches_brute_force():
    coords, distances = make_polar_points()
    assert compute_max_nearest_distance(coords, space=EARTH) == pytest.approx(np.sort(distances)[:, 1].max())


def test_tied_neighbours_are_all_linked_in_rotated_lattice():
    coords = np.indices((6, 6)).reshape(2, -1).T @ np.array([[0.8, 0.6], [-0.6, 0.8]]) + 5e6
    assert list_pairs(nearest(coords, 1)) == intersect_all_pairs(make_squares(6), rook=True)


def test_higher_order_links_of_path_graph():
    chain = Graph.from_links(5, range(4), range(1, 5))
    assert list_pairs(chain.expand_to_order(3)) == [
        [first_rows, second_rows]
        for first_rows in range(5)
        for second_rows in range(first_rows + 1, min(first_rows + 4, 5))
    ]


def test_components_are_connected_at_nearest_areas():
    coords = np.column_stack([[0, 1, 2, 10, 11, 14, 30, 31.0], np.zeros(8)])
    graph = Graph.from_links(8, [0, 1, 3], [1, 2, 4])
    assert list_pairs(connect_components(graph, coords)) == [[0, 1], [1, 2], [3, 4], [4, 5], [6, 7]]
    assert list_pairs(connect_components(graph, coords, islands_only=False)) == [
        [first_rows, first_rows + 1] for first_rows in range(7)
    ]


def test_distance_band_over_link_limit_is_rejected():
    with pytest.raises(InputError, match="DISTANCE"):
        within_distance(np.random.default_rng(0).random((9_000, 2)), 2.0)
