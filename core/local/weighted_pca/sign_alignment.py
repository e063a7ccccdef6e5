"""Consistent signs for local eigenvectors, propagated along a minimum spanning tree (as in Hoppe et al. 1992).

The graph joins each point to its nearest neighbours, with edge cost 2 - |cosine| between their loadings. The tree thus
prefers almost parallel loadings, and any unavoidable sign discontinuity falls where the component is ill-determined.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial import cKDTree

from ...arrays import FloatArray, IntArray
from ...progress import Progress, scale_progress
from ...threads import parallel_map

NEIGHBOUR_COUNT = 8
PARTITION_SIZE = 2**16  # points per parallel task


@dataclass(frozen=True, eq=False)
class _EdgeList:
    sources: IntArray
    targets: IntArray


def align_signs(
    loadings: FloatArray, points: FloatArray, global_loadings: FloatArray, progress: Progress
) -> tuple[FloatArray, FloatArray]:
    """Choose the sign of each local component.

    Args:
        loadings: Local eigenvectors (n, p, components); NaN where undefined.
        points: Their embedded locations (n, d).
        global_loadings: Eigenvectors (p, components) that orient each connected component of the graph.
        progress: Receives the completed fraction.

    Returns:
        The signs (n, components), and the fraction (components,) of the edges whose signed loadings agree.
    """
    n, _, component_count = loadings.shape
    signs = np.ones((n, component_count))
    agreement = np.ones(component_count)
    defined_rows = np.flatnonzero(~np.isnan(loadings[:, 0, 0]))
    if len(defined_rows) < 2:
        return signs, agreement
    partitions = _build_neighbour_edges(points[defined_rows])
    for k in range(component_count):
        stage = scale_progress(progress, k / component_count, (k + 1) / component_count)
        vectors = loadings[defined_rows, :, k]
        tree = _merge_spanning_trees(vectors, partitions, scale_progress(stage, 0.0, 0.6))
        stage(0.8)
        component_signs = _propagate_signs(vectors, tree, global_loadings[:, k])
        signed_vectors = vectors * component_signs[:, None]
        cosines = parallel_map(partial(_compute_cosines, signed_vectors), partitions, scale_progress(stage, 0.9, 1.0))
        signs[defined_rows, k] = component_signs
        agreement[k] = np.mean(np.concatenate(cosines) > 0)
    return signs, agreement


def _build_neighbour_edges(points: FloatArray) -> list[_EdgeList]:
    """Return the edges of the k-nearest-neighbour graph, partitioned into compact regions."""
    tree = cKDTree(points)
    query_count = min(len(points), NEIGHBOUR_COUNT + 1)

    def query_partition(rows: IntArray) -> _EdgeList:
        sources = np.repeat(rows, query_count)
        targets = tree.query(points[rows], query_count)[1].ravel()
        return _EdgeList(sources[sources != targets], targets[sources != targets])

    return parallel_map(query_partition, np.array_split(tree.indices, 1 + len(points) // PARTITION_SIZE))


def _compute_cosines(vectors: FloatArray, edges: _EdgeList) -> FloatArray:
    """Return the inner product of the unit `vectors` at the ends of each edge."""
    return np.einsum("ep,ep->e", vectors.take(edges.sources, axis=0), vectors.take(edges.targets, axis=0))


def _find_spanning_tree(vectors: FloatArray, edges: _EdgeList) -> _EdgeList:
    """Return the minimum spanning forest of `edges`. The costs are positive, since SciPy treats zero as no edge."""
    n = len(vectors)
    costs = 2 - np.abs(_compute_cosines(vectors, edges))
    tree = minimum_spanning_tree(sparse.csr_matrix((costs, (edges.sources, edges.targets)), (n, n))).tocoo()
    return _EdgeList(tree.row, tree.col)


def _merge_spanning_trees(vectors: FloatArray, partitions: Sequence[_EdgeList], progress: Progress) -> _EdgeList:
    """Return the whole graph's minimum spanning forest, which is a subset of the partitions' forests."""
    trees = parallel_map(partial(_find_spanning_tree, vectors), partitions, progress)
    sources = np.concatenate([tree.sources for tree in trees])
    targets = np.concatenate([tree.targets for tree in trees])
    return _find_spanning_tree(vectors, _EdgeList(sources, targets))


def _propagate_signs(vectors: FloatArray, tree: _EdgeList, global_vector: FloatArray) -> FloatArray:
    """Return signs (n,) that agree along every edge of `tree`, and on average with `global_vector`."""
    n = len(vectors)
    # In the signed double cover, nodes i and n + i are point i with either sign, and edges join nodes that agree.
    offsets = np.where(_compute_cosines(vectors, tree) < 0, n, 0)
    sources = np.r_[tree.sources, tree.sources + n]
    targets = np.r_[tree.targets + offsets, tree.targets + n - offsets]
    cover = sparse.csr_matrix((np.ones(len(sources)), (sources, targets)), (2 * n, 2 * n))
    _, labels = connected_components(cover, directed=False)
    tree_labels = np.minimum(labels[:n], labels[n:])
    signs = np.where(labels[:n] < labels[n:], 1.0, -1.0)
    global_agreement = np.bincount(tree_labels, signs * (vectors @ global_vector))
    return signs * np.where(global_agreement < 0, -1.0, 1.0)[tree_labels]
