"""Stepwise selection of regressors by AICc, with the sweep operator (Goodnight 1979)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..arrays import FloatArray, IntArray
from ..cancellation import raise_if_cancelled
from .metrics import compute_aicc

MIN_UNEXPLAINED_FRACTION = 1e-10  # of a candidate's variance; below it, the model already holds the candidate
MIN_IMPROVEMENT = 1e-6  # in AICc, so that rounding cannot make the search cycle


def select_stepwise(
    X: FloatArray, y: FloatArray, groups: Sequence[IntArray], weights: FloatArray | None, sample_size: int
) -> list[int]:
    """Return the indices of the selected `groups`.

    Each step adds or drops the group that lowers the AICc most. The search runs from the empty model and from the
    full one, which finds fields that matter only together, and the lower AICc is taken.

    Args:
        X: The candidates (n, p), none constant.
        y: The response (n,).
        groups: The columns that enter and leave together, such as a category's.
        weights: Positive weights (n,), or None.
        sample_size: The number of independent observations.
    """
    columns = np.column_stack([X, y])
    columns -= np.average(columns, axis=0, weights=weights)
    if weights is not None:
        columns *= np.sqrt(weights)[:, None]
    gram = columns.T @ columns
    norms = np.sqrt(np.diag(gram))
    correlations = gram / np.outer(norms, norms)
    searches = [_SweepSearch(correlations, groups, sample_size) for _ in range(2)]
    for index in range(len(groups)):
        if np.isfinite(searches[1].score_step(index)):
            searches[1].apply_step(index)
    for search in searches:
        search.minimise_aicc()
    return np.flatnonzero(min(searches, key=lambda search: round(search.aicc, 6)).is_selected).tolist()


class _SweepSearch:
    """The correlation matrix of [X, y], swept on the selected columns. Its last diagonal entry is RSS / TSS."""

    def __init__(self, correlations: FloatArray, groups: Sequence[IntArray], sample_size: int) -> None:
        self.is_selected = np.zeros(len(groups), dtype=bool)
        self._matrix = correlations.copy()
        self._groups = groups
        self._sample_size = sample_size
        self._parameter_count = 1

    @property
    def aicc(self) -> float:
        return self._compute_score(self._matrix[-1, -1], self._parameter_count)

    def minimise_aicc(self) -> None:
        while True:
            raise_if_cancelled()
            scores = [self.score_step(index) for index in range(len(self._groups))]
            if not min(scores) < self.aicc - MIN_IMPROVEMENT:
                return
            self.apply_step(int(np.argmin(np.round(scores, 6))))

    def score_step(self, index: int) -> float:
        """Return the AICc after adding or dropping a group; infinity if it is collinear with the model."""
        group = self._groups[index]
        block = self._matrix[np.ix_(group, group)]
        if not self.is_selected[index] and np.linalg.eigvalsh(block)[0] < MIN_UNEXPLAINED_FRACTION:
            return np.inf
        covariances = self._matrix[group, -1]
        rss = self._matrix[-1, -1] - covariances @ np.linalg.solve(block, covariances)
        return self._compute_score(rss, self._parameter_count + self._get_direction(index) * len(group))

    def apply_step(self, index: int) -> None:
        direction = self._get_direction(index)
        for column in self._groups[index]:
            pivot = self._matrix[column, column]
            values = self._matrix[column].copy()
            self._matrix -= np.outer(values, values / pivot)
            self._matrix[column] = direction * values / pivot
            self._matrix[:, column] = self._matrix[column]
            self._matrix[column, column] = -1 / pivot
        self._parameter_count += direction * len(self._groups[index])
        self.is_selected[index] = direction > 0

    def _get_direction(self, index: int) -> int:
        return -1 if self.is_selected[index] else 1

    def _compute_score(self, rss: float, parameter_count: int) -> float:
        floored_rss = np.asarray(max(rss, MIN_UNEXPLAINED_FRACTION))
        return float(compute_aicc(self._sample_size, floored_rss, np.asarray(parameter_count)))
