"""Parameters and outputs of the tool `ols`."""

from __future__ import annotations

from typing import Any

from ..framework import parameters as params
from ..framework import regression_parameters as regression
from ..framework.base import Algorithm, Execution


class OlsAlgorithm(Algorithm):
    NAME = "ols"
    TITLE = "Linear regression (OLS)"
    GROUP = "regression"
    TAGS = ("ols", "least squares", "linear regression", "baseline", "stepwise", "vif", "multicollinearity")

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_parameters(
            params.define_source("INPUT", "Input layer", "Points, polygons or a plain table.", params.TABLES),
            params.define_field("DEPENDENT", "Response", "The numeric field to explain."),
            regression.define_explanatory_fields("Each gets one coefficient for the whole map."),
            regression.define_explanatory_rasters(),
            params.define_choice(
                "SELECTION",
                "Variable selection",
                ("none", "stepwise"),
                "stepwise adds and drops fields until the AICc falls no further. The output SELECTED passes those that "
                "remain to another tool.",
            ),
            regression.define_categorical_fields(),
            regression.define_weight_field(),
            regression.define_transform(),
            params.define_prediction_source(
                "A layer with the explanatory fields, or inside the rasters. If it holds the response too, the "
                "predictions are tested against it.",
                params.TABLES,
            ),
            *params.define_grid(),
            *params.define_coordinate_fields(),
            *params.define_table_options(),
            params.define_layer_output(
                "OUTPUT",
                "Fitted values and residuals",
                "The input with fitted, residual, std_resid, leverage, cooks_d, and loo_error (with its location held "
                "out).",
            ),
            params.define_table_output(
                "COEFFICIENTS",
                "Coefficients",
                "A row per term: estimate; the robust std_error with its t and p_value; classic_se and classic_p, "
                "which assume equal variance; and vif.",
            ),
            regression.define_prediction_layer(),
            regression.define_prediction_raster(),
            regression.define_model_output(),
            params.define_report_output(),
        )
        self.add_number_outputs(
            R2="R²",
            ADJUSTED_R2="Adjusted R²",
            AIC="Akaike criterion",
            AICC="Corrected Akaike criterion",
            RMSE="Root mean squared residual",
            LOO_RMSE="RMSE with each location held out",
            BREUSCH_PAGAN_P="p-value of the Breusch-Pagan test",
            JARQUE_BERA_P="p-value of the Jarque-Bera test",
            RESIDUAL_MORAN_I="Moran's I of the residuals",
            RESIDUAL_MORAN_P="p-value of that Moran's I",
            **regression.TEST_OUTPUT_LABELS,
        )
        self.add_string_outputs(SELECTED="Fields in the model, separated by semicolons")

    def load_execution(self) -> Execution:
        from .execution.ols import execute_ols

        return execute_ols
