"""Canonical row orders. Seeded methods work in one, so that their results do not depend on the input's row order."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ..arrays import FloatArray, IntArray, sort_unique
from ..cancellation import raise_if_cancelled
from ..numerics.hashing import mix_hashes
from ..numerics.standardisation import QUANTISATION_STEP, Standardiser
from ..progress import Progress, ignore_progress
from ..threads import parallel_map

DISTANCE_KEY_DECIMALS = 7  # coarser than the rounding error of a translation or rotation
COORDINATE_KEY_DECIMALS = 9
MAX_REFINEMENT_ROUNDS = 50
CHECKSUM_BLOCK_COLUMN_COUNT = 16


def compute_distance_key(distances: FloatArray) -> FloatArray:
    """Return a sort key from `distances` (n,) to the data's centre, invariant to translation, rotation and scale."""
    return np.round(distances / (distances.max() or 1.0), DISTANCE_KEY_DECIMALS)


def compute_value_order(values: FloatArray, centred_coords: FloatArray) -> IntArray:
    """Return the order by `values` (n,), with ties broken by the norms of `centred_coords` (n, 2), then by those."""
    order = np.argsort(values)
    if (np.diff(values[order]) != 0).all():
        return order
    distance_key = compute_distance_key(np.linalg.norm(centred_coords, axis=1))
    return np.lexsort((*centred_coords.T, distance_key, values))


def compute_checksum_order(X: FloatArray, y: FloatArray, progress: Progress = ignore_progress) -> IntArray:
    """Return a pseudo-random order that is invariant to row order and units, and needs no coordinates.

    Args:
        X: Attributes (n, p). The sort key is a checksum, modulo 2**64, of each row's quantised z-scores.
        y: Values (n,) that break ties.
        progress: Progress callback.
    """

    def compute_block_checksums(start: int) -> IntArray:
        block = np.ascontiguousarray(X[:, start : start + CHECKSUM_BLOCK_COLUMN_COUNT])
        multipliers = np.random.default_rng(start).integers(2**62, size=block.shape[1])
        z_scores = Standardiser.from_values(block).standardise_values(block)
        raise_if_cancelled()
        return (z_scores / QUANTISATION_STEP).astype(np.int64) @ multipliers

    block_starts = range(0, X.shape[1], CHECKSUM_BLOCK_COLUMN_COUNT)
    checksums = np.sum(parallel_map(compute_block_checksums, block_starts, progress), axis=0)
    return np.lexsort((y, checksums))


def compute_kd_order(points: FloatArray, values: FloatArray) -> IntArray:
    """Return a k-d tree order, in which each aligned range of 2, 4, 8... rows is spatially compact.

    The tree's axes come from the data, so the order is invariant to row order, translation, rotation and scale.

    Args:
        points: Embedded coordinates (n, d).
        values: The rows' attributes (n, q), which determine the axes and break ties.
    """
    centred = points - points.mean(axis=0)
    centred /= max(float(np.linalg.norm(centred, axis=1).max()), 1e-300)
    order = np.lexsort([compute_distance_key(np.linalg.norm(centred, axis=1)), *values.T])
    axes, triangle = np.linalg.qr(centred[order].T @ np.random.default_rng(0).random(points.shape))
    rotated = (centred @ (axes * np.sign(np.diag(triangle)))).round(COORDINATE_KEY_DECIMALS)
    positions = np.arange(len(order))
    for level in range((len(order) - 1).bit_length(), 0, -1):
        ordered = rotated[order]
        node_starts = positions[:: 2**level]
        node_indices = positions >> level
        spans = np.maximum.reduceat(ordered, node_starts) - np.minimum.reduceat(ordered, node_starts)
        split_axes = spans.argmax(axis=1)
        order = order[np.lexsort([ordered[positions, split_axes[node_indices]], node_indices])]
    return order


def compute_colour_refinement_order(adjacency: sparse.csr_matrix, *columns: FloatArray) -> IntArray:
    """Return an order of a graph's nodes that depends only on its edges and on the ranks of the nodes' values.

    Colour refinement (Weisfeiler and Leman, 1968) breaks ties by the neighbours' values, and then by those of
    successively more distant nodes.

    Args:
        adjacency: A symmetric matrix (n, n), whose positive entries are the edges.
        columns: The nodes' values, each (n,). NaN ranks last.
    """
    node_count = adjacency.shape[0]
    colours = np.zeros(node_count, dtype=np.uint64)
    for column in columns:
        ranks = np.unique(np.nan_to_num(column, nan=np.inf), return_inverse=True)[1]
        colours = mix_hashes(colours + ranks.astype(np.uint64) + np.uint64(1))
    pattern = (adjacency > 0).astype(np.uint64)
    previous_colour_count = 0
    for _ in range(MAX_REFINEMENT_ROUNDS):
        colour_count = len(sort_unique(colours))
        if colour_count in (previous_colour_count, node_count):
            break
        previous_colour_count = colour_count
        colours = mix_hashes(colours + pattern @ mix_hashes(colours.copy()))
    return np.argsort(colours, kind="stable")
