"""Execution of the tools `spatialpca` and `rasterspatialpca`."""

from __future__ import annotations

from typing import Any

from ....core.components.seasons import parse_season
from ....core.components.spatial_pca import SpatialPcaResult, spatial_pca
from ....ui.reports.components.spatial_pca import build_pattern_styles, build_spatial_pca_report
from ...framework.arguments import Arguments
from ...framework.reporter import Reporter
from ...inputs.prediction_grid import read_prediction_grid
from ...outputs.writer import OutputWriter
from .calendar_options import average_season, resolve_numbered_times
from .missing_values import drop_incomplete_sites, drop_rare_times
from .pattern_options import get_pattern_outputs, read_max_pattern_count, read_pattern_options
from .space_time_data import SpaceTimeData
from .space_time_rasters import read_raster_data
from .space_time_readers import read_layer_data


def execute_spatial_pca(arguments: Arguments, reporter: Reporter, writer: OutputWriter) -> dict[str, Any]:
    """Find the patterns of a layer's sites, and write them at the sites and as interpolated surfaces."""
    data = _prepare_data(arguments, reporter, read_layer_data(arguments, reporter, "INPUT"))
    cells = None
    if data.features is not None and writer.is_requested("RASTER"):
        sites = data.features.select_first_per_site()
        cells = read_prediction_grid(arguments, reporter, sites, band_count=read_max_pattern_count(arguments))
    result = _fit_and_write_patterns(arguments, reporter, writer, data)
    if cells:
        coords = data.align_to_sites(cells.coords) if arguments.get_choice("DISTANCES") == "degrees" else cells.coords
        surfaces = result.patterns_at(coords, progress=reporter.start_stage("Evaluating the surfaces", 0.4))
        images = cells.build_images(dict(zip(result.names, surfaces.T, strict=True)))
        writer.write_raster("RASTER", cells.grid, cells.frame.crs, images, build_pattern_styles(result))
    return _report_result(writer, data, result)


def execute_raster_spatial_pca(arguments: Arguments, reporter: Reporter, writer: OutputWriter) -> dict[str, Any]:
    """Find the patterns of a raster's cells, and write them on its grid."""
    data = _prepare_data(arguments, reporter, read_raster_data(arguments, reporter, "INPUT"))
    result = _fit_and_write_patterns(arguments, reporter, writer, data)
    return _report_result(writer, data, result)


def _prepare_data(arguments: Arguments, reporter: Reporter, data: SpaceTimeData) -> SpaceTimeData:
    """Sort and average the times. Drop rare times, incomplete sites, and then the times that only those sites had."""
    data = drop_rare_times(reporter, data.sort_times())
    if arguments.is_set("SEASON"):
        data = average_season(data, parse_season(arguments.get_string("SEASON")))
    data = drop_rare_times(reporter, drop_incomplete_sites(reporter, data))
    return resolve_numbered_times(arguments, reporter, data)


def _fit_and_write_patterns(
    arguments: Arguments, reporter: Reporter, writer: OutputWriter, data: SpaceTimeData
) -> SpatialPcaResult:
    """Fit the patterns, and write SERIES and the patterns at the sites."""
    options = read_pattern_options(arguments, reporter, data)
    result = spatial_pca(Y=data.values, progress=reporter.start_stage("Finding patterns", 0.7), **options)
    reporter.warn(*result.notes)
    writer.set_title(f"Spatial patterns of {len(data.times)} times")
    writer.write_table("SERIES", {"time": data.times, **dict(zip(result.names, result.series.T, strict=True))})
    data.write_results(writer, dict(zip(result.names, result.patterns.T, strict=True)), build_pattern_styles(result))
    return result


def _report_result(writer: OutputWriter, data: SpaceTimeData, result: SpatialPcaResult) -> dict[str, Any]:
    """Write the report, and return the numeric outputs."""
    writer.write_report(lambda: build_spatial_pca_report(result, data.times, data.map_geometry))
    return get_pattern_outputs(result) | {"VARIANCE_KEPT": 100 * result.shares.sum()}
