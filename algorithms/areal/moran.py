"""Parameters and outputs of the tool `moran`."""

from __future__ import annotations

from typing import Any

from ..framework import parameters as params
from ..framework.base import Algorithm, Execution
from .cluster_parameters import define_population_field, define_significance_parameters
from .neighbour_parameters import define_input_layer, define_neighbour_parameters


class MoranAlgorithm(Algorithm):
    NAME = "moran"
    TITLE = "Moran's I (global and local clusters)"
    GROUP = "areal"
    TAGS = (
        "moran",
        "spatial autocorrelation",
        "lisa",
        "clusters",
        "hot spots",
        "outliers",
        "anselin",
        "bivariate",
        "rates",
    )

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_parameters(
            define_input_layer(),
            params.define_field("FIELD", "Field", "The numeric field to test, such as a mean or a model's residuals."),
            define_population_field(),
            params.define_field(
                "SECOND_FIELD",
                "Second field",
                "For bivariate Moran's I: the first field is compared with the neighbours' values of this one.",
                optional=True,
                advanced=True,
            ),
            params.define_field(
                "EXPLANATORY",
                "Test the residuals on these fields",
                "The field's OLS residuals on them are tested. If the field holds OLS residuals already, name the "
                "regression's fields here, so that the test allows for the fit.",
                multiple=True,
                optional=True,
                advanced=True,
            ),
            *define_neighbour_parameters(),
            params.define_choice(
                "WEIGHTING",
                "Weighting of global I",
                ("row", "binary"),
                "row: each area's weights sum to 1. binary: weights as they are, so well-linked areas count more.",
                advanced=True,
            ),
            params.define_choice(
                "INFERENCE",
                "Inference",
                ("robust", "classical"),
                "For the global test. robust allows for unequal variance, and with a second field for each field's own "
                "autocorrelation. classical is the textbook test, as in spdep and ArcGIS.",
                advanced=True,
            ),
            params.define_number(
                "PERMUTATIONS",
                "Permutations",
                "Random permutations for the global test. 0: all p-values by the normal approximation.",
                999,
                integer=True,
                minimum=0,
                maximum=999_999,
                advanced=True,
            ),
            params.define_number(
                "LOCAL_PERMUTATIONS",
                "Local permutations",
                "Random permutations for each local test. Empty: 9,999, or 99,999 above 1,000 features.",
                integer=True,
                minimum=0,
                advanced=True,
            ),
            *define_significance_parameters(),
            params.define_seed(),
            *params.define_coordinate_fields(),
            *params.define_table_options(),
            params.define_layer_output(
                "OUTPUT",
                "Clusters",
                "The input with local_i, its z_score, p_value and q_value (corrected), the standardised neighbours' "
                "mean (lag), the quadrant (HH, LL, HL, LH), and cluster: the quadrant if significant, ns or island.",
            ),
            params.define_report_output(),
        )
        self.add_number_outputs(
            MORAN_I="Moran's I",
            Z_SCORE="z-score",
            P_VALUE="Two-sided p-value, normal approximation",
            P_PERMUTATION="Two-sided p-value from the permutations",
            N_SIGNIFICANT="Significant features",
        )

    def load_execution(self) -> Execution:
        from .execution.moran import execute_moran

        return execute_moran
