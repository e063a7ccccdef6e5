"""The minimal state from which multiscale GWR predicts.

The coefficients are exact. Their exact covariance would need p matrices (n, n), so it is D R D instead: the diagonal D
holds each term's standard error in a regression on that term alone, which is exact at any location, and R, the joint
effect of the terms, is interpolated between the data points by the modified Shepard method (Franke and Nielson 1980).
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.spatial import cKDTree

from ...arrays import FloatArray
from ...model.ols import build_unscaling_matrix
from ...model.prediction import Auxiliary
from ...progress import Progress
from ...spatial.neighbour_search import KdTreeLeaf, concatenate_rows, group_into_batches
from ...spatial.shepard import compute_shepard_weights
from ...threads import parallel_map
from ..kernel_sums.weights import KernelWeights
from ..prediction import FitConsumer, LocalPredictor
from ..results import LocalEstimates, LocalPrediction
from .backfitting import MIN_SUM_OF_SQUARES
from .problem import StandardisedProblem
from .smoothers import GLOBAL_BANDWIDTH, RealArray
from .solver import MultiscaleSolution


@dataclass(frozen=True, eq=False, kw_only=True)
class MgwrPredictor(LocalPredictor):
    """Multiscale GWR. The coefficients are for the response minus `response_centre`."""

    KIND: ClassVar[str] = "mgwr"

    bandwidths: FloatArray  # (p,)
    tables: FloatArray  # (p, n, 2) per term: x^2, and x times the partial residuals
    joint_factors: RealArray  # (n, p, p) R at the data points
    response_centre: float
    standardised: bool  # the reported intercept then excludes `response_centre`

    @classmethod
    def from_solution(
        cls,
        problem: StandardisedProblem,
        solution: MultiscaleSolution,
        estimates: LocalEstimates,
        *,
        sigma2: float,
        design_effect: float,
        standardised: bool,
    ) -> MgwrPredictor:
        """Return the predictor of a fit.

        Args:
            problem: The data.
            solution: Their solution.
            estimates: Supply the terms and their critical values.
            sigma2: The error variance.
            design_effect: A factor on the coefficients' covariance.
            standardised: Whether to report standardised coefficients.
        """
        weighting = problem.smoothers.weighting
        y = problem.design.y
        n, p = problem.X.shape
        bandwidths = np.array(solution.selection.bandwidths, dtype=float)
        tables = np.array([regression.table for regression in solution.response_regressions]) * [1.0, y.std()]
        joint_factors = np.empty((n, p, p), np.float32)

        def compute_joint_factors(leaf: KdTreeLeaf) -> None:
            operators = np.stack([regression.evaluate([leaf]) for regression in solution.operator_regressions], axis=1)
            operators /= _regress_terms(weighting, [leaf], bandwidths, tables)[1][:, :, None]
            joint_factors[leaf.rows] = design_effect * operators @ operators.transpose(0, 2, 1)

        parallel_map(compute_joint_factors, weighting.neighbour_index.leaves)
        centre = problem.column_means[1:]
        scale = problem.column_scales[1:]
        return cls(
            coords=weighting.neighbour_index.coords,
            space=weighting.neighbour_index.space,
            kernel=weighting.kernel.name,
            adaptive=weighting.adaptive,
            centre=centre,
            scale=scale,
            dispersion=sigma2,
            terms=estimates.terms,
            term_matrix=np.eye(p) / y.std() if standardised else build_unscaling_matrix(centre, scale),
            t_critical=estimates.t_critical,
            bandwidths=bandwidths,
            tables=tables,
            joint_factors=joint_factors,
            response_centre=float(y.mean()),
            standardised=standardised,
        )

    @cached_property
    def _tree(self) -> cKDTree:
        return cKDTree(self.weighting.neighbour_index.points)

    def map_fits(self, coords: FloatArray, auxiliary: Auxiliary, consume: FitConsumer, progress: Progress) -> None:
        index = self.weighting.neighbour_index
        tree = self._tree

        def fit_batch(batch: Sequence[KdTreeLeaf]) -> None:
            coefficients, errors = _regress_terms(self.weighting, batch, self.bandwidths, self.tables)
            coefficients[np.isnan(coefficients).any(axis=1)] = np.nan
            points = np.concatenate([leaf.points for leaf in batch])
            neighbours, weights = compute_shepard_weights(tree, points)
            covariances = np.einsum("mk,mkij->mij", weights, self.joint_factors[neighbours])
            covariances *= self.dispersion * errors[:, :, None] * errors[:, None, :]
            consume(concatenate_rows(batch), coefficients, covariances)

        parallel_map(fit_batch, group_into_batches(index.build_leaves(coords)), progress)

    def build_prediction(
        self, eta: FloatArray, eta_variance: FloatArray, auxiliary: Auxiliary, estimates: LocalEstimates
    ) -> LocalPrediction:
        if estimates.terms and not self.standardised:
            shift = self.response_centre * self.term_matrix[:, 0]
            estimates = replace(estimates, coefficients=estimates.coefficients + shift)
        return super().build_prediction(eta + self.response_centre, eta_variance, auxiliary, estimates)


def _regress_terms(
    weighting: KernelWeights, leaves: Sequence[KdTreeLeaf], bandwidths: FloatArray, tables: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the coefficients (m, p) at `leaves`, and D (m, p) for a unit error variance; NaN where unidentified."""
    coefficients, errors = np.empty((2, sum(len(leaf.rows) for leaf in leaves), len(bandwidths)))
    for j, (bandwidth, table) in enumerate(zip(bandwidths, tables, strict=True)):
        if bandwidth == GLOBAL_BANDWIDTH:
            sums = np.tile(table.sum(axis=0), (2, 1, 1))
        else:
            _, sums = weighting.sum_at_bandwidth(leaves, bandwidth, table, max_power=2)
        sum_of_squares = np.where(sums[0, :, 0] > MIN_SUM_OF_SQUARES, sums[0, :, 0], np.nan)
        coefficients[:, j] = sums[0, :, 1] / sum_of_squares
        errors[:, j] = np.sqrt(np.abs(sums[1, :, 0])) / sum_of_squares
    return coefficients, errors
