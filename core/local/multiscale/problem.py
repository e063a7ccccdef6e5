"""The standardised regression problem that multiscale GWR solves."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...arrays import FloatArray, IntArray
from ...space import Space
from ...spatial.row_order import compute_kd_order
from ..design import ScaledDesign
from ..kernel_sums.weights import KernelWeights
from ..results import LocalEstimates
from ..sampling import Sampling
from .smoothers import SmootherFactory


@dataclass(frozen=True, eq=False)
class StandardisedProblem:
    """The data in k-d tree order, with the response and the fields standardised (divisor n)."""

    design: ScaledDesign  # in input order and original units
    smoothers: SmootherFactory
    sampling: Sampling  # in this order
    X: FloatArray  # (n, p) with the intercept first, times the root weights
    y: FloatArray  # (n,) likewise
    inverse_order: IntArray  # (n,) restores the input order

    @classmethod
    def from_design(
        cls, design: ScaledDesign, coords: FloatArray, *, space: Space, kernel: str, adaptive: bool
    ) -> StandardisedProblem:
        """Return the problem of `design` at `coords` (n, 2) in `space`, under an `adaptive` or fixed `kernel`."""
        values = np.column_stack([design.X, design.y])
        order = compute_kd_order(space.embed(coords), values)
        values = ((values - values.mean(axis=0)) / values.std(axis=0))[order]
        sampling = design.sampling.take_rows(order)
        values = np.column_stack([np.ones(len(values)), values]) * sampling.root_weights[:, None]
        return cls(
            design=design,
            smoothers=SmootherFactory(KernelWeights.from_coords(coords[order], space, kernel, adaptive)),
            sampling=sampling,
            X=np.ascontiguousarray(values[:, :-1]),
            y=values[:, -1],
            inverse_order=np.argsort(order),
        )

    @cached_property
    def column_means(self) -> FloatArray:
        return np.r_[0.0, self.design.X.mean(axis=0)]

    @cached_property
    def column_scales(self) -> FloatArray:
        return np.r_[1.0, self.design.X.std(axis=0)]

    @property
    def origin(self) -> FloatArray:
        """The standardised row (p,) at which every field is zero. The fit there is the intercept in original units."""
        return self.standardise_rows(np.zeros((1, self.X.shape[1] - 1)))[0]

    def standardise_rows(self, X: FloatArray) -> FloatArray:
        """Return the standardised design rows (m, p) of the field values `X` (m, p - 1)."""
        return (np.column_stack([np.ones(len(X)), X]) - self.column_means) / self.column_scales

    def build_estimates(
        self,
        coefficients: FloatArray,
        operator_norms: FloatArray,
        *,
        sigma2: float,
        t_critical: FloatArray,
        standardised: bool,
    ) -> LocalEstimates:
        """Return the local estimates on the requested scale.

        Args:
            coefficients: Standardised coefficients (m, p).
            operator_norms: `OperatorNorms.get_term_values` (m, p), for the same `standardised`.
            sigma2: Error variance, in the response's original units.
            t_critical: Critical value (p,) of each term.
            standardised: Whether to keep the standardised scale instead of converting to original units.
        """
        y = self.design.y
        standard_errors = sigma2**0.5 / y.std() * operator_norms
        if standardised:
            return LocalEstimates(self.design.terms, coefficients, standard_errors, t_critical)
        unit_factors = y.std() / self.column_scales
        unscaled = np.column_stack([coefficients @ self.origin, coefficients[:, 1:]]) * unit_factors
        unscaled[:, 0] += y.mean()
        return LocalEstimates(self.design.terms, unscaled, standard_errors * unit_factors, t_critical)
