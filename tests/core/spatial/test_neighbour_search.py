"""The k-d tree that underlies the neighbour search."""

import numpy as np

from geovariate.core.space import PLANE
from geovariate.core.spatial.neighbour_search import split_into_leaves


def test_leaf_boundaries_do_not_overflow_with_32_bit_default_integers(monkeypatch):
    """As with numpy 1 on Windows. The leaf count times the point count exceeds 2^31."""
    points = np.random.default_rng(0).random((140_000, 2))
    arange = np.arange
    monkeypatch.setattr(np, "arange", lambda stop, dtype=np.int32: arange(stop, dtype=dtype))
    leaves = split_into_leaves(points, PLANE, 8, halvings=0)
    monkeypatch.undo()
    assert {len(leaf.rows) for leaf in leaves} == {8}
    np.testing.assert_array_equal(np.sort(np.concatenate([leaf.rows for leaf in leaves])), np.arange(140_000))
