"""Parameters and outputs of the tool `pca`."""

from __future__ import annotations

from typing import Any

from ..framework import parameters as params
from ..framework.base import Algorithm, Execution
from .pca_parameters import define_loadings_output, define_pca_parameters


class PcaAlgorithm(Algorithm):
    NAME = "pca"
    TITLE = "Principal component analysis (PCA)"
    GROUP = "components"
    TAGS = (
        "pca",
        "dimension reduction",
        "factor",
        "index",
        "log-ratio",
        "compositional",
        "biplot",
        "multivariate",
        "varimax",
    )

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_parameters(
            params.define_source("INPUT", "Input layer", "Points, polygons or a plain table.", params.TABLES),
            params.define_field("FIELDS", "Fields", "Two or more numeric fields to combine.", multiple=True),
            *define_pca_parameters(),
            params.define_choice(
                "ROTATION",
                "Rotation",
                ("none", "varimax"),
                "varimax turns the kept components so that each field belongs mainly to one.",
            ),
            params.define_field(
                "LABEL_FIELD", "Label field", "Names the rows in the report's biplot.", optional=True, advanced=True
            ),
            params.define_boolean(
                "OUTLIERS",
                "Find outliers in the last components",
                "Rows that break the fields' usual relationships. Adds the fields outlier_d and outlier_p.",
                advanced=True,
            ),
            params.define_choice(
                "INPUT_FORM",
                "The input holds",
                ("observations", "matrix"),
                "matrix: covariances or correlations, with its rows in the order of its columns. One triangle is "
                "enough. The output then has each row's loadings in place of scores.",
                advanced=True,
            ),
            params.define_number(
                "OBSERVATIONS",
                "Observations behind the matrix",
                "For the rule parallel.",
                integer=True,
                minimum=3,
                advanced=True,
            ),
            params.define_prediction_source(
                "A layer with the same fields, to be scored on these components.", params.TABLES
            ),
            *params.define_table_options(),
            params.define_layer_output(
                "OUTPUT", "Component scores", "The input with a field per kept component: PC1, PC2..."
            ),
            define_loadings_output(),
            params.define_prediction_output("The second layer with its scores, from the input's means and scales."),
            params.define_report_output(),
        )
        self.add_number_outputs(N_COMPONENTS="Components kept", VARIANCE_KEPT="Share of variance kept (%)")

    def load_execution(self) -> Execution:
        from .execution.pca import execute_pca

        return execute_pca
