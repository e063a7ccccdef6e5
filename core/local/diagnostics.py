"""Diagnostics of local regressions: influence (Cook 1977) and multicollinearity (Belsley, Kuh and Welsch 1980)."""

from __future__ import annotations

import numpy as np

from ..arrays import FloatArray
from ..model.metrics import compute_leverage_complement
from .design import ScaledDesign
from .wls import WlsFits

MIN_RELATIVE_TSS = 1e-12  # of the raw sum of squares; a smaller TSS is rounding error
MIN_EIGENVALUE = 1e-16  # of a correlation-scaled matrix; caps the condition number at about 1e8


def compute_influence_measures(
    residuals: FloatArray, leverage: FloatArray, variance: float
) -> tuple[FloatArray, FloatArray]:
    """Compute standardised residuals and Cook's distances.

    Args:
        residuals: Residuals (n,).
        leverage: The diagonal (n,) of the hat matrix.
        variance: The error variance, or a GLM's scale.

    Returns:
        Both measures (n,), which are NaN where the leverage is 1.
    """
    leverage_complement = compute_leverage_complement(leverage)
    std_residuals = residuals / np.sqrt(max(variance, np.finfo(float).tiny) * leverage_complement)
    return std_residuals, std_residuals**2 * leverage / (leverage.sum() * leverage_complement)


def compute_weighted_tss(weight_sums: FloatArray, y_sums: FloatArray, y_squared_sums: FloatArray) -> FloatArray:
    """Return the total sums of squares from `weight_sums`, `y_sums` and `y_squared_sums`; NaN where y is constant."""
    tss = y_squared_sums - y_sums**2 / weight_sums
    return np.where(tss > MIN_RELATIVE_TSS * y_squared_sums, tss, np.nan)


def compute_local_vif(fits: WlsFits) -> FloatArray:
    """Return the variance inflation factors (m, fields) of the local `fits`."""
    moments = fits.moments
    centred_squares = np.einsum("jjm->jm", moments) - moments[0] ** 2 / moments[0, 0]
    return (np.einsum("mjj->mj", fits.inverse) * centred_squares[:-1].T)[:, 1:]


def compute_condition_numbers(fits: WlsFits, design: ScaledDesign) -> FloatArray:
    """Return the condition numbers (m,) of WX in `fits`, with the columns of `design` uncentred and of unit length."""
    uncentring_matrix = np.eye(len(design.terms))
    uncentring_matrix[0, 1:] = design.centre / design.scale
    gram = uncentring_matrix.T @ fits.squared_weight_moments @ uncentring_matrix
    column_norms = np.sqrt(np.maximum(np.einsum("mjj->mj", gram), np.finfo(float).tiny))
    eigenvalues = np.linalg.eigvalsh(gram / column_norms[:, :, None] / column_norms[:, None, :])
    return np.sqrt(eigenvalues[:, -1] / np.maximum(eigenvalues[:, 0], MIN_EIGENVALUE))
