"""Parameters and outputs of the tool `spatialpca`."""

from __future__ import annotations

from typing import Any

from ..framework import parameters as params
from ..framework.base import Algorithm, Execution
from .space_time_parameters import (
    CLIMATE_TAGS,
    PATTERN_OUTPUT_LABELS,
    define_calendar_parameters,
    define_long_table_fields,
    define_pattern_parameters,
    define_series_output,
)


class SpatialPcaAlgorithm(Algorithm):
    NAME = "spatialpca"
    TITLE = "Spatial PCA of stations over time"
    GROUP = "components"
    TAGS = (*CLIMATE_TAGS, "stations", "regularized")

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_parameters(
            params.define_source(
                "INPUT", "Sites", "Points or polygons, with a row per site, or a row per site and time."
            ),
            params.define_field(
                "FIELDS", "Fields, one per time", "Three or more, in the order of time.", multiple=True
            ),
            *define_long_table_fields(),
            *define_calendar_parameters(),
            *define_pattern_parameters(),
            *params.define_grid(),
            *params.define_coordinate_fields(),
            *params.define_table_options(),
            params.define_layer_output(
                "OUTPUT", "Patterns at the sites", "The input with a field per pattern: pattern1, pattern2..."
            ),
            define_series_output(),
            params.define_raster_output(
                "Pattern surfaces", "A band per pattern: the thin-plate spline through its values."
            ),
            params.define_report_output(),
        )
        self.add_number_outputs(**PATTERN_OUTPUT_LABELS, VARIANCE_KEPT="Share of variance kept (%)")

    def load_execution(self) -> Execution:
        from .execution.spatial_pca import execute_spatial_pca

        return execute_spatial_pca
