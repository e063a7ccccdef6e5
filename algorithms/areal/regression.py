"""Parameters and outputs of the tool `arealregression`."""

from __future__ import annotations

from typing import Any

from ..framework import parameters as params
from ..framework import regression_parameters as regression
from ..framework.base import Algorithm, Execution
from .neighbour_parameters import define_input_layer, define_neighbour_parameters


class ArealRegressionAlgorithm(Algorithm):
    NAME = "arealregression"
    TITLE = "Areal regression (CAR, spatial error, lag, Durbin)"
    GROUP = "areal"
    TAGS = (
        "car",
        "sar",
        "spatial error",
        "spatial lag",
        "autoregressive",
        "durbin",
        "slx",
        "spatial regression",
        "econometrics",
    )

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_parameters(
            define_input_layer(),
            params.define_field(
                "DEPENDENT", "Response", "The numeric field to explain. Where it is empty, it is predicted."
            ),
            regression.define_explanatory_fields("Fields that may be associated with it. Empty: a constant mean."),
            params.define_choice(
                "MODEL",
                "Model",
                ("car", "error", "lag", "durbin", "durbin_error", "slx", "auto"),
                "car and error: what the fields leave unexplained is alike among neighbours. lag: the response itself "
                "spills over to the neighbours. durbin, durbin_error and slx add the neighbours' fields to lag, error "
                "and OLS. auto fits all six, compares them, and takes the one with the lowest BIC.",
            ),
            *define_neighbour_parameters(),
            regression.define_explanatory_rasters(advanced=True),
            regression.define_categorical_fields(),
            regression.define_weight_field(),
            regression.define_transform(),
            params.define_choice(
                "INFERENCE",
                "Inference",
                ("robust", "classical"),
                "robust: standard errors and tests allow for unequal variance. classical: those of R's spatialreg. "
                "The estimates are the same.",
                advanced=True,
            ),
            params.define_prediction_source(
                "New areas or points, with the explanatory fields or inside the rasters. Each takes the nearest input "
                "areas for its neighbours. If it holds the response too, the predictions are tested against it."
            ),
            *params.define_coordinate_fields(),
            *params.define_table_options(),
            params.define_layer_output(
                "OUTPUT",
                "Model results",
                "The input with trend (from the fields), spatial (what the neighbours add), their sum fitted, and "
                "residual.",
            ),
            params.define_table_output(
                "COEFFICIENTS",
                "Coefficients",
                "A row per term: estimate, std_error, z, p_value and ols_estimate; in a model with spillovers also the "
                "direct, indirect and total impacts, with their standard errors (se_) and p-values (p_).",
            ),
            regression.define_prediction_layer(),
            regression.define_model_output(),
            params.define_report_output(),
        )
        self.add_number_outputs(
            RHO="Spatial dependence",
            RHO_STD_ERROR="Standard error of rho",
            RHO_P_VALUE="p-value of rho = 0, as the report's first sentence gives it",
            VARIANCE="Variance (tau² or sigma²)",
            LOG_LIKELIHOOD="Log-likelihood",
            AIC="Akaike criterion",
            OLS_AIC="Akaike criterion of OLS",
            LR_P_VALUE="p-value of the likelihood-ratio test of rho = 0",
            RESIDUAL_MORAN_I="Moran's I of the residuals",
            RESIDUAL_P_VALUE="p-value of the LM test for remaining spatial dependence",
            **regression.TEST_OUTPUT_LABELS,
        )
        self.add_string_outputs(MODEL_USED="The model that was fitted or chosen")

    def load_execution(self) -> Execution:
        from .execution.regression import execute_areal_regression

        return execute_areal_regression
