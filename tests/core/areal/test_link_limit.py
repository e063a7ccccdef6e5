"""Contiguity refuses too many links before it lists them."""

import numpy as np
import pytest
import shapely

from geovariate.core.areal.contiguity import contiguity
from geovariate.core.errors import InputError

X, Y = np.indices((100, 100)).reshape(2, -1)
SQUARES = shapely.box(X, Y, X + 1, Y + 1)


def test_tolerance_that_links_all_pairs_is_refused():
    with pytest.raises(InputError, match=r"50,000,000 links.*30,000,000.*TOLERANCE"):
        contiguity(SQUARES, tolerance=200)


def test_small_tolerance_on_many_polygons_is_accepted():
    assert contiguity(SQUARES, tolerance=0.01).graph.link_count == 2 * 100 * 99 + 2 * 99 * 99
