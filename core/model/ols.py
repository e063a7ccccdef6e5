"""Ordinary and weighted least squares (OLS, WLS) by QR decomposition of the centred design."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import FloatArray
from ..numerics.distributions import compute_t_p_value
from .metrics import FitStatistics

INTERCEPT = "Intercept"


def build_unscaling_matrix(centre: FloatArray, scale: FloatArray) -> FloatArray:
    """Return the matrix (p + 1, p + 1) from the coefficients on (X - `centre`) / `scale` to those on X."""
    matrix = np.diag(np.r_[1.0, 1 / scale])
    matrix[0, 1:] = -centre / scale
    return matrix


@dataclass(frozen=True, eq=False)
class OlsResult:
    """A least-squares fit with its classical standard errors. The intercept comes first."""

    coefficients: FloatArray  # (p + 1,)
    standard_errors: FloatArray
    p_values: FloatArray
    vif: FloatArray  # (p,) variance inflation factors
    residuals: FloatArray  # (n,) unweighted
    measures: FitStatistics  # of the weighted residuals


@dataclass(frozen=True, eq=False)
class DesignQr:
    """sqrt(W) [1, X - centre] = `basis` `triangle`."""

    centre: FloatArray  # (p,) the weighted means
    root_weights: FloatArray  # (n,)
    basis: FloatArray  # (n, p + 1) orthonormal
    triangle: FloatArray  # (p + 1, p + 1)

    @classmethod
    def from_design(cls, X: FloatArray, weights: FloatArray | None = None) -> DesignQr:
        """Decompose `X` (n, p), which passed `check_full_rank`, with positive `weights` (n,) or None."""
        root_weights = np.ones(len(X)) if weights is None else np.sqrt(weights)
        centre = root_weights**2 @ X / np.sum(root_weights**2)
        design = np.ones((len(X), X.shape[1] + 1), order="F")
        np.subtract(X, centre, out=design[:, 1:])
        design *= root_weights[:, None]
        return cls(centre, root_weights, *np.linalg.qr(design))

    @property
    def coefficient_matrix(self) -> FloatArray:
        """(p + 1, p + 1) from coordinates in `basis` to the coefficients on X."""
        return build_unscaling_matrix(self.centre, np.ones_like(self.centre)) @ np.linalg.inv(self.triangle)

    def fit_response(self, y: FloatArray) -> OlsResult:
        """Regress `y` (n,) on the design."""
        mean = float(np.average(y, weights=self.root_weights**2))
        centred_y = self.root_weights * (y - mean)
        projection = self.basis.T @ centred_y
        residuals = centred_y - self.basis @ projection
        leverage = np.einsum("ij,ij->i", self.basis, self.basis)
        measures = replace(FitStatistics.from_residuals(y, residuals, leverage), tss=float(centred_y @ centred_y))
        coefficients = self.coefficient_matrix @ projection
        coefficients[0] += mean
        unscaled_variances = np.sum(self.coefficient_matrix**2, axis=1)
        standard_errors = np.sqrt(measures.sigma2 * unscaled_variances)
        return OlsResult(
            coefficients=coefficients,
            standard_errors=standard_errors,
            p_values=compute_t_p_value(coefficients, standard_errors, len(y) - len(coefficients)),
            vif=(unscaled_variances * np.sum(self.triangle**2, axis=0))[1:],
            residuals=residuals / self.root_weights,
            measures=measures,
        )


def fit_ols(X: FloatArray, y: FloatArray, weights: FloatArray | None = None) -> OlsResult:
    """Regress `y` (n,) on an intercept and `X` (n, p), which passed `check_full_rank`, with optional `weights`."""
    return DesignQr.from_design(X, weights).fit_response(y)
