"""Parameters and outputs of the tool `applymodel`."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProcessingParameterFile

from ..framework import parameters as params
from ..framework import regression_parameters as regression
from ..framework.base import Algorithm, Execution


class ApplyModelAlgorithm(Algorithm):
    NAME = "applymodel"
    TITLE = "Apply a saved model"
    GROUP = "regression"
    TAGS = ("predict", "apply", "saved model", "gvmodel", "score", "forecast")

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_parameters(
            params.configure_parameter(
                QgsProcessingParameterFile("MODEL_FILE", "Fitted model", fileFilter=regression.MODEL_FILE_FILTER),
                "A .gvmodel file that a regression tool or kriging saved.",
            ),
            params.define_source(
                "PREDICT_AT",
                "Layer to predict at",
                "It needs the model's fields, unless rasters are given. If it holds the response too, the predictions "
                "are tested against it.",
                params.TABLES,
                optional=True,
            ),
            params.define_raster_layers(
                "EXPLANATORY_RASTERS",
                "Explanatory rasters",
                "A band for each of the model's variables, in the order of fitting or with the same names.",
                optional=True,
            ),
            *params.define_grid(),
            *params.define_coordinate_fields("PREDICT_AT"),
            *params.define_table_options(),
            regression.define_prediction_layer("Local models add their coefficients."),
            regression.define_prediction_raster(),
            params.define_report_output(),
        )
        self.add_number_outputs(**regression.TEST_OUTPUT_LABELS)

    def load_execution(self) -> Execution:
        from .execution.apply_model import execute_apply_model

        return execute_apply_model
