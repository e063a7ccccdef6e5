"""Execution of the tool `rasterpca`."""

from __future__ import annotations

from typing import Any

from ....core.components.block_pca import compute_block_scores, fit_block_pca
from ....ui.reports.components.raster_pca import build_band_styles, build_raster_pca_report
from ...framework.arguments import Arguments
from ...framework.reporter import Reporter
from ...outputs.writer import OutputWriter
from .band_stack import BandStack
from .pca_options import get_pca_outputs, read_pca_options, write_loadings


def execute_raster_pca(arguments: Arguments, reporter: Reporter, writer: OutputWriter) -> dict[str, Any]:
    """Find the principal components of the bands in one pass, and write their scores in a second."""
    stack = BandStack(arguments, reporter)
    progress = reporter.start_stage("Finding components", 0.4)
    result = fit_block_pca(stack.iterate_blocks, stack.names, progress=progress, **read_pca_options(arguments))
    reporter.warn(*result.notes)

    writer.set_title(f"PCA of {len(stack.names)} bands")
    write_loadings(writer, result)
    preview_values = stack.get_preview_values()
    preview_scores = compute_block_scores(result, preview_values)
    strip_shape = (result.n_components, -1, stack.grid.columns)
    writer.write_raster_strips(
        "RASTER",
        stack.grid,
        stack.crs,
        result.component_names,
        (compute_block_scores(result, block).reshape(strip_shape) for block in stack.iterate_blocks()),
        build_band_styles(result),
        stack.dtype,
    )
    writer.write_report(
        lambda: build_raster_pca_report(result, preview_values, preview_scores, stack.build_preview_geometry())
    )
    return get_pca_outputs(result)
