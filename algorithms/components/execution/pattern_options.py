"""The options and numeric outputs of regularized spatial PCA, which three tools share."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....core.arrays import FloatArray
from ....core.components.spatial_pca import MAX_SEARCHED_PATTERN_COUNT, SpatialPcaResult
from ....core.errors import InputError
from ....core.space import PLANE
from ...framework.arguments import Arguments
from ...framework.reporter import Reporter
from ...inputs.crs import is_geographic
from ...inputs.prediction_grid import PredictionGrid
from .curvilinear_cells import CurvilinearCells
from .space_time_data import SpaceTimeData

TRUE_AREA_MESSAGE = "Anomalies were multiplied by the square root of each cell's true area, relative to the largest."
STEPS_PER_CELL = 100  # of the finite differences that measure a cell's area


def read_pattern_options(arguments: Arguments, reporter: Reporter, data: SpaceTimeData) -> dict[str, Any]:
    """Return the keywords that `spatial_pca` and `pcr` share, for the sites of `data`.

    Raises:
        InputError: If LATITUDE_WEIGHTS is coslat for projected data.
    """
    uses_degrees = data.frame.is_spherical and arguments.get_choice("DISTANCES") == "degrees"
    return {
        "coords": data.align_to_sites(data.coords) if uses_degrees else data.coords,
        "space": PLANE if uses_degrees else data.frame.space,
        "weights": _compute_area_weights(arguments, reporter, data),
        "components": arguments.get_optional_integer("COMPONENTS"),
        "smoothness": arguments.get_optional_number("SMOOTHNESS"),
        "sparseness": arguments.get_optional_number("SPARSENESS"),
        "standardize": arguments.get_boolean("STANDARDIZE"),
        "times": data.time_axis,
        "anomalies": arguments.get_choice("ANOMALIES"),
        "detrend": arguments.get_boolean("DETREND"),
    }


def read_max_pattern_count(arguments: Arguments) -> int:
    """Return the maximum number of patterns that a fit with `arguments` can have."""
    return arguments.get_optional_integer("COMPONENTS") or MAX_SEARCHED_PATTERN_COUNT


def get_pattern_outputs(result: SpatialPcaResult) -> dict[str, Any]:
    """Return the number of patterns and the penalties of `result`, by output name."""
    return {
        "N_COMPONENTS": result.n_components,
        "SMOOTHNESS_USED": result.smoothness,
        "SPARSENESS_USED": result.sparseness,
    }


def _compute_area_weights(arguments: Arguments, reporter: Reporter, data: SpaceTimeData) -> FloatArray | None:
    """Return the sites' weights by LATITUDE_WEIGHTS, or None for equal weights."""
    choice = arguments.get_choice("LATITUDE_WEIGHTS")
    if choice == "coslat" and not data.frame.is_spherical:
        raise InputError(
            f"{arguments.format_label('LATITUDE_WEIGHTS')} needs a layer in longitude and latitude. Set it to auto."
        )
    if choice == "none" or not data.frame.is_spherical or (choice == "auto" and data.cells is None):
        return None
    if isinstance(data.cells, CurvilinearCells):
        reporter.log_info(TRUE_AREA_MESSAGE)
        areas = data.cells.compute_areas()
        return areas / areas.max()
    if data.cells is None or is_geographic(data.frame.crs):
        reporter.log_info("Anomalies were multiplied by the square root of the cosine of latitude, to weight by area.")
        return np.abs(np.cos(np.radians(data.coords[:, 1])))
    reporter.log_info(TRUE_AREA_MESSAGE)
    return _compute_relative_areas(data.cells)


def _compute_relative_areas(cells: PredictionGrid) -> FloatArray:
    """Return the areas of projected `cells` on the sphere, over their maximum."""
    frame = cells.frame
    centres = cells.grid.compute_centres(cells.mask)
    offsets = np.array([[0, 0], [cells.grid.cell_width, 0], [0, cells.grid.cell_height]]) / STEPS_PER_CELL
    origins, east_points, north_points = (
        frame.space.embed(frame.transform_from_layer(centres + offset)) for offset in offsets
    )
    areas = np.nan_to_num(np.linalg.norm(np.cross(east_points - origins, north_points - origins), axis=1))
    return areas / areas.max()
