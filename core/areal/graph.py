"""The neighbour graph: symmetric spatial weights W between areas. D is the diagonal matrix of W's row sums."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..arrays import BoolArray, FloatArray, IntArray, sort_unique
from ..errors import InputError
from ..validation import check_size_limit

MAX_LINK_COUNT = 30_000_000
PATHS_PER_LINK = 3  # typical number of paths that lead to the same higher-order neighbour


@dataclass(frozen=True, eq=False)
class Links:
    """A graph's undirected links, each once, sorted by row. All arrays have the shape (m,)."""

    first_rows: IntArray
    second_rows: IntArray  # greater than `first_rows`
    weights: FloatArray

    @property
    def pairs(self) -> IntArray:
        """The two rows of each link (m, 2)."""
        return np.column_stack([self.first_rows, self.second_rows])


@dataclass(frozen=True, eq=False)
class Graph:
    """An undirected weighted graph with a node per area. An island is an area without neighbours."""

    weights: sparse.csr_matrix  # (n, n): symmetric, positive, with an empty diagonal

    @classmethod
    def from_links(
        cls, area_count: int, first_rows: ArrayLike, second_rows: ArrayLike, weights: ArrayLike | None = None
    ) -> Graph:
        """Build a graph from a list of links in either direction. Self-links are dropped.

        Args:
            area_count: The number of areas.
            first_rows: One end of each link (m,).
            second_rows: The other end (m,).
            weights: The links' weights (m,), or None for 1. A repeated link gets its mean weight.

        Raises:
            InputError: If a weight is negative or not finite.
        """
        first = np.asarray(first_rows, dtype=np.int64)
        second = np.asarray(second_rows, dtype=np.int64)
        is_distinct = first != second
        keys = encode_pairs(first, second, area_count)[is_distinct]
        if weights is None:
            keys = sort_unique(keys)
            values = np.ones(len(keys))
        else:
            keys, link_indices = np.unique(keys, return_inverse=True)
            values = np.bincount(link_indices, np.asarray(weights, dtype=float)[is_distinct])
            values = values / np.bincount(link_indices)
            is_valid = np.isfinite(values) & (values >= 0)
            if not is_valid.all():
                raise InputError(
                    f"A link has the weight {values[~is_valid][0]:g}. Weights must be finite and non-negative."
                )
        rows = keys // max(area_count, 1)
        row_starts = np.r_[0, np.cumsum(np.bincount(rows, minlength=area_count))]
        upper_triangle = sparse.csr_matrix((values, keys - rows * area_count, row_starts), (area_count, area_count))
        return cls(upper_triangle + upper_triangle.T)

    def __len__(self) -> int:
        return int(self.weights.shape[0])

    @property
    def link_count(self) -> int:
        return int(self.weights.nnz) // 2

    @property
    def neighbour_counts(self) -> IntArray:
        return np.diff(self.weights.indptr).astype(np.intp)

    @cached_property
    def weight_sums(self) -> FloatArray:
        """The diagonal of D (n,)."""
        return self.weights @ np.ones(len(self))

    @property
    def is_island(self) -> BoolArray:
        return self.neighbour_counts == 0

    @property
    def is_binary(self) -> bool:
        return bool((self.weights.data == 1).all())

    @cached_property
    def component_labels(self) -> IntArray:
        """Each area's connected component (n,), numbered from 0 by decreasing size. An island is a component."""
        labels = connected_components(self.weights, directed=False)[1]
        size_ranks = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
        return size_ranks[labels]

    def list_links(self) -> Links:
        """Return each link once."""
        rows = np.repeat(np.arange(len(self), dtype=np.intp), self.neighbour_counts)
        columns = self.weights.indices.astype(np.intp)
        is_upper = rows < columns
        return Links(rows[is_upper], columns[is_upper], self.weights.data[is_upper])

    def add_links(self, first_rows: ArrayLike, second_rows: ArrayLike) -> Graph:
        """Return a graph that also links `first_rows` to `second_rows`. New links get the median weight."""
        requested = Graph.from_links(len(self), first_rows, second_rows).weights
        added = requested - requested.multiply(self.weights > 0)
        weight = np.median(self.weights.data) if self.link_count else 1.0
        return Graph((self.weights + added * weight).sorted_indices())

    def select_areas(self, rows: IntArray | BoolArray) -> Graph:
        """Return the subgraph induced by `rows`, which is a mask, or indices in the new order."""
        return Graph(self.weights[rows][:, rows].sorted_indices())

    def expand_to_order(self, order: int) -> Graph:
        """Return a graph that links all areas at most `order` links apart. It is binary if `order` exceeds 1.

        Raises:
            InputError: If the estimated number of links exceeds `MAX_LINK_COUNT`.
        """
        if order == 1:
            return self
        adjacency = self.weights > 0
        reachable = adjacency
        for _ in range(order - 1):
            path_count = float((reachable @ self.neighbour_counts).sum()) / 2
            check_size_limit(path_count / PATHS_PER_LINK, MAX_LINK_COUNT, "link", "Lower the order (ORDER).")
            previous_entry_count = reachable.nnz
            reachable = reachable + reachable @ adjacency
            if reachable.nnz == previous_entry_count:
                break
        return Graph.from_links(len(self), *reachable.nonzero())

    def build_row_standardised_weights(self) -> sparse.csr_matrix:
        """Return D^-1 W, with rows of zeros for islands."""
        return self._build_matrix(self.weights.data / np.repeat(self.weight_sums, self.neighbour_counts))

    def build_symmetrised_weights(self) -> sparse.csr_matrix:
        """Return the symmetric part of D^-1 W."""
        scales = 0.5 / np.where(self.is_island, 1.0, self.weight_sums)
        entry_scales = np.repeat(scales, self.neighbour_counts) + scales[self.weights.indices]
        return self._build_matrix(self.weights.data * entry_scales)

    def build_normalised_weights(self) -> sparse.csr_matrix:
        """Return S = D^-1/2 W D^-1/2, which is symmetric and has the eigenvalues of D^-1 W."""
        scales = np.where(self.is_island, 1.0, self.weight_sums) ** -0.5
        entry_scales = np.repeat(scales, self.neighbour_counts) * scales[self.weights.indices]
        return self._build_matrix(self.weights.data * entry_scales)

    def _build_matrix(self, values: FloatArray) -> sparse.csr_matrix:
        """Return a matrix with the sparsity pattern of W and the entries `values`."""
        return sparse.csr_matrix((values, self.weights.indices, self.weights.indptr), self.weights.shape)


def encode_pairs(first_rows: IntArray, second_rows: IntArray, row_count: int) -> IntArray:
    """Return a 64-bit key per unordered pair of `first_rows` and `second_rows`: minimum * `row_count` + maximum."""
    lower_rows = np.minimum(first_rows, second_rows).astype(np.int64, copy=False)
    return lower_rows * row_count + np.maximum(first_rows, second_rows)


def check_graph(graph: Graph, row_count: int) -> None:
    """Raise `InputError` unless `graph` has `row_count` areas and at least one link."""
    if len(graph) != row_count:
        raise InputError(f"The graph has {len(graph):,} areas, and the data {row_count:,} rows. Give one row per area.")
    if not graph.link_count:
        raise InputError(
            "No feature has a neighbour. If the polygons should touch, raise the tolerance (TOLERANCE); "
            "or else use nearest neighbours (METHOD)."
        )
