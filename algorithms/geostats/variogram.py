"""Parameters and outputs of the tool `variogram`."""

from __future__ import annotations

from typing import Any

from ..framework import parameters as params
from ..framework.base import Algorithm, Execution
from .model_parameters import (
    MODEL_OUTPUT_LABELS,
    VARIOGRAM_FILE_FILTER,
    define_fit_parameters,
    define_main_parameters,
    define_measurement_parameters,
    define_trend_parameters,
)


class VariogramAlgorithm(Algorithm):
    NAME = "variogram"
    TITLE = "Variogram and covariance model"
    GROUP = "geostats"
    TAGS = ("variogram", "semivariogram", "covariogram", "geostatistics", "nugget", "sill", "range", "anisotropy")

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_parameters(
            *define_main_parameters(
                field_help="The numeric field whose spatial structure is measured.",
                model_help="auto fits all five, and selects the most likely.",
            ),
            params.define_choice(
                "TRANSFORM",
                "Transform",
                ("none", "log"),
                "log suits positive values with a long upper tail, such as concentrations. The model's nugget and sill "
                "are then on the scale of natural logarithms.",
            ),
            *define_trend_parameters(),
            *define_measurement_parameters(),
            *define_fit_parameters(),
            *params.define_coordinate_fields(),
            *params.define_table_options(),
            params.define_table_output(
                "OUTPUT",
                "Variogram table",
                "A row per distance bin that contains pairs: its edges (lower, upper), the pair count (np), the mean "
                "distance (dist), semivariance (gamma) and covariance, and the model's semivariance (fitted).",
            ),
            params.define_file_output(
                "VARIOGRAM_FILE",
                "Variogram file",
                "The whole model, for the Kriging tool. With the model auto, it is the nested one with its anisotropy.",
                VARIOGRAM_FILE_FILTER,
            ),
            params.define_report_output(),
        )
        self.add_string_outputs(MODEL_USED="Model")
        self.add_number_outputs(
            **MODEL_OUTPUT_LABELS,
            RMSE="Leave-one-out RMSE, on the modelled scale",
            LOG_LIKELIHOOD="Log-likelihood (not for wls)",
        )

    def load_execution(self) -> Execution:
        from .execution.variogram import execute_variogram

        return execute_variogram
