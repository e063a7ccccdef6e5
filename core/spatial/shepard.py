"""Interpolation between scattered points by the modified Shepard method (Franke and Nielson 1980)."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import FloatArray, IntArray

NEIGHBOUR_COUNT = 8
MIN_RELATIVE_DISTANCE = 1e-12  # of the points' extent; keeps the weight of a coincident point finite


def compute_shepard_weights(tree: cKDTree, targets: FloatArray) -> tuple[IntArray, FloatArray]:
    """Return the nearest points (m, k) of `tree` to `targets` (m, d), and weights (m, k) that sum to 1.

    A weight falls almost to zero as its point leaves the nearest k, so the interpolant is continuous.
    """
    distances, neighbours = tree.query(targets, range(1, min(NEIGHBOUR_COUNT + 1, tree.n) + 1))
    min_distance = MIN_RELATIVE_DISTANCE * float(np.linalg.norm(tree.maxes - tree.mins)) or 1.0
    inverse_distances = 1 / np.maximum(distances, min_distance)
    # The factor keeps the weights positive if all neighbours tie.
    weights = (inverse_distances - 0.999 * inverse_distances[:, -1:]) ** 2
    return neighbours, weights / weights.sum(axis=1, keepdims=True)
