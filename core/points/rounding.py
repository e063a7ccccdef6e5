"""Detection of the grid to which coordinates were rounded, so that simulated patterns can be rounded likewise."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import FloatArray
from ..space import Space
from ..spatial.longitudes import wrap_longitudes

# Of the extent. Values that differ by less are equal: in double precision, and after storage in single precision.
RELATIVE_TOLERANCES = (1e-8, 1e-4)
MAX_LATITUDE = 90
MIN_LEVEL_COUNT = 5  # distinct values per axis; fewer may be equally spaced by chance
MAX_RELATIVE_RESIDUAL = 0.05  # of the step
# Rounding gives a Poisson number of duplicates. Above this mean, the probability of none is below 0.001.
MAX_EXPECTED_DUPLICATE_COUNT = 7.0


@dataclass(frozen=True, eq=False)
class CoordinateGrid:
    """An axis-aligned grid on whose nodes all points lie."""

    origin: FloatArray  # (2,) the node with the smallest coordinates
    steps: FloatArray  # (2,) in the unit of the coordinates
    cell_sides: FloatArray  # (2,) in the distance unit, at the points' median
    is_lonlat: bool

    def round_coords(self, coords: FloatArray) -> FloatArray:
        """Return the node nearest to each of `coords` (n, 2)."""
        if self.is_lonlat:
            coords = np.column_stack([wrap_longitudes(coords[:, 0], self.origin[0] - self.steps[0] / 2), coords[:, 1]])
        return self.clip_latitudes(self.origin + np.rint((coords - self.origin) / self.steps) * self.steps)

    def clip_latitudes(self, coords: FloatArray) -> FloatArray:
        """Return `coords` (n, 2), with any latitude beyond a pole moved to it."""
        return coords.clip([-np.inf, -MAX_LATITUDE], [np.inf, MAX_LATITUDE]) if self.is_lonlat else coords

    def expects_duplicates(self, point_count: int, area: float) -> bool:
        """Return whether rounding `point_count` uniform points in `area` would almost surely give duplicates."""
        pair_count = point_count * (point_count - 1) / 2
        return bool(pair_count * self.cell_sides.prod() / area > MAX_EXPECTED_DUPLICATE_COUNT)


def detect_coordinate_grid(coords: FloatArray, space: Space) -> CoordinateGrid | None:
    """Return the grid that contains all `coords` (n, 2) in `space`, or None if they are continuous."""
    steps = np.array([_detect_step(values) for values in coords.T])
    if not steps.all():
        return None
    median = np.median(coords, axis=0)
    neighbours = median - np.diag(np.copysign(steps, median))  # towards the equator, to keep the latitude valid
    cell_sides = space.compute_distances(space.embed(median[None]), space.embed(neighbours))[0]
    return CoordinateGrid(coords.min(axis=0), steps, cell_sides, is_lonlat=space.radius is not None)


def _detect_step(values: FloatArray) -> float:
    """Return the smallest gap between `values` if all gaps are multiples of it, and else 0."""
    all_gaps = np.diff(np.sort(values))
    for tolerance in RELATIVE_TOLERANCES:
        gaps = all_gaps[all_gaps > tolerance * all_gaps.sum()]
        if len(gaps) + 1 < MIN_LEVEL_COUNT:
            break
        step = np.median(gaps[gaps < 1.5 * gaps.min()])
        multiples = np.rint(gaps / step)
        step = all_gaps.sum() / multiples.sum()
        if np.abs(gaps / step - multiples).max() <= MAX_RELATIVE_RESIDUAL:
            return float(step)
    return 0.0
