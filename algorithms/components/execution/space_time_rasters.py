"""Reading space-time data from a raster with a band per time."""

from __future__ import annotations

import numpy as np
import shapely

from ....core.arrays import BoolArray, FloatArray
from ....core.components.anomalies import check_field_size
from ....core.components.time_axis import TimeAxis
from ....core.errors import InputError
from ....core.progress import Progress
from ....core.spatial.grid import MAX_CELL_COUNT
from ....core.spatial.longitudes import TURN_OFFSETS
from ....core.validation import check_size_limit
from ...framework.arguments import Arguments
from ...framework.reporter import Reporter
from ...inputs.crs import DistanceFrame, is_geographic
from ...inputs.geometries import GeometryArray
from ...inputs.prediction_grid import PredictionGrid, rasterise_polygons
from ...inputs.raster_reader import RasterReader, open_raster, open_rasters
from ...inputs.vector_reader import POLYGONS, read_features, report_frame
from .band_stack import STRIP_VALUE_COUNT
from .band_times import select_time_bands
from .curvilinear_cells import CurvilinearCells
from .space_time_data import SpaceTimeData

CRS_SAMPLES_PER_AXIS = 20  # cells at which the CRS's distortion is measured
READER_FLAGS = {"pool_bands": True, "allow_curvilinear": True}


def read_raster_data(
    arguments: Arguments, reporter: Reporter, name: str, prefix: str = "", *, apply_mask: bool = True
) -> SpaceTimeData:
    """Read a raster with a band per time. Its sites are the cells that have a value at any time.

    Args:
        arguments: The tool's arguments.
        reporter: Receives progress and warnings.
        name: The raster's parameter.
        prefix: Precedes the name BANDS.
        apply_mask: Use only the cells that MASK, MASK_RASTER and INVERT_MASK select.

    Raises:
        InputError: If no cell has a value, a time has several bands, or the data are too large.
    """
    raster = open_raster(arguments, reporter, name, **READER_FLAGS)
    return _read_cells(arguments, reporter, raster, arguments.format_label(name), prefix, apply_mask=apply_mask)


def read_raster_list(arguments: Arguments, reporter: Reporter, name: str) -> list[SpaceTimeData]:
    """Read each raster of the parameter `name` as `read_raster_data` does, with all its bands and without a mask."""
    rasters = open_rasters(arguments, reporter, name, **READER_FLAGS) if arguments.is_set(name) else []
    return [_read_cells(arguments, reporter, raster, f'"{raster.name}"', name, apply_mask=False) for raster in rasters]


def find_points_in_polygons(coords: FloatArray, polygons: GeometryArray, frame: DistanceFrame) -> BoolArray:
    """Return which of `coords` (m, 2) in `frame` lie in any of `polygons`, which are in its CRS."""
    x, y = frame.transform_to_layer(coords).T
    region = shapely.union_all(polygons)
    shapely.prepare(region)
    offsets = TURN_OFFSETS if is_geographic(frame.crs) else (0,)
    return np.any([shapely.intersects_xy(region, x + offset, y) for offset in offsets], axis=0)


def _read_cells(
    arguments: Arguments, reporter: Reporter, raster: RasterReader, label: str, prefix: str, *, apply_mask: bool
) -> SpaceTimeData:
    grid = raster.grid
    remedy = 'Make it coarser with "Warp (reproject)".'
    check_size_limit(grid.rows * grid.columns, MAX_CELL_COUNT, "raster cell", remedy)
    band_numbers, time_axis = select_time_bands(arguments, raster, prefix)
    check_field_size(len(band_numbers), 1)
    progress = reporter.start_stage(f"Reading {label}", 0.1)
    frame = _choose_frame(reporter, raster)
    mask = np.ones(grid.shape, dtype=bool)
    if apply_mask and (arguments.is_set("MASK") or arguments.is_set("MASK_RASTER")):
        all_cells = _locate_cells(raster, frame, mask)
        mask = all_cells.filter_cells(_read_mask(arguments, reporter, all_cells)).mask
    values, mask = _read_observed_cells(raster, band_numbers, mask, progress)
    if not mask.any():
        raise InputError(f"No cell of {label} has a value. Check its bands, and the mask if there is one.")
    cells = _locate_cells(raster, frame, mask)
    return SpaceTimeData(
        name=raster.name,
        time_axis=time_axis
        or TimeAxis([f"Band {number}" for number in band_numbers], np.array(band_numbers, dtype=float)),
        values=values if len(cells.coords) == values.shape[1] else values[:, cells.mask[mask]],
        coords=cells.coords,
        frame=frame,
        cells=cells,
        has_time_labels=time_axis is not None,
    )


def _locate_cells(raster: RasterReader, frame: DistanceFrame, mask: BoolArray) -> PredictionGrid | CurvilinearCells:
    """Return those cells in `mask` that have a location."""
    if raster.geolocation is not None:
        return CurvilinearCells(frame, raster.geolocation, mask & np.isfinite(raster.geolocation).all(axis=2))
    coords = frame.transform_from_layer(raster.grid.compute_centres(mask))
    return PredictionGrid(raster.grid, frame, mask, coords).filter_cells(np.isfinite(coords).all(axis=1))


def _choose_frame(reporter: Reporter, raster: RasterReader) -> DistanceFrame:
    """Return the frame for distances, judged on a regular sample of the raster's cells."""
    if raster.geolocation is not None:
        return DistanceFrame.from_crs(raster.crs, raster.geolocation[np.isfinite(raster.geolocation).all(axis=2)])
    grid = raster.grid
    is_sampled = np.zeros(grid.shape, dtype=bool)
    is_sampled[:: 1 + grid.rows // CRS_SAMPLES_PER_AXIS, :: 1 + grid.columns // CRS_SAMPLES_PER_AXIS] = True
    frame = DistanceFrame.from_crs(raster.crs, grid.compute_centres(is_sampled))
    report_frame(frame, reporter)
    return frame


def _read_mask(arguments: Arguments, reporter: Reporter, cells: PredictionGrid | CurvilinearCells) -> BoolArray:
    """Return which of `cells` (m,) the mask parameters select."""
    mask = np.ones(len(cells.coords), dtype=bool)
    if arguments.is_set("MASK"):
        polygons = read_features(arguments, reporter, "MASK", geometry_types=POLYGONS, target_frame=cells.frame)
        if isinstance(cells, CurvilinearCells):
            mask &= find_points_in_polygons(cells.coords, polygons.geometries, cells.frame)
        else:
            mask &= rasterise_polygons(cells.grid, polygons.geometries, cells.frame)[cells.mask]
    if arguments.is_set("MASK_RASTER"):
        mask_values = open_raster(arguments, reporter, "MASK_RASTER").sample_bands(cells.coords, cells.frame, [1])[0]
        mask &= np.nan_to_num(mask_values) != 0
    return ~mask if arguments.get_boolean("INVERT_MASK") else mask


def _read_observed_cells(
    raster: RasterReader, band_numbers: list[int], mask: BoolArray, progress: Progress
) -> tuple[FloatArray, BoolArray]:
    """Return the values (bands, cells) and the mask of those cells in `mask` that have any value."""
    grid = raster.grid
    band_count = len(band_numbers)
    # One band gives a lower bound of the size, so that a raster that is too large is refused at once.
    is_observed = mask & ~np.isnan(raster.read_bands([band_numbers[band_count // 2]])[0])
    check_field_size(band_count, int(is_observed.sum()))
    strip_height = max(1, STRIP_VALUE_COUNT // (grid.columns * band_count))
    strips = raster.iterate_strips(band_numbers, strip_height)
    blocks = []
    site_count = 0
    for first_row, strip in zip(range(0, grid.rows, strip_height), strips, strict=True):
        progress(first_row / grid.rows)
        row_slice = slice(first_row, first_row + strip_height)
        is_observed[row_slice] = mask[row_slice] & ~np.isnan(strip).all(axis=0)
        blocks.append(strip[:, is_observed[row_slice]])
        site_count += blocks[-1].shape[1]
        check_field_size(band_count, site_count)
    return np.hstack(blocks), is_observed
