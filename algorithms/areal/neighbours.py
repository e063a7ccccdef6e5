"""Parameters and outputs of the tool `neighbours`."""

from __future__ import annotations

from typing import Any

from qgis.core import Qgis

from ..framework import parameters as params
from ..framework.base import Algorithm, Execution
from .neighbour_parameters import define_input_layer, define_neighbour_parameters

WEIGHTS_FILE_FILTER = "GAL (*.gal);;GWT (*.gwt);;Matrix Market (*.mtx);;INLA graph (*.graph);;WinBUGS (*.txt)"


class NeighboursAlgorithm(Algorithm):
    NAME = "neighbours"
    TITLE = "Build neighbours (spatial weights)"
    GROUP = "areal"
    TAGS = (
        "neighbors",
        "spatial weights matrix",
        "contiguity",
        "adjacency",
        "queen",
        "rook",
        "gal",
        "gwt",
        "islands",
        "inla",
    )

    def initAlgorithm(self, config: Any = None) -> None:
        links = params.define_layer_output(
            "LINKS",
            "Links",
            "A line per pair of neighbours, with from_id, to_id, weight and the name of the id_field. Delete or draw "
            "lines, and give the layer to any areal tool.",
            extends=None,
            optional=True,
        )
        links.setDataType(Qgis.ProcessingSourceType.VectorLine)
        self.add_parameters(
            define_input_layer(),
            *define_neighbour_parameters(is_builder=True),
            *params.define_coordinate_fields(),
            *params.define_table_options(),
            params.define_layer_output(
                "OUTPUT",
                "Areas",
                "The input with the number of neighbours, the component (1 is the largest connected group), and the "
                "position by which Matrix Market, INLA and WinBUGS files number the area.",
            ),
            links,
            params.define_file_output(
                "WEIGHTS_FILE",
                "Weights file",
                "For other programs. The file extension sets the format.",
                WEIGHTS_FILE_FILTER,
            ),
            params.define_report_output(),
        )
        self.add_number_outputs(
            N_LINKS="Pairs of neighbours", N_ISLANDS="Areas without neighbours", N_COMPONENTS="Components"
        )

    def load_execution(self) -> Execution:
        from .execution.neighbours import execute_neighbours

        return execute_neighbours
