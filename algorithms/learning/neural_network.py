"""Parameters and outputs of the tool `neuralnetwork`."""

from __future__ import annotations

from typing import Any

from ..framework import parameters as params
from ..framework import regression_parameters as regression
from ..framework.base import Algorithm, Execution
from ..framework.libraries import check_libraries
from .selection_parameters import define_selection_parameters


class NeuralNetworkAlgorithm(Algorithm):
    NAME = "neuralnetwork"
    TITLE = "Predict with a neural network"
    GROUP = "learning"
    TAGS = ("neural network", "ann", "mlp", "perceptron", "machine learning", "prediction", "cross-validation")

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_parameters(
            params.define_source(
                "INPUT", "Input layer", "Points or polygons; any table, if the folds follow a field.", params.TABLES
            ),
            params.define_field("DEPENDENT", "Response", "The numeric field to predict."),
            regression.define_explanatory_fields("The fields to predict from."),
            regression.define_explanatory_rasters(),
            *define_selection_parameters(
                "The network's inputs are selected anew in each fold. Empty: all fields are used."
            ),
            params.define_choice(
                "SELECT_BY",
                "Select fields by",
                ("information", "correlation"),
                "information: mutual information, which also detects nonlinear relationships. correlation: Pearson's.",
                advanced=True,
            ),
            *_define_fold_parameters(),
            params.define_field(
                "BASELINE_FIELD",
                "Baseline forecast",
                "An existing prediction of the response, such as an uncorrected forecast, for the report to compare.",
                optional=True,
                advanced=True,
            ),
            regression.define_categorical_fields(),
            regression.define_transform(),
            *_define_architecture_parameters(),
            params.define_string(
                "THRESHOLDS",
                "Thresholds for the report",
                "Values of the response, such as 0.5;10. The report gives the errors above and below each. "
                "Empty: the median and the 90th percentile.",
                advanced=True,
            ),
            params.define_prediction_source("A layer or table with the network's input fields.", params.TABLES),
            *params.define_grid(),
            params.define_seed(),
            *params.define_coordinate_fields(),
            *params.define_table_options(),
            params.define_layer_output(
                "OUTPUT",
                "Held-out predictions",
                "The input with predicted (by a network that did not see the row's fold), residual (observed minus "
                "predicted) and fold.",
            ),
            regression.define_prediction_layer(
                "The network is fitted to all rows, and pred_var is the held-out mean squared error at predictions of "
                "that size. outside marks inputs beyond the range that the network was trained on."
            ),
            regression.define_prediction_raster(),
            regression.define_model_output(),
            params.define_report_output(),
        )
        self.add_number_outputs(
            RMSE="Held-out root mean squared error",
            R2="Held-out R squared",
            MAE="Held-out mean absolute error",
            **regression.TEST_OUTPUT_LABELS,
        )
        self.add_string_outputs(SELECTED="Inputs of the network")

    def load_execution(self) -> Execution:
        check_libraries("sklearn")
        from .execution.neural_network import execute_neural_network

        return execute_neural_network


def _define_fold_parameters() -> list[params.Parameter]:
    return [
        params.define_field(
            "TIME_FIELD",
            "Hold out periods of this time field",
            "Dates, or numbers that rise with time. Needed for stations by dates. Empty: blocks of the map.",
            optional=True,
        ),
        params.define_field(
            "GROUP_FIELD",
            "Hold out whole groups of this field",
            "Rows with one value, such as a station or a storm, are held out together, instead of blocks of the map.",
            optional=True,
            advanced=True,
        ),
        params.define_number(
            "FOLDS",
            "Number of folds",
            "Each is held out in turn.",
            5,
            integer=True,
            minimum=2,
            maximum=100,
            advanced=True,
        ),
    ]


def _define_architecture_parameters() -> list[params.Parameter]:
    return [
        params.define_string("LAYERS", "Hidden layers", "The units in each layer. Empty: 10,10,10.", advanced=True),
        params.define_choice(
            "ACTIVATION", "Activation", ("tanh", "relu"), "The hidden units' function.", advanced=True
        ),
        params.define_number(
            "PENALTY",
            "Weight penalty",
            "More gives a smoother fit. It is scaled to the noise and the inputs, so it seldom needs changing.",
            4.0,
            minimum=0,
            advanced=True,
        ),
    ]
