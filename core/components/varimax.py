"""Varimax rotation of principal components (Kaiser 1958)."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..arrays import FloatArray
from ..cancellation import raise_if_cancelled
from .pca import PcaResult, fix_signs

MAX_SWEEP_COUNT = 1_000
ANGLE_TOLERANCE = 1e-10  # in radians
FLAT_CRITERION_TOLERANCE = 1e-12  # below it, every angle is as good


def rotate_by_varimax(result: PcaResult) -> PcaResult:
    """Return `result` with its retained components rotated, so that each field belongs mainly to one.

    The loadings are scaled by the components' standard deviations and normalised by row, as in SPSS and R's
    psych::principal. Scores stay uncorrelated. Their variances are the sums of squared rotated loadings, descending.
    """
    k = result.n_components
    deviations = np.sqrt(result.eigenvalues[:k])
    loadings = result.loadings * deviations
    row_norms = np.linalg.norm(loadings, axis=1, keepdims=True)
    rotated = loadings @ _find_varimax_rotation(loadings / np.where(row_norms > 0, row_norms, 1))
    variances = np.sum(rotated**2, axis=0)
    order = np.argsort(-variances, kind="stable")
    rotated = fix_signs(rotated[:, order])
    weights = result.loadings / deviations**2 @ (result.loadings.T @ rotated) * np.sqrt(variances[order])
    return replace(
        result,
        rotation=np.hstack([weights, result.rotation[:, k:]]),
        rotated_variances=np.append(variances[order], result.eigenvalues[k:]),
    )


def _find_varimax_rotation(loadings: FloatArray) -> FloatArray:
    """Return the rotation (k, k) by Kaiser's exact planar steps. Gradient steps stall at symmetric loadings."""
    p, k = loadings.shape
    columns = np.hstack([loadings.T, np.eye(k)])  # each followed by its column of the rotation
    for _ in range(MAX_SWEEP_COUNT):
        max_angle = 0.0
        for first in range(k):
            raise_if_cancelled()
            for second in range(first):
                pair = columns[first] + 1j * columns[second]
                squares = pair[:p] ** 2
                moment = np.mean((squares - squares.mean()) ** 2)
                angle = float(np.angle(moment)) / 4 if abs(moment) > FLAT_CRITERION_TOLERANCE else 0.0
                pair *= np.exp(-1j * angle)
                columns[first] = pair.real
                columns[second] = pair.imag
                max_angle = max(max_angle, abs(angle))
        if max_angle < ANGLE_TOLERANCE:
            break
    return columns[:, p:].T
