"""Rows that break the fields' usual relationships, which shows in the last principal components (Hawkins 1974)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc

from ..arrays import BoolArray, FloatArray
from ..errors import InputError
from .pca import PcaResult

SIGNIFICANCE_LEVEL = 0.05  # for all rows together


@dataclass(frozen=True, eq=False)
class Outliers:
    """How far n rows lie from the retained components. A row without scores has NaN."""

    distances: FloatArray  # (n,) Mahalanobis distance within the discarded components
    p_values: FloatArray  # (n,) under a normal distribution, with Bonferroni's correction

    @property
    def is_outlier(self) -> BoolArray:
        return self.p_values < SIGNIFICANCE_LEVEL


def find_outliers(result: PcaResult, X: ArrayLike) -> Outliers:
    """Return the outliers among the rows `X` (n, p) to which `result` was fitted.

    Raises:
        InputError: If no component is discarded, or there are too few rows.
    """
    n = result.n or 0
    k = result.n_components
    rank = result.rank
    if not k < rank < n - 1:
        raise InputError(
            f"OUTLIERS needs a discarded component, and more rows than fields, but {k} of {rank} components of {n:,} "
            "rows are kept. Lower COMPONENTS or VARIANCE, or choose fewer fields."
        )
    squares = np.sum(result.scores(X, components=rank)[:, k:] ** 2 / result.eigenvalues[k:rank], axis=1)
    # A row's share of the sample's scatter has a beta distribution (Wilks 1963).
    complement = np.maximum(1 - n * squares / (n - 1) ** 2, 0)
    tail_probabilities = betainc((n - 1 - rank + k) / 2, (rank - k) / 2, complement)
    return Outliers(distances=np.sqrt(squares), p_values=np.minimum(n * tail_probabilities, 1))
