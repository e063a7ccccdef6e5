"""Parameters and outputs of the tool `carmatrix`."""

from __future__ import annotations

from typing import Any

from ..framework import parameters as params
from ..framework.base import Algorithm, Execution
from .neighbour_parameters import define_input_layer, define_neighbour_parameters


class CarMatrixAlgorithm(Algorithm):
    NAME = "carmatrix"
    TITLE = "CAR matrix (conditional autoregressive)"
    GROUP = "areal"
    TAGS = ("car", "icar", "precision matrix", "adjacency matrix", "markov random field", "scaling factor", "sparse")

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_parameters(
            define_input_layer(),
            params.define_number(
                "RHO", "Spatial dependence (rho)", "0: none. Near 1: strong. Exactly 1: the intrinsic CAR.", 0.9
            ),
            params.define_number(
                "TAU2", "Variance (tau²)", "That of an area with one neighbour, given the rest.", 1.0, minimum=0
            ),
            *define_neighbour_parameters(show_id_field=True),
            params.define_choice(
                "FILE_CONTENT",
                "Matrix in the file",
                ("precision", "w", "d", "a"),
                "The table has all four.",
                advanced=True,
            ),
            *params.define_coordinate_fields(),
            *params.define_table_options(),
            params.define_layer_output(
                "OUTPUT",
                "Variances",
                "The input with its position in the matrix, neighbours, component, the variance given all other areas "
                "(cond_var) and on its own (marg_var); in the intrinsic case also the component's scaling factor.",
            ),
            params.define_table_output(
                "MATRIX",
                "Matrix entries",
                "A row per entry of the diagonal or of a link, both ways: from_id, to_id, their positions i and j, and "
                "w, d, a and precision. All other entries are zero.",
            ),
            params.define_file_output(
                "MATRIX_FILE",
                "Matrix file",
                "Sparse, for R (Matrix::readMM), Python (scipy.io.mmread) or MATLAB.",
                "Matrix Market (*.mtx)",
            ),
            params.define_report_output(),
        )
        self.add_number_outputs(
            RHO_MIN="Lower bound of rho",
            RHO_MAX="Upper bound of rho",
            LOG_DETERMINANT="Log determinant of the precision (proper case)",
            SCALING_FACTOR="Scaling factor of the largest component (intrinsic case)",
        )

    def load_execution(self) -> Execution:
        from .execution.car_matrix import execute_car_matrix

        return execute_car_matrix
