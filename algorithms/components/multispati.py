"""Parameters and outputs of the tool `multispati`."""

from __future__ import annotations

from typing import Any

from ..areal.neighbour_parameters import define_input_layer, define_neighbour_parameters
from ..framework import parameters as params
from ..framework.base import Algorithm, Execution
from .pca_parameters import define_pca_parameters


class MultispatiAlgorithm(Algorithm):
    NAME = "multispati"
    TITLE = "Spatial PCA of fields (MULTISPATI)"
    GROUP = "components"
    TAGS = ("spca", "spatial pca", "moran", "ordination", "adegenet", "adespatial", "genetics", "colour composite")

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_parameters(
            define_input_layer(),
            params.define_field("FIELDS", "Fields", "Two or more numeric fields to combine.", multiple=True),
            *define_pca_parameters(advanced=True),
            params.define_number(
                "LOCAL_COMPONENTS",
                "Number of local components",
                "Components in which neighbours differ. Empty: those that pass the permutation test.",
                integer=True,
                minimum=0,
                advanced=True,
            ),
            *define_neighbour_parameters(),
            params.define_number(
                "PERMUTATIONS",
                "Permutations",
                "Random permutations of the features. 0 skips the test.",
                999,
                integer=True,
                minimum=0,
                maximum=99_999,
                advanced=True,
            ),
            params.define_prediction_source(
                "A layer with the same fields, to be scored on these components.", params.TABLES
            ),
            *params.define_coordinate_fields(),
            *params.define_table_options(),
            params.define_layer_output(
                "OUTPUT",
                "Spatial component scores",
                "The input with the global components sPC1, sPC2..., any local ones (local1...), the neighbours' mean "
                "of each (lag_sPC1...), and colour: the first three as red, green and blue.",
            ),
            params.define_table_output(
                "LOADINGS",
                "Loadings",
                "A row per field: its weight in each kept component (sPC1...) and its correlation with it (r_sPC1...).",
            ),
            params.define_prediction_output("The second layer with its scores, from the input's means and scales."),
            params.define_report_output(),
        )
        self.add_number_outputs(
            N_COMPONENTS="Global components kept",
            VARIANCE_KEPT="Their share of variance (%)",
            MORAN_I="Moran's I of the first component",
            P_VALUE="p-value of global structure",
            P_LOCAL="p-value of local structure",
        )

    def load_execution(self) -> Execution:
        from .execution.multispati import execute_multispati

        return execute_multispati
