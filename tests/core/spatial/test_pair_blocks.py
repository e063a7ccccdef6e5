"""Sums over blocks of pairs, against a full distance matrix."""

import numpy as np
import pytest

from geovariate.core.spatial.pair_blocks import PairIndex
from geovariate.tests.helpers.point_patterns import make_lattice, make_pair_search_cases

CASES = make_pair_search_cases()


def sum_by_bin(bin_indices, bin_count, values=None):
    weights = None if values is None else values.ravel()
    return np.bincount(bin_indices.ravel(), weights, bin_count)[:bin_count].astype(float)


@pytest.mark.parametrize(("coords", "space", "max_distance"), CASES.values(), ids=CASES)
def test_every_pair_is_summed_once(coords, space, max_distance):
    values = np.random.default_rng(1).normal(size=len(coords))
    bin_count = 7

    def reduce_block(block):
        bin_indices = block.compute_bin_indices(bin_count)
        terms = (None, block.distances, block.compute_differences(values) ** 2)
        return np.array([sum_by_bin(bin_indices, bin_count, term) for term in terms])

    actual = PairIndex(coords, space).sum_pairs(reduce_block, max_distance)

    i, j = np.triu_indices(len(coords), 1)
    distances = space.compute_distances(space.embed(coords), space.embed(coords))[i, j]
    expected = [
        np.histogram(distances, bin_count, (0, max_distance), weights=weights)[0]
        for weights in (None, distances, (values[i] - values[j]) ** 2)
    ]
    np.testing.assert_allclose(actual, expected, rtol=1e-9)


@pytest.mark.parametrize(("coords", "space", "max_distance"), CASES.values(), ids=CASES)
def test_each_centre_is_one_row_with_all_its_targets(coords, space, max_distance):
    centre_indices = np.arange(0, len(coords), 2)
    is_target = np.arange(len(coords)) % 3 < 2
    actual_checksums = np.zeros(len(coords))

    def reduce_block(block):
        actual_checksums[block.rows] = (block.distances < block.search_radius) @ (block.columns + 1)
        return np.array(len(block.rows))

    pair_index = PairIndex(coords, space)
    row_count = pair_index.sum_pairs_by_centre(reduce_block, max_distance, centre_indices, is_target=is_target)

    is_pair = space.compute_distances(space.embed(coords), space.embed(coords)) <= max_distance
    np.fill_diagonal(is_pair, False)
    expected_checksums = (is_pair & is_target) @ np.arange(1, len(coords) + 1)
    assert row_count == len(centre_indices)
    np.testing.assert_array_equal(actual_checksums[centre_indices], expected_checksums[centre_indices])


@pytest.mark.parametrize("origin", [0, 5e6])
def test_bin_includes_its_upper_edge_on_rotated_lattice(origin):
    rotation = np.array([[np.cos(0.4), np.sin(0.4)], [-np.sin(0.4), np.cos(0.4)]])
    coords = make_lattice(5) * 0.1 @ rotation + origin
    pair_counts = PairIndex(coords).sum_pairs(lambda block: sum_by_bin(block.compute_bin_indices(2), 2), 0.2)
    assert pair_counts.tolist() == [40, 32 + 30]
