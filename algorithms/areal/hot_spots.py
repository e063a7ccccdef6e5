"""Parameters and outputs of the tool `hotspots`."""

from __future__ import annotations

from typing import Any

from ..framework import parameters as params
from ..framework.base import Algorithm, Execution
from .cluster_parameters import define_population_field, define_significance_parameters
from .neighbour_parameters import define_input_layer, define_neighbour_parameters


class HotSpotsAlgorithm(Algorithm):
    NAME = "hotspots"
    TITLE = "Hot spots (Getis-Ord Gi*)"
    GROUP = "areal"
    TAGS = ("hot spots", "hotspot analysis", "cold spots", "getis-ord", "gi*", "local g", "clusters", "rates")

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_parameters(
            define_input_layer(),
            params.define_field("FIELD", "Field", "The numeric field whose high and low values may cluster."),
            define_population_field(),
            *define_neighbour_parameters(),
            params.define_number(
                "PERMUTATIONS",
                "Permutations",
                "Random permutations for each feature's test. Empty: 9,999, or 99,999 above 1,000 features. 0: the "
                "normal approximation, which marks too many features if the values are skewed.",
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
                "Hot spots",
                "The input with gi_z (Gi* as a z-score), its p_value and q_value (corrected), and cluster: hot, cold, "
                "ns (not significant) or island.",
            ),
            params.define_report_output(),
        )
        self.add_number_outputs(N_HOT="Features in hot spots", N_COLD="Features in cold spots")

    def load_execution(self) -> Execution:
        from .execution.hot_spots import execute_hot_spots

        return execute_hot_spots
