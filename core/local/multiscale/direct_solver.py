"""Direct solution of the backfitting equations, by block Gaussian elimination of one term at a time.

Let S be the joint hat matrix of terms 0 to j - 1, and T that of term j alone. In the model with term j, the earlier
terms are fitted to U y instead of y, with the transfer matrix U = (I - TS)^-1 (I - T), and the residual matrix I - S
becomes (I - S) U. This costs O(p n^3), against O(p^3 n^3) for the full linear system.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.linalg import lapack

from ...arrays import FloatArray, IntArray
from ...cancellation import raise_if_cancelled
from ...progress import Progress, scale_progress
from ...threads import parallel_map
from .backfitting import SmoothTerm

COLUMN_BLOCK_SIZE = 500
MIN_RECIPROCAL_CONDITION = 1e-10


class ConcurvityError(Exception):
    """The term at `term_index` is not identifiable given the preceding terms."""

    def __init__(self, term_index: int) -> None:
        self.term_index = term_index


def solve_residual_matrices(
    terms: Sequence[SmoothTerm], *, partial_residual_matrices: Sequence[FloatArray], progress: Progress
) -> FloatArray:
    """Return the residual matrix I - S (n, n) of the whole model.

    Args:
        terms: At least two terms, with exact smoothers.
        partial_residual_matrices: Output arrays (n, n). Each receives the matrix that maps the response to one
            term's partial residuals.
        progress: Receives the completed fraction.

    Raises:
        ConcurvityError: If the equations are singular.
    """
    n = len(terms[0].x)
    p = len(terms)
    residual_matrix = terms[0].build_residual_matrix()
    workspace = np.empty((n, n))
    transfer_matrices = []
    for j in range(1, p):
        stage = scale_progress(progress, 0.8 * (j - 1) / (p - 1), 0.8 * j / (p - 1))
        transfer_matrices.append(_eliminate_term(terms, j, residual_matrix, workspace, stage))
        residual_matrix, workspace = workspace, residual_matrix

    def back_substitute_block(columns: slice) -> None:
        # inputs[k] maps y to the response to which terms 0 to p - 1 - k are fitted.
        identity_block = _add_to_diagonal(np.zeros_like(residual_matrix[:, columns]), columns, 1)
        inputs = [identity_block, transfer_matrices[-1][:, columns]]
        for transfer_matrix in transfer_matrices[-2::-1]:
            raise_if_cancelled()
            inputs.append(transfer_matrix @ inputs[-1])
        residual_block = inputs[-1] - terms[0].compute_fitted_values(inputs[-1])
        residual_matrix[:, columns] = residual_block
        partial_residual_matrices[0][:, columns] = inputs[-1]
        for j in range(1, p):
            # The difference between consecutive inputs is term j's fitted values.
            np.add(inputs[-j - 1] - inputs[-j], residual_block, out=partial_residual_matrices[j][:, columns])

    parallel_map(back_substitute_block, _split_columns(n), scale_progress(progress, 0.8, 1.0))
    return residual_matrix


def _eliminate_term(
    terms: Sequence[SmoothTerm], j: int, residual_matrix: FloatArray, workspace: FloatArray, progress: Progress
) -> FloatArray:
    """Return U for term `j`. `workspace` holds I - TS, and afterwards the new I - S unless `j` is the last term."""
    term = terms[j]
    column_blocks = _split_columns(len(workspace))

    def assemble_block(columns: slice) -> None:
        negated_hat_block = _add_to_diagonal(residual_matrix[:, columns].copy(), columns, -1)
        workspace[:, columns] = _add_to_diagonal(term.compute_fitted_values(negated_hat_block), columns, 1)

    def factorise_system() -> tuple[FloatArray, IntArray]:
        # The transpose is in column-major order, so LAPACK factorises it in place.
        norm = lapack.dlange("1", workspace.T)
        lu_factors, pivots, _ = lapack.dgetrf(workspace.T, overwrite_a=True)
        if not lapack.dgecon(lu_factors, norm)[0] > MIN_RECIPROCAL_CONDITION:
            raise ConcurvityError(j)
        return lu_factors, pivots

    def solve_block(columns: slice) -> None:
        # SciPy's wrapper modifies the pivots while it runs, so each thread needs a copy.
        transfer_matrix[:, columns] = lapack.dgetrs(lu_factors, pivots.copy(), transfer_matrix[:, columns], trans=1)[0]

    def update_residual_block(columns: slice) -> None:
        transfer_block = transfer_matrix[:, columns]
        if j == 1:  # S is one smoother, which is faster to apply than a dense matrix
            workspace[:, columns] = transfer_block - terms[0].compute_fitted_values(transfer_block)
        else:
            workspace[:, columns] = residual_matrix @ transfer_block

    parallel_map(assemble_block, column_blocks, scale_progress(progress, 0.0, 0.15))
    tasks: list[Callable[[], Any]] = [factorise_system, term.build_residual_matrix]
    (lu_factors, pivots), transfer_matrix = parallel_map(
        lambda task: task(), tasks, scale_progress(progress, 0.15, 0.3)
    )
    parallel_map(solve_block, column_blocks, scale_progress(progress, 0.3, 0.7))
    if j < len(terms) - 1:
        parallel_map(update_residual_block, column_blocks, scale_progress(progress, 0.7, 1.0))
    return transfer_matrix


def _split_columns(column_count: int) -> list[slice]:
    """Return consecutive column ranges, one per parallel task."""
    return [slice(start, start + COLUMN_BLOCK_SIZE) for start in range(0, column_count, COLUMN_BLOCK_SIZE)]


def _add_to_diagonal(block: FloatArray, columns: slice, value: float) -> FloatArray:
    """Add `value` in place to the diagonal of the square matrix whose `columns` are `block`, and return `block`."""
    np.einsum("jj->j", block[columns])[:] += value
    return block
