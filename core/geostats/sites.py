"""The distinct locations of a survey, with the means of their rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import FloatArray, IntArray
from .vecchia import compute_max_min_order

SPACING_SAMPLE_SIZE = 1_000


@dataclass(frozen=True, eq=False)
class Sites:
    """The s distinct locations of a survey, in a random order that does not depend on the row order."""

    points: FloatArray  # (s, d) embedded coordinates
    counts: FloatArray  # (s,) measurements per site; rows that all hold one value are copies of one measurement
    residuals: FloatArray  # (s,) mean OLS residual
    terms: FloatArray  # (s, p) mean trend terms
    error_variances: FloatArray  # (s,) of the mean, beyond the nugget
    first_rows: IntArray  # (s,) a row at each site
    row_site_indices: IntArray  # (n,) each row's site

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def tree(self) -> cKDTree:
        return cKDTree(self.points, balanced_tree=False)

    @cached_property
    def spacing(self) -> float:
        """The median distance from a site to its second nearest, which close pairs do not shorten."""
        return float(np.median(self.tree.query(self.points[:SPACING_SAMPLE_SIZE], [3])[0]))

    @cached_property
    def conditioning_order(self) -> IntArray:
        return compute_max_min_order(self.points)

    def take_sites(self, indices: IntArray) -> Sites:
        """Return the sites at `indices`, to which no rows refer."""
        return Sites(
            points=self.points[indices],
            counts=self.counts[indices],
            residuals=self.residuals[indices],
            terms=self.terms[indices],
            error_variances=self.error_variances[indices],
            first_rows=self.first_rows[indices],
            row_site_indices=self.row_site_indices[:0],
        )


@dataclass(frozen=True, eq=False)
class ReplicateStatistics:
    """Sufficient statistics of the deviations of repeated measurements from their site means."""

    triangular_factor: FloatArray  # R of the QR decomposition of the deviations of the terms and residuals
    degrees_of_freedom: int = 0
    log_count_sum: float = 0.0
    error_variance: float = 0.0  # the mean of the known ones
