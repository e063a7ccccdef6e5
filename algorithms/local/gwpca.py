"""Parameters and outputs of the tool `gwpca`."""

from __future__ import annotations

from typing import Any

from ..components.pca_parameters import define_loadings_output, define_pca_parameters
from ..framework import parameters as params
from ..framework.base import Algorithm, Execution
from .kernel_parameters import define_bandwidth, define_kernel_parameters
from .regression_parameters import VARIATION_OUTPUT_LABELS


class GwpcaAlgorithm(Algorithm):
    NAME = "gwpca"
    TITLE = "Geographically weighted PCA (GWPCA)"
    GROUP = "local"
    TAGS = ("gwpca", "pca", "local components", "local loadings", "multivariate", "non-stationarity", "bandwidth")

    def initAlgorithm(self, config: Any = None) -> None:
        loadings_output = define_loadings_output(by_default=False)
        loadings_output.setDescription(params.tr("Loadings of the whole map"))
        self.add_parameters(
            params.define_source("INPUT", "Input layer", "Points, or polygons, which stand at their centroids."),
            params.define_field("FIELDS", "Fields", "Two or more numeric fields to combine.", multiple=True),
            *define_pca_parameters(advanced=True),
            *define_kernel_parameters(),
            define_bandwidth(),
            params.define_prediction_source(
                "Points or polygons with the same fields, to be scored on the local components."
            ),
            *params.define_grid(),
            *params.define_coordinate_fields(),
            *params.define_table_options(),
            params.define_layer_output(
                "OUTPUT",
                "Local components",
                "The input with, per component, the score (PC1...), local variance (var_), its share in per cent "
                "(share_), the leading field (lead_) and each field's loading (PC1_<field>...); and share_kept.",
            ),
            params.define_raster_output(
                "Local share and leading field",
                "Local components at the cell centres. Bands: share_PC1..., share_kept, and lead_PC1..., which "
                "number the fields from 1.",
            ),
            params.define_prediction_output("The second layer with the same results, at its own locations."),
            loadings_output,
            params.define_table_output(
                "TERMS",
                "Summary of the fields",
                "A row per field: the minimum, quartiles and maximum of its local loadings on PC1, and the p-value of "
                "spatial variation in its covariances (p_variation).",
                created_by_default=False,
            ),
            params.define_report_output(),
        )
        self.add_number_outputs(BANDWIDTH_USED="Bandwidth", N_COMPONENTS="Components kept", **VARIATION_OUTPUT_LABELS)

    def load_execution(self) -> Execution:
        from .execution.gwpca import execute_gwpca

        return execute_gwpca
