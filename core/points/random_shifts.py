"""Random shifts of one type against the other, which test independence (Lotwick and Silverman 1982).

The shifts are toroidal in the window's bounding box. Unless the window fills the box, a shifted copy covers only part
of it, so further copies fill the rest: each replaces the points in the part that it covers.
"""

from __future__ import annotations

from math import ceil, log

import numpy as np

from ..arrays import FloatArray, IntArray
from ..cancellation import raise_if_cancelled
from ..errors import InputError
from .bounding_box import BoundingBox
from .events import EventSelection
from .pattern import PointPattern
from .window import Window

UNCOVERED_FRACTION = 0.005  # of the window, expected after all copies
MIN_FILL_FRACTION = 0.01  # of the bounding box; the number of copies is inversely proportional to it


class RandomShifter:
    """Keeps the centres of a pattern and shifts its targets, which retain their own clustering and intensities.

    Args:
        pattern: The observed pattern, with two types.
        window: The study area.
        events: Its events. If their coordinates are rounded, so are the shifted ones.

    Raises:
        InputError: If the window fills less than `MIN_FILL_FRACTION` of its bounding box.
    """

    def __init__(self, pattern: PointPattern, window: Window, events: EventSelection) -> None:
        self._pattern = pattern
        self._window = window
        self._grid = events.grid
        self._box = BoundingBox.from_window(window, events.projection)
        self._target_indices = np.flatnonzero(pattern.target_weights)
        self._targets = self._box.project(pattern.coords[self._target_indices])
        fill_fraction = window.area / self._box.side_lengths.prod()
        if fill_fraction < MIN_FILL_FRACTION:
            raise InputError(
                f"The study area fills {fill_fraction:.2%} of its bounding box, and random shifts need "
                f"{MIN_FILL_FRACTION:.0%}. Analyse its parts separately, or set NULL_MODEL to labelling."
            )
        self._copy_count = ceil(log(UNCOVERED_FRACTION) / log(max(1 - fill_fraction, UNCOVERED_FRACTION)))

    def simulate_pattern(self, rng: np.random.Generator) -> PointPattern:
        """Return the centres with randomly shifted targets, using `rng`."""
        target_coords, source_indices = self._shift_targets(rng)
        while not len(source_indices):
            target_coords, source_indices = self._shift_targets(rng)
        pattern = self._pattern
        centre_indices = pattern.centre_indices
        indices = np.concatenate([centre_indices, source_indices])
        return PointPattern(
            np.vstack([pattern.coords[centre_indices], target_coords]),
            np.arange(len(indices)) < len(centre_indices),
            None if pattern.inverse_intensity is None else pattern.inverse_intensity[indices],
        )

    def _shift_targets(self, rng: np.random.Generator) -> tuple[FloatArray, IntArray]:
        """Return the coordinates of the shifted targets in the window, and the index of each one's original."""
        box = self._box
        shifts = rng.random((self._copy_count, 2)) * box.side_lengths
        box_coords = np.empty((0, 2))
        source_indices = np.empty(0, dtype=np.intp)
        for shift in shifts:
            raise_if_cancelled()
            is_retained = ~self._window.mask_inside(box.unproject((box_coords - shift) % box.side_lengths))
            shifted = (self._targets + shift) % box.side_lengths
            is_inside = self._window.mask_inside(box.unproject(shifted))
            box_coords = np.vstack([box_coords[is_retained], shifted[is_inside]])
            source_indices = np.concatenate([source_indices[is_retained], self._target_indices[is_inside]])
        coords = box.unproject(box_coords)
        if self._grid is None:
            return coords, source_indices
        coords = self._grid.round_coords(coords)
        is_covered = self._window.mask_covered(coords)
        return coords[is_covered], source_indices[is_covered]
