"""Regular raster grids, and which of their cells lie near the data."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import ceil, floor, log
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import BoolArray, FloatArray
from ..errors import InputError
from ..space import Space
from ..threads import get_thread_count
from ..validation import check_size_limit

DEFAULT_CELLS_ACROSS = 250
MAX_CELL_COUNT = 25_000_000
MAX_VALUE_COUNT = 250_000_000  # cells times bands: 2 GB
CELL_TOLERANCE = 1e-6  # in cells, for the rounding of an extent that is a whole number of them

# Neighbour ranks, of which a point is the first itself. The widest gap among n random points has room for about
# ln n more, so a rank well past that leaves no holes.
LOCAL_SPACING_RANK = 4
WIDE_SPACING_RANK = 8
# Limits on the distance from the data, as fractions of their bounding box's diagonal.
MAX_LOCAL_DISTANCE = 1 / 10
MAX_WIDE_DISTANCE = 1 / 4
MAX_ENCLOSED_DISTANCE = 1 / 8

type Bounds = tuple[float, float, float, float]  # west, south, east, north


@dataclass(frozen=True)
class Grid:
    """A north-up grid, whose rows run from north to south."""

    west: float
    north: float
    cell_width: float
    cell_height: float
    columns: int
    rows: int

    @classmethod
    def from_bounds(cls, bounds: Bounds, cell_size: float | None, *, bands: int = 1) -> Grid:
        """Return square cells that cover `bounds`, anchored at the north-west corner.

        Args:
            bounds: West, south, east and north.
            cell_size: None gives `DEFAULT_CELLS_ACROSS` cells along the longer side.
            bands: The number of bands to be held in memory; 0 if the raster is streamed.

        Raises:
            InputError: If the cells have no size, or are too many.
        """
        west, south, east, north = bounds
        if cell_size is None:
            cell_size = max(east - west, north - south) / DEFAULT_CELLS_ACROSS
        if not cell_size > 0:
            raise InputError("The raster's cells would have no size. Give a CELL_SIZE above zero, and an EXTENT.")
        columns, rows = (max(1, ceil(span / cell_size - CELL_TOLERANCE)) for span in (east - west, north - south))
        if bands:
            remedy = "Give a larger cell size (CELL_SIZE) or a smaller extent."
            check_size_limit(columns * rows, min(MAX_CELL_COUNT, MAX_VALUE_COUNT // bands), "raster cell", remedy)
        return cls(west, north, cell_size, cell_size, columns, rows)

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    @property
    def bounds(self) -> Bounds:
        east = self.west + self.columns * self.cell_width
        south = self.north - self.rows * self.cell_height
        return self.west, south, east, self.north

    @property
    def geotransform(self) -> tuple[float, ...]:
        return self.west, self.cell_width, 0.0, self.north, 0.0, -self.cell_height

    def get_strip(self, top: int, row_count: int) -> Grid:
        """Return the `row_count` rows from the row `top`."""
        return replace(self, north=self.north - top * self.cell_height, rows=row_count)

    def crop(self, bounds: Bounds) -> Grid:
        """Return the cells that overlap `bounds`, or raise `InputError` if there are none."""
        west, south, east, north = bounds
        left = max(0, floor((west - self.west) / self.cell_width + CELL_TOLERANCE))
        right = min(self.columns, ceil((east - self.west) / self.cell_width - CELL_TOLERANCE))
        top = max(0, floor((self.north - north) / self.cell_height + CELL_TOLERANCE))
        bottom = min(self.rows, ceil((self.north - south) / self.cell_height - CELL_TOLERANCE))
        if left >= right or top >= bottom:
            raise InputError("EXTENT lies outside the first raster. Check its coordinates and CRS, or leave it empty.")
        return replace(self.get_strip(top, bottom - top), west=self.west + left * self.cell_width, columns=right - left)

    def compute_coords(self, rows: Any, columns: Any) -> FloatArray:
        """Return the coordinates (m, 2) at `rows` and `columns` (m,), whose whole values are cell centres."""
        x = self.west + (columns + 0.5) * self.cell_width
        y = self.north - (rows + 0.5) * self.cell_height
        return np.column_stack([x, y])

    def compute_centres(self, mask: BoolArray | None = None) -> FloatArray:
        """Return the centres (m, 2) of all cells, or of those marked in `mask` (rows, columns), row by row."""
        return self.compute_coords(*np.nonzero(np.ones(self.shape, dtype=bool) if mask is None else mask))

    def build_image(self, values: FloatArray, mask: BoolArray) -> FloatArray:
        """Return an image (rows, columns) with `values` in the cells of `mask`, and NaN elsewhere."""
        image = np.full(self.shape, np.nan)
        image[mask] = values
        return image


def mask_near_data(
    targets: FloatArray,
    coords: FloatArray,
    space: Space,
    *,
    min_distance: float = 0.0,
    is_enclosed: BoolArray | bool = False,
) -> BoolArray:
    """Return which targets lie within the data's own spacing of a data point.

    Args:
        targets: Locations (m, 2).
        coords: The data's locations (n, 2).
        space: Measures the distances.
        min_distance: A target within this distance is always near.
        is_enclosed: Marks targets (m,) among the data, which may lie up to `MAX_ENCLOSED_DISTANCE` from them.
    """
    points = space.embed(coords)
    tree = cKDTree(points, balanced_tree=False)
    thread_count = get_thread_count()
    distances, nearest_indices = tree.query(space.embed(targets), workers=thread_count)
    used_indices, positions = np.unique(nearest_indices, return_inverse=True)
    ranks = [min(rank, len(points)) for rank in (LOCAL_SPACING_RANK, WIDE_SPACING_RANK + round(log(len(points))))]
    local_spacings, wide_spacings = tree.query(points[used_indices], ranks, workers=thread_count)[0].T
    diagonal = np.linalg.norm(np.ptp(points, axis=0))
    radii = np.maximum(
        np.minimum(local_spacings, MAX_LOCAL_DISTANCE * diagonal),
        min(np.median(wide_spacings), MAX_WIDE_DISTANCE * diagonal),
    )
    min_radii = np.maximum(min_distance, np.where(is_enclosed, MAX_ENCLOSED_DISTANCE * diagonal, 0.0))
    return distances <= np.maximum(radii[positions], min_radii)
