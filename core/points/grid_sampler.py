"""Random points on the grid to which the observed coordinates were rounded."""

from __future__ import annotations

import numpy as np

from ..arrays import BoolArray, FloatArray
from ..spatial.coincident_points import group_coincident_points
from ..spatial.projections import CylindricalEqualArea
from .intensity import IntensitySurface
from .rejection_sampler import QUADRANT_DIRECTIONS, RejectionSampler
from .rounding import CoordinateGrid
from .window import Window

OVERSAMPLING_FACTOR = 1.1
OVERSAMPLING_COUNT = 20
MAX_BATCH_COUNT = 30  # draws each node of a fully occupied grid, but for a probability of exp(-33)


class GridSampler:
    """Draws continuous points, rounds them, and discards duplicates, as was done to the observed points.

    Args:
        window: The study area.
        projection: The equal-area projection in which points are drawn.
        surface: The intensity. None samples uniformly.
        grid: The grid to round to.
        observed_coords: The observed points (n, 2).
        is_random: Which of them (n,) are replaced. The nodes of the others are not drawn.
    """

    def __init__(
        self,
        window: Window,
        projection: CylindricalEqualArea,
        surface: IntensitySurface | None,
        grid: CoordinateGrid,
        observed_coords: FloatArray,
        is_random: BoolArray,
    ) -> None:
        self._window = window.free_region or window
        self._surface = surface
        self._grid = grid
        self._fixed_nodes = grid.round_coords(observed_coords[~is_random])
        self._observed_nodes = grid.round_coords(observed_coords[is_random])
        proposal_window = window
        if window.hull_vertices is not None:  # the cells of the nodes on a hull extend beyond it
            corners = (window.hull_vertices[:, None] + QUADRANT_DIRECTIONS * grid.steps / 2).reshape(-1, 2)
            proposal_window = Window.from_convex_hull(grid.clip_latitudes(corners), window.space)
        self._sampler = RejectionSampler(proposal_window, projection, surface)

    def draw_points(self, point_count: int, rng: np.random.Generator) -> FloatArray:
        """Return the coordinates (`point_count`, 2) of distinct random nodes in the window, using `rng`."""
        nodes = self._fixed_nodes
        total_count = len(nodes) + point_count
        batch_size = int(OVERSAMPLING_FACTOR * point_count) + OVERSAMPLING_COUNT
        for _ in range(MAX_BATCH_COUNT):
            nodes = _append_distinct(nodes, self._draw_nodes(batch_size, rng))
            if len(nodes) >= total_count:
                break
        else:  # the data occupy nearly every node, or have two types at most of them
            nodes = _append_distinct(nodes, rng.permutation(self._observed_nodes))
        return np.resize(nodes[len(self._fixed_nodes) : total_count], (point_count, 2))

    def _draw_nodes(self, proposal_count: int, rng: np.random.Generator) -> FloatArray:
        """Return those of `proposal_count` rounded random points that the window covers."""
        nodes = self._grid.round_coords(self._sampler.draw_points(proposal_count, rng))
        is_valid = self._window.mask_covered(nodes)
        if self._surface:
            is_valid &= self._surface.evaluate(nodes) > 0
        return nodes[is_valid]


def _append_distinct(nodes: FloatArray, candidates: FloatArray) -> FloatArray:
    """Return the distinct rows of `nodes` and then of `candidates`, in their order."""
    nodes = np.vstack([nodes, candidates])
    return nodes[group_coincident_points(nodes)[0]]
