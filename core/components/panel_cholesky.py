"""Right-looking blocked Cholesky factorisation. It needs half the memory of LAPACK's, and can be cancelled."""

from __future__ import annotations

from functools import partial

import numpy as np
from scipy.linalg import solve_triangular

from ..arrays import FloatArray
from ..progress import Progress, scale_progress
from ..threads import parallel_map

PANEL_WIDTH = 384


class PanelCholesky:
    """The Cholesky factor of a symmetric positive definite matrix (p, p), stored as panels of columns.

    Args:
        panels: The lower triangle, which is overwritten. Panel k holds `PANEL_WIDTH` columns from column
            k * `PANEL_WIDTH`, from the diagonal block downwards.
        progress: Progress callback.
    """

    def __init__(self, panels: list[FloatArray], progress: Progress) -> None:
        self._panels = panels
        panel_count = len(panels)
        for k, panel in enumerate(panels):
            width = panel.shape[1]
            panel[:width] = np.linalg.cholesky(panel[:width])
            if k + 1 < panel_count:
                panel[width:] = solve_triangular(panel[:width], panel[width:].T, lower=True, check_finite=False).T
                start, end = (1 - (1 - j / panel_count) ** 3 for j in (k, k + 1))  # the remaining cost is cubic
                step_progress = scale_progress(progress, start, end)
                parallel_map(partial(self._update_panel, k), range(k + 1, panel_count), step_progress)

    def solve(self, rows: FloatArray) -> FloatArray:
        """Return `rows` (m, p) times the matrix's inverse, by forward and back substitution."""
        x = rows.T.copy()
        for k, panel in enumerate(self._panels):
            width = panel.shape[1]
            block, trailing = np.split(x[k * PANEL_WIDTH :], [width])
            block[:] = solve_triangular(panel[:width], block, lower=True, check_finite=False)
            trailing -= panel[width:] @ block
        for k, panel in reversed(list(enumerate(self._panels))):
            width = panel.shape[1]
            block, trailing = np.split(x[k * PANEL_WIDTH :], [width])
            block -= (trailing.T @ panel[width:]).T
            block[:] = solve_triangular(panel[:width], block, lower=True, trans="T", check_finite=False)
        return x.T

    def _update_panel(self, pivot_index: int, target_index: int) -> None:
        """Subtract a factorised panel's contribution from a later panel."""
        pivot_rows = self._panels[pivot_index][(target_index - pivot_index) * PANEL_WIDTH :]
        target = self._panels[target_index]
        target -= pivot_rows @ pivot_rows[: target.shape[1]].T
