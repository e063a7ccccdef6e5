"""Parameters and outputs of the tool `selectvariables`."""

from __future__ import annotations

from typing import Any

from ..framework import parameters as params
from ..framework.base import Algorithm, Execution
from .selection_parameters import define_selection_parameters


class SelectVariablesAlgorithm(Algorithm):
    NAME = "selectvariables"
    TITLE = "Select variables by mutual information"
    GROUP = "learning"
    TAGS = ("feature selection", "variable selection", "mutual information", "correlation", "ranking", "predictors")

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_parameters(
            params.define_source("INPUT", "Input layer", "Any layer or table.", params.TABLES),
            params.define_field("DEPENDENT", "Response", "The numeric field to explain."),
            params.define_field("EXPLANATORY", "Candidate fields", "The numeric fields to choose from.", multiple=True),
            *define_selection_parameters("Empty: as many as are above the chance level."),
            params.define_field(
                "TIME_FIELD",
                "Time field",
                "Dates, or numbers that rise with time, for a series or for stations by dates. The chance level then "
                "moves whole periods.",
                optional=True,
            ),
            params.define_choice(
                "CHANCE",
                "Chance level",
                ("auto", "independent"),
                "auto: allows for autocorrelation in space and time. independent: takes the rows as independent, and "
                "reads neither geometry nor time.",
                advanced=True,
            ),
            params.define_number(
                "SHUFFLES",
                "Shuffles for the chance level",
                "Each is scored against one candidate. Empty: 400, falling to 100 for 20,000 rows or more.",
                integer=True,
                minimum=50,
                advanced=True,
            ),
            params.define_seed(),
            *params.define_coordinate_fields(),
            *params.define_table_options(),
            params.define_table_output(
                "OUTPUT",
                "Ranking",
                "A row per candidate: variable, rank, mi (nats), mi_scaled (0 to 1), chance (its level), informs (1 if "
                "above it), pearson, spearman, their ranks (rank_r, rank_rho), selected (1 or 0), and copy_of.",
                optional=False,
            ),
            params.define_report_output(),
        )
        self.add_string_outputs(SELECTED="Selected fields")
        self.add_number_outputs(
            N_SELECTED="Number of selected fields", CHANCE_LEVEL="Chance level of mutual information (median)"
        )

    def load_execution(self) -> Execution:
        from .execution.select_variables import execute_select_variables

        return execute_select_variables
