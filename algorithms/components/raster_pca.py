"""Parameters and outputs of the tool `rasterpca`."""

from __future__ import annotations

from typing import Any

from ..framework import parameters as params
from ..framework.base import Algorithm, Execution
from .pca_parameters import define_loadings_output, define_pca_parameters
from .space_time_parameters import define_bands


class RasterPcaAlgorithm(Algorithm):
    NAME = "rasterpca"
    TITLE = "PCA of raster bands"
    GROUP = "components"
    TAGS = ("pca", "image", "bands", "satellite", "remote sensing", "multispectral", "dimension reduction", "stack")

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_parameters(
            params.define_raster_layers(
                "INPUT", "Rasters", "One raster of several bands, or several rasters on the same grid."
            ),
            define_bands("BANDS", "Bands", extra_help=" They count on through the rasters, in order."),
            *define_pca_parameters(),
            params.define_missing_values(),
            params.define_raster_output("Components", "A band per kept component: PC1, PC2..."),
            define_loadings_output(),
            params.define_report_output(),
        )
        self.add_number_outputs(N_COMPONENTS="Components kept", VARIANCE_KEPT="Share of variance kept (%)")

    def load_execution(self) -> Execution:
        from .execution.raster_pca import execute_raster_pca

        return execute_raster_pca
