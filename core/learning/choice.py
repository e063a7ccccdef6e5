"""Greedy forward selection from a ranking, with a redundancy filter on the multiple rank correlation.

The multiple correlation comes from an incremental Gram-Schmidt orthogonalisation of the selected columns' ranks.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import FloatArray, IntArray
from ..cancellation import raise_if_cancelled
from ..errors import InputError
from ..formatting import format_list
from ..numerics.correlation import normalise_ranks
from ..progress import Progress, ignore_progress
from ..validation import check_choice
from .mutual_information import MutualInformationEstimator

STRATEGIES = ("distinct", "top")
SCORE_DECIMALS = 10  # scores that differ only by rounding error are ties
CORRELATION_TOLERANCE = 1e-10  # so that an exact duplicate reaches a limit of 1
MIN_RESIDUAL_NORM = 1e-8  # below this, a forced column is linearly dependent on the earlier ones


@dataclass(frozen=True, kw_only=True)
class Rules:
    """Settings for scoring and selecting variables.

    Attributes:
        count: Number of variables to select, including `forced`. None sets no limit.
        forced: Names of variables that are always selected.
        strategy: "distinct" skips redundant variables; "top" does not.
        copy_limit: Multiple rank correlation with the selected variables at which another is redundant.
        estimator: Estimator of mutual information: "neighbours" or "parzen".
        neighbours: k of the "neighbours" estimator.
        width: Bandwidth rule of the "parzen" estimator: "reference" or "log".
    """

    count: int | None = None
    forced: Sequence[str] = ()
    strategy: str = "distinct"
    copy_limit: float = 0.9
    estimator: str = "neighbours"
    neighbours: int = 3
    width: str = "reference"

    def build_estimator(self, y: FloatArray) -> MutualInformationEstimator:
        """Return the estimator of mutual information with the response `y` (n,)."""
        return MutualInformationEstimator(
            y, method=self.estimator, neighbour_count=self.neighbours, bandwidth_rule=self.width
        )

    def check_values(self, names: Sequence[str]) -> None:
        """Raise `InputError` unless these settings are valid for the candidates `names`."""
        check_choice(self.strategy, STRATEGIES, "strategy")
        if self.count is not None and self.count < 1:
            raise InputError(f"COUNT={self.count} is invalid. Set COUNT to at least 1, or leave it empty.")
        if not 0 < self.copy_limit <= 1:
            raise InputError(
                f"COPY_LIMIT={self.copy_limit:g} is invalid. Set it to a correlation above 0 and at most 1."
            )
        if unknown_names := [name for name in self.forced if name not in names]:
            raise InputError(
                f"FORCED has fields that are not candidates: {format_list(unknown_names)}. Add them to EXPLANATORY."
            )
        forced_count = len(set(self.forced))
        if self.count is not None and forced_count > self.count:
            raise InputError(
                f"FORCED has {forced_count} fields, but COUNT={self.count}, which includes them. "
                f"Set COUNT to at least {forced_count}."
            )


DEFAULT_RULES = Rules()


@dataclass(frozen=True)
class ColumnSelection:
    """Column indices that `select_columns` selected and skipped."""

    selected: list[int]  # in order of selection
    redundant: dict[int, int]  # each skipped column, and the selected column that is most correlated with it


def argsort_descending(scores: FloatArray) -> IntArray:
    """Return the indices of `scores` from the highest to the lowest. Ties keep their order."""
    return np.argsort(-scores.round(SCORE_DECIMALS), kind="stable")


def select_columns(
    X: FloatArray, ranking: Sequence[int], names: Sequence[str], rules: Rules, progress: Progress = ignore_progress
) -> ColumnSelection:
    """Select the forced columns, and then those of `ranking` until there are `rules.count`.

    Args:
        X: Candidates (n, p).
        ranking: Indices of the eligible columns, the best first.
        names: The columns' names (p,).
        rules: The count, the forced names and the redundancy filter.
        progress: Progress callback.
    """
    forced_columns = [names.index(name) for name in dict.fromkeys(rules.forced)]
    queue = list(dict.fromkeys([*forced_columns, *ranking]))
    if rules.strategy == "top":
        return ColumnSelection(selected=queue[: rules.count], redundant={})

    max_count = min(len(queue), rules.count or len(queue))
    selected: list[int] = []
    redundant: dict[int, int] = {}
    selected_ranks = np.empty((max_count, len(X)))
    orthonormal_basis = np.empty((max_count, len(X)))
    for position, column in enumerate(queue):
        selected_count = len(selected)
        if selected_count == max_count:
            break
        raise_if_cancelled()
        progress(position / len(queue))
        ranks = normalise_ranks(X[:, column])
        projection = orthonormal_basis[:selected_count] @ ranks
        multiple_correlation = np.linalg.norm(projection)
        if column not in forced_columns and multiple_correlation >= rules.copy_limit - CORRELATION_TOLERANCE:
            correlations = selected_ranks[:selected_count] @ ranks
            redundant[column] = selected[argsort_descending(np.abs(correlations))[0]]
            continue
        residual = ranks - projection @ orthonormal_basis[:selected_count]
        residual_norm = np.linalg.norm(residual)
        orthonormal_basis[selected_count] = residual / residual_norm if residual_norm > MIN_RESIDUAL_NORM else 0.0
        selected_ranks[selected_count] = ranks
        selected.append(column)
    return ColumnSelection(selected=selected, redundant=redundant)
