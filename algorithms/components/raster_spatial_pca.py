"""Parameters and outputs of the tool `rasterspatialpca`."""

from __future__ import annotations

from typing import Any

from ..framework import parameters as params
from ..framework.base import Algorithm, Execution
from .space_time_parameters import (
    CLIMATE_TAGS,
    PATTERN_OUTPUT_LABELS,
    define_bands,
    define_calendar_parameters,
    define_dimensions,
    define_masks,
    define_pattern_parameters,
    define_series_output,
)


class RasterSpatialPcaAlgorithm(Algorithm):
    NAME = "rasterspatialpca"
    TITLE = "Spatial PCA of a raster over time"
    GROUP = "components"
    TAGS = (*CLIMATE_TAGS, "grid", "regularized")

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_parameters(
            params.define_raster_layer(
                "INPUT", "Raster with a band per time", "A GeoTIFF, or one variable of a NetCDF file."
            ),
            *define_calendar_parameters(),
            *define_pattern_parameters(),
            define_bands("BANDS", "Bands"),
            define_dimensions(),
            *define_masks(),
            params.define_missing_values(),
            params.define_raster_output("Patterns", "A band per pattern, on the input's grid: pattern1, pattern2..."),
            define_series_output(),
            params.define_report_output(),
        )
        self.add_number_outputs(**PATTERN_OUTPUT_LABELS, VARIANCE_KEPT="Share of variance kept (%)")

    def load_execution(self) -> Execution:
        from .execution.spatial_pca import execute_raster_spatial_pca

        return execute_raster_spatial_pca
