"""Mutual information from Gaussian kernel density estimates (Parzen 1962), in time and memory linear in n.

A Gaussian kernel is the convolution of two narrower ones. The trapezoidal rule on a regular grid turns that
convolution into an inner product of per-point weights, so all pairwise sums follow from one small table.
"""

from __future__ import annotations

from collections.abc import Callable
from math import log, pi, sqrt

import numpy as np

from ..arrays import FloatArray
from ..cancellation import raise_if_cancelled
from ..space import PLANE
from ..spatial.neighbour_search import split_into_leaves

BANDWIDTH_RULES: dict[str, Callable[[int], float]] = {
    "reference": lambda n: n ** (-1 / 6),  # the normal reference rule in two dimensions
    "log": lambda n: 1 / log(n),
}

# In bandwidths. These values reproduce each kernel weight to 1e-10.
NODE_SPACING = 0.45
SUPPORT_RADIUS = 4.6
MAX_GAP = 8.0

SUPPORT_NODE_COUNT = SUPPORT_RADIUS / NODE_SPACING
LEAF_SIZE = 1_024
MIN_LOG_WEIGHT = -60  # avoids underflow, which is slow


def estimate_parzen_information(x: FloatArray, y: FloatArray, bandwidth: float) -> float:
    """Return the mean of ln(n sum(a b) / (sum(a) sum(b))) over the points, for kernel weights a of x and b of y.

    Args:
        x: Z-scores (n,).
        y: Z-scores (n,).
        bandwidth: Standard deviation of the kernel.
    """
    positions = np.column_stack([_compute_grid_positions(x / bandwidth), _compute_grid_positions(y / bandwidth)])
    x_node_count, y_node_count = positions.max(axis=0).astype(np.intp) + int(SUPPORT_NODE_COUNT) + 2
    joint_table = np.zeros((x_node_count, y_node_count))
    x_table = np.zeros(x_node_count)
    y_table = np.zeros(y_node_count)
    leaf_weights = []
    for leaf in split_into_leaves(positions, PLANE, LEAF_SIZE):
        raise_if_cancelled()
        x_nodes, x_weights = _compute_node_weights(leaf.points[:, 0])
        y_nodes, y_weights = _compute_node_weights(leaf.points[:, 1])
        joint_table[x_nodes, y_nodes] += x_weights.T @ y_weights
        x_table[x_nodes] += x_weights.sum(axis=0)
        y_table[y_nodes] += y_weights.sum(axis=0)
        leaf_weights.append((x_nodes, x_weights, y_nodes, y_weights))

    log_ratio_sum = 0.0
    for x_nodes, x_weights, y_nodes, y_weights in leaf_weights:
        joint_sums = np.einsum("ij,ij->i", x_weights @ joint_table[x_nodes, y_nodes], y_weights)
        x_sums = x_weights @ x_table[x_nodes]
        y_sums = y_weights @ y_table[y_nodes]
        log_ratio_sum += np.log(joint_sums / (x_sums * y_sums)).sum()
    return float(log(len(x)) + log_ratio_sum / len(x))


def _compute_grid_positions(values: FloatArray) -> FloatArray:
    """Return fractional node indices. Gaps are shortened to `MAX_GAP`, so that outliers add few nodes."""
    order = np.argsort(values)
    sorted_values = values[order]
    removed_lengths = np.r_[0.0, np.maximum(np.diff(sorted_values) - MAX_GAP, 0).cumsum()]
    positions = np.empty(len(values))
    positions[order] = (sorted_values - sorted_values[0] - removed_lengths + SUPPORT_RADIUS) / NODE_SPACING + 1
    return positions


def _compute_node_weights(positions: FloatArray) -> tuple[slice, FloatArray]:
    """Return the nodes in the support, and weights (points, nodes) whose inner products are exp(-distance² / 2)."""
    nodes = slice(int(positions.min() - SUPPORT_NODE_COUNT), int(positions.max()) + int(SUPPORT_NODE_COUNT) + 2)
    weights = np.subtract.outer(positions * NODE_SPACING, np.arange(nodes.start, nodes.stop) * NODE_SPACING)
    np.square(weights, out=weights)
    np.subtract(log(NODE_SPACING * sqrt(2 / pi)) / 2, weights, out=weights)
    weights.clip(MIN_LOG_WEIGHT, 0, out=weights)
    return nodes, np.exp(weights, out=weights)
