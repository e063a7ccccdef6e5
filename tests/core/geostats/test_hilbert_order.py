"""The Hilbert curve order."""

import numpy as np

from geovariate.core.geostats.hilbert_order import compute_hilbert_order
from geovariate.tests.helpers.geostats import make_lattice


def test_consecutive_cells_of_square_grid_are_adjacent():
    cells = make_lattice(16, 16) * 3.0
    steps = np.diff(cells[compute_hilbert_order(cells)], axis=0)
    assert (np.abs(steps).sum(axis=1) == 3).all()
