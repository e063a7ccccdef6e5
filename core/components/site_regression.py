"""Ordinary least squares at each site on shared predictors, using the times at which the site is observed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from ..arrays import BoolArray, FloatArray, IntArray
from .eof_imputation import compute_site_means

RIDGE = 1e-9  # keeps the normalised normal equations invertible if predictors repeat or a site lacks a calendar month


@dataclass(frozen=True, eq=False)
class SiteRegression:
    """Regressions of q sites on k scores and calendar terms. The sites form g groups with identical missing times."""

    coefficients: FloatArray  # (1 + k, q) the intercept first
    residual_variances: FloatArray  # (q,)
    inverse_grams: FloatArray  # (g, 1 + k, 1 + k) inverses of X'X
    degrees_of_freedom: FloatArray  # (g,)
    group_indices: IntArray  # (q,)

    def predict(self, scores: FloatArray) -> FloatArray:
        """Return the predictions (m, q) at `scores` (m, k)."""
        return _add_intercept(scores) @ self.coefficients

    def compute_margins(self, scores: FloatArray, level: float) -> FloatArray:
        """Return the half-widths (m, q) of the prediction intervals at `scores` (m, k), at `level` per cent."""
        design = _add_intercept(scores)
        leverage = np.einsum("gmi,mi->mg", design @ self.inverse_grams, design)
        multipliers = stdtrit(self.degrees_of_freedom, 0.5 + level / 200) * np.sqrt(1 + leverage)
        return multipliers[:, self.group_indices] * np.sqrt(self.residual_variances)


class ResponseField:
    """A response `Y` (n, q) with NaN where missing. Sites with the same missing times share normal equations."""

    def __init__(self, Y: FloatArray) -> None:
        self.is_observed = ~np.isnan(Y)
        self.means = compute_site_means(Y)
        self.anomalies = np.where(self.is_observed, Y - self.means, 0.0)
        packed_masks = np.ascontiguousarray(np.packbits(self.is_observed, axis=0).T)
        mask_keys = packed_masks.view(f"V{packed_masks.shape[1]}").ravel()
        _, first_sites, self._group_indices = np.unique(mask_keys, return_index=True, return_inverse=True)
        self._group_masks = self.is_observed[:, first_sites].T.astype(float)
        self._sums_of_squares = np.einsum("nq,nq->q", self.anomalies, self.anomalies)

    def fit_regression(self, scores: FloatArray, terms: FloatArray, is_training: BoolArray) -> SiteRegression:
        """Regress the times marked in `is_training` (n,) on their `scores` (m, k) and calendar `terms` (m, d)."""
        n = len(is_training)
        term_count = 1 + scores.shape[1] + terms.shape[1]
        design = np.zeros((n, term_count))
        design[is_training] = _add_intercept(np.hstack([scores, terms]))
        column_norms = np.linalg.norm(design, axis=0)
        column_norms[1 + scores.shape[1] :] = column_norms[0]  # a calendar term can vanish at these times
        design /= column_norms
        outer_products = (design[:, :, None] * design[:, None]).reshape(n, -1)
        grams = (self._group_masks @ outer_products).reshape(-1, term_count, term_count)
        inverse_grams = np.linalg.inv(grams + RIDGE * np.eye(term_count))
        inverse_grams += RIDGE * inverse_grams @ inverse_grams  # iterated Tikhonov regularisation removes the bias
        cross_products = design.T @ self.anomalies
        if len(inverse_grams) == 1:
            coefficients = inverse_grams[0] @ cross_products
        else:
            coefficients = np.einsum("qij,jq->iq", inverse_grams[self._group_indices], cross_products)
        total_sums = self._sums_of_squares - np.sum(self.anomalies[~is_training] ** 2, axis=0)
        residual_sums = total_sums - np.sum(coefficients * cross_products, axis=0)
        degrees_of_freedom = np.maximum(self._group_masks @ is_training - term_count, 1)
        coefficients /= column_norms[:, None]
        coefficients[0] += self.means
        return SiteRegression(
            coefficients=coefficients,
            residual_variances=np.maximum(residual_sums, 0) / degrees_of_freedom[self._group_indices],
            inverse_grams=inverse_grams / np.outer(column_norms, column_norms),
            degrees_of_freedom=degrees_of_freedom,
            group_indices=self._group_indices,
        )


def _add_intercept(scores: FloatArray) -> FloatArray:
    return np.column_stack([np.ones(len(scores)), scores])
