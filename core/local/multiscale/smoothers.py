"""Kernel smoothers with cached weights, whose cost does not grow with the bandwidth.

Under a wide kernel, adjacent points have almost equal weights. They are therefore aggregated into bins, which are nodes
of a k-d tree, so that any kernel spans a few hundred bins. The weights between the bins' centroids approximate those
between the points (binned kernel estimation; Fan and Marron 1994).
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from math import inf, log, log2
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ...arrays import FloatArray, IntArray
from ...cancellation import raise_if_cancelled
from ...progress import Progress, ignore_progress
from ...spatial.kernels import Kernel
from ...spatial.neighbour_search import KdTreeLeaf, NeighbourIndex, group_into_batches
from ...threads import parallel_map
from ..bandwidth.binned_criterion import MIN_BINS_PER_KERNEL
from ..kernel_sums.weights import KernelWeights

type RealArray = NDArray[Any]  # float64, or float32 where the result is approximate anyway

GLOBAL_BANDWIDTH = inf  # all points have weight 1
MAX_BIN_RADIUS_RATIOS = {True: 0.08, False: 0.2}  # to a fixed bandwidth, by whether the kernel is compact
TRUNCATION_WEIGHT = 1e-3  # binned smoothers drop smaller weights of an unbounded kernel
EQUIVALENT_BISQUARE_RADII = {"gaussian": 8**0.5, "exponential": 24**0.5}  # in bandwidths, at equal variance
MAX_SERIAL_ROWS = 4_000  # up to this size, threads that compute weights only contend for the GIL
MAX_CACHE_BYTES = 2**30
COVERAGE_SAMPLE_SIZE = 1_000


class _TruncatedKernel(Kernel):
    """An unbounded kernel whose support ends at `TRUNCATION_WEIGHT`."""

    @property
    def support_radius(self) -> float:
        return (-log(TRUNCATION_WEIGHT) / self.rate) ** (1 / self.power)


@dataclass(frozen=True, eq=False)
class WeightBlock:
    """A dense block of the sparse weight matrix."""

    rows: IntArray
    columns: IntArray
    weights: RealArray  # (rows, columns)


@dataclass(frozen=True, eq=False)
class KernelSmoother:
    """Kernel-weighted sums at one bandwidth, over n points or over their bins."""

    weighting: KernelWeights  # of the bins
    bandwidth: float  # a number of bins, if adaptive
    bin_indices: IntArray | None = None  # (n,) non-decreasing; None if each point is its own bin
    dtype: type = np.float64

    def sum_by_bin(self, values: RealArray) -> RealArray:
        """Return the totals (bins, q) of `values` (n, q)."""
        if self.bin_indices is None:
            return values
        return self._membership_matrix @ values

    def compute_sums(self, values: RealArray) -> RealArray:
        """Return the weighted sums (n, q) of `values` (n, q) at the data points, caching the weights."""
        if self.bandwidth == GLOBAL_BANDWIDTH:
            return self.compute_sums_uncached(values)
        raise_if_cancelled()
        bin_totals: RealArray = np.ascontiguousarray(self.sum_by_bin(values), dtype=self.dtype)
        sums = np.empty_like(bin_totals)
        for block in self.weight_blocks:
            sums[block.rows] = block.weights @ bin_totals.take(block.columns, axis=0)
        return self._expand_bins(sums)

    def compute_sums_uncached(self, values: FloatArray, progress: Progress = ignore_progress) -> FloatArray:
        """Return the weighted sums (n, q) of `values` (n, q) at the data points, reporting to `progress`."""
        if self.bandwidth == GLOBAL_BANDWIDTH:
            return np.tile(values.sum(axis=0), (len(values), 1))
        return self._expand_bins(self.weighting.sum_at_data_points(self.sum_by_bin(values), self.bandwidth, progress))

    def compute_sums_at(self, leaves: Sequence[KdTreeLeaf], bin_totals: RealArray) -> FloatArray:
        """Return the weighted sums (m, q) of `bin_totals` (bins, q) at the locations of `leaves`."""
        if self.bandwidth == GLOBAL_BANDWIDTH:
            return np.tile(bin_totals.sum(axis=0, dtype=float), (sum(len(leaf.rows) for leaf in leaves), 1))
        _, sums = self.weighting.sum_at_bandwidth(leaves, self.bandwidth, bin_totals)
        return sums[0]

    def build_weight_matrix(self) -> FloatArray:
        """Return the dense weight matrix (bins, bins)."""
        bin_count = len(self.weighting.neighbour_index)
        if self.bandwidth == GLOBAL_BANDWIDTH:
            return np.ones((bin_count, bin_count))
        matrix = np.zeros((bin_count, bin_count))
        for block in self.weight_blocks:
            matrix[block.rows[:, None], block.columns] = block.weights
        return matrix

    @cached_property
    def weight_blocks(self) -> list[WeightBlock]:
        """The non-zero weights; none are stored for the global bandwidth."""
        if self.bandwidth == GLOBAL_BANDWIDTH:
            return []
        index = self.weighting.neighbour_index
        batches = parallel_map(
            self._compute_weight_blocks, group_into_batches(index.leaves), serial=len(index) <= MAX_SERIAL_ROWS
        )
        return [block for batch in batches for block in batch]

    def _compute_weight_blocks(self, leaves: Sequence[KdTreeLeaf]) -> list[WeightBlock]:
        weighting = self.weighting
        weight_blocks = []
        for block in weighting.iterate_blocks(leaves, self.bandwidth):
            chunks = weighting.iterate_weights(block, weighting.compute_radii(block, np.array([self.bandwidth])))
            weights: RealArray = np.hstack([chunk[0].astype(self.dtype) for _, _, chunk in chunks])
            if isinstance(weighting.kernel, _TruncatedKernel):
                weights[weights < TRUNCATION_WEIGHT] = 0
            nonzero = np.flatnonzero(weights.any(axis=0))
            weight_blocks.append(WeightBlock(block.rows, block.candidates[nonzero], weights.take(nonzero, axis=1)))
        return weight_blocks

    @cached_property
    def _membership_matrix(self) -> sparse.csr_matrix:
        n = len(np.asarray(self.bin_indices))
        return sparse.csr_matrix((np.ones(n, np.float32), (self.bin_indices, np.arange(n))))

    def _expand_bins(self, bin_values: RealArray) -> RealArray:
        """Return each point's row of `bin_values`."""
        if self.bin_indices is None:
            return bin_values
        return bin_values.take(self.bin_indices, axis=0)


@dataclass(frozen=True, eq=False)
class _Binning:
    bin_indices: IntArray | None  # (n,); None if each point is its own bin
    centroid_index: NeighbourIndex


class SmootherFactory:
    """Makes and caches the smoothers of `weighting`, whose points must be in k-d tree order."""

    def __init__(self, weighting: KernelWeights) -> None:
        self.weighting = weighting
        self._smoothers: dict[float, KernelSmoother] = {}  # the least recently used first
        self._byte_counts: dict[float, int] = {}
        self._binnings: dict[int, _Binning] = {}

    def make_exact_smoother(self, bandwidth: float) -> KernelSmoother:
        """Return the double-precision smoother at `bandwidth`, without binning."""
        return KernelSmoother(self.weighting, bandwidth)

    def make_binned_smoother(self, bandwidth: float) -> KernelSmoother:
        """Return a single-precision smoother at `bandwidth`, whose weights are accurate to about 1 %."""
        index = self.weighting.neighbour_index
        kernel = self.weighting.kernel
        if bandwidth == GLOBAL_BANDWIDTH:
            return KernelSmoother(self.weighting, bandwidth, np.zeros(len(index), int), np.float32)
        if self.weighting.adaptive:
            level = int(log2(max(bandwidth / MIN_BINS_PER_KERNEL[kernel.is_compact], 1)))
            bandwidth = round(bandwidth / 2**level)
        else:
            level = int(np.floor(2 * log2(MAX_BIN_RADIUS_RATIOS[kernel.is_compact] * bandwidth / index.radius)))
        if level not in self._binnings:
            self._binnings[level] = self._build_binning(level)
        binning = self._binnings[level]
        if not kernel.is_compact:
            kernel = _TruncatedKernel(**asdict(kernel))
        bin_weighting = replace(self.weighting, neighbour_index=binning.centroid_index, kernel=kernel)
        return KernelSmoother(bin_weighting, bandwidth, binning.bin_indices, np.float32)

    def get_cached_smoother(self, bandwidth: float) -> KernelSmoother:
        """Return the binned smoother at `bandwidth` with its weights computed, from an LRU cache."""
        smoother = self._smoothers.pop(bandwidth, None)
        if smoother is None:
            smoother = self.make_binned_smoother(bandwidth)
            self._byte_counts[bandwidth] = sum(block.weights.nbytes for block in smoother.weight_blocks)
            while self._smoothers and sum(self._byte_counts.values()) > MAX_CACHE_BYTES:
                evicted_bandwidth = next(iter(self._smoothers))
                del self._smoothers[evicted_bandwidth]
                del self._byte_counts[evicted_bandwidth]
        self._smoothers[bandwidth] = smoother
        return smoother

    def clear_cache(self) -> None:
        """Release the cached weights."""
        self._smoothers.clear()
        self._byte_counts.clear()

    def compute_coverage(self, bandwidth: float) -> float:
        """Return the mean fraction of the points within the support of the equivalent bisquare of `bandwidth`."""
        index = self.weighting.neighbour_index
        radius_factor = EQUIVALENT_BISQUARE_RADII.get(self.weighting.kernel.name, 1.0)
        if self.weighting.adaptive or bandwidth == GLOBAL_BANDWIDTH:
            return min(bandwidth * radius_factor**2 / len(index), 1.0)
        sample = index.points[:: 1 + len(index) // COVERAGE_SAMPLE_SIZE]
        return float(np.mean(index.space.compute_distances(sample, sample) <= radius_factor * bandwidth))

    def _build_binning(self, level: int) -> _Binning:
        """Return bins of 2^level points if adaptive, and else of at most 2^(level / 2) times the data's radius."""
        index = self.weighting.neighbour_index
        if self.weighting.adaptive:
            node_heights = np.full(len(index), level)
        else:
            node_heights = _find_node_heights(index.points, max_radius=2 ** (level / 2) * index.radius)
        if not node_heights.any():
            return _Binning(None, index)
        bin_indices = np.cumsum(np.arange(len(index)) % 2**node_heights == 0) - 1
        centroids = index.space.unembed(_compute_centroids(index.points, bin_indices))
        return _Binning(bin_indices, NeighbourIndex(centroids, index.space))


def _find_node_heights(points: FloatArray, max_radius: float) -> IntArray:
    """Return, per point, the height of its largest k-d tree node whose radius is at most `max_radius`."""
    positions = np.arange(len(points))
    node_heights = np.zeros(len(points), dtype=int)
    for height in range(1, len(points).bit_length()):
        node_indices = positions >> height
        offsets = np.linalg.norm(points - _compute_centroids(points, node_indices)[node_indices], axis=1)
        node_radii = np.maximum.reduceat(offsets, positions[:: 2**height])
        node_heights[(node_radii <= max_radius)[node_indices]] = height
    return node_heights


def _compute_centroids(points: FloatArray, bin_indices: IntArray) -> FloatArray:
    """Return the mean of `points` in each bin."""
    totals = np.column_stack([np.bincount(bin_indices, axis_values) for axis_values in points.T])
    return totals / np.bincount(bin_indices)[:, None]
