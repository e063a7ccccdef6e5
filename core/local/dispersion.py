"""Estimates and tests of the overdispersion of counts, for quasi-likelihood (Wedderburn 1974)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from ..arrays import BoolArray, FloatArray

TEST_LEVEL = 0.05
MAX_LEVERAGE = 0.99  # keeps 1 / (1 - leverage) finite
MIN_RELEVANT_DISPERSION = 1.2  # less hardly changes a standard error, however significant it is
# A value for each estimate. The leverage-weighted one absorbs more of the smoothing bias, so its values are higher.
POISSON_DISPERSION = np.array([1.0, 1.5])  # expected of true Poisson counts
SEARCH_BIAS_DISPERSION = np.array([1.3, 2.0])  # from about here, fitting noise outweighs the AICc's penalty


def compute_dispersion_terms(pearson_residuals: FloatArray, leverage: FloatArray) -> FloatArray:
    """Return each row's terms (..., 4) for `Dispersion.from_sums`, from `pearson_residuals` and `leverage` (...)."""
    squares = pearson_residuals**2
    h = leverage.clip(0.0, MAX_LEVERAGE)
    return np.stack([squares, squares * h / (1 - h), h, h**2], axis=-1)


@dataclass(frozen=True, eq=False)
class Dispersion:
    """Two estimates of the dispersion: Pearson's, and one that weights each row by its leverage.

    Large counts have the most leverage and are often the most overdispersed, which Pearson's estimate averages away.
    """

    estimates: FloatArray  # (2,)
    degrees_of_freedom: FloatArray  # (2,)

    @classmethod
    def from_sums(cls, n: int, sums: FloatArray) -> Dispersion:
        """Return the estimates from the `sums` (4,) of `compute_dispersion_terms` over `n` rows."""
        chi_squared, weighted_chi_squared, hat_trace, squared_leverage_sum = np.maximum(sums, 1e-300)
        residual_degrees_of_freedom = max(n - hat_trace, 1.0)
        # Satterthwaite's (1946) approximation for a weighted sum of chi-squared variables.
        effective_degrees_of_freedom = min(hat_trace**2 / squared_leverage_sum, residual_degrees_of_freedom)
        return cls(
            estimates=np.array([chi_squared / residual_degrees_of_freedom, weighted_chi_squared / hat_trace]),
            degrees_of_freedom=np.array([residual_degrees_of_freedom, effective_degrees_of_freedom]),
        )

    @property
    def pearson(self) -> float:
        return float(self.estimates[0])

    @property
    def scale(self) -> float:
        """The factor by which quasi-likelihood multiplies variances: the larger estimate, and at least 1."""
        return max(float(self.estimates.max()), 1.0)

    @property
    def is_overdispersed(self) -> bool:
        """Whether an estimate is both significant and large enough to matter."""
        return bool(np.any((self.estimates > MIN_RELEVANT_DISPERSION) & self._test_excess(POISSON_DISPERSION)))

    @property
    def biases_search(self) -> bool:
        """Whether the Poisson AICc would select too small a bandwidth."""
        return bool(self._test_excess(SEARCH_BIAS_DISPERSION).any())

    def _test_excess(self, null_values: FloatArray) -> BoolArray:
        """Return whether each estimate is significantly above its entry in `null_values`, by a chi-squared test."""
        statistics = self.degrees_of_freedom * self.estimates / null_values
        return special.chdtrc(self.degrees_of_freedom, statistics) < TEST_LEVEL
