"""Lists of pairs, against a full distance matrix."""

import numpy as np
import pytest

from geovariate.core.spatial.pair_lists import StripIndex
from geovariate.tests.helpers.point_patterns import make_pair_search_cases

CASES = make_pair_search_cases()


def list_pairs(points, space, max_distance, is_centre=None):
    """Return the indices (p, 2) of the listed pairs that are within `max_distance`."""
    strip_index = StripIndex(points, space, max_distance, is_centre)
    batches = []

    def collect_batch(batch):
        pairs = np.column_stack(
            [batch.get_centre_values(strip_index.order), batch.get_target_values(strip_index.order)]
        )
        batches.append(pairs[batch.distances <= max_distance])
        return np.zeros(())

    strip_index.sum_pairs(collect_batch, batch_pair_count=2**13)
    return np.concatenate(batches)


def sort_rows(pairs):
    return pairs[np.lexsort(pairs.T[::-1])]


@pytest.mark.parametrize(("coords", "space", "max_distance"), CASES.values(), ids=CASES)
def test_every_unordered_pair_is_listed_once(coords, space, max_distance):
    points = space.embed(coords)
    actual = np.sort(list_pairs(points, space, max_distance), axis=1)
    expected = np.argwhere(np.triu(space.compute_distances(points, points) <= max_distance, 1))
    np.testing.assert_array_equal(sort_rows(actual), expected)


@pytest.mark.parametrize(("coords", "space", "max_distance"), CASES.values(), ids=CASES)
def test_every_pair_from_centre_to_target_is_listed_once(coords, space, max_distance):
    points = space.embed(coords)
    is_centre = np.arange(len(coords)) % 3 == 0
    actual = list_pairs(points, space, max_distance, is_centre)
    expected = np.argwhere((space.compute_distances(points, points) <= max_distance) & np.outer(is_centre, ~is_centre))
    np.testing.assert_array_equal(sort_rows(actual), expected)
